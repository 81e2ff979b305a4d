"""Draws the DAGs of a project, with the waits, child runs and assets between them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from dagspec.analysis.schedules.describe import describe_rule, describe_schedule
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import listing
from dagspec.language.spec.assets import Assets
from dagspec.language.spec.schedule import TimedSpec
from dagspec.language.values import Value
from dagspec.model.assets import asset_name, asset_names, asset_uses
from dagspec.model.project import Project
from dagspec.tools.graph.dependencies import Dependencies
from dagspec.tools.graph.drawing import Arrow, Box, Detail, Drawing


def project_view(lowered: LoweredProject) -> Drawing:
    """Returns a box for each DAG, and arrows for the waits, child runs and assets between them."""
    return Drawing(_dag_boxes(lowered.project), _arrows_between_dags(lowered))


def reach_of(dag_id: str, lowered: LoweredProject, *, upstream: bool, downstream: bool) -> Drawing:
    """Returns the part of the project's view that is upstream of the DAG, downstream of it, or either."""
    project, dependencies, kept = project_view(lowered), Dependencies(lowered), {dag_id}
    if downstream:
        kept.update(distances_from(dag_id, project, dependencies, "downstream"))
    if upstream:
        kept.update(distances_from(dag_id, project, dependencies, "upstream"))
    return Drawing(
        [box for box in project.boxes if box.id in kept],
        [arrow for arrow in project.arrows if arrow.source in kept and arrow.target in kept],
    )


def distances_from(
    dag_id: str, project: Drawing, dependencies: Dependencies, direction: Literal["upstream", "downstream"]
) -> dict[str, int]:
    """Returns the other DAGs in a direction, nearest first, each with the number of arrows to it.

    A child DAG is also upstream of a parent that waits for it, although the arrow points from parent to child.
    """
    pairs = [(arrow.source, arrow.target) for arrow in project.arrows]
    from_children = [(arrow.target, arrow.source) for arrow in project.arrows if arrow.kind == "child"]
    if direction == "upstream":
        pairs, from_children = ([(far, near) for near, far in listed] for listed in (pairs, from_children))
    distances = _steps_from(dag_id, pairs)
    if from_children:
        spread = dependencies.downstream_of if direction == "downstream" else dependencies.upstream_of
        reached = {*distances, *(point.dag for point in spread(dependencies.points_of(dag_id)))}
        distances = _steps_from(dag_id, [(near, far) for near, far in pairs + from_children if far in reached])
    return distances


def _steps_from(dag_id: str, pairs: Iterable[tuple[str, str]]) -> dict[str, int]:
    following: dict[str, list[str]] = {}
    for near, far in pairs:
        following.setdefault(near, []).append(far)
    distances, reached = {dag_id: 0}, [dag_id]
    for near in reached:
        for far in following.get(near, ()):
            if far not in distances:
                distances[far] = distances[near] + 1
                reached.append(far)
    del distances[dag_id]
    return distances


def _schedule_in_brief(spec: TimedSpec) -> str:
    return describe_schedule(spec, condition_in_brief(spec.schedule.assets) if spec.schedule.assets else "")


def _dag_boxes(project: Project) -> list[Box]:
    boxes = []
    for workflow in project.workflows.values():
        spec = workflow.spec
        facts = {
            "Starts after updates of": _condition_in_full(spec.schedule.assets) if spec.schedule.assets else None,
            "Description": spec.description,
            "Owner": spec.owner,
            "Written in": workflow.file,
        }
        details = tuple(Detail(heading, text) for heading, text in facts.items() if text)
        boxes.append(Box(workflow.id, "dag", workflow.id, _schedule_in_brief(spec), details=details))
    for external in project.external.values():
        subtitle = f"external, {_schedule_in_brief(external.spec)}"
        boxes.append(Box(external.id, "external", external.id, subtitle))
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
            if started := step.spec.child_runs:
                waits = " and waits" if step.spec.trigger and step.spec.trigger.wait else ""
                link(workflow.id, started.dag, "child", f"triggers{waits}" if step.spec.trigger else "fans out")
    uses = asset_uses(lowered.project)
    for consumer, names in uses.starting.items():
        for name in names:
            for producer, _ in uses.producers.get(name, ()):
                link(producer, consumer, "asset", name)
    return [
        Arrow(source, target, kind, "\n".join(texts) if len(texts) < 4 else listing(texts, most=2))
        for (source, target, kind), texts in labels.items()
    ]


def condition_in_brief(condition: Assets) -> str:
    """Returns a few words for a box, such as "any of 2 assets"."""
    count = len(set(asset_names(condition)))
    if count == 1:
        return "1 asset"
    quantifiers = _quantifiers(condition)
    return f"{quantifiers.pop() if len(quantifiers) == 1 else 'some'} of {count} assets"


def _condition_in_full(condition: Value) -> str:
    """Returns the whole condition, such as "a and (b or c)"."""
    if not isinstance(condition, Assets):
        return asset_name(condition)
    parts = (
        f"({_condition_in_full(member)})" if isinstance(member, Assets) else asset_name(member)
        for member in condition.members
    )
    return (" and " if condition.quantifier == "all" else " or ").join(parts)


def _quantifiers(condition: Value) -> set[str]:
    """Returns those of `all` and `any` that join something in the condition."""
    if not isinstance(condition, Assets):
        return set()
    own = {condition.quantifier} if len(condition.members) > 1 else set()
    return own.union(*map(_quantifiers, condition.members))
