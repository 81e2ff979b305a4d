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
    """Holds `tasks` and a `situation` without expanded groups.

    The list that the situation has for a group's `ITEM` task says how many items there are. Without one there is one.
    Items for which everything does the same share one copy of the tasks.
    """

    def __init__(self, dag: Dag, situation: Situation) -> None:
        # For each task in an expanded group, the id of its copy for each item.
        self.copies: dict[str, list[str]] = {}
        tasks: dict[str, Task] = {}
        answers = dict(situation)
        alike = {group: _first_alike(item, dag, situation) for group, item in dag.item_tasks.items()}
        for task in dag.tasks.values():
            if not task.per_item:
                upstream = [copy for parent in task.upstream for copy in self.copies.get(parent, [parent])]
                tasks[task.id] = task._replace(upstream=tuple(dict.fromkeys(upstream)))
                continue
            self.copies[task.id] = [instance_id(task.id, index) for index in alike[task.per_item]]
            for index in dict.fromkeys(alike[task.per_item]):
                copy = instance_id(task.id, index)
                upstream = [
                    parent if task.role is Role.ITEM else self.copies[parent][index] for parent in task.upstream
                ]
                tasks[copy] = task._replace(id=copy, upstream=tuple(upstream), expand=None)
                answers[copy] = _answer_for(task, index, situation)
        self.tasks: Tasks = tasks
        self.situation: Situation = answers


def _first_alike(item: Task, dag: Dag, situation: Situation) -> list[int]:
    """Returns for each item of a group the index of the first one for which every task does the same."""
    items = situation.get(item.id)
    # Where there are no items, Airflow has one instance of each task, which is skipped.
    count = max(1, len(items)) if isinstance(items, list) else 1
    of_group = (does for task_id, does in situation.items() if dag.tasks[task_id].per_item == item.per_item)
    lists = [does for does in of_group if isinstance(does, list)]
    first: dict[tuple[tuple[Answer, ...], ...], int] = {}
    return [first.setdefault(tuple(tuple(does[index : index + 1]) for does in lists), index) for index in range(count)]


def _answer_for(task: Task, index: int, situation: Situation) -> Answer:
    usual = next(iter(task.behaviour.answers), SUCCEEDS)
    given = situation.get(task.id, usual)
    if isinstance(given, list):
        given = given[index] if index < len(given) else SKIPS if task.role is Role.ITEM else usual
    return given._replace(follows=instance_id(given.follows, index)) if given.follows else given
