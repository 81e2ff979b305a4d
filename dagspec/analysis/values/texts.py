"""Follows the statements of a Jinja text, and finds what it prints and where its types do not fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from jinja2 import nodes

from dagspec.analysis.values.expressions import Expressions, JinjaMistake
from dagspec.analysis.values.jinja_usage import Use, usage_of
from dagspec.analysis.values.members import members_in
from dagspec.analysis.values.samples import has_sample, is_collection
from dagspec.analysis.values.value_types import UNKNOWN, ValueType, made_from
from dagspec.support.caches import cached


class TypedText(NamedTuple):
    """Holds the result of type-checking one Jinja text."""

    findings: tuple[JinjaMistake, ...] = ()
    # The values from outside the spec whose text can end up in the result.
    pasted: tuple[Use, ...] = ()
    # The type of the last expression that it prints.
    printed: ValueType = UNKNOWN


@cached
def typed_text(
    text: str, names: tuple[tuple[str, ValueType], ...], minor_version: str, own_filters: frozenset[str] | None
) -> TypedText:
    """Type-checks a text, given the types of its names. One that cannot be parsed has no findings."""
    usage = usage_of(text)
    if usage.tree is None:
        return TypedText()
    statements = _Statements(Expressions(dict(names), usage.guarded, members_in(minor_version), own_filters))
    try:
        statements.follow(usage.tree.body)
    except RecursionError:
        return TypedText((JinjaMistake("limit", "this Jinja is nested too deeply", "", "{", 0),))
    return TypedText(tuple(statements.expressions.findings), tuple(statements.pasted), statements.printed)


class _Statements:
    """Walks statements in order, and keeps the type of each name up to date."""

    def __init__(self, expressions: Expressions) -> None:
        self.expressions, self._names = expressions, expressions.names
        self.pasted: list[Use] = []
        self.printed = UNKNOWN

    def follow(self, statements: Iterable[nodes.Node]) -> None:
        for statement in statements:
            match statement:
                case nodes.Output():
                    self._print(statement)
                case nodes.Assign():
                    self._assign(statement.target, self.expressions.type_of(statement.node))
                case nodes.For():
                    self._loop(statement)
                case _:
                    self._block(statement)

    def _print(self, output: nodes.Output) -> None:
        for part in (part for part in output.nodes if not isinstance(part, nodes.TemplateData)):
            self.printed = self.expressions.printed(part)
            if self.printed.outside:
                self.pasted.append(Use(self.printed.outside, None, part.lineno - 1))

    def _assign(self, target: nodes.Node, value: ValueType) -> None:
        if isinstance(target, nodes.Name):
            self._names[target.name] = value
        else:
            # It is a tuple of names, or an attribute of a namespace.
            for part in (target, *target.iter_child_nodes()):
                if isinstance(part, (nodes.Name, nodes.NSRef)):
                    self._names[part.name] = made_from("", value, self._names.get(part.name, UNKNOWN))

    def _loop(self, loop: nodes.For) -> None:
        items = self.expressions.value_of(loop.iter)
        if has_sample(items) and not is_collection(items):
            self.expressions.report(loop, "jinja-type", f"a loop cannot go over {items.in_words}", "", "for")
        before = dict(self._names)
        self._forget_what_is_set_in(loop)
        self._assign(loop.target, items.any_item() if items.kind in {"str", "list"} else made_from("", items))
        self.follow([*loop.body, *loop.else_])
        self._merge_with(before)

    def _block(self, block: nodes.Node) -> None:
        """Follows an `if`, a macro or the like, whose body may not run, or may run with other values."""
        before = dict(self._names)
        parts = list(block.iter_child_nodes())
        expressions = [
            part for part in parts if isinstance(part, nodes.Expr) and getattr(part, "ctx", "load") == "load"
        ]
        inputs = made_from("", *map(self.expressions.type_of, expressions))
        if not isinstance(block, nodes.If):
            for target in (part for part in parts if isinstance(part, nodes.Expr) and part not in expressions):
                self._assign(target, inputs)
        for statement in (part for part in parts if isinstance(part, nodes.Stmt)):
            if isinstance(block, nodes.If) and any(statement is arm for arm in (*block.elif_, *block.else_[:1])):
                self._merge_with(before)
            self.follow([statement])
        self._merge_with(before)

    def _forget_what_is_set_in(self, loop: nodes.For) -> None:
        for name in (variable.name for variable in loop.find_all(nodes.Name) if variable.ctx != "load"):
            self._names[name] = made_from("", self._names.get(name, UNKNOWN))

    def _merge_with(self, before: dict[str, ValueType]) -> None:
        """Leaves of each name only what holds whether or not a block has run."""
        for name, value in self._names.items():
            if value != before.get(name):
                self._names[name] = made_from("", value, before.get(name, UNKNOWN))
