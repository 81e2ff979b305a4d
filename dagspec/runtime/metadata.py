"""Reads and creates runs: in the database on Airflow 2, and through the API on 3."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import IS_AIRFLOW_2, VERSION, Context
from .metadata_api import Api, EarlyApi
from .runs import INSTANT, Clock, Run, utc

if TYPE_CHECKING:
    from .metadata_database import Database

    Metadata = Api | Database


def metadata_of(context: Context, dag_id: str) -> Metadata:
    """Returns the access to one DAG's runs that the installed Airflow allows."""
    if IS_AIRFLOW_2:
        from .metadata_database import Database

        return Database(context, dag_id)
    return (EarlyApi if VERSION < (3, 2) else Api)(context, dag_id)


def earlier_runs(runs: Metadata, clock: Clock, logical: datetime) -> Iterator[Run]:
    """Yields the schedule's earlier runs that have the current task, newest first.

    Without catchup a pause leaves holes, which the schedule alone does not show.
    """
    while found := runs.own_run_before(logical):
        scheduled = clock.at_or_before(utc(found))
        if not scheduled:
            return
        is_on_schedule = scheduled.logical == utc(found)
        if is_on_schedule and clock.schedule.covers(scheduled):
            yield scheduled
        # It jumps over manual and idle runs, of which there may be many.
        logical = scheduled.logical + (timedelta() if is_on_schedule else INSTANT)
