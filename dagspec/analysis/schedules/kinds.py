"""Holds what the compiler and the tools know about each kind of schedule, behind one interface.

Every kind but `@once` has endless runs. docs/contributing.md has the steps for adding a kind.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from dagspec.analysis.schedules.airflow_crons import times_of
from dagspec.analysis.schedules.clock import cron_of
from dagspec.language.spec.calendars import holidays_by_year
from dagspec.language.values import Call, Constant, Value, airflow, constant_name, runtime
from dagspec.runtime.calendars import DAY_NAMES
from dagspec.runtime.runs import DAY
from dagspec.runtime.schedules import (
    CalendarSchedule,
    CronSchedule,
    EverySchedule,
    MultiCronSchedule,
    OnceSchedule,
    Schedule,
)
from dagspec.support.durations import show_duration

S = TypeVar("S", bound=Schedule, covariant=True)
M = TypeVar("M", bound=MultiCronSchedule, covariant=True)


class Rhythm(NamedTuple):
    """Says how a schedule's days differ, which decides how many sample runs prove that a wait always works."""

    # How many runs there are on a day that has any, or for an `every` on average. `@once` has 0. Exactly 1, with no
    # other field set, means every day. Otherwise an upper bound will do: waits only ask for a `run` sooner.
    runs_per_day: float
    # Whether the day of the month or the month matters, and whether the weekday does.
    follows_calendar: bool = False
    follows_weekdays: bool = False
    # Whether days differ in any other way. If not, a week of runs is taken to show them all.
    is_irregular: bool = False
    # The last day that may be unlike any before it, such as a holiday.
    last_special_day: date | None = None


class ScheduleKind(ABC, Generic[S]):
    """Describes one schedule. Its zone, dates and `timetable` work alike for all kinds, and are not here."""

    def __init__(self, schedule: S) -> None:
        self.schedule = schedule

    @property
    @abstractmethod
    def in_words(self) -> str:
        """Gives what `explain` and `diff` call it, such as "every 6h"."""

    @property
    @abstractmethod
    def as_yaml(self) -> str:
        """Gives the value of `schedule` that a spec would write for it, on one line."""

    @property
    @abstractmethod
    def rhythm(self) -> Rhythm: ...

    @abstractmethod
    def traits_of_days(self, first: datetime, count: int) -> Sequence[Hashable]:
        """Returns a value for each of `count` local days from `first`. Days with equal values have equal runs."""

    @property
    @abstractmethod
    def arguments(self) -> Mapping[str, Value]:
        """Gives the leading arguments of its class in the runtime, in order, by the names of their attributes.

        The next one must be `timetable`, unless the class has `only_timetable`.
        """

    @property
    def options(self) -> Mapping[str, Value]:
        """Gives the keyword arguments of that class, apart from those that all schedules have."""
        return {}

    @abstractmethod
    def for_airflow(self, values: Mapping[str, Value], is_interval: bool) -> Value:
        """Returns the DAG's `schedule` argument. `values` has the code for each of `arguments`, and for "timezone".

        A class that is named with `airflow(...)` needs an entry in `Target.paths`, in each version that has it.
        """


class _CronKind(ScheduleKind[CronSchedule]):
    @property
    def in_words(self) -> str:
        return self.schedule.cron

    @property
    def as_yaml(self) -> str:
        return f'"{self.schedule.cron}"'

    @property
    def rhythm(self) -> Rhythm:
        cron = cron_of(self.schedule.cron)
        return Rhythm(len(cron.times), cron.follows_calendar, cron.follows_weekdays)

    def traits_of_days(self, first: datetime, count: int) -> Sequence[Hashable]:
        return cron_of(self.schedule.cron).firing_days_from(first, count)

    @property
    def arguments(self) -> Mapping[str, Value]:
        return {"cron": self.schedule.cron}

    def for_airflow(self, values: Mapping[str, Value], is_interval: bool) -> Value:
        # A bare cron would mean one timetable on Airflow 2 and the other on 3.
        name = "CronDataIntervalTimetable" if is_interval else "CronTriggerTimetable"
        return Call(airflow(name), (values["cron"],), {"timezone": values["timezone"]})


class _EveryKind(ScheduleKind[EverySchedule]):
    @property
    def in_words(self) -> str:
        return f"every {show_duration(self.schedule.every)}"

    @property
    def as_yaml(self) -> str:
        return f"{{every: {show_duration(self.schedule.every)}}}"

    @property
    def rhythm(self) -> Rhythm:
        return Rhythm(DAY / self.schedule.every, is_irregular=DAY % self.schedule.every != timedelta())

    def traits_of_days(self, first: datetime, count: int) -> Sequence[Hashable]:
        since_start = first - (self.schedule.start or first)
        return [(since_start + number * DAY) % self.schedule.every for number in range(count)]

    @property
    def arguments(self) -> Mapping[str, Value]:
        return {"every": self.schedule.every}

    def for_airflow(self, values: Mapping[str, Value], is_interval: bool) -> Value:
        name = "DeltaDataIntervalTimetable" if is_interval else "DeltaTriggerTimetable"
        return Call(airflow(name), (values["every"],))


class _OnceKind(ScheduleKind[OnceSchedule]):
    in_words = "once"
    as_yaml = '"@once"'
    rhythm = Rhythm(runs_per_day=0)

    def traits_of_days(self, first: datetime, count: int) -> Sequence[Hashable]:
        return [None] * count

    @property
    def arguments(self) -> Mapping[str, Value]:
        return {}

    def for_airflow(self, values: Mapping[str, Value], is_interval: bool) -> Value:
        return "@once"


class _MultiCronKind(ScheduleKind[M]):
    @property
    def in_words(self) -> str:
        return " and ".join(self.schedule.crons)

    @property
    def as_yaml(self) -> str:
        return json.dumps(list(self.schedule.crons))

    @property
    def rhythm(self) -> Rhythm:
        crons = [cron_of(cron) for cron in self.schedule.crons]
        return Rhythm(
            len(times_of(self.schedule.crons)),
            follows_calendar=any(cron.follows_calendar for cron in crons),
            follows_weekdays=any(cron.follows_weekdays for cron in crons),
        )

    def traits_of_days(self, first: datetime, count: int) -> Sequence[Hashable]:
        all_fields = dict.fromkeys(cron_of(cron).days for cron in self.schedule.crons)
        days = (first.date() + number * DAY for number in range(count))
        return [tuple(self.schedule.runs_on(day, last_fields) for last_fields in all_fields) for day in days]

    @property
    def arguments(self) -> Mapping[str, Value]:
        return {"crons": self.schedule.crons}

    @property
    def options(self) -> Mapping[str, Value]:
        is_wider = self.schedule.airflow_crons != self.schedule.crons
        return {"airflow_crons": self.schedule.airflow_crons} if is_wider else {}

    def for_airflow(self, values: Mapping[str, Value], is_interval: bool) -> Value:
        crons = self.schedule.airflow_crons
        name = "CronTriggerTimetable" if len(crons) == 1 else "MultipleCronTriggerTimetable"
        return Call(airflow(name), crons, {"timezone": values["timezone"]})


class _CalendarKind(_MultiCronKind[CalendarSchedule]):
    @property
    def in_words(self) -> str:
        schedule, name = self.schedule, self.schedule.calendar.name
        if not self._times:
            return f"{super().in_words} with the calendar {name} (if_closed: {schedule.if_closed}),"
        days = f"business day {schedule.day} of each {schedule.of}" if schedule.day else "each business day"
        return f"{days} of the calendar {name}, at {' and '.join(self._times)}"

    @property
    def as_yaml(self) -> str:
        schedule = self.schedule
        when = self._times or list(schedule.crons)
        keys = {"calendar": schedule.calendar.name, "at" if self._times else "cron": when if when[1:] else when[0]}
        more = {"day": schedule.day, "of": schedule.of} if self._times else {"if_closed": schedule.if_closed}
        return "{" + ", ".join(f"{key}: {json.dumps(value)}" for key, value in (keys | more).items() if value) + "}"

    @property
    def _times(self) -> list[str]:
        """Gives the value of `at`, or nothing if the schedule needs `cron`."""
        crons = [cron_of(cron) for cron in self.schedule.crons]
        is_plain = self.schedule.if_closed == "skip" and all(
            cron.days == "* * *" and not cron.times[1:] for cron in crons
        )
        return [f"{cron.times[0]:%H:%M}" for cron in crons] if is_plain else []

    @property
    def rhythm(self) -> Rhythm:
        last_holiday = max(self.schedule.calendar.holidays, default=None)
        return Rhythm(super().rhythm.runs_per_day, True, True, is_irregular=True, last_special_day=last_holiday)

    def traits_of_days(self, first: datetime, count: int) -> Sequence[Hashable]:
        """Adds the length of each stretch of like days, so that the samples have holidays of every length."""
        of_each = super().traits_of_days(first, count)
        stretches = [list(alike) for _, alike in groupby(of_each)]
        return [(trait, len(stretch)) for stretch in stretches for trait in stretch]

    @property
    def arguments(self) -> Mapping[str, Value]:
        calendar = self.schedule.calendar
        days: dict[str, Value] = {
            "weekend": [DAY_NAMES[number] for number in sorted(calendar.weekend)],
            "holidays": holidays_by_year(calendar.holidays),
            "through": calendar.through.isoformat(),
        }
        made = Call(runtime("calendars", "Calendar"), (calendar.name,), days)
        return {**super().arguments, "calendar": Constant(constant_name("CALENDAR", calendar.name), made)}

    @property
    def options(self) -> Mapping[str, Value]:
        schedule = self.schedule
        days: dict[str, Value] = {"day": schedule.day, "of": schedule.of} if schedule.day else {}
        if_closed = {} if schedule.if_closed == "skip" else {"if_closed": schedule.if_closed}
        return {**days, **if_closed, **super().options}


def kind_of(schedule: Schedule) -> ScheduleKind[Schedule]:
    match schedule:
        case CronSchedule():
            return _CronKind(schedule)
        case EverySchedule():
            return _EveryKind(schedule)
        case OnceSchedule():
            return _OnceKind(schedule)
        case CalendarSchedule():
            return _CalendarKind(schedule)
        case MultiCronSchedule():
            return _MultiCronKind(schedule)


def runs_per_day(schedule: Schedule) -> float:
    return kind_of(schedule).rhythm.runs_per_day
