"""The date arithmetic that a marker's template can do, applied to one date or to many at once."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from functools import cache
from typing import NamedTuple

from dagspec.runtime.periods import period_of
from dagspec.support.zones import localize, wall_time, zone

# A date, with the dates that lead to it.
_Stretch = tuple[datetime, list[datetime]]


class Formula(NamedTuple):
    """Add `then`. With a `unit`, first add `shift`, go to the unit's start and add `months`, on `zone`'s wall clock."""

    then: timedelta
    unit: str = ""
    zone: str = "UTC"
    shift: timedelta = timedelta()
    months: int = 0

    def apply(self, logical: datetime) -> datetime:
        if not self.unit:
            return logical + self.then
        start, _ = bounds_of(self.unit, wall_time(logical, zone(self.zone)) + self.shift)
        return self.from_start(start)

    def from_start(self, start: datetime) -> datetime:
        return localize(add_months(start, self.months) + self.then, zone(self.zone))


class Dates:
    """Many dates, on which a formula with a unit costs one step for each unit and not one for each date."""

    def __init__(self, dates: Iterable[datetime]) -> None:
        self._dates = sorted(set(dates))
        self._in_wall_order = cache(self._sort_by_wall_time)
        self._stretches = cache(lambda *unit: list(self._split(*unit)))

    def reached_by(self, formula: Formula) -> Iterator[_Stretch]:
        if not formula.unit:
            return ((formula.apply(date), [date]) for date in self._dates)
        stretches = self._stretches(formula.unit, formula.zone, formula.shift)
        return ((formula.from_start(start), dates) for start, dates in stretches)

    def _sort_by_wall_time(self, zone_name: str) -> tuple[list[datetime], list[datetime]]:
        """Which is not the dates' own order in the hour that a clock change repeats."""
        pairs = sorted((wall_time(date, zone(zone_name)), date) for date in self._dates)
        return [wall for wall, _ in pairs], [date for _, date in pairs]

    def _split(self, unit: str, zone_name: str, shift: timedelta) -> Iterator[_Stretch]:
        walls, dates = self._in_wall_order(zone_name)
        first = 0
        while first < len(walls):
            start, end = bounds_of(unit, walls[first] + shift)
            after = bisect_left(walls, end - shift, first)
            yield start, dates[first:after]
            first = after


def bounds_of(unit: str, wall: datetime) -> tuple[datetime, datetime]:
    """The start of the unit that holds `wall`, and the start of the next."""
    if unit == "hour":
        start = wall.replace(minute=0, second=0, microsecond=0)
        return start, start + timedelta(hours=1)
    period = period_of(unit, wall.date())
    return datetime.combine(period.start, time()), datetime.combine(period.end, time())


def add_months(start: datetime, months: int) -> datetime:
    if not months:
        return start
    years, month = divmod(start.month - 1 + months, 12)
    return start.replace(year=start.year + years, month=month + 1)
