"""Reads and creates runs: in the database on Airflow 2, and through the API on 3."""

from __future__ import annotations

from .batching import batches
from .compat import IS_AIRFLOW_2, VERSION, Context
from .internal_calls import send_trigger
from .metadata_api import Api, EarlyApi
from .metadata_database import Database

__all__ = ["Metadata", "batches", "metadata_of", "send_trigger"]

Metadata = Api | Database


def metadata_of(context: Context, dag_id: str) -> Metadata:
    """Returns the access to one DAG's runs that the installed Airflow allows."""
    if IS_AIRFLOW_2:
        return Database(context, dag_id)
    return (EarlyApi if VERSION < (3, 2) else Api)(context, dag_id)
