"""Reports a `trigger` or `fan_out` that names no DAG that can run, or does not give it the params that it declares."""

from __future__ import annotations

from contextlib import suppress

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.resolve.names import find_dag
from dagspec.diagnostics import Mistake, Note, Report, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.children import FanOutSpec, TriggerSpec
from dagspec.language.spec.model import AlreadyReported
from dagspec.language.values import Item, Output, Value, parts_of
from dagspec.model.project import Project, Workflow

# Conf keys that dagspec's own tasks read.
_FLAGS = ("force", "skip_waits")


def lint(lowered: LoweredProject, report: Report) -> None:
    for workflow in lowered.project.workflows.values():
        for step in workflow.steps.values():
            started = step.spec.trigger or step.spec.fan_out
            if started and started.is_sound:
                try:
                    with suppress(AlreadyReported):
                        _lint_child(started, workflow, lowered.project, report)
                except Mistake as mistake:
                    report.record(mistake)


def _lint_child(started: TriggerSpec | FanOutSpec, parent: Workflow, project: Project, report: Report) -> None:
    """Raises a mistake if the child is unknown or has an `end`, and otherwise lints its params."""
    child = find_dag(project, started.dag, started.where.at("dag"), parent)
    if child.spec.end:
        message = f"{quoted(child.id)} has an 'end', after which its runs are green without any task"
        raise Mistake(started.where.at("dag").span, "invalid-value", message)
    if isinstance(child, Workflow) and not child.is_broken:
        _lint_params(started, child, has_all_values=not parent.is_broken, report=report)


def _lint_params(started: TriggerSpec | FanOutSpec, child: Workflow, has_all_values: bool, report: Report) -> None:
    """Reports params that the child does not declare, values that it would refuse, and params that it misses."""
    params = child.spec.params or {}
    given: dict[str, tuple[Node, list[Value]]] = {
        name: (started.where.at("conf", name), [value]) for name, value in (started.conf or {}).items()
    }
    if isinstance(started, FanOutSpec):
        named_at = started.where.at("as").under(None) if started.has("as") else started.where.at("dag").under(None)
        given[started.as_] = (named_at, started.over if isinstance(started.over, list) else [])
    for name, (where, values) in given.items():
        if name not in params and name not in _FLAGS:
            advice = suggest(name, params) or f"declare it under 'params' in {quoted(child.id)}"
            report.add(where.key_span, "unknown-param", f"{quoted(child.id)} has no param {quoted(name)}", advice)
        elif name in params and has_all_values:
            _lint_values(name, values, where, child, report)
    is_misnamed = any(name not in params and name not in _FLAGS for name in given)
    for name, param in params.items():
        if "default" not in param.schema and name not in given and not is_misnamed:
            message = f"{quoted(child.id)} needs the param {quoted(name)}, which has no default"
            report.add(started.where.at("dag").span, "wrong-arguments", message, f"add conf: {{{name}: ...}}")


def _lint_values(name: str, values: list[Value], where: Node, child: Workflow, report: Report) -> None:
    """Reports the first of these values that the child's param would refuse."""
    param = (child.spec.params or {})[name]
    for value in values:
        if _is_known_at_build_time(value) and (fault := param.fault_in(value)):
            message = f"the param {quoted(name)} of {quoted(child.id)} {fault}, but would get {value!r:.80}"
            report.add(where.span, "wrong-arguments", message, notes=(Note(param.where.key_span, "declared here"),))
            return


def _is_known_at_build_time(value: Value) -> bool:
    return not any(
        isinstance(part, (Output, Item)) or (isinstance(part, str) and "{{" in part) for part in parts_of(value)
    )
