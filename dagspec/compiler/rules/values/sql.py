"""Reports SQL whose placeholders do not match its `args`, and a file's name that would be sent as a statement."""

from __future__ import annotations

import re

from dagspec.analysis.values.jinja_usage import usage_of
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.compiler.rules.operators.operator_calls import OperatorCall, operator_calls
from dagspec.compiler.rules.values.jinja_texts import JinjaText, jinja_texts
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.source.sql_files import is_sql_file_name
from dagspec.language.spec.conditions import Action, Check
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Holds
from dagspec.language.values import USER_CODE
from dagspec.model.project import Workflow

_IN_QUOTES = re.compile(r"'(?::(\w+)|%\((\w+)\)s)'")
_PATH_ENDING_IN_JINJA = re.compile(r"(?:[\w./-]|\{\{[^{}]*\}\})*\{\{[^{}]*\}\}")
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
    calls = list(operator_calls(workflow, lowered.project))
    for call in calls if "template_searchpath" not in (workflow.spec.with_ or ()) else ():
        _lint_sql_files(call, report)
    if (calls or workflow.entries(Holds.SQL)) and not workflow.has_own_jinja_syntax:
        for jinja in jinja_texts(workflow, lowered.project):
            if jinja.key == "sql" and _PATH_ENDING_IN_JINJA.fullmatch(jinja.text.strip()):
                _lint_rendered_file_name(jinja, workflow, report)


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


def _lint_rendered_file_name(jinja: JinjaText, workflow: Workflow, report: Report) -> None:
    """Reports `sql: "{{ item.file }}"` where the items are file names. Airflow reads files before it renders Jinja."""
    for use in usage_of(jinja.text).printed[-1:]:
        values = map(jinja.node.with_value, jinja.listed_values(use, workflow))
        if name := next(filter(is_sql_file_name, values), None):
            message = f"the database would get the name {quoted(name.text)}, and not a file's statement"
            advice = "choose the file with 'switch', and write sql: PATH in each case"
            if use.name == "item":
                advice = "write each item as {$file: PATH}; or repeat the task with 'for_each' in place of 'expand'"
            report.add(jinja.span_of(use, use.member), "file-not-read", message, advice)
