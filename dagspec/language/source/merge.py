"""Lays one mapping over another, as folder defaults, environments and templates do."""

from __future__ import annotations

from dagspec.language.source.node import Node


def merge(under: Node, over: Node, whole: tuple[str, ...] = ()) -> Node:
    """Returns `over` laid over `under`.

    Mappings merge. Anything else is replaced, as are `$` values and the top-level keys in `whole`.
    """
    if not (_is_plain_mapping(under) and _is_plain_mapping(over)):
        return over
    merged = dict(under.value)
    for key, value in over.value.items():
        merged[key] = merge(merged[key], value) if key in merged and key not in whole else value
    return over.with_value(merged)


def without_anchor_keys(document: Node) -> Node:
    """Returns the document without its top-level `x-` keys, which are only there to hold YAML anchors."""
    if isinstance(document.value, dict) and any(key.startswith("x-") for key in document.value):
        return document.with_value({key: node for key, node in document.value.items() if not key.startswith("x-")})
    return document


def _is_plain_mapping(node: Node) -> bool:
    return isinstance(node.value, dict) and not any(key.startswith("$") for key in node.value)
