"""Wires in a TaskGroup that the author's Python makes, which `group` names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import EmptyOperator, TaskGroup
from .gates import FailIfMarked
from .guards import skip_unless_succeeded
from .skips import limit_skips

# Ends the id of each task that is added to a group to keep a run red.
_LEAF = "__outcome"
# Under these rules a task runs only after a success above it.
_RULES_THAT_NEED_A_SUCCESS = {
    "all_success",
    "all_done_min_one_success",
    "none_failed_min_one_success",
    "one_done",
    "one_success",
}


def make_group(
    dag: Any,
    maker: Any,
    *,
    group_id: str,
    parent_group: Any = None,
    arguments: Mapping[str, Any] | None = None,
    default_args: Mapping[str, Any] | None = None,
    tooltip: str = "",
) -> Any:
    """Calls a class, a function or a `@task_group`, and returns the group it makes."""
    before, usual_args = dict(_groups_in(dag.task_group)), dag.default_args
    # A function need not pass `default_args` on, but every task reads the DAG's.
    dag.default_args = {**usual_args, **(default_args or {})}
    try:
        with nullcontext() if parent_group is None else parent_group:
            if hasattr(maker, "override"):
                maker.override(group_id=group_id)(**(arguments or {}))
            else:
                maker(group_id=group_id, **(arguments or {}))
    finally:
        dag.default_args = usual_args
    made = {
        key: inner for key, inner in _groups_in(dag.task_group) if key not in before
    }
    group = next(iter(made.values()), None)
    if group is None or group.group_id.rpartition(".")[2] != group_id:
        name = getattr(maker, "__name__", maker)
        raise TypeError(f"{name} must make a TaskGroup with the group_id that it gets")
    group.tooltip = tooltip or group.tooltip
    _keep_skips_inside(group)
    _keep_a_marked_run_red(group)
    return group


def run_only_after(group: Any, begin: Any) -> None:
    """Keeps each task of the group from running unless `begin` has succeeded."""
    for member in _own_tasks(group):
        rule = getattr(member.trigger_rule, "value", member.trigger_rule)
        if rule == "always":
            # It would start before `begin` is over.
            member.trigger_rule = "one_success"
            begin >> member
        elif rule not in _RULES_THAT_NEED_A_SUCCESS:
            skip_unless_succeeded(member, begin.task_id)


def put_before(group: Any, task: Any) -> None:
    """Makes the task follow each task of the group, and not only the last ones."""
    for member in _own_tasks(group):
        # Right below a setup Airflow allows only the default rule. Its children show
        # how it ended.
        if not member.is_setup:
            member >> task


def _own_tasks(group: Any) -> list[Any]:
    """Returns the tasks that the author's Python has made."""
    return [member for member in group if not member.task_id.endswith(_LEAF)]


def _groups_in(group: Any) -> Iterator[tuple[str, Any]]:
    """Yields the groups inside a group with their ids, each before those inside it."""
    for child in group.children.values():
        if isinstance(child, TaskGroup):
            yield child.group_id, child
            yield from _groups_in(child)


def _keep_skips_inside(group: Any) -> None:
    """Lets a branch or a short-circuit skip only the group's own tasks.

    It would skip the group's end too, and so hide how the other tasks have ended.
    """
    own_ids = frozenset(member.task_id for member in group)
    for member in group:
        limit_skips(member, own_ids)


def _keep_a_marked_run_red(group: Any) -> None:
    """Keeps the group's teardown from turning a run that is marked failed green."""
    members = _own_tasks(group)
    if any(member.is_teardown for member in members):
        name = group.group_id.rpartition(".")[2]
        unmarked = EmptyOperator(
            task_id=f"{name}__unmarked{_LEAF}",
            trigger_rule="all_done",
            task_group=group,
        )
        put_before(group, unmarked)
        unmarked >> FailIfMarked(
            task_id=f"{name}__marked{_LEAF}",
            unmarked=unmarked.task_id,
            trigger_rule="none_failed",
            task_group=group,
        )
