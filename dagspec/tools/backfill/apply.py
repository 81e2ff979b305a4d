"""Carries out a backfill: it starts each run when those that it waits for are over and its DAG has a free slot.

It keeps no state outside Airflow, so a second call continues where a first one was cut off.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from functools import lru_cache

from dagspec.analysis.outcomes.teardowns import with_setups
from dagspec.client.api import ApiError
from dagspec.client.api.records import ACTIVE, FAILED, FINISHED, DagRun, LiveDag, TaskInstance
from dagspec.client.api.rest_api import AirflowApi, how_to_run_ignored
from dagspec.client.deployed import airflow_ids, by_task, runs_without_tasks
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import is_chain, tasks_depending_on_past
from dagspec.model.ids import Role
from dagspec.support.ordering import reachable
from dagspec.tools.backfill.plan import Plan, PlannedRun
from dagspec.tools.backfill.survey import obstacles

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_SECONDS_BETWEEN_REMINDERS = 60
_NOTE = "Made by dagspec backfill"
_AT_REST = (None, "up_for_reschedule", *FINISHED)


class Backfill:
    """Makes or clears the runs in `to_do`. After `apply`, `failed` and `held` (never started) give the reasons."""

    def __init__(
        self,
        api: AirflowApi,
        lowered: LoweredProject,
        plan: Plan,
        to_do: Iterable[PlannedRun],
        progress: Callable[[str], None],
    ) -> None:
        self._api, self._lowered, self._plan, self._progress = api, lowered, plan, progress
        # The runs that are not over, in order, each with its status for the progress line.
        self._open = dict.fromkeys(to_do, "")
        self._total = len(self._open)
        self._planned = set(plan.runs)
        self._started: set[PlannedRun] = set()
        # A DAG's settings seldom change, so they are read again only when `period` does.
        self._dag = lru_cache(lambda dag_id, period: api.dag(dag_id))
        self._lender = _SlotLender(api, lowered)
        self.failed: dict[PlannedRun, str] = {}
        self.held: dict[PlannedRun, str] = {}

    def apply(self) -> None:
        pause, changed = _SHORTEST_PAUSE, time.monotonic()
        while self._open:
            before = len(self._open), len(self._started)
            for dag_id in dict.fromkeys(planned.dag for planned in self._open):
                self._advance(dag_id)
            if before != (len(self._open), len(self._started)):
                pause, changed = _SHORTEST_PAUSE, time.monotonic()
            elif time.monotonic() - changed > _SECONDS_BETWEEN_REMINDERS:
                planned = next(iter(self._open))
                self._report(planned, f"{self._open[planned]}; 'dagspec why' tells more")
                changed = time.monotonic()
            time.sleep(pause if self._open else 0)
            pause = min(pause * 1.2, _LONGEST_PAUSE)

    def _advance(self, dag_id: str) -> None:
        """Notes which of the DAG's runs have ended, and starts those that can start."""
        open_runs = [planned for planned in self._open if planned.dag == dag_id]
        if not any(map(self._is_ready, open_runs)):
            return
        dag = self._dag(dag_id, period=time.monotonic() // _LONGEST_PAUSE)
        if dag is None or dag.is_stale:
            for planned in open_runs:
                self._end(planned, self.held, "its DAG is gone, or does not load")
            return
        active = self._api.active_runs(dag_id)
        by_date = {run.logical_date: run for run in active}
        has_room = True
        for planned in filter(self._is_ready, open_runs):
            run = by_date.get(planned.run.logical)
            if planned in self._started:
                self._watch(planned, run or self._read(planned), dag, active)
            elif has_room or run:
                has_room = self._try_to_start(planned, dag, active) and has_room

    def _is_ready(self, planned: PlannedRun) -> bool:
        return not any(other in self._open for other in reversed(self._plan.after[planned]))

    def _read(self, planned: PlannedRun) -> DagRun | None:
        return self._api.run_at(planned.dag, planned.run.logical)

    def _is_empty(self, run: DagRun) -> bool:
        return bool(runs_without_tasks(self._api, self._lowered.dags[run.dag_id], [run]))

    def _watch(self, planned: PlannedRun, run: DagRun | None, dag: LiveDag, active: list[DagRun]) -> None:
        """Notes whether a started run has ended, and gets it a slot if it is stuck in the queue."""
        if run is None or run.state == "failed":
            self._end(planned, self.failed, "failed" if run else "was deleted")
        elif self._is_empty(run):
            self._end(planned, self.failed, "succeeded, but has no task; see that the deployed DAG covers its date")
        elif run.state == "success":
            self._end(planned, None, "succeeded")
        else:
            self._open[planned] = f"still {run.state}" + (", and its DAG is paused" if dag.is_paused else "")
            if run.state == "queued" and (lender := self._lender_for(planned, dag, active)):
                self._borrow_slot(lender)

    def _try_to_start(self, planned: PlannedRun, dag: LiveDag, active: list[DagRun]) -> bool:
        """Starts the run if nothing is in its way, and adds it to `active`. It returns False if no later one can."""
        run = self._read(planned)
        if run and self._is_empty(run):
            self._report(planned, "succeeded without any task, so it is deleted and created again")
            self._api.delete_run(run)
            run = None
        if run and run.state == "success":
            self._end(planned, None, "succeeded")
            return True
        if run and run.state != "running" and self._api.is_ignored_by_scheduler(run):
            self._end(planned, self.held, how_to_run_ignored(run, run))
            return True
        needs_slot = not (run and run.state in ACTIVE)
        is_full = needs_slot and len(active) >= (dag.slots or len(active) + 1)
        lender = self._lender_for(planned, dag, active) if is_full else None
        if is_full and not lender:
            self._open[planned] = "waiting for a free run slot"
            return False
        if not self._is_way_clear(planned):
            return planned not in self._open
        if run is None and self._is_left_to_scheduler(planned, dag):
            self._open[planned] = "waiting for the scheduler, which is catching up, to make it"
            return False
        if (started := self._start(planned, run)) and needs_slot:
            active.append(started._replace(state="queued"))
            if lender:
                self._borrow_slot(lender)
        return not lender

    def _is_way_clear(self, planned: PlannedRun) -> bool:
        """Tells whether the run's waits will pass. If they never will, it gives the run up."""
        after = self._plan.after[planned]
        unsuccessful = [other for other in after if other in self.failed or other in self.held]
        earlier = max((other for other in unsuccessful if other.dag == planned.dag), default=None)
        if held := next((other for other in unsuccessful if other in self.held and not self._read(other)), None):
            self._end(planned, self.held, f"it waits for {held.name}, which was not started")
            return False
        bad = set(unsuccessful)

        def is_good(other: PlannedRun) -> bool:
            return other in self._planned and other not in bad

        found = list(obstacles(self._api, self._lowered, planned, earlier and self._read(earlier), is_good))
        if lasting := next((obstacle for obstacle in found if obstacle.lasts), None):
            self._end(planned, self.held, lasting.reason)
        elif found:
            self._open[planned] = found[0].reason
        return not found

    def _is_left_to_scheduler(self, planned: PlannedRun, dag: LiveDag) -> bool:
        """Tells whether the run must be left for the scheduler to make, because of `depends_on_past`.

        With catchup, that sees only the scheduler's runs, so a manual one among them would break the chain.
        """
        timing = self._lowered.project.workflows[planned.dag].timing
        date = planned.run.logical
        looks_back = tasks_depending_on_past(self._lowered.dags[planned.dag])
        if not (timing.catchup and looks_back and dag.next_run and timing.schedule):
            return False
        return dag.next_run <= date and not timing.schedule.is_former(date)

    def _start(self, planned: PlannedRun, run: DagRun | None) -> DagRun | None:
        """Makes or clears the run, unless it is under way. It returns the run, or None after a refusal."""
        started = run
        try:
            if run is None:
                started = self._api.create_run(planned.dag, planned.run, _NOTE) or self._read(planned)
            elif run.state == "failed" and not _clear_failures(self._api, self._lowered, run):
                self._end(planned, self.failed, "failed, and Airflow cleared none of its tasks")
                return None
        except ApiError as error:
            if error.status not in {400, 404, 422}:
                raise
            self._end(planned, self.held, f"Airflow refused it: {error}")
            return None
        self._started.add(planned)
        self._report(planned, "created" if run is None else "cleared" if run.state == "failed" else "under way already")
        return started

    def _lender_for(self, planned: PlannedRun, dag: LiveDag, active: list[DagRun]) -> DagRun | None:
        """Returns a run that can lend its slot, if later runs hold them all."""
        running = [run for run in active if run.state == "running"]
        is_first = all(run.date >= planned.run.logical for run in active)
        return self._lender.among(running) if is_first and dag.slots and len(running) >= dag.slots else None

    def _borrow_slot(self, lender: DagRun) -> None:
        self._progress(f"{lender.name}: only waits, so it is queued again and an earlier run gets its slot")
        self._api.set_state(lender, "queued")

    def _end(self, planned: PlannedRun, record: dict[PlannedRun, str] | None, outcome: str) -> None:
        del self._open[planned]
        if record is not None:
            record[planned] = outcome
        self._report(planned, f"not started: {outcome}" if record is self.held else outcome)

    def _report(self, planned: PlannedRun, text: str) -> None:
        self._progress(f"[{self._total - len(self._open)}/{self._total}] {planned.name}: {text}")


def _clear_failures(api: AirflowApi, lowered: LoweredProject, run: DagRun) -> bool:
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


class _SlotLender:
    """Finds a running run that only waits, so that an earlier run can have its slot of `max_active_runs`.

    Such a run is set back to queued, which leaves its tasks as they are. Airflow starts a new or cleared run before it.
    """

    def __init__(self, api: AirflowApi, lowered: LoweredProject) -> None:
        self._api, self._lowered = api, lowered
        self._last_seen: dict[tuple[str, str], list[str | None]] = {}

    def among(self, later_runs: list[DagRun]) -> DagRun | None:
        """Returns the newest of these runs in which no task is at work, or has changed state since the last call."""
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
