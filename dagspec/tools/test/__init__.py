"""Simulates the `tests` of a workflow, for `dagspec test`. It needs no Airflow and runs no task."""
