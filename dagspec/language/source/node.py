"""A YAML value that remembers where it was written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from dagspec.diagnostics import Note, Source, Span, quoted


class Mark(Protocol):
    """A position counted from 0, as the YAML parser gives it."""

    @property
    def line(self) -> int: ...

    @property
    def column(self) -> int: ...


class _Position(NamedTuple):
    line: int
    column: int


class Broken:
    """The value of a node whose mistake has been reported, so that later stages stay quiet about it."""


class Node:
    """`value` is a scalar, a list of nodes, or a dict of text to node.

    `plain` is the text of an unquoted scalar as typed, and `key` the key that a mapping holds this node under.
    Nodes are never changed once their document is read.
    """

    __slots__ = ("end", "key", "plain", "source", "start", "value")

    def __init__(
        self, value: Any, source: Source, start: Mark, end: Mark, plain: str | None = None, key: Node | None = None
    ) -> None:
        self.value = value
        self.source = source
        self.start = start
        self.end = end
        self.plain = plain
        self.key = key

    @classmethod
    def whole_file(cls, span: Span, value: object, key: Node | None = None) -> Node:
        return cls(value, span.source, _Position(0, 0), _Position(span.source.text.count("\n") + 1, 0), None, key)

    @property
    def span(self) -> Span:
        line, column = self.start.line + 1, self.start.column + 1
        if self.key and (self.plain == "" or (self.end.line > self.start.line and not isinstance(self.value, str))):
            return self.key.span
        end = self.end.column if self.end.line == self.start.line else len(self.source.line(line))
        return Span(self.source, line, column, max(1, end - self.start.column))

    @property
    def key_span(self) -> Span:
        return (self.key or self).span

    def span_of(self, fragment: str, first_line: int = 0, after: Span | None = None) -> Span:
        """Where a piece of this scalar stands, from its line `first_line` on; or the whole, if that is unclear."""
        earliest = max((self.start.line, self.start.column), (after.line - 1, after.column - 1) if after else (0, 0))
        for index in range(max(earliest[0], self.start.line + first_line), self.end.line + 1):
            start = earliest[1] if index == earliest[0] else 0
            found = self.source.line(index + 1).find(
                fragment, start, self.end.column if index == self.end.line else None
            )
            if fragment and found >= 0:
                return Span(self.source, index + 1, found + 1, len(fragment))
        return self.span

    def get(self, key: str) -> Node | None:
        return self.value.get(key) if type(self.value) is dict else None

    def at(self, *route: str) -> Node:
        """The node at the end of a route of keys, or the nearest to it that exists."""
        node = self
        for key in route:
            if (inner := node.get(key)) is None:
                break
            node = inner
        return node

    def with_value(self, value: object) -> Node:
        return Node(value, self.source, self.start, self.end, None, self.key)

    def under(self, key: Node | None) -> Node:
        return Node(self.value, self.source, self.start, self.end, self.plain, key)

    def broken(self) -> Node:
        return self.with_value(Broken)

    def reached_by(self, note: Note) -> Node:
        """A copy whose diagnostics also point at the place that used it."""
        source = Source(self.source.path, self.source.text, (note, *note.span.source.via))

        def copy(node: Node) -> Node:
            value = node.value
            if isinstance(value, dict):
                value = {name: copy(inner) for name, inner in value.items()}
            elif isinstance(value, list):
                value = [copy(inner) for inner in value]
            return Node(value, source, node.start, node.end, node.plain, node.key and copy(node.key))

        return copy(self)

    def children(self) -> list[Node]:
        if isinstance(self.value, dict):
            return list(self.value.values())
        return self.value if isinstance(self.value, list) else []

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children())

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.value, (str, int, float))

    @property
    def text(self) -> str:
        """A scalar as typed, so that `1.10` stays `1.10` where text is wanted."""
        return self.plain or str(self.value)

    def describe(self) -> str:
        if self.value is None:
            return "nothing"
        if isinstance(self.value, str):
            return f"the text {quoted(self.value)}"
        if isinstance(self.value, bool):
            return self.text
        return (
            f"the number {self.text}" if self.is_scalar else "a list" if isinstance(self.value, list) else "a mapping"
        )
