"""Runs in the user's Python, which has their Airflow and need not have dagspec. It imports nothing of dagspec's."""
