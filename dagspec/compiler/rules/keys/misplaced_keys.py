"""Reports keys of the language that a wrong indent has turned into the name of a task, a case or a requirement.

Any name is allowed, so a name alone proves little: what stands under it and beside it must fit the key as well.
A name in quotes is always taken as meant.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.conditions import Check, Fetch
from dagspec.language.spec.indents import UNLIKELY_NAMES, where_it_goes
from dagspec.language.spec.model import keys_of
from dagspec.language.spec.task import Defaults
from dagspec.language.spec.task_keys import ACTIONS
from dagspec.language.spec.task_settings import CALLBACK_KEYS, SETTING_ARGUMENTS
from dagspec.language.spec.walk import Entry, Holds
from dagspec.model.project import Step, Workflow

_HOLDING_ARGUMENTS = frozenset(["args", "conf", "env", "expand", "inputs", "params"])
_NEVER_ARGUMENTS = frozenset(["allow_failure", "done_if", "needs", "teardown_for", "waits_for"])
_SETTINGS = frozenset([*SETTING_ARGUMENTS, "trigger_rule"])
# A switch may well have a case 'serial', and a list of tables a member 'tasks'.
_NEVER_VALUES = UNLIKELY_NAMES - {"cases", "retries", "serial", "tasks", "use"}
_ADVICE_FOR_CASES = {
    "else": "for every other value, write 'default'",
    "defaults": "indent it like 'switch', or write 'default' for every other value",
}
_TASK_NAME_SUSPECTS = UNLIKELY_NAMES | CALLBACK_KEYS | _HOLDING_ARGUMENTS | {"default", "wait_until"}


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    # A task that was refused may be what needs a suspect, or what stands before it.
    if workflow.is_broken:
        return
    _lint_task_names(workflow, report)
    _lint_params(workflow, report)
    for step in workflow.steps.values():
        if step.spec.cases:
            _lint_cases(step, report)
        if step.spec.requires:
            _lint_requirements(step, report)
        if step.spec.for_each:
            _lint_members(step, workflow, report)
    _lint_arguments(workflow, report)


def _report(node: Node, role: str, report: Report, advice: str = "") -> None:
    """Reports the node's key as misplaced, unless it is in quotes. `role` says what it has become instead."""
    if node.key and node.key.plain:
        name = node.key.plain
        advice = advice or where_it_goes(name)
        message = f"{quoted(name)} is a key of the language, but here it is {role}"
        report.add(node.key_span, "misplaced-key", message, f"{advice}; if the name is meant, put it in quotes")


def _lint_task_names(workflow: Workflow, report: Report) -> None:
    """Reports tasks that look like a misplaced key. A task that another one needs is taken as meant."""
    suspects = []
    last_in_arm: dict[tuple[str | None, str], Step] = {}
    for step in workflow.steps.values():
        name, arm = step.id.rpartition(".")[2], (step.parent, step.arm)
        if name in _TASK_NAME_SUSPECTS and _task_is_a_key(name, step, last_in_arm.get(arm), workflow):
            suspects.append(step)
        last_in_arm[arm] = step
    needed = {need.id for step in workflow.steps.values() for need in step.needs} if suspects else set()
    for step in suspects:
        if step.id not in needed:
            _report(step.spec.where, "the name of a task", report)


def _task_is_a_key(name: str, step: Step, before: Step | None, workflow: Workflow) -> bool:
    """Tells whether a step with a suspect name is probably a key. `before` is the step above it in the same arm."""
    keys = list(step.spec.where.value or ())
    parent = workflow.steps.get(step.parent or "")
    if parent and parent.spec.for_each:
        return False
    if name == "default":
        return bool(parent and parent.spec.cases and "default" not in parent.spec.cases and not keys)
    if name == "wait_until":
        return _fits(keys, keys_of(Check)) and before is not None and _does_nothing(before)
    return _value_fits_key(name, keys)


def _does_nothing(step: Step) -> bool:
    return ACTIONS.keys().isdisjoint(step.spec.where.value or ())


def _value_fits_key(name: str, keys: list[str]) -> bool:
    """Tells whether a task with these keys would also be a sensible value of the key `name`."""
    if name in {"else", "with"} or not keys:
        return name in UNLIKELY_NAMES
    if name in {"done_if", "if"}:
        return _fits(keys, keys_of(Check))
    if name in CALLBACK_KEYS:
        return _fits(keys, ("python", "args"))
    if name == "defaults":
        return _fits(keys, keys_of(Defaults))
    return {*ACTIONS, "needs", "waits_for"}.isdisjoint(keys)


def _fits(keys: Collection[str], allowed: Collection[str]) -> bool:
    """Tells whether there are keys and all of them are allowed."""
    return bool(keys) and all(key in allowed for key in keys)


def _lint_params(workflow: Workflow, report: Report) -> None:
    follows_an_empty_param = False
    for name, node in items_of_mapping(workflow.spec.where.get("params")):
        if name in {"schedule", "catchup", "max_active_runs"} and not workflow.spec.has(name):
            _report(node, "the name of a param", report)
        elif name in {"type", "default"} and follows_an_empty_param:
            _report(node, "the name of a param", report, "indent it under the param that it describes")
        else:
            follows_an_empty_param = node.plain == ""


def _lint_cases(step: Step, report: Report) -> None:
    for name, case in items_of_mapping(step.spec.where.get("cases")):
        if name in _ADVICE_FOR_CASES or name in _NEVER_VALUES:
            _report(case, "one value of the switch", report, _ADVICE_FOR_CASES.get(name, ""))


def _lint_requirements(step: Step, report: Report) -> None:
    before = None
    for name, requirement in (step.spec.requires or {}).items():
        keys = requirement.where.value or ()
        if name == "fetch":
            is_a_key = bool(before and not before.fetch and _fits(keys, keys_of(Fetch)))
        elif name == "when":
            is_a_key = bool(before and before.fetch and not before.fetch.when)
        elif name in CALLBACK_KEYS:
            is_a_key = _fits(keys, ("python", "args"))
        else:
            is_a_key = name in {"done_if", "if", "not"} or (name == "wait_until" and _does_nothing(step))
        if is_a_key:
            _report(requirement.where, "the name of a requirement", report)
        before = requirement


def _lint_members(step: Step, workflow: Workflow, report: Report) -> None:
    for name, member in items_of_mapping(step.spec.where.get("for_each")):
        made = workflow.steps.get(f"{step.id}.{name}")
        is_an_action = name in {*ACTIONS, "use"} and made is not None and _does_nothing(made)
        is_a_flag = name == "serial" and member.as_boolean is not None
        if name in _NEVER_VALUES or is_an_action or is_a_flag:
            _report(member, "a member of 'for_each'", report, "indent it like 'for_each'")


def _lint_arguments(workflow: Workflow, report: Report) -> None:
    for _, entry in workflow.entries(Holds.JINJA):
        if entry.key not in {"env", "args", "with"}:
            continue
        for name, node in items_of_mapping(entry.node):
            if name in _NEVER_ARGUMENTS or (entry.key == "env" and _is_a_setting(name, entry)):
                _report(node, f"an entry of {quoted(entry.key)}", report, f"indent it like {quoted(entry.key)}")


def _is_a_setting(name: str, env: Entry) -> bool:
    """Tells whether a variable has the name of a task's setting, and no command beside it reads that variable."""
    command = getattr(env.holder, "bash", None) or ""
    return name in _SETTINGS and not re.search(rf"\$\{{?{name}\b", command)
