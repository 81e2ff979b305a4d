"""Compares values as plain data, and says how each that differs has changed, down to the argument."""

from __future__ import annotations

import difflib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dagspec.language.source.node import Broken, Node
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.walk import Holds, keys_holding
from dagspec.support.prefixes import shared_length
from dagspec.tools.diff.changes import Change, ChangeKind, Place
from dagspec.tools.diff.markdown import code

# These keys are not compared as values. Their effect is reported as a change to the members, an id or the needs.
_REPORTED_OTHERWISE = {
    *keys_holding(TaskSpec, Holds.TASKS, Holds.CASES),
    *("for_each", "as", "serial", "use", "enabled", "id", "needs", "tests"),
}
# The order of the keys in these mappings means nothing. The empty name is that of a workflow or a task itself.
_UNORDERED = ("", "with", "defaults", "default_args")
_LONGEST_SHOWN = 160
_SHOWN_AROUND = 40
ABSENT = object()
# Stands for a value with a mistake, about which nothing can be said.
_REFUSED = "(a mistake)"


class Difference(NamedTuple):
    """Holds a value before and after, under a key such as `with.cmds[1]`. Either may be `ABSENT`."""

    key: str
    old: object
    new: object
    # If set, `old` and `new` are keys of a mapping, or items of a list, that have only changed places.
    is_order: bool = False


def written_keys(node: Node) -> dict[str, object]:
    """Returns a workflow's or a step's own keys as plain data, with variables and files filled in."""
    return {key: plain(inner) for key, inner in (node.value or {}).items() if key not in _REPORTED_OTHERWISE}


def plain(node: Node) -> object:
    value = node.value
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    if value is Broken:
        return _REFUSED
    # Where text is wanted, 1.10 is not 1.1, and 010 is not 10.
    is_spelt_otherwise = type(value) in (int, float) and (node.text != str(value) or not math.isfinite(value))
    return node.text if is_spelt_otherwise else value


def differences(old: object, new: object, key: str = "") -> Iterator[Difference]:
    """Yields the innermost values that differ. The order of keys counts, as it does for requirements or for columns."""
    if isinstance(old, dict) and new is ABSENT:
        new = {} if old else new
    if isinstance(new, dict) and old is ABSENT:
        old = {} if new else old
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**new, **old}:
            yield from differences(old.get(name, ABSENT), new.get(name, ABSENT), _key_within(key, name))
        old_order, new_order = ([name for name in side if name in other] for side, other in ((old, new), (new, old)))
        if old_order != new_order and key.rpartition(".")[2] not in _UNORDERED:
            yield Difference(key, old_order, new_order, is_order=True)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_differences(old, new, key)
    elif (type(old), old) != (type(new), new) and _REFUSED not in (old, new):
        yield Difference(key, old, new)


def _key_within(key: str, name: str) -> str:
    """Puts a name with a dot in quotes, so that `a."b.c"` is not taken for `a.b.c`."""
    if not key:
        return name
    return f'{key}."{name}"' if "." in name else f"{key}.{name}"


def _list_differences(old: list[object], new: list[object], key: str) -> Iterator[Difference]:
    """Yields a short list whole. In a long one, it yields the items that change places, or else each that differs."""
    old_texts, new_texts = ([json.dumps(item) for item in items] for items in (old, new))
    if old_texts == new_texts:
        return
    is_flat = not any(isinstance(item, (dict, list)) or "\n" in str(item) for item in (*old, *new))
    if sorted(old_texts) == sorted(new_texts) and not is_flat:
        moved = [index for index, (was, now) in enumerate(zip(old_texts, new_texts, strict=True)) if was != now]
        yield Difference(key, [old[index] for index in moved], [new[index] for index in moved], is_order=True)
        return
    if is_flat and max(len(_shown(old)), len(_shown(new))) <= _LONGEST_SHOWN / 2:
        yield Difference(key, old, new)
        return
    for _, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old_texts, new_texts).get_opcodes():
        was, now = old[old_start:old_end], new[new_start:new_end]
        for offset in range(max(len(was), len(now))):
            before, after = (items[offset] if offset < len(items) else ABSENT for items in (was, now))
            index = (old_start if after is ABSENT else new_start) + offset
            yield from differences(before, after, f"{key}[{index}]")


def value_change(kind: ChangeKind, places: Sequence[Place], difference: Difference, file: str = "") -> Change:
    """Puts a difference into words. `file` is the `$file` that the new value comes from, if any."""
    key, old, new, is_order = difference
    subject = f"{code(key)}, from {code(file)}," if file else code(key)
    facts: dict[str, object] = {"key": key, **({"file": file} if file else {})}
    if is_order:
        subject, facts = f"the order of {subject}", facts | {"order": True}
    texts = [value for value in (old, new) if isinstance(value, str)]
    if any("\n" in text for text in texts):
        lines = line_diff(*("" if value is ABSENT else _shown(value) for value in (old, new)))
        return Change(kind, places, f"{subject} changes:", facts=facts | {"diff": lines})
    facts |= {name: value for name, value in (("old", old), ("new", new)) if value is not ABSENT}
    if old is ABSENT:
        return Change(kind, places, f"{subject} is set to {code(_shortened(_shown(new)))}.", facts=facts)
    if new is ABSENT:
        return Change(kind, places, f"{subject} is no longer set; it was {code(_shortened(_shown(old)))}.", facts=facts)
    was, now = _shown(old), _shown(new)
    if was.strip() == now.strip():
        was, now = json.dumps(old), json.dumps(new)
    was, now = _around_the_difference(was, now)
    return Change(kind, places, f"{subject} changes from {code(was)} to {code(now)}.", facts=facts)


def line_diff(old: str, new: str) -> str:
    """Returns the lines that differ, with two on either side. It has no line numbers, so equal changes merge."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm=""))[3:]
    return "\n".join("@@" if line.startswith("@@") else line for line in lines) or " (only in the ends of lines)"


def _shown(value: object) -> str:
    return value if isinstance(value, str) and value.strip() else json.dumps(value, ensure_ascii=False)


def _shortened(text: str) -> str:
    """Cuts a text that nobody would read in a line. JSON has all of it."""
    return text if len(text) <= 4 * _LONGEST_SHOWN else f"{text[: 4 * _LONGEST_SHOWN]}…"


def _around_the_difference(old: str, new: str) -> tuple[str, str]:
    """Leaves out most of what two long texts share at their beginning and their end."""
    if max(len(old), len(new)) <= _LONGEST_SHOWN:
        return old, new
    shared_head = shared_length(old, new)
    shared_tail = shared_length(old[shared_head:][::-1], new[shared_head:][::-1])
    head, tail = max(0, shared_head - _SHOWN_AROUND), max(0, shared_tail - _SHOWN_AROUND)

    def middle(text: str) -> str:
        return _shortened(("…" if head else "") + text[head : len(text) - tail] + ("…" if tail else ""))

    return middle(old), middle(new)


def without(keys: Sequence[str], mapping: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in mapping.items() if key not in keys}
