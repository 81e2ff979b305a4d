"""Finds the tasks that a late task can hold up, and those that can hold it up, in every DAG.

It follows Airflow's own edges and the sensors' targets, as `why` and `clear` do, but for no run in particular.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from dagspec.compiler.lower.project import LoweredProject
from dagspec.language.spec.children import TriggerSpec
from dagspec.model.assets import asset_name, asset_uses
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.model.project import Step
from dagspec.support.ordering import reachable

# These stand for the start of a run, and for the run as a whole, and so its end. No task id has a slash.
_RUN_START = "/start"
WHOLE_RUN = "/run"


class Point(NamedTuple):
    """A task of a DAG, or the start or the end of its run."""

    dag: str
    task: str
    # Set for the start of the task, and not its end. A slow child run delays the end of its trigger, but not the start.
    is_launch: bool = False


class _Links:
    """Holds links between points, to be followed either way."""

    def __init__(self) -> None:
        self.after: dict[Point, list[Point]] = {}
        self.before: dict[Point, list[Point]] = {}

    def add(self, earlier: Point, later: Point) -> None:
        self.after.setdefault(earlier, []).append(later)
        self.before.setdefault(later, []).append(earlier)


class Dependencies:
    """Knows which tasks can delay which, in a whole project.

    A delay spreads in two stages: first along `_waiting`, to the runs that wait for the late task, and then along
    `_starting`, to the runs that any of those start. It does not go back to the first stage, since no sensor or
    other parent waits for a run that was started in that way.
    """

    def __init__(self, lowered: LoweredProject) -> None:
        self._waiting, self._starting = _Links(), _Links()
        self._points: dict[str, list[Point]] = {}
        self._started_by_asset: dict[str, list[str]] = {}
        for dag_id, names in asset_uses(lowered.project).starting.items():
            for name in names:
                self._started_by_asset.setdefault(name, []).append(dag_id)
        for dag_id, task_ids in known_tasks(lowered).items():
            for task_id in task_ids:
                self._add_task(Point(dag_id, task_id), parents=())
        for dag in lowered.dags.values():
            steps = lowered.project.workflows[dag.id].steps
            for task in (task for task in dag.tasks.values() if task.role is not Role.MARKER):
                self._add_task(Point(dag.id, task.id), task.upstream)
                if task.step in steps:
                    self._add_started_runs(dag.id, task, steps[task.step])
            for sensor_id, plan in lowered.sensors[dag.id]:
                self._waiting.add(Point(plan.upstream.id, plan.sensed_id or WHOLE_RUN), Point(dag.id, sensor_id))
        # The links to follow in each direction, stage by stage.
        self.downstream_stages = [self._waiting.after, self._starting.after]
        self.upstream_stages = [self._starting.before, self._waiting.before]

    def points_of(self, dag_id: str) -> list[Point]:
        return self._points.get(dag_id, [])

    def downstream_of(self, tasks: Iterable[Point]) -> list[Point]:
        """Returns the tasks and all that they can hold up."""
        late = [point for task in tasks for point in (task, launch_of(task))]
        return reduce(_spread, self.downstream_stages, late)

    def upstream_of(self, tasks: Iterable[Point]) -> list[Point]:
        """Returns the tasks and all that can hold them up."""
        points = reduce(_spread, self.upstream_stages, list(tasks))
        # A child run comes after the launch of its trigger, and so after that task.
        return list(dict.fromkeys(Point(point.dag, point.task) for point in points))

    def _add_within_run(self, earlier: Point, later: Point) -> None:
        self._waiting.add(earlier, later)
        self._starting.add(earlier, later)

    def _add_task(self, task: Point, parents: tuple[str, ...]) -> None:
        self._points.setdefault(task.dag, []).append(task)
        for parent in parents or (_RUN_START,):
            self._add_within_run(Point(task.dag, parent), launch_of(task))
        self._add_within_run(launch_of(task), task)
        if task.task != WHOLE_RUN:
            self._add_within_run(task, Point(task.dag, WHOLE_RUN))

    def _add_started_runs(self, dag_id: str, task: Task, step: Step) -> None:
        point = Point(dag_id, task.id)
        if task.role is Role.WORK and (child := step.spec.child_runs):
            self._starting.add(launch_of(point), Point(child.dag, _RUN_START))
            if not isinstance(child, TriggerSpec) or child.wait:
                self._waiting.add(Point(child.dag, WHOLE_RUN), point)
        if "outlets" in task.arguments:
            for name in map(asset_name, step.spec.produces):
                for consumer in self._started_by_asset.get(name, ()):
                    self._starting.add(point, Point(consumer, _RUN_START))


def launch_of(task: Point) -> Point:
    return Point(task.dag, task.task, is_launch=True)


def _spread(starts: Iterable[Point], links: dict[Point, list[Point]]) -> list[Point]:
    return reachable(starts, lambda point: links.get(point, ()))


def known_tasks(lowered: LoweredProject) -> dict[str, list[str]]:
    """Returns the tasks of each external DAG that are listed or awaited. `WHOLE_RUN` stands for the unknown ones."""
    tasks = {dag.id: list(dag.spec.tasks or ()) for dag in lowered.project.external.values()}
    for plan in (plan for plans in lowered.plans.values() for plan in plans if plan.upstream.is_external):
        tasks[plan.upstream.id].append(plan.task or WHOLE_RUN)
    return {dag_id: list(dict.fromkeys(task_ids or [WHOLE_RUN])) for dag_id, task_ids in tasks.items()}
