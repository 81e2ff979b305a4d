"""Finds the Jinja texts of a workflow, which Airflow will render."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dagspec.language.source.node import Node
from dagspec.language.spec.walk import Holds
from dagspec.model.project import Step, Workflow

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
    """Holds one Jinja text, and the key of the language that it stands under."""

    node: Node
    key: str
    # The keys under the task's own `with: {params: ...}`.
    own_params: frozenset[str]

    @property
    def text(self) -> str:
        """Returns the text to parse. An `expr` gets the braces that it is written without."""
        return f"{{{{ {self.node.value} }}}}" if self.key == "expr" else str(self.node.value)


def jinja_texts(workflow: Workflow) -> Iterator[JinjaText]:
    """Yields each text that has Jinja in it, and each `expr`."""
    for step, entry in workflow.entries(Holds.JINJA):
        for node, key in _texts_in(entry.node, entry.key):
            yield JinjaText(node, key, _own_params(step))
    for step, entry in workflow.entries(Holds.EXPRESSION):
        if isinstance(entry.node.value, str):
            yield JinjaText(entry.node, entry.key, _own_params(step))


def _own_params(step: Step | None) -> frozenset[str]:
    params = (step.settings.get("with_") or {}).get("params") if step else None
    return frozenset(params) if isinstance(params, dict) else frozenset()


def _texts_in(node: Node, key: str) -> Iterator[tuple[Node, str]]:
    """Yields each text inside a value that has Jinja in it, with its key. A `bash_command` counts as `bash`."""
    if isinstance(node.value, str):
        if "{{" in node.value or "{%" in node.value or "{#" in node.value:
            yield node, key
        return
    for inner in node.children():
        name = inner.key.text if inner.key else ""
        if name not in _NOT_RENDERED or key not in {"with", "expand"}:
            yield from _texts_in(inner, "bash" if name == "bash_command" else key)
