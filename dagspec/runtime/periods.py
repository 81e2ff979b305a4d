"""Calendar periods: the day, week, month, quarter or year in which a run is due."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from .runs import UTC

_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Period:
    """What templates see as `period`. `end` is the day after the last."""

    start: date
    end: date
    key: str

    def __str__(self) -> str:
        return self.key


def period_of(unit: str, day: date, back: int = 0) -> Period:
    if unit == "day":
        start = day - timedelta(days=back)
        return Period(start, start + timedelta(days=1), start.isoformat())
    if unit == "week":
        start = day - timedelta(days=day.weekday(), weeks=back)
        year, week, _ = start.isocalendar()
        return Period(start, start + timedelta(weeks=1), f"{year}-W{week:02}")
    length = _MONTHS[unit]
    first = ((day.year * 12 + day.month - 1) // length - back) * length
    start, end = (date(n // 12, n % 12 + 1, 1) for n in (first, first + length))
    suffix = {"month": f"-{start.month:02}", "quarter": f"-Q{start.month // 3 + 1}"}
    return Period(start, end, f"{start.year}{suffix.get(unit, '')}")


def local_day(moment: datetime, zone: tzinfo) -> date:
    return moment.astimezone(zone).date()


def start_of_day(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
