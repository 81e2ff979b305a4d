"""One DAG's growing table of tasks."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.diagnostics import Note, Report, quoted
from dagspec.graph import ALL_SUCCESS, JOIN, Group, Task
from dagspec.source.node import Node
from dagspec.spec.readers import LONGEST_ID
from dagspec.values import Arguments

_LONGEST_GROUP_ID = 200
_NO_CONDITIONS: frozenset[str] = frozenset()


class Builder:
    def __init__(self, report: Report) -> None:
        self.tasks: dict[str, Task] = {}
        self.groups: dict[str, Group] = {}
        self._report = report
        # For each task that may be skipped, the nearest tasks on whose success that turns.
        self._conditions: dict[str, frozenset[str]] = {}

    def add(self, *tasks: Task) -> tuple[str]:
        """Returns the last one's id, as what the next task hangs on."""
        for task in tasks:
            if other := self.tasks.get(task.id) or self.groups.get(task.id):
                self._report_clash(task.id, task.origin, other.origin)
            elif len(task.id) > LONGEST_ID:
                message = f"the id {quoted(task.id)} is longer than {LONGEST_ID} characters"
                self._report.add(task.origin.key_span, "invalid-id", message, "shorten its name or those of its groups")
            self.tasks.setdefault(task.id, task)
            if conditions := self._conditions_of_new(task):
                self._conditions[task.id] = conditions
        return (tasks[-1].id,)

    def add_group(self, group_id: str, arguments: Arguments, origin: Node) -> None:
        """Airflow allows no dot in a group's name, so a dotted one becomes groups within groups."""
        parts = group_id.split(".")
        if len(group_id) > _LONGEST_GROUP_ID:
            message = f"a group's id, with those around it, is longer than {_LONGEST_GROUP_ID} characters"
            self._report.add(origin.key_span, "invalid-id", message)
        for one in (".".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
            if one in self.tasks:
                self._report_clash(one, origin, self.tasks[one].origin)
            if one == group_id or one not in self.groups:
                self.groups[one] = Group(one, arguments if one == group_id else {}, origin)

    def share(self, sensor: Task, conditions: frozenset[str]) -> None:
        """Adds a sensor, or lets an equal one serve here too: that then follows only what all its users need."""
        first = self.tasks.get(sensor.id)
        if first is None or first.arguments != sensor.arguments or self.conditions_of(first.upstream) != conditions:
            self.add(sensor)
            return
        common = [one for one in first.upstream if one in sensor.upstream]
        implied = self.conditions_of(common)
        self.tasks[sensor.id] = first._replace(upstream=(*common, *sorted(conditions - implied)))

    def conditions_of(self, task_ids: Iterable[str]) -> frozenset[str]:
        known = self._conditions
        return _NO_CONDITIONS.union(*(known.get(one, ()) for one in task_ids)) if known else _NO_CONDITIONS

    def _conditions_of_new(self, task: Task) -> frozenset[str]:
        answers = task.behaviour.answers
        if task.rule == ALL_SUCCESS and not answers and not self._conditions and not task.role:
            return _NO_CONDITIONS
        if task.rule == JOIN and (chooser := self._chooser_joined_by(task)):
            return self.conditions_of([chooser])
        is_entry = len(task.upstream) == 1 and any(
            one.follows for one in self.tasks[task.upstream[0]].behaviour.answers
        )
        if task.rule != ALL_SUCCESS or is_entry or any(answer.skips for answer in answers):
            return frozenset([task.id])
        return self.conditions_of(task.upstream)

    def _chooser_joined_by(self, join: Task) -> str | None:
        """The branch task whose arms all come together here, with nothing else in them that may skip."""
        entries = self.conditions_of(join.upstream)
        if not entries or any(len(self._conditions.get(one, ())) != 1 for one in join.upstream):
            return None
        for chooser in self.tasks[min(entries)].upstream[:1]:
            if {answer.follows for answer in self.tasks[chooser].behaviour.answers} == entries:
                return chooser
        return None

    def _report_clash(self, clashing_id: str, origin: Node, other: Node) -> None:
        message = f"the id {quoted(clashing_id)} is needed twice"
        advice = "rename one; a group takes its id too, and ids with '__' in them may be generated"
        self._report.add(origin.key_span, "duplicate-id", message, advice, (Note(other.key_span, "the other one"),))
