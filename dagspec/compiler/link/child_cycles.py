"""Reports workflows that start each other, or themselves, in a cycle.

A cycle with a way out is recursion, and is left alone unless its runs would lack a slot.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from dagspec.compiler.resolve.order import events_before
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.assets import Assets
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Value
from dagspec.model.project import Step, StepEvent, Workflow
from dagspec.support.ordering import in_order, reachable


class _ChildStart(NamedTuple):
    """Holds a step that starts runs of `child`."""

    workflow: Workflow
    step: Step
    child: str
    where: Node
    is_by_asset: bool = False


def report_child_cycles(workflows: list[Workflow], report: Report) -> None:
    on_assets = [workflow for workflow in workflows if workflow.spec.schedule.assets]
    starts = [
        _ChildStart(workflow, step, started.dag, started.where.at("dag"))
        for workflow in workflows
        for step in workflow.steps.values()
        if (started := step.spec.child_runs)
    ]
    all_starts = [*starts, *_starts_by_assets(workflows, on_assets)]
    unconditional = [
        start for start in all_starts if not any(map(is_conditional, steps_before(start.step.id, start.workflow)))
    ]
    endless = _cycles(unconditional)
    for cycle in endless:
        _report_endless(cycle, report)
    reported = {start.workflow.id for cycle in endless for start in cycle}
    for cycle in _cycles([start for start in starts if waits_for_child(start.step)]):
        if reported.isdisjoint(start.workflow.id for start in cycle):
            _lint_run_slots(cycle, report)


def _lint_run_slots(cycle: list[_ChildStart], report: Report) -> None:
    """Reports a cycle of waiting parents in which some workflow allows only one run at a time."""
    single_slot = next((start.workflow for start in cycle if run_slots(start.workflow) == 1), None)
    if single_slot:
        story = _describe_cycle(cycle)
        message = f"{story}, but the one run slot of {quoted(single_slot.id)} is held by the run that waits"
        advice = f"raise max_active_runs of {quoted(single_slot.id)}, or start the child without waiting"
        report.add(cycle[-1].where.span, "possible-deadlock", message, advice)


def _starts_by_assets(producers: list[Workflow], consumers: list[Workflow]) -> Iterator[_ChildStart]:
    """Yields the steps whose assets are by themselves enough to start another workflow, or their own."""
    for workflow in producers:
        for step in (step for step in workflow.steps.values() if step.spec.produces):
            for consumer in consumers:
                if _is_met_by(consumer.spec.schedule.assets, step.spec.produces):
                    yield _ChildStart(workflow, step, consumer.id, step.spec.where.at("produces"), is_by_asset=True)


def _is_met_by(condition: Value, updated: tuple[Value, ...]) -> bool:
    """Tells whether updating these assets is enough for an asset condition."""
    if not isinstance(condition, Assets):
        return condition in updated
    members = [_is_met_by(member, updated) for member in condition.members]
    return all(members) if condition.quantifier == "all" else any(members)


def _cycles(starts: list[_ChildStart]) -> list[list[_ChildStart]]:
    """Returns the cycles that these starts form, each as the starts along it."""
    by_parent: dict[str, dict[str, _ChildStart]] = {}
    for start in starts:
        by_parent.setdefault(start.workflow.id, {}).setdefault(start.child, start)
    _, found = in_order(by_parent, lambda dag_id: by_parent.get(dag_id, {}))
    return [
        [by_parent[parent][child] for parent, child in zip(cycle, [*cycle[1:], cycle[0]], strict=True)]
        for cycle in found
    ]


def _report_endless(cycle: list[_ChildStart], report: Report) -> None:
    """Reports a cycle without a way out: as a deadlock if every run surely waits for the next, or else as endless."""
    span, advice = cycle[-1].where.span, "put one of these tasks under an 'if' that ends the chain"
    # A task that runs first could end the chain by skipping itself.
    can_end = any(step.needs for start in cycle for step in steps_before(start.step.id, start.workflow))
    story = _describe_cycle(cycle)
    if not can_end and all(waits_for_child(start.step) and not start.is_by_asset for start in cycle):
        report.add(span, "deadlock", f"{story}, and each waits for the next, so no run can succeed", advice)
    else:
        report.add(span, "endless-runs", f"{story}, and no condition ever ends that", advice)


def _describe_cycle(cycle: list[_ChildStart]) -> str:
    if len(cycle) == 1:
        return f"{quoted(cycle[0].child)} starts itself"
    return f"{quoted(cycle[0].workflow.id)} starts {', which starts '.join(quoted(start.child) for start in cycle)}"


def waits_for_child(step: Step) -> bool:
    """Tells whether the step starts child runs and waits for them to end."""
    return bool(step.spec.fan_out or (step.spec.trigger and step.spec.trigger.wait))


def steps_before(step_id: str, workflow: Workflow) -> list[Step]:
    """Returns the step and all that must have begun before it can end, any of which could keep it from running."""
    events = reachable([StepEvent(step_id, True)], partial(events_before, steps=workflow.steps))
    return [workflow.steps[event.id] for event in events]


def is_conditional(step: Step) -> bool:
    """Tells whether the spec itself gives a way for this step, or for what follows it, not to run."""
    spec = step.spec
    has_check = spec.if_ or spec.switch or spec.done_if or spec.requires
    may_be_empty = spec.lists or (spec.fan_out and not (isinstance(spec.fan_out.over, list) and spec.fan_out.over))
    wait_may_skip = any(
        "skip" in (wait.if_failed, wait.if_skipped, wait.if_none, wait.if_timed_out) for wait in spec.waits_for
    )
    has_trigger_rule = step.trigger_rule != TriggerRule.ALL_SUCCESS
    return bool(has_check or may_be_empty or wait_may_skip or spec.operator or spec.group or has_trigger_rule)


def run_slots(workflow: Workflow) -> int | None:
    """Returns how many runs may be under way at once, or None if Airflow's configuration decides."""
    written = workflow.spec.max_active_runs or (workflow.spec.with_ or {}).get("max_active_runs")
    if isinstance(written, int) and written > 0:
        return written
    return 1 if workflow.spec.period and written is None else None
