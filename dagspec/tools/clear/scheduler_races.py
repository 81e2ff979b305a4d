"""Finds the tasks that have to be cleared again, because the clear raced with the scheduler.

A clear does not wait for the scheduler. In a running run, the scheduler may have read that a task failed or was
skipped, and act on that just after the clear: it passes the old outcome on to a cleared task, starts one
too early, or ends the run.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence

from dagspec.client.api.records import ACTIVE, FAILED, FINISHED, DagRun, TaskInstance
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.deployed import by_task
from dagspec.model.graph import Dag
from dagspec.support.ordering import reachable

_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_LOOKS = 60
# The scheduler gives a task one of these states only if one of its parents is in a state listed for it.
_CAUSES = {"upstream_failed": FAILED, "skipped": FINISHED}
_STARTED = ("scheduled", "queued", "running", "success", "failed")


class SchedulerWatch:
    """Inspects a run after a clear, once the scheduler has acted on whatever it read before the clear."""

    def __init__(self, api: AirflowApi, progress: Callable[[str], None]) -> None:
        self._api, self._progress = api, progress
        self._is_scheduler_silent = False

    def raced_tasks(self, run: DagRun, cleared: Collection[str], dag: Dag | None) -> list[str]:
        """Returns those of the tasks that were just cleared which need to be cleared again."""
        now = self._after_next_decision(run)
        if now is None or now.state == "queued":
            return []
        edges, instances = self._api.edges(run.dag_id), by_task(self._api.instances(run.dag_id, [run.id]))
        raced = _without_a_cause(cleared, edges, instances)
        raced += started_early(cleared, dag, instances) if dag else []
        if now.state not in ACTIVE:
            raced += [task for task in cleared if any(instance.state is None for instance in instances.get(task, ()))]
        return [task for task in reachable(raced, lambda task: edges.get(task, ())) if task in cleared]

    def _after_next_decision(self, run: DagRun) -> DagRun | None:
        """Returns the run once the scheduler has next decided on it, or at once if it is not going to."""
        first = now = self._api.run(run.dag_id, run.id)
        if not (first and self._is_being_scheduled(first)):
            return first
        for _ in range(_MOST_LOOKS):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            now = self._api.run(run.dag_id, run.id)
            if not now or now.state != "running" or now.last_decision != first.last_decision:
                return now
        self._is_scheduler_silent = True
        self._progress(f"{run.name}: the scheduler has not looked at it since the clear; see that it is running")
        return now

    def _is_being_scheduled(self, run: DagRun) -> bool:
        if run.state != "running" or self._is_scheduler_silent or self._api.is_ignored_by_scheduler(run):
            return False
        dag = self._api.dag(run.dag_id)
        return dag is not None and not dag.is_stopped


def started_early(cleared: Collection[str], dag: Dag, instances: Mapping[str, Sequence[TaskInstance]]) -> list[str]:
    """Returns the cleared tasks that have started again, although a cleared task that they wait for is not over."""

    def is_waited_for(earlier: TaskInstance, later: TaskInstance) -> bool:
        is_of_another_item = dag.tasks[earlier.task_id].per_item and -1 < later.map_index != earlier.map_index
        return earlier.state not in FINISHED and not is_of_another_item

    return [
        task.id
        for task in dag.tasks.values()
        if task.id in cleared and not task.trigger_rule.can_start_early
        if any(
            later.state in _STARTED and is_waited_for(earlier, later)
            for later in instances.get(task.id, ())
            for parent in task.upstream
            if parent in cleared
            for earlier in instances.get(parent, ())
        )
    ]


def _without_a_cause(
    cleared: Collection[str], edges: Mapping[str, Sequence[str]], instances: Mapping[str, Sequence[TaskInstance]]
) -> list[str]:
    """Returns the cleared tasks that are `upstream_failed` or skipped, although no task before them accounts for it."""
    before: dict[str, list[TaskInstance]] = {}
    for task, following in edges.items():
        for later in following:
            before.setdefault(later, []).extend(instances.get(task, ()))
    return [
        task
        for task in cleared
        if task in before
        and any(
            instance.state in _CAUSES and not any(_accounts_for(earlier, instance) for earlier in before[task])
            for instance in instances.get(task, ())
        )
    ]


def _accounts_for(earlier: TaskInstance, later: TaskInstance) -> bool:
    if earlier.state == "success" and earlier.started and later.ended and later.ended < earlier.started:
        # A task that succeeds may skip another, as a branch does, but not before it has begun.
        return False
    return earlier.state in _CAUSES[str(later.state)]
