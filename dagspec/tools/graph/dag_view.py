"""Draws one DAG as Airflow has it, with the tasks that the compiler added."""

from __future__ import annotations

from dagspec.analysis.schedules.describe import describe_rule
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import listing
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Call
from dagspec.model.graph import Dag, Task
from dagspec.model.ids import Role
from dagspec.tools.graph.drawing import Arrow, Box, Detail, Drawing


def dag_view(lowered: LoweredProject, dag_id: str) -> Drawing:
    """Returns a box for each task of the DAG, and for what it waits for or starts in other DAGs."""
    dag = lowered.dags[dag_id]
    boxes = {task.id: task_box(task) for task in dag.tasks.values() if task.role is not Role.MARKER}
    arrows = edges_of(dag)

    def add_outside_box(name: str, subtitle: str) -> str:
        # No task id has a slash, so this id cannot clash with one.
        box_id = f"{name}/{subtitle}"
        boxes.setdefault(box_id, Box(id=box_id, kind="other", title=name, subtitle=subtitle))
        return box_id

    for sensor in lowered.sensors[dag_id]:
        awaited = add_outside_box(sensor.plan.upstream.id, sensor.plan.task or "whole run")
        arrows.append(Arrow(awaited, sensor.id, "wait", describe_rule(sensor.plan.pairing.rule)))
    work = work_by_step(dag)
    for step in lowered.project.workflows[dag_id].steps.values():
        if started := step.spec.child_runs:
            arrows.append(Arrow(work[step.id].id, add_outside_box(started.dag, "child runs"), "child"))
    markers = marker_view(dag)
    return Drawing([*boxes.values(), *markers.boxes], arrows + markers.arrows)


def edges_of(dag: Dag) -> list[Arrow]:
    """Returns Airflow's edges, without those to markers."""
    return [Arrow(up, task.id) for task in dag.tasks.values() if task.role is not Role.MARKER for up in task.upstream]


def work_by_step(dag: Dag) -> dict[str, Task]:
    """Returns the author's own task of each step that has one."""
    return {task.step: task for task in dag.tasks.values() if task.role is Role.WORK}


def task_box(task: Task) -> Box:
    operator = task.operator
    name = str(operator.args[0]) if isinstance(operator, Call) else operator.name
    subtitle = name.rpartition(".")[2]
    if task.written_trigger_rule != TriggerRule.ALL_SUCCESS:
        subtitle += f", {task.written_trigger_rule}"
    if task.expand:
        subtitle += ", mapped"
    kind = "task" if task.role is Role.WORK else "generated"
    return Box(id=task.id, kind=kind, title=task.id, subtitle=subtitle, task_ids=(task.id,))


def marker_view(dag: Dag) -> Drawing:
    """Returns the markers and the arrows to them. A much-used task has dozens, so those below one task share a box."""
    markers: dict[tuple[str, ...], list[Task]] = {}
    for task in (task for task in dag.tasks.values() if task.role is Role.MARKER):
        markers.setdefault(task.upstream, []).append(task)
    view = Drawing([], [])
    for upstream, tasks in markers.items():
        waiting = list(dict.fromkeys(task.subject for task in tasks))
        box = Box(
            id=tasks[0].id,
            kind="generated",
            title="marker" if len(tasks) == 1 else f"{len(tasks)} markers",
            subtitle=f"for {listing(waiting, most=2)}",
            details=tuple(Detail("Markers", task.id, dag=task.subject) for task in tasks),
            task_ids=tuple(task.id for task in tasks),
        )
        view.boxes.append(box)
        view.arrows.extend(Arrow(parent, box.id) for parent in upstream)
    return view
