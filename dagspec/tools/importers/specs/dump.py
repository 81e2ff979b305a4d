"""Holds a spec as plain mappings and lists, and prints those as YAML that a person would have written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from typing import Any

import yaml

from dagspec.diagnostics.model import LINE_END
from dagspec.language.source.yaml_reader import scalar_value

Data = dict[str, Any]

_LONGEST_FLOW = 60
_LONGEST_TEXT_ON_A_LINE = 100
_SHORT_SPECIAL_VALUES = ("$output", "$ref", "$duration", "$file", "$item")


class OneLine(Data):
    """A mapping that is written on one line."""


class InQuotes(str):
    """A text that is written in quotes."""


def literal(text: str) -> str:
    """Escapes `${{`, so that a build leaves the text as it is."""
    return text.replace("${{", "$${{")


def is_special(value: object) -> bool:
    """Tells whether the value is a mapping such as `{$ref: ...}`, which stands for something other than data."""
    return isinstance(value, dict) and any(str(key).startswith("$") for key in value)


def nested(value: Any) -> Iterator[Any]:
    """Yields the value, and everything in its mappings and lists at any depth."""
    yield value
    if isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from nested(inner)


def map_scalars(value: Any, convert: Callable[[Any], object]) -> Any:
    """Returns a copy of nested mappings and lists, with everything else in them converted."""
    if isinstance(value, dict):
        return type(value)({key: map_scalars(inner, convert) for key, inner in value.items()})
    return [map_scalars(inner, convert) for inner in value] if isinstance(value, list) else convert(value)


def is_long(value: object) -> bool:
    """Tells whether the value is, or holds, a text that is written as a block."""
    texts = (inner for inner in nested(value) if isinstance(inner, str))
    return any("\n" in text or len(text) > _LONGEST_TEXT_ON_A_LINE for text in texts)


def one_line_if_short(mapping: Data) -> Data:
    is_short = len(str(mapping)) < _LONGEST_TEXT_ON_A_LINE and "\\n" not in str(mapping)
    return OneLine(mapping) if is_short else dict(mapping)


def written_date(moment: datetime) -> date | str:
    """Returns a wall time as `start` and `end` take it."""
    return moment.date() if moment.time() == time() else f"{moment:%Y-%m-%d %H:%M:%S}"


class _Dumper(yaml.SafeDumper):
    """Writes no anchors, and indents a list under its key."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def analyze_scalar(self, scalar: str) -> yaml.emitter.ScalarAnalysis:
        """Allows a block for text with tabs or trailing spaces too. PyYAML would put it on one line, in quotes."""
        analysis = super().analyze_scalar(scalar)
        printable = scalar.replace("\t", " ").replace("\n", " ")
        analysis.allow_block = printable.isprintable() and bool(scalar.strip()) and scalar.lstrip("\n")[0] != "\t"
        return analysis


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # PyYAML quotes what YAML 1.1 would misread. Specs are YAML 1.2.
    needs_quotes = not isinstance(scalar_value(text), str) or text.startswith(("{", "@", "*")) or text.endswith(" *")
    style = None
    if is_long(text):
        style = "|"
    # Only double quotes escape a line separator such as U+2028.
    elif needs_quotes or isinstance(text, InQuotes) or LINE_END.search(text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style)


def _list(dumper: _Dumper, items: list[object]) -> yaml.Node:
    is_short = len(str(items)) <= _LONGEST_FLOW and not any(isinstance(item, (dict, list)) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short and not is_long(items))


def _mapping(dumper: _Dumper, entries: Data) -> yaml.Node:
    is_one_line = isinstance(entries, OneLine) or not entries.keys().isdisjoint(_SHORT_SPECIAL_VALUES)
    return dumper.represent_mapping("tag:yaml.org,2002:map", entries.items(), flow_style=is_one_line)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, _text)
_Dumper.add_representer(list, _list)
_Dumper.add_representer(dict, _mapping)
_Dumper.add_representer(OneLine, _mapping)


def dump_spec(spec: Data) -> str:
    return yaml.dump(spec, Dumper=_Dumper, allow_unicode=True, width=10_000)
