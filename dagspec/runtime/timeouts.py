"""Makes a sensor's timeout count from its first try, and applies `if_timed_out`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from . import compat
from .compat import Context
from .runs import UTC


def first_try_of(ti: Any, task: Any) -> int:
    """Returns the number of the first try since the task was last cleared."""
    return int((ti.max_tries or 0) - (task.retries or 0) + 1)


def first_poke_of_all_tries(context: Context) -> datetime:
    """Returns when the sensor first poked, on Airflow 3.

    Before 3.3 a try can store nothing for the next, so only this try's pokes count.
    """
    ti = context["ti"]
    of_this_try: datetime = ti.get_first_reschedule_date(context) or datetime.now(UTC)
    store = context.get("task_state_store")
    if store is None or not context["task"].retries:
        return of_this_try
    key = f"first_poke_since_try_{first_try_of(ti, context['task'])}"
    if stored := store.get(key):
        return datetime.fromisoformat(stored)
    store.set(key, of_this_try.isoformat())
    return of_this_try


def _seconds_of_earlier_tries(context: Context) -> float:
    """Returns what to take off a sensor's timeout. Airflow 2 does that itself."""
    if "task_state_store" not in context:
        return 0
    first = first_poke_of_all_tries(context)
    of_this_try = context["ti"].get_first_reschedule_date(context) or datetime.now(UTC)
    return (of_this_try - first).total_seconds()


@contextmanager
def keeping_time(sensor: Any, context: Context) -> Iterator[None]:
    """Wraps the `execute` of a sensor that has `if_timed_out`.

    Airflow's `soft_fail` would also skip after an error.
    """
    sensor.timeout -= _seconds_of_earlier_tries(context)
    try:
        yield
    except compat.AirflowSensorTimeout as timeout:
        if sensor.if_timed_out != "skip":
            raise
        if sensor.fails_if_overdue:
            periods = context["dag"].user_defined_macros["period"]
            if reason := periods.why_overdue(context):
                message = f"{timeout} It does not skip, since {reason}."
                raise compat.AirflowSensorTimeout(message) from None
        raise compat.AirflowSkipException(f"{timeout} (if_timed_out: skip)") from None
