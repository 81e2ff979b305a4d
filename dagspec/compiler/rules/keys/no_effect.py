"""Reports keys that are valid where they stand, but change nothing there.

A defaults file or a template serves many workflows, so its keys may have no effect in some. They are not reported.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.conditions import Action
from dagspec.language.spec.project_settings import External
from dagspec.language.spec.schedule import TimedSpec
from dagspec.language.spec.task import Defaults
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.project import Step, Workflow, enclosing_steps


class _IdleKey(NamedTuple):
    """Names a key that would have no effect in the mapping `holder`, whether or not it is written there."""

    holder: Node
    key: str
    reason: str
    advice: str


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    if not workflow.is_broken:
        _report(_idle_in_workflow(workflow), report)
        _lint_rules_without_needs(workflow, report)


def lint_external(external: External, report: Report) -> None:
    if external.is_sound:
        _report(_idle_in_timing(external), report)


def _lint_rules_without_needs(workflow: Workflow, report: Report) -> None:
    """Reports a task that relies on its trigger rule, as with `one_failed`, but has no `needs` for it to look at."""
    for step in workflow.steps.values():
        spec = step.spec
        if _relies_on_trigger_rule(step) and not (spec.needs or _has_needs(step, workflow)):
            message = f"{quoted(spec.trigger_rule.value)} looks only at 'needs', and {quoted(step.id)} has none"
            advice = "add the 'needs' that it should look at; without any it runs at once, in every run"
            if spec.waits_for:
                advice = "a rule does not apply to waits: give the wait 'if_failed' or 'if_skipped'"
            report.add(spec.where.at("trigger_rule").key_span, "rule-without-needs", message, advice)


def _relies_on_trigger_rule(step: Step) -> bool:
    # A template's rule beside a wait may be there for the uses that have needs.
    is_for_waits = bool(step.spec.waits_for) and not step.spec.where.source.via
    return step.spec.trigger_rule.is_handler or (is_for_waits and step.spec.trigger_rule != TriggerRule.ALL_SUCCESS)


def _report(idle_keys: Iterable[_IdleKey], report: Report) -> None:
    """Reports those of the keys that are really written, and that are not shared with other places."""
    for holder, key, reason, advice in idle_keys:
        node = holder.get(key)
        if node and not _is_shared(node, holder):
            report.add(node.key_span, "no-effect", f"{quoted(key)} has no effect, because {reason}", advice)


def _is_shared(node: Node, holder: Node) -> bool:
    """Tells whether the key comes from a defaults file, from a template, or by `<<` from an anchor further up."""
    return bool(node.key_span.source.via) or node.key_span.line <= holder.start.line


def _idle_in_workflow(workflow: Workflow) -> Iterator[_IdleKey]:
    spec = workflow.spec
    yield from _idle_in_timing(spec)
    if not (spec.schedule.is_set or spec.start or spec.end or spec.period):
        reason = "there is no schedule, date or period"
        yield _IdleKey(spec.where, "timezone", reason, "add a 'schedule', or remove it")
    # What is idle now may be there for a disabled step.
    if workflow.disabled:
        return
    if spec.period and not workflow.can_be_overdue:
        reason = "it only makes an unmet requirement fail, and no task has 'requires'"
        yield _IdleKey(spec.period.where, "overdue_after", reason, "add the 'requires', or remove it")
    if spec.defaults:
        yield from _idle_in_defaults(spec.defaults, list(workflow.steps.values()))
    for step in workflow.steps.values():
        yield from _idle_in_step(step, workflow)


def _idle_in_timing(spec: TimedSpec) -> Iterator[_IdleKey]:
    schedule = spec.schedule
    if schedule.repeats:
        return
    if schedule.timetable:
        for key in ("timetable", "was"):
            yield _IdleKey(spec.where, key, "the schedule is a timetable of its own", "remove it")
        return
    if schedule.once:
        reason = "there is only one run"
    elif schedule.assets:
        reason = "only assets start the runs"
    else:
        reason = "there is no 'schedule'"
    for key in ("timetable", "catchup", "was"):
        yield _IdleKey(spec.where, key, reason, "schedule it by a cron or by {every: ...}, or remove the key")


def _idle_in_step(step: Step, workflow: Workflow) -> Iterator[_IdleKey]:
    spec = step.spec
    has_rule = spec.trigger_rule != TriggerRule.ALL_SUCCESS
    if has_rule and not (_has_needs(step, workflow) or _relies_on_trigger_rule(step)):
        advice = "add the 'needs' that it should look at, or remove it"
        yield _IdleKey(spec.where, "trigger_rule", "there are no needs to look at", advice)
    if spec.retries == 0:
        for key in ("retry_delay", "on_retry"):
            yield _IdleKey(spec.where, key, "'retries' is 0", "allow a retry, or remove it")
    if spec.defaults:
        inside = [step]
        for container in inside:
            inside += [workflow.steps[member] for member in container.members]
        yield from _idle_in_defaults(spec.defaults, inside)


def _has_needs(step: Step, workflow: Workflow) -> bool:
    """Tells whether the step, or a group around it, comes after anything that a trigger rule could look at."""
    # With `serial`, the one written rule has needs in every member but the first.
    levels = [step, *enclosing_steps(step, workflow.steps)]
    return any(level.needs or level.setups or level.spec.serial for level in levels)


def _idle_in_defaults(defaults: Defaults, steps: list[Step]) -> Iterator[_IdleKey]:
    actions = {entry.key for step in steps for entry in step.entries if isinstance(entry.holder, Action)}
    for key, action in (("env", "bash"), ("conn", "sql")):
        if defaults.has(key) and action not in actions:
            reason = f"it goes only to {quoted(action)} tasks, and there is none here"
            yield _IdleKey(defaults.where, key, reason, "write it on the check or under the 'with' that needs it")
    for name, argument in SETTING_ARGUMENTS.items():
        if defaults.has(name) and argument in (defaults.with_ or ()):
            reason = f"{quoted(name)} beside 'with' wins"
            yield _IdleKey(defaults.where.at("with"), argument, reason, "keep one of the two")
