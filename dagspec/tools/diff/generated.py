"""Compares the lowered DAGs, task by task. This decides whether a DAG changes at all, whatever its spec says.

It is also the safety net: a difference that no other finding accounts for is reported by itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import timedelta
from enum import Enum
from typing import NamedTuple

from dagspec.compiler.lower.project import LoweredProject
from dagspec.language.values import Call, Constant, Symbol, Value
from dagspec.model.graph import Dag
from dagspec.model.ids import Role
from dagspec.model.project import enclosing_steps
from dagspec.support.durations import show_duration
from dagspec.tools.diff.changes import Change, ChangeKind, Place
from dagspec.tools.diff.values import Difference, differences, value_change, without

# These fields of a task or a group are for messages and comments, or follow from the others.
_NOT_FOR_AIRFLOW = ("id", "origin", "behaviour", "step", "role", "subject", "program", "labels", "comment")
# These keys of a workflow do not reach its tasks.
_ONLY_OF_THE_DAG = ("description", "doc", "tags", "max_active_runs", "max_active_tasks")


class GeneratedChange(NamedTuple):
    """A difference between two lowered DAGs."""

    change: Change
    # Set if a task is added, or its edges, operator or trigger rule change. Otherwise an argument has changed.
    is_wiring: bool


class _Statement(NamedTuple):
    """Holds what the DAG file says about one task, one group or the DAG."""

    arguments: Mapping[str, Value]
    wiring: Mapping[str, Value]


def generated_changes(old: Dag, new: Dag) -> Iterator[GeneratedChange]:
    """Yields every difference, except in markers and in removed tasks, which `ids.py` reports."""
    before = _statements(old)
    for name, now in _statements(new).items():
        place, was = [Place(new.id, name)], before.get(name)
        if was is None:
            added = Change(ChangeKind.GENERATED, place, "generated, for a change elsewhere.", "added")
            yield GeneratedChange(added, is_wiring=True)
        # Most are equal, and this finds that out quickly. Unlike `==`, it tells 1 from true.
        elif repr(was) != repr(now):
            for difference in differences(_plain(was.arguments), _plain(now.arguments)):
                yield GeneratedChange(_change(place, difference), is_wiring=False)
            for difference in differences(_plain(was.wiring), _plain(now.wiring), "task"):
                yield GeneratedChange(_change(place, difference), is_wiring=True)


def _change(place: list[Place], difference: Difference) -> Change:
    return value_change(ChangeKind.GENERATED, place, difference._replace(key=f"Airflow's {difference.key}"))


def _statements(dag: Dag) -> dict[str, _Statement]:
    """Returns the statement of each task and group by its id, and that of the DAG itself under ""."""
    statements = {"": _Statement({"class": dag.constructor, **without(["dag_id"], dag.arguments)}, {})}
    for group in dag.groups.values():
        statements[group.id] = _Statement(without(_NOT_FOR_AIRFLOW, group._asdict()), {})
    for task in (task for task in dag.tasks.values() if task.role is not Role.MARKER):
        wiring = without([*_NOT_FOR_AIRFLOW, "arguments"], task._asdict()) | {"upstream": sorted(task.upstream)}
        statements[task.id] = _Statement(task.arguments, wiring)
    return statements


def _plain(value: Value) -> object:
    """Returns an argument's value as plain data."""
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_plain, value))
    if isinstance(value, Constant):
        return _plain(value.value)
    if isinstance(value, Symbol):
        return f"{value.module}.{value.name}"
    if isinstance(value, Call):
        return _plain({"class": value.function, "args": value.args, **value.kwargs})
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.compare}
    if isinstance(value, timedelta):
        return show_duration(value)
    is_scalar = value is None or (isinstance(value, (str, int)) and not isinstance(value, Enum))
    return value if is_scalar else str(value)


def unexplained(
    generated: Sequence[GeneratedChange], reported: Sequence[Change], new: LoweredProject
) -> Iterator[Change]:
    """Yields those of the `generated` changes that none of the `reported` ones can have caused.

    A change to any task can alter the wiring of its DAG and the small generated tasks. The arguments of the author's
    tasks and of sensors have fewer causes, and those of the DAG only its own keys.
    """
    reported = [change for change in reported if change.kind not in (ChangeKind.MARKER_REMOVED, ChangeKind.RENAMED)]
    places = {place for change in reported for place in change.places}
    reaching_tasks = {place for change in reported if not _is_only_of_the_dag(change) for place in change.places}
    waiting = {Place(dag_id) for change in reported for dag_id in change.lists.get("waiting_dags", ())}
    places, reaching_tasks = places | waiting, reaching_tasks | waiting
    rewired = {place.dag for place in reaching_tasks}
    for change, is_wiring in generated:
        place = change.places[0]
        task = new.dags[place.dag].tasks.get(place.task)
        if not place.task:
            is_explained = place in places
        elif task and task.role in (Role.WORK, Role.WAIT) and not is_wiring:
            is_explained = not reaching_tasks.isdisjoint(_sources_of_arguments(place, new))
        else:
            is_explained = place.dag in rewired
        if not is_explained:
            yield change


def _is_only_of_the_dag(change: Change) -> bool:
    key = str(change.facts.get("key", "")).partition("[")[0]
    return key in _ONLY_OF_THE_DAG and not any(place.task for place in change.places)


def _sources_of_arguments(place: Place, new: LoweredProject) -> Iterator[Place]:
    """Yields a task's workflow, the steps that it is made for or reads from, and the groups around those."""
    steps = new.project.workflows[place.dag].steps
    waiting = [plan.step for plan in new.plans[place.dag] if new.sensor_ids[plan] == place.task]
    yield Place(place.dag)
    for step in waiting or [steps[new.dags[place.dag].tasks[place.task].step]]:
        read = [steps[name] for name in (step.outputs or {}).values()]
        for source in (step, *read):
            yield from (Place(place.dag, around.id) for around in (source, *enclosing_steps(source, steps)))
