"""The texts of a workflow that Airflow will render."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dagspec.compiler.rules.places import entries
from dagspec.language.source.node import Node
from dagspec.model.project import Workflow

_RENDERED = {"bash", "env", "sql", "args", "with", "file", "s3", "http", "conf"}
_HOLDING_CHECKS = {"done_if", "if", "switch", "wait_until", "not", "fetch", "when", "trigger", "fan_out", "defaults"}
# Arguments that Airflow does not render, or renders with names that the task itself adds.
_NOT_RENDERED = {
    "map_index_template",
    "params",
    "doc",
    "doc_md",
    "doc_json",
    "doc_yaml",
    "doc_rst",
    "$output",
    "$object",
    "$ref",
}


class JinjaText(NamedTuple):
    node: Node
    key: str
    # The keys under the task's own `with: {params: ...}`.
    own_params: frozenset[str]

    @property
    def text(self) -> str:
        return f"{{{{ {self.node.value} }}}}" if self.key == "expr" else str(self.node.value)


def jinja_texts(workflow: Workflow) -> Iterator[JinjaText]:
    if defaults := workflow.spec.where.get("defaults"):
        yield from _in_mapping(defaults, frozenset())
    for step in workflow.steps.values():
        written = step.settings.get("with_") if step.settings else None
        params = written.get("params") if written else None
        yield from _in_mapping(step.spec.where, frozenset(params) if isinstance(params, dict) else frozenset())


def _in_mapping(mapping: Node, own_params: frozenset[str]) -> list[JinjaText]:
    found: list[JinjaText] = []
    for key, node in mapping.value.items() if isinstance(mapping.value, dict) else ():
        if key in _RENDERED:
            if type(node.value) is not str or "{" in node.value:
                found += _in_value(node, key, own_params)
        elif key == "expr" and isinstance(node.value, str):
            found.append(JinjaText(node, key, own_params))
        elif key in _HOLDING_CHECKS:
            found += _in_mapping(node, own_params)
        elif key == "requires":
            found += [one for _, requirement in entries(node) for one in _in_mapping(requirement, own_params)]
    return found


def _in_value(node: Node, key: str, own_params: frozenset[str]) -> Iterator[JinjaText]:
    if isinstance(node.value, str):
        if "{{" in node.value or "{%" in node.value or "{#" in node.value:
            yield JinjaText(node, key, own_params)
        return
    for inner in node.children():
        name = inner.key.text if inner.key else ""
        if name not in _NOT_RENDERED or key != "with":
            yield from _in_value(inner, "bash" if name == "bash_command" else key, own_params)
