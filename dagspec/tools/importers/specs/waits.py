"""Replaces an `ExternalTaskSensor` with a `waits_for` that has the same id, and passes, fails and skips as it did."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta

from dagspec.diagnostics import Diagnostic, Report, Span, quoted
from dagspec.support.durations import show_duration
from dagspec.tools.importers.specs.dump import Data, OneLine
from dagspec.tools.importers.specs.steps import ImportedStep, Steps, usual_id

_TIMES = {"timeout": "give_up_after", "poke_interval": "poll"}
_ID_OF_A_WAIT = re.compile(r"^\s*- \{dag: .*\bid: ['\"]?/?([\w.-]+?)(?:__\d+)?['\"]?\}$")
_KNOWN_STATES = {"success", "failed", "upstream_failed", "skipped"}


class NoWaitError(Exception):
    """Says why a sensor cannot become a wait."""


def state_keys(allowed: Collection[str], failed: Collection[str], skipped: Collection[str]) -> Data:
    """Returns the `if_failed` and `if_skipped` that do what a sensor with these states does."""
    if "success" not in allowed or not _KNOWN_STATES.issuperset([*allowed, *failed, *skipped]):
        raise NoWaitError("no wait has its choice of states")
    choices = {"pass": allowed, "fail": failed, "skip": skipped}
    # Without `failed_states` the stock sensor polls on past a failure.
    if_failed = next((choice for choice, states in choices.items() if "failed" in states), "wait")
    if_skipped = next((choice for choice, states in choices.items() if "skipped" in states), None)
    keys = {} if if_failed == "fail" else {"if_failed": if_failed}
    return keys | {"if_skipped": if_skipped} if if_skipped else keys


def take_times(arguments: Data) -> Data:
    """Takes `timeout` and `poke_interval` out of a sensor's arguments, and returns them as a wait's keys.

    A value that no wait can have stays among the arguments, and the build then refuses the wait.
    """
    times = {}
    for argument, key in _TIMES.items():
        value = arguments.get(argument)
        if isinstance(value, dict) and "$duration" in value:
            times[key] = value["$duration"]
        elif isinstance(value, (int, float)) and 1 <= value < 10**8:
            times[key] = show_duration(timedelta(seconds=value))
        if key in times:
            del arguments[argument]
    return times


def replace_sensor(sensor: ImportedStep, waits: Sequence[Data], steps: Steps) -> None:
    """Removes the sensor, and gives its waits to the tasks below it. The first wait gets the sensor's id.

    Where that would change what runs, an empty task takes the sensor's place and has the waits.
    """
    users = [step for step in steps.values() if sensor.path in step.needs]
    group = sensor.path[:-1]
    can_move = all(step.has_default_rule and (not group or step.path[:-1] == group) for step in users)
    kept: Data = {key: sensor.body[key] for key in ("trigger_rule", "produces") if key in sensor.body}
    if users and can_move and not kept:
        del steps[sensor.path]
    else:
        path = (*group, f"{sensor.path[-1]}_passed")
        while path in steps:
            path = (*group, f"{path[-1]}_")
        stand_in = ImportedStep(path, usual_id(path, steps), kept)
        for step in users:
            step.needs = [path if need == sensor.path else need for need in step.needs]
        in_order = [stand_in if step is sensor else step for step in steps.values()]
        steps.clear()
        steps |= {step.path: step for step in in_order}
        stand_in.needs, users = [sensor.path], [stand_in]
    for step in users:
        step.needs = list(dict.fromkeys([*(need for need in step.needs if need != sensor.path), *sensor.needs]))
        name = sensor.path[-1]
        first_id = name if usual_id((*step.path[:-1], name), steps) == sensor.id else f"/{sensor.id}"
        ids = [first_id, *(f"{first_id}__{number}" for number in range(2, len(waits) + 1))]
        own = [OneLine(wait | {"id": wait_id}) for wait, wait_id in zip(waits, ids, strict=True)]
        step.body = {"waits_for": [*step.body.pop("waits_for", ()), *own]} | step.body


def sensor_at(error: Diagnostic, sensors: Iterable[str]) -> str | None:
    """Returns the id of the sensor whose wait the error is in. Each wait is written on one line, with its id last."""
    match = _ID_OF_A_WAIT.match(error.span.source.line(error.line))
    named = [sensor for sensor in sensors if match and f".{sensor}".endswith(f".{match[1]}")]
    return min(named, key=len, default=None)


def report_kept(sensor_id: str, span: Span, reason: object, report: Report) -> None:
    message = f"{quoted(sensor_id)} stays an operator, whose dates no build checks: {reason}"
    report.add(span, "not-carried-over", message, "'dagspec audit' with --specs tells whether it finds its runs")
