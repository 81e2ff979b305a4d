"""Waits that lead back to their own run, or to a later one, and so never end.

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

_Key = tuple[str, str]


def lint(lowered: LoweredProject, report: Report) -> None:
    sensors = {(dag_id, sensor.id): sensor for dag_id, some in lowered.sensors.items() for sensor in some}

    @cache
    def sensors_before(dag_id: str, task_id: str | None) -> list[_Key]:
        if not lowered.sensors.get(dag_id):
            return []
        tasks = lowered.dags[dag_id].tasks
        before = reachable([task_id], lambda one: tasks[one].upstream) if task_id else tasks
        return [(dag_id, one) for one in before if (dag_id, one) in sensors]

    following = {key: sensors_before(sensor.plan.upstream.id, sensor.plan.sensed_id) for key, sensor in sensors.items()}
    # A loop of waits on a workflow's own past only ever leads back in time.
    on_a_loop = {key for cycle in in_order(sensors, following.__getitem__)[1] for key in cycle}
    suspects = [key for key in reachable(sorted(on_a_loop), following.__getitem__) if not sensors[key].plan.is_self]
    reported: set[_Key] = set()
    for key in suspects:
        if key not in reported and key in reachable(following[key], following.__getitem__):
            runs = sensors[key].plan.pair.samples
            if path := next(filter(None, (_way_back(key, run, sensors, following) for run in runs)), None):
                reported.update(one for one, _ in path)
                _report(path, sensors, report)


def _way_back(
    start: _Key, run: Run, sensors: Mapping[_Key, Sensor], following: Mapping[_Key, list[_Key]]
) -> list[tuple[_Key, Run]] | None:
    """Follows each wait to its newest run only: an older one can lead to nothing newer."""
    newest = {start: run}
    paths = [[(start, run)]]
    for path in paths:
        key, current = path[-1]
        pair = sensors[key].plan.pair
        taken = pair.deciding_run(current)
        if not taken or not pair.upstream.schedule.covers(taken) or len(path) > len(sensors):
            continue
        for other in following[key]:
            if other == start and taken.logical >= run.logical:
                return [*path, (other, taken)]
            if other not in newest or (taken.logical > newest[other].logical and all(other != one for one, _ in path)):
                newest[other] = taken
                paths.append([*path, (other, taken)])
    return None


def _report(path: list[tuple[_Key, Run]], sensors: Mapping[_Key, Sensor], report: Report) -> None:
    def dated(name: str, key: _Key, run: Run) -> str:
        return f"{name} of {show_moment(run.logical, sensors[key].plan.pair.own.zone)}"

    first = sensors[path[0][0]].plan
    links = [dated(sensors[before].plan.name, key, run) for (before, _), (key, run) in pairwise(path)]
    chain = f"{dated(f'{first.workflow.id}/{first.step.id}', *path[0])} waits for {', which waits for '.join(links)}"
    advice = "let one of these waits take an earlier run, with run: previous or back: 1"
    report.add(first.wait.where.span, "wait-cycle", f"these waits never end: {chain}", advice)
