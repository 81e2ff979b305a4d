"""A compiler from validated YAML to plain Airflow DAG files."""

__version__ = "0.1.0"
