"""The runs that stand for "ever".

The horizon is four years and a week from the later start: every month length, a leap day, and each clock change of
both zones. Days in it that look alike to both schedules give the same answers, so only the first of each is tried.
"""

from __future__ import annotations

import calendar
from collections.abc import Hashable
from datetime import datetime, time, timedelta, timezone

from dagspec.analysis.schedules.clock import Cron, clock_of, cron_in, cron_of
from dagspec.runtime.runs import DAY, INSTANT, CronSchedule, EverySchedule, OnceSchedule, Run, Schedule
from dagspec.support.caches import cached
from dagspec.support.zones import zone

HORIZON_DAYS = 4 * 365 + 1 + 7
_NEARBY = range(-2, 3)
_MOST_RUNS_IN_A_SPARSE_DAY = 4
_WITHOUT_ANY_START = datetime(2026, 1, 1, tzinfo=timezone.utc)


def later_start(one: Schedule, other: Schedule) -> datetime:
    return max(filter(None, [one.start, other.start]), default=_WITHOUT_ANY_START)


def runs_per_day(schedule: Schedule) -> float:
    """Returns how many runs there are on a day that has any. A schedule with only one run gives 0."""
    match schedule:
        case CronSchedule():
            return len(cron_of(schedule.cron).times)
        case EverySchedule():
            return DAY / schedule.every
        case OnceSchedule():
            return 0


def follows_calendar(*schedules: Schedule) -> bool:
    """Tells whether any of them depends on the day of the month or on the month."""
    return any(cron and cron.follows_calendar for cron in map(cron_in, schedules))


def follows_weekdays(*schedules: Schedule) -> bool:
    return any(cron and cron.follows_weekdays for cron in map(cron_in, schedules))


@cached
def sample_runs(own: Schedule, other: Schedule, by_calendar: bool = False, reach: timedelta = timedelta()) -> list[Run]:
    """Runs of `own` that show every way in which it meets `other`, also as that was `reach` earlier."""
    clock, start = clock_of(own), later_start(own, other)
    if isinstance(own, OnceSchedule):
        return list(clock.between(own.start or start))
    by_calendar = by_calendar or follows_calendar(own, other)
    by_weekday = by_calendar or follows_weekdays(own, other)
    is_sparse = runs_per_day(own) <= _MOST_RUNS_IN_A_SPARSE_DAY
    repeats_weekly = not by_calendar and _has_no_drift(own) and _has_no_drift(other)
    midnight = datetime.combine(start.date(), time(), timezone.utc)
    # The first day may be cut short by the start, so it stands for no other.
    days: dict[Hashable, datetime] = {None: midnight}
    for number in range(1, (8 if by_weekday else 2) if repeats_weekly else HORIZON_DAYS):
        day = midnight + number * DAY
        if repeats_weekly or (by_calendar and is_sparse):
            days[number] = day
        else:
            place = _place_in_month(day) if by_calendar else by_weekday and day.weekday()
            days.setdefault((_looks(own, day), _looks(other, day), _looks(other, day - reach), place), day)
    return [run for day in days.values() for run in clock.between(max(day, start), day + DAY - INSTANT)]


def _has_no_drift(schedule: Schedule) -> bool:
    """Tells whether its runs are at the same UTC times on every day that has any."""
    return schedule.timezone == "UTC" and not (isinstance(schedule, EverySchedule) and DAY % schedule.every)


def _place_in_month(day: datetime) -> tuple[int, int, int]:
    length = calendar.monthrange(day.year, day.month)[1]
    return min(day.day, 3), min(length - day.day, 2), length


def _looks(schedule: Schedule, day: datetime) -> Hashable:
    """Returns a value that is equal for two days around which the schedule has its runs at the same times."""
    phase = (day - schedule.start) % schedule.every if isinstance(schedule, EverySchedule) and schedule.start else None
    return phase, _surroundings(cron_in(schedule), schedule.timezone, day)


@cached
def _surroundings(cron: Cron | None, zone_name: str, day: datetime) -> Hashable:
    local = zone(zone_name)
    nearby = [day + offset * DAY for offset in _NEARBY]
    return tuple((cron and cron.fires_on(one), one.astimezone(local).utcoffset()) for one in nearby)
