"""One schedule waiting on another by one rule, with the inverse and what the horizon shows of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.horizon import later_start, sample_runs
from dagspec.runtime.picking import Rule, pick, window
from dagspec.runtime.runs import DAY, INSTANT, Clock, OnceSchedule, Run, Schedule
from dagspec.support.caches import cached


@cached
def pairing(own: Schedule, upstream: Schedule, rule: Rule) -> Pairing:
    return Pairing(clock_of(own), clock_of(upstream), rule)


@dataclass(frozen=True, eq=False)
class Pairing:
    own: Clock
    upstream: Clock
    rule: Rule
    # The search for markers asks for the same few windows again and again.
    _windows: dict[Run, tuple[datetime, datetime]] = field(default_factory=dict, repr=False)

    def taken_by(self, run: Run) -> list[Run]:
        return pick(self.rule, run, self.own, self.upstream)

    def window_of(self, run: Run) -> tuple[datetime, datetime]:
        """Returns the first and the last upstream logical date that the run takes."""
        if run not in self._windows:
            self._windows[run] = window(self.rule, run, self.own, self.upstream)
        return self._windows[run]

    def runs_waiting_for(self, upstream_run: Run, until: datetime) -> Iterator[Run]:
        """The inverse: the runs, dated up to `until`, that take this one."""
        schedule = self.own.schedule
        assert schedule.start
        if not self.upstream.schedule.covers(upstream_run):
            return
        # Windows never move back, so the first taker is found by bisection.
        low, high = schedule.start - INSTANT, min(until, schedule.end or until)
        while high - low > DAY / 24:
            middle = low + (high - low) / 2
            run = self.own.at_or_before(middle)
            low, high = (low, middle) if run and self.window_of(run)[1] >= upstream_run.logical else (middle, high)
        for run in self.own.between(max(low, schedule.start), min(until, schedule.end or until)):
            first, last = self.window_of(run)
            if first > upstream_run.logical:
                return
            if upstream_run.logical <= last:
                yield run

    def ends_of(self, run: Run) -> tuple[Run, Run] | None:
        """The oldest and newest run taken, leaving aside the upstream's start and end."""
        first, last = self.window_of(run)
        oldest = next(self.upstream.between(first, last), None)
        newest = oldest and (oldest if oldest.logical == last else self.upstream.at_or_before(last))
        return (oldest, newest) if oldest and newest else None

    def deciding_run(self, run: Run) -> Run | None:
        """The run that it cannot pass before: the newest taken, or the oldest where any one will do."""
        ends = self.ends_of(run)
        return ends and ends[0 if self.rule.run == "same_period" else 1]

    @cached_property
    def samples(self) -> list[Run]:
        by_calendar = self.rule.run == "same_period"
        return sample_runs(self.own.schedule, self.upstream.schedule, by_calendar, self.rule.delta)

    @cached_property
    def sampled_ends(self) -> list[tuple[Run, Run, Run]]:
        """Each sample that takes something, with the oldest and the newest run that it takes."""
        return [(run, *ends) for run in self.samples if (ends := self.ends_of(run))]

    @cached_property
    def forced(self) -> tuple[timedelta, Run | None]:
        """The longest time that the schedules force it to wait, and a run that waits so long."""
        any_will_do = self.rule.run == "same_period"
        waits = [((first if any_will_do else last).due - run.due, run) for run, first, last in self.sampled_ends]
        wait, run = max(waits, key=lambda one: one[0], default=(timedelta(), None))
        return (wait, run) if wait > timedelta() else (timedelta(), None)

    @cached_property
    def longest(self) -> timedelta:
        """The longest time until the last run that could still satisfy it is due."""
        return max([timedelta(), *(last.due - run.due for run, _, last in self.sampled_ends)])

    @cached_property
    def example(self) -> tuple[Run, list[Run]] | None:
        """An early run whose window lies whole within the upstream's life, or else the first, with what it takes."""
        start, first_tried = self.upstream.schedule.start, None
        moment = later_start(self.own.schedule, self.upstream.schedule)
        for attempt in range(24):
            run = next(
                self.own.between(moment if not isinstance(self.own.schedule, OnceSchedule) else self.samples[0].logical)
            )
            first_tried = first_tried or run
            ends = self.ends_of(run)
            if ends and ends[0].logical >= (start or ends[0].logical):
                return run, self.taken_by(run)
            moment = run.logical + (INSTANT if attempt < 12 else DAY * 2 ** (attempt - 12))
        return first_tried and (first_tried, self.taken_by(first_tried))
