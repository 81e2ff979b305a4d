"""Reports runs that wait for each other for ever: through waits alone, a child run, or a lack of run slots.

A run that waits keeps its slot. With `max_active_runs: N` a run cannot start before the run N places earlier has
ended, so whatever waits for the later run also waits for all that holds the earlier one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.samples import sample_runs
from dagspec.analysis.wait_cycles import CycleSearch, GraphTask, Hop, TaskKey
from dagspec.compiler.link.child_cycles import is_conditional, run_slots, steps_before, waits_for_child
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Note, Report, quoted
from dagspec.language.source.node import Node
from dagspec.model.project import Step, Workflow
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone

_AIRFLOWS_DEFAULT_SLOTS = 16


class _Waiter(NamedTuple):
    """Says that a step of `workflow` waits for a run of `upstream`. Without a `plan`, that is its own child run."""

    workflow: Workflow
    step: Step
    upstream: Workflow
    where: Node
    plan: PlannedWait | None = None


def report_wait_cycles(workflows: Mapping[str, LoweredWorkflow], report: Report) -> None:
    """Reports the cycles among these workflows, each of which must have a DAG."""
    waiters = {key: waiter for lowered in workflows.values() for key, waiter in _waiters_in(lowered, workflows)}
    sensors = {key: waiter for key, waiter in waiters.items() if waiter.plan}
    of_waits_alone = _WaitSearch(workflows, sensors).cycles()
    for path in of_waits_alone:
        advice = "point one of these waits at an earlier run, with run: previous or back: 1"
        message = f"these waits never end: {_describe_path(path, sensors)}"
        report.add(sensors[path[0].waiter].where.span, "wait-cycle", message, advice)
    # Such a cycle would be found again here, by a longer way round.
    if not of_waits_alone:
        for path in _DeadlockSearch(workflows, waiters).cycles():
            _report_deadlock(path, waiters, report)


def _waiters_in(
    lowered: LoweredWorkflow, workflows: Mapping[str, LoweredWorkflow]
) -> Iterable[tuple[TaskKey, _Waiter]]:
    workflow = lowered.workflow
    for sensor_id, plan in lowered.sensors:
        if upstream := workflows.get(plan.upstream.id):
            waiter = _Waiter(workflow, plan.step, upstream.workflow, plan.wait.where, plan)
            yield TaskKey(workflow.id, sensor_id), waiter
    for step in filter(waits_for_child, workflow.steps.values()):
        started = step.spec.child_runs
        if started and started.dag in workflows and "skip_waits" not in (started.conf or ()):
            child = workflows[started.dag].workflow
            yield TaskKey(workflow.id, step.task_id), _Waiter(workflow, step, child, started.where.at("dag"))


class _WaitSearch(CycleSearch):
    """Follows waiters to the runs that they wait for."""

    def __init__(self, workflows: Mapping[str, LoweredWorkflow], waiters: Mapping[TaskKey, _Waiter]) -> None:
        super().__init__(waiters)
        self._dags = {dag_id: lowered.dag for dag_id, lowered in workflows.items() if lowered.dag}
        self._waiters = waiters

    def tasks_of(self, dag_id: str) -> Mapping[str, GraphTask]:
        tasks = self._dags[dag_id].tasks.values()
        return {task.id: GraphTask(task.upstream, task.written_trigger_rule) for task in tasks}

    def target_of(self, waiter: TaskKey) -> tuple[str, Collection[str]]:
        upstream, plan = self._waiters[waiter].upstream, self._waiters[waiter].plan
        return upstream.id, [plan.sensed_id] if plan and plan.sensed_id else self._dags[upstream.id].tasks

    def runs_to_try(self, waiter: TaskKey) -> Iterable[Run]:
        plan = self._waiters[waiter].plan
        # Waits on a workflow's own past only ever lead back in time.
        return plan.pairing.samples + plan.pairing.past_samples if plan and not plan.is_self else ()

    def awaited_runs(self, waiter: TaskKey, run: Run) -> Iterable[Run]:
        """Returns the newest run that it waits for. A child counts as the scheduled run that it acts as."""
        schedule, plan = self._waiters[waiter].upstream.timing.schedule, self._waiters[waiter].plan
        if plan is None:
            return [clock_of(schedule).acting_run(None, run.due) if schedule else Run(run.due, run.due)]
        awaited = plan.pairing.deciding_run(run)
        return [awaited] if awaited and schedule and schedule.covers(awaited) else []


class _DeadlockSearch(_WaitSearch):
    """Also follows a waiter to the earlier run whose slot the awaited run needs."""

    def may_lead_back(self, waiter: TaskKey) -> bool:
        return True

    def runs_to_try(self, waiter: TaskKey) -> Iterable[Run]:
        """A lack of slots leads back in time, so a cycle must hold a child run or a wait for a later run."""
        start = self._waiters[waiter]
        own = start.workflow.timing.schedule
        if not own or (start.plan and not start.plan.pairing.longest_forced_wait[1]):
            return ()
        samples = start.plan.pairing.samples if start.plan else sample_runs(own, start.upstream.timing.schedule or own)
        return filter(own.covers, samples)

    def further_hops(self, hop: Hop, awaited: Run) -> Iterable[Hop]:
        upstream, plan = self._waiters[hop.waiter].upstream, self._waiters[hop.waiter].plan
        earlier = plan and plan.pairing.upstream.at_or_before(awaited.logical, back=_slots(upstream))
        if not (plan and earlier and plan.pairing.upstream.schedule.covers(earlier)):
            return ()
        return [Hop(waiter, earlier, hop, queued=awaited) for waiter in self.waiters if waiter.dag_id == upstream.id]

    def closes_cycle(self, hop: Hop, start: Hop) -> bool:
        # A child run is a new run, so only a wait can lead back to the run that the search began in.
        return bool(super().closes_cycle(hop, start) and hop.previous and self._waiters[hop.previous.waiter].plan)


def _slots(workflow: Workflow) -> int:
    return run_slots(workflow) or _AIRFLOWS_DEFAULT_SLOTS


def _report_deadlock(path: list[Hop], waiters: Mapping[TaskKey, _Waiter], report: Report) -> None:
    first = waiters[path[0].waiter]
    if slot_hop := next((hop for hop in path if hop.queued), None):
        workflow = waiters[slot_hop.waiter].workflow
        by_default = "" if run_slots(workflow) else ", by Airflow's default"
        limit = f"at most {_slots(workflow)} of its runs can be under way{by_default}"
        where, note = first.where, Note(workflow.spec.where.at("max_active_runs").key_span, limit)
        how_far = _enough_slots(workflow, path[0], slot_hop) if workflow is first.workflow else ""
        advice = f"raise max_active_runs of {quoted(workflow.id)}{how_far}, or wait for an earlier run"
    else:
        where, note = waiters[path[-2].waiter].where, Note(first.where.span, "the child is started and waited for here")
        advice = "let the child wait for a task before the one that starts it, or start it without waiting"
    is_certain = all(_is_certain(hop, waiters[hop.waiter]) for hop in path)
    code, verb = ("deadlock", "wait") if is_certain else ("possible-deadlock", "may wait")
    report.add(
        where.span, code, f"these runs {verb} until they give up: {_describe_path(path, waiters)}", advice, (note,)
    )


def _describe_path(path: list[Hop], waiters: Mapping[TaskKey, _Waiter]) -> str:
    """Returns the part of a message that says how each hop leads to the next."""

    def dated(name: str, workflow: Workflow, run: Run) -> str:
        return f"{name} of {show_moment(run.logical, zone(workflow.spec.timezone))}"

    parts = []
    for hop, following in pairwise(path):
        upstream, plan = waiters[hop.waiter].upstream, waiters[hop.waiter].plan
        awaited = (
            dated(plan.name, upstream, following.queued or following.run) if plan else f"its child run of {upstream.id}"
        )
        parts.append(f"waits for {awaited}")
        if following.queued:
            parts.append(
                f"cannot start, for lack of a run slot, before {dated('the run', upstream, following.run)} has ended"
            )
    first = waiters[path[0].waiter]
    return f"{dated(f'{first.workflow.id}/{first.step.id}', first.workflow, path[0].run)} {', which '.join(parts)}"


def _enough_slots(workflow: Workflow, first: Hop, slot_hop: Hop) -> str:
    """Returns " to at least N" for the advice on `max_active_runs`. N is the number of runs that the cycle spans."""
    assert workflow.timing.schedule
    assert slot_hop.queued
    spanned = sum(1 for _ in clock_of(workflow.timing.schedule).between(first.run.logical, slot_hop.queued.logical))
    return f" to at least {spanned}" if spanned > _slots(workflow) else ""


def _is_certain(hop: Hop, waiter: _Waiter) -> bool:
    """Tells whether a run must get to this hop: no step before it is conditional, and no slot count is assumed."""
    involved = steps_before(waiter.step.id, waiter.workflow)
    if waiter.plan and waiter.plan.task:
        involved += steps_before(waiter.plan.task, waiter.upstream)
    return not (hop.queued and not run_slots(waiter.workflow)) and not any(map(is_conditional, involved))
