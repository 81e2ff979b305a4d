"""Finds what a Jinja text uses, from its syntax tree. Nothing is ever rendered."""

from __future__ import annotations

import re
from typing import NamedTuple

import jinja2
from jinja2 import nodes

from dagspec.support.caches import cached

AIRFLOW_FILTERS = ("ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz")
_ENVIRONMENT = jinja2.Environment(extensions=["jinja2.ext.do"])
FILTERS = frozenset([*_ENVIRONMENT.filters, *AIRFLOW_FILTERS])
TESTS = frozenset(_ENVIRONMENT.tests)
_SIMPLE_TAG = re.compile(r"(\{\{[\w .|]*\}\})")
_PROVIDED = frozenset([*_ENVIRONMENT.globals, "loop", "self", "caller", "varargs", "kwargs"])
_FORGIVING = {"default", "d", "defined", "undefined"}
_YIELDS_NO_TEXT = {"int", "float", "length", "count", "round", "abs", "urlencode"}
_INCLUDING_NODES = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)


class Use(NamedTuple):
    """Holds a name, the attribute or key that is taken of it, and its line in the text, counted from 0."""

    name: str
    member: str | None
    line: int


class Usage(NamedTuple):
    """Lists what one Jinja text uses. If it cannot be parsed, only `error` is set, with the message as its name."""

    uses: tuple[Use, ...] = ()
    filters: tuple[Use, ...] = ()
    tests: tuple[Use, ...] = ()
    # The uses whose values end up in the rendered text.
    pasted: tuple[Use, ...] = ()
    # The lines on which it includes, imports or extends another file.
    includes: tuple[int, ...] = ()
    # The ids of the tasks of this run that it pulls XComs from.
    pulled: tuple[Use, ...] = ()
    error: Use | None = None


def usage_of(text: str) -> Usage:
    """Returns what a Jinja text uses. Texts that differ only outside their simple tags share one cached result."""
    # Commands differ in their plain text far more than in their Jinja, and parsing is slow.
    parts = _SIMPLE_TAG.split(text)
    if "\n" not in text and "{" not in "".join(parts[::2]):
        text = "".join(parts[1::2])
    return _usage_of(text)


@cached
def _usage_of(text: str) -> Usage:
    try:
        tree = _ENVIRONMENT.parse(text)
        all_nodes = list(tree.find_all(nodes.Node))
    except jinja2.TemplateSyntaxError as error:
        return Usage(error=Use(error.message or "", None, error.lineno - 1))
    except (RecursionError, ValueError, SyntaxError):
        return Usage(error=Use("it is nested too deeply, or holds a number too long", None, 0))
    own_names = {node.name for node in all_nodes if isinstance(node, nodes.Name) and node.ctx != "load"}
    own_names |= {node.name for node in all_nodes if isinstance(node, nodes.Macro)} | _PROVIDED
    applied = [node for node in all_nodes if isinstance(node, (nodes.Filter, nodes.Test))]
    # An author who asks whether a thing is defined knows that it may not be.
    guarded = [use for node in applied if node.name in _FORGIVING and node.node for use in _uses(node.node)]
    forgiven = {(use.name, use.member) for use in guarded}

    def must_be_defined(use: Use) -> bool:
        return use.name not in own_names and (use.name, use.member) not in forgiven and (use.name, None) not in forgiven

    outputs = [node for node in all_nodes if isinstance(node, nodes.Output)]
    return Usage(
        uses=tuple(use for use in _uses(tree) if must_be_defined(use)),
        filters=tuple(Use(node.name, None, node.lineno - 1) for node in applied if isinstance(node, nodes.Filter)),
        tests=tuple(Use(node.name, None, node.lineno - 1) for node in applied if isinstance(node, nodes.Test)),
        pasted=tuple(use for node in outputs for use in _uses(node, only_pasted=True)),
        includes=tuple(node.lineno - 1 for node in all_nodes if isinstance(node, _INCLUDING_NODES)),
        pulled=tuple(use for node in all_nodes if isinstance(node, nodes.Call) for use in _pulled_by(node)),
    )


def _pulled_by(call: nodes.Call) -> list[Use]:
    """Returns the literal task ids in a call of `xcom_pull`, unless it may pull from another DAG or run."""
    given = dict(zip(("task_ids", "dag_id"), call.args, strict=False))
    given |= {keyword.key: keyword.value for keyword in call.kwargs}
    is_pull = isinstance(call.node, nodes.Getattr) and call.node.attr == "xcom_pull"
    if not is_pull or call.dyn_kwargs or "dag_id" in given or "include_prior_dates" in given:
        return []
    ids = given.get("task_ids")
    return [
        Use(task_id.value, None, task_id.lineno - 1)
        for task_id in (ids.items if isinstance(ids, (nodes.List, nodes.Tuple)) else [ids])
        if isinstance(task_id, nodes.Const) and isinstance(task_id.value, str)
    ]


def _uses(root: nodes.Node, only_pasted: bool = False) -> list[Use]:
    """Returns the names that are read below a node, or with `only_pasted` those whose values end up in the text."""
    uses, pending = [], [root]
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Name):
            if node.ctx == "load":
                uses.append(Use(node.name, None, node.lineno - 1))
        elif isinstance(node, nodes.Getattr) and isinstance(node.node, nodes.Name):
            uses.append(Use(node.node.name, node.attr, node.lineno - 1))
        elif (
            isinstance(node, nodes.Getitem) and isinstance(node.node, nodes.Name) and isinstance(node.arg, nodes.Const)
        ):
            uses.append(Use(node.node.name, str(node.arg.value), node.lineno - 1))
        elif only_pasted and isinstance(node, nodes.CondExpr):
            pending += filter(None, [node.expr1, node.expr2])
        elif not (only_pasted and _yields_no_text(node)):
            pending += reversed(list(node.iter_child_nodes()))
    return uses


def _yields_no_text(node: nodes.Node) -> bool:
    """Tells whether the node gives a boolean, a number or encoded text, so that its input is not pasted as it is."""
    if isinstance(node, nodes.Filter):
        return node.name in _YIELDS_NO_TEXT
    return isinstance(node, (nodes.Compare, nodes.Test, nodes.Not))
