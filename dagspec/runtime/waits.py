"""Provides the sensor behind `waits_for`."""

from __future__ import annotations

from datetime import datetime
from itertools import chain
from typing import Any

import pendulum

from .compat import (
    AirflowFailException,
    AirflowSkipException,
    Context,
    ExternalTaskSensor,
    conf_says,
)
from .metadata import batches, metadata_of
from .picking import Rule, pick, window
from .runs import INSTANT, UTC, Run, Schedule, utc
from .timetables import acting_run, clock_of

END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)
_TASK_STATES = {
    "success": ["success"],
    "failed": ["failed", "upstream_failed"],
    "skipped": ["skipped"],
}


class AwaitedDates:
    """Gives the logical dates that a run waits for. It is an `execution_date_fn`."""

    def __init__(self, rule: Rule, own: Schedule, upstream: Schedule) -> None:
        self.rule, self.own, self.upstream = rule, own, upstream

    def __call__(self, logical_date: datetime) -> list[datetime]:
        return self.of(clock_of(self.own).acting_run(logical_date, logical_date))

    def of(self, run: Run) -> list[datetime]:
        taken = pick(self.rule, run, clock_of(self.own), clock_of(self.upstream))
        return [pendulum.instance(upstream_run.logical) for upstream_run in taken]


class WaitForRuns(ExternalTaskSensor):
    """Waits for one plain task, or for the whole run, in each run that `rule` takes.

    The stock sensor passes on no dates, cannot ask about a month of short runs, and
    hangs on a skipped task, so this one does its own counting.
    """

    def __init__(
        self,
        *,
        rule: Rule,
        own: Schedule,
        upstream: Schedule,
        if_failed: str = "fail",
        if_skipped: str = "fail",
        if_none: str = "fail",
        cross_holes: bool = False,
        **kwargs: Any,
    ) -> None:
        awaited = AwaitedDates(rule, own, upstream)
        fixed = {
            "mode": "reschedule",
            "deferrable": False,
            "execution_date_fn": awaited,
        }
        super().__init__(**(kwargs | fixed))
        self.awaited = awaited
        self.choices = {"failed": if_failed, "skipped": if_skipped, "none": if_none}
        self.cross_holes = cross_holes

    def poke(self, context: Context) -> bool:
        if conf_says(context, "skip_waits"):
            self.log.info("The run's conf says skip_waits")
            return True
        run = acting_run(self.awaited.own, context)
        if self.cross_holes:
            dates = self._existing_dates(run, context)
        else:
            dates = self.awaited.of(run)
        if not dates:
            reason = f"{self.external_dag_id} has no run to wait for"
            return self._apply_choice("none", reason)
        self.log.info("Waiting for %s", self._describe(dates))
        if self.awaited.rule.run == "same_period":
            if self._is_period_built(run, context):
                return True
            dates = dates[-1:]
        if self._is_over(context, dates):
            return True
        if self.external_dag_id == self.dag_id:
            self._fail_if_blocking(context, dates)
        return False

    def _is_period_built(self, run: Run, context: Context) -> bool:
        """Tells whether the task succeeded in any run of the period, manual or not."""
        clock, task_id = clock_of(self.awaited.upstream), self.external_task_id
        first, last = window(self.awaited.rule, run, clock_of(self.awaited.own), clock)
        # A run between two ticks acts as the newest that was due, so it can be dated
        # as late as the moment at which the next period's first run is due.
        following = next(clock.between(last + INSTANT), None)
        limit = following.due if following else END_OF_TIME
        upstream = metadata_of(context, self.external_dag_id)
        dates = upstream.dated_successes(task_id, first, limit)
        starts = upstream.undated_successes(task_id)
        successes = chain(
            (clock.acting_run(date, date) for date in dates),
            (clock.acting_run(None, start) for start in starts),
        )
        return any(first <= success.logical <= last for success in successes)

    def _is_over(self, context: Context, dates: list[datetime]) -> bool:
        """Tells whether the target has ended in all these runs.

        It raises if `if_failed` or `if_skipped` makes the sensor fail or skip.
        """
        counts = {state: self._count(context, dates, state) for state in _TASK_STATES}
        if self.choices["failed"] == "wait":
            counts["failed"] = 0
        is_over = sum(counts.values()) >= len(dates)
        # A failure is final at once. A skip must not hide a failure that comes later.
        final_choices = ("fail", "skip", "pass") if is_over else ("fail",)
        for choice in final_choices:
            for state in ("failed", "skipped"):
                if counts[state] and self.choices[state] == choice:
                    reason = f"{self._describe(dates)}: {counts[state]} {state}"
                    self._apply_choice(state, reason)
        return is_over

    def _apply_choice(self, case: str, reason: str) -> bool:
        """Does what `if_<case>` says: it returns True to pass, or raises."""
        choice = self.choices[case]
        message = f"{reason} (if_{case}: {choice})"
        if choice == "pass":
            self.log.info(message)
            return True
        if choice == "skip":
            raise AirflowSkipException(message)
        raise AirflowFailException(message)

    def _count(self, context: Context, dates: list[datetime], state: str) -> int:
        """Counts the runs of these dates in which the target is in the state."""
        upstream = metadata_of(context, self.external_dag_id)
        if task_id := self.external_task_id:
            states = _TASK_STATES[state]
            return sum(
                upstream.count_tasks(task_id, batch, states) for batch in batches(dates)
            )
        if state == "skipped":
            return 0
        return sum(upstream.count_runs([state], batch) for batch in batches(dates))

    def _existing_dates(self, run: Run, context: Context) -> list[datetime]:
        """Returns the dates to wait for among this DAG's earlier runs that exist.

        Without catchup a pause leaves holes, which the schedule alone does not show.
        """
        rule, clock = self.awaited.rule, clock_of(self.awaited.own)
        wanted = rule.back + (rule.count if isinstance(rule.count, int) else 1)
        own = metadata_of(context, self.dag_id)
        dates: list[datetime] = []
        date: datetime | None = run.logical
        while len(dates) < wanted and date and (date := own.own_run_before(date)):
            # A manual run between two ticks is no link of the chain.
            scheduled = clock.at(utc(date))
            if scheduled and clock.schedule.covers(scheduled):
                dates.append(scheduled.logical)
        return dates[rule.back :][::-1]

    def _fail_if_blocking(self, context: Context, dates: list[datetime]) -> None:
        """Fails the task, to free its run's slot, if an awaited run cannot get one."""
        own = metadata_of(context, self.dag_id)
        slots = context["dag"].max_active_runs
        is_queued = any(own.count_runs(["queued"], batch) for batch in batches(dates))
        if is_queued and own.count_runs(["running"]) >= slots:
            raise AirflowFailException(
                f"Giving up this run's slot: {self._describe(dates)} is queued and "
                f"cannot start while later runs hold all {slots} of max_active_runs. "
                "Clear this task once that run is through; `dagspec clear` does both."
            )

    def _describe(self, dates: list[datetime]) -> str:
        target = "/".join(filter(None, [self.external_dag_id, self.external_task_id]))
        if len(dates) == 1:
            return f"{target} of {dates[0].isoformat()}"
        span = f"{dates[0].isoformat()} to {dates[-1].isoformat()}"
        return f"{target} of {len(dates)} runs, {span}"
