"""Lists everything that must rerun after a task: what follows it in its run, the tasks of other DAGs and later
runs that waited for it, and so on. With --apply it clears them through Airflow's REST API, upstream first.

A DATE is a logical date; without an offset it is in the DAG's zone. Credentials come from the environment:
AIRFLOW_API_TOKEN, or AIRFLOW_API_USERNAME and AIRFLOW_API_PASSWORD.

examples:
  dagspec clear specs hourly_totals/total --at 2026-03-09T14:00
  dagspec clear specs hourly_totals --at 2026-03-09T14:00 --url https://airflow.example.com --apply
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from datetime import datetime, timezone

from dagspec.analysis.schedules.clock import clock_of
from dagspec.cli import CommandError
from dagspec.cli.common import add_project_arguments, find_workflow, project_without_errors, read_date
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import listing, plural, quoted, suggest
from dagspec.model.ids import Role
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.tools.clear.plan import Batch, Instance, plan_clearing, tasks_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("target", metavar="DAG[/TASK]", help="a task, a group or a whole run")
    parser.add_argument("--at", metavar="DATE", required=True, help="the logical date of the run to redo")
    parser.add_argument("--until", metavar="DATE", help="the last logical date of later runs to include (default: now)")
    parser.add_argument("--url", help="Airflow's address, for --apply")
    parser.add_argument("--apply", action="store_true", help="clear the tasks; without it nothing changes")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="how to print the plan")


def run(arguments: argparse.Namespace) -> int:
    if arguments.apply and not arguments.url:
        raise CommandError("--apply needs --url, the address of Airflow")
    lowered = project_without_errors(arguments)
    dag_id, _, task_id = arguments.target.partition("/")
    dag = lowered.project.external.get(dag_id) or find_workflow(lowered, dag_id)
    first = _run_at(dag, read_date(arguments.at, dag.spec.timezone))
    until = read_date(arguments.until, dag.spec.timezone) if arguments.until else datetime.now(timezone.utc)
    if arguments.until and until < first.logical:
        raise CommandError("--until is before --at")
    starts = [Instance(dag_id, first, task) for task in _named_tasks(lowered, dag, task_id)]
    batches = plan_clearing(lowered, starts, until)
    _print_plan(batches, lowered, arguments.format)
    if arguments.apply:
        _apply(batches, lowered, arguments.url)
    else:
        print("Nothing was changed. Add --url URL --apply to clear these.", file=sys.stderr)
    return 0


def _run_at(dag: Workflow | ExternalDag, date: datetime) -> Run:
    """Returns the DAG's run of this logical date. If it has none, the error names the nearest runs."""
    schedule = dag.timing.schedule
    if not schedule:
        return Run(date, date)
    clock = clock_of(schedule)
    exact = clock.at(date)
    if exact and schedule.covers(exact):
        return exact
    around = [
        clock.at_or_before(min(date, schedule.end or date)),
        next(clock.between(max(date, schedule.start or date)), None),
    ]
    nearest = [near.logical.astimezone(clock.zone).isoformat() for near in around if near and schedule.covers(near)]
    raise CommandError(f"{quoted(dag.id)} has no run of that logical date; the nearest: {listing(nearest) or 'none'}")


def _named_tasks(lowered: LoweredProject, dag: Workflow | ExternalDag, task_id: str) -> list[str]:
    """Returns the ids of the tasks that `DAG/TASK` means: one task, those of a step, or all if `task_id` is empty."""
    if isinstance(dag, ExternalDag):
        if not task_id:
            raise CommandError(f"{quoted(dag.id)} is external, so name one of its tasks")
        return [task_id]
    tasks = lowered.dags[dag.id].tasks
    if task_id in tasks:
        return [task_id]
    if task_id and task_id not in dag.steps:
        raise CommandError(f"{quoted(dag.id)} has no task {quoted(task_id)}; {suggest(task_id, dag.steps)}")
    members = [member for member in tasks if not task_id or member.startswith(task_id + ".")]
    return members or [dag.steps[task_id].sensed_id]


def _print_plan(batches: list[Batch], lowered: LoweredProject, style: str) -> None:
    if style == "json":
        rows = [{"dag": dag, "task": task, "logical_date": date.isoformat()} for dag, date, task in tasks_of(batches)]
        print(json.dumps({"clear": rows}, indent=2), flush=True)
        return
    width = max(len(batch.dag) for batch in batches)
    for batch in batches:
        known = lowered.dags[batch.dag].tasks if batch.dag in lowered.dags else {}
        markers = [task for task in batch.tasks if task in known and known[task].role is Role.MARKER]
        named = [task for task in batch.tasks if task not in markers]
        if markers:
            named.append(plural(len(markers), "marker"))
        print(f"{batch.dag:{width}}  {batch.logical_date.isoformat()}  {', '.join(named)}")
    runs = {(batch.dag, batch.logical_date) for batch in batches}
    print(f"{plural(len(list(tasks_of(batches))), 'task')} in {plural(len(runs), 'run')}", flush=True)


def _apply(batches: list[Batch], lowered: LoweredProject, url: str) -> None:
    # These are imported late, because a plan alone needs no HTTP client.
    from dagspec.client.rest_api import AirflowApi, ApiError
    from dagspec.tools.clear.apply import apply_plan

    try:
        api = AirflowApi(url, lowered.project.target.major, os.environ)
        cleared = apply_plan(batches, lowered, api, lambda line: print(line, file=sys.stderr, flush=True))
    except ApiError as error:
        raise CommandError(str(error), 1) from None
    except KeyboardInterrupt:
        raise CommandError("interrupted; run the same command again to finish", 130) from None
    print(f"Cleared {plural(cleared, 'task')}.", file=sys.stderr)
