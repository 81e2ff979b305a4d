"""Plans the waits of a workflow: what it senses, by which rule, and for how long."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from dagspec.analysis.schedules.pairing import Pairing
from dagspec.compiler.resolve.names import awaited_name, find_dag, find_task
from dagspec.compiler.waits.choose_rule import choose_rule
from dagspec.diagnostics import Mistake, Report, quoted
from dagspec.diagnostics.wording import CATCHUP_MAKES
from dagspec.language.spec.model import AlreadyReported
from dagspec.language.spec.wait import Wait
from dagspec.model.graph import Dag, Task
from dagspec.model.interface import AwaitableStep, DagDirectory, Interface
from dagspec.model.project import Step, Timing, Workflow
from dagspec.runtime.schedules import Schedule
from dagspec.support.durations import show_duration, show_moment

# Without `give_up_after`, a wait lasts this much longer than the schedules force it to.
_DEFAULT_EXTRA_WAIT = timedelta(hours=12)


@dataclass(frozen=True, eq=False)
class PlannedWait:
    """Holds a wait with its upstream DAG, its target and its run rule worked out."""

    wait: Wait
    workflow: Workflow
    step: Step
    upstream: Interface
    # None for a whole run, and for a task of an external DAG.
    target: AwaitableStep | None
    pairing: Pairing

    @property
    def task(self) -> str | None:
        """Returns the full name of the awaited task, or None for a whole run."""
        return self.target.id if self.target else self.wait.task

    @property
    def sensed_id(self) -> str | None:
        """Returns the id of the upstream task that the sensor looks at, or None for a whole run."""
        return self.target.sensed_id if self.target else self.wait.task

    @property
    def name(self) -> str:
        """Returns what messages call the target: `DAG/task`, or `DAG` for a whole run."""
        return f"{self.upstream.id}/{self.task}" if self.task else self.upstream.id

    @property
    def is_self(self) -> bool:
        """Tells whether the workflow waits for another run of its own."""
        return self.upstream.id == self.workflow.id

    @property
    def if_none(self) -> str:
        return self.wait.if_none or ("pass" if self.is_self else "fail")

    @property
    def choices(self) -> dict[str, str]:
        """Returns the values of `if_failed`, `if_skipped`, `if_none` and `if_timed_out`, by the word after `if_`."""
        wait = self.wait
        if_skipped = wait.if_skipped or "fail"
        return {"failed": wait.if_failed, "skipped": if_skipped, "none": self.if_none, "timed_out": wait.if_timed_out}

    @property
    def any_will_do(self) -> bool:
        """Tells whether it passes as soon as one of the awaited runs has succeeded."""
        return self.pairing.rule.any_will_do

    @property
    def crosses_holes(self) -> bool:
        """Tells whether it waits for the earlier runs that exist, and so passes over those that a pause left out."""
        return self.is_self and self.pairing.rule.run == "previous" and not self.workflow.timing.catchup

    @property
    def give_up_after(self) -> timedelta:
        return self.wait.give_up_after or self.pairing.longest_possible_wait + _DEFAULT_EXTRA_WAIT


def tasks_depending_on_past(dag: Dag) -> list[Task]:
    return [task for task in dag.tasks.values() if task.behaviour.depends_on_past]


def is_chain(dag: Dag, plans: Iterable[PlannedWait]) -> bool:
    """Tells whether the runs of a DAG with these waits wait for its own earlier runs."""
    return bool(tasks_depending_on_past(dag)) or any(plan.is_self for plan in plans)


def plan_waits(workflow: Workflow, dags: DagDirectory, report: Report) -> list[PlannedWait]:
    """Returns the workflow's planned waits. One that is refused is left out."""
    plans = []
    for step in workflow.steps.values():
        for wait in step.spec.waits_for:
            try:
                with suppress(AlreadyReported):
                    plans.append(_plan(wait, step, workflow, dags))
            except Mistake as mistake:
                report.record(mistake)
    return plans


def _plan(wait: Wait, step: Step, workflow: Workflow, dags: DagDirectory) -> PlannedWait:
    """Looks up one wait's target and chooses its run rule, or raises the mistake that prevents that."""
    if not wait.is_sound:
        raise AlreadyReported
    upstream = find_dag(dags, wait.dag or workflow.id, wait.where.at("dag"), workflow)
    task = awaited_name(wait, step, workflow)
    target = find_task(upstream, task, wait.where.at("task")) if task else None
    own_schedule = _schedule_of(workflow.id, workflow.timing, bool(workflow.spec.schedule.every), wait)
    upstream_schedule = _schedule_of(upstream.id, upstream.timing, upstream.runs_every, wait)
    period = upstream.timing.period
    if wait.run == "same_period" and not (period and target and target.has_done_if):
        if upstream.is_broken:
            raise AlreadyReported
        lack = f"{quoted(upstream.id)} has no 'period'" if not period else "this target has no 'done_if'"
        message = f"'same_period' is for a 'done_if' task in a workflow with a 'period', but {lack}"
        raise Mistake(wait.where.at("run").span, "invalid-wait", message)
    if wait.if_skipped and not wait.task:
        message = "a whole run is never skipped, so 'if_skipped' has no meaning here"
        raise Mistake(wait.where.at("if_skipped").key_span, "conflicting-keys", message, "name a 'task'")
    is_self, unit = upstream.id == workflow.id, period.unit if period else ""
    pairing = choose_rule(wait, own_schedule, upstream_schedule, upstream.id, is_self, unit)
    _validate_give_up_after(wait, pairing)
    return PlannedWait(wait=wait, workflow=workflow, step=step, upstream=upstream, target=target, pairing=pairing)


def _schedule_of(dag_id: str, timing: Timing, runs_every: bool, wait: Wait) -> Schedule:
    """Returns a DAG's schedule, or raises a mistake at the wait if the DAG's runs cannot be computed."""
    if timing.schedule:
        return timing.schedule
    if not timing.why_not:
        raise AlreadyReported
    message = f"runs cannot be paired by date, because {quoted(dag_id)} {timing.why_not}"
    advice = "link the two with assets ('produces' and schedule: {assets: ...}), or start one with 'trigger'"
    if runs_every:
        advice += f"; or set catchup: true, {CATCHUP_MAKES}"
    raise Mistake(wait.where.span, "no-computable-runs", message, advice)


def _validate_give_up_after(wait: Wait, pairing: Pairing) -> None:
    """Raises a mistake if the wait would give up before the run that it waits for is even due."""
    forced, run = pairing.longest_forced_wait
    if run and wait.give_up_after and wait.give_up_after < forced:
        message = (
            f"it would give up after {show_duration(wait.give_up_after)}, but the schedules force "
            f"the run of {show_moment(run.logical, pairing.own.zone)} to wait {show_duration(forced)}"
        )
        default = pairing.longest_possible_wait + _DEFAULT_EXTRA_WAIT
        advice = f"allow more than {show_duration(forced)}, or leave it out for {show_duration(default)}"
        raise Mistake(wait.where.at("give_up_after").span, "gives-up-too-soon", message, advice)
