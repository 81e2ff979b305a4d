"""Defines what a DAG file says about dates: schedules, run rules and deadlines.

Every DAG with a wait imports this whenever it is parsed, each time in a new process.
As dataclasses, these classes would add a tenth to that time.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from .calendars import Calendar
    from .runs import CronRuns, Run


class _Value:
    """Compares and hashes by its attributes, as a frozen dataclass would."""

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class _BaseSchedule(_Value, ABC):
    """Holds what every schedule has: a zone, and its first and last logical date.

    `timetable` is "interval" or "trigger". `was` has the schedules that the DAG had
    before, oldest first. Each of those gave the logical dates before its `until`.
    """

    # Whether, after a change to this kind, Airflow counts from the DAG's last run.
    counts_from_last_run = False
    # Set for a kind that has only one timetable, whatever a spec's default is.
    only_timetable = ""

    def __init__(
        self,
        timetable: str = "interval",
        *,
        timezone: str = "UTC",
        start: datetime | None = None,
        end: datetime | None = None,
        was: Iterable[Schedule] = (),
        until: datetime | None = None,
        steps_exactly: bool = False,
    ) -> None:
        self.timetable, self.timezone = timetable, timezone
        self.start, self.end = start, end
        self.was, self.until = tuple(was), until
        # Tells the compiler to step crons as Airflow 3.4 does. Workers ask Airflow.
        self.steps_exactly = steps_exactly

    @property
    @abstractmethod
    def crons(self) -> Sequence[str]:
        """Gives its crons. A kind without any counts its runs from `start`."""

    @abstractmethod
    def runs_in(
        self, start: datetime, end: datetime, zone: tzinfo, cron_runs: CronRuns
    ) -> Sequence[Run]:
        """Returns the runs with `start <= logical < end`, in order.

        `cron_runs` does the same for any cron, as the caller's Airflow would.
        """

    @property
    def in_airflow(self) -> Schedule:
        """Gives the schedule that Airflow's timetable follows. It may have more runs.

        Those are *idle* runs: their first task skips all the others.
        """
        return cast("Schedule", self)

    def require_known(self, day: date) -> None:
        """Raises if the runs up to this day depend on days past a calendar's end."""
        return

    def block_length(self, usual: timedelta) -> timedelta:
        """Returns how much time a clock should ask `runs_in` for at once."""
        return usual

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


class CronSchedule(_BaseSchedule):
    """Runs at the ticks of a cron."""

    def __init__(self, cron: str, timetable: str = "interval", **dates: Any) -> None:
        super().__init__(timetable, **dates)
        self.cron = cron

    @property
    def crons(self) -> Sequence[str]:
        return [self.cron]

    def runs_in(
        self, start: datetime, end: datetime, zone: tzinfo, cron_runs: CronRuns
    ) -> Sequence[Run]:
        return cron_runs(self, start, end)


class EverySchedule(_BaseSchedule):
    """Runs at fixed steps from `start`."""

    counts_from_last_run = True
    crons = ()

    def __init__(
        self, every: timedelta, timetable: str = "interval", **dates: Any
    ) -> None:
        super().__init__(timetable, **dates)
        self.every = every

    def runs_in(
        self, start: datetime, end: datetime, zone: tzinfo, cron_runs: CronRuns
    ) -> Sequence[Run]:
        from .runs import EPOCH, Run, utc

        origin, every = utc(self.start or EPOCH), self.every
        length = every if self.timetable == "interval" else timedelta()
        # The two minus signs make the division round up.
        first, last = (-((origin - edge) // every) for edge in (start, end))
        dates = (origin + count * every for count in range(first, last))
        return [Run(logical, logical + length) for logical in dates]

    def block_length(self, usual: timedelta) -> timedelta:
        return max(usual, self.every)


class OnceSchedule(_BaseSchedule):
    """Has one run, at `start`."""

    only_timetable = "interval"
    crons = ()

    def runs_in(
        self, start: datetime, end: datetime, zone: tzinfo, cron_runs: CronRuns
    ) -> Sequence[Run]:
        from .runs import EPOCH, Run, utc

        date = utc(self.start or EPOCH)
        return [Run(date, date)] if start <= date < end else []


class MultiCronSchedule(_BaseSchedule):
    """Runs at the ticks of several crons.

    `airflow_crons` are the crons that Airflow gets, where those have to be wider.
    """

    only_timetable = "trigger"

    def __init__(
        self,
        crons: Iterable[str],
        *,
        airflow_crons: Iterable[str] = (),
        timetable: str = "trigger",
        **dates: Any,
    ) -> None:
        super().__init__(timetable, **dates)
        self._crons = tuple(crons)
        self.airflow_crons = tuple(airflow_crons) or self._crons

    @property
    def crons(self) -> Sequence[str]:
        return self._crons

    @property
    def in_airflow(self) -> Schedule:
        if len(self.airflow_crons) == 1:
            return self._one_cron(self.airflow_crons[0])
        return MultiCronSchedule(
            self.airflow_crons, timezone=self.timezone, steps_exactly=self.steps_exactly
        )

    def _one_cron(self, cron: str) -> CronSchedule:
        return CronSchedule(
            cron, "trigger", timezone=self.timezone, steps_exactly=self.steps_exactly
        )

    def runs_on(self, day: date, last_fields: str) -> bool:
        """Tells whether a cron with these last three fields gives runs on the day."""
        from .calendars import cron_fires_on

        return cron_fires_on(day, last_fields)

    def runs_in(
        self, start: datetime, end: datetime, zone: tzinfo, cron_runs: CronRuns
    ) -> Sequence[Run]:
        first, last = (edge.astimezone(zone).toordinal() for edge in (start, end))
        days = [date.fromordinal(number) for number in range(first, last + 1)]
        runs: set[Run] = set()
        for minute, hour, last_fields in (cron.split(" ", 2) for cron in self.crons):
            if chosen := {day for day in days if self.runs_on(day, last_fields)}:
                daily = self._one_cron(f"{minute} {hour} * * *")
                runs.update(
                    run
                    for run in cron_runs(daily, start, end)
                    if run.logical.astimezone(zone).date() in chosen
                )
        return sorted(runs)


class CalendarSchedule(MultiCronSchedule):
    """Runs at the times of its crons, on business days only.

    With `day` and `of`, that is one business day of each week, month, quarter or year.
    Otherwise `if_closed` says what becomes of a tick on another day.
    """

    def __init__(
        self,
        crons: Iterable[str],
        calendar: Calendar,
        *,
        if_closed: str = "skip",
        day: int = 0,
        of: str = "",
        **others: Any,
    ) -> None:
        super().__init__(crons, **others)
        self.calendar, self.if_closed, self.day, self.of = calendar, if_closed, day, of

    def runs_on(self, day: date, last_fields: str) -> bool:
        return self._runs_on(day, last_fields, self.calendar.seems_open)

    def require_known(self, day: date) -> None:
        through = self.calendar.through
        if day > through:
            raise self.calendar.ended_error()
        # Shortly before that, whether a day has a run may depend on the days after.
        for number in range(through.toordinal() - 366, day.toordinal() + 1):
            for cron in self.crons:
                earlier, last_fields = date.fromordinal(number), cron.split(" ", 2)[2]
                self._runs_on(earlier, last_fields, self.calendar.is_open)

    def _runs_on(
        self, day: date, last_fields: str, is_open: Callable[[date], bool]
    ) -> bool:
        from .calendars import cron_fires_on, days_from

        if not is_open(day):
            return False
        if self.day:
            first, last = self.calendar.bounds_of(self.of, day)
            # The day's place in its period is counted from the start, or from the end.
            outwards = days_from(day, -1 if self.day > 0 else 1)
            to_the_edge = takewhile(lambda other: first <= other <= last, outwards)
            place = 1 + len([*islice(filter(is_open, to_the_edge), abs(self.day))])
            return place == abs(self.day)
        if cron_fires_on(day, last_fields):
            return True
        if self.if_closed == "skip":
            return False
        # A tick on one of the closed days next to this one may move here.
        beside = days_from(day, 1 if self.if_closed == "previous" else -1)
        closed = takewhile(lambda other: not is_open(other), beside)
        return any(cron_fires_on(other, last_fields) for other in closed)


Schedule = (
    CronSchedule | EverySchedule | OnceSchedule | MultiCronSchedule | CalendarSchedule
)


class Rule(_Value):
    """A wait's run rule, which says which upstream runs a run waits for.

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

    @property
    def any_will_do(self) -> bool:
        """Tells whether a success in one of the awaited runs is enough."""
        return self.run == "same_period"


class Deadline(_Value):
    """Says by when a run's work is due: `at` a time of day, or `after` a while."""

    def __init__(self, at: str = "", after: timedelta = timedelta()) -> None:
        self.at, self.after = at, after

    def of(self, run: Run, zone: tzinfo) -> datetime:
        """Returns one run's deadline. A clock change moves it as it does a cron."""
        from .runs import DAY, UTC

        if not self.at:
            return run.due + self.after
        day, at = run.due.astimezone(zone).date(), time.fromisoformat(self.at)
        walls = (datetime.combine(day + days * DAY, at, zone) for days in range(3))
        # As in Airflow, a skipped or a repeated time means the later of two instants.
        moments = (
            max(wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
            for wall in walls
        )
        return next(moment for moment in moments if moment > run.due)
