"""Turns an ExternalTaskSensor into `waits_for` where that means the same. The sensor keeps its id."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from contextlib import suppress

from dagspec.tools.importers.specs.dump import Data
from dagspec.tools.importers.specs.steps import Step, Steps
from dagspec.tools.importers.specs.waits import NoWaitError, replace_sensor, take_times, verdicts


def with_waits(steps: Steps, steps_by_dag: Mapping[str, Steps]) -> Steps:
    """Returns a copy of the steps in which each sensor that can be a wait on one of these DAGs is one."""
    steps = copy.deepcopy(steps)
    for step in list(steps.values()):
        if step.body.keys() == {"operator", "with"} and step.body["operator"].endswith(".ExternalTaskSensor"):
            with suppress(NoWaitError):
                replace_sensor(step, [_as_wait(step, steps_by_dag)], steps)
    return steps


def _as_wait(sensor: Step, steps_by_dag: Mapping[str, Steps]) -> Data:
    arguments = dict(sensor.body["with"])
    wait = {"dag": str(arguments.pop("external_dag_id", None))}
    if wait["dag"] not in steps_by_dag:
        raise NoWaitError("it waits for a DAG of another import")
    if "external_task_id" in arguments:
        names = {step.id: ".".join(step.path) for step in steps_by_dag[wait["dag"]].values() if not step.is_group}
        target = str(arguments.pop("external_task_id"))
        wait["task"] = names.get(target, target)
    wait["delta"] = arguments.pop("execution_delta", {"$duration": "0s"})["$duration"]
    times = take_times(arguments)
    states = [arguments.pop(f"{kind}_states", None) or [] for kind in ("allowed", "failed", "skipped")]
    are_words = all(isinstance(some, list) and all(isinstance(state, str) for state in some) for some in states)
    if arguments.keys() - {"mode"} or not are_words:
        raise NoWaitError("it has arguments that a wait has no key for")
    return wait | times | verdicts(states[0] or ["success"], states[1], states[2])
