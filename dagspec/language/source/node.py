"""Defines `Node`, a YAML value that remembers where it was written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from dagspec.diagnostics import Note, Source, Span, quoted

BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE_NUMBER = re.compile(r"[-+]?[0-9]{1,100}")


class Position(Protocol):
    """Describes a position as the YAML parser gives it, with the line and the column counted from 0."""

    @property
    def line(self) -> int: ...

    @property
    def column(self) -> int: ...


class _LineAndColumn(NamedTuple):
    line: int
    column: int


class Broken:
    """Stands as the value of a node whose mistake has been reported, so that later stages stay quiet about it."""


class Node:
    """Holds a YAML value and the place where it was written.

    `value` is a scalar, a list of nodes, or a dict of text to node.

    `plain` is the text of an unquoted scalar as typed, and `key` the key that a mapping holds this node under.
    Nodes are never changed once their document is read.
    """

    __slots__ = ("end", "key", "plain", "source", "start", "value")

    def __init__(
        self,
        value: Any,
        source: Source,
        start: Position,
        end: Position,
        plain: str | None = None,
        key: Node | None = None,
    ) -> None:
        self.value = value
        self.source = source
        self.start = start
        self.end = end
        self.plain = plain
        self.key = key

    @classmethod
    def whole_file(cls, span: Span, value: object, key: Node | None = None) -> Node:
        """Makes a node that reaches over all of the span's file."""
        return cls(
            value, span.source, _LineAndColumn(0, 0), _LineAndColumn(span.source.text.count("\n") + 1, 0), None, key
        )

    @property
    def span(self) -> Span:
        """Returns the span that messages underline.

        For an empty value, or a collection of several lines, that is the key.
        """
        line, column = self.start.line + 1, self.start.column + 1
        if self.key and (self.plain == "" or (self.end.line > self.start.line and not isinstance(self.value, str))):
            return self.key.span
        end = self.end.column if self.end.line == self.start.line else len(self.source.line(line))
        return Span(self.source, line, column, max(1, end - self.start.column))

    @property
    def key_span(self) -> Span:
        """Returns the span of the node's key, or its own if it has no key."""
        return (self.key or self).span

    def span_of(self, fragment: str, first_line: int | None = None, after: Span | None = None) -> Span:
        """Returns where a piece of this scalar is written, or the whole scalar's span if the piece is not found.

        The search begins at the scalar's line `first_line`, counted from 0, and not before the start of `after`.
        """
        # Only in a `|` block or a whole file do the text's lines match the file's. A block begins below its `|`.
        if first_line is not None and self.source.line(self.start.line + 1).startswith("|", self.start.column):
            first_line += 1
        elif first_line is None or self.start.column:
            first_line = 0
        earliest = max((self.start.line, self.start.column), (after.line - 1, after.column - 1) if after else (0, 0))
        for index in range(max(earliest[0], self.start.line + first_line), self.end.line + 1):
            start = earliest[1] if index == earliest[0] else 0
            end = self.end.column if index == self.end.line else None
            column = self.source.line(index + 1).find(fragment, start, end)
            if fragment and column >= 0:
                return Span(self.source, index + 1, column + 1, len(fragment))
        return self.span

    def get(self, key: str) -> Node | None:
        """Returns the node under a key, or None if the key is absent or this is no mapping."""
        return self.value.get(key) if type(self.value) is dict else None

    def at(self, *route: str) -> Node:
        """Returns the node at the end of a route of keys, or the last one on the route that exists."""
        node = self
        for key in route:
            if (inner := node.get(key)) is None:
                break
            node = inner
        return node

    def with_value(self, value: object) -> Node:
        """Returns a node with another value at the same position."""
        return Node(value, self.source, self.start, self.end, None, self.key)

    def under(self, key: Node | None) -> Node:
        """Returns a copy that stands under another key."""
        return type(self)(self.value, self.source, self.start, self.end, self.plain, key)

    def broken(self) -> Node:
        """Returns a broken node at the same position."""
        return self.with_value(Broken)

    def reached_by(self, note: Note) -> Node:
        """Returns a deep copy whose diagnostics also show the note, which points at the place that used it."""
        return self.read_from(self.source.used_at(note))

    def read_from(self, source: Source) -> Node:
        """Returns a deep copy that stands in `source`, which has the same text as its own."""
        value = self.value
        if isinstance(value, dict):
            value = {name: inner.read_from(source) for name, inner in value.items()}
        elif isinstance(value, list):
            value = [inner.read_from(source) for inner in value]
        return Node(value, source, self.start, self.end, self.plain, self.key and self.key.read_from(source))

    def children(self) -> list[Node]:
        if isinstance(self.value, dict):
            return list(self.value.values())
        return self.value if isinstance(self.value, list) else []

    def walk(self) -> Iterator[Node]:
        """Yields this node and all nodes inside it, in the order written."""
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
        """Returns a scalar as it was typed, so that `1.10` stays `1.10` where text is wanted."""
        if isinstance(self.value, (list, dict)):
            return "[...]" if isinstance(self.value, list) else "{...}"
        return self.plain or str(self.value)

    @property
    def as_boolean(self) -> bool | None:
        """Returns what the value means where a boolean is wanted, such as True for `yes`, or else None."""
        return BOOLEAN_WORDS.get(self.text.lower()) if self.is_scalar else None

    @property
    def as_whole_number(self) -> int | None:
        """Returns the value as a whole number, even if it is in quotes, or else None."""
        is_one = type(self.value) is int or (isinstance(self.value, str) and _WHOLE_NUMBER.fullmatch(self.value))
        return int(self.value) if is_one else None

    def describe(self) -> str:
        """Returns the words that a message uses for this value, such as "the number 3" or "a list"."""
        if self.value is None:
            return "nothing"
        if isinstance(self.value, str):
            return f"the text {quoted(self.value)}"
        if isinstance(self.value, bool):
            return self.text
        if self.is_scalar:
            return f"the number {self.text}"
        return "a list" if isinstance(self.value, list) else "a mapping"


class FileText(Node):
    """Holds the text of a `$file`. Its positions point into that file."""

    __slots__ = ()


class FilePath(Node):
    """Holds a path that `$files` has found. It keeps the position of the glob, to whose file it is relative."""

    __slots__ = ()


class Data(Node):
    """Holds a mapping from a `$json` file that has keys such as `$ref`, which are not special there."""

    __slots__ = ()

    def get(self, key: str) -> Node | None:
        return None if key.startswith("$") else super().get(key)
