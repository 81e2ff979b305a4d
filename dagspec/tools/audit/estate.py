"""Holds the DAGs that are audited together, and counts what was and was not evaluated."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dagspec.client.dag_folder.model import Aim, LoadedDag, LoadedTask
from dagspec.client.dag_folder.runs import Calendar, Dates, InvalidDatesError, UnknownDatesError
from dagspec.diagnostics import Report, Span, closest, quoted, suggest


class GeneratedWait(NamedTuple):
    """Describes a spec's wait: what it aims at, and how to get its dates."""

    aim: Aim
    dates: Callable[[], Dates]


@dataclass
class Estate:
    dags: dict[str, LoadedDag]
    calendar: Calendar
    report: Report
    # False if a file failed to load: an unknown DAG may then be in that file.
    is_complete: bool
    airflow_major: int
    # For the DAGs that were built from specs, the place in the spec of each task, by DAG id and task id.
    places: dict[tuple[str, str], Span] = field(default_factory=dict)
    # Their waits, by the ids of the DAG and of the sensor.
    waits: dict[tuple[str, str], GeneratedWait] = field(default_factory=dict)
    # How many there are of "sensor" and of "marker", and how many of both are "not evaluated".
    counts: Counter[str] = field(default_factory=Counter)

    def span_of(self, task: LoadedTask, dag: LoadedDag) -> Span:
        return self.places.get((dag.id, task.id)) or task.span

    def not_evaluated(self, task: LoadedTask, dag: LoadedDag, reason: object) -> None:
        if isinstance(reason, InvalidDatesError):
            code = "sensor-misses" if task.sensor else "marker-misses"
            self.report.add(self.span_of(task, dag), code, f"{quoted(task.id)} cannot work: {reason}")
            return
        self.counts["not evaluated"] += 1
        message = f"the {'sensor' if task.sensor else 'marker'} {quoted(task.id)} is not evaluated: {reason}"
        self.report.add(self.span_of(task, dag), "not-evaluated", message)

    def target_of(self, task: LoadedTask, dag: LoadedDag) -> LoadedDag | None:
        """Returns the DAG that a sensor or marker aims at, and reports a DAG, task or group that is not there."""
        aim, span = task.sensor or task.marker, self.span_of(task, dag)
        assert aim
        if not aim.dag:
            self.not_evaluated(task, dag, aim.unknown)
            return None
        if aim.dag not in self.dags:
            self.counts["not evaluated"] += 1
            self.report_outside(aim.dag, span, f"{quoted(task.id)} aims at")
            return None
        for missing, choices in _missing_names(aim, self.dags[aim.dag]):
            kind = "group" if aim.group else "task"
            self.report_unknown_task(kind, missing, self.dags[aim.dag], choices, span)
        return self.dags[aim.dag]

    def report_outside(self, dag_id: str, span: Span, subject: str) -> None:
        advice = "" if self.is_complete else "it may be in a file that failed to load"
        if meant := closest(dag_id, self.dags):
            advice = f"did you mean {quoted(meant)}?"
        message = f"{subject} {quoted(dag_id)}, which is not among these DAGs, so it is not evaluated"
        self.report.add(span, "target-outside", message, advice)

    def report_unknown_task(self, kind: str, name: str, dag: LoadedDag, choices: list[str], span: Span) -> None:
        message = f"{quoted(dag.id)} has no {kind} {quoted(name)}"
        if reads := dag.file.deciding_reads:
            self.report.add(span, "not-evaluated", f"{message} here, but its tasks may depend on {reads[0]}")
            return
        in_a_group = [choice for choice in choices if choice.endswith(f".{name}")]
        advice = f"its id has its group's in front: {quoted(in_a_group[0])}" if in_a_group else suggest(name, choices)
        self.report.add(span, "unknown-task", message, advice)

    def dates_awaited(self, task: LoadedTask, dag: LoadedDag, upstream: LoadedDag) -> Dates | None:
        """Returns the dates of a sensor or a generated wait on `upstream`, or None if they are not to be had."""
        wait = self.waits.get((dag.id, task.id))
        try:
            if wait and wait.aim.dag == upstream.id:
                return wait.dates()
            return self.calendar.dates_of(task, dag) if task.sensor and task.sensor.dag == upstream.id else None
        except UnknownDatesError:
            return None


def _missing_names(aim: Aim, target: LoadedDag) -> Iterator[tuple[str, list[str]]]:
    yield from ((name, list(target.tasks)) for name in aim.tasks if name not in target.tasks)
    if aim.group and aim.group not in target.groups:
        yield aim.group, list(target.groups)
