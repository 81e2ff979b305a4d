"""Binds a template's typed inputs to the values that one `use` gives."""

from __future__ import annotations

import re

from dagspec.diagnostics import Mistake, Note, Report, closest, quoted, suggest
from dagspec.language.source.node import Broken, Node

INPUT_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str, int, float),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "duration": (str,),
    "list": (list,),
    "array": (list,),
    "mapping": (dict,),
    "object": (dict,),
    "any": (str, int, float, bool, list, dict, type(None)),
}
INPUT_KEYS = ("type", "default", "description", "enum")
BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
WHOLE_NUMBER = re.compile(r"[-+]?[0-9]{1,100}")


def bind_inputs(declared: Node | None, given: Node | None, use: Node, report: Report) -> dict[str, Node]:
    """Returns the value of each declared input. One that has a mistake is reported and becomes a broken node."""
    declarations, values = mapping_or_mistake(declared, "inputs"), dict(mapping_or_mistake(given, "inputs"))
    for name in [name for name in values if name not in declarations]:
        message = f"template {quoted(use.text)} has no input {quoted(name)}"
        report.add(values[name].key_span, "unknown-key", message, suggest(name, declarations))
        # The value stands in for the input that was probably meant, so that this is not reported as missing too.
        values.setdefault(closest(name, declarations) or name, values[name])
    bound = {}
    for name, declaration in declarations.items():
        try:
            bound[name] = _bind(name, declaration, values.get(name), use)
        except Mistake as mistake:
            report.record(mistake)
            bound[name] = declaration.broken()
    return bound


def mapping_or_mistake(node: Node | None, what: str) -> dict[str, Node]:
    """Returns a mapping's entries, or none if the node is absent, empty or broken. `what` names it in a message."""
    if node is None or node.value is None or node.value is Broken:
        return {}
    if not isinstance(node.value, dict):
        raise Mistake(node.span, "wrong-type", f"'{what}' must be a mapping, but is {node.describe()}")
    return node.value


def _bind(name: str, declaration: Node, given: Node | None, use: Node) -> Node:
    """Returns one input's given value or else its default, after validating it against the declaration."""
    kind = _type_of(declaration)
    declared_here = (Note(declaration.key_span, "declared here"),)
    value = given or declaration.get("default")
    if value is None:
        message = f"template {quoted(use.text)} needs the input {quoted(name)}"
        raise Mistake(use.span, "missing-key", message, f"add inputs: {{{name}: ...}}", declared_here)
    if value.value is Broken or (value.value is None and given is None):
        return value
    value = _coerced(value, kind)
    is_special = isinstance(value.value, dict) and any(key.startswith("$") for key in value.value)
    if type(value.value) not in INPUT_TYPES[kind] and not is_special:
        message = f"input {quoted(name)} must be of type {kind}, but is {value.describe()}"
        raise Mistake(value.span, "wrong-type", message, notes=declared_here)
    choices = [choice.text for choice in declaration.at("enum").children()] if declaration.get("enum") else None
    if choices is not None and value.text not in choices:
        message = f"input {quoted(name)} cannot be {value.describe()}"
        raise Mistake(value.span, "invalid-value", message, suggest(value.text, choices), declared_here)
    return value


def _coerced(value: Node, kind: str) -> Node:
    """Converts a value to the declared type where the meaning is clear, such as `yes` to a boolean."""
    if kind == "boolean" and value.is_scalar and value.text.lower() in BOOLEAN_WORDS:
        word = BOOLEAN_WORDS[value.text.lower()]
        return Node(word, value.source, value.start, value.end, str(word).lower(), value.key)
    if kind in {"integer", "number"} and isinstance(value.value, str) and WHOLE_NUMBER.fullmatch(value.value):
        return value.with_value(int(value.value))
    if kind == "string" and value.is_scalar and not isinstance(value.value, bool) and value.plain:
        return value.with_value(value.text)
    if kind in {"list", "array"} and value.is_scalar:
        return value.with_value([value])
    return value


def _type_of(declaration: Node) -> str:
    """Returns an input's declared type. The declaration is a mapping, or only the name of the type."""
    kind: Node | None = declaration
    if isinstance(declaration.value, dict):
        for key, node in declaration.value.items():
            if key not in INPUT_KEYS:
                message = f"an input has no key {quoted(key)}"
                raise Mistake(node.key_span, "unknown-key", message, suggest(key, INPUT_KEYS))
        kind = declaration.get("type")
    if kind is None or kind.value is None:
        return "any"
    if kind.text not in INPUT_TYPES:
        advice = suggest(kind.text, INPUT_TYPES, "a default is written {type: string, default: ...}")
        raise Mistake(kind.span, "invalid-value", f"{quoted(kind.text)} is not a type of input", advice)
    return kind.text
