"""Keeps a DAG from working in its idle runs.

Without a plugin, Airflow has no timetable for a calendar, and Airflow 2 none for
several crons. So the DAG gets a cron that ticks too often. The extra runs are *idle*:
their first task skips all the others.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .calendars import CalendarEndedError
from .compat import (
    AirflowFailException,
    AirflowSkipException,
    BaseOperator,
    BaseSensorOperator,
    Context,
)
from .metadata import earlier_runs, metadata_of
from .runs import UTC, utc
from .schedules import Schedule
from .timetables import clock_of
from .wait_rules import FOR_EVER, PAST_IS_MET


class OnSchedule(BaseOperator):
    """Skips in an idle run, and fails once the schedule's calendar has ended."""

    def __init__(self, *, own: Schedule, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.own = own

    def execute(self, context: Context) -> None:
        run, clock = context["dag_run"], clock_of(self.own)
        try:
            clock.require_known(utc(run.logical_date or datetime.now(UTC)))
        except CalendarEndedError as error:
            raise AirflowFailException(f"This run is not known, as {error}.") from None
        if clock.is_idle_run(run.run_type, run.logical_date):
            raise AirflowSkipException("The schedule has no run at this time")


class AfterPreviousRun(BaseSensorOperator):
    """Waits until it and its children have succeeded or skipped in the previous run.

    `depends_on_past` with `wait_for_downstream` would look at an idle run instead.
    """

    def __init__(self, *, own: Schedule, **kwargs: Any) -> None:
        polling = {"mode": "reschedule", "poke_interval": timedelta(minutes=1)}
        super().__init__(**(kwargs | polling | {"timeout": FOR_EVER}))
        self.own = own

    def poke(self, context: Context) -> bool:
        runs, clock = metadata_of(context, self.dag_id), clock_of(self.own)
        logical = context["dag_run"].logical_date
        previous = logical and next(earlier_runs(runs, clock, logical), None)
        if not previous:
            return True
        for task_id in (self.task_id, *self.downstream_task_ids):
            for states in runs.task_states(task_id, [previous.logical]).values():
                if not PAST_IS_MET.issuperset(set(states) - {"removed"}):
                    self.log.info("Waiting for %s of %s", task_id, previous.logical)
                    return False
        return True


def unless_idle(schedule: Schedule, callback: Any) -> Callable[[Context], None]:
    """Wraps an `on_success_callback`, so that it is not called for an idle run."""

    def run(context: Context) -> None:
        # On Airflow 3.0, a DAG's callback knows its run only by the id.
        run_type, _, date = context["run_id"].partition("__")
        with suppress(ValueError):
            if clock_of(schedule).is_idle_run(run_type, datetime.fromisoformat(date)):
                return
        callback(context)

    return run
