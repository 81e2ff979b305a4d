"""Converts hand-written DAGs into specs, for `dagspec import airflow`. `convert.py` shows the whole way."""
