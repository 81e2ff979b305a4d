"""Compares DAGs as they are handed to Airflow. This decides whether a DAG changes at all, whatever its spec says."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import timedelta
from enum import Enum

from dagspec.language.values import Call, Constant, Symbol, Value
from dagspec.model.graph import Dag
from dagspec.model.ids import Role
from dagspec.support.durations import show_duration
from dagspec.tools.diff.changes import Change, Kind, Place
from dagspec.tools.diff.values import differences, value_change, without

# These fields of a task or a group are for messages and comments, or follow from the others.
_NOT_FOR_AIRFLOW = ("id", "origin", "behaviour", "step", "role", "subject", "program", "labels", "comment")


def generated_changes(old: Dag, new: Dag) -> Iterator[Change]:
    """Yields every difference but in markers, which follow from other DAGs' waits, and in tasks that go."""
    before, after = _parts(old), _parts(new)
    for part_id, part in after.items():
        place = [Place(new.id, part_id)]
        if part_id not in before:
            yield Change(Kind.GENERATED, place, "generated, for a change elsewhere.", "added")
        # Most parts are equal, and this finds that out quickly. Unlike `==`, it tells 1 from true.
        elif repr(before[part_id]) != repr(part):
            for difference in differences(_plain(before[part_id]), _plain(part)):
                yield value_change(Kind.GENERATED, place, difference._replace(key=f"Airflow's {difference.key}"))


def is_about_wiring(change: Change) -> bool:
    """Tells whether the change is that a task is added, or to how it is tied to the others, and not to an argument."""
    return "key" not in change.facts or str(change.facts["key"]).startswith("Airflow's task.")


def _parts(dag: Dag) -> dict[str, dict[str, Value]]:
    """Returns what is said to Airflow about each task and group by its id, and about the DAG itself under ""."""
    parts: dict[str, dict[str, Value]] = {"": {"class": dag.constructor, **without(["dag_id"], dag.arguments)}}
    for group in dag.groups.values():
        parts[group.id] = without(_NOT_FOR_AIRFLOW, group._asdict())
    for task in (task for task in dag.tasks.values() if task.role is not Role.MARKER):
        wiring = without([*_NOT_FOR_AIRFLOW, "arguments"], task._asdict()) | {"upstream": sorted(task.upstream)}
        parts[task.id] = {**task.arguments, **{f"task.{name}": value for name, value in wiring.items()}}
    return parts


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
