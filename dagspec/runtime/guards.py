"""Lets a task skip itself when it starts, in cases that no trigger rule covers.

A guard runs before the task's templates are rendered, since those may need an XCom that
a skipped task has not left. `pre_execute` would come too late, and may be the author's.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from . import compat
from .compat import AirflowSkipException, Context
from .metadata_own_run import count_in_state


def skip_if_upstream_skipped(task: Any) -> None:
    """Makes a task whose rule waits for all its upstream tasks act as `all_success`.

    `all_success` itself skips a task at its first skipped upstream task, and so misses
    a failure that comes later.
    """
    _add_guard(task, skip_after_a_skip)


def skip_after_a_skip(context: Context) -> None:
    """Skips the current task if one of its upstream tasks was skipped."""
    task = context["task"]
    per_item = task.get_closest_mapped_task_group() is not None
    if count := count_in_state(context, ["skipped"], task.upstream_task_ids, per_item):
        raise AirflowSkipException(f"{count} of its upstream tasks skipped")


def skip_unless_succeeded(task: Any, other_id: str) -> None:
    """Makes a task skip itself unless another, which is over by then, has succeeded."""
    _add_guard(task, partial(_skip_unless_succeeded, [other_id]))


def _skip_unless_succeeded(task_ids: Collection[str], context: Context) -> None:
    if count_in_state(context, ["skipped", "failed", "upstream_failed"], task_ids):
        raise AirflowSkipException(f"{', '.join(task_ids)} has not succeeded")


def _add_guard(task: Any, guard: Callable[[Context], None]) -> None:
    task.render_template_fields = partial(_guard_and_render, guard)
    if task.inherits_from_empty_operator and not task.on_execute_callback:
        # Without a callback, the scheduler marks an empty task as a success itself.
        task.on_execute_callback = (
            _no_callback if compat.IS_AIRFLOW_2 else [_no_callback]
        )


def _no_callback(context: Context) -> None: ...


def _guard_and_render(
    guard: Callable[[Context], None], context: Context, jinja_env: Any = None
) -> None:
    if _is_executing():
        guard(context)
    # Airflow runs a copy of the task that got the guard.
    task = context["task"]
    type(task).render_template_fields(task, context, jinja_env)


def _is_executing() -> bool:
    """Tells a run of the task from `airflow tasks render`, which only renders it."""
    no_context = compat.AirflowException if compat.IS_AIRFLOW_2 else RuntimeError
    try:
        compat.get_current_context()
    except no_context:
        return False
    return True
