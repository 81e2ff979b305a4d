"""Which upstream runs a run takes. The compiler and the sensors both use this rule."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from .periods import local_day, period_of, start_of_day
from .runs import DAY, EPOCH, INSTANT, Clock, Run

# Earlier than any run: the window of a wait that has nothing to take yet.
NOTHING = (EPOCH - 36_500 * DAY, EPOCH - 36_500 * DAY - INSTANT)


@dataclass(frozen=True)
class Rule:
    """`run` is a word of the spec language, `delta`, or `once` for an only run."""

    run: str
    back: int = 0
    count: int | str = 1
    delta: timedelta = timedelta()
    unit: str = ""


def pick(rule: Rule, run: Run, own: Clock, upstream: Clock) -> list[Run]:
    """The runs that `run` takes, oldest first, within the upstream's start and end."""
    first, last = window(rule, run, own, upstream)
    return list(filter(upstream.schedule.covers, upstream.between(first, last)))


def window(
    rule: Rule, run: Run, own: Clock, upstream: Clock
) -> tuple[datetime, datetime]:
    """The first and last logical date taken. Neither falls as `run` moves on."""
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
    preceding = own.before(run)
    taken = preceding and _newest(rule, preceding, own, upstream)
    first = taken.logical + INSTANT if taken else upstream.schedule.start or EPOCH
    return min(first, newest.logical), newest.logical


def _newest(rule: Rule, run: Run, own: Clock, upstream: Clock) -> Run | None:
    def end_of_day(moment: datetime) -> datetime:
        return start_of_day(local_day(moment, own.zone) + DAY, own.zone) - INSTANT

    if rule.run == "once":
        found = next(upstream.between(EPOCH - DAY))
    elif rule.run == "same_logical_day":
        return upstream.at_or_before(end_of_day(run.logical), rule.back)
    else:
        limit = run.due - INSTANT if rule.run == "previous" else run.due
        due = upstream.newest_due(
            end_of_day(limit) if rule.run == "same_day" else limit
        )
        if due is None:
            return None
        found = due
    return upstream.at_or_before(found.logical, rule.back) if rule.back else found


def _period_window(rule: Rule, run: Run, upstream: Clock) -> tuple[datetime, datetime]:
    period = period_of(rule.unit, local_day(run.due, upstream.zone), rule.back)
    before, last = (
        upstream.newest_due(start_of_day(day, upstream.zone) - INSTANT)
        for day in (period.start, period.end)
    )
    if last is None:
        return NOTHING
    return (before.logical + INSTANT if before else EPOCH), last.logical
