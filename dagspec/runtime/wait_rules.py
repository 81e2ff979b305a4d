"""Decides which upstream runs a wait is for, and what their states mean for it.

The sensor, the compiler and the tools all ask here, so that they agree.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from .periods import local_day, period_of, start_of_day
from .runs import DAY, EPOCH, INSTANT, Clock, Run
from .schedules import Rule

# The window of a wait that has no upstream run yet. It is earlier than any run.
NOTHING = (EPOCH - 36_500 * DAY, EPOCH - 36_500 * DAY - INSTANT)
# A run can be made by hand before it is due, and the sensor should notice that.
LONGEST_SLEEP = timedelta(hours=1)
ENDED = ("success", "failed", "skipped")
# The states in the previous run that let a task with `depends_on_past` start.
PAST_IS_MET = frozenset(["success", "skipped"])
# The timeout of a sensor that never gives up.
FOR_EVER = timedelta(days=3650)
NO_RUN = "no run yet"
# A plain group or an expanded task has a task `ID__end` only while something waits for
# it. In a run from before that wait was added, the sensor looks at the members instead.
END_SUFFIX = "__end"


def pick(rule: Rule, run: Run, own: Clock, upstream: Clock) -> list[Run]:
    """Returns the upstream runs that `run` waits for, oldest first.

    Runs before the upstream's start or after its end are left out.
    """
    first, last = window(rule, run, own, upstream)
    return list(filter(upstream.schedule.covers, upstream.between(first, last)))


def window(
    rule: Rule, run: Run, own: Clock, upstream: Clock
) -> tuple[datetime, datetime]:
    """Returns the first and the last upstream logical date that `run` waits for.

    For a later `run`, neither date is earlier, unless its own schedule has changed.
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
    # `count: all` begins after the newest run that the preceding run waits for.
    preceding = own.before(run)
    covered = _newest(rule, preceding, own, upstream) if preceding else None
    first = covered.logical + INSTANT if covered else upstream.schedule.start or EPOCH
    return min(first, newest.logical), newest.logical


def _newest(rule: Rule, run: Run, own: Clock, upstream: Clock) -> Run | None:
    """Returns the newest upstream run that `run` waits for, if there is one."""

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


def state_of_target(instances: Collection[str | None]) -> str:
    """Returns one state for a task's instances in a run. A mapped task has several."""
    if {"failed", "upstream_failed"}.intersection(instances):
        return "failed"
    for state in instances:
        if state not in ENDED:
            return state or "not started"
    return "skipped" if "skipped" in instances else "success"


def deciding_state(counts: Mapping[str, int], choices: Mapping[str, str]) -> str | None:
    """Returns the state that ends a wait, or None if it has to go on.

    `counts` says in how many of the awaited runs the target is in each state, and
    `choices` what the wait does if it is "failed" or "skipped".
    """
    endings = [state for state in ("failed", "skipped") if counts.get(state)]
    # A failure is final at once. A skip must not hide a failure that comes later.
    for state in endings:
        if choices[state] == "fail":
            return state
    is_unfinished = any(count for state, count in counts.items() if state not in ENDED)
    if is_unfinished or any(choices[state] == "wait" for state in endings):
        return None
    skipping = [state for state in endings if choices[state] == "skip"]
    return next(iter(skipping or endings), "success")


def pause_after(poke: datetime, due: datetime, poll: timedelta) -> timedelta:
    """Returns the time to the next poke, for a wait that cannot pass before `due`."""
    return max(poll, min(due - poke, LONGEST_SLEEP))
