"""Does one poke of a `WaitForRuns`: finds the awaited runs, and acts on their state."""

from __future__ import annotations

from collections import Counter
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import TYPE_CHECKING

import pendulum

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .calendars import CalendarEndedError
from .compat import AirflowFailException, AirflowSkipException, Context, conf_says
from .metadata import earlier_runs, metadata_of
from .metadata_api import StatesByRun
from .metadata_batches import batches, matching
from .moves import MovedClock
from .runs import INSTANT, UTC, Run
from .timetables import acting_run, clock_of
from .wait_rules import (
    END_SUFFIX,
    ENDED,
    NO_RUN,
    deciding_state,
    pause_after,
    pick,
    state_of_target,
    window,
)

if TYPE_CHECKING:
    from .waits import AwaitedDates, WaitForRuns

# It leaves room for a change of time zone, which the very last date does not.
FAR_FUTURE = datetime(9999, 1, 1, tzinfo=UTC)


def awaited_dates(awaited: AwaitedDates, logical_date: datetime) -> list[datetime]:
    """Returns the logical dates that the run of this logical date waits for."""
    own = clock_of(awaited.own)
    run = own.acting_run(logical_date, logical_date)
    return _dates_of(pick(awaited.rule, run, own, clock_of(awaited.upstream)))


def _dates_of(runs: list[Run]) -> list[datetime]:
    return [pendulum.instance(run.logical) for run in runs]


class Poke:
    """One poke of a sensor, in the run of `context`."""

    def __init__(self, sensor: WaitForRuns, context: Context) -> None:
        self._sensor, self._context = sensor, context
        self._rule = sensor.awaited.rule
        self._own_clock = clock_of(sensor.awaited.own)
        self._upstream_clock = clock_of(sensor.awaited.upstream)
        self._upstream = metadata_of(context, sensor.external_dag_id)
        self._is_self = sensor.external_dag_id == sensor.dag_id
        self._run = acting_run(sensor.awaited.own, context)
        self._now = datetime.now(UTC)

    def passes(self) -> bool:
        """Tells whether the wait is over. It raises to fail or to skip the sensor."""
        sensor = self._sensor
        if conf_says(self._context, "skip_waits"):
            sensor.log.info("The run's conf says skip_waits")
            return True
        awaited = self._awaited_runs()
        try:
            self._upstream_clock.require_known(
                max(run.due for run in (self._run, *awaited))
            )
        except CalendarEndedError as error:
            reason = f"The runs of {sensor.external_dag_id} are not known, as {error}."
            raise AirflowFailException(reason) from None
        if not awaited:
            reason = f"{sensor.external_dag_id} has no run to wait for"
            return self._apply_choice("none", reason)
        sensor.log.info("Waiting for %s", self._describe(awaited))
        any_will_do = self._rule.any_will_do
        if any_will_do and self._is_period_built():
            return True
        # Until a run has built the period, only its last run can end the wait.
        deciding = awaited[-1:] if any_will_do else awaited
        counts = self._count_states(deciding)
        state = deciding_state(counts, sensor.choices)
        if state == "success":
            return True
        if state:
            reason = f"{self._describe(deciding)}: {counts[state]} {state}"
            return self._apply_choice(state, reason)
        if self._is_self:
            self._fail_if_blocking(awaited)
        due = self._next_chance_in_period(awaited) if any_will_do else awaited[-1].due
        self._plan_next_poke(due, f"{self._describe(deciding)}: {_in_words(counts)}")
        return False

    def _awaited_runs(self) -> list[Run]:
        """Returns the upstream runs to wait for, oldest first."""
        if not self._sensor.cross_holes:
            return self._scheduled_runs()
        rule = self._rule
        wanted = rule.back + (rule.count if isinstance(rule.count, int) else 1)
        earlier = earlier_runs(self._upstream, self._own_clock, self._run.logical)
        return list(islice(earlier, rule.back, wanted))[::-1]

    def _scheduled_runs(self) -> list[Run]:
        """Returns the runs that the rule picks. Near a `was`, the real runs decide."""
        rule, run, clock = self._rule, self._run, self._upstream_clock
        awaited = pick(rule, run, self._own_clock, clock)
        if not isinstance(clock, MovedClock):
            return awaited
        self._upstream_clock = clock.as_it_moved(awaited, self._existing, self._now)
        if self._upstream_clock is clock:
            return awaited
        self._sensor.log.info("Airflow did not move at `until`, so its runs decide")
        picked = pick(rule, run, self._own_clock, self._upstream_clock)
        if self._is_self:
            return [earlier for earlier in picked if earlier.logical < run.logical]
        return picked

    def _existing(self, dates: list[datetime]) -> list[datetime]:
        def count(batch: list[datetime]) -> int:
            return self._upstream.count_runs(None, [*map(pendulum.instance, batch)])

        return matching(dates, count)

    def _count_states(self, runs: list[Run]) -> Counter[str]:
        """Counts the runs by the state of the target in them."""
        counts: Counter[str] = Counter()
        for dates in batches(_dates_of(runs)):
            if task_id := self._sensor.external_task_id:
                by_run = self._task_states(task_id, dates)
                counts.update(map(state_of_target, by_run.values()))
            else:
                counts.update(self._upstream.run_states(dates))
        counts[NO_RUN] = len(runs) - counts.total()
        return +counts

    def _task_states(self, task_id: str, dates: list[datetime]) -> StatesByRun:
        """Returns the task's states, or its members' in a run that lacks `ID__end`."""
        upstream, step_id = self._upstream, task_id.removesuffix(END_SUFFIX)
        by_run = upstream.task_states(task_id, dates)
        if step_id == task_id or len(by_run) == len(dates):
            return by_run
        if len(by_run) == upstream.count_runs(None, dates):
            return by_run
        members = upstream.member_states(step_id, dates)
        return members | upstream.task_states(step_id, dates) | by_run

    def _is_period_built(self) -> bool:
        """Tells whether the task succeeded in any run of the period, manual or not."""
        clock, task_id = self._upstream_clock, self._sensor.external_task_id
        first, last = window(self._rule, self._run, self._own_clock, clock)
        # A run between two ticks acts as the newest that was due, so it can be dated
        # as late as the moment at which the next period's first run is due.
        following = next(clock.between(last + INSTANT), None)
        limit = following.due if following else FAR_FUTURE
        dates = self._upstream.dated_successes(task_id, first, limit)
        starts = self._upstream.undated_successes(task_id)
        successes = chain(
            (clock.acting_run(date, date) for date in dates),
            (clock.acting_run(None, start) for start in starts),
        )
        return any(first <= success.logical <= last for success in successes)

    def _next_chance_in_period(self, awaited: list[Run]) -> datetime:
        """Returns when the first run is due that may still build the period."""
        past = [run for run in awaited if run.due <= self._now]
        if len(past) == len(awaited):
            return past[-1].due
        if past and self._count_states(past[-1:]).keys().isdisjoint(ENDED):
            return past[-1].due
        return awaited[len(past)].due

    def _plan_next_poke(self, due: datetime, found: str) -> None:
        sensor = self._sensor
        pause = pause_after(self._now, due, timedelta(seconds=sensor.usual_interval))
        sensor.poke_interval = pause.total_seconds()
        if due > self._now:
            found += f"; the awaited run is due at {due.isoformat()}"
        next_poke = (self._now + pause).isoformat(timespec="seconds")
        sensor.log.info("%s. The next poke is at %s.", found, next_poke)

    def _apply_choice(self, case: str, reason: str) -> bool:
        """Does what `if_<case>` says: it returns True to pass, or raises."""
        choice = self._sensor.choices[case]
        message = f"{reason} (if_{case}: {choice})"
        if choice == "pass":
            self._sensor.log.info(message)
            return True
        if choice == "skip":
            raise AirflowSkipException(message)
        raise AirflowFailException(message)

    def _fail_if_blocking(self, awaited: list[Run]) -> None:
        """Fails the task, to free its run's slot, if an awaited run cannot get one."""
        own, slots = self._upstream, self._context["dag"].max_active_runs
        in_batches = batches(_dates_of(awaited))
        is_queued = any(own.count_runs(["queued"], dates) for dates in in_batches)
        if is_queued and own.count_runs(["running"]) >= slots:
            raise AirflowFailException(
                f"Giving up this run's slot: {self._describe(awaited)} is queued and "
                f"cannot start while later runs hold all {slots} of max_active_runs. "
                "Clear this task once that run is through; `dagspec clear` does both."
            )

    def _describe(self, runs: list[Run]) -> str:
        names = [self._sensor.external_dag_id, self._sensor.external_task_id]
        target = "/".join(filter(None, names))
        first, last = runs[0].logical.isoformat(), runs[-1].logical.isoformat()
        if len(runs) == 1:
            return f"{target} of {first}"
        return f"{target} of {len(runs)} runs, {first} to {last}"


def _in_words(counts: Counter[str]) -> str:
    if counts.total() == 1:
        return next(iter(counts))
    return ", ".join(f"{count} {state}" for state, count in counts.items())
