"""Checks that each `ExternalTaskMarker` points at a run that exists, and that waits for the marker's run."""

from __future__ import annotations

from datetime import datetime

from dagspec.client.dag_folder.model import LoadedDag, LoadedTask
from dagspec.client.dag_folder.runs import UnknownDatesError
from dagspec.diagnostics import Note, quoted
from dagspec.tools.audit.advice import as_timedelta
from dagspec.tools.audit.state import Audit

# From each logical date of the marker's DAG to the date that it points at.
_Leads = dict[datetime, datetime]


def check_markers(dag: LoadedDag, audit: Audit) -> None:
    # dagspec's own markers were worked out by their build.
    markers = [task for task in dag.tasks.values() if task.marker and not _is_dagspecs(task)]
    if markers and audit.airflow_major > 2:
        these = f"the {'markers' if len(markers) > 1 else 'marker'} of {quoted(dag.id)}"
        message = f"Airflow 3 does not follow markers, so a clear stops at {these}"
        advice = "once both DAGs are specs, 'dagspec clear' follows their waits"
        audit.report_at(markers[0], "marker-ignored", message, advice)
    # A marker points at one date, so one sensor may need several. Those are checked together.
    by_target: dict[tuple[LoadedDag, tuple[str, ...]], dict[LoadedTask, _Leads]] = {}
    for task in markers:
        assert task.marker
        audit.counts["marker"] += 1
        if target := audit.target_of(task):
            try:
                theirs, dates = audit.evaluator.runs_of(target), audit.evaluator.dates_of(task)
                leads = {run.logical: date for run, (date,) in dates.items() if theirs.can_judge(date)}
                if not leads:
                    raise UnknownDatesError(f"every date that it gives is before the runs of {quoted(target.id)}")
                by_target.setdefault((target, task.marker.tasks), {})[task] = leads
            except UnknownDatesError as reason:
                audit.not_evaluated(task, reason)
    for (target, task_ids), leads_of in by_target.items():
        sensor = target.tasks.get(task_ids[0]) if task_ids else None
        _Markers(target, sensor, leads_of, audit).check()


def _is_dagspecs(marker: LoadedTask) -> bool:
    return marker.file.is_generated and marker.id.startswith("marker__")


class _Markers:
    """Checks the markers of one DAG that aim at one task."""

    def __init__(
        self, target: LoadedDag, sensor: LoadedTask | None, leads_of: dict[LoadedTask, _Leads], audit: Audit
    ) -> None:
        self._target, self._sensor, self._leads_of, self._audit = target, sensor, leads_of, audit
        dag = next(iter(leads_of)).dag
        self._own, self._theirs = audit.evaluator.runs_of(dag), audit.evaluator.runs_of(target)
        # For each logical date of the markers' DAG, those of the target's runs that wait for it.
        self._waiting: dict[datetime, list[datetime]] = {}
        for run, dates in audit.dates_awaited(sensor, dag.id).items() if sensor else ():
            for date in dates:
                self._waiting.setdefault(date, []).append(run.logical)

    def check(self) -> None:
        for marker, leads in self._leads_of.items():
            awaited = [date for date in leads if date in self._waiting and self._is_in_view(leads[date])]
            if awaited:
                is_useless = not any(leads[date] in self._waiting[date] for date in awaited)
                self._report(marker, awaited if is_useless else list(filter(self._reaches_no_waiter, awaited)), awaited)
                continue
            missed = [date for date in leads if not self._theirs.at(leads[date])]
            # A marker from a frequent DAG into a rarer one rightly hits on some runs only.
            is_into_a_rarer = len(self._theirs.evaluated) < len(self._own.evaluated) - 1
            if len(missed) == len(leads) or not (is_into_a_rarer or len(self._leads_of) > 1):
                self._report(marker, missed, list(leads))

    def _is_in_view(self, date: datetime) -> bool:
        """Tells whether the date is among those of the target's evaluated runs, so that its waits are known."""
        runs = self._theirs.evaluated
        return len(runs) == 1 or runs[0].logical <= date <= runs[-1].logical

    def _reaches_no_waiter(self, date: datetime) -> bool:
        return not any(leads.get(date) in self._waiting[date] for leads in self._leads_of.values())

    def _report(self, marker: LoadedTask, wrong: list[datetime], judged: list[datetime]) -> None:
        """Reports a marker that is `wrong` on some of the `judged` logical dates, with the first as an example."""
        if not wrong:
            return
        date = wrong[0]
        reached, name = self._leads_of[marker][date], quoted(self._target.id)
        how_often = "" if len(wrong) == len(judged) else f" in {len(wrong):,} of {len(judged):,} runs"
        fault = "leads to a run that does not wait for it" if self._theirs.at(reached) else "leads to no run"
        message = (
            f"{quoted(marker.id)} {fault}{how_often}: from the run of {self._own.show(date)} "
            f"it points at {self._theirs.show(reached)} of {name}"
        )
        notes: tuple[Note, ...] = ()
        if self._sensor and date in self._waiting:
            advice = f"the run that waits is that of {self._theirs.show(self._waiting[date][0])}{self._right_date()}"
            notes = (Note(self._audit.span_of(self._sensor), "this is the sensor"),)
        else:
            before = self._theirs.clock.at_or_before(reached)
            advice = f"the nearest run before that is of {self._theirs.show(before.logical)}" if before else ""
        self._audit.report_at(marker, "marker-misses", message, advice, *notes)

    def _right_date(self) -> str:
        """Returns the line of help that says which date to write."""
        offsets = {waiting[0] - date for date, waiting in self._waiting.items() if self._own.at(date)}
        if len(offsets) != 1:
            return "\nno single offset fits every run; with waits_for in a spec, dagspec writes the markers"
        return f'\nwrite "{{{{ (logical_date + macros.{as_timedelta(offsets.pop())}).isoformat() }}}}" as its date'
