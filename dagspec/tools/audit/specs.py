"""Adds the DAGs that specs give to the estate, and checks the specs' `external` entries against the real DAGs."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.describe import describe_schedule
from dagspec.analysis.schedules.kinds import kind_of
from dagspec.client.dag_folder.model import Aim, LoadedDag
from dagspec.client.dag_folder.process import AirflowProcess
from dagspec.client.dag_folder.reading import load_file
from dagspec.client.dag_folder.runs import DAYS_EVALUATED, Dates, Runs, UnknownDatesError
from dagspec.client.launcher import write_dags
from dagspec.compiler import Compilation
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Mistake, Note, quoted
from dagspec.model.project import ExternalDag
from dagspec.runtime.runs import DAY
from dagspec.runtime.schedules import OnceSchedule, Schedule
from dagspec.support.durations import show_moment
from dagspec.support.progress import Progress
from dagspec.tools.audit.estate import Estate, GeneratedWait


def add_specs(
    compilation: Compilation, airflow: AirflowProcess, dags: Path, estate: Estate, progress: Progress
) -> None:
    """Builds the specs into the scratch home, and loads them into the estate in place of their earlier output."""
    lowered, folder = compilation.lowered, airflow.home / "dags"
    write_dags(compilation.files, airflow.home)
    for done, (dag_id, dag) in enumerate(lowered.dags.items()):
        progress("Loading specs", done, len(lowered.dags))
        if dag_id in estate.dags and not estate.dags[dag_id].file.is_generated:
            message = f"{quoted(dag_id)} is both a spec and a hand-written DAG"
            advice = "remove the hand-written one in the deployment that adds the spec's output"
            notes = (Note(dag.origin.span, "this is the spec, which is audited"),)
            estate.report.add(estate.dags[dag_id].span, "duplicate-id", message, advice, notes)
        try:
            (estate.dags[dag_id],) = load_file(airflow, folder / f"{dag_id}.py", folder, in_detail=False, beside=dags)
        except Mistake as mistake:
            estate.is_complete = False
            estate.report.add(
                dag.origin.span, "airflow-load", mistake.diagnostic.message, "'dagspec verify' shows where"
            )
            continue
        estate.places[dag_id, ""] = dag.origin.span
        estate.places |= {(dag_id, task.id): task.origin.key_span for task in dag.tasks.values()}
        plans = {id(plan.wait.where): plan for plan in lowered.plans[dag_id]}
        for task in dag.tasks.values():
            if task.id in estate.dags[dag_id].tasks and (plan := plans.get(id(task.origin))):
                aim = Aim(plan.upstream.id, (plan.sensed_id,) if plan.sensed_id else ())
                estate.waits[dag_id, task.id] = GeneratedWait(aim, partial(_dates_of, plan, estate))


def _dates_of(plan: PlannedWait, estate: Estate) -> Dates:
    runs = estate.calendar.runs_of(estate.dags[plan.workflow.id]).evaluated
    return {run: tuple(taken.logical for taken in plan.pairing.awaited_by(run)) for run in runs}


def audit_externals(lowered: LoweredProject, estate: Estate) -> None:
    for external in lowered.project.external.values():
        where = external.spec.where
        real = estate.dags.get(external.id)
        if real is None:
            estate.report_outside(external.id, where.key_span, "this declares")
            continue
        _check_schedule(external, real, estate)
        named = [(task_id, where.at("tasks").span_of(task_id)) for task_id in external.spec.tasks or ()]
        if not named:
            plans = (plan for plans in lowered.plans.values() for plan in plans if plan.upstream.id == external.id)
            named = [(plan.wait.task, plan.wait.where.at("task").span) for plan in plans if plan.wait.task]
        for task_id, span in named:
            if task_id not in real.tasks:
                estate.report_unknown_task("task", task_id, real, list(real.tasks), span)


def _check_schedule(external: ExternalDag, real: LoadedDag, estate: Estate) -> None:
    """Reports an entry whose runs are not those of the real DAG."""
    declared, span = external.timing.schedule, external.spec.where.key_span
    if declared is None:
        # No wait can rest on it.
        return
    notes = (Note(real.span, "this is the real DAG"),)
    said = f"{quoted(external.id)} is declared as {describe_schedule(external.spec)}"
    try:
        runs = estate.calendar.runs_of(real)
    except UnknownDatesError as reason:
        if real.file.reads or real.facts["schedule"]["kind"] == "other":
            estate.report.add(span, "not-evaluated", f"this entry is not evaluated: {reason}", notes=notes)
        else:
            estate.report.add(span, "external-differs", f"{said}, but {reason}", notes=notes)
        return
    if difference := _first_difference(declared, runs):
        advice = f"write {_as_entry(runs.schedule)}" if runs.schedule else "it has a timetable of its own"
        estate.report.add(span, "external-differs", f"{said}, but {difference}", advice, notes)


def _first_difference(declared: Schedule, real: Runs) -> str:
    clock, zone = clock_of(declared), real.clock.zone
    for run in real.evaluated:
        expected = clock.at(run.logical)
        if expected is None or not declared.covers(expected):
            return f"the real DAG has a run of {show_moment(run.logical, zone)}, which that does not give"
        if expected.due != run.due:
            due, not_due = show_moment(run.due, zone), show_moment(expected.due, zone)
            return f"the real run of {show_moment(run.logical, zone)} is due on {due}, and not on {not_due}"
    for run in clock.between(real.first_day, real.first_day + DAYS_EVALUATED * DAY):
        if declared.covers(run) and real.can_judge(run.logical) and not real.at(run.logical):
            return f"the real DAG has no run of {show_moment(run.logical, zone)}"
    return ""


def _as_entry(schedule: Schedule) -> str:
    keys = {"schedule": kind_of(schedule).as_yaml, "timezone": schedule.timezone}
    if not isinstance(schedule, OnceSchedule):
        keys["timetable"] = schedule.timetable
    local = clock_of(schedule).zone
    keys |= {
        name: f"{date.astimezone(local):%Y-%m-%d %H:%M}"
        for name in ("start", "end")
        if (date := getattr(schedule, name))
    }
    return ", ".join(f"{name}: {value}" for name, value in keys.items())
