"""Starts one run of a backfill: it makes the run or clears what failed in it, and sees that it gets a slot."""

from __future__ import annotations

from dagspec.analysis.outcomes.teardowns import with_setups
from dagspec.client.api.records import FAILED, FINISHED, DagRun, TaskInstance
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.deployed import airflow_ids, by_task
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import is_chain
from dagspec.model.ids import Role
from dagspec.support.ordering import reachable

NOTE = "Made by dagspec backfill"
_AT_REST = (None, "up_for_reschedule", *FINISHED)


def clear_failures(api: AirflowApi, lowered: LoweredProject, run: DagRun) -> bool:
    """Clears what failed or never ran in a failed run, and what follows it. It tells whether the run starts again."""
    dag, edges = lowered.dags[run.dag_id], api.edges(run.dag_id)
    instances = by_task(instance for instance in api.instances(run.dag_id, [run.id]) if instance.task_id in edges)
    may_fail = {task.id for task in dag.tasks.values() if task.behaviour.failure_allowed}
    failed = [
        task
        for task in instances
        if task not in may_fail and any(instance.state in FAILED for instance in instances[task])
    ]
    never_ran = [task for task in instances if any(map(_never_ran, instances[task]))]
    rerunning = dict.fromkeys([*reachable(failed, edges.__getitem__), *never_ran])
    known = [task for task in dag.tasks if any(airflow_id in rerunning for airflow_id in airflow_ids(api, dag, [task]))]
    setups = [task for task in with_setups(lowered.project.workflows[dag.id], dag, known) if task not in known]
    # Of a task that failed, only the failed items are cleared.
    in_part = [task for task in failed if task not in never_ran]
    whole = [task for task in [*setups, *rerunning] if task not in in_part]
    if whole:
        api.clear(run, whole, latest_version=True, restarts=not in_part)
    if in_part:
        return bool(api.clear(run, in_part, latest_version=True, only_failed=True))
    # A run may have been marked failed with nothing left to do in it.
    return bool(whole) or api.set_state(run, "queued").state != "failed"


def _never_ran(task: TaskInstance) -> bool:
    # A run that is marked failed or times out skips its waiting tasks. Airflow skips again those that it should.
    return task.state not in FINISHED or (task.state == "skipped" and not task.tries)


class SlotLender:
    """Finds a run that only waits, and can lend its slot to an earlier one.

    Such a run is set back to queued, which leaves its tasks as they are. Airflow starts a new or cleared run before it.
    """

    def __init__(self, api: AirflowApi, lowered: LoweredProject) -> None:
        self._api, self._lowered = api, lowered
        self._last_seen: dict[tuple[str, str], list[str | None]] = {}

    def among(self, later_runs: list[DagRun]) -> DagRun | None:
        """Returns the newest of these running runs that was at rest, in the same way, at this look and the last."""
        for run in reversed(later_runs):
            dag, instances = self._lowered.dags[run.dag_id], self._api.instances(run.dag_id, [run.id])
            states = [instance.state for instance in instances]
            if not all(state in _AT_REST for state in states):
                continue
            # Outside a chain, `max_active_runs` may be there to keep two runs' work apart.
            has_worked = any(
                instance.tries and (instance.task_id not in dag.tasks or dag.tasks[instance.task_id].role is Role.WORK)
                for instance in instances
            )
            before, self._last_seen[run.dag_id, run.id] = self._last_seen.get((run.dag_id, run.id)), states
            if states == before and (not has_worked or is_chain(dag, self._lowered.plans[dag.id])):
                return run
        return None
