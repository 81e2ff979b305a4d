"""Finds the type of a Jinja expression, and each operation in it that fails for values of those types."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import nodes

from dagspec.analysis.values.date_formats import fault_for_strftime, fault_in_argument
from dagspec.analysis.values.jinja_parser import FILTERS
from dagspec.analysis.values.members import Members, NoSuchAttributeError
from dagspec.analysis.values.samples import (
    FILTER_RESULTS,
    OPERATORS,
    DoesNotFitError,
    filter_function,
    has_sample,
    is_collection,
    kind_of_result,
)
from dagspec.analysis.values.value_types import (
    BOOLEAN,
    DATE_FILTERS,
    DATES,
    JSON,
    METHOD,
    OUTPUTS,
    PLUGIN,
    UNKNOWN,
    ValueType,
    from_outside,
    made_from,
    one_of,
)
from dagspec.diagnostics import quoted

_LITERALS: dict[type, str] = {nodes.Concat: "str", nodes.List: "list", nodes.Dict: "dict"}
_ADDING_METHODS = ("append", "extend", "insert", "update", "setdefault")
_FOR_A_DATE_FILTER = "give it a date, such as logical_date; for a day that is text, there is macros.ds_format"
_COMPARISONS = {"lt": "<", "lteq": "<=", "gt": ">", "gteq": ">=", "in": "in", "notin": "in"}
# The places, among a call's arguments, of the formats that have codes with %.
_STRFTIME_FORMATS = {"strftime": (0,), "strptime": (1,), "ds_format": (1, 2)}


class JinjaMistake(NamedTuple):
    """Holds a mistake in a Jinja text, with the piece to underline and its line, counted from 0."""

    code: str
    message: str
    advice: str
    fragment: str
    line: int


class Expressions:
    """Infers the types of the expressions in one text, and collects the type errors in `findings`.

    `guarded` is that of the text's `Usage`. `own_filters` are the DAG's own, or None if it may define any.
    """

    def __init__(
        self,
        names: dict[str, ValueType],
        guarded: Collection[nodes.Node],
        members: Members,
        own_filters: Collection[str] | None,
    ) -> None:
        self.names, self._guarded, self._members, self._own_filters = names, guarded, members, own_filters
        self.findings: list[JinjaMistake] = []

    def value_of(self, node: nodes.Node) -> ValueType:
        """Returns the type of an expression whose value is used, so that it must not be a method."""
        found = self.type_of(node)
        if found.kind == METHOD and isinstance(node, nodes.Getattr):
            name, owner = node.attr, _shown(node.node)
            advice = f"to call it, write {owner}.{name}()"
            if hasattr(dict, name):
                advice = f"for the key, write {owner}[{name!r}]; {advice}"
            message = f"{quoted(f'{owner}.{name}')} is a method, and no value"
            return self.report(node, "jinja-type", message, advice, f".{name}")
        return found

    def printed(self, node: nodes.Node) -> ValueType:
        """Returns the type of an expression that becomes part of the text."""
        found = self.value_of(node)
        return self._no_macro(node) if found.kind == PLUGIN else found

    def _no_macro(self, node: nodes.Node) -> ValueType:
        advice = "the macros of a plugin are called macros.PLUGIN.NAME"
        return self.report(node, "jinja-attribute", f"there is no macro {quoted(_shown(node))}", advice, "macros")

    def type_of(self, node: nodes.Node) -> ValueType:
        match node:
            case nodes.Name():
                return self.names.get(node.name, UNKNOWN)
            case nodes.Const():
                return ValueType(type(node.value).__name__)
            case nodes.Getattr():
                return self._attribute(node, self.value_of(node.node), node.attr)
            case nodes.Getitem():
                return self._item(node, self.value_of(node.node))
            case nodes.Call():
                return self._call(node)
            case nodes.Filter() if node.node:
                return self._filter(node, self.value_of(node.node))
            case nodes.CondExpr():
                self.type_of(node.test)
                return one_of([self.value_of(node.expr1), self.value_of(node.expr2) if node.expr2 else UNKNOWN])
            case _:
                return self._operation(node)

    def _operation(self, node: nodes.Node) -> ValueType:
        match node:
            case nodes.And() | nodes.Or():
                return one_of([self.value_of(node.left), self.value_of(node.right)])
            case nodes.BinExpr():
                return self._binary(node, node.operator, self.value_of(node.left), self.value_of(node.right))
            case nodes.Compare():
                left, right, *_ = map(self.value_of, [node.expr, *(operand.expr for operand in node.ops)])
                if sign := _COMPARISONS.get(node.ops[0].op):
                    self._binary(node, sign, left, right)
                return BOOLEAN
            case nodes.Neg():
                value = self.value_of(node.node)
                message = f"{value.in_words} has no negative"
                return made_from(self._try_on_samples(node, operator.neg, [value], {}, message, "", "-"), value)
            case nodes.Test() | nodes.Not():
                self.type_of(node.node)
                return BOOLEAN
            case _:
                return made_from(_LITERALS.get(type(node), ""), *map(self.value_of, node.iter_child_nodes()))

    def _attribute(self, node: nodes.Getattr | nodes.Getitem, owner: ValueType, name: str) -> ValueType:
        try:
            return self._members.attribute(owner, name)
        except NoSuchAttributeError as advice:
            if node in self._guarded:
                return UNKNOWN
            message = f"{quoted(_shown(node.node))} is {owner.in_words}, which has no"
            return self.report(node, "jinja-attribute", f"{message} {quoted(name)}", str(advice), name)

    def _item(self, node: nodes.Getitem, owner: ValueType) -> ValueType:
        key = self.value_of(node.arg)
        if isinstance(node.arg, nodes.Const) and isinstance(node.arg.value, str):
            is_mapping = owner.kind in {"dict", JSON}
            return owner.member(node.arg.value) if is_mapping else self._attribute(node, owner, node.arg.value)
        is_slice = isinstance(node.arg, nodes.Slice)
        has_no_items = (has_sample(owner) and not is_collection(owner)) or (is_slice and owner.kind == "dict")
        if has_no_items and (is_slice or key.kind == "int") and node not in self._guarded:
            message = f"{quoted(_shown(node.node))} is {owner.in_words}, which has no such part"
            return self.report(node, "jinja-type", message, "make text of it first, with | string", "[")
        if owner.kind in {"str", "list"} and (is_slice or key.kind == "int"):
            return owner._replace(example="") if is_slice else owner.any_item()
        return made_from("", owner)

    def _call(self, node: nodes.Call) -> ValueType:
        args, kwargs = self._arguments(node)
        callee = node.node
        owner = self.value_of(callee.node) if isinstance(callee, nodes.Getattr) else UNKNOWN
        name = callee.attr if isinstance(callee, nodes.Getattr) else ""
        function = self._attribute(callee, owner, name) if isinstance(callee, nodes.Getattr) else self.type_of(callee)
        self._lint_formats(node, owner, name, args)
        if starred := [self.value_of(starred) for starred in (node.dyn_args, node.dyn_kwargs) if starred]:
            result = made_from("", function, *args, *kwargs.values(), *starred)
        elif (owner.kind, name) == ("dict", "get") and node.args and isinstance(node.args[0], nodes.Const):
            result = one_of([owner.member(str(node.args[0].value)), *args[1:2]])
        else:
            result = self._result(node, owner, name, function, args, kwargs)
        if name in _ADDING_METHODS and isinstance(callee, nodes.Getattr) and isinstance(callee.node, nodes.Name):
            self.names[callee.node.name] = made_from(owner.kind, owner, *args, *kwargs.values())
        if name == "ds_add" and len(node.args) == 2 and re.fullmatch(r"-?[1-9]\d*", _shown(node.args[1])):
            # Unless it adds 0 days, it reads the text as a date.
            return result._replace(outside="")
        return self._pulled(node) if name == "xcom_pull" else result

    def _result(
        self,
        node: nodes.Call,
        owner: ValueType,
        name: str,
        function: ValueType,
        args: Sequence[ValueType],
        kwargs: Mapping[str, ValueType],
    ) -> ValueType:
        callee = node.node
        if function.kind == PLUGIN:
            return self._no_macro(callee)
        message = f"{quoted(_shown(callee))} cannot be called like this"
        if function.kind == METHOD and name:
            try:
                return self._members.result(owner, name, *args, **kwargs)
            except DoesNotFitError as reason:
                return self.report(node, "jinja-type", f"{message}: {reason}", "", name)
        if has_sample(function) and not function.kind.startswith("class "):
            message = f"{quoted(_shown(callee))} is {function.in_words}, which cannot be called"
            return self.report(node, "jinja-type", message, "leave out the brackets", name or "(")
        kind = self._try_on_samples(node, _call_sample, [function, *args], kwargs, message, None, name or "(")
        return made_from(kind, function, *args, *kwargs.values())

    def _pulled(self, node: nodes.Call) -> ValueType:
        """Returns the type of an `xcom_pull`, which is known where it asks for just one task's output."""
        given = [*node.args, *(keyword.value for keyword in node.kwargs)]
        is_plain = len(given) == 1 and all(keyword.key == "task_ids" for keyword in node.kwargs)
        task_id = str(given[0].value) if is_plain and isinstance(given[0], nodes.Const) else ""
        return dict(self.names.get(OUTPUTS, UNKNOWN).members).get(task_id) or from_outside(JSON, "xcom_pull")

    def _lint_formats(self, node: nodes.Call, owner: ValueType, name: str, args: Sequence[ValueType]) -> None:
        written = {at: argument.value for at, argument in enumerate(node.args) if isinstance(argument, nodes.Const)}
        formats = {at: value for at, value in written.items() if isinstance(value, str)}
        faults = [fault_for_strftime(formats[at]) for at in _STRFTIME_FORMATS.get(name, ()) if at in formats]
        if owner.kind in {"DateTime", "Date"} and 0 in formats:
            faults.append(fault_in_argument(name, formats[0]))
        if name in {"strptime", "ds_format"} and 1 in formats and not args[0].may_have_format(formats[1]):
            message = f"{quoted(_shown(node.args[0]))} is written like {args[0].example}, and not {quoted(formats[1])}"
            faults.append((message, "the format right after the text says how that is written"))
        if fault := next(filter(None, faults), None):
            self.report(node, "date-format", *fault, name)

    def _filter(self, node: nodes.Filter, value: ValueType) -> ValueType:
        args, kwargs = self._arguments(node)
        name, inputs = node.name, [value, *args, *kwargs.values()]
        if self._own_filters is None or name in self._own_filters or name not in FILTERS:
            return made_from("", *inputs)
        if name in {"default", "d"}:
            return one_of([value, args[0] if args else UNKNOWN])
        if name in {"first", "last"} and value.kind in {"list", "str"}:
            return value.any_item()
        if name == "abs" and value.kind in {"int", "float", "timedelta"}:
            return value
        # The text itself decides what `format` takes.
        if name != "format" and not (node.dyn_args or node.dyn_kwargs):
            arguments = " with these arguments" if args or kwargs else ""
            message = f"the filter {quoted(name)} cannot take {value.in_words}{arguments}"
            advice = _FOR_A_DATE_FILTER if name in DATE_FILTERS else ""
            self._try_on_samples(node, filter_function(name), [value, *args], kwargs, message, advice, name)
        if name in DATE_FILTERS:
            example = DATE_FILTERS[name] if value.kind in {"DateTime", "datetime"} else ""
            return ValueType("str", example=example, may_be_null=value.may_be_null or not value.kind)
        if name in {"int", "float"} and made_from("", *inputs[1:]).outside:
            # Its argument is what it gives for a text that is no number.
            return made_from("", *inputs[1:])
        return made_from(FILTER_RESULTS.get(name, ""), *([] if name == "urlencode" else inputs))

    def _binary(self, node: nodes.Node, sign: str, left: ValueType, right: ValueType) -> ValueType:
        kinds = {left.kind, right.kind}
        if (sign, left.kind) == ("%", "str"):
            return made_from("str", left, right)
        advice = ""
        if sign in {"+", "-"} and (left.example or left.kind in DATES):
            advice = "for another day, write logical_date - macros.timedelta(days=1), or macros.ds_add(ds, -1)"
        elif "str" in kinds and not kinds.isdisjoint(DATES):
            advice = "make text of the date first, with | ds or strftime"
        elif "str" in kinds:
            advice = "join texts with ~, or make a number of one with | int"
        message = f"{quoted(sign)} cannot take {left.in_words} and {right.in_words}"
        kind = self._try_on_samples(node, OPERATORS[sign], [left, right], {}, message, advice, sign)
        if kinds & {"DateTime", "Date"}:
            # Pendulum's dates give its own classes again, of which only the dates are described.
            kind = {"datetime": "DateTime", "date": "Date"}.get(kind, "")
        return made_from(kind, left, right)

    def _arguments(self, node: nodes.Call | nodes.Filter) -> tuple[list[ValueType], dict[str, ValueType]]:
        args = list(map(self.type_of, node.args))
        return args, {str(keyword.key): self.type_of(keyword.value) for keyword in node.kwargs}

    def _try_on_samples(
        self,
        node: nodes.Node,
        function: Callable[..., Any],
        args: Sequence[ValueType],
        kwargs: Mapping[str, ValueType],
        message: str,
        advice: str | None,
        fragment: str,
    ) -> str:
        """Returns the kind of an operation's result, and reports it if it fails. Without advice, Python says why."""
        try:
            return kind_of_result(function, args, kwargs)
        except DoesNotFitError as reason:
            message = f"{message}: {reason}" if advice is None else message
            return self.report(node, "jinja-type", message, advice or "", fragment).kind

    def report(self, node: nodes.Node, code: str, message: str, advice: str, fragment: str) -> ValueType:
        """Notes a finding, and returns the unknown type, so that what is built on it gets no second one."""
        self.findings.append(JinjaMistake(code, message, advice, fragment, node.lineno - 1))
        return UNKNOWN


def _call_sample(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


def _shown(node: nodes.Node | None) -> str:
    """Returns an expression as messages write it."""
    match node:
        case nodes.Name():
            return node.name
        case nodes.Const():
            return repr(node.value)
        case nodes.Neg():
            return f"-{_shown(node.node)}"
        case nodes.Getattr():
            return f"{_shown(node.node)}.{node.attr}"
        case nodes.Getitem():
            return f"{_shown(node.node)}[{_shown(node.arg)}]"
        case nodes.Call():
            return f"{_shown(node.node)}(...)"
        case nodes.Filter():
            return f"({_shown(node.node)} | {node.name})"
        case _:
            return "..."
