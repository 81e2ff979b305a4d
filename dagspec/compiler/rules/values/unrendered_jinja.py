"""Reports Jinja and `$output` in places that Airflow does not render, where they stay as they are."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dagspec.analysis.values.jinja_usage import usage_of
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.compiler.rules.operators.catalog_findings import source_of
from dagspec.compiler.rules.operators.notifiers import notifiers_in
from dagspec.compiler.rules.operators.operator_calls import OperatorCall, operator_calls
from dagspec.compiler.rules.values.jinja_texts import NEVER_PARSED, is_rendered
from dagspec.diagnostics import Report, listing, quoted
from dagspec.language.source.node import FileText, Node
from dagspec.language.spec.arguments import is_known_at_run_time
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.task_settings import CALLBACK_KEYS
from dagspec.language.spec.walk import Holds
from dagspec.model.interface import ProjectView
from dagspec.model.project import Workflow
from dagspec.targets.catalog.lookup import Catalog
from dagspec.targets.context.names import ANY_CONTEXT_NAME, RUN_MACROS

_RUN_TIME_NAMES = frozenset([*ANY_CONTEXT_NAME, *RUN_MACROS])
# What these make has no fields that Airflow renders.
_PLAIN_VALUES = (
    *("datetime.", "decimal.", "pathlib.", "pendulum."),
    *("functools.partial", "builtins.int", "builtins.float"),
)
# What Airflow looks for in an object, and the bases that make one a collection.
_MAY_BE_RENDERED = re.compile(rb"template_fields|def resolve\b|class \w+\([^)]*(?i:tuple|dict|list|set)\b")
_FIXED = "write a fixed name, or one from ${{ vars.NAME }}"
_IN_A_CALLBACK = ("a callback's arguments", "read the value from the context that the function gets")
# What messages call a key and what to write instead, where that is not simply its name and a fixed value.
_WORDING = {
    "over": ("the items of a fan-out", "pass the changing part in 'conf'"),
    **dict.fromkeys(CALLBACK_KEYS, _IN_A_CALLBACK),
}


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    if workflow.is_broken:
        return
    for param in (workflow.spec.params or {}).values():
        if default := param.where.get("default"):
            advice = "keep only the fixed part in the param, and write the Jinja in the task that uses it"
            _lint_texts(default, "a param's default", advice, report)
    for step, entry in workflow.entries(Holds.UNRENDERED):
        has_item = bool(step and (step.per_item or step.spec.lists))
        place, advice = _WORDING.get(entry.key, (quoted(entry.key), _FIXED))
        for value in items_of(entry.node):
            # A notifier renders its own fields, and the lines of a file are data.
            if not (value.get("$object") or isinstance(value, FileText)):
                _lint_texts(value, place, advice, report, has_item)
    for call in operator_calls(workflow, lowered.project):
        _lint_arguments(call, lowered.project.catalog, report)
    for node in _objects_in(workflow) if workflow.refs else ():
        _lint_object(node, lowered.project, report)


def _objects_in(workflow: Workflow) -> Iterator[Node]:
    """Yields each `$object` among a task's arguments, and each notifier."""
    for _, entry in workflow.entries(Holds.JINJA):
        yield from (node for node in entry.node.walk() if node.get("$object"))
    yield from (node for _, _, node in notifiers_in(workflow))


def _lint_object(node: Node, project: ProjectView, report: Report) -> None:
    """Reports Jinja and `$output` that an `$object` gets when the DAG is parsed, and that nothing fills in later."""
    name = node.at("$object").text
    given = {"": node.at("args")} if node.get("args") else {}
    if notifier := project.catalog.notifier(name):
        arguments = items_of_mapping(node.get("with")) if notifier.rendered is not None else ()
        given = {key: value for key, value in arguments if key not in (notifier.rendered or ())}
    elif _renders_nothing(name, project):
        given |= items_of_mapping(node.get("with"))
    else:
        return
    advice = "it is made when the DAG is parsed; pass the value itself, and make the object in the task"
    if notifier and notifier.rendered:
        advice = f"it renders only {listing(map(quoted, notifier.rendered))}"
    for key, value in given.items():
        place = f"{quoted(key) if key else 'the arguments'} of {quoted(name)}"
        _lint_texts(value, place, advice, report)
        _lint_outputs(value, place, advice, report)


def _renders_nothing(name: str, project: ProjectView) -> bool:
    """Tells whether the name is surely that of a class without `template_fields`, which is no collection either."""
    if project.catalog.is_own(name):
        has_fields = any(_MAY_BE_RENDERED.search(code) for code in project.code.values())
        return project.catalog.is_no_operator(name) and not has_fields
    return name.startswith(_PLAIN_VALUES)


def _lint_arguments(call: OperatorCall, catalog: Catalog, report: Report) -> None:
    """Reports Jinja and `$output` in those arguments that the operator takes but does not render."""
    if not (operator := call.operator):
        return
    if "params" in call.arguments and not is_rendered("params", call):
        _lint_texts(call.arguments["params"], "a param", "write the Jinja where the param is used", report)
    for name, value in (*call.arguments.items(), *call.expanded.items()):
        if name in NEVER_PARSED or is_rendered(name, call) or name not in catalog.arguments_of(operator):
            continue
        place = f"{quoted(name)} of {call.title}{source_of(call.name, catalog)}"
        advice = f"it renders only {listing(map(quoted, operator.rendered))}" if operator.rendered else _FIXED
        # An object, such as a notifier, may render its own fields.
        for part in (part for part in items_of(value) if not part.get("$object")):
            _lint_texts(part, place, advice, report, has_item=bool(call.step.per_item))
        if name not in call.expanded:
            _lint_outputs(value, place, advice, report)


def _lint_outputs(value: Node, place: str, advice: str, report: Report) -> None:
    for output in (node for node in value.walk() if is_known_at_run_time(node)):
        kind = "item" if output.get("$item") else "output"
        message = f"Airflow does not render {place}, so it never gets this {kind}'s value"
        report.add(output.span, "output-not-rendered", message, advice)


def _lint_texts(value: Node, place: str, advice: str, report: Report, has_item: bool = False) -> None:
    """Reports each text inside the value whose Jinja uses a name that only Airflow could fill in."""
    # Braces around other names may be blanks for the author's own code to fill.
    names = _RUN_TIME_NAMES | {"item"} if has_item else _RUN_TIME_NAMES
    for node in (node for node in value.walk() if isinstance(node.value, str) and "{{" in node.value):
        if any(use.name in names for use in usage_of(node.value).uses):
            message = f"Airflow does not render {place}, so this stays text"
            report.add(node.span_of("{{"), "jinja-not-rendered", message, advice)
