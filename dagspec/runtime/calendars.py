"""Defines a calendar of business days."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from functools import lru_cache

DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class CalendarEndedError(Exception):
    """Says that an answer depends on a day past a calendar's `through`."""


class Calendar:
    """Knows the business days up to `through`.

    `holidays` has the days of each year, as in `{"2026": "04-03 04-06"}`.
    """

    def __init__(
        self,
        name: str,
        *,
        weekend: Iterable[str],
        holidays: Mapping[str, str],
        through: str,
    ) -> None:
        self.name, self.through = name, date.fromisoformat(through)
        self.weekend = frozenset(map(DAY_NAMES.index, weekend))
        self.holidays = frozenset(
            date.fromisoformat(f"{year}-{day}")
            for year, days in holidays.items()
            for day in days.split()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Calendar) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        days = sorted(self.weekend), sorted(self.holidays)
        return f"Calendar({self.name!r}, {self.through}, {days})"

    def seems_open(self, day: date) -> bool:
        """Tells whether the day is neither on a weekend nor a listed holiday.

        Past `through` that is a guess: good enough to plan with, but not to act on.
        """
        return day.weekday() not in self.weekend and day not in self.holidays

    def is_open(self, day: date) -> bool:
        """Tells whether the day is a business day, and raises if that is a guess."""
        if self.seems_open(day) and day > self.through:
            raise self.ended_error()
        return self.seems_open(day)

    def ended_error(self) -> CalendarEndedError:
        return CalendarEndedError(
            f"the calendar {self.name!r} ends on {self.through}. In dagspec.yaml, add "
            "the next holidays and move `through`; then build, and clear what failed"
        )

    def business_day(self, day: date, direction: int) -> date:
        """Returns the first business day after this day or, with -1, before it."""
        return next(filter(self.is_open, days_from(day, direction)))

    def bounds_of(self, unit: str, day: date) -> tuple[date, date]:
        """Returns the first and last day of the week, month, quarter or year of a day.

        A week begins after the weekend.
        """
        from .periods import period_of

        if unit != "week":
            period = period_of(unit, day)
            return period.start, period.end - timedelta(days=1)
        first_weekday = (max(self.weekend, default=-1) + 1) % 7
        first = day - timedelta(days=(day.weekday() - first_weekday) % 7)
        return first, first + timedelta(days=6)


def days_from(day: date, direction: int) -> Iterator[date]:
    """Yields the days after this one or, with -1, before it."""
    while True:
        day += timedelta(days=direction)
        yield day


def cron_fires_on(day: date, last_fields: str) -> bool:
    """Tells whether a cron fires on the day, given its last three fields."""
    if last_fields == "* * *":
        return True
    return day.day in _firing_days(last_fields, day.year, day.month)


@lru_cache(maxsize=50_000)
def _firing_days(last_fields: str, year: int, month: int) -> frozenset[int]:
    from croniter import croniter

    first = datetime.combine(date(year, month, 1), time())
    ticks = croniter(f"0 0 {last_fields}", first - timedelta(seconds=1))
    days = set()
    while ((tick := ticks.get_next(datetime)).year, tick.month) == (year, month):
        days.add(tick.day)
    return frozenset(days)
