"""Holds what differs between the Airflow versions that dagspec builds for."""
