"""Tells how the other tasks of the current run have ended."""

from __future__ import annotations

from collections.abc import Iterable

from .compat import IS_AIRFLOW_2, Context
from .metadata import batches


def count_in_state(
    context: Context, state: str, task_ids: Iterable[str] | None = None
) -> int:
    """Counts the instances of these tasks, or of all tasks, that are in the state."""
    wanted = None if task_ids is None else set(task_ids)
    if IS_AIRFLOW_2:
        instances = context["dag_run"].get_task_instances(state=[state])
        return sum(wanted is None or ti.task_id in wanted for ti in instances)
    ti = context["ti"]
    return sum(
        ti.get_ti_count(ti.dag_id, task_ids=batch, run_ids=[ti.run_id], states=[state])
        for batch in ([None] if wanted is None else batches(sorted(wanted)))
    )
