"""The cases in which `run` may be left out, because one answer is plain."""

from __future__ import annotations

from datetime import datetime, timedelta

from dagspec.analysis.schedules.horizon import runs_per_day
from dagspec.analysis.schedules.pairing import Pairing, pairing
from dagspec.runtime.picking import Rule
from dagspec.runtime.runs import DAY, OnceSchedule, Run, Schedule
from dagspec.support.caches import cached
from dagspec.support.zones import wall_time

_LATEST_THAT_IS_STILL_PLAIN = timedelta(hours=12)


@cached
def plain_run(own: Schedule, upstream: Schedule) -> str | None:
    if isinstance(upstream, OnceSchedule):
        return "once"
    if own.timezone != upstream.timezone or isinstance(own, OnceSchedule):
        return None
    rates = runs_per_day(own), runs_per_day(upstream)
    if max(rates) <= 1 and _share_their_days(pairing(own, upstream, Rule("same_day"))):
        return "same_day"
    if min(rates) > 1 and _alternate(pairing(own, upstream, Rule("latest"))):
        return "latest"
    return None


def _is_one_to_one(pair: Pairing, run: Run, taken: Run) -> bool:
    preceding = pair.own.before(run)
    return preceding is not None and pair.deciding_run(preceding) == pair.upstream.before(taken)


def _wall(pair: Pairing, run: Run) -> datetime:
    return wall_time(run.due, pair.own.zone)


def _share_their_days(pair: Pairing) -> bool:
    return all(
        _wall(pair, run).date() == _wall(pair, taken).date()
        and _wall(pair, taken) - _wall(pair, run) <= _LATEST_THAT_IS_STILL_PLAIN
        and _is_one_to_one(pair, run, taken)
        for run, _, taken in pair.sampled_ends
    )


def _alternate(pair: Pairing) -> bool:
    for run, _, taken in pair.sampled_ends:
        following = pair.upstream.after(taken)
        assert following
        # On the day of a clock change a tie is off by an hour in elapsed time, but not on the wall clock.
        is_nearer = following.due - run.due < run.due - taken.due
        is_nearer = is_nearer and _wall(pair, following) - _wall(pair, run) < _wall(pair, run) - _wall(pair, taken)
        if is_nearer or not _is_one_to_one(pair, run, taken) or run.due - taken.due >= DAY:
            return False
    return True
