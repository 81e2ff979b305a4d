"""Finds the runs that the tasks of a plan started, by a `trigger`, a `fan_out` or an asset.

Such a run has no sensor, so if it were cleared with the plan it would rerun at once, on the stale data.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from dagspec.client.api import ApiError
from dagspec.client.api.records import DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.deployed import child_runs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.language.spec.assets import Assets
from dagspec.language.values import Value
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.tools.clear.plan import starters_in


class Rerun(Enum):
    """Says whether and when a started run is done again. `{}` is the task that started it."""

    BY_PARENT = "whole run, when {} reruns"
    AFTER_ASSET = "whole run, once {} has succeeded again"
    NEW_RUN = "stays, since {} will start a new run"
    LEFT_ALONE = "stays: {} started it, but its DAG is neither built here nor declared external"


class Starter(NamedTuple):
    """The task, in one run, that started another run."""

    run: DagRun
    task: Task


class StartedRun(NamedTuple):
    """A child run, or a run that assets started."""

    run: DagRun
    rerun: Rerun
    by: list[Starter]

    def describe(self) -> str:
        return self.rerun.value.format(f"{self.by[0].run.dag_id}/{self.by[0].task.step}")


def started_by(
    api: AirflowApi,
    lowered: LoweredProject,
    cleared: Sequence[tuple[DagRun, Collection[str]]],
    on_unknown: Callable[[str], None],
) -> list[StartedRun]:
    """Returns the runs that these tasks of these runs started, then those that they started, and so on.

    `on_unknown` gets a message for each task whose started runs Airflow does not tell.
    """
    found: dict[tuple[str, str], StartedRun] = {}
    in_plan = {(run.dag_id, run.id) for run, _ in cleared}
    updated: list[Value] = []
    pending = list(cleared)
    while pending:
        fresh = []
        for run, tasks in pending:
            for task in starters_in(lowered, run.dag_id, tasks):
                updated += lowered.project.workflows[run.dag_id].steps[task.step].spec.produces
                for other, rerun in _started_by_task(api, lowered, Starter(run, task), tasks, on_unknown):
                    key = (other.dag_id, other.id)
                    if key not in found and key not in in_plan:
                        found[key] = StartedRun(other, rerun, [])
                        fresh.append(key)
                    if key in found:
                        found[key].by.append(Starter(run, task))
        pending = []
        for key in fresh:
            started = found[key]
            if _is_replaced(started, lowered, updated):
                found[key] = started._replace(rerun=Rerun.NEW_RUN)
            elif started.run.dag_id in lowered.dags:
                pending.append((started.run, lowered.dags[started.run.dag_id].tasks))
    return list(found.values())


def _started_by_task(
    api: AirflowApi,
    lowered: LoweredProject,
    starter: Starter,
    cleared: Collection[str],
    on_unknown: Callable[[str], None],
) -> Iterator[tuple[DagRun, Rerun]]:
    run, task = starter
    step = lowered.project.workflows[run.dag_id].steps[task.step]
    if task.role is Role.WORK and step.spec.child_runs:
        # Clearing a failed task without its parents is a retry, which keeps the children that succeeded.
        has_new_input = any(parent in cleared for parent in task.upstream)
        instances = api.instances(run.dag_id, [run.id], [task.id])
        redoes_all = has_new_input or all(instance.state == "success" for instance in instances)
        children = child_runs(api, run, instances, step)
        yield from ((child, Rerun.BY_PARENT) for child in children if redoes_all or child.state == "failed")
    if "outlets" in task.arguments:
        try:
            keys = api.runs_started_by_assets(run, task.id)
        except ApiError as error:
            # Airflow 3 fails on this question while one of those runs is queued.
            if error.status not in {403, 500}:
                raise
            keys = []
            on_unknown(f"{run.name}: Airflow does not say which runs the assets of {task.step} started: {error}")
        for consumer in filter(None, (api.run(*key) for key in keys)):
            yield consumer, Rerun.AFTER_ASSET if lowered.project.dag(consumer.dag_id) else Rerun.LEFT_ALONE


def _is_replaced(started: StartedRun, lowered: LoweredProject, updated: list[Value]) -> bool:
    """Tells whether the updated assets start a new run by themselves. A failed run is cleared even so."""
    consumer = lowered.project.dag(started.run.dag_id)
    assets = consumer and consumer.spec.schedule.assets
    is_replaceable = started.rerun is Rerun.AFTER_ASSET and started.run.state != "failed"
    return bool(is_replaceable and assets and _is_met(assets, updated))


def _is_met(condition: Value, updated: list[Value]) -> bool:
    if not isinstance(condition, Assets):
        return condition in updated
    return (all if condition.quantifier == "all" else any)(_is_met(member, updated) for member in condition.members)
