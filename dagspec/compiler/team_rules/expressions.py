"""Reads the expressions of a rule, and refuses a name or a choice that does not exist."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NoReturn, get_args, get_origin

from jinja2 import TemplateSyntaxError, nodes

from dagspec.compiler.team_rules import sandbox, views
from dagspec.compiler.team_rules.sandbox import SANDBOX
from dagspec.compiler.team_rules.views import Shape
from dagspec.diagnostics import Mistake, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.key_docs import key_docs
from dagspec.language.spec.model import Model, keys_of
from dagspec.language.spec.schedule import ScheduleMapping

# What a rule can look at, by its `each`.
_NAMES = {
    "dag": {"dag": views.DAG},
    "task": {"dag": views.DAG, "task": views.TASK},
    "wait": {"dag": views.DAG, "task": views.TASK, "wait": views.WAIT, "upstream": views.DAG},
}
_DEEPEST = 40
_SELECTING = ("selectattr", "rejectattr")
_EQUALITY_TESTS = ("eq", "equalto", "ne", "in")
# Types go by the names that the reference has for them.
_WITHOUT_KEYS = ("text", "whole number", "boolean", "duration", "name")
_NOT_TEXT = {
    "whole number": "leave out the quotes",
    "boolean": "write true or false, without quotes",
    "list of texts": "to look for one item of a list, write ITEM in LIST",
}


def read_expression(node: Node, each: str) -> Callable[[dict[str, Any]], bool]:
    """Returns the expression as a function, or raises a mistake at the rule."""
    if len(node.text) > sandbox.LONGEST_EXPRESSION:
        raise Mistake(node.key_span, "limit", f"an expression is longer than {sandbox.LONGEST_EXPRESSION:,} characters")
    try:
        tree = sandbox.parse(node.text)
        _Checker(node, _NAMES[each]).shape_of(tree, 0)
    except TemplateSyntaxError as error:
        advice = (
            "write one expression, without {{ }}" if "{{" in node.text else "compare with ==, and join with and, or"
        )
        raise Mistake(node.span, "invalid-rule", f"invalid Jinja: {error.message}", advice) from None
    except RecursionError:
        raise Mistake(node.span, "limit", "this expression is nested too deeply") from None
    if not any(nodes.Template([tree]).find_all(nodes.Name)):
        advice = "in YAML, quote the whole expression once, and with the other kind of quotes than those inside it"
        raise Mistake(node.span, "invalid-rule", "this looks at nothing, so it is always the same", advice)
    return sandbox.compiled(tree)


def unknown_key(key: str, shape: Shape, node: Node) -> Mistake:
    meant = shape.model.other_words.get(key)
    advice = suggest(meant if meant in shape.keys and meant else key, sorted(shape.keys))
    return Mistake(node.span_of(key), "invalid-rule", f"{shape.noun} has no {quoted(key)}", advice)


class _Checker:
    """Checks the names and keys in one expression, also in the parts that `and` or `or` would never evaluate."""

    def __init__(self, node: Node, names: Mapping[str, Shape]) -> None:
        self._node, self._names = node, names
        # By the id of each part that is checked. To walk a part again would double the work with each key in a row.
        self._shapes: dict[int, Shape | None] = {}

    def shape_of(self, tree: nodes.Node, depth: int) -> Shape | None:
        """Checks a part of the expression, and returns the view that it gives, if it gives one."""
        if id(tree) not in self._shapes:
            self._shapes[id(tree)] = self._check(tree, depth)
        return self._shapes[id(tree)]

    def _check(self, tree: nodes.Node, depth: int) -> Shape | None:
        if depth > _DEEPEST:
            raise RecursionError
        if isinstance(tree, nodes.Name):
            return self._names.get(tree.name) or self._refuse(tree.name, "name", self._names)
        if isinstance(tree, nodes.Call):
            method = tree.node.attr if isinstance(tree.node, nodes.Getattr) else "this"
            if method not in sandbox.METHODS or tree.kwargs or tree.dyn_args or tree.dyn_kwargs:
                self._refuse(method, "call", sorted(sandbox.METHODS))
            parts = [*tree.node.iter_child_nodes(), *tree.args]
        else:
            parts = list(tree.iter_child_nodes())
        shapes = [self.shape_of(part, depth + 1) for part in parts]
        if isinstance(tree, (nodes.Filter, nodes.Test)):
            self._check_filter(tree)
        for taken, value in _comparisons_in(tree):
            self._check_comparison(taken, value)
        if isinstance(tree, (nodes.Or, nodes.And)) and (text := _always_true_text(tree)):
            advice = f'to compare with several texts, write in ["...", "{text}"]'
            raise Mistake(self._node.span_of(text), "invalid-rule", f"{quoted(text)} alone is always true", advice)
        key = _key_taken_by(tree)
        if key and (owner := shapes[0]):
            if key not in owner.keys:
                raise unknown_key(key, owner, self._node)
            return _shape_under(key, owner)
        if key and (outer := self._key_and_owner(parts[0])) and _type_of(*outer) in _WITHOUT_KEYS:
            raise Mistake(self._node.span_of(key), "invalid-rule", f"{quoted(outer[0])} has no {quoted(key)}")
        return None

    def _key_and_owner(self, tree: nodes.Node) -> tuple[str, Shape] | None:
        """Returns what an expression such as `task.kind`, `task.kind | lower` or `selectattr("kind")` looks at."""
        if isinstance(tree, nodes.Filter) and tree.node and tree.name in ("lower", "trim", "string"):
            return self._key_and_owner(tree.node)
        if isinstance(tree, nodes.Filter) and tree.node and tree.name in _SELECTING:
            is_of_tasks = any(part.attr == "tasks" for part in tree.find_all(nodes.Getattr))
            first = next(iter(tree.args), None)
            return (str(first.value), views.TASK) if is_of_tasks and isinstance(first, nodes.Const) else None
        key = _key_taken_by(tree)
        owner = self.shape_of(next(tree.iter_child_nodes()), 0) if key else None
        return (key, owner) if key and owner else None

    def _check_filter(self, tree: nodes.Filter | nodes.Test) -> None:
        kind, known = ("filter", SANDBOX.filters) if isinstance(tree, nodes.Filter) else ("test", SANDBOX.tests)
        if tree.name not in known:
            self._refuse(tree.name, kind, [name for name in known if name.isidentifier()])

    def _check_comparison(self, taken: nodes.Node, value: object) -> None:
        """Refuses `task.kind == "bsah"` or `task.retries == "2"`, with which a `where` would never hold."""
        if not (found := self._key_and_owner(taken)) or not isinstance(value, str):
            return
        choices, advice = _choices_of(*found), _NOT_TEXT.get(_type_of(*found), "")
        if advice or (choices and value not in choices):
            message = f"{quoted(found[0])} is never the text {quoted(value)}"
            raise Mistake(self._node.span_of(value), "invalid-rule", message, advice or suggest(value, choices))

    def _refuse(self, word: str, kind: str, known: Collection[str]) -> NoReturn:
        message = f"this rule has no {kind} {quoted(word)}"
        advice = suggest(word, known, "a text needs quotes" if kind == "name" else "")
        raise Mistake(self._node.span_of(word), "invalid-rule", message, advice)


def _key_taken_by(tree: nodes.Node) -> str | None:
    if isinstance(tree, nodes.Getitem) and isinstance(tree.arg, nodes.Const):
        return str(tree.arg.value)
    return tree.attr if isinstance(tree, nodes.Getattr) else None


def _comparisons_in(tree: nodes.Node) -> Iterator[tuple[nodes.Node, object]]:
    """Yields each part that this node tests for being equal to a constant, with that constant."""
    pairs: list[tuple[nodes.Node, nodes.Node]] = []
    if isinstance(tree, nodes.Compare):
        left, (first, *_) = tree.expr, tree.ops
        pairs = [(left, first.expr), *[(first.expr, left)] * (first.op in ("eq", "ne"))]
    elif isinstance(tree, nodes.Test) and tree.name in _EQUALITY_TESTS:
        pairs = [(tree.node, argument) for argument in tree.args]
    elif isinstance(tree, nodes.Filter) and tree.name in _SELECTING:
        key, test, *_ = [*(argument.value for argument in tree.args if isinstance(argument, nodes.Const)), None, None]
        pairs = [(tree, argument) for argument in tree.args[2:] if key and test in _EQUALITY_TESTS]
    for taken, other in pairs:
        items = other.items if isinstance(other, (nodes.List, nodes.Tuple)) else [other]
        # A list may well be equal to a list.
        if items == [other] or _key_taken_by(taken) != "tags":
            yield from ((taken, item.value) for item in items if isinstance(item, nodes.Const))


def _always_true_text(tree: nodes.Or | nodes.And) -> str:
    """Returns the "b" of `x == "a" or "b"`."""
    is_text = isinstance(tree.right, nodes.Const) and isinstance(tree.right.value, str)
    return str(tree.right.as_const()) if is_text and isinstance(tree.left, (nodes.Compare, nodes.Or)) else ""


def _type_of(key: str, owner: Shape) -> str:
    """Returns what the reference calls the type of a key's value."""
    written = (doc.reader.type_name for doc in key_docs(owner.model) if doc.key == key)
    return "text" if key in ("id", "name", "kind", "file") else next(written, "")


def _shape_under(key: str, owner: Shape) -> Shape | None:
    """Returns the view that a key gives, if its value is one mapping of the language."""
    if key == "schedule":
        return Shape(ScheduleMapping.noun, ScheduleMapping)
    field = owner.model.model_fields.get(keys_of(owner.model).get(key, ""))
    types = get_args(field.annotation) if field and get_origin(field.annotation) is not tuple else ()
    model = next((kind for kind in types if isinstance(kind, type) and issubclass(kind, Model)), None)
    return Shape(model.noun, model) if model else None


def _choices_of(key: str, owner: Shape) -> Collection[str]:
    if owner is views.TASK and key == "kind":
        return views.KINDS_OF_TASK
    schemas = (doc.reader.schema for doc in key_docs(owner.model) if doc.key == key)
    return [str(choice) for schema in schemas for choice in schema.get("enum", ())]
