"""Plans the runs of past dates across DAGs, and makes them through Airflow's REST API, for `dagspec backfill`."""
