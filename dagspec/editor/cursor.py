"""Finds out where in a spec's structure the cursor is, and which keys and values the language allows there.

The line may be half typed. So it puts a marker in place of the word at the cursor, repairs the text until it parses,
and looks for the marker. The keys that lead there are then looked up in the JSON Schema.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from dagspec.diagnostics import Report, Source, Span
from dagspec.language.documents import kind_of_file
from dagspec.language.source.node import Node
from dagspec.language.source.yaml_reader import read_documents
from dagspec.language.spec.json_schema import KINDS, json_schema
from dagspec.language.spec.model import Schema, schema_ref

_MARKER = "dagspec0cursor"
_END_OF_WORD = re.compile(r"[^\w./$@-]")
# A quoted text, which may be left open, or a bracket.
_QUOTE_OR_BRACKET = re.compile(r"""(?<![^\s\[{,])("(?:\\.|[^"\\])*"?|'[^']*'?)|[\[\]{}]""")


class Cursor(NamedTuple):
    """Describes the place of the word at the cursor."""

    word: Span
    # The keys that lead to the mapping of which the word is a key, or to the value that it is. Lists are passed over.
    route: tuple[str, ...]
    # The mapping that holds each key of the route.
    holders: tuple[Node, ...]
    # If the word is a key: the mapping's other keys.
    other_keys: frozenset[str] | None

    @property
    def is_key(self) -> bool:
        return self.other_keys is not None

    @property
    def may_be_value(self) -> bool:
        """Tells whether it is a value, or would be one if no colon were to follow."""
        return not self.other_keys and not self.has_colon

    @property
    def has_colon(self) -> bool:
        return self.word.source.line(self.word.line)[self.word.column - 1 + self.word.width :].startswith(":")

    def beside(self, key: str) -> str:
        """Returns the text of a key that stands beside the last one of the route, or ""."""
        node = self.holders[-1].get(key) if self.holders else None
        return node.text if node and node.is_scalar else ""


def cursor_at(place: Span) -> Cursor | None:
    """Returns None in a comment, and where no repair helps."""
    line, column = place.source.line(place.line), place.column - 1
    start = column - len(_leading_word(line[:column][::-1]))
    end = column + len(_leading_word(line[column:]))
    word = place._replace(column=start + 1, width=end - start)
    for text in _repairs(place.source.lines, place.line - 1, line[:start], line[end:]):
        documents = read_documents(Source(place.source.path, text), Report())
        if documents is not None:
            return next((cursor for document in documents for cursor in _find(document, word, (), ())), None)
    return None


def _leading_word(text: str) -> str:
    return _END_OF_WORD.split(text, maxsplit=1)[0]


def _repairs(lines: list[str], index: int, before: str, after: str) -> Iterator[str]:
    """Yields texts with the marker, each with less of the file than the one before."""
    begins_line = not before.strip(" -") and not after.startswith(":")
    typed = before + _MARKER + (": " if begins_line else "")
    above, below = lines[:index], lines[index + 1 :]
    closed = typed + _closing(before)
    for line in (typed + after, closed):
        yield "\n".join([*above, line, *below])
    for kept in (above, _parents(above, before)):
        # Brackets may be open since earlier lines.
        for brackets in (choice for depth in range(3) for choice in product("]}", repeat=depth)):
            yield "\n".join([*kept, closed + "".join(brackets)])


def _closing(text: str) -> str:
    """Returns the quote and the brackets that close what is open at the end of the text."""
    pending: list[str] = []
    for found in _QUOTE_OR_BRACKET.finditer(text):
        if found[0] in ("[", "{"):
            pending.append("]" if found[0] == "[" else "}")
        elif not found[1]:
            pending = pending[:-1]
        elif not found[1][1:].endswith(found[1][0]):
            pending.append(found[1][0])
    return "".join(reversed(pending))


def _parents(above: list[str], line: str) -> list[str]:
    """Returns those of the lines above that this one is indented under."""
    parents, indent = [], len(line) - len(line.lstrip(" -"))
    for earlier in reversed(above):
        own_indent = len(earlier) - len(earlier.lstrip(" -"))
        if earlier.strip() and not earlier.lstrip().startswith("#") and own_indent < indent:
            parents.append(earlier)
            indent = own_indent
    return parents[::-1]


def _find(node: Node, word: Span, route: tuple[str, ...], holders: tuple[Node, ...]) -> Iterator[Cursor]:
    if isinstance(node.value, dict):
        if _MARKER in node.value:
            yield Cursor(word, route, holders, frozenset(node.value) - {_MARKER})
        for key, inner in node.value.items():
            yield from _find(inner, word, (*route, key), (*holders, node))
    elif isinstance(node.value, list):
        for item in node.value:
            yield from _find(item, word, route, holders)
    elif node.value == _MARKER:
        yield Cursor(word, route, holders, None)


def keys_at(file: str, route: Sequence[str]) -> dict[str, str]:
    """Returns the keys that the mapping at the end of the route can have, each with its meaning."""
    properties = (item for _, schema in _schemas_at(file, route) for item in schema.get("properties", {}).items())
    return {key: schema.get("description", "") for key, schema in properties}


def values_at(file: str, route: Sequence[str]) -> list[str]:
    """Returns the choices, or some examples, for the value at the end of the route."""
    schemas = [schema for _, schema in _schemas_at(file, route)]
    if any(schema.get("type") == "boolean" for schema in schemas):
        return ["true", "false"]
    listed = (value for schema in schemas for value in (*schema.get("enum", ()), *schema.get("examples", ())))
    return [*map(str, listed), *(schema["const"] for schema in schemas if "const" in schema)]


def models_at(file: str, route: Sequence[str]) -> set[str]:
    """Returns what the mapping at the end of the route can be, such as "Task" or "Wait"."""
    return {name for name, _ in _schemas_at(file, route) if name}


@cache
def _definitions() -> dict[str, Schema]:
    definitions: dict[str, Schema] = json_schema()["definitions"]
    return definitions


def _schemas_at(file: str, route: Sequence[str]) -> list[tuple[str, Schema]]:
    found = list(_alternatives(schema_ref(KINDS[kind_of_file(file)])))
    for key in route:
        inner = (schema.get("properties", {}).get(key, schema.get("additionalProperties")) for _, schema in found)
        found = [choice for schema in inner if isinstance(schema, dict) for choice in _alternatives(schema)]
    return found


def _alternatives(schema: Schema, name: str = "") -> Iterator[tuple[str, Schema]]:
    """Yields all that a value can be, each with its name if it has one. A list counts as its items."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        yield from _alternatives(_definitions()[name], name)
        return
    yield name, schema
    for inner in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _alternatives(inner)
