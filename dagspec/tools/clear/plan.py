"""What depends on a task in one run, across DAGs and runs, and the order in which to clear it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from dagspec.analysis.outcomes.ancestry import Ancestry
from dagspec.analysis.outcomes.trigger_rules import setups_around
from dagspec.analysis.schedules.clock import clock_of
from dagspec.compiler.lower.project import LoweredProject, Sensor
from dagspec.model.ids import Role
from dagspec.runtime.runs import Run
from dagspec.support.ordering import in_order, reachable


class Instance(NamedTuple):
    dag: str
    run: Run
    task: str


class Batch(NamedTuple):
    """Tasks of one run that are cleared in one request."""

    dag: str
    logical_date: datetime
    tasks: tuple[str, ...]


def plan_clearing(lowered: LoweredProject, starts: list[Instance], until: datetime) -> list[Batch]:
    """A sensor's batch follows those of all that it senses, so it can never pass on a stale result."""
    following = cache(_Dependents(lowered, until).of)
    instances = reachable(starts, following)
    waves = dict.fromkeys(instances, 0)
    for instance in reversed(in_order(instances, following)[0]):
        for other in following(instance):
            waves[other] = max(waves[other], waves[instance] + (other[:2] != instance[:2]))
    batches: dict[tuple[int, datetime, str], list[str]] = {}
    for instance, wave in waves.items():
        batches.setdefault((wave, instance.run.logical, instance.dag), []).append(instance.task)
    return [Batch(dag, date, _with_setups(lowered, dag, tasks)) for (_, date, dag), tasks in sorted(batches.items())]


def _with_setups(lowered: LoweredProject, dag_id: str, tasks: list[str]) -> tuple[str, ...]:
    """What has been torn down has to be set up again before a task that uses it reruns."""
    dag = lowered.dags.get(dag_id)
    teardowns = [dag.tasks[task] for task in tasks if dag.tasks[task].setups] if dag else []
    if not (dag and teardowns):
        return tuple(tasks)
    ancestry, rerunning = Ancestry(dag.tasks), set(tasks)
    around = setups_around(dag.tasks)
    added: set[str] = set()
    for teardown in teardowns:
        for setup in lowered.project.workflows[dag_id].steps[teardown.step].setups:
            for user in ancestry.between(setup.id, teardown.id):
                if user.id in rerunning and not user.setups:
                    added.add(setup.id)
                    # Where Airflow does not hold the task to the setup, the tasks between them have to.
                    if setup.id not in around.get(user.id, ()):
                        added.update(task.id for task in ancestry.between(setup.id, user.id))
    return (*(task for task in dag.tasks if task in added and task not in rerunning), *tasks)


class _Dependents:
    def __init__(self, lowered: LoweredProject, until: datetime) -> None:
        self._lowered, self._until = lowered, until
        self._sensing: dict[tuple[str, str | None], list[Sensor]] = {}
        for sensor in (sensor for sensors in lowered.sensors.values() for sensor in sensors):
            self._sensing.setdefault((sensor.plan.upstream.id, sensor.plan.sensed_id), []).append(sensor)
        self._waiting_sensors = cache(self._sensors_waiting_for)

    def of(self, instance: Instance) -> list[Instance]:
        found = [*self._waiting_sensors(*instance), *self._waiting_sensors(instance.dag, instance.run, None)]
        if dag := self._lowered.dags.get(instance.dag):
            found += [instance._replace(task=task) for task in dag.downstream[instance.task]]
            task = dag.tasks[instance.task]
            chain = [parent for parent in task.upstream if dag.tasks[parent].role is Role.PAST]
            if task.behaviour.depends_on_past:
                chain.append(task.id)
            for later in self._successor(instance) if chain else ():
                found += [later._replace(task=task_id) for task_id in chain]
        return found

    def _sensors_waiting_for(self, dag_id: str, run: Run, task_id: str | None) -> list[Instance]:
        return [
            Instance(sensor.plan.workflow.id, taker, sensor.id)
            for sensor in self._sensing.get((dag_id, task_id), ())
            for taker in sensor.plan.pair.runs_waiting_for(run, self._until)
        ]

    def _successor(self, instance: Instance) -> Iterator[Instance]:
        schedule = self._lowered.project.workflows[instance.dag].timing.schedule
        later = clock_of(schedule).after(instance.run) if schedule else None
        if schedule and later and schedule.covers(later) and later.logical <= self._until:
            yield instance._replace(run=later)


def tasks_of(batches: Iterable[Batch]) -> Iterator[tuple[str, datetime, str]]:
    return iter(dict.fromkeys((batch.dag, batch.logical_date, task) for batch in batches for task in batch.tasks))
