"""Holds the pass that merges the sensors of equal waits, and gives those that stay their ids."""

from __future__ import annotations

from collections.abc import Container, Mapping

from dagspec.analysis.outcomes.races import Seen
from dagspec.compiler.lower.draft import Draft
from dagspec.compiler.lower.project import sensors_of
from dagspec.compiler.lower.sensor_sharing import plan_sharing
from dagspec.model import ids
from dagspec.model.graph import Task
from dagspec.support.ordering import in_order

_OPTIONS = ("poll", "give_up_after", "pool", "with", "if_failed", "if_skipped", "if_none", "if_timed_out")


def share_sensors(draft: Draft, sensed: Mapping[str, Seen]) -> None:
    """Merges the draft's equal sensors where it can, and points their children at those that stay."""
    if all(len(sensors) == 1 for sensors in draft.namesakes.values()):
        return
    servers, conditional = plan_sharing(draft, sensed)
    names = _names_of_servers(draft, servers, conditional)
    new_ids = {sensor: names[server] for sensor, server in servers.items()}
    # A sensor that stays takes the place of the first that it serves.
    tasks: dict[str, Task] = {}
    for task in draft.tasks.values():
        parents = draft.tasks[servers.get(task.id, task.id)].upstream
        upstream = tuple(dict.fromkeys(new_ids.get(parent, parent) for parent in parents))
        new_id = new_ids.get(task.id, task.id)
        tasks.setdefault(new_id, task._replace(id=new_id, upstream=upstream))
    order, _ = in_order(tasks, lambda task_id: tasks[task_id].upstream)
    draft.revise(tasks[task_id] for task_id in order)
    draft.sensor_ids = {plan: new_ids[old_id] for plan, old_id in draft.sensor_ids.items()}


def _names_of_servers(draft: Draft, servers: Mapping[str, str], conditional: Container[str]) -> dict[str, str]:
    """Gives each sensor that stays the id of the first that it serves.

    The id without a suffix goes to a wait that has no options and is under no condition. So adding a wait that has
    either renames no sensor.
    """
    plans = {sensor.id: sensor.plan for sensor in sensors_of(draft.sensor_ids)}
    names: dict[str, str] = {}
    for plain_id, sensors in draft.namesakes.items():
        own = {servers[sensor]: sensor for sensor in reversed(sensors)}
        plainest = min(sensors, key=lambda sensor: (any(map(plans[sensor].wait.has, _OPTIONS)), sensor in conditional))
        displaced = servers[sensors[0]]
        spare_id = ids.own_sensor_id(plain_id, plans[sensors[0]].step.task_id)
        if sensors[0] == plain_id and servers[plainest] != displaced and spare_id not in draft.tasks:
            own |= {displaced: spare_id, servers[plainest]: plain_id}
        names |= own
    return names
