"""Knows Airflow's operators without importing them: `reading` finds the facts, and `lookup` answers from them."""
