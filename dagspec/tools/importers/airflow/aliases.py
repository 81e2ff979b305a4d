"""Follows the names that stand for a part of another value, so that a change through one counts for both."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from dagspec.support.ordering import reachable

# These hand on the very items of what they are given.
_HANDING_ON = ("enumerate", "zip", "sorted", "reversed", "list", "tuple", "next", "iter")


class Aliases:
    """Knows that after `db = CONF["db"]`, or in `for db in CONF.values()`, a change to `db` may be one to `CONF`."""

    def __init__(self) -> None:
        self._sources: dict[str, list[str]] = {}

    def learn(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            if isinstance(node, ast.Assign):
                self._add(node.targets, node.value)
            elif isinstance(node, (ast.AnnAssign, ast.NamedExpr)) and node.value:
                self._add([node.target], node.value)
            elif isinstance(node, ast.For):
                self._add([node.target], node.iter)

    def with_sources(self, names: Iterable[str]) -> list[str]:
        return reachable(list(names), lambda name: self._sources.get(name, ()))

    def _add(self, targets: Iterable[ast.expr], value: ast.expr) -> None:
        for part in (part for target in targets for part in ast.walk(target)):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                self._sources.setdefault(part.id, []).extend(_sources_of(value))


def _sources_of(value: ast.expr) -> Iterator[str]:
    """Yields the names whose value, or a part of which, the expression may give."""
    if isinstance(value, (ast.Tuple, ast.List)):
        parts = value.elts
    elif isinstance(value, ast.IfExp):
        parts = [value.body, value.orelse]
    elif isinstance(value, ast.BoolOp):
        parts = value.values
    elif isinstance(value, ast.Call) and ast.unparse(value.func) in _HANDING_ON:
        parts = value.args
    else:
        yield root_name(value)
        return
    for part in parts:
        yield from _sources_of(part)


def root_name(node: ast.expr) -> str:
    """Returns the name that an expression such as `a.b[0].c()` begins with, or "" if it begins with none."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
