"""Writes steps of one shape as one `for_each`, with a `${{ each.FIELD }}` wherever they differ."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from dagspec.tools.importers.specs.dump import Data, OneLine, is_long, nested
from dagspec.tools.importers.specs.names import identifier, unused

# A `$` stays with its word: right before a reference it would turn that into plain text.
_WORD_OR_SIGN = re.compile(r"\$*[^\W_]+|\$+\{*|.", re.DOTALL)
_NAME = "${{ each.name }}"
_LONGEST_MEMBER_ON_A_LINE = 140


class Loop(NamedTuple):
    """Holds the keys of a step with `for_each`, and how many values each member has besides its name."""

    keys: Data
    value_count: int


def shape_of(step: Data) -> object:
    """Returns what steps must have in common to be members of one loop."""
    arguments = [list(step[key]) for key in ("with", "args", "env") if isinstance(step.get(key), dict)]
    members = [shape_of(member) for member in step.get("tasks", {}).values()]
    keys = [key for key in step if key != "id"]
    # A Python name that is put together from pieces could no longer be searched for.
    refs = [value["$ref"] for value in nested(step.get("with")) if isinstance(value, dict) and "$ref" in value]
    return keys, step.get("operator"), step.get("python"), refs, arguments, members


def as_loop(members: Mapping[str, Data]) -> Loop:
    """Returns the `for_each` step that expands into these steps, which must have one shape."""
    names = [str(name) for name in members]
    writer = _PatternWriter({"name": names})
    body = writer.step(list(members.values()))
    if len(writer.values) == 1:
        return Loop({"for_each": names} | _with_plain_each(body), 0)
    rows = [{field: column[number] for field, column in writer.values.items()} for number in range(len(names))]
    fits_lines = all(len(str(row)) <= _LONGEST_MEMBER_ON_A_LINE and not is_long(row) for row in rows)
    return Loop({"for_each": list(map(OneLine, rows)) if fits_lines else rows} | body, len(writer.values) - 1)


def parts_of(texts: Sequence[str]) -> tuple[str, list[str], str]:
    """Splits texts into their common start, middles and end: "load_", ["a", "b"], "" for `load_a` and `load_b`."""
    words = [_WORD_OR_SIGN.findall(text) for text in texts]
    start = _common_start(words)
    end = _common_start([own[len(start) :][::-1] for own in words])[::-1]
    return "".join(start), ["".join(own[len(start) : len(own) - len(end)]) for own in words], "".join(end)


def _common_start(lists: list[list[str]]) -> list[str]:
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))]


class _PatternWriter:
    """Writes the body of a loop. `values` gathers, for each field of `each`, the value of every member."""

    def __init__(self, values: dict[str, list[Any]]) -> None:
        self.values = values

    def step(self, steps: list[Data]) -> Data:
        pattern: Data = {}
        # An `id` is written only where it is not the usual one, and the members need not agree on that.
        for key in (key for key in steps[0] if all(key in step for step in steps)):
            if key == "tasks":
                members = zip(*(step[key].items() for step in steps), strict=True)
                named = ([*zip(*alike, strict=True)] for alike in members)
                pattern[key] = {self.value(names, "task"): self.step(list(bodies)) for names, bodies in named}
            else:
                pattern[key] = self.value([step[key] for step in steps], key)
        return pattern

    def value(self, values: Sequence[Any], field: str) -> Any:
        """Returns one value that expands into each of these. If it needs a new field, that is named after `field`."""
        first = values[0]
        # By `repr`, because 1 equals True.
        if all(repr(value) == repr(first) for value in values):
            return first
        if all(isinstance(value, str) and "${{" not in value for value in values):
            return self._text(values, field)
        if all(isinstance(value, dict) and list(value) == list(first) for value in values):
            inner_fields = {key: field if key.startswith("$") else key for key in first}
            return type(first)({key: self.value([value[key] for value in values], inner_fields[key]) for key in first})
        if all(isinstance(value, list) and len(value) == len(first) for value in values):
            return [self.value(items, field) for items in zip(*values, strict=True)]
        return self._reference(values, field)

    def _text(self, texts: Sequence[str], field: str) -> str:
        if len(set(texts)) == 1:
            return texts[0]
        for known, column in sorted(self.values.items(), key=lambda entry: -len(str(entry[1]))):
            if pieces := _split_at(column, texts):
                before = dict(self.values)
                pattern = f"${{{{ each.{known} }}}}".join(self._text(piece, field) for piece in pieces)
                # With more new values than one, the word was there by chance.
                if len(self.values) <= len(before) + 1:
                    return pattern
                self.values = before
        start, middles, end = parts_of(texts)
        lines = [middle.split("\n") for middle in middles]
        if len(lines[0]) > 1 and all(len(own) == len(lines[0]) for own in lines):
            return start + "\n".join(self._text(line, field) for line in zip(*lines, strict=True)) + end
        return start + self._reference(middles, field) + end

    def _reference(self, column: Sequence[Any], field: str) -> str:
        name = next((name for name, known in self.values.items() if repr(known) == repr(list(column))), None)
        if name is None:
            is_part_of_name = all(str(value) in own for value, own in zip(column, self.values["name"], strict=True))
            name = unused("part" if is_part_of_name else identifier(field).lower(), self.values)
            self.values[name] = list(column)
        return f"${{{{ each.{name} }}}}"


def _split_at(words: Sequence[Any], texts: Sequence[str]) -> list[tuple[str, ...]]:
    """Splits each member's text at that member's word, and returns the pieces side by side, if they line up."""
    if not all(isinstance(word, str) and word for word in words):
        return []
    whole = (rf"(?<![^\W_])(?<!\$){re.escape(word)}(?![^\W_])" for word in words)
    pieces = [re.split(pattern, text) for pattern, text in zip(whole, texts, strict=True)]
    is_alike = len(pieces[0]) > 1 and all(len(own) == len(pieces[0]) for own in pieces)
    return list(zip(*pieces, strict=True)) if is_alike else []


def _with_plain_each(pattern: Any) -> Any:
    """Shortens `${{ each.name }}` to `${{ each }}`, for a loop whose members are only names."""
    if isinstance(pattern, dict):
        return type(pattern)({_with_plain_each(key): _with_plain_each(inner) for key, inner in pattern.items()})
    if isinstance(pattern, list):
        return list(map(_with_plain_each, pattern))
    has_name = isinstance(pattern, str) and _NAME in pattern
    return re.sub(rf"(?<!\$){re.escape(_NAME)}", "${{ each }}", pattern) if has_name else pattern
