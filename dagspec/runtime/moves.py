"""Gives the runs of a DAG whose schedule has changed, as its `was` records.

Such a change is called a *move*, and the time for which one schedule held an *era*.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import islice, pairwise
from typing import NamedTuple

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .runs import DAY, END_OF_TIME, INSTANT, START_OF_TIME, Clock, Run, utc
from .schedules import Schedule

# A run that is missing for this long after it was due is not just about to be made.
GRACE = timedelta(minutes=5)

# Returns those of the logical dates on which Airflow has a run.
Existing = Callable[[list[datetime]], Collection[datetime]]


class Era(NamedTuple):
    """The logical dates from `first` to before `until`, which one schedule gives."""

    clock: Clock
    first: datetime
    until: datetime


class Move(NamedTuple):
    """A change of schedule, with the logical dates that count as near it.

    Airflow moves when the new file is deployed, which is seldom exactly at `until`. So
    from `first` to `last` it may have runs of either schedule.
    """

    old: Clock
    new: Clock
    until: datetime
    first: datetime
    last: datetime


class MovedClock(Clock):
    """Gives each schedule's runs within its own era."""

    def __init__(
        self, schedule: Schedule, clock_of: Callable[[Schedule], Clock]
    ) -> None:
        self.eras = list(_eras_of(schedule, clock_of))
        self.moves = [_move_between(*pair) for pair in pairwise(self.eras)]
        self._clock_of = clock_of
        super().__init__(schedule, self.eras[-1].clock.zone, lambda *_: ())

    def _runs_in(self, start: datetime, end: datetime) -> Sequence[Run]:
        return [
            run
            for clock, first, until in self.eras
            if first < end and start < until
            for run in clock.between(max(start, first), min(end, until) - INSTANT)
        ]

    def era_at(self, logical: datetime) -> Era:
        return next(era for era in self.eras if logical < era.until)

    def zone_at(self, logical: datetime) -> tzinfo:
        return self.era_at(logical).clock.zone

    def moves_near(self, logical: datetime) -> list[Move]:
        return [move for move in self.moves if move.first <= logical <= move.last]

    def made_at(self, logical: datetime) -> Run | None:
        moves = self.moves_near(logical)
        clocks = [self, *(clock for move in moves for clock in (move.new, move.old))]
        return next(filter(None, (clock.at(logical) for clock in clocks)), None)

    def is_idle(self, logical: datetime) -> bool:
        is_ticking = any(era.clock.is_idle(logical) for era in self.eras)
        return is_ticking and not self.at(logical)

    def require_known(self, moment: datetime) -> None:
        self.era_at(moment).clock.require_known(moment)

    def as_it_moved(
        self, awaited: list[Run], existing: Existing, now: datetime
    ) -> Clock:
        """Returns this clock, with `until` corrected by the runs that Airflow has.

        It looks only near a move at which one of the `awaited` runs is missing.
        """
        for move in self.moves:
            overdue = [
                run.logical
                for run in awaited
                if move.first <= run.logical <= move.last and run.due + GRACE <= now
            ]
            if len(existing(overdue)) == len(overdue):
                continue
            last_old = _last_old_run(move, existing)
            if last_old and last_old != move.old.at_or_before(move.until - INSTANT):
                was = [
                    former.but(until=last_old.logical + INSTANT)
                    if former.until == move.until
                    else former
                    for former in self.schedule.was
                ]
                return self._clock_of(self.schedule.but(was=tuple(was)))
        return self


def _eras_of(
    schedule: Schedule, clock_of: Callable[[Schedule], Clock]
) -> Iterator[Era]:
    """Yields the eras, oldest first. Each begins after the last run of those before."""
    first, last_run = START_OF_TIME, None
    for era in (*schedule.was, schedule):
        start = schedule.start
        if last_run and era.counts_from_last_run:
            start = last_run.due
        clock = clock_of(era.but(start=start, end=schedule.end, until=None, was=()))
        if last_run:
            # It makes no run that would be due before one that it has made.
            first = next(
                run.logical for run in clock.between(first) if run.due > last_run.due
            )
        until = utc(era.until) if era.until else END_OF_TIME
        yield Era(clock, first, until)
        newest = clock.at_or_before(until - INSTANT) if era.until else None
        if newest and newest.logical >= first and schedule.covers(newest):
            last_run = newest
        first = until


def _move_between(old: Era, new: Era) -> Move:
    """Makes the move. Two days, and two runs of each schedule, count as near it."""
    until = old.until
    dates = [until - 2 * DAY, until + 2 * DAY]
    for clock in (old.clock, new.clock):
        near = [clock.at_or_before(until - INSTANT, back=2)]
        near += islice(clock.between(until), 2)
        dates += [run.logical for run in near if run]
    return Move(old.clock, new.clock, until, min(dates), max(dates))


def _last_old_run(move: Move, existing: Existing) -> Run | None:
    """Returns the last run that Airflow made by the old schedule, if its runs tell."""
    old, new = (
        [*filter(clock.schedule.covers, clock.between(move.first, move.last))]
        for clock in (move.old, move.new)
    )
    made = set(existing(sorted({run.logical for run in old + new})))
    surely_old, surely_new = (
        [
            run
            for run in runs
            if run.logical in made
            and not (other.at(run.logical) or other.is_idle(run.logical))
        ]
        for runs, other in ((old, move.new), (new, move.old))
    )
    last_old = surely_old[-1] if surely_old else None
    # A date of both schedules counts as old, up to a gap or the new schedule's runs.
    for run in old[old.index(last_old) + 1 if last_old else 0 :]:
        if run.logical not in made or (surely_new and run.due >= surely_new[0].due):
            break
        last_old = run
    return last_old
