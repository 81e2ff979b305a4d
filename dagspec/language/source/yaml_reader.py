"""Reads YAML text into nodes, with the scalars of YAML 1.2.

This reads the C parser's events, not its composed tree: composing recurses in C, where deep input crashes the
process, and it would hide how much an alias expands to.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import yaml
from yaml import events
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from dagspec.diagnostics import Mistake, Note, Report, Source, quoted
from dagspec.language.source.node import Node
from dagspec.language.source.yaml_errors import (
    FALSE_SPACES,
    explain_yaml_error,
    not_ascii,
    too_deep,
    unquoted_jinja,
    unquoted_star,
)
from dagspec.support import limits

_WORDS: dict[str, object] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,100})|(?P<based>0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100})"
    r"|(?P<real>[-+]?(\.[0-9]+|[0-9]{1,100}(\.[0-9]*)?)([eE][-+]?[0-9]+)?)|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
)
_SCALAR = events.ScalarEvent
_NUMBER_STARTS = frozenset("0123456789+-.")


def read_documents(source: Source, report: Report, reader: type[NodeReader] | None = None) -> list[Node] | None:
    """Returns the file's documents without the empty ones, or None if the file cannot be read."""
    try:
        return (reader or NodeReader)(source, report).documents()
    except yaml.YAMLError as error:
        report.record(explain_yaml_error(error, source))
    except Mistake as mistake:
        report.record(mistake)
    return None


def scalar_value(plain: str) -> object:
    """Returns what an unquoted scalar means in YAML 1.2: null, a boolean, a number or the text itself."""
    if plain in _WORDS:
        return _WORDS[plain]
    number = _NUMBER.fullmatch(plain) if plain[0] in _NUMBER_STARTS else None
    if not number:
        return plain
    if number["whole"] or number["based"]:
        return int(plain, 10 if number["whole"] else 0)
    return float(plain if number["real"] else plain.replace(".", ""))


class NodeReader:
    """Builds the nodes of one file from the parser's events."""

    def __init__(self, source: Source, report: Report) -> None:
        self.source = source
        self.report = report
        self.next_event: Callable[[], Any] = CParser(source.text).get_event
        # An anchor that is still being read maps to None.
        self.anchors: dict[str, Node | None] = {}
        self.aliased_values = 0
        self.aliased_text = 0

    def documents(self) -> list[Node]:
        documents = []
        while (event := self.next_event()) is not None:
            if type(event) is events.DocumentStartEvent:
                self.anchors = {}
                documents.append(self.node(self.next_event(), 0))
        return [document for document in documents if document.value is not None]

    def node(self, event: Any, depth: int) -> Node:
        """Reads the value that begins with this event."""
        kind = type(event)
        if kind is _SCALAR and event.tag is None and not event.anchor:
            return self.scalar(event)
        node = Node(None, self.source, event.start_mark, event.end_mark)
        if kind is events.AliasEvent:
            return self.alias(node, event.anchor, depth)
        if event.tag is not None:
            advice = "quote a value that starts with '!'; build an object with {$object: dotted.Class}"
            raise Mistake(node.span, "yaml-tag", f"YAML tags such as {quoted(event.tag)} are not supported", advice)
        if kind is _SCALAR:
            node = self.scalar(event)
        elif depth > limits.NESTING:
            raise too_deep(node.span)
        else:
            if event.anchor:
                self.anchors[event.anchor] = None
            fill = self.mapping if kind is events.MappingStartEvent else self.sequence
            node.end = fill(node, depth + 1).end_mark
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def scalar(self, event: Any) -> Node:
        text = event.value
        if event.style:
            return Node(text, self.source, event.start_mark, event.end_mark)
        value = scalar_value(text) if text in _WORDS or text[0] in _NUMBER_STARTS else text
        return Node(value, self.source, event.start_mark, event.end_mark, text)

    def sequence(self, node: Node, depth: int) -> Any:
        """Fills the node with a list's items, and returns the event that closes the list."""
        node.value = []
        while type(event := self.next_event()) is not events.SequenceEndEvent:
            node.value.append(self.node(event, depth))
        return event

    def mapping(self, node: Node, depth: int) -> Any:
        """Fills the node with a mapping's entries, and returns the event that closes the mapping."""
        entries: dict[str, Node] = {}
        next_event, read = self.next_event, self.node
        while type(event := next_event()) is not events.MappingEndEvent:
            is_plain = type(event) is _SCALAR and not (event.style or event.anchor or event.tag)
            # Keys are most of a file's scalars, and are always text.
            if is_plain:
                key = Node(event.value, self.source, event.start_mark, event.end_mark, event.value)
            else:
                key = read(event, depth)
            name = key.value if key.plain is None else key.plain
            if type(name) is not str:
                raise unquoted_jinja(node.span) or Mistake(key.span, "yaml-syntax", "a key must be text")
            if is_plain and name[:1] in FALSE_SPACES:
                raise not_ascii(key.span)
            value = read(next_event(), depth)
            value.key = key
            if entries.setdefault(name, value) is not value:
                first = Note(entries[name].key_span, "first written here")
                self.report.add(key.span, "duplicate-key", f"{quoted(name)} is written twice", notes=(first,))
        node.value = _with_merges(entries) if "<<" in entries else entries
        return event

    def alias(self, place: Node, anchor: str, depth: int) -> Node:
        """Returns the value that an alias stands for. `place` is where the alias is written."""
        if anchor not in self.anchors:
            raise unquoted_star(place.span, f"no anchor {quoted('&' + anchor)} stands before this alias")
        target = self.anchors[anchor]
        if target is None:
            raise Mistake(place.span, "recursion", f"the alias {quoted('*' + anchor)} stands inside its own anchor")
        self.count_aliased(target, place, depth)
        return target.under(None)

    def count_aliased(self, node: Node, alias: Node, depth: int) -> None:
        """Counts the values and the text that an alias expands to, and raises a mistake once they pass a limit."""
        self.aliased_values += 1
        self.aliased_text += len(node.value) if isinstance(node.value, str) else 0
        if self.aliased_values > limits.VALUES_PER_WORKFLOW or self.aliased_text > limits.TEXT_PER_WORKFLOW:
            sizes = f"{limits.VALUES_PER_WORKFLOW:,} values or {limits.TEXT_PER_WORKFLOW:,} characters"
            raise Mistake(alias.span, "limit", f"the aliases of this file expand to more than {sizes}")
        if depth > limits.NESTING:
            raise too_deep(alias.span)
        for child in node.children():
            self.count_aliased(child, alias, depth + 1)


def _with_merges(entries: dict[str, Node]) -> dict[str, Node]:
    """Returns a mapping's entries with those under `<<` merged in. A quoted "<<" is an ordinary key."""
    merge = entries["<<"]
    if merge.key and merge.key.plain is None:
        return entries
    merged: dict[str, Node] = {}
    for mapping in merge.value if isinstance(merge.value, list) else [merge]:
        if not isinstance(mapping.value, dict):
            raise Mistake(merge.key_span, "wrong-type", f"'<<' merges mappings, but got {mapping.describe()}")
        for name, value in mapping.value.items():
            merged.setdefault(name, value)
    return merged | {name: value for name, value in entries.items() if name != "<<"}
