"""Reads the YAML tags that dag-factory knows, and the `__join__` that took the place of one."""

from __future__ import annotations

from typing import Any

from dagspec.diagnostics import Mistake, quoted
from dagspec.language.source.node import Node
from dagspec.language.source.yaml_reader import NodeReader
from dagspec.tools.importers.dag_factory.values import PythonName, scalar

_STANDARD = "tag:yaml.org,2002:"
_PYTHON_NAME = f"{_STANDARD}python/name:"
_CONDITIONS = {"!and": "__and__", "!or": "__or__"}
_TEXTS = ("str", "python/str", "python/unicode")
# These say no more than the value itself does.
_PLAIN = ("int", "float", "bool", "null", "timestamp", "seq", "map", "python/tuple", "python/list", "python/dict")


class TagReader(NodeReader):
    """Reads each tagged value into the plain one that means the same."""

    def node(self, event: Any, depth: int) -> Node:
        tag = getattr(event, "tag", None)
        if tag:
            event.tag = None
        written = super().node(event, depth)
        node = _untagged(tag, written) if tag else written
        if parts := node.get("__join__"):
            node = _joined(parts, node)
        if node is not written and getattr(event, "anchor", None):
            self.anchors[event.anchor] = node
        return node


def _untagged(tag: str, node: Node) -> Node:
    if tag == "!join":
        return _joined(node, node)
    if tag in _CONDITIONS and isinstance(node.value, list):
        return node.with_value({_CONDITIONS[tag]: node})
    if tag.startswith(_PYTHON_NAME):
        return _text(PythonName(tag.removeprefix(_PYTHON_NAME)), node)
    if tag.removeprefix(_STANDARD) in _TEXTS and (node.is_scalar or node.value is None):
        return _text(node.plain if node.plain is not None else node.value, node)
    if tag.removeprefix(_STANDARD) in _PLAIN:
        return Node(node.value, node.source, node.start, node.end, node.text) if node.is_scalar else node
    raise Mistake(
        node.span, "yaml-tag", f"dag-factory has no tag {quoted(tag.replace(_STANDARD, '!!'))} for such a value"
    )


def _joined(parts: Node, place: Node) -> Node:
    if not isinstance(parts.value, list) or any(isinstance(part.value, (list, dict)) for part in parts.value):
        raise Mistake(parts.span, "import-failed", "a join takes a list of texts")
    return _text("".join(str(scalar(part)) for part in parts.value), place)


def _text(text: str, place: Node) -> Node:
    return Node(text, place.source, place.start, place.end)
