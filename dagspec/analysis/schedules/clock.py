"""Computes a cron's runs as Airflow makes them, but without Airflow. This is the clock that the compiler uses.

croniter says on which days and at which times a cron fires. The stepping from one run to the next repeats what
Airflow's cron timetables do, because around a clock change that, and not the cron alone, decides the dates.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise

from dagspec.runtime.calendars import cron_fires_on
from dagspec.runtime.moves import MovedClock
from dagspec.runtime.runs import DAY, Clock, Run
from dagspec.runtime.schedules import CronSchedule, Schedule
from dagspec.support.caches import cached
from dagspec.support.zones import localize, wall_time, zone

_WIDER_THAN_ANY_CHANGE = timedelta(hours=3)


@cached
def clock_of(schedule: Schedule) -> Clock:
    if schedule.was:
        return MovedClock(schedule, clock_of)
    return Clock(schedule, zone(schedule.timezone), _runs_of)


def latest_run(schedule: Schedule, now: datetime) -> Run | None:
    """Returns the last run that is due by now, and lies between the schedule's `start` and `end`."""
    clock = clock_of(schedule)
    run = clock.newest_due(now)
    if run and schedule.end and run.logical > schedule.end:
        run = clock.at_or_before(schedule.end)
    return run if run and schedule.covers(run) else None


@cached
def cron_of(expression: str) -> Cron:
    return Cron(expression)


class Cron:
    """Says when a cron fires on the wall clock. It knows nothing of time zones."""

    def __init__(self, expression: str) -> None:
        from croniter import croniter

        minutes, hours = croniter(expression).expanded[:2]
        self.is_every_hour = hours == ["*"]
        self.times = [
            time(int(hour), int(minute))
            for hour in (range(24) if self.is_every_hour else sorted(hours))
            for minute in (range(60) if minutes == ["*"] else sorted(minutes))
        ]
        day, month, weekday = expression.split()[2:]
        self.days = f"{day} {month} {weekday}"
        self.follows_weekdays = weekday != "*"
        self.follows_calendar = (day, month) != ("*", "*") or "#" in weekday or "l" in weekday.lower()

    def fires_on(self, day: date) -> bool:
        return cron_fires_on(day, self.days)

    def firing_days_from(self, first: datetime, count: int) -> list[bool]:
        """Tells for each of `count` days whether it fires."""
        if self.days == "* * *":
            return [True] * count
        return [self.fires_on(first + number * DAY) for number in range(count)]

    def fires_like(self, other: Cron) -> bool:
        """Tells whether the two fire at the same times. Dates and weekdays line up in the same way every 28 years."""
        days = (date(2000, 1, 1) + DAY * number for number in range(28 * 366))
        has_same_times = (self.times, self.is_every_hour) == (other.times, other.is_every_hour)
        return has_same_times and all(self.fires_on(day) == other.fires_on(day) for day in days)

    def is_moved_by(self, clock_change: timedelta) -> bool:
        """Tells whether a clock change of this size moves the cron's runs in UTC.

        A cron that fires in every hour of every day has the same runs after a change by whole hours.
        """
        never_rests = self.is_every_hour and self.days == "* * *"
        return bool(clock_change % timedelta(hours=1) if never_rests else clock_change)

    def after(self, moment: datetime) -> datetime:
        """Returns the first tick that is later than this wall time."""
        day, index = moment.date(), bisect_right(self.times, moment.time())
        while index == len(self.times) or not self.fires_on(day):
            day, index = day + DAY, 0
        return datetime.combine(day, self.times[index])

    def before(self, moment: datetime) -> datetime:
        """Returns the last tick that is earlier than this wall time."""
        day, index = moment.date(), bisect_left(self.times, moment.time())
        while index == 0 or not self.fires_on(day):
            day, index = day - DAY, len(self.times)
        return datetime.combine(day, self.times[index - 1])


class _Ticks:
    """Steps from one tick of a cron to the next, in real instants.

    A cron for every hour goes by elapsed time, and any other by the wall clock.
    """

    def __init__(self, cron: Cron, local: tzinfo) -> None:
        self.cron, self.local = cron, local

    def wall(self, moment: datetime) -> datetime:
        return wall_time(moment, self.local)

    def step(self, moment: datetime, forward: bool = True) -> datetime:
        wall = self.wall(moment)
        target = self.cron.after(wall) if forward else self.cron.before(wall)
        return moment + (target - wall) if self.cron.is_every_hour else localize(target, self.local)

    def align(self, moment: datetime, forward: bool = False) -> datetime:
        """Returns the moment if it is a tick, and otherwise the tick before it or, with `forward`, after it."""
        neighbour = self.step(moment, forward)
        return moment if self.step(neighbour, not forward) == moment else neighbour


class _ExactTicks(_Ticks):
    """Steps as Airflow does from 3.4 on.

    A cron for every hour fires at each instant whose wall-clock time it names: twice in an hour that a clock change
    repeats, and never in one that it skips. For any other cron, a step back always leads to an earlier instant.
    """

    def step(self, moment: datetime, forward: bool = True) -> datetime:
        if self.cron.is_every_hour:
            return self._nearest_instant(moment, forward)
        if forward:
            return super().step(moment)
        wall = self.cron.before(self.wall(moment))
        while localize(wall, self.local) >= moment:
            wall = self.cron.before(wall)
        return localize(wall, self.local)

    def _nearest_instant(self, moment: datetime, forward: bool) -> datetime:
        direction = 1 if forward else -1
        next_tick = self.cron.after if forward else self.cron.before
        # In a repeated hour, a tick that is behind on the wall clock may still be ahead in time.
        margin = _WIDER_THAN_ANY_CHANGE if len(self._instants_of(self.wall(moment))) > 1 else timedelta()
        wall, limit = self.wall(moment) - direction * margin, self.wall(moment) + direction * margin
        ahead: list[datetime] = []
        while not ahead or (limit - wall) * direction > timedelta():
            wall = next_tick(wall)
            ahead += [instant for instant in self._instants_of(wall) if (instant - moment) * direction > timedelta()]
        return min(ahead) if forward else max(ahead)

    def _instants_of(self, wall: datetime) -> set[datetime]:
        instants = {wall.replace(tzinfo=self.local, fold=fold).astimezone(timezone.utc) for fold in (0, 1)}
        return {instant for instant in instants if self.wall(instant) == wall}


@cached
def _ticks_of(expression: str, zone_name: str, is_exact: bool) -> _Ticks:
    return (_ExactTicks if is_exact else _Ticks)(cron_of(expression), zone(zone_name))


@cached
def _first_date(ticks: _Ticks, origin: datetime) -> datetime:
    """Returns the logical date of the first run of a DAG that starts at `origin`.

    Airflow steps there from the DAG's start. Near a clock change that can differ from stepping from the tick before.
    """
    return ticks.align(origin, forward=True)


def _runs_of(schedule: CronSchedule, start: datetime, end: datetime) -> list[Run]:
    """Returns the schedule's runs with `start <= logical < end`, which is one day."""
    ticks = _ticks_of(schedule.cron, schedule.timezone, schedule.steps_exactly)
    origin = schedule.start if schedule.timezone != "UTC" else None
    # Away from their starts, schedules with one cron share their days.
    if origin and not (origin < end and start < _first_date(ticks, origin) + 2 * DAY):
        origin = None
    return _cron_runs(ticks, schedule.timetable == "interval", origin, start, end)


@cached
def _cron_runs(ticks: _Ticks, is_interval: bool, origin: datetime | None, start: datetime, end: datetime) -> list[Run]:
    """Returns one day's runs. `origin` is the DAG's start, and is given only if it is near enough to matter."""
    cron = ticks.cron
    offset, later_offset = (ticks.wall(edge) - edge.replace(tzinfo=None) for edge in (start - 2 * DAY, end + 2 * DAY))
    if ticks.local is timezone.utc or (cron.days == "* * *" and not cron.is_moved_by(later_offset - offset)):
        return _runs_of_a_steady_day(cron, is_interval, start, offset)
    if not any(cron.fires_on(start.date() + days * DAY) for days in range(-2, 3)):
        return []
    logical = localize(cron.before(cron.before(ticks.wall(start - _WIDER_THAN_ANY_CHANGE))), ticks.local)
    runs = []
    while logical < end:
        following = ticks.step(logical)
        if logical >= start:
            runs.append(Run(logical, following if is_interval else logical))
        aligned = ticks.align(following) if is_interval else following
        previous = logical
        logical = aligned if aligned > previous else following
        if origin and previous < origin <= logical:
            logical = _first_date(ticks, origin)
    return runs


@cached
def first_stall(schedule: Schedule) -> Run | None:
    """Returns the first run, within a year of the start, after which Airflow's own timetable steps back in time.

    The compiler's clock does not stall there: its runs simply continue.
    """
    if not (isinstance(schedule, CronSchedule) and schedule.start):
        return None
    if schedule.timetable != "interval" or schedule.timezone == "UTC":
        return None
    if schedule.was:
        return first_stall(schedule.but(start=schedule.was[-1].until, was=()))
    clock, ticks = clock_of(schedule), _ticks_of(schedule.cron, schedule.timezone, schedule.steps_exactly)
    for day, change in clock_changes(schedule.timezone, schedule.start):
        if ticks.cron.is_moved_by(change):
            before, across = clock.at_or_before(day), clock.at_or_before(day + DAY)
            if before is None or across is None:
                continue
            for run in clock.between(before.logical, across.due):
                if schedule.covers(run) and ticks.align(run.due) <= run.logical:
                    return run
    return None


@cached
def clock_changes(zone_name: str, start: datetime) -> list[tuple[datetime, timedelta]]:
    """Returns the days of the next year within which the zone's clocks change, and by how much."""
    days = [start + number * DAY for number in range(367)]
    walls = [wall_time(day, zone(zone_name)) for day in days]
    changes = zip(days, (later - earlier - DAY for earlier, later in pairwise(walls)), strict=False)
    return [(day, change) for day, change in changes if change]


def _runs_of_a_steady_day(cron: Cron, is_interval: bool, start: datetime, offset: timedelta) -> list[Run]:
    """Returns the runs in the 24 hours from `start`, when no clock change is near.

    Stepping from tick to tick would give the same runs, ten times slower.
    """
    wall = start + offset
    split = bisect_left(cron.times, wall.time())
    days = ((wall.date(), cron.times[split:]), (wall.date() + DAY, cron.times[:split]))
    dates = [
        datetime.combine(day, at, timezone.utc) - offset for day, times in days if cron.fires_on(day) for at in times
    ]
    if not (dates and is_interval):
        return list(map(Run, dates, dates))
    last_due = cron.after(dates[-1] + offset).replace(tzinfo=timezone.utc) - offset
    return list(map(Run, dates, [*dates[1:], last_due]))
