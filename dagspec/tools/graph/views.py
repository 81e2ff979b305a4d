"""What a drawing shows, whatever its format."""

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
    """`kind` is dag, external, task, generated, or other: a DAG seen from inside another."""

    id: str
    kind: str
    title: str
    subtitle: str
    # What the page shows about it when it is chosen.
    details: tuple[str, ...] = ()


class Arrow(NamedTuple):
    """`kind` is need, wait, child or asset."""

    source: str
    target: str
    kind: str = "need"
    label: str = ""


class View(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]


def project_view(lowered: LoweredProject) -> View:
    project = lowered.project
    boxes = [
        Box(one.id, "dag", one.id, describe_schedule(one.spec), tuple(filter(None, [one.spec.description, one.file])))
        for one in project.workflows.values()
    ]
    boxes += [
        Box(one.id, "external", one.id, f"external, {describe_schedule(one.spec)}") for one in project.external.values()
    ]
    labels: dict[tuple[str, str, str], dict[str, None]] = {}
    for plan in (plan for plans in lowered.plans.values() for plan in plans):
        labels.setdefault((plan.upstream.id, plan.workflow.id, "wait"), {})[describe_rule(plan.pair.rule)] = None
    for workflow in project.workflows.values():
        for spec in (step.spec for step in workflow.steps.values()):
            if started := spec.trigger or spec.fan_out:
                labels.setdefault((workflow.id, started.dag, "child"), {})[
                    "triggers" if spec.trigger else "fans out"
                ] = None
    for producer, consumer, uri in _asset_links(project):
        labels.setdefault((producer, consumer, "asset"), {})[uri] = None
    return View(
        boxes,
        [
            Arrow(*ends, "\n".join(texts) if len(texts) < 4 else listing(texts, most=2))
            for ends, texts in labels.items()
        ],
    )


def _asset_links(project: Project) -> list[tuple[str, str, str]]:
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
    dag = lowered.dags[dag_id]
    boxes = {task.id: _box(task) for task in dag.tasks.values() if task.role is not Role.MARKER}
    arrows = [Arrow(one, task.id) for task in dag.tasks.values() if task.id in boxes for one in task.upstream]

    def other(name: str, subtitle: str) -> str:
        # No task id has a slash, so these cannot clash with one.
        boxes.setdefault(f"{name}/{subtitle}", Box(f"{name}/{subtitle}", "other", name, subtitle))
        return f"{name}/{subtitle}"

    for sensor in lowered.sensors[dag_id]:
        awaited = other(sensor.plan.upstream.id, sensor.plan.wait.task or "whole run")
        arrows.append(Arrow(awaited, sensor.id, "wait", describe_rule(sensor.plan.pair.rule)))
    for step in lowered.project.workflows[dag_id].steps.values():
        if started := step.spec.trigger or step.spec.fan_out:
            arrows.append(Arrow(step.id, other(started.dag, "child runs"), "child"))
    # A much-used task has dozens of markers, so those below one task share a box.
    markers: dict[tuple[str, ...], list[Task]] = {}
    for task in (task for task in dag.tasks.values() if task.role is Role.MARKER):
        markers.setdefault(task.upstream, []).append(task)
    for upstream, tasks in markers.items():
        waiting = list(dict.fromkeys(task.subject for task in tasks))
        title = "marker" if len(tasks) == 1 else f"{len(tasks)} markers"
        boxes[tasks[0].id] = Box(tasks[0].id, "generated", title, f"for {listing(waiting, most=2)}", tuple(waiting))
        arrows += [Arrow(one, tasks[0].id) for one in upstream]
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
    return Box(
        task.id, "task" if task.role is Role.OWN else "generated", task.id, subtitle, tuple(filter(None, details))
    )
