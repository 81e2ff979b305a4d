"""Chooses sample runs that cover every way two schedules can line up. What holds for them is taken to hold for all.

The *horizon* is four years and a week from the later start: every month length, a leap day, and each clock change of
both zones. It goes on to a calendar's last holiday. Days in it that look alike to both schedules give the same answers,
so only the first of each is tried. `past_samples` covers the time before a schedule changed.
"""

from __future__ import annotations

import calendar
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta, timezone
from itertools import islice, pairwise

from dagspec.analysis.schedules.clock import clock_changes, clock_of
from dagspec.analysis.schedules.kinds import kind_of, runs_per_day
from dagspec.runtime.moves import Move, MovedClock
from dagspec.runtime.runs import DAY, EPOCH, INSTANT, Clock, Run
from dagspec.runtime.schedules import OnceSchedule, Rule, Schedule
from dagspec.support.caches import cached
from dagspec.support.zones import zone

_HORIZON_DAYS = 4 * 365 + 1 + 7
_YEAR = 366
_NEARBY_DAYS = 2
_MOST_RUNS_IN_A_SPARSE_DAY = 4
_WITHOUT_ANY_START = datetime(2026, 1, 1, tzinfo=timezone.utc)


def later_start(first: Schedule, other: Schedule) -> datetime:
    """Returns the date from which both run as they do now, or a fixed date if neither has a `start` or a `was`."""
    moved = [clock.moves[-1].last for clock in map(clock_of, (first, other)) if isinstance(clock, MovedClock)]
    return max(filter(None, [first.start, other.start, *moved]), default=_WITHOUT_ANY_START)


def _current(schedule: Schedule) -> Schedule:
    """Returns the schedule as it is now, without its `was`."""
    clock = clock_of(schedule)
    return clock.eras[-1].clock.schedule if isinstance(clock, MovedClock) else schedule


def follows_calendar(*schedules: Schedule) -> bool:
    """Tells whether any of them depends on the day of the month or on the month."""
    return any(kind_of(schedule).rhythm.follows_calendar for schedule in schedules)


def follows_weekdays(*schedules: Schedule) -> bool:
    return any(kind_of(schedule).rhythm.follows_weekdays for schedule in schedules)


@cached
def sample_runs(
    own: Schedule,
    other: Schedule,
    by_calendar: bool = False,
    reach: timedelta = timedelta(),
    earliest: datetime = EPOCH,
) -> list[Run]:
    """Returns runs of `own`, from `earliest` on, that show every way in which it lines up with `other`.

    `reach` is how far back a run looks: the samples also cover `other` as it was that much earlier. `by_calendar` tells
    days apart by their place in the month, even if neither schedule does.
    """
    start = max(later_start(own, other), earliest)
    own, other = _current(own), _current(other)
    if isinstance(own, OnceSchedule):
        return list(clock_of(own).between(own.start or start))
    by_calendar = by_calendar or follows_calendar(own, other)
    by_weekday = by_calendar or follows_weekdays(own, other)
    special_days = [day for schedule in (own, other) if (day := kind_of(schedule).rhythm.last_special_day)]
    length = max([_HORIZON_DAYS, *((day - start.date() + reach).days + _YEAR for day in special_days)])
    is_sparse = runs_per_day(own) <= _MOST_RUNS_IN_A_SPARSE_DAY
    repeats_weekly = not by_calendar and _has_no_drift(own) and _has_no_drift(other)
    midnight = datetime.combine(start.date(), time(), timezone.utc)
    numbers: Iterable[int]
    if repeats_weekly:
        numbers = range(1, 8 if by_weekday else 2)
    elif by_calendar and is_sparse:
        numbers = range(1, length)
    else:
        traits = zip(
            _traits_of_days(own, midnight, length),
            _traits_of_days(other, midnight, length),
            _traits_of_days(other, midnight - reach, length),
            _places_in_calendar(midnight, length, by_calendar, by_weekday),
            strict=True,
        )
        first_with_traits: dict[Hashable, int] = {}
        for number, of_day in islice(enumerate(traits), 1, None):
            first_with_traits.setdefault(of_day, number)
        numbers = first_with_traits.values()
    # The first day may be cut short by the start, so it is always tried, and never in place of another.
    return _runs_on_days(own, start, (0, *numbers))


@cached
def _runs_on_days(schedule: Schedule, start: datetime, numbers: tuple[int, ...]) -> list[Run]:
    """Returns the runs from `start` on, on the days with these numbers. The day of `start` is 0."""
    clock, midnight = clock_of(schedule), datetime.combine(start.date(), time(), timezone.utc)
    days = [midnight + number * DAY for number in numbers]
    return [run for day in days for run in clock.between(max(day, start), day + DAY - INSTANT)]


def runs_after_clock_changes(own: Schedule, other: Schedule, look_back: timedelta) -> Iterator[Run]:
    """Yields more samples, for runs that look further back than the days by which `sample_runs` tells them apart.

    They go on from each clock change until a week after the runs have stopped looking back across it.
    """
    start, clock = later_start(own, other), clock_of(_current(own))
    if look_back <= _NEARBY_DAYS * DAY:
        return
    years = (start + days * DAY for days in range(0, _HORIZON_DAYS, _YEAR))
    changes = (day for year in years for name in {own.timezone, other.timezone} for day, _ in clock_changes(name, year))
    reached = start
    for day in sorted(changes):
        last = min(day + look_back + 8 * DAY, start + _HORIZON_DAYS * DAY)
        yield from clock.between(max(day, reached), last)
        reached = last + INSTANT


def _has_no_drift(schedule: Schedule) -> bool:
    """Tells whether its runs are at the same UTC times on every day that has any."""
    return schedule.timezone == "UTC" and not kind_of(schedule).rhythm.is_irregular


@cached
def _places_in_calendar(first: datetime, length: int, by_calendar: bool, by_weekday: bool) -> list[Hashable]:
    """Gives each day of the horizon a value for its place in the month or the week, as far as that matters."""
    days = (first + number * DAY for number in range(length))
    if by_calendar:
        return [_place_in_month(day) for day in days]
    return [day.weekday() if by_weekday else None for day in days]


def _place_in_month(day: datetime) -> tuple[int, int, int]:
    """Returns how near the day is to each end of its month, and the month's length. Middle days are all alike."""
    length = calendar.monthrange(day.year, day.month)[1]
    return min(day.day, 3), min(length - day.day, 2), length


def _traits_of_days(schedule: Schedule, first: datetime, length: int) -> Sequence[Hashable]:
    """Gives each day of the horizon a value. Around days with equal values, the runs are at equal times."""
    own_traits = kind_of(schedule).traits_of_days(first - _NEARBY_DAYS * DAY, length + 2 * _NEARBY_DAYS)
    return _surroundings(tuple(own_traits), schedule.timezone, first)


@cached
def _surroundings(own_traits: tuple[Hashable, ...], zone_name: str, first: datetime) -> list[int]:
    """Numbers each day by what holds from two days before to two after: the zone's offset, and the schedule's trait."""
    local, length = zone(zone_name), len(own_traits) - 2 * _NEARBY_DAYS
    days = (first + number * DAY for number in range(-_NEARBY_DAYS, length + _NEARBY_DAYS))
    facts = list(zip(own_traits, (day.astimezone(local).utcoffset() for day in days), strict=True))
    numbers: dict[Hashable, int] = {}
    around_each = (tuple(facts[index : index + 2 * _NEARBY_DAYS + 1]) for index in range(length))
    return [numbers.setdefault(around, len(numbers)) for around in around_each]


def moves_of(*clocks: Clock) -> list[Move]:
    """Returns the changes of schedule of all the clocks, oldest first."""
    moves = (move for clock in clocks if isinstance(clock, MovedClock) for move in clock.moves)
    return sorted(moves, key=lambda move: move.until)


def schedule_at(clock: Clock, logical: datetime) -> Schedule:
    """Returns the schedule that gives the clock's runs around this date, without a `was`."""
    return clock.era_at(logical).clock.schedule if isinstance(clock, MovedClock) else clock.schedule


def runs_around(move: Move, clock: Clock) -> list[Run]:
    """Returns the clock's runs near a move, which may be another clock's, with two more on each side."""
    before = clock.at_or_before(move.first, back=1)
    runs = list(clock.between(before.logical if before else move.first, move.last))
    for _ in range(2):
        if following := clock.after(runs[-1]) if runs else next(clock.between(move.last), None):
            runs.append(following)
    return runs


def past_samples(own: Clock, upstream: Clock, rule: Rule) -> list[Run]:
    """Returns the runs of `own` that show how it lined up with `upstream` before each move of either, and at it."""
    moves = moves_of(own, upstream)
    runs = [run for move in moves for run in runs_around(move, own)]
    for first, until in pairwise([own.schedule.start or EPOCH, *(move.until for move in moves)]):
        schedules = schedule_at(own, first), schedule_at(upstream, first)
        samples = sample_runs(*schedules, rule.any_will_do, rule.delta, first)
        runs += [run for run in samples if run.logical < until and own.at(run.logical)]
    return sorted(set(filter(own.schedule.covers, runs)))
