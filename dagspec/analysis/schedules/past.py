"""Chooses sample runs from before and around the moves of two schedules. `horizon` covers the time after them."""

from __future__ import annotations

from datetime import datetime
from itertools import pairwise

from dagspec.analysis.schedules.horizon import sample_runs
from dagspec.runtime.moves import Move, MovedClock
from dagspec.runtime.runs import EPOCH, Clock, Run
from dagspec.runtime.schedules import Rule, Schedule


def moves_of(*clocks: Clock) -> list[Move]:
    """Returns the moves of all the clocks, oldest first."""
    moves = (move for clock in clocks if isinstance(clock, MovedClock) for move in clock.moves)
    return sorted(moves, key=lambda move: move.until)


def schedule_at(clock: Clock, logical: datetime) -> Schedule:
    """Returns the schedule that gives the clock's runs around this date, as one that has never moved."""
    return clock.era_at(logical).clock.schedule if isinstance(clock, MovedClock) else clock.schedule


def runs_around(move: Move, clock: Clock) -> list[Run]:
    """Returns the clock's runs near a move, which may be another clock's, with two more on each side."""
    before = clock.at_or_before(move.first, back=1)
    runs = list(clock.between(before.logical if before else move.first, move.last))
    for _ in range(2):
        if following := clock.after(runs[-1]) if runs else next(clock.between(move.last), None):
            runs.append(following)
    return runs


def past_samples(own: Clock, upstream: Clock, rule: Rule) -> list[Run]:
    """Returns the runs of `own` that show how it lined up with `upstream` before each move of either, and at it."""
    moves = moves_of(own, upstream)
    runs = [run for move in moves for run in runs_around(move, own)]
    for first, until in pairwise([own.schedule.start or EPOCH, *(move.until for move in moves)]):
        schedules = schedule_at(own, first), schedule_at(upstream, first)
        samples = sample_runs(*schedules, rule.run == "same_period", rule.delta, first)
        runs += [run for run in samples if run.logical < until and own.at(run.logical)]
    return sorted(set(filter(own.schedule.covers, runs)))
