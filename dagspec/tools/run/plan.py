"""Decides which runs to make, in which order, and which of their tasks are marked successful without running."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, NamedTuple

from dagspec.analysis.schedules.clock import clock_of, latest_run
from dagspec.analysis.schedules.named_run import run_named_by
from dagspec.compiler.lower.project import LoweredProject, Sensor
from dagspec.model.graph import Dag
from dagspec.model.ids import Role
from dagspec.model.project import Workflow, is_within
from dagspec.runtime.runs import EPOCH, Run
from dagspec.support import limits
from dagspec.support.ordering import in_order, reachable


class TooManyUpstreamRunsError(Exception):
    """Says that `--upstream` would make more runs than anyone would wait for."""


@dataclass
class LocalRun:
    """Describes one run to make. `run` is None if the compiler cannot tell its dates; `date` may then name one."""

    workflow: Workflow
    run: Run | None
    date: datetime | None = None
    conf: dict[str, Any] = field(default_factory=dict)
    # The tasks to run, or None for all.
    only: list[str] | None = None
    # The sensors that really look at the runs that they wait for. The others pass.
    real_sensors: set[str] = field(default_factory=set)
    is_only_rendered: bool = False


class _RunKey(NamedTuple):
    dag_id: str
    run: Run


def requested_run(workflow: Workflow, at: datetime | None) -> LocalRun:
    """Returns the run of a logical date, or without one the latest that is due, or else the first."""
    schedule = workflow.timing.schedule
    if schedule is None:
        return LocalRun(workflow, None, at)
    if at:
        run = run_named_by(at, schedule)
    else:
        latest = latest_run(schedule, datetime.now(timezone.utc))
        run = latest or next(clock_of(schedule).between(schedule.start or EPOCH))
    return LocalRun(workflow, run, run.logical)


def tasks_for(step_id: str, workflow: Workflow, dag: Dag) -> list[str]:
    """Returns a step's tasks with all that they need, and the teardowns of the setups among those."""
    own = [task.id for task in dag.tasks.values() if task.step and is_within(task.step, [step_id])]
    needed = set(reachable(own, lambda task_id: dag.tasks[task_id].upstream))
    for step in workflow.steps.values():
        if setups := [setup.id for setup in step.setups if workflow.steps[setup.id].task_id in needed]:
            # Generated tasks may stand in for a setup towards its teardown.
            needed |= {task.id for task in dag.tasks.values() if task.step in (step.id, *setups)}
    return [task_id for task_id in dag.tasks if task_id in needed]


def with_upstream(requested: LocalRun, lowered: LoweredProject) -> list[LocalRun]:
    """Returns the runs that the requested one waits for, and so on, oldest first. The requested one is last.

    Waits that lead back into a DAG, as those on its own previous run do, would go back to its start. They are followed
    only from the requested run.
    """
    if requested.run is None:
        return [requested]
    root = _RunKey(requested.workflow.id, requested.run)
    planned, needs, paths = {root: requested}, dict[_RunKey, list[_RunKey]](), {root: frozenset[str]()}
    for key in (pending := [root]):
        needs[key] = []
        for sensor in _sensors_of(planned[key], lowered):
            upstream = sensor.plan.upstream
            leads_back = key != root and upstream.id in {key.dag_id, *paths[key]}
            if not upstream.is_external and not leads_back:
                planned[key].real_sensors.add(sensor.id)
                for taken in (_RunKey(upstream.id, run) for run in sensor.plan.pairing.awaited_by(key.run)):
                    needs[key].append(taken)
                    if taken not in planned:
                        planned[taken] = LocalRun(lowered.project.workflows[upstream.id], taken.run, taken.run.logical)
                        paths[taken] = paths[key] | {key.dag_id}
                        pending.append(taken)
        if len(planned) > limits.UPSTREAM_RUNS:
            raise TooManyUpstreamRunsError(f"--upstream would make more than {limits.UPSTREAM_RUNS:,} runs")
    _keep_waits_on_planned_runs(planned, needs, root, lowered)
    oldest_first = sorted(planned, key=lambda key: (key == root, key.run.due, key.dag_id))
    return [planned[key] for key in in_order(oldest_first, needs.__getitem__)[0]]


def _keep_waits_on_planned_runs(
    planned: dict[_RunKey, LocalRun], needs: dict[_RunKey, list[_RunKey]], root: _RunKey, lowered: LoweredProject
) -> None:
    """Makes a sensor on the DAG's own earlier runs a real one too, if all those runs are made anyway."""
    for key, planned_run in planned.items():
        for sensor in (sensor for sensor in _sensors_of(planned_run, lowered) if sensor.plan.is_self):
            taken = [_RunKey(key.dag_id, run) for run in sensor.plan.pairing.awaited_by(key.run)]
            if root not in taken and all(other in planned for other in taken):
                planned_run.real_sensors.add(sensor.id)
                needs[key] += taken


def _sensors_of(planned: LocalRun, lowered: LoweredProject) -> Iterator[Sensor]:
    sensors = lowered.sensors[planned.workflow.id]
    return (sensor for sensor in sensors if planned.only is None or sensor.id in planned.only)


def passing_tasks(dag_id: str, lowered: LoweredProject) -> list[str]:
    """Returns the tasks that cannot work in a scratch Airflow: the waits, and those that start an external DAG."""
    steps = lowered.project.workflows[dag_id].steps.values()
    starters = [
        step.task_id for step in steps if (child := step.spec.child_runs) and child.dag in lowered.project.external
    ]
    return [*(task.id for task in lowered.dags[dag_id].tasks.values() if task.role is Role.WAIT), *starters]


def passing_in(planned: LocalRun, lowered: LoweredProject) -> list[str]:
    """Returns the tasks to mark successful in a planned run. A sensor that has no run to wait for really runs."""
    sensors = lowered.sensors[planned.workflow.id]
    without_runs = [sensor.id for sensor in sensors if planned.run and not sensor.plan.pairing.awaited_by(planned.run)]
    real_sensors = planned.real_sensors.union(without_runs)
    return [task_id for task_id in passing_tasks(planned.workflow.id, lowered) if task_id not in real_sensors]


def dags_needed(runs: list[LocalRun], lowered: LoweredProject) -> list[str]:
    """Returns the DAGs of the runs, with those that they may start."""

    def children(dag_id: str) -> Iterator[str]:
        for step in lowered.project.workflows[dag_id].steps.values():
            started = step.spec.child_runs
            child = started.dag if started else (step.settings.get("with_") or {}).get("trigger_dag_id")
            if isinstance(child, str) and child in lowered.dags:
                yield child

    return reachable((planned.workflow.id for planned in runs), children)
