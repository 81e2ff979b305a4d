"""Holds small helpers that know nothing of specs or of Airflow."""
