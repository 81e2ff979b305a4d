"""Says which names, filters and XComs a Jinja text uses. Nothing is ever rendered."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from dagspec.support.caches import cached

if TYPE_CHECKING:
    from jinja2 import nodes

_SIMPLE_TAG = re.compile(r"(\{\{[\w .|]*\}\})")
_ONE_TAG = re.compile(r"(?s)\{\{[-+]?(.*?)-?\}\}\n?")


class Use(NamedTuple):
    """Describes one use of a name: `params.day` on a text's first line is `Use("params", "day", 0)`."""

    name: str
    member: str | None
    line: int


class Usage(NamedTuple):
    """Lists what one Jinja text uses. If it cannot be parsed, only `error` is set, with the message as its name."""

    tree: nodes.Template | None = None
    # The expressions that may be undefined, as `x` may in `x is defined` and in `x | default(1)`.
    guarded: tuple[nodes.Node, ...] = ()
    # Every occurrence of a name, and the names that the text assigns itself.
    names: tuple[str, ...] = ()
    assigned: frozenset[str] = frozenset()
    # Those uses of names that fail unless the name is defined.
    uses: tuple[Use, ...] = ()
    filters: tuple[Use, ...] = ()
    tests: tuple[Use, ...] = ()
    # The lines on which it includes, imports or extends another file.
    includes: tuple[int, ...] = ()
    # The attributes and keys that it reads under no condition: `a.b.c` gives `Use("a.b", "c")` and `Use("a", "b")`.
    always_taken: tuple[Use, ...] = ()
    # What it prints under no condition and with no fallback. A call like `params.get("a")` is `Use("params.get", "a")`.
    printed: tuple[Use, ...] = ()
    # The tasks of this run that it pulls XComs from, each with the key. An empty id stands for a pull that names none.
    pulled: tuple[Use, ...] = ()
    error: Use | None = None


def usage_of(text: str) -> Usage:
    return _parsed(without_plain_text(text))


def without_plain_text(text: str) -> str:
    """Returns only the tags of a line whose tags are simple, so that such lines can share one cached result.

    Commands differ in their plain text far more than in their Jinja, and parsing is slow.
    """
    parts = _SIMPLE_TAG.split(text)
    return text if "\n" in text or "{" in "".join(parts[::2]) else "".join(parts[1::2])


def whole_expression(text: str) -> str | None:
    """Returns the expression of a text that is one `{{ ... }}` and nothing else."""
    found = _ONE_TAG.fullmatch(text)
    tree = usage_of(text).tree if found else None
    parts = [part for statement in tree.body for part in (statement, *statement.iter_child_nodes())] if tree else []
    # The two parts are the statement that prints, and its expression.
    return found[1].strip() if found and len(parts) == 2 and "{#" not in text else None


@cached
def _parsed(text: str) -> Usage:
    from dagspec.analysis.values.jinja_parser import parse  # Imported late: a project without Jinja starts sooner.

    return parse(text)
