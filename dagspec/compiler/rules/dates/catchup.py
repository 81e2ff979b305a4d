"""Reports a `catchup`, written or left out, by which Airflow would silently miss work or do it twice."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Note, Report, quoted
from dagspec.diagnostics.wording import CATCHUP_MAKES
from dagspec.language.source.edits import adding_key
from dagspec.model.project import Workflow, where_it_is_set
from dagspec.targets.versions import Target


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    if not workflow.is_broken:
        _lint_chain(workflow, report)
        _lint_was(workflow, lowered.project.target, report)


def _lint_chain(workflow: Workflow, report: Report) -> None:
    """Reports `depends_on_past` in a workflow that does not say what becomes of the runs that Airflow has missed."""
    spec = workflow.spec
    if spec.has("catchup") or not (spec.schedule.repeats or spec.schedule.timetable):
        return
    if chained := next((step for step in workflow.steps.values() if step.settings.get("depends_on_past")), None):
        message = (
            f"after a pause or an outage, {quoted(chained.id)} would go on without the runs that Airflow missed, "
            "so a running total would have a hole"
        )
        advice = f"at the top of the workflow, write catchup: true, {CATCHUP_MAKES}; or catchup: false to accept holes"
        where = where_it_is_set("depends_on_past", chained, workflow)
        guesses = [edit for choice in ("false", "true") for edit in adding_key(spec.where, f"catchup: {choice}")]
        report.add(where.key_span, "unstated-catchup", message, advice, guesses=guesses)


def _lint_was(workflow: Workflow, target: Target, report: Report) -> None:
    """Reports `was` with `catchup` on an Airflow that would then repeat runs."""
    schedule, where = workflow.timing.schedule, workflow.spec.where
    if target.catches_up_from_reruns and workflow.timing.catchup and schedule and schedule.was:
        message = (
            f"when a run from before this move is cleared, Airflow {target.name} catches up from there by the new "
            "schedule, and so does the work since then a second time"
        )
        advice = "write catchup: false and fill gaps with 'dagspec backfill', or move to Airflow 3.2"
        notes = (Note(where.at("catchup").key_span, "it catches up"),)
        report.add(where.at("was").key_span, "was-with-catchup", message, advice, notes)
