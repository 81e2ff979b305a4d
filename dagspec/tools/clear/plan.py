"""Finds what depends on a task in one run, across DAGs and runs, and the order in which to clear it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from dagspec.analysis.outcomes.reruns import with_setups
from dagspec.analysis.schedules.clock import clock_of
from dagspec.compiler.lower.project import LoweredProject, Sensor
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.runtime.runs import Run
from dagspec.support.ordering import in_order, reachable


class Instance(NamedTuple):
    """One task in one run."""

    dag: str
    run: Run
    task: str


class Batch(NamedTuple):
    """Tasks of one run that are cleared in one request."""

    dag: str
    logical_date: datetime
    tasks: tuple[str, ...]


def plan_clearing(lowered: LoweredProject, starts: list[Instance], until: datetime) -> list[Batch]:
    """Returns the batches that clear the starts and all that depends on them, in runs dated up to `until`.

    A sensor's batch comes after those of all that it senses, so that it can never pass on a stale result.
    """
    following = cache(_Dependents(lowered, until).of)
    instances = reachable(starts, following)
    waves = dict.fromkeys(instances, 0)
    dependents_first, _ = in_order(instances, following)
    for instance in reversed(dependents_first):
        for dependent in following(instance):
            is_in_same_run = dependent.dag == instance.dag and dependent.run == instance.run
            earliest_wave = waves[instance] if is_in_same_run else waves[instance] + 1
            waves[dependent] = max(waves[dependent], earliest_wave)
    batches: dict[tuple[int, datetime, str], list[str]] = {}
    for instance, wave in waves.items():
        batches.setdefault((wave, instance.run.logical, instance.dag), []).append(instance.task)
    return [Batch(dag, date, _with_setups(lowered, dag, tasks)) for (_, date, dag), tasks in sorted(batches.items())]


def _with_setups(lowered: LoweredProject, dag_id: str, tasks: list[str]) -> tuple[str, ...]:
    dag = lowered.dags.get(dag_id)
    return with_setups(lowered.project.workflows[dag_id], dag, tasks) if dag else tuple(tasks)


def starters_in(lowered: LoweredProject, dag_id: str, task_ids: Iterable[str]) -> list[Task]:
    """Returns those of the tasks that start other runs: by a `trigger`, a `fan_out`, or the assets that they update."""
    if dag_id not in lowered.dags:
        return []
    steps, tasks = lowered.project.workflows[dag_id].steps, map(lowered.dags[dag_id].tasks.__getitem__, task_ids)
    return [
        task
        for task in tasks
        if "outlets" in task.arguments
        or (task.role is Role.WORK and (steps[task.step].spec.trigger or steps[task.step].spec.fan_out))
    ]


class _Dependents:
    """Finds the task instances that depend directly on another."""

    def __init__(self, lowered: LoweredProject, until: datetime) -> None:
        self._lowered, self._until = lowered, until
        self._sensing: dict[tuple[str, str | None], list[Sensor]] = {}
        for sensor in (sensor for sensors in lowered.sensors.values() for sensor in sensors):
            self._sensing.setdefault((sensor.plan.upstream.id, sensor.plan.sensed_id), []).append(sensor)
        self._waiting_sensors = cache(self._sensors_waiting_for)

    def of(self, instance: Instance) -> list[Instance]:
        """Returns the sensors that wait for it, its direct downstream tasks, and its `depends_on_past` dependents."""
        dependents = [*self._waiting_sensors(*instance), *self._waiting_sensors(instance.dag, instance.run, None)]
        if dag := self._lowered.dags.get(instance.dag):
            dependents += [instance._replace(task=task) for task in dag.downstream[instance.task]]
            task = dag.tasks[instance.task]
            chain = [parent for parent in task.upstream if dag.tasks[parent].role is Role.PAST]
            if task.behaviour.depends_on_past:
                chain.append(task.id)
            if chain and (later := self._in_next_run(instance)):
                dependents += [later._replace(task=task_id) for task_id in chain]
        return dependents

    def _sensors_waiting_for(self, dag_id: str, run: Run, task_id: str | None) -> list[Instance]:
        """Returns the sensors that wait for this task of the run or, if `task_id` is None, for the whole run."""
        return [
            Instance(sensor.plan.workflow.id, taker, sensor.id)
            for sensor in self._sensing.get((dag_id, task_id), ())
            # A run between two scheduled ones is taken by no wait.
            if sensor.plan.pairing.upstream.at(run.logical)
            for taker in sensor.plan.pairing.runs_waiting_for(run, self._until)
        ]

    def _in_next_run(self, instance: Instance) -> Instance | None:
        """Returns the same task in the next scheduled run, if that is dated no later than `until`."""
        schedule = self._lowered.project.workflows[instance.dag].timing.schedule
        later = clock_of(schedule).after(instance.run) if schedule else None
        if schedule and later and schedule.covers(later) and later.logical <= self._until:
            return instance._replace(run=later)
        return None


def tasks_of(batches: Iterable[Batch]) -> Iterator[tuple[str, datetime, str]]:
    """Returns the DAG id, logical date and task id of each task in the batches, without repeats."""
    return iter(dict.fromkeys((batch.dag, batch.logical_date, task) for batch in batches for task in batch.tasks))
