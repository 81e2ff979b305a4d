"""Reports trigger rules that would not count what their author expects, or that keep the DAG from loading."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Note, Report, listing, quoted
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Dag
from dagspec.model.project import Step, Workflow, enclosing_steps

# For each rule that counts upstream tasks: what it does after a group, and the rule that was probably meant.
_COUNTING_RULES = {
    TriggerRule.ONE_SUCCESS: ("counts it only if every task in it succeeds", TriggerRule.ALL_DONE),
    TriggerRule.ALL_FAILED: ("counts it as soon as one member has failed", TriggerRule.ONE_FAILED),
    TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS: ("skips this if a single member is skipped", TriggerRule.NONE_FAILED),
    TriggerRule.ALL_DONE_MIN_ONE_SUCCESS: ("counts it only if every task in it succeeds", TriggerRule.ALL_DONE),
    TriggerRule.ONE_DONE: ("waits for every member", TriggerRule.ALL_DONE),
    TriggerRule.ALL_SKIPPED: ("counts it as soon as one member is skipped", TriggerRule.NONE_FAILED),
}
# The other rules are the usual way to join several groups of which only some run.
_ALSO_AMONG_SEVERAL_NEEDS = (TriggerRule.ONE_SUCCESS, TriggerRule.ALL_FAILED)
_MEANINGS = {
    TriggerRule.ALL_DONE: "to run however they end",
    TriggerRule.ONE_FAILED: "to run if any fails",
    TriggerRule.NONE_FAILED: "to run unless one fails",
}
_ALLOWED_WITH_FAIL_FAST = (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS)


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    for step in workflow.steps.values():
        if step.settings and step.trigger_rule in _COUNTING_RULES and not workflow.is_broken:
            _lint_rule_after_group(step, workflow, report)
    name = lowered.project.target.lacks_dag_arguments.get("fail_fast", "fail_fast")
    fails_fast = (workflow.spec.with_ or {}).get(name)
    # What a $ref or an $object gives is not known here.
    if lowered.dag and fails_fast and isinstance(fails_fast, (int, str)):
        _lint_fail_fast(name, lowered.dag, workflow, report)


def _lint_rule_after_group(step: Step, workflow: Workflow, report: Report) -> None:
    """Reports a rule such as `one_success` after a group or an expanded task, whose members it cannot count.

    To a rule, each of those is one upstream task: failed if any member failed, or else skipped if any was skipped.
    """
    needs = next((level.needs for level in (step, *enclosing_steps(step, workflow.steps)) if level.needs), ())
    needed = [workflow.steps[need_id] for need_id in dict.fromkeys(need.id for need in needs)]
    if len(needed) > 1 and step.trigger_rule not in _ALSO_AMONG_SEVERAL_NEEDS:
        return
    is_suspect = _has_several_members if len(needed) == 1 else _has_several_ends
    suspect = next((need for need in needed if is_suspect(need, workflow)), None)
    if suspect is None:
        return
    effect, meant_rule = _COUNTING_RULES[step.trigger_rule]
    kind = "the group" if suspect.is_group_or_branch else "the expanded task"
    message = f"{kind} {quoted(suspect.id)} counts as one upstream task, so {quoted(step.trigger_rule)} {effect}"
    advice = f"write {meant_rule} {_MEANINGS[meant_rule]}"
    if suspect.members and not suspect.spec.lists:
        advice = f"to count the members, list {listing(map(quoted, suspect.members))} under 'needs'; or {advice}"
    # A rule that counts makes no sense for one need. Among several, it may well be meant to count whole groups.
    code = "rule-after-group" if len(needed) == 1 else "counted-as-one"
    report.add(step.spec.where.at("trigger_rule").span, code, message, advice)


def _has_several_members(step: Step, workflow: Workflow) -> bool:
    if step.spec.tasks is None or step.spec.lists:
        return bool(step.spec.lists)
    return len(step.members) > 1 or any(_has_several_members(workflow.steps[name], workflow) for name in step.members)


def _has_several_ends(step: Step, workflow: Workflow) -> bool:
    """Tells whether the step is an expanded task, or a group that ends in more than one task.

    A group that ends in one task is a single piece of work, which is sensibly counted as one among others.
    """
    if step.spec.tasks is None or step.spec.lists:
        return bool(step.spec.lists)
    members = [workflow.steps[name] for name in step.members]
    needed = {need.id for member in members for need in member.needs}
    ends = [member for member in members if member.id not in needed]
    return len(ends) > 1 or any(_has_several_ends(end, workflow) for end in ends)


def _lint_fail_fast(name: str, dag: Dag, workflow: Workflow, report: Report) -> None:
    """Reports any trigger rule in a DAG that fails fast. Airflow refuses those that dagspec writes too."""
    task = next((task for task in dag.tasks.values() if task.trigger_rule not in _ALLOWED_WITH_FAIL_FAST), None)
    if task is None:
        return
    message = f"with {quoted(name)}, Airflow refuses to load a DAG in which any task has a trigger rule"
    advice = f"remove {quoted(name)}"
    step = workflow.steps.get(task.step)
    if step and step.trigger_rule != TriggerRule.ALL_SUCCESS:
        advice += ", or the rule"
        note = Note(step.spec.where.at("trigger_rule").key_span, f"this has the rule {quoted(step.trigger_rule)}")
    else:
        advice += f"; dagspec needs the rule {quoted(task.trigger_rule)} on the generated task {quoted(task.id)}"
        note = Note(task.origin.key_span, "that task is generated for this")
    notes = (note,) if step else ()
    report.add(workflow.spec.where.at("with", name).key_span, "argument-conflict", message, advice, notes)
