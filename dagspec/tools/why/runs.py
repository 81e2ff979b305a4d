"""Explains what concerns a run as a whole: that it does not exist, or that Airflow does not let it run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.api.records import ACTIVE, DagRun, LiveDag
from dagspec.client.api.rest_api import how_to_run_ignored
from dagspec.client.deployed import is_off_schedule
from dagspec.diagnostics import plural
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.tools.why.findings import Finding, FindingKind, Location
from dagspec.tools.why.view import is_scheduled, show_date, show_run

if TYPE_CHECKING:
    from dagspec.tools.why.inquiry import Inquiry

_MOST_FAILURES_NAMED = 3
_IF_IT_STAYS = "if it stays so, see that the scheduler is running"


class WholeRun:
    """Makes the findings about one run of any DAG. A `Run` is a scheduled one that Airflow does not have."""

    def __init__(self, inquiry: Inquiry, dag: Workflow | ExternalDag, live: LiveDag, run: DagRun | Run) -> None:
        self._inquiry, self._api, self._dag, self._live = inquiry, inquiry.api, dag, live
        self._when = show_run(dag, run)
        self.subject = f"{dag.id} {self._when}"
        self.location = (
            Location(dag.id, run.logical) if isinstance(run, Run) else Location(dag.id, run.logical_date, run.id)
        )

    def deadlock(self) -> Finding:
        return self._finding(FindingKind.DEADLOCK, "comes up again: these runs wait for each other")

    def missing(self, run: Run) -> Finding:
        """Explains why Airflow does not have a scheduled run."""
        dag, live, schedule = self._dag, self._live, self._dag.timing.schedule
        if not schedule:
            return self._finding(FindingKind.NEVER_MADE, f"does not exist; {dag.id} {dag.timing.why_not}")
        if run.due > self._inquiry.now:
            paused = f", and {dag.id} is paused" if live.is_paused else ""
            due = show_moment(run.due, zone(schedule.timezone))
            return self._finding(FindingKind.NOT_DUE, f"is not due until {due}{paused}")
        clock = clock_of(schedule)
        is_wanted = dag.timing.catchup or clock.newest_due(self._inquiry.now) == run
        is_coming = is_wanted and live.next_run and live.next_run <= run.logical
        advice = None
        if isinstance(dag, Workflow) and not (is_coming or live.is_stale):
            words = ["--from", run.logical, "--to", run.logical, "--upstream", *["--unpause"] * live.is_paused]
            advice = f"To make it: {self._inquiry.command('backfill', dag.id, *words)} --apply"
        if stopped := self._stopped("has not been made"):
            return stopped._replace(advice=advice)
        if is_coming:
            text = f"should have started, but Airflow has not created it yet; {_IF_IT_STAYS}"
            return self._without_slot(ACTIVE) or self._finding(FindingKind.UNKNOWN, text)
        text = "was never made, and the scheduler will not make it"
        near = self._api.runs(dag.id, (clock.before(run) or run).logical, (clock.after(run) or run).logical)
        if moved := [date for date, nearby in near.items() if is_off_schedule(nearby, clock)]:
            date = show_date(dag, moved[-1])
            text += f"; it made one of {date}, so the schedule has moved in a way that 'was' must say"
            advice = None
        elif not dag.timing.catchup:
            text += f", since {dag.id} does not catch up"
        return self._finding(FindingKind.NEVER_MADE, text)._replace(advice=advice)

    def held_up(self, run: DagRun) -> Finding | None:
        """Explains a queued or running run in which no task can start, or returns None if its tasks can."""
        stopped = self._stopped(f"is {run.state} and does not move")
        if stopped or run.state != "queued":
            return stopped
        if self._api.is_ignored_by_scheduler(run):
            return self._finding(FindingKind.NEVER_SCHEDULED, f"stays queued: {how_to_run_ignored(run, run)}")
        if run.date > self._inquiry.now and self._api.version == 2:
            return self._finding(FindingKind.NOT_DUE, "is queued, and not due before its logical date")
        finding = self._without_slot(("running",))
        if finding is None:
            return self._finding(FindingKind.UNKNOWN, f"is queued though a slot is free; {_IF_IT_STAYS}")
        is_deadlock = any(inner.kind is FindingKind.DEADLOCK for _, inner in finding.walk())
        if isinstance(self._dag, ExternalDag) or not is_deadlock:
            return finding
        if is_scheduled(self._dag, run):
            freeing = self._inquiry.command("backfill", run.dag_id, "--from", run.date, "--to", run.date)
        else:
            freeing = self._inquiry.command("clear", run.dag_id, "--run", run.id)
        return finding._replace(advice=f"To give it a slot: {freeing} --apply")

    def external(self, run: DagRun, task_ids: Sequence[str]) -> Finding:
        """Gives the state of an external DAG's run or tasks, with the tasks that failed."""
        instances = self._api.instances(run.dag_id, [run.id])
        asked = [instance for instance in instances if instance.task_id in task_ids]
        states = [instance.state or "not started" for instance in asked] if task_ids else [run.state]
        subject = f"{'/'.join([run.dag_id, *task_ids])} {self._when}"
        if not states:
            return Finding(FindingKind.DIFFERS, f"{subject} does not exist: that run has no such task", self.location)
        state = next((state for state in states if state != "success"), None)
        if state is None:
            return Finding(FindingKind.SUCCEEDED, f"{subject} succeeded", self.location)
        failures = {
            instance.task_id: Finding(
                FindingKind.FAILED,
                f"{run.dag_id}/{instance.task_id} {self._when} failed",
                self.location._replace(task=instance.task_id),
                log=self._api.log_link(run.dag_id, instance),
            )
            for instance in instances
            if instance.state == "failed"
        }
        if task_ids and task_ids[0] in failures:
            return failures[task_ids[0]]
        text = f"{subject} is in the state {state}; it is external, so dagspec cannot tell why"
        return Finding(FindingKind.UNKNOWN, text, self.location, list(failures.values())[:_MOST_FAILURES_NAMED])

    def _stopped(self, words: str) -> Finding | None:
        if self._live.is_stale:
            text = f"{words}: the file of {self._dag.id} is gone, or does not load"
            return self._finding(FindingKind.NOT_DEPLOYED, text)
        return self._finding(FindingKind.PAUSED, f"{words}: {self._dag.id} is paused") if self._live.is_paused else None

    def _without_slot(self, counted: tuple[str, ...]) -> Finding | None:
        """Explains the run by the oldest of those that hold its DAG's slots, or returns None if a slot is free."""
        slots = self._live.slots
        holders = [active for active in self._api.active_runs(self._dag.id) if active.state in counted]
        if not slots or len(holders) < slots:
            return None
        oldest = next((active for active in holders if active.state == "running"), holders[0])
        holder = WholeRun(self._inquiry, self._dag, self._live, oldest)
        is_circle = self._inquiry.is_on_path(holder.location)
        because = [holder.deadlock()] if is_circle else self._inquiry.about(self._dag.id, oldest)
        text = f"has no free run slot: max_active_runs is {slots}, with {plural(len(holders), 'run')} under way"
        return self._finding(FindingKind.NO_SLOT, text)._replace(because=because)

    def _finding(self, kind: FindingKind, words: str) -> Finding:
        return Finding(kind, f"{self.subject} {words}", self.location)
