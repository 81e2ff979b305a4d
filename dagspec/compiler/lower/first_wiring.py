"""The graph as the first release of format 1 wired it.

Which end tasks a DAG gets depends on its wiring, and an id that was once generated has to stay. So a DAG gets the end
tasks that either wiring calls for.
"""

from __future__ import annotations

from dagspec.compiler.lower.draft import Draft
from dagspec.model.graph import Task, Tasks
from dagspec.model.ids import Role

# These take failures down to a leaf that did not get there without them.
_LATER_ROLES = (Role.OTHERS, Role.ARM_OTHERS, Role.THROUGH)


def first_wiring(draft: Draft) -> Tasks:
    """Takes the draft as the first pass left it."""
    later = {task.id for task in draft.tasks.values() if task.role in _LATER_ROLES}
    if not (later or draft.parents_gained or draft.lost_beside):
        return draft.tasks

    def rewired(task: Task) -> Task:
        left_out = later.union(draft.parents_gained.get(task.id, ()))
        kept = [parent for parent in task.upstream if parent not in left_out]
        lost = [other for parent in task.upstream for other in draft.lost_beside.get(parent, ())]
        return task._replace(upstream=tuple(dict.fromkeys([*kept, *lost])))

    return {task.id: rewired(task) for task in draft.tasks.values() if task.id not in later}
