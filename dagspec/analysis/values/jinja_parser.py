"""Parses a Jinja text, and collects its `Usage` from the syntax tree. Call it through `usage_of`, which caches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import jinja2
from jinja2 import nodes

from dagspec.analysis.values.jinja_usage import Usage, Use
from dagspec.analysis.values.value_types import DATE_FILTERS

ENVIRONMENT = jinja2.Environment(extensions=["jinja2.ext.do"])
FILTERS = frozenset([*ENVIRONMENT.filters, *DATE_FILTERS])
TESTS = frozenset(ENVIRONMENT.tests)
_PROVIDED = frozenset([*ENVIRONMENT.globals, "loop", "self", "caller", "varargs", "kwargs"])
_FORGIVING = {"default", "d", "defined", "undefined"}
# The one part of each of these that is evaluated whatever happens.
_FIRST_PARTS: dict[type, str] = {nodes.If: "test", nodes.CondExpr: "test", nodes.For: "iter"}
_FIRST_PARTS |= {nodes.And: "left", nodes.Or: "left"}
_MAY_BE_ABSENT = re.compile(r"conf|prev_|params\.\w+[.\[]")
# Given None, these filters give None, or that word as text.
_KEEP_NONE = {"string", "upper", "lower", "trim", "replace", *DATE_FILTERS}
_INCLUDING_NODES = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)


def parse(text: str) -> Usage:
    try:
        return _usage_in(ENVIRONMENT.parse(text), text)
    except jinja2.TemplateSyntaxError as error:
        return Usage(error=Use(error.message or "", None, error.lineno - 1))
    except (RecursionError, ValueError, SyntaxError):
        return Usage(error=Use("it is nested too deeply, or holds a number too long", None, 0))


def _usage_in(tree: nodes.Template, text: str) -> Usage:
    all_nodes = _nodes_from(tree)
    names = [node for node in all_nodes if isinstance(node, nodes.Name)]
    assigned = frozenset(node.name for node in names if node.ctx != "load")
    own_names = assigned | _PROVIDED | {node.name for node in all_nodes if isinstance(node, nodes.Macro)}
    applied = [node for node in all_nodes if isinstance(node, (nodes.Filter, nodes.Test))]
    # An author who asks whether a thing is defined knows that it may not be.
    guarded = [node.node for node in applied if node.name in _FORGIVING and node.node]
    forgiven = {(use.name, use.member) for node in guarded for use in _uses(_nodes_from(node))}

    def must_be_defined(use: Use) -> bool:
        return use.name not in own_names and (use.name, use.member) not in forgiven and (use.name, None) not in forgiven

    calls = [node for node in all_nodes if isinstance(node, nodes.Call)] if "xcom_pull" in text else []
    return Usage(
        tree=tree,
        guarded=tuple(guarded),
        names=tuple(node.name for node in names),
        assigned=assigned,
        uses=tuple(use for use in _uses(all_nodes) if must_be_defined(use)),
        filters=tuple(Use(node.name, None, node.lineno - 1) for node in applied if isinstance(node, nodes.Filter)),
        tests=tuple(Use(node.name, None, node.lineno - 1) for node in applied if isinstance(node, nodes.Test)),
        includes=tuple(node.lineno - 1 for node in all_nodes if isinstance(node, _INCLUDING_NODES)),
        always_taken=tuple(_always_taken(tree, guarded)) if _MAY_BE_ABSENT.search(text) else (),
        printed=tuple(use for node in tree.body for use in _printed(node) if use.name.split(".")[0] not in own_names),
        pulled=tuple(use for node in calls for use in _pulled_by(node)),
    )


def _always_taken(tree: nodes.Template, guarded: Sequence[nodes.Node]) -> Iterator[Use]:
    pending: list[nodes.Node] = [tree]
    while pending:
        node = pending.pop()
        owner, _, member = _dotted_name(node).rpartition(".")
        if owner and node not in guarded:
            yield Use(owner, member, node.lineno - 1)
        if type(node) in _FIRST_PARTS:
            pending.append(getattr(node, _FIRST_PARTS[type(node)]))
        elif node not in guarded and not isinstance(node, nodes.Macro):
            pending += node.iter_child_nodes()


def _printed(node: nodes.Node | None) -> Iterator[Use]:
    """Yields the names and look-ups that a statement or an expression prints even if they are None."""
    match node:
        case nodes.Output(nodes=parts) | nodes.Concat(nodes=parts):
            yield from (use for part in parts for use in _printed(part))
        case nodes.And(left=inner) | nodes.Or(right=inner):
            yield from _printed(inner)
        case nodes.Filter(name="default" | "d") if len(node.args) + len(node.kwargs) < 2:
            # Without its second argument, `default` replaces only what is undefined.
            yield from _printed(node.node)
        case nodes.Filter() if node.name in _KEEP_NONE:
            yield from _printed(node.node)
        case (
            nodes.Call(args=[nodes.Const(value=key)], kwargs=[])
            | nodes.Call(args=[], kwargs=[nodes.Keyword(key="task_ids", value=nodes.Const(value=key))])
        ):
            yield Use(_dotted_name(node.node), str(key), node.lineno - 1)
        case nodes.Call(args=[nodes.Const(value=key), _]) if _dotted_name(node.node) == "params.get":
            # The default is only for a param that is not there.
            yield Use("params", str(key), node.lineno - 1)
        case nodes.Node() if name := _dotted_name(node):
            root, _, member = name.partition(".")
            yield Use(root, member or None, node.lineno - 1)


def _dotted_name(node: nodes.Node) -> str:
    """Returns `a.b.c` for that expression and for `a['b'].c`, and "" for one that is more than a name."""
    if isinstance(node, nodes.Getattr):
        return (owner := _dotted_name(node.node)) and f"{owner}.{node.attr}"
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return (owner := _dotted_name(node.node)) and f"{owner}.{node.arg.value}"
    return node.name if isinstance(node, nodes.Name) else ""


def _pulled_by(call: nodes.Call) -> list[Use]:
    """Returns the literal task ids in a call of `xcom_pull`, unless it may pull from another DAG or run."""
    given = dict(zip(("task_ids", "dag_id"), call.args, strict=False))
    given |= {keyword.key: keyword.value for keyword in call.kwargs}
    is_pull = isinstance(call.node, nodes.Getattr) and call.node.attr == "xcom_pull"
    if not is_pull or call.dyn_kwargs or "dag_id" in given or "include_prior_dates" in given:
        return []
    ids = given.get("task_ids")
    if not (call.dyn_args or "task_id" in given) and (ids is None or ids == nodes.Const(None)):
        return [Use("", None, call.lineno - 1)]
    key = given.get("key")
    return [
        Use(task_id.value, key.value if isinstance(key, nodes.Const) else None, task_id.lineno - 1)
        for task_id in (ids.items if isinstance(ids, (nodes.List, nodes.Tuple)) else [ids])
        if isinstance(task_id, nodes.Const) and isinstance(task_id.value, str)
    ]


def _uses(in_order: Sequence[nodes.Node]) -> list[Use]:
    """Returns the names that are read among nodes in the order of `_nodes_from`."""
    return [
        Use(node.name, _member_taken(node, before), node.lineno - 1)
        for before, node in pairwise([None, *in_order])
        if isinstance(node, nodes.Name) and node.ctx == "load"
    ]


def _member_taken(name: nodes.Name, parent: nodes.Node | None) -> str | None:
    if isinstance(parent, nodes.Getattr) and parent.node is name:
        return parent.attr
    if isinstance(parent, nodes.Getitem) and parent.node is name and isinstance(parent.arg, nodes.Const):
        return str(parent.arg.value)
    return None


def _nodes_from(root: nodes.Node) -> list[nodes.Node]:
    """Returns a node and all below it, each right before its first child. Jinja's own `find_all` is slow."""
    found, pending = [], [root]
    while pending:
        found.append(pending.pop())
        pending += reversed(list(found[-1].iter_child_nodes()))
    return found
