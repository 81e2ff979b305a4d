"""Tracks the conditions under which each task runs, which decide what sensors it may share."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Task, Tasks


class Conditions:
    """Records each task's conditions: the nearest tasks at or above it that are known to be skippable."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._table: dict[str, frozenset[str]] = {}

    def of(self, task_ids: Iterable[str]) -> frozenset[str]:
        """Returns the conditions of all these tasks together."""
        return frozenset().union(*(self._table.get(task_id, ()) for task_id in task_ids))

    def set(self, task_id: str, conditions: frozenset[str]) -> None:
        self._table[task_id] = conditions

    def add(self, task: Task) -> None:
        """Works out a task's conditions from those of its parents, which have to be added before it."""
        if task.trigger_rule == TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS and (chooser := self._chooser_joined_by(task)):
            self.set(task.id, self.of([chooser]))
            return
        is_entry = len(task.upstream) == 1 and self._tasks[task.upstream[0]].chooses_an_arm
        is_condition = (
            task.trigger_rule != TriggerRule.ALL_SUCCESS
            or is_entry
            or any(answer.skips for answer in task.behaviour.answers)
        )
        self.set(task.id, frozenset([task.id]) if is_condition else self.of(task.upstream))

    def _chooser_joined_by(self, join: Task) -> str | None:
        """Returns the branching task whose arms all meet at `join`, if nothing else in those arms may skip."""
        entries = self.of(join.upstream)
        if not entries or any(len(self._table[parent]) != 1 for parent in join.upstream):
            return None
        first_entry = self._tasks.get(min(entries))
        if first_entry is None or not first_entry.upstream:
            return None
        chooser = first_entry.upstream[0]
        choices = {answer.follows for answer in self._tasks[chooser].behaviour.answers}
        return chooser if choices == entries else None
