"""Reports Jinja and `$output` in places that Airflow does not render, where they stay as they are."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.rules.catalog_findings import source_of
from dagspec.compiler.rules.jinja_texts import NEVER_PARSED, is_rendered
from dagspec.compiler.rules.jinja_usage import usage_of
from dagspec.compiler.rules.operator_calls import OperatorCall, operator_calls
from dagspec.diagnostics import Report, listing, quoted
from dagspec.language.source.node import FileText, Node
from dagspec.language.spec.arguments import is_known_at_run_time
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.task_settings import CALLBACK_KEYS
from dagspec.language.spec.walk import Holds
from dagspec.targets.catalog.lookup import Catalog
from dagspec.targets.context_names import ANY_CONTEXT_NAME

_RUN_TIME_NAMES = frozenset([*ANY_CONTEXT_NAME, "period"])
_FIXED = "write a fixed name, or one from ${{ vars.NAME }}"
_IN_A_CALLBACK = ("a callback's arguments", "read the value from the context that the function gets")
# What messages call a key and what to write instead, where that is not simply its name and a fixed value.
_WORDING = {
    "over": ("the items of a fan-out", "pass the changing part in 'conf'"),
    **dict.fromkeys(CALLBACK_KEYS, _IN_A_CALLBACK),
}


def lint(lowered: LoweredProject, report: Report) -> None:
    for workflow in lowered.project.workflows.values():
        if workflow.is_broken:
            continue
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


def _lint_arguments(call: OperatorCall, catalog: Catalog, report: Report) -> None:
    """Reports Jinja and `$output` in those arguments that the operator takes but does not render."""
    operator = call.operator
    for name, value in (*call.arguments.items(), *call.expanded.items()):
        if (
            not operator
            or name in NEVER_PARSED
            or is_rendered(name, call)
            or name not in catalog.arguments_of(operator)
        ):
            continue
        place = f"{quoted(name)} of {call.title}{source_of(call.name, catalog)}"
        advice = f"it renders only {listing(map(quoted, operator.rendered))}" if operator.rendered else _FIXED
        # An object, such as a notifier, may render its own fields.
        for part in (part for part in items_of(value) if not part.get("$object")):
            _lint_texts(part, place, advice, report, has_item=bool(call.step.per_item))
        if name not in call.expanded:
            for output in (node for node in value.walk() if is_known_at_run_time(node)):
                kind = "item" if output.get("$item") else "output"
                message = f"Airflow does not render {place}, so it never gets this {kind}'s value"
                report.add(output.span, "output-not-rendered", message, advice)


def _lint_texts(value: Node, place: str, advice: str, report: Report, has_item: bool = False) -> None:
    """Reports each text inside the value whose Jinja uses a name that only Airflow could fill in."""
    for node in value.walk():
        # Braces around other names may be blanks for the author's own code to fill.
        is_jinja = isinstance(node.value, str) and "{{" in node.value
        if is_jinja and any(
            use.name in _RUN_TIME_NAMES or (has_item and use.name == "item") for use in usage_of(node.value).uses
        ):
            message = f"Airflow does not render {place}, so this stays text"
            report.add(node.span_of("{{"), "jinja-not-rendered", message, advice)
