"""`dagspec clear`: everything that must rerun after a task, and clearing it through Airflow's REST API."""
