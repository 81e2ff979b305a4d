"""Tells how the other tasks of the current run have ended."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import IS_AIRFLOW_2, Context
from .metadata_batches import batches


def count_in_state(
    context: Context,
    states: Sequence[str],
    task_ids: Iterable[str] | None = None,
    of_same_item: bool = False,
) -> int:
    """Counts the instances of these tasks, or of all tasks, in one of the states.

    With `of_same_item`, a task in an expanded group counts only those of its own item.
    """
    ti = context["ti"]
    wanted = None if task_ids is None else set(task_ids)
    map_index = ti.map_index if of_same_item and ti.map_index >= 0 else None
    if IS_AIRFLOW_2:
        return sum(
            (wanted is None or instance.task_id in wanted)
            and map_index in (None, instance.map_index)
            for instance in context["dag_run"].get_task_instances(state=list(states))
        )
    filters = {"run_ids": [ti.run_id], "states": list(states), "map_index": map_index}
    return sum(
        ti.get_ti_count(ti.dag_id, task_ids=batch, **filters)
        for batch in ([None] if wanted is None else batches(sorted(wanted)))
    )
