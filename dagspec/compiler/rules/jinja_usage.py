"""What a Jinja template uses, from its syntax tree. Nothing is ever rendered."""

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


class Use(NamedTuple):
    """A name, with the attribute or key that is taken of it, on a line counted from 0."""

    name: str
    member: str | None
    line: int


class Usage(NamedTuple):
    uses: tuple[Use, ...] = ()
    filters: tuple[Use, ...] = ()
    tests: tuple[Use, ...] = ()
    # The uses whose values end up in the rendered text.
    pasted: tuple[Use, ...] = ()
    includes: tuple[int, ...] = ()
    # The ids of the tasks of this run that it pulls XComs from.
    pulled: tuple[Use, ...] = ()
    error: Use | None = None


def usage_of(text: str) -> Usage:
    # Commands differ in their plain text far more than in their Jinja, and parsing is slow.
    parts = _SIMPLE_TAG.split(text)
    if "\n" not in text and "{" not in "".join(parts[::2]):
        text = "".join(parts[1::2])
    return _usage_of(text)


@cached
def _usage_of(text: str) -> Usage:
    try:
        tree = _ENVIRONMENT.parse(text)
        everything = list(tree.find_all(nodes.Node))
    except jinja2.TemplateSyntaxError as error:
        return Usage(error=Use(error.message or "", None, error.lineno - 1))
    except (RecursionError, ValueError, SyntaxError):
        return Usage(error=Use("it is nested too deeply, or holds a number too long", None, 0))
    own = {node.name for node in everything if isinstance(node, nodes.Name) and node.ctx != "load"}
    own |= {node.name for node in everything if isinstance(node, nodes.Macro)} | _PROVIDED
    applied = [node for node in everything if isinstance(node, (nodes.Filter, nodes.Test))]
    # An author who asks whether a thing is defined knows that it may not be.
    forgiven = {use[:2] for node in applied if node.name in _FORGIVING and node.node for use in _uses(node.node)}
    return Usage(
        tuple(
            use
            for use in _uses(tree)
            if use.name not in own and use[:2] not in forgiven and (use.name, None) not in forgiven
        ),
        tuple(Use(node.name, None, node.lineno - 1) for node in applied if isinstance(node, nodes.Filter)),
        tuple(Use(node.name, None, node.lineno - 1) for node in applied if isinstance(node, nodes.Test)),
        tuple(use for node in everything if isinstance(node, nodes.Output) for use in _uses(node, only_pasted=True)),
        tuple(
            node.lineno - 1
            for node in everything
            if isinstance(node, (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends))
        ),
        tuple(use for node in everything if isinstance(node, nodes.Call) for use in _pulled_by(node)),
    )


def _pulled_by(call: nodes.Call) -> list[Use]:
    given = dict(zip(("task_ids", "dag_id"), call.args, strict=False)) | {one.key: one.value for one in call.kwargs}
    is_pull = isinstance(call.node, nodes.Getattr) and call.node.attr == "xcom_pull"
    if not is_pull or call.dyn_kwargs or "dag_id" in given or "include_prior_dates" in given:
        return []
    ids = given.get("task_ids")
    return [
        Use(one.value, None, one.lineno - 1)
        for one in (ids.items if isinstance(ids, (nodes.List, nodes.Tuple)) else [ids])
        if isinstance(one, nodes.Const) and isinstance(one.value, str)
    ]


def _uses(root: nodes.Node, only_pasted: bool = False) -> list[Use]:
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Name):
            found += [Use(node.name, None, node.lineno - 1)] if node.ctx == "load" else []
        elif isinstance(node, nodes.Getattr) and isinstance(node.node, nodes.Name):
            found.append(Use(node.node.name, node.attr, node.lineno - 1))
        elif (
            isinstance(node, nodes.Getitem) and isinstance(node.node, nodes.Name) and isinstance(node.arg, nodes.Const)
        ):
            found.append(Use(node.node.name, str(node.arg.value), node.lineno - 1))
        elif only_pasted and isinstance(node, nodes.CondExpr):
            pending += filter(None, [node.expr1, node.expr2])
        elif not (only_pasted and _yields_no_text(node)):
            pending += reversed(list(node.iter_child_nodes()))
    return found


def _yields_no_text(node: nodes.Node) -> bool:
    return isinstance(node, (nodes.Compare, nodes.Test, nodes.Not)) or (
        isinstance(node, nodes.Filter) and node.name in _YIELDS_NO_TEXT
    )
