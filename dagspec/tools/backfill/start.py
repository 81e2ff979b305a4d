"""Starts one run of a backfill: it makes the run or clears what failed in it, and sees that it gets a slot."""

from __future__ import annotations

from dagspec.analysis.outcomes.reruns import with_setups
from dagspec.client.deployed import airflow_ids, by_task
from dagspec.client.records import FAILED, FINISHED, DagRun, TaskInstance
from dagspec.client.rest_api import AirflowApi
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import is_chain
from dagspec.model.ids import Role
from dagspec.support.ordering import reachable

NOTE = "Made by dagspec backfill"
_AT_REST = (None, "up_for_reschedule", *FINISHED)


def clear_failures(api: AirflowApi, lowered: LoweredProject, run: DagRun) -> bool:
    """Clears what failed or never ran in a failed run, and what follows it. It tells whether Airflow cleared any."""
    dag, instances = lowered.dags[run.dag_id], by_task(api.instances(run.dag_id, [run.id]))
    undone = [
        task.id
        for task in dag.tasks.values()
        if not task.behaviour.failure_allowed
        and any(_is_undone(its) for member in airflow_ids(api, dag, [task.id]) for its in instances.get(member, ()))
    ]
    following = reachable(
        [task for task in undone if not _was_skipped(instances.get(task))], dag.downstream.__getitem__
    )
    tasks = with_setups(lowered.project.workflows[dag.id], dag, list(dict.fromkeys([*following, *undone])))
    ids = [task for task in airflow_ids(api, dag, tasks) if task in instances]
    if not ids:
        # It was marked failed, with nothing left to do in it.
        return api.set_state(run, "queued").state != "failed"
    # Where this is enough, it spares the items of an expanded task that succeeded.
    only_failed = all(any(its.state in FAILED for its in instances[task]) for task in ids) and not any(
        its.state not in FAILED and _is_undone(its) for task in ids for its in instances[task]
    )
    return bool(api.clear(run, ids, latest_version=True, only_failed=only_failed))


def _is_undone(task: TaskInstance) -> bool:
    # A run that is marked failed or times out skips its waiting tasks. Airflow skips again those that it should.
    return task.state != "success" and not (task.state == "skipped" and task.tries)


def _was_skipped(instances: list[TaskInstance] | None) -> bool:
    return bool(instances) and all(its.state == "skipped" for its in instances or ())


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
            states = [its.state for its in instances]
            if not all(state in _AT_REST for state in states):
                continue
            # Outside a chain, `max_active_runs` may be there to keep two runs' work apart.
            has_worked = any(
                its.tries and (its.task_id not in dag.tasks or dag.tasks[its.task_id].role is Role.WORK)
                for its in instances
            )
            before, self._last_seen[run.dag_id, run.id] = self._last_seen.get((run.dag_id, run.id)), states
            if states == before and (not has_worked or is_chain(dag, self._lowered.plans[dag.id])):
                return run
        return None
