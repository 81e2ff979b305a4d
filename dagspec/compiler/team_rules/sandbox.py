"""Runs the Jinja expression of a rule, in which nothing can be changed and no step costs much.

An expression has no loop, and its length is limited. So only a step that makes a value larger needs a bound.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from fnmatch import fnmatchcase
from functools import partial, reduce, wraps
from typing import Any

from jinja2 import Undefined, nodes
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from dagspec.compiler.team_rules.views import SpecView
from dagspec.diagnostics import quoted
from dagspec.language.spec.dates import parse_moment, parse_time_of_day
from dagspec.support.durations import parse_duration

LONGEST_EXPRESSION = 2_000
_LONGEST_VALUE = 1_000_000
METHODS = frozenset("startswith endswith lower upper strip split keys values items get".split())  # noqa: SIM905
# To these filters, an unset key is an empty list.
_OF_LISTS = "length count list select reject selectattr rejectattr map unique sort join".split()  # noqa: SIM905
_OF_VALUES = "lower upper trim first last min max int string abs".split()  # noqa: SIM905
_PLAIN_TESTS = "none true false string number integer boolean mapping".split()  # noqa: SIM905
# By the names that Jinja's syntax tree has for them.
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lteq": operator.le,
    "gt": operator.gt,
    "gteq": operator.ge,
    "in": lambda item, collection: item in collection,
    "notin": lambda item, collection: item not in collection,
}
_AS_TESTS = {"eq": "eq", "equalto": "eq", "ne": "ne", "lt": "lt", "le": "lteq", "gt": "gt", "ge": "gteq", "in": "in"}
_READERS: dict[type, Callable[[str], Any]] = {
    timedelta: lambda text: None if (seconds := parse_duration(text)) is None else timedelta(seconds=seconds),
    datetime: lambda text: (moment := parse_moment(text)) and moment.replace(tzinfo=None),
    time: parse_time_of_day,
}


def _compare(name: str, left: Any, right: Any) -> bool:
    if name in ("in", "notin"):
        if right is None or (left is None and isinstance(right, str)):
            return name == "notin"
        if isinstance(left, (timedelta, date, time)) and isinstance(right, (list, tuple)):
            right = [_converted_for(left, item) for item in right]
    elif left is None or right is None:
        return name in ("eq", "ne") and bool(_COMPARISONS[name](left, right))
    elif type(left) is not type(right):
        left, right = _converted_for(right, left), _converted_for(left, right)
    return bool(_COMPARISONS[name](left, right))


def _converted_for(other: Any, value: Any) -> Any:
    """Reads a text such as "2h" as what it is compared with, if that is a duration, a date or a time of day."""
    read = _READERS.get(type(other))
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    if read is None or isinstance(value, type(other)):
        return value
    if (found := read(value) if isinstance(value, str) else None) is None:
        example = {timedelta: '"2h"', datetime: '"2026-01-31"', time: '"09:00"'}[type(other)]
        raise TypeError(f"{quoted(value)} cannot be compared with a value such as {example}")
    return found


def _is_like(text: Any, *patterns: str) -> bool:
    return isinstance(text, str) and any(fnmatchcase(text, pattern) for pattern in patterns)


def _guarded_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps one of Jinja's filters so that it accepts an unset key, and refuses to make a huge value."""
    # Jinja passes some filters its context before the value.
    position = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        value = args[position]
        if value is None and name not in _OF_LISTS:
            return None
        value = [] if value is None else value
        if name == "join":
            value, separator = list(map(str, value)), str([*args[position + 1 :], kwargs.get("d", "")][0])
            _require_small(sum(map(len, value)) + len(value) * len(separator))
        result = function(*args[:position], value, *args[position + 1 :], **kwargs)
        # A generator would count as true even if it is empty.
        result = list(result) if hasattr(result, "__next__") else None if isinstance(result, Undefined) else result
        _require_small(_size_of(result))
        return result

    return guarded


def _size_of(value: Any) -> int:
    return sum(map(_size_of, value)) + len(value) if type(value) is list else len(value) if type(value) is str else 0


def _require_small(size: int) -> None:
    if size > _LONGEST_VALUE:
        raise OverflowError("it makes a value that is too large")


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["+", "-", "*", "/", "//", "%", "**"])

    def __init__(self) -> None:
        super().__init__(optimized=False)
        self.globals.clear()
        filters = {name: _guarded_filter(name, self.filters[name]) for name in (*_OF_LISTS, *_OF_VALUES)}
        self.filters = {**filters, "default": lambda value, other: other if value is None else value}
        tests: dict[str, Any] = {
            **{name: self.tests[name] for name in _PLAIN_TESTS},
            **{name: partial(_compare, meaning) for name, meaning in _AS_TESTS.items()},
            **{f"<{name}>": partial(_compare, name) for name in _COMPARISONS},
            "like": _is_like,
            "defined": lambda value: value is not None,
            "undefined": lambda value: value is None,
        }
        self.tests = tests

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, SpecView):
            return obj[argument]
        if obj is None or isinstance(obj, Mapping):
            return obj.get(argument) if obj else None
        if isinstance(argument, str):
            # `schedule` is a mapping in one DAG, and a cron in the next.
            return None
        return obj[argument] if isinstance(argument, slice) or -len(obj) <= argument < len(obj) else None

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Takes the calls that `_Rewriter` makes of `VALUE.METHOD(...)`."""
        method, (value, *rest) = function, args
        if value is None and method not in ("keys", "values", "items", "get"):
            return None
        if isinstance(value, SpecView) or not hasattr(value := {} if value is None else value, method):
            raise TypeError(f"{method}() is for a text or a mapping such as 'env'")
        result = getattr(value, method)(*rest)
        return list(result) if method in ("keys", "values", "items") else result

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if left is None or right is None:
            return None
        are_numbers = all(isinstance(side, (int, float, timedelta)) for side in (left, right))
        if operator == "**" or not (operator == "+" or are_numbers):
            raise TypeError(f"a rule cannot use {operator} on these values")
        return self.binop_table[operator](left, right)


class _Rewriter(NodeTransformer):
    """Rewrites comparisons and method calls, which Jinja would run directly, so that the sandbox runs them."""

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:  # noqa: N802 - Jinja's name for it
        self.generic_visit(node)
        lefts = [node.expr, *(operand.expr for operand in node.ops)]
        tests: list[nodes.Expr] = [
            nodes.Test(left, f"<{op.op}>", [op.expr], [], None, None) for left, op in zip(lefts, node.ops, strict=False)
        ]
        return reduce(nodes.And, tests)

    def visit_Call(self, node: nodes.Call) -> nodes.Node:  # noqa: N802
        self.generic_visit(node)
        assert isinstance(node.node, nodes.Getattr)
        return nodes.Call(nodes.Const(node.node.attr), [node.node.node, *node.args], [], None, None)


SANDBOX = _Sandbox()


def parse(expression: str) -> nodes.Expr:
    """Returns the syntax tree, or raises Jinja's `TemplateSyntaxError`."""
    parser = Parser(SANDBOX, expression, state="variable")
    tree = parser.parse_expression()
    if not parser.stream.eos:
        parser.fail(f"{parser.stream.current.value!r} does not fit here")
    return tree


def compiled(tree: nodes.Expr) -> Callable[[dict[str, Any]], bool]:
    """Returns a function that tells whether the expression is true for the given values of its names."""
    result = nodes.Assign(nodes.Name("result", "store"), _Rewriter().visit(tree))
    whole = nodes.Template([result])
    whole.set_lineno(1).set_environment(SANDBOX)
    template = SANDBOX.from_string(whole)
    # Making a context takes longer than most expressions do, so one serves for all.
    context = template.new_context()

    def holds(values: dict[str, Any]) -> bool:
        context.parent = values
        for _ in template.root_render_func(context):
            pass
        return bool(context.vars["result"])

    return holds
