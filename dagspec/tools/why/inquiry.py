"""Goes from run to run, and explains what concerns a run as a whole: whether it exists, and whether it may run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from functools import cache

from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.deployed import how_it_differs
from dagspec.client.records import ACTIVE, FINISHED, DagRun, LiveDag
from dagspec.client.rest_api import AirflowApi, how_to_run_ignored
from dagspec.compiler.emit.dag_file import DagFile
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import plural
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.tools.why.findings import Finding, Kind, Place
from dagspec.tools.why.tasks import about_run, about_tasks
from dagspec.tools.why.view import RunView, show_run, words_for_run

# DAGs that wait for each other's earlier runs can lead back for ever.
_DEEPEST = 40

_Visit = tuple[str, str | datetime, tuple[str, ...]]


class Inquiry:
    """Answers one question. It only reads."""

    def __init__(self, api: AirflowApi, lowered: LoweredProject, command: Callable[..., str]) -> None:
        self.api, self.lowered, self.command = api, lowered, command
        self.now = datetime.now(timezone.utc)
        self._live = cache(api.dag)
        self._path: list[_Visit] = []
        self._visited: dict[_Visit, None] = {}

    def answer(self, dag_id: str, run: DagRun | Run, task_ids: Sequence[str], name: str) -> list[Finding]:
        """Explains the run or some of its tasks, and adds a finding for each DAG on the way that is not as built."""
        findings = self.about(dag_id, run, task_ids, name)
        for visited in dict.fromkeys(dag_id for dag_id, _, _ in self._visited):
            live, built = self._live(visited), self.lowered.dags.get(visited)
            source = built and DagFile(built, self.lowered.project.target).text
            if live and built and source and (difference := how_it_differs(self.api, live, built, source)):
                text = f"the deployed {visited} differs from the specs, so this answer may be wrong: {difference}"
                advice = "Use the specs and the --env that are deployed, or deploy these."
                findings.append(Finding(Kind.DIFFERS, text, Place(visited), advice=advice))
        return findings

    def latest_run(self, dag: Workflow | ExternalDag) -> DagRun | Run | None:
        """Returns the newest run that Airflow has or should have by now, or else the first that it will have."""
        newest = self.api.newest_run(dag.id) if self._live(dag.id) else None
        if not (schedule := dag.timing.schedule):
            return newest
        clock = clock_of(schedule)
        due = clock.newest_due(self.now)
        if due and schedule.end and due.logical > schedule.end:
            due = clock.at_or_before(schedule.end)
        if not (due and schedule.covers(due)):
            return newest or next(clock.between(schedule.start or self.now), None)
        return newest if newest and newest.date >= due.logical else due

    def about(self, dag_id: str, run: DagRun | Run, task_ids: Sequence[str] = (), name: str = "") -> list[Finding]:
        """Explains a run, or some of its tasks. A scheduled `Run` may be one that Airflow lacks."""
        dag, live = self.lowered.project.dag(dag_id), self._live(dag_id)
        assert dag
        if live is None:
            return [Finding(Kind.NOT_DEPLOYED, f"Airflow has no DAG {dag_id}", Place(dag_id))]
        if isinstance(run, Run):
            run = self.api.runs(dag_id, run.logical, run.logical).get(run.logical, run)
        visit = (dag_id, run.logical if isinstance(run, Run) else run.id, tuple(task_ids))
        subject = f"{dag_id} {show_run(dag, run)}"
        is_queued = isinstance(run, DagRun) and run.state == "queued"
        if any(visit[:2] == its[:2] if is_queued else visit == its for its in self._path):
            return [
                Finding(Kind.DEADLOCK, f"that is {subject} again: these runs wait for each other", _place(dag, run))
            ]
        if visit in self._visited:
            return [Finding(Kind.HELD, f"{subject}: see above", _place(dag, run))]
        if len(self._path) >= _DEEPEST:
            return [Finding(Kind.UNKNOWN, f"it goes on at {subject}; ask about that run", _place(dag, run))]
        self._visited[visit] = None
        self._path.append(visit)
        findings = (
            [self._missing(dag, live, run)] if isinstance(run, Run) else self._existing(dag, live, run, task_ids, name)
        )
        self._path.pop()
        return findings

    def _missing(self, dag: Workflow | ExternalDag, live: LiveDag, run: Run) -> Finding:
        subject, place = f"{dag.id} {show_run(dag, run)}", _place(dag, run)
        if run.due > self.now:
            text = f"{subject} is not due until {show_moment(run.due, zone(dag.spec.timezone))}"
            return Finding(Kind.NOT_DUE, text + (f", and {dag.id} is paused" if live.is_paused else ""), place)
        schedule = dag.timing.schedule
        is_newest = bool(schedule and clock_of(schedule).newest_due(self.now) == run)
        is_coming = live.next_run and live.next_run <= run.logical and (dag.timing.catchup or is_newest)
        dates = ("--from", run.logical, "--to", run.logical, "--upstream")
        making = f"To make it: {self.command('backfill', dag.id, *dates)} --apply"
        advice = making if isinstance(dag, Workflow) and schedule and not is_coming else None
        if stopped := self._stopped(live, f"{subject} has not been made", place):
            return stopped._replace(advice=advice and f"{advice} --unpause" if live.is_paused else None)
        if is_coming:
            text = f"{subject} is due and not made yet; if it stays so, see that the scheduler is running"
            return self._without_slot(dag, live, run, ACTIVE) or Finding(Kind.UNKNOWN, text, place)
        text = f"{subject} was never made, and the scheduler will not make it"
        if not dag.timing.catchup:
            text += f", since {dag.id} does not catch up"
        if other := self._run_off_schedule_near(dag, run):
            text += f"; Airflow scheduled one {show_run(dag, Run(other.date, other.date))}, so see to 'was'"
        return Finding(Kind.NEVER_MADE, text, place, advice=advice)

    def _run_off_schedule_near(self, dag: Workflow | ExternalDag, run: Run) -> DagRun | None:
        """Returns a run next to the missing one that shows that the DAG had another schedule then."""
        if not dag.timing.schedule:
            return None
        clock = clock_of(dag.timing.schedule)
        near = self.api.runs(dag.id, (clock.before(run) or run).logical, (clock.after(run) or run).logical)
        return next((its for its in near.values() if its.run_type == "scheduled" and not clock.at(its.date)), None)

    def _existing(
        self, dag: Workflow | ExternalDag, live: LiveDag, run: DagRun, task_ids: Sequence[str], name: str
    ) -> list[Finding]:
        subject, place = f"{dag.id} {show_run(dag, run)}", _place(dag, run)
        has_ended = run.state not in ACTIVE or (task_ids and self._have_ended(run, task_ids))
        if not has_ended:
            if stopped := self._stopped(live, f"{subject} is {run.state} and does not move", place):
                return [stopped]
            if run.state == "queued":
                return [self._queued(dag, live, run)]
        if isinstance(dag, ExternalDag):
            return self._external(run, subject, task_ids, place)
        view = RunView(self, run)
        return about_tasks(view, task_ids, name) if task_ids else about_run(view)

    def _have_ended(self, run: DagRun, task_ids: Sequence[str]) -> bool:
        instances = self.api.instances(run.dag_id, [run.id], task_ids)
        return bool(instances) and all(instance.state in FINISHED for instance in instances)

    def _stopped(self, live: LiveDag, text: str, place: Place) -> Finding | None:
        if live.is_stale:
            return Finding(Kind.NOT_DEPLOYED, f"{text}: the file of {live.id} is gone, or does not load", place)
        return Finding(Kind.PAUSED, f"{text}: {live.id} is paused", place) if live.is_paused else None

    def _queued(self, dag: Workflow | ExternalDag, live: LiveDag, run: DagRun) -> Finding:
        subject, place = f"{dag.id} {show_run(dag, run)}", _place(dag, run)
        if self.api.is_ignored_by_scheduler(run):
            return Finding(Kind.NEVER_SCHEDULED, f"{subject} stays queued: {how_to_run_ignored(run, run)}", place)
        if run.date > self.now and self.api.version == 2:
            return Finding(Kind.NOT_DUE, f"{subject} is queued, and not due before its logical date", place)
        text = f"{subject} is queued though a slot is free; if it stays so, see that the scheduler is running"
        return self._without_slot(dag, live, run, ("running",)) or Finding(Kind.UNKNOWN, text, place)

    def _without_slot(
        self, dag: Workflow | ExternalDag, live: LiveDag, run: DagRun | Run, counted: tuple[str, ...]
    ) -> Finding | None:
        """Explains a run by the oldest of those that hold its DAG's slots, or returns None if a slot is free."""
        holders = [its for its in self.api.active_runs(dag.id) if its.state in counted]
        if not live.slots or len(holders) < live.slots:
            return None
        oldest = next((its for its in holders if its.state == "running"), holders[0])
        text = f"{dag.id} {show_run(dag, run)} has no free run slot: max_active_runs is {live.slots}"
        text += f", with {plural(len(holders), 'run')} under way"
        is_on_path = any(visit[:2] == (dag.id, oldest.id) for visit in self._path)
        again = f"one is {dag.id} {show_run(dag, oldest)}: these runs wait for each other"
        because = [Finding(Kind.DEADLOCK, again, _place(dag, oldest))] if is_on_path else self.about(dag.id, oldest)
        finding = Finding(Kind.NO_SLOT, text, _place(dag, run), because)
        is_deadlock = any(its.kind is Kind.DEADLOCK for _, its in finding.walk())
        if not (is_deadlock and isinstance(run, DagRun) and isinstance(dag, Workflow)):
            return finding
        if words_for_run(dag, run)[0] == "--at":
            freeing = self.command("backfill", dag.id, "--from", run.date, "--to", run.date)
        else:
            freeing = self.command("clear", dag.id, "--run", run.id)
        return finding._replace(advice=f"To give it a slot: {freeing} --apply")

    def _external(self, run: DagRun, subject: str, task_ids: Sequence[str], place: Place) -> list[Finding]:
        """Tells the states in a run whose spec is not at hand."""
        instances = self.api.instances(run.dag_id, [run.id])
        asked = [its for its in instances if its.task_id in task_ids]
        failed = [
            Finding(Kind.FAILED, f"its task {its.task_id} failed", place._replace(task=its.task_id))._replace(
                log=self.api.log_link(run.dag_id, its)
            )
            for its in instances
            if its.state == "failed"
        ]
        troubled = next((its for its in asked if its.state != "success"), None)
        if task_ids and not asked:
            return [Finding(Kind.DIFFERS, f"{subject} has no task {task_ids[0]}", place)]
        if not troubled and (task_ids or run.state == "success"):
            return [
                Finding(
                    Kind.SUCCEEDED, f"{'/'.join([run.dag_id, *task_ids])}{subject[len(run.dag_id) :]} succeeded", place
                )
            ]
        state = f"has {troubled.task_id} {troubled.state or 'not started'}" if troubled else f"is {run.state}"
        text = f"{subject} {state}; it is external, so dagspec cannot tell more"
        return [Finding(Kind.UNKNOWN, text, place, failed[:3])]


def _place(dag: Workflow | ExternalDag, run: DagRun | Run) -> Place:
    return Place(dag.id, run.logical) if isinstance(run, Run) else Place(dag.id, run.logical_date, run.id)
