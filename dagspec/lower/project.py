"""Lowers every workflow, then adds what only the whole project shows: markers, and with them the end tasks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from dagspec.diagnostics import Report
from dagspec.graph import Dag, Task
from dagspec.lower.dag_arguments import dag_arguments, shared_arguments
from dagspec.lower.steps import StepLowering
from dagspec.lower.teardown import with_relays
from dagspec.patterns.end import end_tasks
from dagspec.patterns.marker import markers
from dagspec.patterns.site import Values
from dagspec.project import Project, Workflow
from dagspec.schedule.waits import PlannedWait
from dagspec.values import airflow, runtime


@dataclass(frozen=True)
class Sensor:
    """One sensor task, with the first of the equal waits that it serves."""

    id: str
    plan: PlannedWait


@dataclass(frozen=True)
class Lowered:
    project: Project
    plans: Mapping[str, list[PlannedWait]]
    # Without the workflows that have mistakes of their own.
    dags: Mapping[str, Dag]
    sensors: Mapping[str, list[Sensor]]


def lower_project(
    project: Project, plans: Mapping[str, list[PlannedWait]], has_dateless_runs: bool, report: Report
) -> Lowered:
    values = Values(frozenset(path.partition("/")[0].removesuffix(".py") for path in project.code))
    sound = [workflow for workflow in project.workflows.values() if not workflow.is_broken]
    lowerings, sensors = {}, {}
    for workflow in sound:
        errors_before = report.error_count
        lowering = StepLowering(project, workflow, plans[workflow.id], values, report)
        if report.error_count == errors_before:
            lowerings[workflow.id] = lowering
            firsts = dict(reversed([(sensor_id, plan) for plan, sensor_id in lowering.sensors]))
            sensors[workflow.id] = [Sensor(*first) for first in reversed(firsts.items())]
    if project.settings.markers:
        _add_markers([sensor for some in sensors.values() for sensor in some], lowerings, has_dateless_runs)
    dags = {
        dag_id: _dag(project.workflows[dag_id], lowering, dag_id in project.children, values, report)
        for dag_id, lowering in lowerings.items()
    }
    return Lowered(project, plans, dags, sensors)


def _add_markers(sensors: list[Sensor], lowerings: Mapping[str, StepLowering], has_dateless_runs: bool) -> None:
    made = []
    for sensor in sorted(sensors, key=lambda one: (one.plan.workflow.id, one.id)):
        plan = sensor.plan
        if upstream := lowerings.get(plan.upstream.id):
            if plan.target is None:
                after = _leaves(upstream.builder.tasks.values())
            else:
                is_allowed = plan.target.settings.get("allow_failure")
                after = (upstream.exits[plan.target.id].done if is_allowed else plan.target.sensed_id,)
            made.append((upstream, markers(plan, sensor.id, after, has_dateless_runs)))
    for upstream, tasks in made:
        if tasks:
            upstream.builder.add(*tasks)


def _leaves(tasks: Iterable[Task]) -> tuple[str, ...]:
    needed = {one for task in tasks for one in task.upstream}
    return tuple(task.id for task in tasks if task.id not in needed)


def _dag(workflow: Workflow, lowering: StepLowering, is_child: bool, values: Values, report: Report) -> Dag:
    builder = lowering.builder
    if any(step.setups for step in workflow.steps.values()):
        tasks = list(with_relays(builder.tasks))
        builder.tasks = {}
        builder.add(*tasks)
    if shared := shared_arguments(workflow):
        for task in list(builder.tasks.values()):
            own = {name: value for name, value in task.arguments.items() if name not in shared or shared[name] != value}
            builder.tasks[task.id] = task._replace(arguments=own)
    dag = Dag(
        workflow.id,
        workflow.file,
        workflow.spec.where,
        runtime("period_dag", "PeriodDAG") if workflow.spec.period else airflow("DAG"),
        dag_arguments(workflow, is_child, values, report),
        dict(builder.tasks),
        builder.groups,
        any(ref.name.partition(".")[0] in values.user_modules for ref in workflow.refs),
    )
    if ends := end_tasks(dag):
        builder.add(*ends)
        return replace(dag, tasks=builder.tasks)
    return dag
