"""Limits which tasks an author's branch or short-circuit operator can skip."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import get_current_context


def keep_from_being_skipped(end: Any) -> None:
    """Keeps every operator above the run's end task from skipping that task."""
    others = frozenset(end.dag.task_ids) - {end.task_id}
    for task in end.get_flat_relatives(upstream=True):
        limit_skips(task, others)


def limit_skips(task: Any, ids: frozenset[str]) -> None:
    """Lets a task skip only these tasks, if it can skip any and has no limit yet."""
    if hasattr(task, "skip_all_except") and "skip_all_except" not in vars(task):
        task.skip = partial(_skip, ids)
        task.skip_all_except = partial(_skip_all_except, ids)


def _skip(ids: frozenset[str], *args: Any, **kwargs: Any) -> None:
    skip = _usual_method("skip")
    # Airflow's versions differ in the other arguments.
    call = inspect.signature(skip).bind(*args, **kwargs)
    below = call.arguments["tasks"]
    call.arguments["tasks"] = [child for child in below if child.task_id in ids]
    skip(*call.args, **call.kwargs)


def _skip_all_except(ids: frozenset[str], ti: Any, branch_task_ids: Any) -> None:
    chosen = [branch_task_ids] if isinstance(branch_task_ids, str) else branch_task_ids
    spared = get_current_context()["task"].downstream_task_ids - ids
    _usual_method("skip_all_except")(ti, [*(chosen or ()), *sorted(spared)])


def _usual_method(name: str) -> Any:
    """Returns the unpatched method of the running task, a copy of the DAG's task."""
    task = get_current_context()["task"]
    return inspect.getattr_static(type(task), name).__get__(task)
