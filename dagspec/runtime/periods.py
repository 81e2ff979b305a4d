"""Works out calendar periods: the day, week, month, quarter or year of a date."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from .runs import UTC, Clock, Run

_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Period:
    """The value of `period` in Jinja texts. `end` is the day after the last."""

    start: date
    end: date
    key: str

    def __str__(self) -> str:
        return self.key


def period_of(unit: str, day: date, back: int = 0) -> Period:
    """Returns the period that holds the day, or the one `back` periods before it."""
    if unit == "day":
        start = day - timedelta(days=back)
        return Period(start, start + timedelta(days=1), start.isoformat())
    if unit == "week":
        start = day - timedelta(days=day.weekday(), weeks=back)
        year, week, _ = start.isocalendar()
        return Period(start, start + timedelta(weeks=1), f"{year}-W{week:02}")
    length = _MONTHS[unit]
    # Months are numbered from January of the year 0.
    first_month = ((day.year * 12 + day.month - 1) // length - back) * length
    start, end = (
        date(month // 12, month % 12 + 1, 1)
        for month in (first_month, first_month + length)
    )
    suffix = {"month": f"-{start.month:02}", "quarter": f"-Q{start.month // 3 + 1}"}
    return Period(start, end, f"{start.year}{suffix.get(unit, '')}")


def why_overdue(
    run: Run,
    clock: Clock | None,
    unit: str,
    zone: tzinfo,
    overdue_after: timedelta | None,
) -> str | None:
    """Says why the period's work cannot wait for a later run, or returns None."""
    period = period_of(unit, local_day(run.due, zone))
    if clock:
        following = clock.after(run)
        if (
            following is None
            or following.logical > (clock.schedule.end or following.logical)
            or local_day(following.due, zone) >= period.end
        ):
            return f"this is the last run of {period.key}"
    if overdue_after is not None:
        # This adds on the wall clock, so that no clock change moves it by a run.
        began = start_of_day(period.start, zone).astimezone(zone)
        if run.due >= began + overdue_after:
            return f"it is overdue since {overdue_after} into {period.key}"
    return None


def local_day(moment: datetime, zone: tzinfo) -> date:
    return moment.astimezone(zone).date()


def start_of_day(day: date, zone: tzinfo) -> datetime:
    """Returns, in UTC, the moment at which the day begins in the zone."""
    return datetime.combine(day, time(), zone).astimezone(UTC)
