"""Follows a question from run to run, across DAGs, and notices when it comes back to a run that it has seen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from functools import cache
from typing import NamedTuple

from dagspec.analysis.schedules.clock import clock_of, latest_run
from dagspec.client.api.records import ACTIVE, FINISHED, DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.deployed import how_it_differs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.tools.why.findings import Finding, FindingKind, Location
from dagspec.tools.why.runs import WholeRun
from dagspec.tools.why.tasks import about_run, about_tasks
from dagspec.tools.why.view import RunView, is_idle

# DAGs that wait for each other's earlier runs can lead back for ever.
_DEEPEST = 40


class _Visit(NamedTuple):
    location: Location
    task_ids: tuple[str, ...]


class Inquiry:
    """Answers one call of `dagspec why`, and changes nothing. `command` writes the command lines in its advice."""

    def __init__(self, api: AirflowApi, lowered: LoweredProject, command: Callable[..., str]) -> None:
        self.api, self.lowered, self.command = api, lowered, command
        self.now = datetime.now(timezone.utc)
        self._live = cache(api.dag)
        self._path: list[_Visit] = []
        self._visited: dict[_Visit, None] = {}

    def answer(
        self, dag: Workflow | ExternalDag, run: DagRun | Run | None, task_ids: Sequence[str], name: str
    ) -> list[Finding]:
        """Explains a run or its tasks called `name`, and names each DAG on the way that differs from the specs.

        Without a run it takes the latest.
        """
        run = run or self._latest_run(dag)
        findings = self.about(dag.id, run, task_ids, name) if run else [self._without_any_run(dag)]
        for dag_id in dict.fromkeys([dag.id, *(visit.location.dag for visit in self._visited)]):
            if (live := self._live(dag_id)) and (difference := how_it_differs(self.api, live, self.lowered)):
                text = f"the deployed {dag_id} differs from the specs, so this answer may be wrong: {difference}"
                advice = "Use the specs and the --env that are deployed, or deploy these."
                findings.append(Finding(FindingKind.DIFFERS, text, Location(dag_id), advice=advice))
        return findings

    def about(self, dag_id: str, run: DagRun | Run, task_ids: Sequence[str] = (), name: str = "") -> list[Finding]:
        """Explains a run, or some of its tasks. A scheduled `Run` may be one that Airflow lacks."""
        dag, live = self.lowered.project.dag(dag_id), self._live(dag_id)
        assert dag
        if live is None:
            return [self._without_any_run(dag)]
        if isinstance(run, Run):
            run = self.api.run_at(dag_id, run.logical) or run
        whole = WholeRun(self, dag, live, run)
        visit = _Visit(whole.location, tuple(task_ids))
        # Nothing in a queued run moves, so there it does not matter which of its tasks is asked about.
        is_queued = isinstance(run, DagRun) and run.state == "queued"
        if visit in self._path or (is_queued and self.is_on_path(whole.location)):
            return [whole.deadlock()]
        if visit in self._visited:
            return [Finding(FindingKind.HELD, f"{whole.subject}: see above", whole.location)]
        if len(self._path) >= _DEEPEST:
            return [Finding(FindingKind.UNKNOWN, f"it goes on at {whole.subject}; ask about that run", whole.location)]
        self._visited[visit] = None
        self._path.append(visit)
        findings = [whole.missing(run)] if isinstance(run, Run) else self._existing(whole, run, task_ids, name)
        self._path.pop()
        return findings

    def is_on_path(self, location: Location) -> bool:
        """Tells whether the inquiry came by way of this run."""
        return any(visit.location == location for visit in self._path)

    def _existing(self, whole: WholeRun, run: DagRun, task_ids: Sequence[str], name: str) -> list[Finding]:
        if run.state in ACTIVE and not self._have_ended(run, task_ids) and (held := whole.held_up(run)):
            return [held]
        if run.dag_id not in self.lowered.dags:
            return [whole.external(run, task_ids)]
        view = RunView(self, run, self.api.instances(run.dag_id, [run.id]))
        return about_tasks(view, task_ids, name) if task_ids else about_run(view)

    def _have_ended(self, run: DagRun, task_ids: Sequence[str]) -> bool:
        instances = self.api.instances(run.dag_id, [run.id], task_ids) if task_ids else []
        return bool(instances) and all(instance.state in FINISHED for instance in instances)

    def _latest_run(self, dag: Workflow | ExternalDag) -> DagRun | Run | None:
        """Returns the newest run that Airflow has or should have by now, or else the first that it will have."""
        newest = self.api.newest_run(dag.id) if self._live(dag.id) else None
        if not (schedule := dag.timing.schedule):
            return newest
        if newest and newest.state != "failed" and is_idle(dag, newest):
            newest = next((run for run in self.api.runs_before(dag.id, newest.date) if not is_idle(dag, run)), None)
        if not (due := latest_run(schedule, self.now)):
            return newest or next(clock_of(schedule).between(schedule.start or self.now), None)
        return newest if newest and newest.date >= due.logical else due

    def _without_any_run(self, dag: Workflow | ExternalDag) -> Finding:
        live = self._live(dag.id)
        if live is None:
            return Finding(FindingKind.NOT_DEPLOYED, f"Airflow has no DAG {dag.id}", Location(dag.id))
        if live.is_paused:
            return Finding(FindingKind.PAUSED, f"{dag.id} has no run yet: it is paused", Location(dag.id))
        return Finding(FindingKind.NOT_DUE, f"{dag.id} has no run yet: it {dag.timing.why_not}", Location(dag.id))
