"""Finds the inverse of a wait whose schedules have moved, as formulas that change with the upstream date.

Away from the moves, the formulas of the two schedules of that time hold. Around a move each upstream run is tried, and
where no such formulas lead to exactly its waiting runs, those are named by their dates.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime

from dagspec.analysis.schedules.formulas import FixedDate, Formula, Piece, Piecewise
from dagspec.analysis.schedules.pairing import Pairing, pairing_of
from dagspec.analysis.schedules.past import moves_of, runs_around, schedule_at
from dagspec.runtime.runs import DAY, EPOCH, INSTANT
from dagspec.runtime.wait_rules import NOTHING

# Keeps a marker's Jinja text readable, and within the depth that Jinja can parse.
_MOST_PIECES = 50
# A marker that has nothing to do for some dates points at a date without a run.
_NOWHERE = FixedDate(EPOCH - DAY)

_Formulas = tuple[Formula | FixedDate, ...]
_Inverse = Callable[[Pairing], tuple[Formula, ...] | None]


def moved_inverse(pairing: Pairing, unmoved_inverse: _Inverse, most: int) -> tuple[Piecewise, ...] | None:
    """Returns the formula of each marker, or None if `most` markers are not enough to be exact."""
    moves = moves_of(pairing.own, pairing.upstream)
    # The formulas that hold from each date on, apart from the stretches around the moves.
    usual: dict[datetime, _Formulas] = {}
    for first in (EPOCH, *(move.until for move in moves)):
        own, upstream = schedule_at(pairing.own, first), schedule_at(pairing.upstream, first)
        formulas = unmoved_inverse(pairing_of(own, upstream, pairing.rule))
        if formulas is None:
            return None
        usual[first] = formulas
    pieces = [(EPOCH, usual[EPOCH])]
    for first, last in _stretches_around_moves(pairing):
        afterwards = usual[max(date for date in usual if date <= last)]
        for date, waiting_runs in _waiting_runs_between(pairing, first, last).items():
            choices = [pieces[-1][1], afterwards, *usual.values(), tuple(map(FixedDate, waiting_runs))]
            exact = next(choice for choice in choices if _reached(choice, date, pairing) == set(waiting_runs))
            if exact != pieces[-1][1]:
                pieces.append((date, exact))
        if afterwards != pieces[-1][1]:
            pieces.append((last + INSTANT, afterwards))
    count = max(len(formulas) for _, formulas in pieces)
    if count > most or len(pieces) > _MOST_PIECES:
        return None
    return tuple(Piecewise(tuple(_pieces_of_marker(pieces, number))) for number in range(count))


def _stretches_around_moves(pairing: Pairing) -> list[tuple[datetime, datetime]]:
    """Returns the separate stretches of upstream dates, as first and last, whose waiting runs a move can change."""
    stretches = []
    for move in moves_of(pairing.own, pairing.upstream):
        windows = [pairing.window_of(run) for run in runs_around(move, pairing.own)]
        dates = [move.first, move.last, *(date for window in windows if window != NOTHING for date in window)]
        stretches.append((min(dates), max(dates)))
    merged: list[tuple[datetime, datetime]] = []
    for first, last in sorted(stretches):
        if merged and first <= merged[-1][1]:
            first, last = merged[-1][0], max(last, merged.pop()[1])
        merged.append((first, last))
    return merged


def _waiting_runs_between(pairing: Pairing, first: datetime, last: datetime) -> dict[datetime, list[datetime]]:
    """Returns the dates of the waiting runs of each upstream run in the stretch."""
    runs = filter(pairing.upstream.schedule.covers, pairing.upstream.between(first, last))
    waiting_runs: dict[datetime, list[datetime]] = {run.logical: [] for run in runs}
    for waiting_run in pairing.runs_reaching(first, last):
        oldest, newest = pairing.window_of(waiting_run)
        for run in pairing.upstream.between(max(first, oldest), min(last, newest)):
            if run.logical in waiting_runs:
                waiting_runs[run.logical].append(waiting_run.logical)
    return waiting_runs


def _reached(formulas: _Formulas, date: datetime, pairing: Pairing) -> set[datetime]:
    runs = filter(None, (pairing.own.at(formula.apply(date)) for formula in formulas))
    return {run.logical for run in runs if pairing.own.schedule.covers(run)}


def _pieces_of_marker(pieces: list[tuple[datetime, _Formulas]], number: int) -> Iterator[Piece]:
    previous = None
    for first, formulas in pieces:
        formula = formulas[number] if number < len(formulas) else _NOWHERE
        if formula != previous:
            yield Piece(first, formula)
        previous = formula
