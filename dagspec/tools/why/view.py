"""Shows one live run in the terms of its spec: its tasks by the author's names, each with its state."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, time
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.kinds import runs_per_day
from dagspec.client.api.records import DagRun, TaskInstance
from dagspec.client.deployed import airflow_ids, by_task
from dagspec.compiler.scenarios.parts import Parts
from dagspec.model.graph import Task
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.tools.why.findings import Finding, FindingKind, Location

if TYPE_CHECKING:
    from dagspec.tools.why.inquiry import Inquiry


def show_date(dag: Workflow | ExternalDag, date: datetime) -> str:
    """Shows a logical date in the DAG's zone, as briefly as still names the run."""
    schedule, local = dag.timing.schedule, zone(dag.spec.timezone)
    if schedule and runs_per_day(schedule) <= 1 and date.astimezone(local).time() == time():
        return date.astimezone(local).date().isoformat()
    return show_moment(date, local).removesuffix(" UTC")


def show_run(dag: Workflow | ExternalDag, run: DagRun | Run) -> str:
    """Returns the words that follow a DAG's or a task's name: "of DATE" or, off the schedule, "in the run ID"."""
    if isinstance(run, Run):
        return f"of {show_date(dag, run.logical)}"
    return f"of {show_date(dag, run.date)}" if is_scheduled(dag, run) else f"in the run {run.id}"


def is_scheduled(dag: Workflow | ExternalDag, run: DagRun) -> bool:
    """Tells whether the run has a logical date of its DAG's schedule."""
    schedule = dag.timing.schedule
    scheduled = clock_of(schedule).at(run.logical_date) if schedule and run.logical_date else None
    return bool(schedule and scheduled and schedule.covers(scheduled))


def is_idle(dag: Workflow | ExternalDag, run: DagRun) -> bool:
    """Tells whether the run is one that Airflow makes and dagspec skips whole, as on a calendar's holiday."""
    schedule = dag.timing.schedule
    return bool(schedule and clock_of(schedule).is_idle_run(run.run_type, run.date))


class LiveTask(NamedTuple):
    """Pairs a task of the compiled DAG with one of its instances."""

    task: Task
    instance: TaskInstance


class RunView:
    """Holds a run of one of the project's workflows, with its task instances."""

    def __init__(self, inquiry: Inquiry, run: DagRun, instances: Iterable[TaskInstance]) -> None:
        self.inquiry, self.run = inquiry, run
        self.workflow = inquiry.lowered.project.workflows[run.dag_id]
        self.dag = inquiry.lowered.dags[run.dag_id]
        self.when = show_run(self.workflow, run)
        self.name = f"{self.dag.id} {self.when}"
        self.instances = by_task(instances)

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.inquiry.lowered.workflows[self.dag.id])

    def live_tasks(self, task_id: str, beside: LiveTask | None = None) -> list[LiveTask]:
        """Returns the task's instances. Within an expanded group, `beside` narrows them to the same item."""
        task = self.dag.tasks[task_id]
        members = airflow_ids(self.inquiry.api, self.dag, [task_id])
        instances = [instance for member in members for instance in self.instances.get(member, ())]
        if beside and task.per_item and task.per_item == beside.task.per_item and beside.instance.map_index >= 0:
            instances = [instance for instance in instances if instance.map_index == beside.instance.map_index]
        return [LiveTask(task, instance) for instance in instances]

    def parents(self, live: LiveTask) -> list[LiveTask]:
        return [parent for task_id in live.task.upstream for parent in self.live_tasks(task_id, live)]

    def part_name(self, task: Task) -> str:
        """Returns the task's name on the command line, such as `load/done_if`, or else its id in Airflow."""
        part = self.parts.by_task.get(task.id)
        return part.name if part else task.id

    def subject(self, live: LiveTask, name: str | None = None) -> str:
        """Names a task instance in a sentence, as in "clicks/load of 2026-03-09". `name` replaces "load"."""
        task, instance = live
        detail = f" (item {instance.map_index})" if instance.map_index >= 0 else ""
        if task.is_foreign_group:
            detail = f" (its task {instance.task_id}){detail}"
        return f"{self.dag.id}/{name or self.part_name(task)}{detail} {self.when}"

    def finding(
        self,
        kind: FindingKind,
        text: str,
        live: LiveTask | None = None,
        because: Sequence[Finding] = (),
        *,
        with_log: bool = False,
        advice: str | None = None,
    ) -> Finding:
        """Makes a finding about one task instance or, without `live`, about the run."""
        location = Location(self.dag.id, self.run.logical_date, self.run.id)
        if live:
            location = location._replace(task=self.part_name(live.task), span=live.task.origin.key_span)
        log = self.inquiry.api.log_link(self.dag.id, live.instance) if live and with_log else None
        return Finding(kind, text, location, because, log, advice)

    def advice_to_clear(self, lead: str, task: Task | None) -> str:
        """Returns the advice to clear the task, or the whole run, with the command that does it."""
        target = f"{self.dag.id}/{self.part_name(task)}" if task else self.dag.id
        which = ("--at", self.run.date) if is_scheduled(self.workflow, self.run) else ("--run", self.run.id)
        return f"{lead}: {self.inquiry.command('clear', target, *which)} --apply"
