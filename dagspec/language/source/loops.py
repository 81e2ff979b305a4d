"""Reads the two keys of a loop, `for_each` and `as`, into what each member's references mean."""

from __future__ import annotations

import re
from typing import NamedTuple

from dagspec.diagnostics import Mistake, quoted
from dagspec.language.source.node import Node
from dagspec.language.source.references import BUILT_IN_NAMES, Bindings
from dagspec.support import limits

_NAME = re.compile(r"[^\W\d][\w-]*")


class LoopMember(NamedTuple):
    """Holds one member: the node of its name, and the bindings inside it."""

    name: Node
    bindings: Bindings


def members_of(for_each: Node, as_: Node | None, outer: Bindings) -> dict[str, LoopMember]:
    """Returns the members of a loop by their names."""
    names = loop_names(as_)
    for name in names:
        if name.text in outer or name.text in BUILT_IN_NAMES:
            taker = "is dagspec's own" if name.text in BUILT_IN_NAMES else "is that of a loop around this one"
            raise Mistake(name.span, "duplicate-key", f"the name {quoted(name.text)} {taker}", "choose another")
    members = {}
    for text, (name, value) in _names_and_values(for_each).items():
        # With one name it is the value's, and with two the second is.
        named = zip(reversed(names), (value, name.with_value(text)), strict=False)
        members[text] = LoopMember(name, {**outer, "each": value, **{word.text: node for word, node in named}})
    return members


def loop_names(as_: Node | None) -> list[Node]:
    """Returns the one or two names under `as`."""
    if as_ is None:
        return []
    names: list[Node] = as_.value if isinstance(as_.value, list) else [as_]
    if len(names) not in {1, 2} or not all(name.is_scalar and _NAME.fullmatch(name.text) for name in names):
        advice = "write as: NAME for a member's value, or as: [NAME, VALUE] for its name and its value"
        raise Mistake(as_.span, "invalid-value", "'as' takes one name or two, of letters, digits and '_'", advice)
    if len({name.text for name in names}) < len(names):
        raise Mistake(names[1].span, "duplicate-key", f"'as' lists {quoted(names[1].text)} twice")
    return names


def _names_and_values(for_each: Node) -> dict[str, tuple[Node, Node]]:
    """Returns each member's name, with the node where that name is written and the value of `each`."""
    members: dict[str, tuple[Node, Node]] = {}
    if isinstance(for_each.value, dict):
        for name, value in for_each.value.items():
            members[name] = (value.key, value.with_value(name) if value.value is None else value)
    elif isinstance(for_each.value, str) and "*" in for_each.value:
        advice = f'for a member per file, write {{$files: "{for_each.value}"}}'
        raise Mistake(for_each.span, "invalid-id", f"{quoted(for_each.value)} is not valid as a name", advice)
    elif for_each.value is not None:
        for item in for_each.value if isinstance(for_each.value, list) else [for_each]:
            if not item.is_scalar:
                advice = "to give each member fields, write a mapping: for_each: {name: {field: value}}"
                raise Mistake(item.span, "wrong-type", f"'for_each' lists names, but got {item.describe()}", advice)
            if item.text in members:
                raise Mistake(item.span, "duplicate-key", f"'for_each' lists {quoted(item.text)} twice")
            members[item.text] = (item, item)
    if not members:
        raise Mistake(for_each.span, "invalid-value", "'for_each' needs at least one member")
    if len(members) > limits.FOR_EACH_MEMBERS:
        raise Mistake(for_each.key_span, "limit", f"'for_each' has more than {limits.FOR_EACH_MEMBERS:,} members")
    return members
