"""Defines a run, and the clock that gives a schedule's runs."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, cached_property
from operator import attrgetter
from typing import NamedTuple

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .schedules import CronSchedule, OnceSchedule, Schedule

UTC = timezone(timedelta())  # Python 3.10 has no datetime.UTC.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
INSTANT = timedelta(microseconds=1)
DAY = timedelta(days=1)

_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
START_OF_TIME = datetime.min.replace(tzinfo=UTC)
END_OF_TIME = datetime.max.replace(tzinfo=UTC)
_logical = attrgetter("logical")


class Run(NamedTuple):
    """A scheduled run: the date that it is for, and when Airflow starts it."""

    logical: datetime
    due: datetime


CronRuns = Callable[[CronSchedule, datetime, datetime], Sequence[Run]]


def utc(moment: datetime) -> datetime:
    """Returns a plain datetime in UTC, since pendulum's do arithmetic differently."""
    return EPOCH + timedelta(
        seconds=int(moment.replace(microsecond=0).timestamp()),
        microseconds=moment.microsecond,
    )


class Clock:
    """Gives a schedule's runs, as if they went on before its start and past its end.

    Only `@once` may have a last run. For any other, a search for the next never fails.
    `cron_runs(schedule, start, end)` gives a cron's runs with `start <= logical < end`.
    Time is cut into stretches of length `block`, whose runs are computed when needed.
    """

    def __init__(
        self,
        schedule: Schedule,
        zone: tzinfo,
        cron_runs: CronRuns,
        block: timedelta = DAY,
    ) -> None:
        self.schedule = schedule
        self.zone = zone
        self._cron_runs = cron_runs
        self._span = span = schedule.block_length(block)
        # Looking for the run after the only one would never end.
        self._only_run: Run | None = None
        if isinstance(schedule, OnceSchedule):
            (self._only_run,) = schedule.runs_in(
                START_OF_TIME, END_OF_TIME, zone, cron_runs
            )
        self._first_block = (_EARLIEST - EPOCH) // span
        self._block = cache(
            lambda n: self._runs_in(EPOCH + n * span, EPOCH + (n + 1) * span)
        )
        # A yearly cron has hundreds of empty blocks between two runs.
        self._counted_back = cache(self._count_back)

    def _runs_in(self, start: datetime, end: datetime) -> Sequence[Run]:
        """Returns the runs with `start <= logical < end`, which is one block."""
        return self.schedule.runs_in(start, end, self.zone, self._cron_runs)

    def zone_at(self, logical: datetime) -> tzinfo:
        """Returns the zone that the schedule had for the run of this date."""
        return self.zone

    def at_or_before(self, logical: datetime, back: int = 0) -> Run | None:
        """Returns the newest run dated `logical` or earlier.

        With `back`, it returns the run that many runs before that one.
        """
        if only := self._only_run:
            return only if only.logical <= logical and not back else None
        number = (logical - EPOCH) // self._span
        index = bisect_right(self._block(number), logical, key=_logical) - 1 - back
        if index < 0:
            return self._counted_back(number, index)
        return self._block(number)[index]

    def _count_back(self, number: int, index: int) -> Run | None:
        """Returns the run that is `-index` runs before the start of block `number`."""
        while index < 0:
            number -= 1
            if number < self._first_block:
                return None
            index += len(self._block(number))
        return self._block(number)[index]

    def at(self, logical: datetime) -> Run | None:
        """Returns the run with exactly this logical date, if there is one."""
        if only := self._only_run:
            return only if only.logical == logical else None
        block = self._block((logical - EPOCH) // self._span)
        index = bisect_left(block, logical, key=_logical)
        is_there = index < len(block) and block[index].logical == logical
        return block[index] if is_there else None

    def made_at(self, logical: datetime) -> Run | None:
        """Is like `at`, but near a change of schedule it tries both schedules."""
        return self.at(logical)

    def is_idle(self, logical: datetime) -> bool:
        """Tells whether Airflow makes a run at this date that the schedule lacks."""
        ticks = self._in_airflow
        return bool(ticks and ticks.at(logical) and not self.at(logical))

    def is_idle_run(self, run_type: str, logical: datetime | None) -> bool:
        """Tells whether a DAG run is idle. One that is started by hand never is."""
        is_by_timetable = run_type in ("scheduled", "backfill")
        return bool(is_by_timetable and logical and self.is_idle(utc(logical)))

    @cached_property
    def _in_airflow(self) -> Clock | None:
        """Gives the clock of Airflow's timetable, if that may have idle runs."""
        if (wider := self.schedule.in_airflow) is self.schedule:
            return None
        return Clock(wider, self.zone, self._cron_runs, self._span)

    def require_known(self, moment: datetime) -> None:
        """Raises if the runs up to this moment's day depend on unknown holidays."""
        last = min(moment, self.schedule.end or moment)
        self.schedule.require_known(last.astimezone(self.zone).date())

    def before(self, run: Run) -> Run | None:
        return self.at_or_before(run.logical, back=1)

    def after(self, run: Run) -> Run | None:
        return next(self.between(run.logical + INSTANT), None)

    def newest_due(self, moment: datetime) -> Run | None:
        """Returns the newest run that is due at or before the moment."""
        run = self.at_or_before(moment)
        while run and run.due > moment:
            run = self.before(run)
        return run

    def between(self, first: datetime, last: datetime | None = None) -> Iterator[Run]:
        """Yields the runs dated from `first` to `last`, both included."""
        if only := self._only_run:
            if first <= only.logical <= (last or only.logical):
                yield only
            return
        number = (first - EPOCH) // self._span
        while last is None or EPOCH + number * self._span <= last:
            block = self._block(number)
            for index in range(bisect_left(block, first, key=_logical), len(block)):
                if last and block[index].logical > last:
                    return
                yield block[index]
            number += 1

    def acting_run(self, logical: datetime | None, started: datetime) -> Run:
        """Returns the scheduled run that a run acts as, even if it is a manual one.

        That is the run of its logical date, or else the newest that was due by then. A
        run without a logical date goes by when it `started`.
        """
        moment = utc(logical or started)
        run = (logical and self.made_at(moment)) or self.newest_due(moment)
        return run or Run(moment, moment)
