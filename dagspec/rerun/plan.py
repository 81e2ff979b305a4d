"""What depends on a task in one run, across DAGs and runs, and the order in which to clear it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from dagspec.lower.project import Lowered, Sensor
from dagspec.ordering import in_order, reachable
from dagspec.outcomes.rules import setups_around
from dagspec.patterns.past import PAST_ROLE
from dagspec.runtime.runs import Run
from dagspec.schedule.clock import clock_of


class Instance(NamedTuple):
    dag: str
    run: Run
    task: str


class Batch(NamedTuple):
    """Tasks of one run that are cleared in one request."""

    dag: str
    logical_date: datetime
    tasks: tuple[str, ...]


def plan_clearing(lowered: Lowered, starts: list[Instance], until: datetime) -> list[Batch]:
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


def _with_setups(lowered: Lowered, dag_id: str, tasks: list[str]) -> tuple[str, ...]:
    """What has been torn down has to be set up again before a task that uses it reruns."""
    dag = lowered.dags.get(dag_id)
    setups = {setup for task in tasks for setup in dag.tasks[task].setups} if dag else set()
    if dag and setups:
        around = setups_around(dag)
        setups &= {
            one
            for task in tasks
            if not dag.tasks[task].setups
            for one in (*dag.tasks[task].upstream, *around.get(task, ()))
        }
    return (*sorted(setups - set(tasks)), *tasks)


class _Dependents:
    def __init__(self, lowered: Lowered, until: datetime) -> None:
        self._lowered, self._until = lowered, until
        self._sensing: dict[tuple[str, str | None], list[Sensor]] = {}
        for sensor in (sensor for sensors in lowered.sensors.values() for sensor in sensors):
            self._sensing.setdefault((sensor.plan.upstream.id, sensor.plan.sensed_id), []).append(sensor)
        self._takers = cache(self._takers_of)

    def of(self, instance: Instance) -> list[Instance]:
        found = [*self._takers(*instance), *self._takers(instance.dag, instance.run, None)]
        if dag := self._lowered.dags.get(instance.dag):
            found += [instance._replace(task=task) for task in dag.downstream[instance.task]]
            if dag.tasks[instance.task].arguments.get("depends_on_past"):
                gates = [one for one in dag.tasks[instance.task].upstream if dag.tasks[one].role == PAST_ROLE]
                for later in self._successor(instance):
                    found += [later._replace(task=task) for task in (*gates, instance.task)]
        return found

    def _takers_of(self, dag_id: str, run: Run, task_id: str | None) -> list[Instance]:
        return [
            Instance(sensor.plan.workflow.id, taker, sensor.id)
            for sensor in self._sensing.get((dag_id, task_id), ())
            for taker in sensor.plan.pair.takers_of(run, self._until)
        ]

    def _successor(self, instance: Instance) -> Iterator[Instance]:
        schedule = self._lowered.project.workflows[instance.dag].timing.schedule
        later = clock_of(schedule).after(instance.run) if schedule else None
        if schedule and later and schedule.covers(later) and later.logical <= self._until:
            yield instance._replace(run=later)


def tasks_of(batches: Iterable[Batch]) -> Iterator[tuple[str, datetime, str]]:
    return iter(dict.fromkeys((batch.dag, batch.logical_date, task) for batch in batches for task in batch.tasks))
