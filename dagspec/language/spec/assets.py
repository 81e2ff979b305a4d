"""Reads assets, and the `any` and `all` conditions on them."""

from __future__ import annotations

import re
from typing import NamedTuple

from dagspec.diagnostics import Mistake, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.arguments import OBJECT_SCHEMA, read_object
from dagspec.language.spec.model import ParseContext, Reader
from dagspec.language.spec.readers import items_of, read_filled_text
from dagspec.language.values import Value

_LONGEST_URI = 1500


class Assets(NamedTuple):
    """Asks for `all` or `any` of its members to be updated. They are URIs, objects or further conditions."""

    quantifier: str
    members: tuple[Value, ...]


def _read_asset(node: Node, context: ParseContext) -> Value:
    if isinstance(node.value, dict):
        return read_object(node, context)
    uri = read_filled_text(node, context)
    if not uri.isascii() or len(uri) > _LONGEST_URI or re.match(r"(?i)airflow:", uri) or re.search(r"\{[{%]", uri):
        advice = (
            f"an asset's URI is fixed ASCII text of up to {_LONGEST_URI} characters, and its scheme is not 'airflow'"
        )
        raise Mistake(node.span, "invalid-value", f"{quoted(uri)} cannot name an asset", advice)
    return uri


def read_assets(node: Node, context: ParseContext) -> Assets:
    """Reads an `any` or an `all` condition. A plain list means `all`."""
    quantifier = "all"
    if _is_condition(node):
        if len(node.value) > 1:
            raise Mistake(node.span, "conflicting-keys", "write 'any' or 'all' alone, and nest one inside the other")
        ((quantifier, node),) = node.value.items()
    if not items_of(node):
        raise Mistake(node.span, "invalid-value", "this needs at least one asset")
    members = [read_assets(item, context) if _is_condition(item) else ASSET(item, context) for item in items_of(node)]
    return Assets(quantifier, tuple(members))


def _is_condition(node: Node) -> bool:
    return bool(node.get("any") or node.get("all"))


ASSET = Reader(_read_asset, "asset", {"anyOf": [{"type": "string"}, OBJECT_SCHEMA]})
ASSETS = Reader(read_assets, "list of assets, `{any: …}` or `{all: …}`", {"type": ["string", "array", "object"]})
