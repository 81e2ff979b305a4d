"""Serves `audit --specs`: adds the specs' DAGs to the audit, and checks `external` entries against the real DAGs."""

from __future__ import annotations

from pathlib import Path

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.describe import describe_schedule
from dagspec.analysis.schedules.kinds import kind_of
from dagspec.client.dag_folder.model import LoadedDag
from dagspec.client.dag_folder.process import AirflowProcess
from dagspec.client.dag_folder.reading import load_file
from dagspec.client.dag_folder.runs import DAYS_EVALUATED, Runs, UnknownDatesError
from dagspec.client.launcher import write_dags
from dagspec.compiler import Compilation
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Mistake, Note, quoted
from dagspec.model.project import ExternalDag
from dagspec.runtime.runs import DAY
from dagspec.runtime.schedules import OnceSchedule, Schedule
from dagspec.support.progress import Progress
from dagspec.tools.audit.state import Audit


def add_specs(compilation: Compilation, airflow: AirflowProcess, dags: Path, audit: Audit, progress: Progress) -> None:
    """Builds the specs into the scratch home and loads them. They replace their earlier output in the DAGs folder."""
    lowered, folder = compilation.lowered, airflow.home / "dags"
    write_dags(compilation.files, airflow.home)
    for done, (dag_id, dag) in enumerate(lowered.dags.items()):
        progress("Loading specs", done, len(lowered.dags))
        if dag_id in audit.dags and not audit.dags[dag_id].file.is_generated:
            message = f"{quoted(dag_id)} is both a spec and a hand-written DAG"
            advice = "remove the hand-written one in the deployment that adds the spec's output"
            notes = (Note(dag.origin.span, "this is the spec, which is audited"),)
            audit.report.add(audit.dags[dag_id].span, "duplicate-id", message, advice, notes)
        try:
            (loaded,) = load_file(airflow, folder / f"{dag_id}.py", folder, in_detail=False, beside=dags)
        except Mistake as mistake:
            audit.is_complete = False
            audit.report.add(
                dag.origin.span, "airflow-load", mistake.diagnostic.message, "'dagspec verify' shows where"
            )
            continue
        audit.dags[dag_id] = loaded
        audit.places[loaded] = dag.origin.span
        plans = {id(plan.wait.where): plan for plan in lowered.plans[dag_id]}
        for task in loaded.tasks.values():
            if built := dag.tasks.get(task.id):
                audit.places[task] = built.origin.key_span
                if plan := plans.get(id(built.origin)):
                    audit.waits[task] = plan


def check_externals(lowered: LoweredProject, audit: Audit) -> None:
    for external in lowered.project.external.values():
        where = external.spec.where
        real = audit.dags.get(external.id)
        if real is None:
            audit.report_unknown_dag(external.id, where.key_span, "this declares")
            continue
        _check_schedule(external, real, audit)
        named = [(task_id, where.at("tasks").span_of(task_id)) for task_id in external.spec.tasks or ()]
        if not named:
            plans = (plan for plans in lowered.plans.values() for plan in plans if plan.upstream.id == external.id)
            named = [(plan.wait.task, plan.wait.where.at("task").span) for plan in plans if plan.wait.task]
        for task_id, span in named:
            audit.check_exists("task", task_id, real, span)


def _check_schedule(external: ExternalDag, real: LoadedDag, audit: Audit) -> None:
    """Reports an entry whose runs are not those of the real DAG."""
    declared, span = external.timing.schedule, external.spec.where.key_span
    if declared is None:
        # Without a schedule, no wait pairs runs with it.
        return
    notes = (Note(real.span, "this is the real DAG"),)
    said = f"{quoted(external.id)} is declared as {describe_schedule(external.spec)}"
    try:
        runs = audit.evaluator.runs_of(real)
    except UnknownDatesError as reason:
        if real.file.reads or real.facts["schedule"]["kind"] == "other":
            audit.report.add(span, "not-evaluated", f"this entry is not evaluated: {reason}", notes=notes)
        else:
            audit.report.add(span, "external-differs", f"{said}, but {reason}", notes=notes)
        return
    if difference := _first_difference(declared, runs):
        advice = f"write {_as_entry(runs.schedule)}" if runs.schedule else "it has a timetable of its own"
        audit.report.add(span, "external-differs", f"{said}, but {difference}", advice, notes)


def _first_difference(declared: Schedule, real: Runs) -> str:
    """Describes the first run in which the declared and the real schedule differ, or returns ""."""
    clock = clock_of(declared)
    for run in real.evaluated:
        expected = clock.at(run.logical)
        if expected is None or not declared.covers(expected):
            return f"the real DAG has a run of {real.show(run.logical)}, which that does not give"
        if expected.due != run.due:
            due, not_due = real.show(run.due), real.show(expected.due)
            return f"the real run of {real.show(run.logical)} is due on {due}, and not on {not_due}"
    for run in clock.between(real.first_day, real.first_day + DAYS_EVALUATED * DAY):
        if declared.covers(run) and real.can_judge(run.logical) and not real.at(run.logical):
            return f"the real DAG has no run of {real.show(run.logical)}"
    return ""


def _as_entry(schedule: Schedule) -> str:
    """Returns the keys of the `external` entry that has this schedule."""
    keys = {"schedule": kind_of(schedule).as_yaml, "timezone": schedule.timezone}
    if not isinstance(schedule, OnceSchedule):
        keys["timetable"] = schedule.timetable
    local = clock_of(schedule).zone
    dates = {"start": schedule.start, "end": schedule.end}
    keys |= {name: f"{date.astimezone(local):%Y-%m-%d %H:%M}" for name, date in dates.items() if date}
    return ", ".join(f"{name}: {value}" for name, value in keys.items())
