"""Reads and creates runs: in the database on Airflow 2, and through the API on 3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from .compat import IS_AIRFLOW_2, Context
from .internal_calls import send_trigger
from .metadata_api import Api
from .metadata_database import Database

__all__ = ["Metadata", "batches", "metadata_of", "send_trigger"]

T = TypeVar("T")
Metadata = Api | Database

# Airflow 3 puts the values into a URL, which may have 65,536 characters.
BATCH = 200


def batches(values: Sequence[T]) -> Iterator[list[T]]:
    """Yields the values in lists that are short enough for one request.

    No list is empty, because to Airflow an empty filter means everything.
    """
    for start in range(0, len(values), BATCH):
        yield list(values[start : start + BATCH])


def metadata_of(context: Context, dag_id: str) -> Metadata:
    """Returns the access to one DAG's runs that the installed Airflow allows."""
    return (Database if IS_AIRFLOW_2 else Api)(context, dag_id)
