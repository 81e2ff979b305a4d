"""Carries out a plan for clearing through Airflow's REST API, and checks that Airflow did what it was asked."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import groupby

from dagspec.client.api import ApiError
from dagspec.client.api.records import ACTIVE, DagRun, TaskInstance
from dagspec.client.api.rest_api import AirflowApi, how_to_run_ignored
from dagspec.client.deployed import airflow_ids
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import is_chain
from dagspec.diagnostics import listing, plural
from dagspec.model.ids import Role
from dagspec.tools.clear.chains import Chain, stop, unseen_predecessor, wait_for_predecessor
from dagspec.tools.clear.plan import Batch
from dagspec.tools.clear.scheduler_races import SchedulerWatch
from dagspec.tools.clear.started import Rerun, StartedRun, started_by

_SECONDS_BETWEEN_LOOKS = 3


class Clearing:
    """Holds a plan together with the runs that Airflow has for it. Nothing changes in Airflow until `apply`.

    `named_run` is the run to start from, if that was named by its id. After `apply`, `count` is the number of tasks
    cleared, and `left` has a line for each thing that will not rerun.
    """

    def __init__(
        self,
        api: AirflowApi,
        lowered: LoweredProject,
        batches: Sequence[Batch],
        named_run: DagRun | None,
        progress: Callable[[str], None],
        latest_version: bool,
    ) -> None:
        self._api, self._lowered = api, lowered
        self._progress, self._latest_version = progress, latest_version
        self._watch = SchedulerWatch(api, progress)
        self.count = 0
        self.left: list[str] = []
        self._dates: dict[str, set[datetime]] = {}
        for batch in batches:
            self._dates.setdefault(batch.dag, set()).add(batch.logical_date)
        self.dags = {dag_id: dag for dag_id in self._dates if (dag := api.dag(dag_id))}
        self._runs = {dag_id: api.runs(dag_id, min(self._dates[dag_id])) for dag_id in self.dags}
        if named_run:
            self._runs[named_run.dag_id][named_run.date] = named_run
        self._tasks: dict[tuple[str, datetime], list[str]] = {}
        self.batches = [batch for batch in batches if self.run_of(batch.dag, batch.logical_date)]
        for batch in self.batches:
            self._tasks.setdefault((batch.dag, batch.logical_date), []).extend(batch.tasks)
        cleared = [(self._runs[dag_id][date], tasks) for (dag_id, date), tasks in self._tasks.items()]
        self.started = started_by(api, lowered, cleared, self.left.append)

    def run_of(self, dag_id: str, date: datetime) -> DagRun | None:
        return self._runs.get(dag_id, {}).get(date)

    def apply(self) -> None:
        api = self._api
        if api.version == 3 and self._latest_version and not api.can_rerun_latest_version:
            self._progress("Airflow 3.0 cannot rerun the latest version of a DAG: each run keeps the one that it had.")
        self.left += [f"{dag_id}: Airflow has no such DAG" for dag_id in self._dates if dag_id not in self.dags]
        after_assets = [started for started in self.started if started.rerun is Rerun.AFTER_ASSET]
        consumers = [(consumer, self._producers_of(consumer)) for consumer in after_assets]
        chains = [
            Chain(api, dag, self._runs[dag.id], self._progress) for dag in self.dags.values() if self._is_chain(dag.id)
        ]
        try:
            for chain in chains:
                self.left += chain.free_slots(self._dates[chain.dag.id])
            self._fail_children()
            self._clear_batches(chains)
            self._restart(chains)
        except BaseException:
            for chain in chains:
                chain.undo_pause()
            raise
        self._check_end_state()
        self._clear_after_producers(consumers)

    def _clear_batches(self, chains: list[Chain]) -> None:
        for done, batch in enumerate(self.batches):
            if earlier := unseen_predecessor(self._api, self._lowered, batch):
                # That run could not finish while its DAG is paused.
                self._restart(chains)
                if obstacle := wait_for_predecessor(self._api, self._lowered, batch, earlier, self._progress):
                    self._leave_out(self.batches[done:], obstacle)
                    return
            run = self._runs[batch.dag][batch.logical_date]
            self._progress(f"[{done + 1}/{len(self.batches)}] {run.name}: {self._clear(run, batch.tasks)}")

    def _restart(self, chains: list[Chain]) -> None:
        while chains:
            chains[0].restart(self._latest_version)
            del chains[0]

    def _leave_out(self, batches: Sequence[Batch], reason: str) -> None:
        names = list(dict.fromkeys(self._runs[batch.dag][batch.logical_date].name for batch in batches))
        self.left.append(f"{listing(names, most=3)}: not cleared, since {reason}; after that, clear these again")

    def _is_chain(self, dag_id: str) -> bool:
        return dag_id in self._lowered.dags and is_chain(self._lowered.dags[dag_id], self._lowered.plans[dag_id])

    def _fail_children(self) -> None:
        """Marks the child runs failed. When the task that started one runs again, it clears a failed child."""
        children = [run for run, rerun, _ in self.started if rerun is Rerun.BY_PARENT and run.state != "failed"]
        for number, child in enumerate(children, start=1):
            if stop(self._api, child):
                self._progress(f"[{number}/{len(children)}] {child.name}: marked failed, for its parent to rerun it")
            else:
                self.left.append(f"{child.name}: Airflow did not mark it failed, so its parent will keep it")

    def _clear(self, run: DagRun, tasks: Sequence[str]) -> str:
        """Clears the tasks, notes those that Airflow did not, and returns the outcome in words."""
        dag = self._lowered.dags.get(run.dag_id)
        wanted = airflow_ids(self._api, dag, tasks)
        try:
            cleared = self._api.clear(run, wanted, latest_version=self._latest_version)
        except ApiError as error:
            if error.status not in {400, 404, 409}:
                raise
            self.left.append(f"{run.name}: {error}")
            return "refused"
        self.count += len(cleared)
        self._repeat_if_raced(run, cleared)
        deployed = self._api.edges(run.dag_id) if cleared != set(wanted) else {}
        markers = {task.id for task in dag.tasks.values() if task.role is Role.MARKER} if dag else set()
        missed = [task for task in wanted if task not in cleared and task not in markers]
        if unknown := [task for task in missed if task not in deployed]:
            self.left.append(f"{run.name}: the deployed DAG has no {listing(unknown)}; use the specs that are deployed")
        elif missed and not (cleared and (self._latest_version or self._api.version == 2)):
            # In a run that starts again on the latest version, Airflow adds the tasks that are new since.
            self.left.append(f"{run.name}: this run has no {listing(missed)}; clear the whole run")
        return f"cleared {plural(len(cleared), 'task')}"

    def _repeat_if_raced(self, run: DagRun, cleared: set[str]) -> None:
        """Clears again the tasks that the scheduler gave a stale state, before a later sensor can see that."""
        # The second clear may be raced too. If the same tasks come back after a third, that is their true state.
        repeated: list[list[str]] = []
        while (
            raced := sorted(self._watch.raced_tasks(run, cleared, self._lowered.dags.get(run.dag_id)))
        ) and repeated.count(raced) < 2:
            self._progress(f"{run.name}: the scheduler acted on what it read before the clear, so clearing again")
            self._api.clear(run, raced, latest_version=self._latest_version)
            repeated.append(raced)

    def _check_end_state(self) -> None:
        """Adds to `left` each run of the plan that will not rerun, and says which DAGs are paused."""
        for dag_id in dict.fromkeys(dag_id for dag_id, _ in self._tasks):
            dag, now = self._api.dag(dag_id), self._api.runs(dag_id, min(self._dates[dag_id]))
            if dag is None or dag.is_stale:
                self.left.append(f"{dag_id}: its file is gone or does not load, so Airflow runs nothing of it")
            elif dag.is_paused:
                self._progress(f"{dag_id} is paused: nothing of it reruns until it is unpaused")
            runs = [now[date] for date in sorted(self._dates[dag_id]) if date in now]
            for is_ignored, group in groupby(runs, self._api.is_ignored_by_scheduler):
                first, *later = group
                if is_ignored:
                    others = f" and {plural(len(later), 'later run')}" if later else ""
                    self.left.append(f"{first.name}{others}: {how_to_run_ignored(first, [first, *later][-1])}")
            ended = {run.id: run for run in runs if run.state not in ACTIVE}
            tasks = {task for run in ended.values() for task in self._tasks.get((dag_id, run.date), ())}
            instances = self._api.instances(dag_id, list(ended), sorted(tasks))
            for run_id in dict.fromkeys(task.run_id for task in instances if task.state is None):
                run = ended[run_id]
                self.left.append(f"{run.name}: it is {run.state}, with cleared tasks that never ran")

    def _producers_of(self, consumer: StartedRun) -> list[TaskInstance]:
        """Returns the instances, as they are now, of the tasks whose assets started this run."""
        return [found for run, task in consumer.by for found in self._api.instances(run.dag_id, [run.id], [task.id])]

    def _clear_after_producers(self, consumers: list[tuple[StartedRun, list[TaskInstance]]]) -> None:
        """Waits until the tasks that started a run by their assets have succeeded again, and then clears that run."""
        if consumers:
            self._progress(f"Waiting to clear {plural(len(consumers), 'run')} that assets started, after their tasks")
        while consumers:
            # This is asked first, so that a task which ends in between is not taken for one that never will.
            is_moving, waiting = self._is_any_run_under_way(), []
            for consumer, before in consumers:
                if all(task.state == "success" and task not in before for task in self._producers_of(consumer)):
                    run = consumer.run
                    self._progress(f"{run.name}: {self._clear(run, list(self._api.edges(run.dag_id)))}")
                    is_moving = True
                else:
                    waiting.append((consumer, before))
            if not is_moving:
                for consumer, _ in waiting:
                    self.left.append(f"{consumer.run.name}: the task that started it has not succeeded again")
                return
            consumers = waiting
            time.sleep(_SECONDS_BETWEEN_LOOKS if consumers else 0)

    def _is_any_run_under_way(self) -> bool:
        touched = {(dag_id, self._runs[dag_id][date].id) for dag_id, date in self._tasks}
        touched |= {(consumer.run.dag_id, consumer.run.id) for consumer in self.started}
        for dag_id in {dag_id for dag_id, _ in touched}:
            dag = self._api.dag(dag_id)
            active = self._api.active_runs(dag_id) if dag and not dag.is_stopped else []
            if any((dag_id, run.id) in touched and not self._api.is_ignored_by_scheduler(run) for run in active):
                return True
        return False
