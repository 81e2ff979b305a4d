"""Reads a workflow's `params`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from dagspec.diagnostics import Mistake, listing, quoted, suggest
from dagspec.language.source.node import Broken, Node
from dagspec.language.spec.misreads import refuse_bare_boolean_word, report_lost_digits, report_split_values
from dagspec.language.spec.model import AlreadyReported, ParseContext, Reader
from dagspec.language.spec.param_schemas import fault_by_json_schema, fault_in_schema
from dagspec.language.spec.readers import choice, items_of, mapping_of, wrong_type

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_TYPE = choice(*_TYPES)
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems")
KEYWORDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["description", "description_md", "title", "section", "format", "pattern"], (str,)),
    **dict.fromkeys(_NUMBERS, (int, float)),
    **dict.fromkeys(_SIZES, (int,)),
    **dict.fromkeys(["enum", "examples", "required"], (list,)),
    **dict.fromkeys(["items", "properties", "values_display"], (dict,)),
    **dict.fromkeys(["type", "default", "const", "uniqueItems", "additionalProperties"], (object,)),
}


class Param(NamedTuple):
    """Holds one declared param as its JSON Schema keywords. `schema` holds `default` too, if there is one."""

    schema: Mapping[str, Any]
    where: Node

    @property
    def types(self) -> list[str]:
        written = self.schema.get("type", [])
        return [written] if isinstance(written, str) else list(written)

    @property
    def takes_only_text(self) -> bool:
        """Tells whether it is text unless it is null."""
        return set(self.types) - {"null"} == {"string"}

    def fault_in(self, value: object) -> str | None:
        """Returns why Airflow would refuse this value, or else None."""
        if self.types and not any(type(value) in _TYPES[name] for name in self.types):
            return f"must be of type {listing(self.types, 'or')}"
        if "enum" in self.schema and value not in self.schema["enum"]:
            return f"must be {listing(map(repr, self.schema['enum']), 'or')}"
        if isinstance(value, (int, float)) and value < self.schema.get("minimum", value):
            return f"must be at least {self.schema['minimum']}"
        if isinstance(value, (int, float)) and value > self.schema.get("maximum", value):
            return f"must be at most {self.schema['maximum']}"
        return fault_by_json_schema(self.schema, value)


_TYPE_WORDS: dict[type, str] = {str: "text", list: "a list", dict: "a mapping"}


def _as_json(node: Node) -> object:
    """Returns a node's value as plain JSON data, and refuses the special `$` values."""
    if node.value is Broken:
        raise AlreadyReported
    if isinstance(node.value, dict):
        for name in node.value.keys() & {"$output", "$object", "$ref", "$duration", "$dynamicRef"}:
            raise Mistake(node.span, "wrong-type", f"a param's value must be JSON, so it cannot be {quoted(name)}")
        return {name: _as_json(inner) for name, inner in node.value.items()}
    return [_as_json(item) for item in node.value] if isinstance(node.value, list) else node.value


def _read_param(node: Node, context: ParseContext) -> Param:
    """Reads one param, which is written as a mapping of keywords or as its default alone."""
    if not (isinstance(node.value, dict) and node.value.keys() & {"type", "default", "description", "enum"}):
        node = node.with_value({"default": node})
    schema = {name: _as_json(inner) for name, inner in node.value.items()}
    for name, inner in node.value.items():
        if name not in KEYWORDS:
            advice = suggest(name, KEYWORDS, "a mapping as the value is written {default: {...}}")
            raise Mistake(inner.key_span, "unknown-key", f"a param has no key {quoted(name)}", advice)
        if not isinstance(schema[name], KEYWORDS[name]):
            raise wrong_type(inner, _TYPE_WORDS.get(KEYWORDS[name][0], "a number"))
    if written := node.get("type"):
        names = ["null" if item.value is None else _TYPE(item, context) for item in items_of(written) or [written]]
        schema["type"] = names if isinstance(written.value, list) else names[0]
    if fault := fault_in_schema(schema):
        keyword, reason = fault
        raise Mistake(node.at(keyword).span, "invalid-value", f"{quoted(keyword)} is invalid: {reason}")
    param = Param(schema, node)
    if default := node.get("default"):
        schema["default"] = _validated_default(param, default)
    if {"integer", "number"}.isdisjoint(param.types):
        for part in (part for key in ("default", "enum", "const") if node.get(key) for part in node.at(key).walk()):
            report_lost_digits(part, context.report)
            report_split_values(part, context.report)
    return param


def _validated_default(param: Param, node: Node) -> object:
    """Returns the param's default, once it is known to fit the param."""
    value = param.schema["default"]
    if "string" not in param.types and "boolean" not in param.types:
        refuse_bare_boolean_word(node)
    elif "string" not in param.types and node.plain and node.as_boolean is not None:
        value = node.as_boolean
    if fault := param.fault_in(value):
        raise Mistake(node.span, "invalid-value", f"the default {fault}, but is {node.describe()}")
    return value


_EACH_PARAM = mapping_of(Reader(_read_param, "param", {}))


def _read_params(node: Node, context: ParseContext) -> Any:
    report_split_values(node, context.report)
    return _EACH_PARAM(node, context)


PARAMS = Reader(_read_params, "mapping of names to params", _EACH_PARAM.schema)
