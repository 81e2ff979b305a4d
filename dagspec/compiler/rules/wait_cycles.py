"""Reports waits that lead back to their own run, or to a later one, and so never end.

DAGs may wait for each other freely, as long as no (task, run) pair comes to wait for itself.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from itertools import pairwise

from dagspec.compiler.lower.project import LoweredProject, Sensor
from dagspec.diagnostics import Report
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.ordering import in_order, reachable

# The ids of a sensor's DAG and of the sensor itself.
_SensorKey = tuple[str, str]


def lint(lowered: LoweredProject, report: Report) -> None:
    sensors = {(dag_id, sensor.id): sensor for dag_id in lowered.sensors for sensor in lowered.sensors[dag_id]}

    @cache
    def sensors_before(dag_id: str, task_id: str | None) -> list[_SensorKey]:
        """Returns the sensors that must succeed before this task can, or without a task before the whole run."""
        if not lowered.sensors.get(dag_id):
            return []
        tasks = lowered.dags[dag_id].tasks
        before = reachable([task_id], lambda earlier_id: tasks[earlier_id].upstream) if task_id else tasks
        return [(dag_id, earlier_id) for earlier_id in before if (dag_id, earlier_id) in sensors]

    following = {key: sensors_before(sensor.plan.upstream.id, sensor.plan.sensed_id) for key, sensor in sensors.items()}
    _, cycles = in_order(sensors, following.__getitem__)
    on_a_loop = {key for cycle in cycles for key in cycle}
    # A loop of waits on a workflow's own past only ever leads back in time.
    suspects = [key for key in reachable(sorted(on_a_loop), following.__getitem__) if not sensors[key].plan.is_self]
    reported: set[_SensorKey] = set()
    for key in suspects:
        if key not in reported and key in reachable(following[key], following.__getitem__):
            pairing = sensors[key].plan.pairing
            runs = pairing.samples + pairing.past_samples
            if path := next(filter(None, (_way_back(key, run, sensors, following) for run in runs)), None):
                reported.update(visited for visited, _ in path)
                _report(path, sensors, report)


def _way_back(
    start: _SensorKey, run: Run, sensors: Mapping[_SensorKey, Sensor], following: Mapping[_SensorKey, list[_SensorKey]]
) -> list[tuple[_SensorKey, Run]] | None:
    """Returns a path of waits that leads from a sensor back to itself, in this run or a later one, or else None.

    Each wait is followed to its newest run only, since an older run can lead to nothing newer.
    """
    newest = {start: run}
    paths = [[(start, run)]]
    for path in paths:
        key, current = path[-1]
        pairing = sensors[key].plan.pairing
        taken = pairing.deciding_run(current)
        if not taken or not pairing.upstream.schedule.covers(taken) or len(path) > len(sensors):
            continue
        for next_key in following[key]:
            if next_key == start and taken.logical >= run.logical:
                return [*path, (next_key, taken)]
            is_newer = next_key in newest and taken.logical > newest[next_key].logical
            if next_key not in newest or (is_newer and all(next_key != visited for visited, _ in path)):
                newest[next_key] = taken
                paths.append([*path, (next_key, taken)])
    return None


def _report(path: list[tuple[_SensorKey, Run]], sensors: Mapping[_SensorKey, Sensor], report: Report) -> None:
    def dated(name: str, key: _SensorKey, run: Run) -> str:
        return f"{name} of {show_moment(run.logical, sensors[key].plan.pairing.own.zone)}"

    first_key, first_run = path[0]
    first = sensors[first_key].plan
    links = [dated(sensors[before].plan.name, key, run) for (before, _), (key, run) in pairwise(path)]
    waiting = dated(f"{first.workflow.id}/{first.step.id}", first_key, first_run)
    chain = f"{waiting} waits for {', which waits for '.join(links)}"
    advice = "let one of these waits take an earlier run, with run: previous or back: 1"
    report.add(first.wait.where.span, "wait-cycle", f"these waits never end: {chain}", advice)
