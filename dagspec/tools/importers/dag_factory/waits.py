"""Turns an ExternalTaskSensor into `waits_for` where that means the same. The sensor keeps its id."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator
from datetime import timedelta

from dagspec.support.durations import show_duration
from dagspec.tools.importers.dag_factory.values import Data

_UNDERSTOOD = {
    "external_dag_id",
    "external_task_id",
    "execution_delta",
    "mode",
    "timeout",
    "poke_interval",
    "failed_states",
}


def with_waits(spec: Data, known_dags: Collection[str]) -> Data:
    """Returns a copy of the spec in which each top-level sensor that can be a wait is one."""
    spec = copy.deepcopy(spec)
    tasks = spec["tasks"]
    for name, sensor in list(tasks.items()):
        users = [task for task in tasks.values() if name in _needs(task)]
        is_plain = all(task.get("trigger_rule", "all_success") == "all_success" for task in users)
        is_only_named_here = len(users) == sum(name in _needs(task) for task in _all_tasks(tasks))
        if users and is_plain and is_only_named_here and (wait := _as_wait(name, sensor, known_dags)):
            del tasks[name]
            for task in users:
                _replace_need(task, name, wait)
    return spec


def _replace_need(task: Data, sensor_name: str, wait: Data) -> None:
    """Makes the task have the wait instead of needing the sensor. `needs` and `waits_for` become its first keys."""
    other_needs = [need for need in _needs(task) if need != sensor_name]
    body = dict(task)
    task.clear()
    if other_needs:
        task["needs"] = other_needs[0] if len(other_needs) == 1 else other_needs
    task["waits_for"] = [*body.pop("waits_for", ()), dict(wait)]
    task |= {key: value for key, value in body.items() if key != "needs"}


def _needs(task: Data) -> list[str]:
    needs = task.get("needs", [])
    return [needs] if isinstance(needs, str) else needs


def _all_tasks(tasks: Data) -> Iterator[Data]:
    for task in tasks.values():
        yield task
        yield from _all_tasks(task.get("tasks", {}))


def _as_wait(name: str, sensor: Data, known_dags: Collection[str]) -> Data | None:
    """Returns the wait that means the same as this task, or None if it is no sensor that a wait can replace."""
    arguments = sensor.get("with", {})
    is_sensor = sensor.keys() == {"operator", "with"} and sensor["operator"].endswith(".ExternalTaskSensor")
    times = {"give_up_after": arguments.get("timeout"), "poll": arguments.get("poke_interval")}
    if not is_sensor or not arguments.keys() <= _UNDERSTOOD or str(arguments.get("external_dag_id")) not in known_dags:
        return None
    if not all(value is None or (isinstance(value, (int, float)) and 1 <= value < 10**8) for value in times.values()):
        return None
    wait = {"dag": arguments["external_dag_id"]}
    if "external_task_id" in arguments:
        wait["task"] = arguments["external_task_id"]
    wait |= {"delta": arguments.get("execution_delta", {"$duration": "0s"})["$duration"], "id": name}
    wait |= {key: show_duration(timedelta(seconds=value)) for key, value in times.items() if value}
    # Without `failed_states` the stock sensor polls on past a failure.
    return wait if arguments.get("failed_states") else wait | {"if_failed": "wait"}
