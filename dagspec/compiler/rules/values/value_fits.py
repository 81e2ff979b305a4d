"""Reports a value whose type does not fit where it goes: a list to go over, a function's argument, or a duration."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from dagspec.analysis.values.durations import NEED_A_UNIT, OF_A_DAG, OF_A_SENSOR, duration_in, durations_of
from dagspec.analysis.values.jinja_usage import whole_expression
from dagspec.analysis.values.scopes import JinjaScope
from dagspec.analysis.values.value_types import NUMBER, ValueType, kinds_of_parameters
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import dag_arguments, default_arguments
from dagspec.compiler.rules.operators.operator_calls import operator_calls
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.conditions import Action, Check
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Output, Value, parts_of
from dagspec.model.project import Step

_SCALARS = ("str", "int", "float", NUMBER, "bool")
_TO_A_LIST = "if the command prints a JSON list, give its task with: {output_processor: {$ref: json.loads}}"
_CONVERSIONS = {"int": "add | int", NUMBER: "add | float", "bool": "compare it, as in == 'true'"}


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    project = lowered.project
    workflow = lowered.workflow
    if workflow.is_broken:
        return
    for step in (step for step in workflow.steps.values() if step.outputs):
        _lint_outputs(step, JinjaScope(project, workflow, step), report)
    for holder, entry in workflow.entries(Holds.FUNCTION) if project.functions else ():
        if isinstance(entry.holder, (Action, Check)):
            _lint_function(entry.holder, JinjaScope(project, workflow, holder), report)
    for step in (step for step in workflow.steps.values() if step.spec.bash and "env" in (step.spec.expand or ())):
        _lint_environments(step, JinjaScope(project, workflow, step), report)
    for call in operator_calls(workflow, project):
        _lint_durations(call.arguments.items(), durations_of(call.name, call.operator), report)
    _lint_durations(dag_arguments(workflow), OF_A_DAG, report)
    _lint_durations(default_arguments(workflow), set(OF_A_SENSOR) - {"timeout"}, report)


def _lint_outputs(step: Step, scope: JinjaScope, report: Report) -> None:
    """Reports an `$output` that is never pushed, or that is used as a list or a mapping and is not one."""
    spec = step.spec
    for name in step.output_names():
        source = scope.workflow.steps.get((step.outputs or {}).get(name.text, ""))
        if source and (source.settings.get("with_") or {}).get("do_xcom_push") is False and not source.spec.python:
            message = f"{quoted(name.text)} has do_xcom_push: false, so it has no output"
            report.add(name.span, "mismatched-value", message, "remove that from its 'with'")
    for items in (*spec.lists.values(), spec.fan_out.over if spec.fan_out else None):
        if isinstance(items, Output) and (given := scope.type_of(items)).kind in _SCALARS:
            source = scope.source_of(items)
            advice = _TO_A_LIST if source and source.spec.bash else "return a list"
            message = f"this needs a list, but {quoted(items.task)} gives {given.in_words}"
            report.add(items.where.span, "mismatched-value", message, advice)
    written = [getattr(entry.holder, entry.key, None) for entry in step.entries if entry.key in {"args", "env", "conf"}]
    for output in (part for part in parts_of(written) if isinstance(part, Output) and part.key):
        if not (source := scope.source_of(output)):
            continue
        kind, key = scope.type_of(replace(output, key=None)).kind, quoted(output.key)
        if source.spec.bash and kind == "str":
            message = f"{quoted(output.task)} gives text, which has no key {key}"
            report.add(output.where.span, "mismatched-value", message, _TO_A_LIST.replace("list", "object"))
        elif source.spec.sql and kind == "list" and not source.has_many_outputs:
            message = f"{quoted(output.task)} gives a list of rows, which has no key {key}"
            advice = f"for one cell, need that task and write {{{{ ti.xcom_pull('{source.task_id}')[0][0] }}}}"
            report.add(output.where.span, "mismatched-value", message, advice)


def _lint_function(caller: Action | Check, scope: JinjaScope, report: Report) -> None:
    """Reports text for an argument that is annotated otherwise, and a scalar for one that takes a collection."""
    assert caller.python
    kinds = kinds_of_parameters(scope.project.functions.get(caller.python.name))
    for name, value, node in _arguments_of(caller, scope) if any(kinds.values()) else ():
        wanted, given = kinds.get(name), scope.type_of(value)
        is_text_for_other = given.kind == "str" and wanted not in {None, "", "str"}
        if wanted and (is_text_for_other or (wanted in {"list", "dict"} and given.kind in _SCALARS)):
            message = (
                f"{quoted(caller.python.name)} takes {ValueType(wanted).in_words} for {quoted(name)}, "
                f"but would get {given.in_words}"
            )
            advice = advice_for_text(value, wanted) if is_text_for_other else ""
            report.add(node.span, "mismatched-value", message, advice)


def advice_for_text(value: Value, wanted: str) -> str:
    """Returns advice for a value that arrives as text where another kind, such as "int", is wanted."""
    if not isinstance(value, str):
        return "a 'bash' task gives text; to read that as JSON, give it with: {output_processor: {$ref: json.loads}}"
    if "{" not in value:
        return "leave out the quotes" if re.fullmatch(r"(?i)[-\d.]+|true|false", value) else ""
    if not whole_expression(value):
        return "Jinja keeps its type only if the whole value is one {{ ... }}"
    return _CONVERSIONS.get(wanted, "")


def _arguments_of(caller: Action | Check, scope: JinjaScope) -> Iterator[tuple[str, Value, Node]]:
    for name, value in (caller.args or {}).items():
        yield name, value, caller.where.at("args", name)
    spec = scope.step.spec if scope.step else None
    for name, items in (spec.expand or {}).items() if spec and spec is caller else ():
        if isinstance(items, list):
            yield from ((name, *pair) for pair in zip(items, items_of(caller.where.at("expand", name)), strict=False))


def _lint_environments(step: Step, scope: JinjaScope, report: Report) -> None:
    """Reports an `expand` over `env` whose items are single values, where each has to be a mapping of variables."""
    items = (step.spec.expand or {})["env"]
    types = map(scope.type_of, items) if isinstance(items, list) else [scope.type_of_items(items)]
    if given := next((given for given in types if given.kind in _SCALARS), None):
        message = f"each item for 'env' must be a mapping of variables, but one is {given.in_words}"
        advice = "write [{NAME: a}, {NAME: b}]; or expand a group, and give its task env: {NAME: {$item: ...}}"
        report.add(step.spec.where.at("expand", "env").span, "mismatched-value", message, advice)


def _lint_durations(arguments: Iterable[tuple[str, Node]], names: Collection[str], report: Report) -> None:
    for name, node in arguments:
        needs_a_unit = isinstance(node.value, str) or (node.is_scalar and name in NEED_A_UNIT)
        if name in names and needs_a_unit and "{" not in node.text and duration_in(node.value) is None:
            message = f"{quoted(name)} is a duration, but this is {node.describe()}"
            report.add(node.span, "invalid-duration", message, "write, for example, 90s, 15m or 1h30m")
