"""Holds what the checks of an audit share: the DAGs, the report, and the counts for the summary."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from dagspec.client.dag_folder.model import LoadedDag, LoadedTask
from dagspec.client.dag_folder.runs import Dates, Evaluator, InvalidDatesError, UnknownDatesError
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Note, Report, Span, closest, quoted, suggest


@dataclass
class Audit:
    dags: dict[str, LoadedDag]
    evaluator: Evaluator
    report: Report
    # False if a file failed to load: an unknown DAG may then be in that file.
    is_complete: bool
    airflow_major: int
    # For the DAGs and tasks that were built from specs, their place in the spec.
    places: dict[LoadedDag | LoadedTask, Span] = field(default_factory=dict)
    # For the sensors that were built from specs, their wait.
    waits: dict[LoadedTask, PlannedWait] = field(default_factory=dict)
    # The number of each "sensor" and "marker", and of those that are "not evaluated".
    counts: Counter[str] = field(default_factory=Counter)

    def span_of(self, loaded: LoadedDag | LoadedTask) -> Span:
        return self.places.get(loaded) or loaded.span

    def report_at(self, task: LoadedTask, code: str, message: str, advice: str = "", *notes: Note) -> None:
        self.report.add(self.span_of(task), code, message, advice, notes)

    def not_evaluated(self, task: LoadedTask, reason: object) -> None:
        """Reports a sensor or marker whose dates are unknown. It is an error if Airflow would fail on them too."""
        kind = "sensor" if task.sensor else "marker"
        if isinstance(reason, InvalidDatesError):
            code = "sensor-misses" if task.sensor else "marker-misses"
            self.report_at(task, code, f"{quoted(task.id)} cannot work: {reason}")
        else:
            self.counts["not evaluated"] += 1
            self.report_at(task, "not-evaluated", f"the {kind} {quoted(task.id)} is not evaluated: {reason}")

    def target_of(self, task: LoadedTask) -> LoadedDag | None:
        """Returns the DAG that a sensor or marker aims at, and reports a DAG, task or group that is not there."""
        aim = task.sensor or task.marker
        assert aim
        if not aim.dag:
            self.not_evaluated(task, aim.unknown)
            return None
        if aim.dag not in self.dags:
            self.counts["not evaluated"] += 1
            self.report_unknown_dag(aim.dag, self.span_of(task), f"{quoted(task.id)} aims at")
            return None
        for name in aim.names:
            self.check_exists("task" if aim.tasks else "group", name, self.dags[aim.dag], self.span_of(task))
        return self.dags[aim.dag]

    def report_unknown_dag(self, dag_id: str, span: Span, subject: str) -> None:
        advice = "" if self.is_complete else "it may be in a file that failed to load"
        if meant := closest(dag_id, self.dags):
            advice = f"did you mean {quoted(meant)}?"
        message = f"{subject} {quoted(dag_id)}, which is not among these DAGs, so it is not evaluated"
        self.report.add(span, "target-outside", message, advice)

    def check_exists(self, kind: str, name: str, dag: LoadedDag, span: Span) -> None:
        """Reports if the DAG has no "task", or no "group", with this id."""
        ids = dag.tasks if kind == "task" else dag.groups
        if name in ids:
            return
        message = f"{quoted(dag.id)} has no {kind} {quoted(name)}"
        if reads := dag.file.deciding_reads:
            self.report.add(span, "not-evaluated", f"{message} here, but its tasks may depend on {reads[0]}")
            return
        in_a_group = [known for known in ids if known.endswith(f".{name}")]
        advice = f"its id has its group's in front: {quoted(in_a_group[0])}" if in_a_group else suggest(name, ids)
        self.report.add(span, "unknown-task", message, advice)

    def dates_awaited(self, task: LoadedTask, upstream_id: str) -> Dates:
        """Returns the dates of the upstream DAG that a task waits for. They are empty if none, or if unknown."""
        try:
            if (plan := self.waits.get(task)) and plan.upstream.id == upstream_id:
                runs = self.evaluator.runs_of(task.dag).evaluated
                return {run: tuple(taken.logical for taken in plan.pairing.awaited_by(run)) for run in runs}
            return self.evaluator.dates_of(task) if task.sensor and task.sensor.dag == upstream_id else {}
        except UnknownDatesError:
            return {}
