"""Decides which boxes and arrows a drawing shows, whatever its format."""

from __future__ import annotations

from typing import NamedTuple

from dagspec.analysis.schedules.describe import describe_rule, describe_schedule
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import listing
from dagspec.language.spec.assets import Assets
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Call
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.model.project import Project


class Box(NamedTuple):
    """A DAG or a task in a drawing. `kind` is dag, external, task, generated, or other (a DAG seen from another)."""

    id: str
    kind: str
    title: str
    subtitle: str
    # What the page shows about it when it is chosen.
    details: tuple[str, ...] = ()


class Arrow(NamedTuple):
    """An arrow between the ids of two boxes. `kind` is need, wait, child or asset."""

    source: str
    target: str
    kind: str = "need"
    label: str = ""


class View(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]


def project_view(lowered: LoweredProject) -> View:
    """Returns a box for each DAG, and arrows for the waits, child runs and assets between them."""
    return View(_dag_boxes(lowered.project), _arrows_between_dags(lowered))


def _dag_boxes(project: Project) -> list[Box]:
    boxes = []
    for workflow in project.workflows.values():
        schedule = describe_schedule(workflow.spec)
        details = tuple(filter(None, [workflow.spec.description, workflow.file]))
        boxes.append(Box(id=workflow.id, kind="dag", title=workflow.id, subtitle=schedule, details=details))
    for external in project.external.values():
        subtitle = f"external, {describe_schedule(external.spec)}"
        boxes.append(Box(id=external.id, kind="external", title=external.id, subtitle=subtitle))
    return boxes


def _arrows_between_dags(lowered: LoweredProject) -> list[Arrow]:
    """Returns one arrow for all the links of one kind from one DAG to another, with their labels together."""
    labels: dict[tuple[str, str, str], dict[str, None]] = {}

    def link(source: str, target: str, kind: str, label: str) -> None:
        labels.setdefault((source, target, kind), {})[label] = None

    for plans in lowered.plans.values():
        for plan in plans:
            link(plan.upstream.id, plan.workflow.id, "wait", describe_rule(plan.pairing.rule))
    for workflow in lowered.project.workflows.values():
        for step in workflow.steps.values():
            if started := step.spec.trigger or step.spec.fan_out:
                link(workflow.id, started.dag, "child", "triggers" if step.spec.trigger else "fans out")
    for producer, consumer, uri in _asset_links(lowered.project):
        link(producer, consumer, "asset", uri)
    return [
        Arrow(source, target, kind, "\n".join(texts) if len(texts) < 4 else listing(texts, most=2))
        for (source, target, kind), texts in labels.items()
    ]


def _asset_links(project: Project) -> list[tuple[str, str, str]]:
    """Returns the id of a workflow that updates an asset, the id of one that it starts, and the asset's URI."""
    producers: dict[str, list[str]] = {}
    for workflow in project.workflows.values():
        for uri in (uri for step in workflow.steps.values() for uri in step.spec.produces if isinstance(uri, str)):
            producers.setdefault(uri, []).append(workflow.id)
    return [
        (producer, workflow.id, uri)
        for workflow in project.workflows.values()
        for uri in _uris(workflow.spec.schedule.assets)
        for producer in producers.get(uri, ())
    ]


def _uris(asset: object) -> list[str]:
    if isinstance(asset, Assets):
        return [uri for member in asset.members for uri in _uris(member)]
    return [asset] if isinstance(asset, str) else []


def dag_view(lowered: LoweredProject, dag_id: str) -> View:
    """Returns a box for each task of the DAG, and for what it waits for or starts in other DAGs."""
    dag = lowered.dags[dag_id]
    boxes = {task.id: _box(task) for task in dag.tasks.values() if task.role is not Role.MARKER}
    arrows = [Arrow(parent, task.id) for task in dag.tasks.values() if task.id in boxes for parent in task.upstream]

    def add_outside_box(name: str, subtitle: str) -> str:
        # No task id has a slash, so this id cannot clash with one.
        box_id = f"{name}/{subtitle}"
        boxes.setdefault(box_id, Box(id=box_id, kind="other", title=name, subtitle=subtitle))
        return box_id

    for sensor in lowered.sensors[dag_id]:
        awaited = add_outside_box(sensor.plan.upstream.id, sensor.plan.wait.task or "whole run")
        arrows.append(Arrow(awaited, sensor.id, "wait", describe_rule(sensor.plan.pairing.rule)))
    for step in lowered.project.workflows[dag_id].steps.values():
        if started := step.spec.trigger or step.spec.fan_out:
            arrows.append(Arrow(step.id, add_outside_box(started.dag, "child runs"), "child"))
    # A much-used task has dozens of markers, so those below one task share a box.
    markers: dict[tuple[str, ...], list[Task]] = {}
    for task in (task for task in dag.tasks.values() if task.role is Role.MARKER):
        markers.setdefault(task.upstream, []).append(task)
    for upstream, tasks in markers.items():
        waiting = list(dict.fromkeys(task.subject for task in tasks))
        title = "marker" if len(tasks) == 1 else f"{len(tasks)} markers"
        box_id, subtitle = tasks[0].id, f"for {listing(waiting, most=2)}"
        boxes[box_id] = Box(id=box_id, kind="generated", title=title, subtitle=subtitle, details=tuple(waiting))
        arrows += [Arrow(parent, box_id) for parent in upstream]
    return View(list(boxes.values()), arrows)


def _box(task: Task) -> Box:
    operator = task.operator
    name = str(operator.args[0]) if isinstance(operator, Call) else operator.name
    subtitle = name.rpartition(".")[2]
    if task.written_trigger_rule != TriggerRule.ALL_SUCCESS:
        subtitle += f", {task.written_trigger_rule}"
    if task.expand:
        subtitle += ", mapped"
    details = [task.comment, str(task.program or "")[:600], str(task.origin.key_span)]
    kind = "task" if task.role is Role.WORK else "generated"
    return Box(id=task.id, kind=kind, title=task.id, subtitle=subtitle, details=tuple(filter(None, details)))
