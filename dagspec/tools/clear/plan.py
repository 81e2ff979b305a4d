"""Finds what depends on a task in one run, across DAGs and runs, and the order in which to clear it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone
from functools import cache
from typing import NamedTuple

from dagspec.analysis.outcomes.teardowns import with_setups
from dagspec.analysis.schedules.clock import clock_of
from dagspec.compiler.lower.project import LoweredProject, Sensor
from dagspec.model import ids
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.runtime.periods import local_day, period_of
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


def plan_clearing(
    lowered: LoweredProject, starts: list[Instance], until: datetime, extra: Mapping[str, Sequence[Run]]
) -> list[Batch]:
    """Returns the batches that clear the starts and all that depends on them, in runs dated up to `until`.

    A sensor's batch comes after those of all that it senses, so that it can never pass on a stale result.
    `extra` has the runs that Airflow added when a DAG's schedule changed, as far as they are known.
    """
    following = cache(_Dependents(lowered, until, extra).of)
    instances = reachable(starts, following)
    # A task is cleared in the same wave as its parents in the run, and in a later one than those in other runs.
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
        if "outlets" in task.arguments or (task.role is Role.WORK and steps[task.step].spec.child_runs)
    ]


class _Dependents:
    """Finds the task instances that depend directly on another."""

    def __init__(self, lowered: LoweredProject, until: datetime, extra: Mapping[str, Sequence[Run]]) -> None:
        self._lowered, self._until, self._extra = lowered, until, extra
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
            dependents += self._next_done_if(instance)
        return dependents

    def _sensors_waiting_for(self, dag_id: str, run: Run, task_id: str | None) -> list[Instance]:
        """Returns the sensors that wait for this task of the run or, if `task_id` is None, for the whole run."""
        sensors = []
        for sensor in self._sensing.get((dag_id, task_id), ()):
            pairing, waiting_id = sensor.plan.pairing, sensor.plan.workflow.id
            # A run between two scheduled ones is taken by no wait.
            waiting_runs = list(pairing.runs_waiting_for(run, self._until)) if pairing.upstream.at(run.logical) else []
            waiting_runs += [extra for extra in self._extra_runs(waiting_id) if run in pairing.awaited_by(extra)]
            sensors += [Instance(waiting_id, waiting_run, sensor.id) for waiting_run in waiting_runs]
        return sensors

    def _extra_runs(self, dag_id: str) -> list[Run]:
        return [run for run in self._extra.get(dag_id, ()) if run.logical <= self._until]

    def _in_next_run(self, instance: Instance) -> Instance | None:
        """Returns the same task in the next scheduled run, if that is dated no later than `until`."""
        following = [run for run in self._extra_runs(instance.dag) if run.logical > instance.run.logical]
        if (later := self._next_scheduled(instance)) and later.logical <= self._until:
            following.append(later)
        return instance._replace(run=min(following)) if following else None

    def _next_scheduled(self, instance: Instance) -> Run | None:
        schedule = self._lowered.project.workflows[instance.dag].timing.schedule
        later = clock_of(schedule).after(instance.run) if schedule else None
        return later if schedule and later and schedule.covers(later) else None

    def _next_done_if(self, instance: Instance) -> list[Instance]:
        """Returns the `done_if` of the period's next run, if a `same_period` wait senses this task.

        That run has found the work done. Left as it is, it would let the wait pass while the work is being redone.
        """
        waits = [sensor.plan for sensor in self._sensing.get((instance.dag, instance.task), ())]
        wait = next((wait for wait in waits if wait.any_will_do), None)
        later = self._next_scheduled(instance) if wait else None
        if not (wait and wait.target and later) or later.due > datetime.now(timezone.utc):
            return []
        zone, unit = wait.pairing.upstream.zone, wait.pairing.rule.unit
        if period_of(unit, local_day(later.due, zone)) != period_of(unit, local_day(instance.run.due, zone)):
            return []
        return [Instance(instance.dag, later, ids.task_id(wait.target.task_id, Role.DONE_IF))]


def tasks_of(batches: Iterable[Batch]) -> list[tuple[str, datetime, str]]:
    """Returns the DAG id, logical date and task id of each task in the batches, without repeats."""
    return list(dict.fromkeys((batch.dag, batch.logical_date, task) for batch in batches for task in batch.tasks))
