"""Runs generated DAGs in real Airflow, in a scratch home and without a scheduler, for `dagspec run`."""
