"""Works out how much time the schedules leave each deadline, through every chain of waits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.samples import sample_runs
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Note, Report
from dagspec.language.spec.deadline import DeadlineSpec
from dagspec.model.project import Step
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.ordering import reachable

# Gives a workflow of the project by its id, or None for an external DAG.
Workflows = Callable[[str], "LoweredWorkflow | None"]
# Each wait with the upstream run that it waits for, from the deadline's own run to the one that is due last.
_Chain = tuple[tuple[PlannedWait, Run], ...]
_LONGEST_CHAIN = 100


class Margin(NamedTuple):
    """Describes the run that has the least time from the earliest start of its work until its deadline."""

    step: Step | None
    spec: DeadlineSpec
    run: Run
    deadline: datetime
    chain: _Chain

    @property
    def upstream_time(self) -> timedelta:
        """Gives the time from the start of the last upstream run, or of its own if it waits for none."""
        return self.deadline - (self.chain[-1][1] if self.chain else self.run).due

    @property
    def time_left(self) -> timedelta:
        return min(self.upstream_time, self.deadline - self.run.due)


def margins_of(lowered: LoweredWorkflow, workflows: Workflows) -> Iterator[Margin]:
    """Yields the margin of each of the workflow's deadlines."""
    return _margins(lowered, _ChainSearch(workflows))


def _margins(lowered: LoweredWorkflow, search: _ChainSearch) -> Iterator[Margin]:
    own = lowered.workflow.timing.schedule
    if not (own and lowered.deadline_dag):
        return
    zone = clock_of(own).zone
    for step, spec in lowered.workflow.deadlines:
        target = lowered.workflow.id, step.sensed_id if step else None
        upstream = dict.fromkeys(plan.pairing.upstream.schedule for plan in search.all_waits_before(*target))
        samples = {run for other in (own, *upstream) for run in sample_runs(own, other) if own.covers(run)}
        margins = (
            Margin(step, spec, run, spec.by.of(run, zone), search.chain(*target, run)) for run in sorted(samples)
        )
        if tightest := min(margins, key=lambda margin: (margin.time_left, margin.upstream_time), default=None):
            yield tightest


def report_impossible_deadlines(lowered: LoweredWorkflow, workflows: Workflows, report: Report) -> None:
    search = _ChainSearch(workflows)
    waits = search.all_waits_before(lowered.workflow.id, None)
    if not any(plan.pairing.longest_forced_wait[0] for plan in waits):
        return
    for margin in (margin for margin in _margins(lowered, search) if margin.time_left <= timedelta()):
        (first, _), (_, last) = margin.chain[0], margin.chain[-1]
        zone = first.pairing.own.zone
        names = (f"{plan.name} of {show_moment(run.logical, plan.pairing.upstream.zone)}" for plan, run in margin.chain)
        message = (
            f"the run of {show_moment(margin.run.logical, zone)} must be done by {show_moment(margin.deadline, zone)}, "
            f"but it waits for {', which waits for '.join(names)}, which starts only on {show_moment(last.due, zone)}"
        )
        notes = tuple(Note(plan.wait.where.span, f"it waits for {plan.name} here") for plan, _ in margin.chain[:3])
        advice = "move the deadline or that schedule, or wait for an earlier run"
        report.add(margin.spec.where.key_span, "impossible-deadline", message, advice, notes)


class _ChainSearch:
    """Follows waits upstream. A target is a DAG's id with the id of a task, or with None for its whole run."""

    def __init__(self, workflows: Workflows) -> None:
        self._workflows = workflows
        self._waits_before = cache(self._find_waits_before)
        self._chains: dict[tuple[str, str | None, Run], _Chain] = {}
        self._path: list[str] = []

    def all_waits_before(self, dag_id: str, task_id: str | None) -> list[PlannedWait]:
        return reachable(
            self._waits_before(dag_id, task_id), lambda plan: self._waits_before(plan.upstream.id, plan.sensed_id)
        )

    def chain(self, dag_id: str, task_id: str | None, run: Run) -> _Chain:
        """Returns the waits that lead from the target to the upstream run that is due last."""
        # DAGs that wait for each other's earlier runs would lead back for ever.
        if self._path.count(dag_id) > 1 or len(self._path) >= _LONGEST_CHAIN:
            return ()
        if (dag_id, task_id, run) not in self._chains:
            self._path.append(dag_id)
            chains = [
                ((plan, awaited), *self._holding_up(plan, awaited))
                for plan in self._waits_before(dag_id, task_id)
                if (awaited := plan.pairing.deciding_run(run)) and plan.pairing.upstream.schedule.covers(awaited)
            ]
            self._path.pop()
            self._chains[dag_id, task_id, run] = max(chains, key=lambda chain: chain[-1][1].due, default=())
        return self._chains[dag_id, task_id, run]

    def _holding_up(self, plan: PlannedWait, awaited: Run) -> _Chain:
        """Returns the chain of the wait's target, if that holds it up past the start of its own run."""
        chain = self.chain(plan.upstream.id, plan.sensed_id, awaited)
        return chain if chain and chain[-1][1].due > awaited.due else ()

    def _find_waits_before(self, dag_id: str, task_id: str | None) -> Sequence[PlannedWait]:
        """Returns the waits that have to end before the target can. One that may give up and skip does not count."""
        lowered = self._workflows(dag_id)
        if not (lowered and lowered.dag):
            return ()
        tasks = lowered.dag.tasks

        def awaited_parents(task_id: str) -> Sequence[str]:
            return () if tasks[task_id].trigger_rule.can_start_early else tasks[task_id].upstream

        before = set(reachable([task_id], awaited_parents) if task_id else tasks)
        return [plan for sensor_id, plan in lowered.sensors if sensor_id in before and plan.wait.if_timed_out == "fail"]
