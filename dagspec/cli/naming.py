"""Finds the DAG, the runs and the tasks that the command line of `why`, `backfill` or `clear` names."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.named_run import NoSuchRunError, run_named_by
from dagspec.cli import CommandError
from dagspec.cli.common import find_workflow, read_date
from dagspec.cli.live import say
from dagspec.client.api.records import DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.scenarios.parts import Parts
from dagspec.diagnostics import plural, quoted, suggest
from dagspec.model.ids import Role
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.calendars import CalendarEndedError
from dagspec.runtime.periods import local_day, start_of_day
from dagspec.runtime.runs import DAY, INSTANT, Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone

MOST_RUNS = 100_000


def find_dag(lowered: LoweredProject, dag_id: str, arguments: argparse.Namespace) -> Workflow | ExternalDag:
    return lowered.project.external.get(dag_id) or find_workflow(lowered, dag_id, arguments)


def scheduled_run(dag: Workflow | ExternalDag, text: str) -> Run:
    """Returns the run that a date on the command line names. If there is none, the error names the nearest."""
    date, schedule = read_date(text, dag.spec.timezone), dag.timing.schedule
    try:
        return run_named_by(date, schedule) if schedule else Run(date, date)
    except NoSuchRunError as error:
        hint = "" if dag.spec.was else ". If its schedule has moved since, say so with 'was'"
        if len(of_day := _runs_of_bare_day(dag, text)) > 1:
            hint = f". That day has {len(of_day):,} runs, so give the time too"
        raise CommandError(f"{quoted(dag.id)} has {error}{hint}") from None


def run_off_schedule(api: AirflowApi, dag: Workflow | ExternalDag, text: str) -> DagRun | None:
    """Returns Airflow's run of exactly this logical date, unless the date names a run of the schedule."""
    date = read_date(text, dag.spec.timezone)
    with suppress(NoSuchRunError):
        if dag.timing.schedule and run_named_by(date, dag.timing.schedule):
            return None
    return api.run_at(dag.id, date) if api.dag(dag.id) else None


def last_date(dag: Workflow | ExternalDag, option: str, text: str) -> datetime:
    """Reads the date that ends a range. `2026-03-09` means the end of that day.

    But if the day has several runs and one is at midnight, it means that run, and a remark says how to get the rest.
    """
    date, of_day = read_date(text, dag.spec.timezone), _runs_of_bare_day(dag, text)
    if len(of_day) > 1 and of_day[0].logical == date:
        whole_day = of_day[-1].logical.astimezone(zone(dag.spec.timezone)).strftime("%Y-%m-%dT%H:%M")
        later = plural(len(of_day) - 1, "later run")
        say(f"{option} {text} means its midnight. For the {later} of that day, write {option} {whole_day}")
        return date
    return _end_of_bare_day(dag, text) or date


def _end_of_bare_day(dag: Workflow | ExternalDag, text: str) -> datetime | None:
    """Returns the last instant of the day, or None if the text gives a time too."""
    local = zone(dag.spec.timezone)
    day = local_day(read_date(text, dag.spec.timezone), local)
    return None if ":" in text else start_of_day(day + DAY, local) - INSTANT


def _runs_of_bare_day(dag: Workflow | ExternalDag, text: str) -> list[Run]:
    """Returns the scheduled runs of a day such as `2026-03-09`, or none if the text gives a time too."""
    schedule, end = dag.timing.schedule, _end_of_bare_day(dag, text)
    if not (schedule and end):
        return []
    return list(filter(schedule.covers, clock_of(schedule).between(read_date(text, dag.spec.timezone), end)))


def scheduled_runs(dag: Workflow | ExternalDag, first_text: str, last_text: str) -> list[Run]:
    """Returns the runs of `--from` to `--to`."""
    schedule = dag.timing.schedule
    if not schedule:
        raise CommandError(f"the runs of {quoted(dag.id)} cannot be computed: it {dag.timing.why_not}")
    clock, first = clock_of(schedule), read_date(first_text, dag.spec.timezone)
    if (_end_of_bare_day(dag, last_text) or read_date(last_text, dag.spec.timezone)) < first:
        raise CommandError("--to is before --from")
    last = last_date(dag, "--to", last_text)
    dated = clock.between(max(first, schedule.start or first), min(last, schedule.end or last))
    runs = list(islice(dated, MOST_RUNS + 1))
    if len(runs) > MOST_RUNS:
        raise CommandError(f"those dates hold more than {MOST_RUNS:,} runs; take fewer at a time")
    if not runs:
        try:
            return [run_named_by(first, schedule)]
        except NoSuchRunError as error:
            raise CommandError(f"up to {show_moment(last, clock.zone)}, {quoted(dag.id)} has {error}") from None
    try:
        clock.require_known(runs[-1].logical)
    except CalendarEndedError as error:
        raise CommandError(f"the last of those runs would fail, since {error}") from None
    return runs


def run_with_id(api: AirflowApi, dag_id: str, run_id: str) -> DagRun:
    run = api.run(dag_id, run_id) if api.dag(dag_id) else None
    if run is None:
        raise CommandError(f"Airflow has no run {quoted(run_id)} of {quoted(dag_id)}", 1)
    return run


def named_tasks(lowered: LoweredProject, dag: Workflow | ExternalDag, name: str) -> Sequence[str]:
    """Returns the Airflow ids for the TASK of `DAG/TASK`: a step, a part such as `load/done_if`, or a task id."""
    if isinstance(dag, ExternalDag):
        return [name]
    tasks = lowered.dags[dag.id].tasks
    if step := dag.steps.get(name):
        work = [task.id for task in tasks.values() if task.step == name and task.role is Role.WORK]
        inside = [task.id for task in tasks.values() if task.step.startswith(f"{name}.") or task.group == step.task_id]
        return work or inside or [step.sensed_id]
    if name in tasks:
        return [name]
    parts = Parts(lowered.workflows[dag.id]).by_name
    if name in parts:
        return [part.task.id for part in parts[name]]
    advice = suggest(name, parts if "/" in name else dag.steps)
    raise CommandError(f"{quoted(dag.id)} has no task {quoted(name)}; {advice}")
