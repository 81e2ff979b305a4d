"""Reports a wait or a deadline whose target can be skipped, and which does not say what a skip means."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.compiler.link.summary import is_silent_on_skips
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Note, Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.trigger_rules import SKIPPED, SUCCESS
from dagspec.language.values import Output
from dagspec.model.project import Step, Workflow
from dagspec.targets.catalog.lookup import Catalog


class _SkipCause(NamedTuple):
    """Names the step from which a skip may start: an operator that skips others, or a task expanded over a list."""

    step_id: str
    where: Node
    is_operator: bool
    # A branch operator follows at least one of its children, so a task that joins them runs.
    is_branch: bool = False
    # A short-circuit skips everything below it, whatever the trigger rules.
    ignores_rules: bool = False


def skippable_steps(lowered: LoweredWorkflow, names: Collection[str]) -> dict[str, _SkipCause | None]:
    """Returns those of the named steps that may be skipped. Each has its cause, unless the spec's own keys skip it."""
    if not (names and lowered.dag):
        return {}
    steps, possible = lowered.workflow.steps, Possibilities(lowered.dag)
    causes = _causes(lowered.workflow, lowered.project.catalog)
    by_keys = [name for name in names if name in steps and possible.can_be_skipped(steps[name].sensed_id)]
    return {name: causes[name] for name in names if causes.get(name)} | dict.fromkeys(by_keys)


def report_skippable_targets(waiting: LoweredWorkflow, upstream: LoweredWorkflow, report: Report) -> None:
    plans = [
        plan for plan in waiting.plans if plan.upstream.id == upstream.workflow.id and is_silent_on_skips(plan.wait)
    ]
    skippable = skippable_steps(upstream, {plan.task for plan in plans if plan.task})
    for plan in (plan for plan in plans if plan.task in skippable):
        target, advice = upstream.workflow.steps[plan.task or ""], "add if_skipped: fail, skip or pass"
        if cause := skippable[target.id]:
            message = f"{quoted(plan.name)} may be skipped, and then this wait fails"
            why = "this operator may skip what follows it" if cause.is_operator else "an empty list here skips the task"
            report.add(plan.wait.where.span, "target-may-skip", message, advice, (Note(cause.where.key_span, why),))
            continue
        if target.spec.done_if and plan.upstream.timing.period:
            advice += "; or run: same_period, to wait until any run of the period has built it"
        message = f"{quoted(plan.name)} can be skipped, and this wait does not say what to do in that case"
        notes = (Note(target.spec.where.key_span, "this may be skipped"),)
        report.add(plan.wait.where.span, "skippable-target", message, advice, notes)


def report_skippable_deadlines(lowered: LoweredWorkflow, report: Report) -> None:
    silent = {step.id: spec for step, spec in lowered.workflow.deadlines if step and not spec.has("if_skipped")}
    for name in skippable_steps(lowered, silent):
        message = f"{quoted(name)} can be skipped, and its deadline does not say whether that is a miss"
        report.add(silent[name].where.key_span, "skippable-target", message, "add if_skipped: pass or miss")


def _causes(workflow: Workflow, catalog: Catalog) -> dict[str, _SkipCause | None]:
    """Says for each step why it may end as skipped, if it may."""
    if not any(step.spec.lists or step.spec.operator for step in workflow.steps.values()):
        return {}
    at_start: dict[str | None, _SkipCause | None] = {}
    at_end: dict[str, _SkipCause | None] = {}
    # A branching operator succeeds itself, so what it passes on differs from how it ends.
    passed_on: dict[str, _SkipCause | None] = {}
    for event in workflow.order:
        step = workflow.steps[event.id]
        if step.arms is not None and event.is_end:
            members = [workflow.steps[member] for member in step.members]
            needed = {need.id for member in members for need in member.needs}
            ends = [at_end[member.id] for member in members if member.id not in needed and not member.setups]
            passed_on[step.id] = at_end[step.id] = next(filter(None, ends), None)
            continue
        cause = _cause_from_needs(step, [passed_on[need.id] for need in step.needs]) or at_start.get(step.parent)
        if step.arms is None:
            at_end[step.id] = cause or _cause_from_empty_list(step, workflow)
            passed_on[step.id] = _cause_from_operator(step, catalog) or at_end[step.id]
        else:
            at_start[step.id] = cause or _cause_from_empty_list(step, workflow)
    return at_end


def _cause_from_needs(step: Step, causes_of_needs: list[_SkipCause | None]) -> _SkipCause | None:
    """Returns the cause of a need's skip that gets through the step's trigger rule, if any does."""
    causes = list(filter(None, causes_of_needs))
    if not causes or step.setups:
        return None
    rule = step.trigger_rule
    if not (rule.is_handler or rule.runs_after(SUCCESS, SKIPPED)):
        return causes[0]
    joins_branches = len(causes) > 1 and any(cause.is_branch for cause in causes)
    if not (rule.is_handler or rule.runs_after(SKIPPED)) and len(causes) == len(causes_of_needs) and not joins_branches:
        return causes[0]
    # Whatever its rule, a task is skipped by the operator that is its only need.
    if [need.id for need in step.needs] == [causes[0].step_id] and causes[0].is_operator:
        return causes[0]
    return next((cause for cause in causes if cause.ignores_rules), None)


def _cause_from_empty_list(step: Step, workflow: Workflow) -> _SkipCause | None:
    """Returns a cause if the step is expanded over an `$output`, which may turn out to be an empty list."""
    for name, values in step.spec.lists.items():
        # An expanded task has one result per item, so it is empty only if its own list is.
        if isinstance(values, Output) and not workflow.steps[(step.outputs or {})[values.task]].has_many_outputs:
            return _SkipCause(step.id, step.spec.list_node(name), is_operator=False)
    return None


def _cause_from_operator(step: Step, catalog: Catalog) -> _SkipCause | None:
    """Returns a cause if the step's operator can skip the tasks that follow it."""
    skips = step.spec.operator and catalog.how_it_skips(step.spec.operator.name)
    if not skips:
        return None
    respects_rules = (step.spec.with_ or {}).get("ignore_downstream_trigger_rules") is False
    return _SkipCause(
        step.id,
        step.spec.where.at("operator"),
        is_operator=True,
        is_branch=skips == "branch",
        ignores_rules=skips == "short-circuit" and not respects_rules,
    )
