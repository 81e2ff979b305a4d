"""Finds everything that must rerun after a task, and clears it through Airflow's REST API, for `dagspec clear`."""
