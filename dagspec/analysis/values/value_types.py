"""Defines the type of a value, and finds it for a literal, a param's schema and a function's annotation."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple


class ValueType(NamedTuple):
    """Holds what is known of a value before it exists."""

    # The name of its class, or one of the kinds below. It is empty if it is not known.
    kind: str = ""
    # The untrusted input, such as "params.table", whose text can end up in this value. Empty if there is none.
    outside: str = ""
    # The known keys of a mapping.
    members: tuple[tuple[str, ValueType], ...] = ()
    # The items of a list, or what a mapping has under any other key.
    element: ValueType | None = None
    # An example, for a text that has a fixed format: "2026-01-15" for `ds`.
    example: str = ""
    may_be_null: bool = False

    @property
    def in_words(self) -> str:
        return _WORDS.get(self.kind, "an Airflow object")

    @property
    def json_type(self) -> str:
        """Returns JSON Schema's name for it, or "" if that is not known or there is none."""
        return _JSON_TYPES.get(self.kind, "")

    @property
    def may_be_a_day(self) -> bool:
        """Tells whether the value, as text, may look like `ds`."""
        return self.kind not in {"DateTime", "datetime", "int"} and self.may_have_format("%Y-%m-%d")

    def may_have_format(self, date_format: str) -> bool:
        """Tells whether `strptime` may read this text with the format."""
        try:
            return not self.example or bool(datetime.strptime(self.example, date_format))  # noqa: DTZ007
        except Exception:
            # A format with a code twice raises the error of a regular expression.
            return False

    def member(self, key: str) -> ValueType:
        return dict(self.members).get(key) or self.any_item()

    def any_item(self) -> ValueType:
        if self.kind in {"str", JSON}:
            return ValueType(self.kind, self.outside)
        return self.element or ValueType(outside=self.outside)


# Plain data of any shape.
JSON = "JSON"
# An int or a float.
NUMBER = "number"
# A method that is not called.
METHOD = "method"
# An object that has its members as attributes, and no methods.
RECORD = "record"
# `var`; a thing like `conn` or `var.value`, which has a member of any name; and the macros of a plugin.
VARIABLES, LOOK_UP, PLUGIN = "var", "look-up", "plugin"
UNKNOWN, TEXT, BOOLEAN = ValueType(), ValueType("str"), ValueType("bool")
DATES = ("DateTime", "Date", "datetime", "date")
# Written out, these hold nothing that a shell or a database would take for syntax.
_HARMLESS = frozenset(["int", "float", NUMBER, "bool", "NoneType", "timedelta", *DATES])
_PLAIN: tuple[type, ...] = (str, int, float, bool, list, dict, timedelta, datetime, date)
# What Airflow's own filters give, written as their result for one date.
DATE_FILTERS = {
    "ds": "2026-01-15",
    "ds_nodash": "20260115",
    "ts": "2026-01-15T00:00:00+00:00",
    "ts_nodash": "20260115T000000",
    "ts_nodash_with_tz": "20260115T000000+0000",
}
# A scope has the outputs that a text pulls under this name, which no Jinja text can write.
OUTPUTS = "<outputs>"

_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    NUMBER: "a number",
    "list": "a list",
    "bool": "a boolean",
    "dict": "a mapping",
    "NoneType": "null",
    "DateTime": "a date",
    "Date": "a date",
    "datetime": "Python's plain datetime",
    "date": "Python's plain date",
    "timedelta": "a duration",
}
_KINDS_IN_SCHEMAS = {
    "string": "str",
    "integer": "int",
    "number": NUMBER,
    "boolean": "bool",
    "array": "list",
    "object": "dict",
}
_JSON_TYPES = {kind: name for name, kind in _KINDS_IN_SCHEMAS.items()} | {"float": "number"}
_KINDS_IN_ANNOTATIONS = {kind: kind for kind in ("str", "int", "bool", "list", "dict")} | {"float": NUMBER}
_OPTIONAL = re.compile(r"^(typing\.)?Optional\[|^None\b|\| None$")
# Airflow checks these formats in every installation.
_HARMLESS_FORMATS = ("date", "uuid", "ipv4")
# A pattern that allows only letters, digits and `_.-`, such as ^[a-z_]+$.
_CHARACTERS = r"\[-?(?:[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[\w.]|\\[wd.-])+-?\]"
_ONE_CHARACTER = rf"{_CHARACTERS}|\\[wd.]|[\w-]"
_HOW_OFTEN = r"(?:[+*?]|\{[\d,]+\})?"
_GROUP = rf"\((?:\?:)?(?:(?:{_ONE_CHARACTER}){_HOW_OFTEN}|\|)+\)"
_PATTERN_OF_A_NAME = re.compile(rf"\^(?:(?:{_ONE_CHARACTER}|{_GROUP}){_HOW_OFTEN})+\$")


def kind_of_value(value: object) -> str:
    return type(value).__name__ if type(value) in _PLAIN else ""


def made_from(kind: str, *inputs: ValueType) -> ValueType:
    """Returns the type of a result that is computed from these inputs, and so is untrusted if one of them is."""
    outside = "" if kind in _HARMLESS else next((value.outside for value in inputs if value.outside), "")
    return ValueType(kind, outside)


def one_of(types: Iterable[ValueType]) -> ValueType:
    """Returns what holds for a value that has any one of these types."""
    choices = list(dict.fromkeys(types))
    if len(choices) == 1:
        return choices[0]
    kinds = {choice.kind for choice in choices}
    merged = made_from(kinds.pop() if len(kinds) == 1 else "", *choices)
    return merged._replace(may_be_null=any(choice.may_be_null for choice in choices))


def mapping_of(members: Mapping[str, ValueType], others: ValueType | None = None) -> ValueType:
    outside = made_from("dict", *members.values(), others or UNKNOWN).outside
    return ValueType("dict", outside, tuple(members.items()), others)


def from_outside(kind: str, name: str) -> ValueType:
    """Returns the type of a value that someone other than the spec's author gives."""
    return made_from(kind, ValueType(outside=name))


def of_schema(schema: Any, name: str) -> ValueType:
    """Returns the type of the param `name`, or of a part of it, which Airflow has checked against this schema."""
    if not isinstance(schema, Mapping):
        return ValueType(JSON, name)
    written = schema.get("type")
    names = written if isinstance(written, list) else [written]
    if "null" in names:
        others = [type_name for type_name in names if type_name != "null"]
        return of_schema({**schema, "type": others}, name)._replace(may_be_null=True)
    kinds = [_KINDS_IN_SCHEMAS.get(str(type_name), JSON) for type_name in names]
    kind = kinds[0] if len(kinds) == 1 else JSON
    if "enum" in schema or "const" in schema or _HARMLESS.issuperset(kinds) or (kind == "str" and _is_a_word(schema)):
        return ValueType(kind)
    if kind == "list":
        element = of_schema(schema.get("items"), name)
        return ValueType(kind, element.outside, element=element)
    if kind == "dict" and isinstance(properties := schema.get("properties"), Mapping):
        return mapping_of({key: of_schema(inner, name) for key, inner in properties.items()}, ValueType(JSON, name))
    return ValueType(kind, name, element=ValueType(JSON, name))


def _is_a_word(schema: Mapping[str, Any]) -> bool:
    pattern = str(schema.get("pattern"))
    return schema.get("format") in _HARMLESS_FORMATS or _PATTERN_OF_A_NAME.fullmatch(pattern) is not None


def _kind_in_annotation(annotation: ast.expr | None) -> str:
    """Returns the kind that an annotation such as `list[str] | None` names, or ""."""
    match annotation:
        case ast.BinOp(left=inner, right=ast.Constant(value=None)):
            return _kind_in_annotation(inner)
        case ast.Subscript(value=outer, slice=inner):
            return _kind_in_annotation(inner if ast.unparse(outer).endswith("Optional") else outer)
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="typing"), attr=name):
            return _KINDS_IN_ANNOTATIONS.get(name.lower() if name in {"List", "Dict"} else name, "")
        case _:
            return ""


def kinds_of_parameters(function: ast.FunctionDef | ast.AsyncFunctionDef | None) -> dict[str, str]:
    """Returns the kind in each parameter's annotation, and under "return" the result's.

    It returns none for a function with a decorator other than `@task`, which may change them.
    """
    if function is None or any(ast.unparse(call).partition("(")[0] != "task" for call in function.decorator_list):
        return {}
    parameters = (*function.args.args, *function.args.kwonlyargs)
    kinds = {parameter.arg: _kind_in_annotation(parameter.annotation) for parameter in parameters}
    return kinds | {"return": _kind_in_annotation(function.returns)}


def kind_of_returned_items(function: ast.FunctionDef | ast.AsyncFunctionDef | None) -> str:
    """Returns the kind of the items of a function that is annotated with a result such as `list[str]`, or ""."""
    returned = function.returns if function and kinds_of_parameters(function).get("return") == "list" else None
    if not isinstance(returned, ast.Subscript) or not ast.unparse(returned.value).lower().endswith("list"):
        return ""
    return _kind_in_annotation(returned.slice)


def may_return_none(function: ast.FunctionDef | ast.AsyncFunctionDef | None) -> bool:
    """Tells whether a function's annotation allows None as its result, as `-> str | None` does."""
    returned = function.returns if function and kinds_of_parameters(function) else None
    # The None in `list[str | None]` is not the result's.
    return returned is not None and bool(_OPTIONAL.search(ast.unparse(returned)))
