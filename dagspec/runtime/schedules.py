"""Defines what a DAG file says about dates: the kinds of schedule, and a run rule.

Every DAG with a wait imports this whenever it is parsed, each time in a new process.
As dataclasses, these five classes would add a tenth to that time.
"""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from collections.abc import Iterable

    from .runs import Run


class _Value:
    """Is equal to another of its class with the same attributes, which never change."""

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class _Dated(_Value):
    """Holds what every schedule has: a zone, and its first and last logical date.

    `was` has the schedules that the DAG had before, oldest first. Each of those gave
    the logical dates before its `until`.
    """

    def __init__(
        self,
        *,
        timezone: str = "UTC",
        start: datetime | None = None,
        end: datetime | None = None,
        was: Iterable[Schedule] = (),
        until: datetime | None = None,
    ) -> None:
        self.timezone, self.start, self.end = timezone, start, end
        self.was, self.until = tuple(was), until

    def but(self, **changes: Any) -> Schedule:
        """Returns a copy with other values for some attributes."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return cast("Schedule", copy)

    def is_former(self, logical: datetime) -> bool:
        """Tells whether one of the former schedules gives the runs at this date."""
        return any(former.until and logical < former.until for former in self.was)

    def covers(self, run: Run) -> bool:
        """Tells whether the run's logical date is within the start and the end."""
        return (self.start or run.logical) <= run.logical <= (self.end or run.logical)


class CronSchedule(_Dated):
    """Runs at the ticks of a cron. `timetable` is "interval" or "trigger"."""

    def __init__(self, cron: str, timetable: str = "interval", **dates: Any) -> None:
        super().__init__(**dates)
        self.cron, self.timetable = cron, timetable


class EverySchedule(_Dated):
    """Runs at fixed steps from `start`."""

    def __init__(
        self, every: timedelta, timetable: str = "interval", **dates: Any
    ) -> None:
        super().__init__(**dates)
        self.every, self.timetable = every, timetable


class OnceSchedule(_Dated):
    """Has one run, at `start`."""


Schedule = CronSchedule | EverySchedule | OnceSchedule


class Rule(_Value):
    """A wait's run rule, which says which upstream runs a run takes.

    `run` is the value of that key in the spec, or "delta" for a wait with `delta`, or
    "once" for an upstream that has only one run. `count` is a number or "all". `unit`
    is the length of the period, for "same_period".
    """

    def __init__(
        self,
        run: str,
        back: int = 0,
        count: int | str = 1,
        delta: timedelta = timedelta(),
        unit: str = "",
    ) -> None:
        self.run, self.back, self.count = run, back, count
        self.delta, self.unit = delta, unit
