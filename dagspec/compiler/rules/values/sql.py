"""Reports SQL whose placeholders do not match its `args`, and a file's name that would be sent as a statement."""

from __future__ import annotations

import re

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.compiler.rules.operators.operator_calls import OperatorCall, operator_calls
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.conditions import Action, Check
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Holds
from dagspec.language.values import USER_CODE

_IN_QUOTES = re.compile(r"'(?::(\w+)|%\((\w+)\)s)'")
_PLACEHOLDER = re.compile(r"%\((\w+)\)s")


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    if workflow.is_broken:
        return
    # The members of a loop share the `args` that are written once for all, and need not each use every one.
    sharing: dict[str, list[tuple[Node, Node]]] = {}
    for _, entry in workflow.entries(Holds.SQL):
        if isinstance(entry.holder, (Action, Check)) and entry.holder.args:
            args = entry.holder.where.at("args")
            sharing.setdefault(str(args.key_span), []).append((entry.node, args))
    for tasks in sharing.values():
        _lint_unused_parameters(tasks, report)
        for sql, args in tasks:
            _lint_placeholders(sql, args, report)
    if "template_searchpath" not in (workflow.spec.with_ or ()):
        for call in operator_calls(workflow, lowered.project):
            _lint_sql_files(call, report)


def _lint_unused_parameters(tasks: list[tuple[Node, Node]], report: Report) -> None:
    """Reports a bound parameter that no statement names. `tasks` has the `sql` and the `args` of each task."""
    texts = (statement.text for sql, _ in tasks for statement in items_of(sql))
    names = {name for text in texts for name in re.findall(r"(?:%\(|[:@${])(\w+)", text)}
    for name, value in (pair for _, args in tasks for pair in items_of_mapping(args) if pair[0] not in names):
        advice = f"write %({name})s in it, or :{name} if the driver takes that"
        report.add(value.key_span, "wrong-arguments", f"the statement has no place for {quoted(name)}", advice)


def _lint_placeholders(sql: Node, args: Node, report: Report) -> None:
    """Reports a placeholder that is in quotes, and a `%(name)s` that has no value."""
    for statement in items_of(sql):
        for found in (found for found in _IN_QUOTES.finditer(statement.text) if args.get(found[1] or found[2])):
            message = "in quotes, this is text and no placeholder"
            report.add(statement.span_of(found[0]), "wrong-arguments", message, "leave out the quotes")
        for name in (name for name in _PLACEHOLDER.findall(statement.text) if not args.get(name)):
            message = f"the statement needs {quoted(name)}"
            report.add(statement.span_of(f"%({name})s"), "wrong-arguments", message, "add it under 'args'")


def _lint_sql_files(call: OperatorCall, report: Report) -> None:
    """Reports an operator's statement that is the name of a template file, since the output folder has none."""
    endings = call.operator.file_endings if call.operator else ()
    for name in ("sql", "hql", "query"):
        written = call.arguments.get(name) or call.expanded.get(name)
        for node in written.walk() if written else ():
            path = node.value if isinstance(node.value, str) else ""
            if path.endswith(endings) and " " not in path and not path.startswith(f"{USER_CODE}/"):
                message = f"Airflow will not find the template file {quoted(path)}"
                report.add(node.span, "file-not-read", message, f"put it beside the spec, and write {{$file: {path}}}")
