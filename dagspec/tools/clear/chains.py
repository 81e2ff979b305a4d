"""Keeps the runs of a chain in order during a clear. A chain is a DAG whose runs wait for its own earlier runs.

Two things go wrong if its runs are simply cleared:

- Later runs may hold every slot of `max_active_runs` while they wait for the cleared one, which stays queued. `Chain`
  pauses the DAG for a moment, and stops and clears those runs too. Airflow then starts them all oldest first.
- With catchup, `depends_on_past` ignores manual runs, such as those of `dagspec backfill`. They would all run at once,
  even after a failure. So `wait_for_predecessor` holds back the clear of the run after a manual one.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from datetime import datetime

from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.api import ApiError
from dagspec.client.api.records import ACTIVE, FINISHED, DagRun, LiveDag
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.blockers import past_blocker, tasks_looked_back_at
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import tasks_depending_on_past
from dagspec.tools.clear.plan import Batch

PAUSED_MARK = "[paused by dagspec clear]"
STOPPED_MARK = "[stopped by dagspec clear]"
# Failing a task makes Airflow reset the failed ones below it, which may be teardowns again.
_MOST_ATTEMPTS = 5
_SECONDS_BETWEEN_LOOKS = 2
_LOOKS_BETWEEN_REMINDERS = 30


def stop(api: AirflowApi, run: DagRun) -> bool:
    """Marks the run failed, and tells whether it then is."""
    for _ in range(_MOST_ATTEMPTS):
        if api.set_state(run, "failed").state == "failed":
            return True
        # While a teardown is unfinished, Airflow ends the other tasks and leaves the run as it is.
        for task in api.instances(run.dag_id, [run.id]):
            if task.state not in FINISHED:
                api.fail_task(run, task)
    return False


class Chain:
    """Frees the run slots of one chain, and restarts it. `runs` are its runs from the first planned one on.

    Each step is first written into a run's note, so that a second call can finish what a killed one began.
    """

    def __init__(
        self, api: AirflowApi, dag: LiveDag, runs: dict[datetime, DagRun], progress: Callable[[str], None]
    ) -> None:
        self._api, self.dag, self._progress = api, dag, progress
        self._runs = [run for run in runs.values() if not api.is_ignored_by_scheduler(run)]
        self._marked = next((run for run in self._runs if PAUSED_MARK in run.note), None)
        self._stopped = {run.date: run for run in self._runs if STOPPED_MARK in run.note}

    def free_slots(self, planned: Collection[datetime]) -> list[str]:
        """Pauses the DAG and stops its later runs, if they could keep a cleared run from getting a slot.

        It returns a line for each run that Airflow would not stop.
        """
        api = self._api
        to_do = [run for run in self._runs if run.date in planned or run.state in ACTIVE]
        is_crowded = len(to_do) > (self.dag.slots or len(to_do)) and any(run.state in ACTIVE for run in to_do[1:])
        if not (is_crowded or self._marked):
            return []
        first = self._marked or to_do[0]
        if not self.dag.is_paused:
            self._marked = self._marked or self._noted(first, PAUSED_MARK)
            api.set_paused(self.dag.id, True)
        unstopped = []
        # Read again: until the pause, the scheduler may have started another.
        for run in api.active_runs(self.dag.id):
            if run.date > first.date and run.state == "running" and not api.is_ignored_by_scheduler(run):
                self._progress(f"{run.name}: stopping it, to free its slot for an earlier run")
                self._stopped[run.date] = self._noted(run, STOPPED_MARK)
                if not stop(api, run):
                    unstopped.append(f"{run.name}: Airflow did not stop it, so it may keep an earlier run from a slot")
        return unstopped

    def restart(self, latest_version: bool) -> None:
        """Clears what the stopped runs did not finish, and unpauses the DAG if a clear paused it."""
        api = self._api
        for _, run in sorted(self._stopped.items()):
            unfinished = {task.task_id for task in api.instances(run.dag_id, [run.id]) if task.state != "success"}
            if unfinished:
                api.clear(run, sorted(unfinished), latest_version=latest_version)
            api.set_note(run, run.note.replace(STOPPED_MARK, "").strip())
        if self._marked:
            api.set_paused(self.dag.id, False)
            api.set_note(self._marked, self._marked.note.replace(PAUSED_MARK, "").strip())

    def undo_pause(self) -> None:
        """Unpauses the DAG if a clear paused it, or says how to. The runs' notes stay for a second call."""
        try:
            if self._marked:
                self._api.set_paused(self.dag.id, False)
        except (ApiError, KeyboardInterrupt):
            self._progress(f"{self.dag.id} is left paused: unpause it in Airflow, or run the same command again")

    def _noted(self, run: DagRun, mark: str) -> DagRun:
        note = run.note if mark in run.note else f"{run.note} {mark}".strip()
        self._api.set_note(run, note)
        return run._replace(note=note)


def unseen_predecessor(api: AirflowApi, lowered: LoweredProject, batch: Batch) -> DagRun | None:
    """Returns the previous run if a task of the batch depends on it, and Airflow ignores it as a manual one."""
    timing = lowered.project.workflows[batch.dag].timing if batch.dag in lowered.dags else None
    if not (timing and timing.catchup and timing.schedule and _tasks_to_wait_for(lowered, batch)):
        return None
    clock = clock_of(timing.schedule)
    earlier = (run for run in api.runs_before(batch.dag, batch.logical_date) if clock.at(run.date))
    previous = next(earlier, None)
    return previous if previous and previous.run_type == "manual" else None


def wait_for_predecessor(
    api: AirflowApi, lowered: LoweredProject, batch: Batch, previous: DagRun, progress: Callable[[str], None]
) -> str | None:
    """Waits until the previous run lets the batch rerun. If it never will, this returns the reason."""
    task_ids, looks = _tasks_to_wait_for(lowered, batch), 0
    while True:
        # This is read first, so that a run which ends in between is not taken for one that never will.
        run, dag = api.run(batch.dag, previous.id), api.dag(batch.dag)
        blocker = past_blocker(api, task_ids, run)
        if blocker is None:
            return None
        if blocker.lasts:
            return f"{previous.name}, which comes first, has not succeeded"
        if dag is None or dag.is_stopped:
            return f"{previous.name} comes first, and {batch.dag} is paused or does not load"
        if looks % _LOOKS_BETWEEN_REMINDERS == 0:
            progress(f"Waiting for {previous.name}, since Airflow does not hold a chain behind a manual run")
        looks += 1
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _tasks_to_wait_for(lowered: LoweredProject, batch: Batch) -> list[str]:
    dag = lowered.dags[batch.dag]
    cleared = (task for task in tasks_depending_on_past(dag) if task.id in batch.tasks)
    return [task_id for task in cleared for task_id in tasks_looked_back_at(dag, task)]
