"""Does the date arithmetic that a marker's Jinja text can do, on one date or on many at once."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from dagspec.runtime.periods import period_of
from dagspec.runtime.runs import DAY
from dagspec.support.zones import localize, wall_time, zone


class Formula(NamedTuple):
    """Leads from an upstream logical date to the date that a marker points at.

    Without a `unit` it only adds `then`. With one, it works on the wall clock of `zone`: it adds `shift`, goes back to
    the start of the unit, adds `months`, and adds `then`.
    """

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
        """Applies the rest of the formula to the start of a unit, which is a wall time."""
        return localize(add_months(start, self.months) + self.then, zone(self.zone))


class FixedDate(NamedTuple):
    """Leads from any upstream date to this one."""

    date: datetime

    def apply(self, logical: datetime) -> datetime:
        return self.date


class Piece(NamedTuple):
    """Holds the formula for the upstream dates from `first` up to the next piece's."""

    first: datetime
    formula: Formula | FixedDate


class Piecewise(NamedTuple):
    """Applies another formula from each change of schedule on. The first piece also covers all earlier dates."""

    pieces: tuple[Piece, ...]

    def apply(self, logical: datetime) -> datetime:
        begun = [piece for piece in self.pieces if piece.first <= logical]
        return (begun or self.pieces[:1])[-1].formula.apply(logical)


class DateIndex:
    """Holds many dates, so that a formula with a unit costs one step for each unit and not one for each date."""

    def __init__(self, dates: Iterable[datetime]) -> None:
        self._dates = sorted(dict.fromkeys(dates))
        self._by_offset = cache(self._split_by_offset)
        self._by_unit = cache(self._split_by_unit)

    def around(self, date: datetime, count: int) -> DateIndex:
        """Returns an index of only that many dates on each side of this one."""
        middle = bisect_left(self._dates, date)
        return DateIndex(self._dates[max(0, middle - count) : middle + count])

    def reached_by(self, formula: Formula) -> Iterator[tuple[datetime, list[datetime]]]:
        """Yields each date that the formula leads to, with the dates that it leads there from, oldest first."""
        if not formula.unit:
            return ((formula.apply(date), [date]) for date in self._dates)
        by_start = self._by_unit(formula.unit, formula.zone, formula.shift)
        return ((formula.from_start(start), dates) for start, dates in by_start.items())

    def _split_by_offset(self, zone_name: str) -> list[tuple[timedelta, list[datetime]]]:
        """Returns the stretches of dates over which the zone's offset from UTC stays the same, with that offset."""
        dates, local = self._dates, zone(zone_name)

        def offset_at(date: datetime) -> timedelta:
            return date.astimezone(local).utcoffset() or timedelta()

        stretches, first = [], 0
        while first < len(dates):
            # The clocks change at most once in a day, so a bisection finds where.
            offset, end_of_day = offset_at(dates[first]), bisect_left(dates, dates[first] + DAY, first)
            after = bisect_left(dates, True, first, end_of_day, key=lambda date: offset_at(date) != offset)
            stretches.append((offset, dates[first:after]))
            first = after
        return stretches

    def _split_by_unit(self, unit: str, zone_name: str, shift: timedelta) -> dict[datetime, list[datetime]]:
        """Returns the dates by the start of the unit that they are in once they are shifted, on the wall clock."""
        by_start: dict[datetime, list[datetime]] = {}
        for offset, dates in self._by_offset(zone_name):
            first = 0
            while first < len(dates):
                wall = dates[first].replace(tzinfo=None) + offset + shift
                start, end = bounds_of(unit, wall)
                after = bisect_left(dates, dates[first] + (end - wall), first)
                by_start.setdefault(start, []).extend(dates[first:after])
                first = after
        return by_start


def bounds_of(unit: str, wall: datetime) -> tuple[datetime, datetime]:
    """Returns the start of the unit that holds the wall time, and the start of the next."""
    if unit == "hour":
        start = wall.replace(minute=0, second=0, microsecond=0)
        return start, start + timedelta(hours=1)
    return _bounds_around_day(unit, wall.toordinal())


@lru_cache(maxsize=10_000)
def _bounds_around_day(unit: str, ordinal: int) -> tuple[datetime, datetime]:
    period = period_of(unit, datetime.fromordinal(ordinal).date())
    return datetime.combine(period.start, time()), datetime.combine(period.end, time())


def add_months(start: datetime, months: int) -> datetime:
    if not months:
        return start
    years, month = divmod(start.month - 1 + months, 12)
    return start.replace(year=start.year + years, month=month + 1)
