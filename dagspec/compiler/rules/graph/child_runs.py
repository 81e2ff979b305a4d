"""Reports a `trigger` or `fan_out` whose child DAG is unknown, or would not get the params that it declares."""

from __future__ import annotations

from contextlib import suppress

from dagspec.analysis.values.scopes import JinjaScope
from dagspec.analysis.values.value_types import DATES, ValueType, of_schema
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.resolve.names import find_dag
from dagspec.compiler.rules.values.value_fits import advice_for_text
from dagspec.diagnostics import Mistake, Note, Report, listing, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.children import FanOutSpec, TriggerSpec
from dagspec.language.spec.model import AlreadyReported
from dagspec.language.values import Item, Output, Value, parts_of
from dagspec.model.interface import Interface

# Conf keys that dagspec's own tasks read.
_FLAGS = ("force", "skip_waits")
_NUMBERS = frozenset(["integer", "number"])


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    for step in workflow.steps.values():
        started = step.spec.child_runs
        if started and started.is_sound:
            try:
                with suppress(AlreadyReported):
                    _lint_child(started, JinjaScope(lowered.project, workflow, step), report)
            except Mistake as mistake:
                report.record(mistake)


def _lint_child(started: TriggerSpec | FanOutSpec, scope: JinjaScope, report: Report) -> None:
    """Raises a mistake if the child is unknown or has an `end`, and otherwise lints its params."""
    child = find_dag(scope.project.dags, started.dag, started.where.at("dag"), scope.workflow)
    if child.has_end:
        message = f"{quoted(child.id)} has an 'end', after which its runs succeed without running any task"
        raise Mistake(started.where.at("dag").span, "invalid-value", message)
    if not (child.is_external or child.is_broken):
        _lint_params(started, child, scope, report)


def _lint_params(started: TriggerSpec | FanOutSpec, child: Interface, scope: JinjaScope, report: Report) -> None:
    """Reports params that the child does not declare, values that it would refuse, and params that it misses."""
    params = child.params
    given: dict[str, tuple[Node, list[Value]]] = {
        name: (started.where.at("conf", name), [value]) for name, value in (started.conf or {}).items()
    }
    if isinstance(started, FanOutSpec):
        named_at = started.where.at("as" if started.has("as") else "dag").under(None)
        given[started.as_] = (named_at, started.over if isinstance(started.over, list) else [])
    for name, (where, values) in given.items():
        if name not in params and name not in _FLAGS:
            advice = suggest(name, params) or f"declare it under 'params' in {quoted(child.id)}"
            report.add(where.key_span, "unknown-param", f"{quoted(child.id)} has no param {quoted(name)}", advice)
        elif name in params and not scope.workflow.is_broken:
            _lint_values(name, values, where, child, report)
            if name in (started.conf or ()) and not _is_known_at_build_time(values[0]):
                _lint_type(name, values[0], scope.type_of(values[0]), where, child, report)
            elif isinstance(started, FanOutSpec) and name == started.as_ and isinstance(started.over, Output):
                _lint_type(name, started.over, scope.type_of_items(started.over), where, child, report)
    is_misnamed = any(name not in params and name not in _FLAGS for name in given)
    for name, param in params.items():
        if "default" not in param.schema and name not in given and not is_misnamed:
            message = f"{quoted(child.id)} needs the param {quoted(name)}, which has no default"
            report.add(started.where.at("dag").span, "wrong-arguments", message, f"add conf: {{{name}: ...}}")


def _lint_values(name: str, values: list[Value], where: Node, child: Interface, report: Report) -> None:
    """Reports the first of these values that the child's param would refuse."""
    param = child.params[name]
    for value in values:
        if _is_known_at_build_time(value) and (fault := param.fault_in(value)):
            message = f"the param {quoted(name)} of {quoted(child.id)} {fault}, but would get {value!r:.80}"
            report.add(where.span, "wrong-arguments", message, notes=(Note(param.where.key_span, "declared here"),))
            return


def _lint_type(name: str, value: Value, given: ValueType, where: Node, child: Interface, report: Report) -> None:
    """Reports a value that is known only at run time, if its type does not fit the child's param."""
    param = child.params[name]
    # Jinja gives text to a param that takes only text, and a date always goes as text.
    is_text = given.kind in DATES or (isinstance(value, str) and param.takes_only_text)
    json_type = "string" if is_text else given.json_type
    accepted = {*param.types, *(_NUMBERS if _NUMBERS.intersection(param.types) else ())}
    if json_type and param.types and json_type not in accepted:
        message = (
            f"the param {quoted(name)} of {quoted(child.id)} must be of type {listing(param.types, 'or')}, "
            f"but would get {given.in_words}"
        )
        advice = advice_for_text(value, of_schema(param.schema, name).kind) if given.kind == "str" else ""
        report.add(where.span, "wrong-arguments", message, advice, (Note(param.where.key_span, "declared here"),))
    elif param.schema.get("format") == "date" and not given.may_be_a_day:
        message = f"the param {quoted(name)} of {quoted(child.id)} takes a day that is written like 2026-01-15"
        report.add(where.span, "wrong-arguments", message, "write ds, or the filter | ds")


def _is_known_at_build_time(value: Value) -> bool:
    return not any(
        isinstance(part, (Output, Item)) or (isinstance(part, str) and ("{{" in part or "{%" in part))
        for part in parts_of(value)
    )
