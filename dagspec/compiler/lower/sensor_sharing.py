"""Decides which waits can share a sensor without changing what a run does.

A sensor must start only once a step has reached its wait. Otherwise it could fail a run that did not need it. So a step
can use another step's sensor if its own needs imply that the other has reached the wait. That is not enough where a
later task can tell a skip from a failure, since the sensor may fail while a need of the step is skipped.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import or_

from dagspec.analysis.outcomes.ancestry import TaskSet
from dagspec.analysis.outcomes.races import Races, Seen
from dagspec.compiler.lower.draft import Draft
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Task, Tasks, children_of


def plan_sharing(draft: Draft, sensed: Mapping[str, Seen]) -> tuple[dict[str, str], set[str]]:
    """Returns for each sensor the one that serves its waits, and the sensors that run only under some condition."""
    equal, conditions = _equal_sensors(draft)
    sharing = _Sharing(draft, sensed, equal)
    servers = {sensor: sensor for sensors in draft.namesakes.values() for sensor in sensors}
    for sensors in equal:
        servers |= sharing.serving(sensors)
    return servers, {sensor for sensor in servers if conditions[sensor]}


def _equal_sensors(draft: Draft) -> tuple[list[list[str]], dict[str, frozenset[str]]]:
    """Returns the sets of sensors that have the same arguments and conditions, and the conditions of every task.

    A task's conditions are the nearest tasks at or above it that are known to be skippable, such as an arm's entry.
    """
    tasks, plain_ids = draft.tasks, {sensor: name for name, sensors in draft.namesakes.items() for sensor in sensors}
    conditions: dict[str, frozenset[str]] = {}
    sets: dict[tuple[str, frozenset[str]], list[list[str]]] = {}
    for task in tasks.values():
        inherited, stands_for = frozenset[str]().union(*(conditions[parent] for parent in task.upstream)), task.id
        if task.id in plain_ids:
            alike = sets.setdefault((plain_ids[task.id], inherited), [])
            equal = next((sensors for sensors in alike if tasks[sensors[0]].arguments == task.arguments), [])
            if not equal:
                alike.append(equal)
            equal.append(task.id)
            stands_for = equal[0]
        if chooser := _chooser_joined_by(task, tasks, conditions):
            conditions[task.id] = conditions[chooser]
        else:
            conditions[task.id] = frozenset([stands_for]) if _is_condition(task, tasks) else inherited
    return [sensors for alike in sets.values() for sensors in alike if len(sensors) > 1], conditions


def _is_condition(task: Task, tasks: Tasks) -> bool:
    is_entry = len(task.upstream) == 1 and tasks[task.upstream[0]].chooses_an_arm
    skips = any(answer.skips for answer in task.behaviour.answers)
    return is_entry or skips or task.trigger_rule != TriggerRule.ALL_SUCCESS


def _chooser_joined_by(join: Task, tasks: Tasks, conditions: Mapping[str, frozenset[str]]) -> str | None:
    """Returns the branching task whose arms all meet at `join`, if nothing else in those arms may skip."""
    of_parents = [conditions[parent] for parent in join.upstream]
    if join.trigger_rule != TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS or {len(own) for own in of_parents} != {1}:
        return None
    entries = frozenset[str]().union(*of_parents)
    choosers = tasks[min(entries)].upstream[:1]
    return next(
        (name for name in choosers if {answer.follows for answer in tasks[name].behaviour.answers} == entries), None
    )


class _Sharing:
    """Works out which sensor can serve which other's waits, on the graph in which none is shared yet."""

    def __init__(self, draft: Draft, sensed: Mapping[str, Seen], equal: list[list[str]]) -> None:
        self._tasks, self._children = draft.tasks, children_of(draft.tasks)
        races = Races(draft.tasks, sensed)
        self._ancestry, self._seen = races.ancestry, races.seen
        # Equal sensors come to one verdict, so the success of any stands for that of all.
        self._any_equal: dict[str, TaskSet] = {}
        for sensors in equal:
            self._any_equal |= dict.fromkeys(sensors, reduce(or_, map(self._ancestry.set_of, sensors)))

    def serving(self, sensors: list[str]) -> dict[str, str]:
        """Maps each of these equal sensors to the one that serves its waits, which may be itself."""
        required = self._ancestry.required
        serving: dict[str, str] = {}
        servers: list[str] = []
        for sensor in sorted(sensors, key=lambda sensor: required[sensor].bit_count()):
            passed = self._ancestry.ids_in(self._passed_before(sensor))
            server = next((serving[earlier] for earlier in passed if earlier in serving), None)
            server = server or next((server for server in servers if self._can_serve(server, sensor)), None)
            if server is None:
                servers.append(sensor)
            serving[sensor] = server or sensor
        return serving

    def _passed_before(self, sensor: str) -> TaskSet:
        """Returns the equal sensors that have succeeded if this one starts, and whose failure would reach it."""
        ancestry = self._ancestry
        return self._any_equal[sensor] & ancestry.required[sensor] & ancestry.failure_sources[sensor]

    def _can_serve(self, server: str, sensor: str) -> bool:
        is_told_apart = any(self._seen.get(child) for child in self._children[sensor])
        return self._starts_only_after(sensor, server) and (
            not is_told_apart or self._starts_only_after(server, sensor)
        )

    def _starts_only_after(self, sensor: str, other: str) -> bool:
        """Tells whether `other` has started, or is about to, whenever `sensor` does."""
        required = self._ancestry.required[sensor]
        parents = self._tasks[other].upstream
        return all(required & self._any_equal.get(parent, self._ancestry.set_of(parent)) for parent in parents)
