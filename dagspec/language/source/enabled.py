"""Works out the value of `enabled`: a boolean, `{equal: [A, B]}` or `{not: ...}`."""

from __future__ import annotations

from dagspec.diagnostics import Mistake, quoted, suggest
from dagspec.language.source.node import Node

_FORMS = "write true, false, {equal: [A, B]} or {not: ...}"


def is_enabled(node: Node) -> bool:
    """Returns what the value says. Its references have to be replaced already."""
    if node.as_boolean is not None:
        return node.as_boolean
    if not isinstance(node.value, dict):
        advice = _FORMS
        if isinstance(node.value, str) and "{{" in node.value:
            advice = "the build decides this, so write ${{ }}; to decide in each run, write 'if' or 'requires'"
        raise Mistake(
            node.span, "wrong-type", f"'enabled' needs true or false here, but gets {node.describe()}", advice
        )
    for name, inner in node.value.items():
        if name not in {"equal", "not"}:
            advice = suggest(name, ("equal", "not"))
            raise Mistake(inner.key_span, "unknown-key", f"'enabled' has no key {quoted(name)}", advice)
    if len(node.value) != 1:
        raise Mistake(node.span, "invalid-value", "'enabled' takes one of 'equal' and 'not'", _FORMS)
    if negated := node.get("not"):
        return not is_enabled(negated)
    sides = node.at("equal")
    if not isinstance(sides.value, list) or len(sides.value) != 2:
        raise Mistake(sides.span, "wrong-type", "'equal' takes a list of two values")
    for side in sides.value:
        if isinstance(side.value, str) and "{{" in side.value:
            message = "the build compares these, and renders no Jinja"
            raise Mistake(side.span, "invalid-value", message, "write ${{ }}; to decide in each run, write 'if'")
    return comparable(sides.value[0]) == comparable(sides.value[1])


def comparable(node: Node) -> object:
    """Returns a value with each scalar as its text, so that quotes make no difference."""
    if isinstance(node.value, dict):
        return {name: comparable(inner) for name, inner in node.value.items()}
    if isinstance(node.value, list):
        return [comparable(item) for item in node.value]
    if node.value is None:
        return None
    return node.text.lower() if node.text.lower() in {"true", "false"} else node.text
