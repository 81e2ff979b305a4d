"""Finds the crons that Airflow gets for a schedule with several crons or a calendar.

They tick at each of the schedule's runs, and at as few other times as Airflow's own timetables allow.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta, timezone

from dagspec.analysis.schedules.clock import clock_changes, clock_of, cron_of
from dagspec.runtime.runs import DAY
from dagspec.runtime.schedules import CalendarSchedule, MultiCronSchedule, Schedule
from dagspec.support.caches import cached
from dagspec.support.zones import zone

# A zone's rules may have changed since a schedule's start, so the clock changes of this year are tried too.
_A_RECENT_YEAR = datetime(2027, 1, 1, tzinfo=timezone.utc)
_EVERY_DAY = "* * *"


@cached
def airflow_crons(schedule: MultiCronSchedule, takes_several: bool) -> tuple[str, ...] | None:
    """Returns the crons, or None if with any of them a clock change would make Airflow miss a run.

    `takes_several` tells whether this Airflow has a timetable for several crons.
    """
    crons = tuple(dict.fromkeys(_covering_cron(cron, schedule) for cron in schedule.crons))
    if len(crons) == 1 or (takes_several and not _meet_at_a_clock_change(crons, schedule)):
        return crons
    times = times_of(crons)
    minutes, hours = {at.minute for at in times}, {at.hour for at in times}
    # A time that a clock change skips fires an hour later, unless the cron has just fired in that hour.
    for some_hours in (hours, hours | {(hour + 1) % 24 for hour in hours}, set(range(24))):
        wide = _safe_at_clock_changes(f"{_field(minutes, 60)} {_field(some_hours, 24)} {_days_of(crons)}", schedule)
        if _dates_at_clock_changes(schedule) <= _dates_at_clock_changes(schedule, wide):
            return (wide,)
    return None


def times_of(crons: Iterable[str]) -> set[time]:
    return {at for cron in crons for at in cron_of(cron).times}


@cached
def has_idle_runs(schedule: Schedule | None) -> bool:
    """Tells whether Airflow makes runs that the schedule lacks, or did so under a former schedule."""
    if isinstance(schedule, CalendarSchedule) or (schedule and any(map(has_idle_runs, schedule.was))):
        return True
    if not isinstance(schedule, MultiCronSchedule) or set(schedule.airflow_crons) == set(schedule.crons):
        return False
    if len({cron_of(cron).days for cron in (*schedule.crons, *schedule.airflow_crons)}) > 1:
        return True
    (wide,) = schedule.airflow_crons
    has_other_times = times_of([wide]) != times_of(schedule.crons)
    return has_other_times or _dates_at_clock_changes(schedule) != _dates_at_clock_changes(schedule, wide)


def _covering_cron(cron: str, schedule: MultiCronSchedule) -> str:
    """Returns a cron that ticks on each day on which this one may give a run."""
    minute, hour, days = cron.split(" ", 2)
    if isinstance(schedule, CalendarSchedule) and (days == _EVERY_DAY or schedule.if_closed != "skip"):
        # In a cron, Sunday is 0.
        weekdays = {(weekday + 1) % 7 for weekday in range(7) if weekday not in schedule.calendar.weekend}
        days = f"* * {_field(weekdays, 7)}"
    return _safe_at_clock_changes(f"{minute} {hour} {days}", schedule)


def _safe_at_clock_changes(cron: str, schedule: Schedule) -> str:
    """Widens an hourly cron to every day. Airflow steps it by elapsed time, so it would be an hour out after a gap."""
    minute, hour, _ = cron.split(" ", 2)
    return f"{minute} {hour} {_EVERY_DAY}" if cron_of(cron).is_every_hour and _clock_change_days(schedule) else cron


def _days_of(crons: Sequence[str]) -> str:
    """Returns last three fields for a cron that fires on the days of all these."""
    days = list(dict.fromkeys(cron_of(cron).days for cron in crons))
    if len(days) > 1 and all(re.fullmatch(r"\* \* [A-Za-z0-9,-]+", own) and "L" not in own.upper() for own in days):
        return "* * " + ",".join(own.split()[-1] for own in days)
    return days[0] if len(days) == 1 else _EVERY_DAY


def _field(values: set[int], count: int) -> str:
    """Writes one field of a cron, which has `count` values in all."""
    if len(values) == count:
        return "*"
    firsts = sorted(value for value in values if value - 1 not in values)
    lasts = sorted(value for value in values if value + 1 not in values)
    return ",".join(
        f"{first}-{last}" if first < last else str(first) for first, last in zip(firsts, lasts, strict=True)
    )


def _clock_change_days(schedule: Schedule) -> list[datetime]:
    years = (schedule.start or _A_RECENT_YEAR, _A_RECENT_YEAR) if schedule.timezone != "UTC" else ()
    return [day for first in years for day, _ in clock_changes(schedule.timezone, first)]


def _dates_at_clock_changes(schedule: MultiCronSchedule, cron: str = "") -> set[datetime]:
    """Returns the dates around clock changes at which the schedule, or one cron, would run if it ran every day."""
    daily = [" ".join([*own.split()[:2], _EVERY_DAY]) for own in ([cron] if cron else schedule.crons)]
    clock = clock_of(MultiCronSchedule(daily, timezone=schedule.timezone, steps_exactly=schedule.steps_exactly))
    return {run.logical for day in _clock_change_days(schedule) for run in clock.between(day - DAY, day + 2 * DAY)}


def _meet_at_a_clock_change(crons: Sequence[str], schedule: Schedule) -> bool:
    """Tells whether a clock change moves a time of one cron, and another cron fires near it.

    Airflow steps each cron on from the last run of any, and could then step over the time that has moved.
    """

    def is_in_a_change(wall: datetime) -> bool:
        local = wall.replace(tzinfo=zone(schedule.timezone))
        return local.utcoffset() != local.replace(fold=1).utcoffset()

    def walls_of(cron: str) -> Iterator[datetime]:
        days = ((day + number * DAY).date() for day in _clock_change_days(schedule) for number in range(-1, 3))
        return (datetime.combine(day, at) for day in days for at in cron_of(cron).times)

    moved = [cron for cron in crons if not cron_of(cron).is_every_hour and any(map(is_in_a_change, walls_of(cron)))]
    near = (
        cron
        for cron in crons
        if any(is_in_a_change(wall) or is_in_a_change(wall - timedelta(hours=1)) for wall in walls_of(cron))
    )
    return bool(moved) and len(list(near)) > 1
