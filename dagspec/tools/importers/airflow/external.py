"""Brings `external` in `dagspec.yaml` up to date, and leaves every other line of that file as it is."""

from __future__ import annotations

import textwrap
from collections.abc import Collection

import yaml

from dagspec.tools.importers.specs.dump import Data, dump_spec


class CannotEditError(Exception):
    """Says that the settings are laid out in a way that this cannot change line by line."""


def with_external(text: str, added: Data, removed: Collection[str]) -> str:
    """Returns the settings with these entries added, and without those of the DAGs that are specs now."""
    if not (added or removed):
        return text
    line_end = "\r\n" if "\r\n" in text else "\n"
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n") if text.strip() else []
    try:
        edited = "\n".join(_edited(lines, added, removed)) + "\n"
        # Editing by lines can go wrong on unusual YAML, so the result is read back.
        expected, actual = (yaml.load(version, yaml.BaseLoader) or {} for version in (text, edited))
        kept = {name: entry for name, entry in (expected.pop("external", None) or {}).items() if name not in removed}
        is_right = (actual.pop("external", None) or {}) == kept | yaml.load(dump_spec(added), yaml.BaseLoader)
    except (yaml.YAMLError, AttributeError, TypeError):
        raise CannotEditError from None
    if not is_right or actual != expected:
        raise CannotEditError
    return edited.replace("\n", line_end)


def _edited(lines: list[str], added: Data, removed: Collection[str]) -> list[str]:
    top = yaml.compose("\n".join(lines))
    key, entries = next((pair for pair in (top.value if top else ()) if pair[0].value == "external"), (None, None))
    if key is None or entries is None:
        return [*lines, *dump_spec({"external": added}).splitlines()]
    pairs = entries.value or []
    gone = {
        number
        for name, entry in pairs
        if name.value in removed
        for number in range(name.start_mark.line, _last_line(entry) + 1)
    }
    if not added and all(name.value in removed for name, _ in pairs):
        gone.add(key.start_mark.line)
    margin = " " * (pairs[0][0].start_mark.column if pairs else 2)
    new = textwrap.indent(dump_spec(added), margin).splitlines() if added else []
    if not pairs:
        # It may be written `external: {}`.
        lines[key.start_mark.line] = "external:"
    end = _last_line(entries) + 1
    return [*(line for number, line in enumerate(lines[:end]) if number not in gone), *new, *lines[end:]]


def _last_line(node: yaml.Node) -> int:
    """Returns the line on which a value ends. A block's own end mark lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _last_line(last[1] if isinstance(last, tuple) else last)
    return int(node.end_mark.line)
