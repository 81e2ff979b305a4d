"""Reports Jinja in places that Airflow does not render, where it stays text."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.rules.jinja_usage import usage_of
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.source.references import FileText
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Holds
from dagspec.targets.context_names import ANY_CONTEXT_NAME

_RUN_TIME_NAMES = frozenset([*ANY_CONTEXT_NAME, "period"])
_FIXED = "write a fixed name, or one from ${{ vars.NAME }}"
_IN_A_CALLBACK = ("a callback's arguments", "read the value from the context that the function gets")
# What messages call a key and what to write instead, where that is not simply its name and a fixed value.
_WORDING = {
    "over": ("the items of a fan-out", "pass the changing part in 'conf'"),
    **dict.fromkeys(["on_success", "on_failure", "on_retry"], _IN_A_CALLBACK),
}


def lint(lowered: LoweredProject, report: Report) -> None:
    for workflow in lowered.project.workflows.values():
        if workflow.is_broken:
            continue
        for param in (workflow.spec.params or {}).values():
            if default := param.where.get("default"):
                advice = "keep only the fixed part in the param, and write the Jinja in the task that uses it"
                _lint_texts(default, "a param's default", advice, report)
        for _, entry in workflow.entries(Holds.UNRENDERED):
            place, advice = _WORDING.get(entry.key, (quoted(entry.key), _FIXED))
            for value in items_of(entry.node):
                # A notifier renders its own fields, and the lines of a file are data.
                if not (value.get("$object") or isinstance(value, FileText)):
                    _lint_texts(value, place, advice, report)


def _lint_texts(value: Node, place: str, advice: str, report: Report) -> None:
    """Reports each text inside the value whose Jinja uses a name that only Airflow could fill in."""
    for node in value.walk():
        # Braces around other names may be blanks for the author's own code to fill.
        is_jinja = isinstance(node.value, str) and "{{" in node.value
        if is_jinja and any(use.name in _RUN_TIME_NAMES for use in usage_of(node.value).uses):
            message = f"Airflow does not render {place}, so this stays text"
            report.add(node.span_of("{{"), "jinja-not-rendered", message, advice)
