"""Loads the output in the user's own Airflow and leads each failure back to its YAML line, for `dagspec verify`."""
