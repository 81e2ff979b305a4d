"""Decides which upstream runs a run takes, for both the compiler and the sensors."""

from __future__ import annotations

from datetime import datetime

from .periods import local_day, period_of, start_of_day
from .runs import DAY, EPOCH, INSTANT, Clock, Run
from .schedules import Rule

# The window of a wait that has nothing to take yet. It is earlier than any run.
NOTHING = (EPOCH - 36_500 * DAY, EPOCH - 36_500 * DAY - INSTANT)


def pick(rule: Rule, run: Run, own: Clock, upstream: Clock) -> list[Run]:
    """Returns the runs that `run` takes, oldest first.

    Runs before the upstream's start or after its end are left out.
    """
    first, last = window(rule, run, own, upstream)
    return list(filter(upstream.schedule.covers, upstream.between(first, last)))


def window(
    rule: Rule, run: Run, own: Clock, upstream: Clock
) -> tuple[datetime, datetime]:
    """Returns the first and the last upstream logical date that `run` takes.

    For a later `run` of the same era, neither of the two is ever earlier.
    """
    if rule.run == "delta":
        return run.logical - rule.delta, run.logical - rule.delta
    if rule.run == "same_period":
        return _period_window(rule, run, upstream)
    newest = _newest(rule, run, own, upstream)
    if newest is None:
        return NOTHING
    if isinstance(rule.count, int):
        oldest = upstream.at_or_before(newest.logical, back=rule.count - 1)
        return (oldest.logical if oldest else EPOCH), newest.logical
    # `count: all` begins after the newest run that the preceding run takes.
    preceding = own.before(run)
    taken = _newest(rule, preceding, own, upstream) if preceding else None
    first = taken.logical + INSTANT if taken else upstream.schedule.start or EPOCH
    return min(first, newest.logical), newest.logical


def _newest(rule: Rule, run: Run, own: Clock, upstream: Clock) -> Run | None:
    """Returns the newest upstream run that `run` takes, if there is one."""

    def end_of_day(moment: datetime) -> datetime:
        zone = own.zone_at(run.logical)
        return start_of_day(local_day(moment, zone) + DAY, zone) - INSTANT

    if rule.run == "once":
        newest = next(upstream.between(EPOCH - DAY))
    elif rule.run == "same_logical_day":
        return upstream.at_or_before(end_of_day(run.logical), rule.back)
    else:
        limit = run.due - INSTANT if rule.run == "previous" else run.due
        due = upstream.newest_due(
            end_of_day(limit) if rule.run == "same_day" else limit
        )
        if due is None:
            return None
        newest = due
    return upstream.at_or_before(newest.logical, rule.back) if rule.back else newest


def _period_window(rule: Rule, run: Run, upstream: Clock) -> tuple[datetime, datetime]:
    """Returns the window of the upstream runs that are due within the period."""
    period = period_of(rule.unit, local_day(run.due, upstream.zone), rule.back)
    before, last = (
        upstream.newest_due(start_of_day(day, upstream.zone) - INSTANT)
        for day in (period.start, period.end)
    )
    if last is None:
        return NOTHING
    return (before.logical + INSTANT if before else EPOCH), last.logical
