"""Rebuilds the first wiring: the edges that the first release of format 1 gives a DAG.

Which end tasks a DAG gets depends on its wiring, and a task id that any release generates has to stay. So a DAG gets
the end tasks that either the first wiring or its real wiring calls for.
"""

from __future__ import annotations

from dagspec.compiler.lower.draft import Draft
from dagspec.model.graph import Task, Tasks
from dagspec.model.ids import Role

# The first wiring lacks these tasks. They carry failures down to a leaf that would not get there without them.
_LATER_ROLES = (Role.OTHERS, Role.ARM_OTHERS, Role.THROUGH)


def first_wiring(draft: Draft) -> Tasks:
    """Returns the tasks with the edges of the first wiring. The draft has to be as the first pass left it."""
    later_tasks = {task.id for task in draft.tasks.values() if task.role in _LATER_ROLES}
    if not (later_tasks or draft.parents_gained or draft.lost_beside):
        return draft.tasks

    def rewired(task: Task) -> Task:
        left_out = later_tasks.union(draft.parents_gained.get(task.id, ()))
        kept = [parent for parent in task.upstream if parent not in left_out]
        lost = [lost_parent for parent in task.upstream for lost_parent in draft.lost_beside.get(parent, ())]
        return task._replace(upstream=tuple(dict.fromkeys([*kept, *lost])))

    return {task.id: rewired(task) for task in draft.tasks.values() if task.id not in later_tasks}
