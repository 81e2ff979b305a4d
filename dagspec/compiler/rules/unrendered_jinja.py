"""Jinja in places that Airflow does not render, where it stays text."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.rules.jinja_usage import usage_of
from dagspec.diagnostics import Report
from dagspec.language.source.node import Node
from dagspec.targets.context_names import ANY_CONTEXT_NAME

_RUN_TIME_NAMES = frozenset([*ANY_CONTEXT_NAME, "period"])
_FIXED = "write a fixed name, or one from ${{ vars.NAME }}"
_IN_A_CALLBACK = ("a callback's arguments", "read the value from the context that the function gets")
# Each key with what messages call it, and with what to write instead.
_SETTINGS = {
    "pool": ("'pool'", _FIXED),
    "queue": ("'queue'", _FIXED),
    **dict.fromkeys(["on_success", "on_failure", "on_retry"], _IN_A_CALLBACK),
}
_HOLDING_KEYS = frozenset([*_SETTINGS, "defaults", "fan_out"])


def lint(lowered: LoweredProject, report: Report) -> None:
    for workflow in lowered.project.workflows.values():
        if workflow.is_broken:
            continue
        for param in (workflow.spec.params or {}).values():
            if default := param.where.get("default"):
                advice = "keep only the fixed part in the param, and write the Jinja in the task that uses it"
                _lint_texts(default, "a param's default", advice, report)
        _lint_settings(workflow.spec.where, report)
        for step in workflow.steps.values():
            if not _HOLDING_KEYS.isdisjoint(step.spec.where.value or ()):
                _lint_settings(step.spec.where, report)
                if step.spec.fan_out and isinstance((over := step.spec.fan_out.where.at("over")).value, list):
                    _lint_texts(over, "the items of a fan-out", "pass the changing part in 'conf'", report)


def _lint_settings(holder: Node, report: Report) -> None:
    for key, (place, advice) in _SETTINGS.items():
        if node := holder.get(key):
            # A notifier renders its own fields, so only the arguments of a plain function are looked at.
            for value in node.value if isinstance(node.value, list) else [node]:
                if not value.get("$object"):
                    _lint_texts(value, place, advice, report)
    if defaults := holder.get("defaults"):
        _lint_settings(defaults, report)


def _lint_texts(value: Node, place: str, advice: str, report: Report) -> None:
    for node in value.walk():
        # Braces around other names may be a template for the author's own code to fill.
        is_jinja = isinstance(node.value, str) and "{{" in node.value
        if is_jinja and any(use.name in _RUN_TIME_NAMES for use in usage_of(node.value).uses):
            message = f"Airflow does not render {place}, so this stays text"
            report.add(node.span_of("{{"), "jinja-not-rendered", message, advice)
