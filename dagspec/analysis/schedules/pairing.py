"""Pairs the runs of a waiting schedule with those of an upstream one, by a run rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import cached_property
from itertools import pairwise

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.samples import later_start, moves_of, past_samples, sample_runs
from dagspec.runtime.runs import DAY, INSTANT, Clock, Run
from dagspec.runtime.schedules import OnceSchedule, Rule, Schedule
from dagspec.runtime.wait_rules import pick, window
from dagspec.support import limits
from dagspec.support.caches import cached

FAR_AHEAD = datetime(limits.LAST_YEAR + 100, 1, 1, tzinfo=timezone.utc)


@cached
def pairing_of(own: Schedule, upstream: Schedule, rule: Rule) -> Pairing:
    """Returns the pairing of the two schedules. Equal waits get the same object, and so share its results."""
    return Pairing(clock_of(own), clock_of(upstream), rule)


@dataclass(frozen=True, eq=False)
class Pairing:
    """Tells which upstream runs a run waits for, which runs wait for an upstream run, and how long that takes."""

    own: Clock
    upstream: Clock
    rule: Rule
    # The search for markers asks for the same few windows again and again.
    _windows: dict[Run, tuple[datetime, datetime]] = field(default_factory=dict, repr=False)

    def awaited_by(self, run: Run) -> list[Run]:
        """Returns the upstream runs that the run waits for, oldest first."""
        return pick(self.rule, run, self.own, self.upstream)

    def window_of(self, run: Run) -> tuple[datetime, datetime]:
        """Returns the first and the last upstream logical date that the run waits for."""
        if run not in self._windows:
            self._windows[run] = window(self.rule, run, self.own, self.upstream)
        return self._windows[run]

    def runs_waiting_for(self, upstream_run: Run, until: datetime) -> Iterator[Run]:
        """Yields the runs, dated up to `until`, that wait for this upstream run."""
        if self.upstream.schedule.covers(upstream_run):
            yield from self.runs_reaching(upstream_run.logical, upstream_run.logical, until)

    def runs_reaching(self, first: datetime, last: datetime, until: datetime = FAR_AHEAD) -> Iterator[Run]:
        """Yields the runs, dated up to `until`, whose windows hold an upstream date from `first` to `last`."""
        schedule = self.own.schedule
        assert schedule.start
        end = min(until, schedule.end or until)
        # Within an era windows never move back, so its first such run is found by bisection.
        moves = [move.until for move in moves_of(self.own) if schedule.start < move.until <= end]
        for earliest, limit in pairwise([schedule.start, *moves, end + INSTANT]):
            low = self._date_before_reaching(first, earliest, limit - INSTANT)
            for run in self.own.between(low, limit - INSTANT):
                oldest, newest = self.window_of(run)
                if oldest > last:
                    break
                if first <= newest:
                    yield run

    def _date_before_reaching(self, upstream_date: datetime, earliest: datetime, latest: datetime) -> datetime:
        """Returns a date shortly before that of the first run whose window goes as far as the upstream date."""
        low, high = earliest, latest
        while high - low > DAY / 24:
            middle = low + (high - low) / 2
            run = self.own.at_or_before(middle)
            if run and run.logical >= earliest and self.window_of(run)[1] >= upstream_date:
                high = middle
            else:
                low = middle
        return low

    def ends_of(self, run: Run) -> tuple[Run, Run] | None:
        """Returns the oldest and the newest run that the run waits for, ignoring the upstream's start and end."""
        first, last = self.window_of(run)
        oldest = next(self.upstream.between(first, last), None)
        if oldest is None:
            return None
        newest = oldest if oldest.logical == last else self.upstream.at_or_before(last)
        return (oldest, newest) if newest else None

    def deciding_run(self, run: Run) -> Run | None:
        """Returns the upstream run before which the wait cannot pass.

        That is the newest awaited run, or the oldest where any one will do.
        """
        ends = self.ends_of(run)
        if ends is None:
            return None
        oldest, newest = ends
        return oldest if self.rule.any_will_do else newest

    @cached_property
    def samples(self) -> list[Run]:
        """Returns waiting runs that show every way in which the two schedules line up, as they are now."""
        return sample_runs(self.own.schedule, self.upstream.schedule, self.rule.any_will_do, self.rule.delta)

    @cached_property
    def past_samples(self) -> list[Run]:
        """Returns such runs for the time before either schedule changed, and around each change."""
        return past_samples(self.own, self.upstream, self.rule)

    @cached_property
    def sampled_ends(self) -> list[tuple[Run, Run, Run]]:
        """Returns each sample that has upstream runs to wait for, with the oldest and the newest of them."""
        return [(run, *ends) for run in self.samples if (ends := self.ends_of(run))]

    @cached_property
    def longest_forced_wait(self) -> tuple[timedelta, Run | None]:
        """Returns the longest time that the schedules force a run to wait, and a run that waits so long."""
        any_will_do = self.rule.any_will_do
        waits = [((first if any_will_do else last).due - run.due, run) for run, first, last in self.sampled_ends]
        wait, run = max(waits, key=lambda wait_and_run: wait_and_run[0], default=(timedelta(), None))
        return (wait, run) if wait > timedelta() else (timedelta(), None)

    @cached_property
    def longest_possible_wait(self) -> timedelta:
        """Returns the longest time from when a run is due until the last run that it waits for is due."""
        past_ends = [(run, *ends) for run in self.past_samples if (ends := self.ends_of(run))]
        return max([timedelta(), *(last.due - run.due for run, _, last in self.sampled_ends + past_ends)])

    @cached_property
    def example(self) -> tuple[Run, list[Run]]:
        """Returns a run to show in messages, with the runs that it waits for.

        It is an early run that waits for nothing from before the upstream's start, or else the first run.
        """
        if isinstance(self.own.schedule, OnceSchedule):
            return self.samples[0], self.awaited_by(self.samples[0])
        start = self.upstream.schedule.start
        first = run = next(self.own.between(later_start(self.own.schedule, self.upstream.schedule)))
        # It tries twelve runs in a row, and then ever longer jumps.
        for jump in [INSTANT] * 12 + [DAY * 2**power for power in range(12)]:
            ends = self.ends_of(run)
            if ends and ends[0].logical >= (start or ends[0].logical):
                return run, self.awaited_by(run)
            run = next(self.own.between(run.logical + jump))
        return first, self.awaited_by(first)
