"""Mends a fault in how Airflow 3.0 runs a task without a server."""

from __future__ import annotations

from datetime import datetime
from importlib import import_module
from typing import Any

import pendulum


def parse_reschedule_dates() -> None:
    """A sensor's second poke fails, because it gets the date of the first as text."""
    instances = import_module("airflow.sdk.execution_time.task_runner").RuntimeTaskInstance
    original = instances.get_first_reschedule_date

    def first_reschedule_date(*arguments: Any) -> Any:
        date: datetime | str | None = original(*arguments)
        return pendulum.parse(date) if isinstance(date, str) else date

    instances.get_first_reschedule_date = first_reschedule_date
