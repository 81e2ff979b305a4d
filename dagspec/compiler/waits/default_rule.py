"""Recognises the cases in which a wait may leave out `run`, because only one run rule makes sense."""

from __future__ import annotations

from datetime import datetime, timedelta

from dagspec.analysis.schedules.kinds import runs_per_day
from dagspec.analysis.schedules.pairing import Pairing, pairing_of
from dagspec.runtime.runs import DAY, Run
from dagspec.runtime.schedules import OnceSchedule, Rule, Schedule
from dagspec.support.caches import cached
from dagspec.support.zones import wall_time

# `same_day` is the default only if the upstream run is due at most this much later.
_LONGEST_OBVIOUS_WAIT = timedelta(hours=12)


@cached
def default_run_rule(own: Schedule, upstream: Schedule) -> str | None:
    """Returns the one run rule that is obvious for two schedules, or None if the author has to choose.

    `was` is ignored, since the rule is part of the sensor's id, which adding a `was` must not change.
    """
    if own.was or upstream.was:
        return default_run_rule(own.but(was=()), upstream.but(was=()))
    if isinstance(upstream, OnceSchedule):
        return "once"
    if own.timezone != upstream.timezone or isinstance(own, OnceSchedule):
        return None
    rates = runs_per_day(own), runs_per_day(upstream)
    if max(rates) <= 1 and _share_their_days(pairing_of(own, upstream, Rule("same_day"))):
        return "same_day"
    if min(rates) > 1 and _alternate(pairing_of(own, upstream, Rule("latest"))):
        return "latest"
    return None


def _is_one_to_one(pairing: Pairing, run: Run, awaited: Run) -> bool:
    """Tells whether the preceding run waits for the upstream run right before `awaited`, so none is left out."""
    preceding = pairing.own.before(run)
    return preceding is not None and pairing.deciding_run(preceding) == pairing.upstream.before(awaited)


def _local_due(pairing: Pairing, run: Run) -> datetime:
    """Returns the wall-clock time at which a run is due, in the waiting workflow's time zone."""
    return wall_time(run.due, pairing.own.zone)


def _share_their_days(pairing: Pairing) -> bool:
    """Tells whether each run has an upstream run to itself that is due on the same day, and not much later."""
    return all(
        _local_due(pairing, run).date() == _local_due(pairing, awaited).date()
        and _local_due(pairing, awaited) - _local_due(pairing, run) <= _LONGEST_OBVIOUS_WAIT
        and _is_one_to_one(pairing, run, awaited)
        for run, _, awaited in pairing.sampled_ends
    )


def _alternate(pairing: Pairing) -> bool:
    """Tells whether the schedules take turns, so that each run has a recent upstream run to itself.

    That run must be less than a day old, and the next upstream run must not be nearer in time.
    """
    for run, _, awaited in pairing.sampled_ends:
        following = pairing.upstream.after(awaited)
        assert following
        # On the day of a clock change a tie is off by an hour in elapsed time, but not on the wall clock.
        before, due, after = (_local_due(pairing, other) for other in (awaited, run, following))
        next_is_nearer = following.due - run.due < run.due - awaited.due and after - due < due - before
        if next_is_nearer or not _is_one_to_one(pairing, run, awaited) or run.due - awaited.due >= DAY:
            return False
    return True
