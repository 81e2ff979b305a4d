"""Lets a DAG's Jinja texts and tasks know the period that a run works on."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import Context
from .macros import RunMacro, run_macros
from .periods import Period, local_day, period_of, why_overdue
from .schedules import Schedule
from .timetables import acting_run, clock_of


@dataclass(frozen=True)
class Periods(RunMacro):
    """Holds a workflow's `period` setting. It is the DAG's macro of that name."""

    unit: str
    timezone: str = "UTC"
    schedule: Schedule | None = None
    back: int = 0
    overdue_after: timedelta | None = None

    def current(self, context: Context) -> Period:
        """Returns the period that the current run works on."""
        due = acting_run(self.schedule, context).due
        return period_of(self.unit, local_day(due, ZoneInfo(self.timezone)), self.back)

    def why_overdue(self, context: Context) -> str | None:
        """Says why the period's work cannot wait for a later run, or returns None."""
        clock = clock_of(self.schedule) if self.schedule else None
        run, zone = acting_run(self.schedule, context), ZoneInfo(self.timezone)
        return why_overdue(run, clock, self.unit, zone, self.overdue_after)


def periods_of(context: Context) -> Periods | None:
    """Returns the DAG's `period` setting, if it has one."""
    macro = (context["dag"].user_defined_macros or {}).get("period")
    return macro if isinstance(macro, Periods) else None


def add_period_to_events(context: Context) -> None:
    """Puts the period's key on the task's asset events. It is a `pre_execute` hook."""
    key = run_macros(context, ["period"])["period"].key
    for asset in context["task"].outlets:
        context["outlet_events"][asset].extra["period"] = key
