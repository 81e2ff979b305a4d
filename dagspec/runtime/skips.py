"""Limits which tasks an author's branch or short-circuit operator can skip."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import AirflowFailException, get_current_context

_RUN_END = "dagspec__end"


def watch_skips(dag: Any) -> None:
    """Keeps operators of which the build knew nothing from making a run go wrong.

    None can skip the end task, which keeps a run red. And a task fails if it skips in a
    way that the build refuses for a class that it knows.
    """
    ids = frozenset(dag.task_ids) - {_RUN_END}
    for task in dag.tasks:
        if not type(task).__module__.startswith(f"{__package__}."):
            limit_skips(task, ids, is_unknown=True)


def limit_skips(task: Any, ids: frozenset[str], is_unknown: bool = False) -> None:
    """Lets a task skip only these tasks, if it can skip any and has no limit yet."""
    if hasattr(task, "skip_all_except") and "skip_all_except" not in vars(task):
        task.skip = partial(_skip, ids, is_unknown)
        task.skip_all_except = partial(_skip_all_except, ids, is_unknown)


def _skip(ids: frozenset[str], is_unknown: bool, *args: Any, **kwargs: Any) -> None:
    if is_unknown:
        _fail_if_skips_go_wrong(chosen=[])
    skip = _usual_method("skip")
    # Airflow's versions differ in the other arguments.
    call = inspect.signature(skip).bind(*args, **kwargs)
    below = call.arguments["tasks"]
    call.arguments["tasks"] = [child for child in below if child.task_id in ids]
    skip(*call.args, **call.kwargs)


def _skip_all_except(
    ids: frozenset[str], is_unknown: bool, ti: Any, branch_task_ids: Any
) -> None:
    is_one = isinstance(branch_task_ids, str)
    chosen = [branch_task_ids] if is_one else list(branch_task_ids or ())
    if is_unknown:
        _fail_if_skips_go_wrong(chosen)
    spared = get_current_context()["task"].downstream_task_ids - ids
    _usual_method("skip_all_except")(ti, [*chosen, *sorted(spared)])


def _fail_if_skips_go_wrong(chosen: list[str]) -> None:
    task = get_current_context()["task"]
    advice = "Run `dagspec catalog` and build again: the build then says what to write."
    if task.get_closest_mapped_task_group():
        message = "Inside an expanded group, Airflow can lose what this operator skips."
        raise AirflowFailException(f"{message} {advice}")
    further = set(chosen) - task.downstream_task_ids
    for child in task.downstream_list:
        lost = sorted(further & _past_generated_tasks(child))
        if lost and child.task_id not in chosen:
            message = f"It chose {lost[0]}, but would skip {child.task_id} before it."
            raise AirflowFailException(f"{message} {advice}")


def _past_generated_tasks(start: Any) -> set[str]:
    """Returns the ids that a task leads to through generated tasks alone."""
    reached, pending = {start.task_id}, [start]
    while pending:
        task = pending.pop()
        # A generated id has two underscores.
        for child in task.downstream_list if "__" in task.task_id else ():
            if child.task_id not in reached:
                reached.add(child.task_id)
                pending.append(child)
    return reached


def _usual_method(name: str) -> Any:
    """Returns the unpatched method of the running task, a copy of the DAG's task."""
    task = get_current_context()["task"]
    return inspect.getattr_static(type(task), name).__get__(task)
