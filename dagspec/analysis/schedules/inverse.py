"""Finds a wait's inverse as a few date formulas, since one formula is all that an ExternalTaskMarker can hold.

A marker leads from an upstream run to the runs that wait for it, by a formula that turns one logical date into another.
A formula is *sound* if each run that it leads to does wait for that upstream run; a date without a run does no harm.
The *inverse* of a wait is a set of sound formulas that together reach every waiting run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice

from dagspec.analysis.schedules.formulas import DateIndex, FixedDate, Formula, Piece, Piecewise, add_months, bounds_of
from dagspec.analysis.schedules.pairing import Pairing, pairing_of
from dagspec.analysis.schedules.samples import (
    follows_calendar,
    follows_weekdays,
    moves_of,
    runs_after_clock_changes,
    runs_around,
    sample_runs,
    schedule_at,
)
from dagspec.runtime.runs import DAY, EPOCH, INSTANT, Run
from dagspec.runtime.schedules import OnceSchedule
from dagspec.runtime.wait_rules import NOTHING
from dagspec.support.caches import cached
from dagspec.support.zones import wall_time, zone

MOST_MARKERS = 32
# Keeps a marker's Jinja text readable, and within the depth that Jinja can parse.
_MOST_PIECES = 50
# A marker that has nothing to do for some dates points at a date without a run.
_NOWHERE = FixedDate(EPOCH - DAY)
_NEARBY_DATES = 8
_UNITS_OF_MONTHS = ("month", "year")

# Upstream dates from which one and the same formula has to reach a waiting run.
_Sources = tuple[datetime, ...]
# A waiting run's logical date, with such upstream dates. A formula that leads from them to it serves the link.
_Link = tuple[datetime, _Sources]
# The links that no formula serves yet, by their waiting run.
_Unserved = dict[datetime, set[_Sources]]
_Candidates = Callable[[Pairing, _Link], Iterator[Formula]]
_Formulas = tuple[Formula | FixedDate, ...]


@cached
def inverse_of(pairing: Pairing) -> tuple[Formula | Piecewise, ...] | None:
    """Returns the formula of each marker that the wait needs, or None if `MOST_MARKERS` are not enough to be exact."""
    if pairing.own.schedule.was or pairing.upstream.schedule.was:
        return _moved_inverse(pairing)
    return _unmoved_inverse(pairing)


@cached
def _unmoved_inverse(pairing: Pairing) -> tuple[Formula, ...] | None:
    own, upstream = pairing.own.schedule, pairing.upstream.schedule
    if isinstance(upstream, OnceSchedule) and not isinstance(own, OnceSchedule):
        return None
    links: list[_Link] = []
    waiting_runs: Counter[datetime] = Counter()
    awaited: list[Run] = []
    for run, first, last in _samples(pairing):
        awaited += first, last
        for sources in _sources_between(first, last, pairing):
            links.append((run.logical, sources))
            waiting_runs[sources[0]] += 1
            if waiting_runs[sources[0]] > MOST_MARKERS:
                return None
    if not links:
        return ()
    upstream_runs = sample_runs(upstream, own, pairing.rule.any_will_do, -pairing.rule.delta)
    tried_on = DateIndex(run.logical for run in (*upstream_runs, *awaited))
    # Plain offsets read best, but across months of different lengths they leave gaps that take many more to fill.
    return _cover(pairing, links, tried_on, _candidates) or _cover(pairing, links, tried_on, _monthly_candidates)


def _cover(
    pairing: Pairing, links: list[_Link], tried_on: DateIndex, candidates: _Candidates
) -> tuple[Formula, ...] | None:
    """Returns sound formulas that serve all the links, or None if it finds no such set that is small enough.

    It is greedy: for the first link that is left, it takes the sound formula that serves most others too.
    """
    unserved: _Unserved = {}
    for waiting_run, sources in links:
        unserved.setdefault(waiting_run, set()).add(sources)
    dates = DateIndex(date for _, sources in links for date in sources)
    formulas: list[Formula] = []
    for link in links:
        link_waiting_run, link_sources = link
        while link_sources in unserved[link_waiting_run]:
            # Most candidates fail on the very next dates, which is much quicker to see.
            nearby = tried_on.around(link_sources[0], _NEARBY_DATES)
            promising = (formula for formula in candidates(pairing, link) if _is_sound(formula, pairing, nearby))
            formula, served = _best_of(promising, pairing, tried_on, dates, unserved)
            if formula is None or len(formulas) == MOST_MARKERS:
                return None
            formulas.append(formula)
            for waiting_run, sources in served:
                unserved[waiting_run].remove(sources)
    return tuple(formulas)


def _best_of(
    candidates: Iterable[Formula], pairing: Pairing, tried_on: DateIndex, dates: DateIndex, unserved: _Unserved
) -> tuple[Formula | None, list[_Link]]:
    """Returns the sound candidate that serves most of the unserved links, and those links."""
    # A formula leads from a date to one waiting run only.
    most_possible = len(set().union(*unserved.values()))
    best: Formula | None = None
    most_served: list[_Link] = []
    for formula in dict.fromkeys(candidates):
        served = list(_served_by(formula, dates, unserved))
        if len(served) > len(most_served) and _is_sound(formula, pairing, tried_on):
            best, most_served = formula, served
        if len(most_served) == most_possible:
            break
    return best, most_served


def _samples(pairing: Pairing) -> Iterator[tuple[Run, Run, Run]]:
    """Yields each sample run with the oldest and the newest run that it waits for."""
    yield from pairing.sampled_ends
    if pairing.rule.delta:
        # A delta is the same length of time across a clock change.
        return
    look_back = max((run.logical - first.logical for run, first, _ in pairing.sampled_ends), default=timedelta())
    sampled = set(pairing.samples)
    more = runs_after_clock_changes(pairing.own.schedule, pairing.upstream.schedule, look_back)
    yield from ((run, *ends) for run in more if run not in sampled and (ends := pairing.ends_of(run)))


def _sources_between(first: Run, last: Run, pairing: Pairing) -> list[_Sources]:
    """Returns the upstream dates from which markers have to reach a run that waits from `first` to `last`."""
    awaited = list(islice(pairing.upstream.between(first.logical, last.logical), MOST_MARKERS + 1))
    # Formulas never move back, so one that holds at both ends holds in between.
    return [(first.logical, last.logical)] if len(awaited) > MOST_MARKERS else [(run.logical,) for run in awaited]


def _served_by(formula: Formula, dates: DateIndex, unserved: _Unserved) -> Iterator[_Link]:
    for waiting_run, leading_there in dates.reached_by(formula):
        if wanted := unserved.get(waiting_run):
            yield from ((waiting_run, sources) for sources in filter(set(leading_there).issuperset, wanted))


def _is_sound(formula: Formula, pairing: Pairing, tried_on: DateIndex) -> bool:
    """Tells whether each waiting run that the formula reaches waits for all the upstream dates that lead to it."""
    for reached, dates in tried_on.reached_by(formula):
        if run := pairing.own.at(reached):
            first, last = pairing.window_of(run)
            if dates[0] < first or last < dates[-1]:
                return False
        elif pairing.own.is_idle(reached):
            # A clear would go on from the markers in that run, to runs that have nothing to do with this one.
            return False
    return True


def _candidates(pairing: Pairing, link: _Link) -> Iterator[Formula]:
    """Yields formulas that lead from the link's first date to its waiting run, simplest first."""
    waiting_run, (source, *_) = link
    yield Formula(waiting_run - source)
    schedules = pairing.own.schedule, pairing.upstream.schedule
    by_calendar = follows_calendar(*schedules) or pairing.rule.any_will_do
    # The samples can prove a formula sound only for units that the schedules themselves follow.
    units = ["day"]
    if by_calendar or follows_weekdays(*schedules):
        units.append("week")
    if by_calendar:
        units += _UNITS_OF_MONTHS
    places = [(unit, schedule.timezone) for unit in units for schedule in schedules]
    for unit, zone_name in [*places, ("hour", "UTC")]:
        wall, target = wall_time(source, zone(zone_name)), wall_time(waiting_run, zone(zone_name))
        start, end = bounds_of(unit, wall)
        shifts = [timedelta(), start - wall]
        if unit in _UNITS_OF_MONTHS:
            shifts.append(end - wall)
        for shift in shifts:
            base, _ = bounds_of(unit, wall + shift)
            months = (target.year - base.year) * 12 + target.month - base.month
            # Counted from the next month's start, a formula can say "the last day".
            months_to_add = (months, months + 1) if unit in _UNITS_OF_MONTHS else (0,)
            for added in months_to_add:
                yield Formula(target - add_months(base, added), unit, zone_name, shift, added)


def _monthly_candidates(pairing: Pairing, link: _Link) -> Iterator[Formula]:
    return (formula for formula in _candidates(pairing, link) if formula.unit == "month")


def _moved_inverse(pairing: Pairing) -> tuple[Piecewise, ...] | None:
    """Finds the inverse where a schedule has a `was`, as formulas that change with the upstream date.

    Away from a change, the formulas for the two schedules of that time hold. Around it each upstream run is tried, and
    where no such formulas lead to exactly its waiting runs, those are named by their dates.
    """
    moves = moves_of(pairing.own, pairing.upstream)
    # The formulas that hold from each date on, apart from the stretches around the moves.
    usual: dict[datetime, _Formulas] = {}
    for first in (EPOCH, *(move.until for move in moves)):
        own, upstream = schedule_at(pairing.own, first), schedule_at(pairing.upstream, first)
        formulas = _unmoved_inverse(pairing_of(own, upstream, pairing.rule))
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
    if count > MOST_MARKERS or len(pieces) > _MOST_PIECES:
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
    """Returns the dates of the waiting runs that the formulas lead to from an upstream date."""
    runs = filter(None, (pairing.own.at(formula.apply(date)) for formula in formulas))
    return {run.logical for run in runs if pairing.own.schedule.covers(run)}


def _pieces_of_marker(pieces: list[tuple[datetime, _Formulas]], number: int) -> Iterator[Piece]:
    previous = None
    for first, formulas in pieces:
        formula = formulas[number] if number < len(formulas) else _NOWHERE
        if formula != previous:
            yield Piece(first, formula)
        previous = formula
