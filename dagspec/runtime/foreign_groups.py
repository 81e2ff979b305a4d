"""Makes the groups that a spec names under `group`, and puts tasks after them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

from .compat import EmptyOperator, TaskGroup

_LEAF = "__outcome"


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
    made = {key: one for key, one in _groups_in(dag.task_group) if key not in before}
    group = next(iter(made.values()), None)
    if group is None or group.group_id.rpartition(".")[2] != group_id:
        name = getattr(maker, "__name__", maker)
        raise TypeError(f"{name} must make a TaskGroup with the group_id that it gets")
    group.tooltip = tooltip or group.tooltip
    _keep_failures_from_short_circuits(group)
    return group


def put_before(group: Any, task: Any) -> None:
    """Makes the task follow each task of the group, and not only the last ones."""
    for member in group:
        # Right below a setup Airflow allows only the default rule. Its children show
        # how it ended.
        if not (member.is_setup or member.task_id.endswith(_LEAF)):
            member >> task


def _groups_in(group: Any) -> Iterator[tuple[str, Any]]:
    """Yields the groups inside a group with their ids, each before those inside it."""
    for child in group.children.values():
        if isinstance(child, TaskGroup):
            yield child.group_id, child
            yield from _groups_in(child)


def _keep_failures_from_short_circuits(group: Any) -> None:
    """Puts a leaf below each task, if one of them can skip all that follows the group.

    Otherwise a failure beside that task would reach no leaf, and leave the run green.
    """
    members = list(group)
    if any(hasattr(member, "ignore_downstream_trigger_rules") for member in members):
        for member in members:
            name = member.task_id.removeprefix(f"{group.group_id}.")
            member >> EmptyOperator(task_id=name + _LEAF, task_group=group)
