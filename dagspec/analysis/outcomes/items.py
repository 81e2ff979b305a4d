"""Writes out the expanded groups of a DAG item by item, so that each task stands for one instance."""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.model.graph import SKIPS, SUCCEEDS, Answer, Dag, Task, Tasks
from dagspec.model.ids import Role

# What tasks do if they run. For an expanded task, or one in an expanded group, it may be a list with what each instance
# does. A task that is not named gives its usual answer.
Situation = Mapping[str, Answer | list[Answer]]


def instance_id(task_id: str, index: int) -> str:
    return f"{task_id}[{index}]"


class Unrolled:
    """Holds `tasks` and a `situation` without expanded groups. `copies` has the ids that each task has become.

    The list that the situation has for a group's `ITEM` task says how many items there are. Without one there is one.
    """

    def __init__(self, dag: Dag, situation: Situation) -> None:
        tasks: dict[str, Task] = {}
        answers = dict(situation)
        self.copies: dict[str, list[str]] = {}
        for task in dag.tasks.values():
            if not task.per_item:
                upstream = tuple(copy for parent in task.upstream for copy in self.copies.get(parent, [parent]))
                tasks[task.id] = task._replace(upstream=upstream)
                continue
            items = situation.get(dag.item_tasks[task.per_item].id)
            # Where there are no items, Airflow has one instance of each task, which is skipped.
            count = max(1, len(items)) if isinstance(items, list) else 1
            self.copies[task.id] = [instance_id(task.id, index) for index in range(count)]
            for index, copy in enumerate(self.copies[task.id]):
                upstream = task.upstream
                if task.role is not Role.ITEM:
                    upstream = tuple(self.copies[parent][index] for parent in upstream)
                tasks[copy] = task._replace(id=copy, upstream=upstream, expand=None)
                answers[copy] = _answer_for(task, index, situation)
        self.tasks: Tasks = tasks
        self.situation: Situation = answers


def _answer_for(task: Task, index: int, situation: Situation) -> Answer:
    usual = next(iter(task.behaviour.answers), SUCCEEDS)
    given = situation.get(task.id, usual)
    if isinstance(given, list):
        given = given[index] if index < len(given) else SKIPS if task.role is Role.ITEM else usual
    return given._replace(follows=instance_id(given.follows, index)) if given.follows else given
