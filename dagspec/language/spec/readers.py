"""Provides the readers of the scalars and containers that many keys share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

from dagspec.diagnostics import Mistake, listing, quoted, suggest
from dagspec.language.source.enabled import is_enabled
from dagspec.language.source.loops import loop_names
from dagspec.language.source.node import Broken, FilePath, Node
from dagspec.language.spec.dates import parse_moment, parse_time_of_day, why_no_moment
from dagspec.language.spec.model import AlreadyReported, ParseContext, Reader
from dagspec.support import limits
from dagspec.support.durations import parse_duration
from dagspec.support.zones import zone_names

LONGEST_ID = 250
_MOST_CHOICES_NAMED = 6
_ID = re.compile(r"[\w-]+(?:\.[\w-]+)*")
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
_SCALAR = {"type": ["string", "number", "boolean"]}


def subject(node: Node) -> str:
    """Returns what a message calls a value: its key in quotes, or "this value"."""
    return quoted(node.key.text) if node.key else "this value"


def wrong_type(node: Node, wanted: str, advice: str = "") -> Mistake:
    """Makes the mistake for a value that is not what `wanted` describes, such as "a list"."""
    return Mistake(node.span, "wrong-type", f"{subject(node)} must be {wanted}, but is {node.describe()}", advice)


def read_text(node: Node, context: ParseContext) -> str:
    if type(node.value) is str:
        return node.value
    if not node.is_scalar:
        raise wrong_type(node, "text", _advice_on_text(node))
    return node.text


def _advice_on_text(node: Node) -> str:
    if item := node.get("$item"):
        return f"in a text, write {{{{ item.{item.text} }}}}"
    if any(isinstance(inner, FilePath) for inner in node.children()):
        return "'$files' gives a mapping: write it under 'for_each', and read each file with {$file: \"${{ each }}\"}"
    return "quote a value that holds ': ', or starts with '{', '[' or '#'"


def read_filled_text(node: Node, context: ParseContext) -> str:
    """Reads text that must not be blank or hold a NUL character."""
    text = read_text(node, context)
    if not text.strip() or "\0" in text:
        fault = "hold a NUL character" if text.strip() else "be empty"
        raise Mistake(node.span, "invalid-value", f"{subject(node)} must not {fault}")
    return text


def _read_flag(node: Node, context: ParseContext) -> bool:
    if node.as_boolean is None:
        raise wrong_type(node, "true or false")
    return node.as_boolean


def whole_number(least: int | None = 0, most: int | None = None) -> Reader:
    """Makes the reader of a whole number within these bounds. The number may be in quotes."""

    def read(node: Node, context: ParseContext) -> int:
        if (number := node.as_whole_number) is None:
            raise wrong_type(node, "a whole number")
        if least is not None and number < least:
            raise Mistake(node.span, "invalid-value", f"{subject(node)} must be at least {least}")
        if most is not None and number > most:
            raise Mistake(node.span, "limit", f"{subject(node)} must be at most {most:,}")
        return number

    # In JSON Schema a pattern binds only text, and a minimum only numbers.
    sign = "[-+]" if least is None or least < 0 else "[+]"
    schema = {"type": ["integer", "string"], "pattern": f"^{sign}?[0-9]+$"}
    return Reader(read, "whole number", schema if least is None else {**schema, "minimum": least})


def choice(*choices: str) -> Reader:
    """Makes the reader of a value that must be one of these words."""

    def read(node: Node, context: ParseContext) -> str:
        if not node.is_scalar:
            raise wrong_type(node, listing(choices, "or"))
        if node.text not in choices:
            message = f"{subject(node)} cannot be {quoted(node.text)}"
            raise Mistake(node.span, "invalid-value", message, suggest(node.text, choices))
        return node.text

    type_name = listing((f"`{word}`" for word in choices), "or") if len(choices) <= _MOST_CHOICES_NAMED else "name"
    return Reader(read, type_name, {"enum": [*(int(word) for word in choices if word.isdigit()), *choices]})


def duration(least: timedelta | None) -> Reader:
    """Makes the reader of a duration such as `15m`. If `least` is None, it may be negative too."""

    def read(node: Node, context: ParseContext) -> timedelta:
        if node.get("$duration") and len(node.value) == 1:
            node = node.value["$duration"]
        if node.value is Broken:
            raise AlreadyReported
        if not node.is_scalar:
            raise wrong_type(node, "a duration such as 15m")
        seconds = parse_duration(node.text)
        if seconds is None:
            advice = "write 90s, 15m, 1h30m or 2d"
            if re.fullmatch(r"[\d.]+", node.text):
                advice = f"add a unit: {node.text}s, {node.text}m or {node.text}h"
            raise Mistake(node.span, "invalid-duration", f"{quoted(node.text)} is not a duration", advice)
        if abs(seconds) > limits.DURATION_DAYS * 86_400:
            raise Mistake(node.span, "limit", f"a duration must be at most {limits.DURATION_DAYS:,} days")
        if least is not None and seconds < least.total_seconds():
            raise Mistake(node.span, "invalid-duration", f"{subject(node)} must be at least {least.seconds}s")
        return timedelta(seconds=seconds)

    return Reader(read, "duration", {"type": ["string", "object"], "examples": ["15m", "1h30m", "2d"]})


def _read_moment(node: Node, context: ParseContext) -> datetime:
    if not node.is_scalar:
        raise wrong_type(node, "a date such as 2026-01-31")
    if moment := parse_moment(node.text):
        return moment
    fault, advice = why_no_moment(node.text)
    raise Mistake(node.span, "invalid-date", f"{quoted(node.text)} {fault}", advice)


def _read_day(node: Node, context: ParseContext) -> date:
    moment = _read_moment(node, context)
    if moment.time() != time():
        raise Mistake(node.span, "invalid-date", f"{quoted(node.text)} must be a day, without a time")
    return moment.date()


def _read_time_of_day(node: Node, context: ParseContext) -> time:
    if not node.is_scalar:
        raise wrong_type(node, 'a time of day such as "18:00"')
    if (at := parse_time_of_day(node.text)) is None:
        advice = 'write hours and minutes, from "00:00" to "23:59"; the zone is the workflow\'s \'timezone\''
        raise Mistake(node.span, "invalid-value", f"{quoted(node.text)} is not a time of day", advice)
    return at


def _read_zone(node: Node, context: ParseContext) -> str:
    name = read_text(node, context)
    if name != "UTC" and name not in zone_names():
        by_city = [known for known in zone_names() if known.lower().endswith("/" + name.lower().replace(" ", "_"))]
        advice = suggest(by_city[0] if by_city else name, zone_names())
        if not advice.endswith("?"):
            advice = "write an IANA name such as Europe/Paris or Asia/Tokyo"
        raise Mistake(node.span, "invalid-timezone", f"there is no time zone {quoted(name)}", advice)
    return name


def is_id(name: str) -> bool:
    """Tells whether the name is valid as the id of a DAG or a task."""
    return len(name) <= LONGEST_ID and _ID.fullmatch(name) is not None


def validate_id(name: str, where: Node, what: str) -> str:
    """Returns the name if it is a valid id, and raises a mistake if not. `what` is, for example, "a task name"."""
    if len(name) > LONGEST_ID:
        raise Mistake(where.span, "invalid-id", f"{what} is longer than {LONGEST_ID} characters")
    if not is_id(name):
        valid_id = re.sub(r"[^\w.-]+|\.\.+", "_", name).strip("._")
        advice = "use letters, digits, '_', '-' and single dots inside"
        if valid_id:
            advice += f", as in {quoted(valid_id)}"
        raise Mistake(where.span, "invalid-id", f"{quoted(name)} is not valid as {what}", advice)
    return name


def identifier(what: str) -> Reader:
    """Makes the reader of an id, which messages call `what`."""

    def read(node: Node, context: ParseContext) -> str:
        return validate_id(read_text(node, context), node, what)

    return Reader(read, "name", {"type": ["string", "number"]})


def read_dotted_name(node: Node, context: ParseContext) -> str:
    name = read_text(node, context)
    if not (_DOTTED_NAME.fullmatch(name) and all(part.isidentifier() for part in name.split("."))):
        advice = "write its whole import path, as in package.module.name"
        raise Mistake(node.span, "invalid-value", f"{quoted(name)} is not a dotted Python name", advice)
    return name


def _read_name(node: Node, context: ParseContext) -> Node:
    """Reads a name as text but keeps it in a node, so that a failed look-up can point at it."""
    return node if type(node.value) is str else node.with_value(read_text(node, context))


def items_of(node: Node) -> list[Node]:
    """Returns a list's items. A single value stands for a list of one."""
    if isinstance(node.value, list):
        return node.value
    return [] if node.value is None else [node]


def _plural(item: Reader) -> str:
    return item.type_name if item.type_name.endswith("s") else f"{item.type_name}s"


def list_of(item: Reader) -> Reader:
    """Makes the reader of a list. An item with a mistake is reported and left out."""

    def read(node: Node, context: ParseContext) -> tuple[Any, ...]:
        return tuple([value for inner in items_of(node) if (value := context.attempt(item.read, inner)) is not Broken])

    schema = {"anyOf": [item.schema, {"type": ["array", "null"], "items": item.schema}]}
    return Reader(read, f"list of {_plural(item)}", schema)


def items_or_mistake(node: Node, wanted: str = "a mapping") -> Iterable[tuple[str, Node]]:
    """Returns a mapping's keys and nodes. An empty value has none, and any other value is a mistake."""
    if node.value is not None and not isinstance(node.value, dict):
        raise wrong_type(node, wanted)
    return (node.value or {}).items()


def mapping_of(item: Reader, wanted: str = "a mapping") -> Reader:
    """Makes the reader of a mapping of names to items. An item with a mistake is reported and left out."""

    def read(node: Node, context: ParseContext) -> dict[str, Any]:
        values = {name: context.attempt(item.read, inner) for name, inner in items_or_mistake(node, wanted)}
        return {name: value for name, value in values.items() if value is not Broken}

    schema = {"type": ["object", "null"], "additionalProperties": item.schema}
    return Reader(read, f"mapping of names to {_plural(item)}", schema)


TEXT = Reader(read_text, "text", {"anyOf": [_SCALAR, {"type": "object", "required": ["$file"]}]})
PROSE = Reader(
    lambda node, context: None if node.value is None else read_text(node, context),
    "text",
    {"anyOf": [TEXT.schema, {"type": "null"}]},
)
FILLED_TEXT = Reader(read_filled_text, "text", TEXT.schema)
FLAG = Reader(_read_flag, "boolean", {"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no", "on", "off"]}]})
DURATION = duration(least=timedelta(seconds=1))
MOMENT = Reader(_read_moment, "date", {"type": "string", "examples": ["2026-01-31", "2026-01-31 06:30"]})
DAY = Reader(_read_day, "date", {"type": "string", "examples": ["2026-01-31"]})
TIME_OF_DAY = Reader(_read_time_of_day, "time", {"type": "string", "examples": ["09:00", "18:30"]})
ZONE = Reader(_read_zone, "time zone", {"type": "string", "examples": ["UTC", "Asia/Tokyo", "America/New_York"]})
DOTTED_NAME = Reader(read_dotted_name, "dotted name", {"type": "string"})
AS_WRITTEN = Reader(lambda node, context: node, "list or mapping", {})
NAME = Reader(_read_name, "name", _SCALAR)
_EQUAL = {"type": "array", "minItems": 2, "maxItems": 2}
ENABLED = Reader(
    lambda node, context: is_enabled(node),
    "boolean, `{equal: [A, B]}` or `{not: …}`",
    {
        "anyOf": [
            FLAG.schema,
            {"type": "object", "properties": {"equal": _EQUAL, "not": {}}, "additionalProperties": False},
        ]
    },
)
LOOP_NAMES = Reader(
    lambda node, context: tuple(name.text for name in loop_names(node)),
    "name, or two",
    {"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1, "maxItems": 2},
)
