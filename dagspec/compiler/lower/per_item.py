"""Holds the pass that keeps the items of an expanded group apart, where Airflow's branching and trigger rules do not.

Airflow makes each task's instances only when its turn comes. A branch operator cannot skip an instance that is not
there yet, and some trigger rules are applied to all items together. So in such a group these placeholders run, and
decide for their own item.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from dagspec.language.values import Arguments, runtime
from dagspec.model.graph import Task, Tasks


def decide_per_item(tasks: Tasks, worker_arguments_of: Callable[[Task], Arguments]) -> Iterator[Task]:
    """Yields the tasks, with an operator that decides in place of each placeholder that Airflow would get wrong."""
    for task in tasks.values():
        if task.per_item and any(tasks[parent].chooses_an_arm for parent in task.upstream):
            yield task._replace(operator=runtime("items", "ArmOfItem"), arguments=worker_arguments_of(task))
        elif task.per_item and task.written_trigger_rule != task.trigger_rule and not task.waits_for_all:
            arguments = {"rule": task.trigger_rule.value, **task.arguments, **worker_arguments_of(task)}
            yield task._replace(operator=runtime("items", "RuleOfItem"), arguments=arguments)
        else:
            yield task
