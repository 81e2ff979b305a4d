"""Reports workflows that start each other, or themselves, in a circle.

A circle with a way out is recursion, and is left alone unless its runs would lack a slot.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.rules.blockers import is_conditional, run_slots, steps_before, waits_for_child
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.assets import Assets
from dagspec.language.values import Value
from dagspec.model.project import Step, Workflow
from dagspec.support.ordering import in_order


class _Start(NamedTuple):
    """Holds a step that starts runs of `child`."""

    workflow: Workflow
    step: Step
    child: str
    where: Node
    is_by_asset: bool = False

    def steps_involved(self) -> list[Step]:
        """Returns the step and all steps that come before it, any of which could keep it from running."""
        return [self.workflow.steps[name] for name in steps_before(self.step.id, self.workflow)]


def lint(lowered: LoweredProject, report: Report) -> None:
    workflows = [lowered.project.workflows[dag_id] for dag_id in lowered.dags]
    on_assets = [workflow for workflow in workflows if workflow.spec.schedule.assets]
    # Only a workflow that another can start can be on a circle.
    children = [
        workflow
        for workflow in workflows
        if workflow.id in lowered.project.child_dag_ids or workflow.spec.schedule.assets
    ]
    starts = [
        _Start(workflow, step, started.dag, started.where.at("dag"))
        for workflow in children
        for step in workflow.steps.values()
        if (started := step.spec.trigger or step.spec.fan_out)
    ]
    all_starts = [*starts, *_starts_by_assets(children, on_assets)]
    unconditional = [start for start in all_starts if not any(map(is_conditional, start.steps_involved()))]
    endless = _circles(unconditional)
    for circle in endless:
        _report_endless(circle, report)
    reported = {start.workflow.id for circle in endless for start in circle}
    for circle in _circles([start for start in starts if waits_for_child(start.step)]):
        if reported.isdisjoint(start.workflow.id for start in circle):
            _lint_run_slots(circle, report)


def _lint_run_slots(circle: list[_Start], report: Report) -> None:
    """Reports a circle of waiting parents in which some workflow allows only one run at a time."""
    crowded = next((start.workflow for start in circle if run_slots(start.workflow) == 1), None)
    if crowded:
        story = _describe_circle(circle)
        message = f"{story}, but the one run slot of {quoted(crowded.id)} is held by the run that waits"
        advice = f"raise max_active_runs of {quoted(crowded.id)}, or start the child without waiting"
        report.add(circle[-1].where.span, "possible-deadlock", message, advice)


def _starts_by_assets(producers: list[Workflow], consumers: list[Workflow]) -> Iterator[_Start]:
    """Yields the steps whose assets are by themselves enough to start another workflow, or their own."""
    for workflow in producers:
        for step in (step for step in workflow.steps.values() if step.spec.produces):
            for consumer in consumers:
                if _is_met_by(consumer.spec.schedule.assets, step.spec.produces):
                    yield _Start(workflow, step, consumer.id, step.spec.where.at("produces"), is_by_asset=True)


def _is_met_by(condition: Value, updated: tuple[Value, ...]) -> bool:
    """Tells whether updating these assets is enough for an asset condition."""
    if not isinstance(condition, Assets):
        return condition in updated
    members = [_is_met_by(member, updated) for member in condition.members]
    return all(members) if condition.quantifier == "all" else any(members)


def _circles(starts: list[_Start]) -> list[list[_Start]]:
    """Returns the circles that these starts form, each as the starts along it."""
    by_parent: dict[str, dict[str, _Start]] = {}
    for start in starts:
        by_parent.setdefault(start.workflow.id, {}).setdefault(start.child, start)
    _, cycles = in_order(by_parent, lambda dag_id: by_parent.get(dag_id, {}))
    return [
        [by_parent[parent][child] for parent, child in zip(cycle, [*cycle[1:], cycle[0]], strict=True)]
        for cycle in cycles
    ]


def _report_endless(circle: list[_Start], report: Report) -> None:
    """Reports a circle without a way out: as a deadlock if every run surely waits for the next, or else as endless."""
    span, advice = circle[-1].where.span, "put one of these tasks under an 'if' that ends the chain"
    # A task that runs first could end the chain by skipping itself.
    can_end = any(step.needs for start in circle for step in start.steps_involved())
    story = _describe_circle(circle)
    if not can_end and all(waits_for_child(start.step) and not start.is_by_asset for start in circle):
        report.add(span, "deadlock", f"{story}, and each waits for the next, so no run can succeed", advice)
    else:
        report.add(span, "endless-runs", f"{story}, and no condition ends that", advice)


def _describe_circle(circle: list[_Start]) -> str:
    if len(circle) == 1:
        return f"{quoted(circle[0].child)} starts itself"
    return f"{quoted(circle[0].workflow.id)} starts {', which starts '.join(quoted(start.child) for start in circle)}"
