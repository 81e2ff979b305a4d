"""The one printer through which every value reaches Python.

It writes what `ruff format` would: on one line if that fits, and otherwise one item a line with a trailing comma,
which the formatter keeps as it is.
"""

from __future__ import annotations

import keyword
import math
import re
from datetime import timedelta
from typing import NamedTuple

from dagspec.compiler.emit.names import INDENT, RESERVED, WIDTH, Names
from dagspec.language.values import AIRFLOW, Attribute, Call, Code, Constant, Output, Symbol, Value
from dagspec.support.caches import cached
from dagspec.support.durations import duration_parts
from dagspec.targets.versions import Target

_TIMEDELTA = Symbol("datetime", "timedelta")
# Spelt out, because what Python calls printable grows with each release and the bytes must not.
_ESCAPED = re.compile(
    "[\\\\\x00-\x1f\x7f-\xa0\xad\u061c\u180e\u200b-\u200f\u2028-\u202f\u205f-\u206f\ud800-\udfff\ufeff\ufff0-\uffff]"
)


class _Brackets(NamedTuple):
    opening: str
    items: list[tuple[str, _Brackets | str | _Text]]
    closing: str


class _Text(NamedTuple):
    """A string of several lines."""

    value: str


def escaped(text: str) -> str:
    return _ESCAPED.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def string(text: str) -> str:
    body = text if text.isascii() and text.isprintable() and "\\" not in text else escaped(text)
    if '"' not in body:
        return f'"{body}"'
    quote = "'" if body.count('"') > body.count("'") else '"'
    return quote + body.replace(quote, "\\" + quote) + quote


def _fits(text: str, room: int) -> bool:
    """Surely: a character outside ASCII takes at most two cells."""
    return len(text) <= room and (text.isascii() or 2 * len(text) - len(text.encode("ascii", "ignore")) <= room)


class Printer:
    def __init__(self, names: Names, target: Target) -> None:
        self._names = names
        self._target = target
        self.variables: dict[str, str] = {}
        self.constants: list[tuple[Constant, str]] = []

    def statement(self, prefix: str, value: Value, indent: str, suffix: str = "", spread: bool = False) -> str:
        return (
            indent
            + prefix
            + _laid_out(self._shape(value), indent, WIDTH - len(indent + prefix + suffix), spread)
            + suffix
        )

    def _shape(self, value: Value) -> _Brackets | str | _Text:
        if type(value) is str:
            return _Text(value) if "\n" in value and "\n" in value[:-1] else string(value)
        if isinstance(value, Call):
            return self._call(value)
        if isinstance(value, Code):
            return value.text
        if isinstance(value, dict):
            return _Brackets("{", [(f"{string(key)}: ", self._shape(inner)) for key, inner in value.items()], "}")
        if isinstance(value, (list, tuple)):
            return _Brackets("[", [("", self._shape(inner)) for inner in value], "]")
        if isinstance(value, timedelta):
            return self._call(Call(_TIMEDELTA, (), duration_parts(value)))
        return self._atom(value)

    def _atom(self, value: Value) -> str:
        if isinstance(value, Symbol):
            return self._names.of(value)
        if isinstance(value, Output):
            return f"{self.variables[value.task]}.output"
        if isinstance(value, Constant):
            return self._constant(value)
        if isinstance(value, Attribute):
            return f"{self._constant(value.owner)}.{value.name}"
        if isinstance(value, float):
            return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
        if value is None or isinstance(value, int):
            return repr(value)
        raise TypeError(f"cannot print {value!r}")

    def _constant(self, constant: Constant) -> str:
        name = next((name for known, name in self.constants if known == constant), None)
        if name is None:
            name = self._names.claim(constant.name)
            self.constants.append((constant, name))
        return name

    def _call(self, call: Call) -> _Brackets:
        function, kwargs = call.function, call.kwargs
        if isinstance(function, Symbol) and function.module == AIRFLOW and self._target.renamed_arguments:
            renamed = self._target.renamed_arguments
            kwargs = {renamed.get((function.name, name), name): value for name, value in kwargs.items()}
        items = [("", self._shape(value)) for value in call.args]
        others = {}
        for name, value in kwargs.items():
            if _can_be_keyword(name):
                items.append((name + "=", self._shape(value)))
            else:
                others[name] = value
        if others:
            items.append(("**", self._shape(others)))
        return _Brackets(f"{self.name_of(function)}(", items, ")")

    def name_of(self, function: Value) -> str:
        """One that has to be looked up gets a name above the DAG."""
        if type(function) is Symbol:
            return self._names.of(function)
        if isinstance(function, Call):
            self._shape(function)
            return self._constant(Constant(_name_for(function), function))
        return function.text if isinstance(function, Code) else self._atom(function)


@cached
def _can_be_keyword(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name != "__debug__"


def _name_for(loaded: Call) -> str:
    name = re.sub(r"\W", "", str(loaded.args[0]).rpartition(".")[2], flags=re.ASCII)[:30].strip("_0123456789")
    return name if name and name not in RESERVED else f"loaded_{name}"


def _flat(shape: _Brackets | str | _Text) -> str:
    if isinstance(shape, str):
        return shape
    if isinstance(shape, _Text):
        return string(shape.value)
    items = [label + (item if type(item) is str else _flat(item)) for label, item in shape.items]
    return shape.opening + ", ".join(items) + shape.closing


def _laid_out(shape: _Brackets | str | _Text, indent: str, room: int, spread: bool = False) -> str:
    if isinstance(shape, str):
        return shape
    flat, inner = _flat(shape), indent + INDENT
    if isinstance(shape, _Text):
        # The formatter joins the pieces again if the whole may fit on a line of its own.
        if len(inner) + len(flat.encode("ascii", "ignore")) <= WIDTH or len(indent) < 2 * len(INDENT):
            return flat
        lines = "".join(f"{inner}{string(line)}\n" for line in re.findall(r"[^\n]*\n|[^\n]+", shape.value))
        return f"(\n{lines}{indent})"
    if not shape.items or (not spread and _fits(flat, room)):
        return flat
    lines = "".join(
        f"{inner}{label}{_laid_out(item, inner, WIDTH - len(inner) - len(label.encode()) - 1)},\n"
        for label, item in shape.items
    )
    return f"{shape.opening}\n{lines}{indent}{shape.closing}"
