"""Lists everything that must rerun after a task: what follows it in its run, the tasks of other DAGs and later
runs that waited for it, the runs that those started, and so on. With --apply it clears them, upstream first.

A DATE is a logical date; without an offset it is in the DAG's zone.

examples:
  dagspec clear specs hourly_totals/total --at 2026-03-09T14:00
  dagspec clear specs hourly_totals --from 2026-03-09T14:00 --to 2026-03-09T18:00 --url URL --apply
"""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone

from dagspec.analysis.schedules.clock import clock_of
from dagspec.cli import CommandError, live, naming
from dagspec.cli.common import add_project_arguments, project_without_errors
from dagspec.client.api.credentials import WAYS
from dagspec.client.api.records import DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.deployed import airflow_ids, extra_runs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import listing, plural, quoted
from dagspec.diagnostics.render import printable
from dagspec.model.ids import Role
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.tools.clear.apply import Clearing
from dagspec.tools.clear.plan import Batch, Instance, plan_clearing, starters_in, tasks_of
from dagspec.tools.clear.started import StartedRun


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("target", metavar="DAG[/TASK]", help="a task, a group or a whole run")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--at", metavar="DATE", help="the logical date of the run to redo")
    which.add_argument("--from", dest="first", metavar="DATE", help="the first logical date of several runs to redo")
    which.add_argument("--run", dest="run_id", metavar="ID", help="the id of a manual or child run; needs --url")
    parser.add_argument("--to", dest="last", metavar="DATE", help="with --from, the last logical date")
    parser.add_argument("--until", metavar="DATE", help="the last logical date of later runs to include (default: now)")
    live.add_live_arguments(parser, "Airflow's address, for --apply and for finding the runs that tasks started")
    parser.add_argument("--apply", action="store_true", help="clear the tasks; without it nothing changes")
    parser.add_argument(
        "--same-version", action="store_true", help="on Airflow 3, rerun the DAG version that each run had"
    )


def run(arguments: argparse.Namespace) -> int:
    if (arguments.apply or arguments.run_id) and not arguments.url:
        raise CommandError(f"{'--apply' if arguments.apply else '--run'} needs --url, the address of Airflow")
    if arguments.first and not arguments.last:
        raise CommandError("--from needs --to; for one run, write --at")
    if arguments.last and not (arguments.first or arguments.at):
        raise CommandError("--to needs --from")
    lowered = project_without_errors(arguments)
    dag_id, _, name = arguments.target.partition("/")
    dag = naming.find_dag(lowered, dag_id, arguments)
    if isinstance(dag, ExternalDag) and not name:
        raise CommandError(f"{quoted(dag.id)} is external, so name one of its tasks")
    tasks = naming.named_tasks(lowered, dag, name) if name else list(lowered.dags[dag.id].tasks)
    # Without credentials, the plan can still be made from the specs alone.
    if arguments.url and (arguments.apply or arguments.run_id or any(map(os.environ.get, WAYS))):
        with live.connected(arguments, lowered) as api:
            if _with_airflow(api, dag, tasks, lowered, arguments):
                return 1
    else:
        _, batches = _plan(dag, tasks, None, {}, lowered, arguments)
        _print_plan(batches, [], lowered, arguments.format)
        if any(starters_in(lowered, batch.dag, batch.tasks) for batch in batches):
            live.say("Some of these tasks start other runs, which only Airflow knows. --url and credentials list them.")
    if not arguments.apply:
        live.say(f"Nothing was changed. Add {'' if arguments.url else '--url URL '}--apply to clear these.")
    return 0


def _plan(
    dag: Workflow | ExternalDag,
    tasks: Sequence[str],
    named_run: DagRun | None,
    extra: Mapping[str, Sequence[Run]],
    lowered: LoweredProject,
    arguments: argparse.Namespace,
) -> tuple[list[Run], list[Batch]]:
    """Returns the runs to start from, and the plan."""
    if named_run:
        runs = [_dates_of(named_run, dag)]
    elif arguments.last:
        runs = naming.scheduled_runs(dag, arguments.first or arguments.at, arguments.last)
        runs = sorted([*runs, *(extra_run for extra_run in extra.get(dag.id, ()) if runs[0] < extra_run < runs[-1])])
    else:
        runs = [naming.scheduled_run(dag, arguments.at)]
    until = naming.last_date(dag, "--until", arguments.until) if arguments.until else datetime.now(timezone.utc)
    if arguments.until and until < runs[-1].logical:
        raise CommandError(f"--until is before {'--to' if arguments.last else '--at'}")
    starts = [Instance(dag.id, dag_run, task) for dag_run in runs for task in tasks]
    batches = plan_clearing(lowered, starts, until, extra)
    live.warn_of_second_catchup(lowered, ((batch.dag, batch.logical_date) for batch in batches))
    return runs, batches


def _dates_of(run: DagRun, dag: Workflow | ExternalDag) -> Run:
    scheduled = clock_of(dag.timing.schedule).made_at(run.date) if dag.timing.schedule else None
    return scheduled or Run(run.date, run.date)


def _with_airflow(
    api: AirflowApi,
    dag: Workflow | ExternalDag,
    tasks: Sequence[str],
    lowered: LoweredProject,
    arguments: argparse.Namespace,
) -> list[str]:
    """Prints the plan with the runs that only Airflow knows, and applies it if asked to. Returns what failed."""

    named_run = naming.run_with_id(api, dag.id, arguments.run_id) if arguments.run_id else None
    if arguments.at and not arguments.last:
        named_run = naming.run_off_schedule(api, dag, arguments.at)
    extra = {
        workflow.id: [_dates_of(run, workflow) for run in extra_runs(api, workflow.id, workflow.timing.schedule)]
        for workflow in lowered.project.workflows.values()
    }
    runs, batches = _plan(dag, tasks, named_run, extra, lowered, arguments)
    clearing = Clearing(api, lowered, batches, named_run, live.say, latest_version=not arguments.same_version)
    _print_plan(clearing.batches, clearing.started, lowered, arguments.format)
    of_started = map(api.dag, sorted({consumer.run.dag_id for consumer in clearing.started} - clearing.dags.keys()))
    live.refuse_differences(api, [*clearing.dags.values(), *filter(None, of_started)], lowered, arguments.apply)
    refusal = None
    if not any(clearing.run_of(dag.id, dag_run.logical) for dag_run in runs):
        refusal = f"Airflow has no run of {quoted(dag.id)} on that date; 'dagspec backfill' makes runs"
    elif api.edges(dag.id).keys().isdisjoint(airflow_ids(api, lowered.dags.get(dag.id), tasks)):
        refusal = f"the deployed DAG has no {listing(tasks)}; use the specs that are deployed"
    if refusal and arguments.apply:
        raise CommandError(f"nothing was changed, since {refusal}", 1)
    if refusal:
        live.say(f"Warning: {refusal}.")
    if arguments.apply:
        with live.if_cut_off("The plan is half applied: run the same command again to finish it."):
            clearing.apply()
        live.say(f"Cleared {plural(clearing.count, 'task')}.")
    if clearing.left:
        live.say("This is left, and will not rerun by itself:")
        for line in clearing.left:
            live.say(f"  {line}")
    return clearing.left if arguments.apply else []


def _print_plan(batches: list[Batch], started: Sequence[StartedRun], lowered: LoweredProject, style: str) -> None:
    if style == "json":
        rows = [{"dag": dag, "task": task, "logical_date": date.isoformat()} for dag, date, task in tasks_of(batches)]
        others = [{"dag": run.dag_id, "run_id": run.id, "how": rerun.name.lower()} for run, rerun, _ in started]
        print(json.dumps({"clear": rows} | ({"started": others} if others else {}), indent=2), flush=True)
        return
    dag_ids = [batch.dag for batch in batches] + [consumer.run.dag_id for consumer in started]
    width = max(map(len, dag_ids), default=0)
    for batch in batches:
        known = lowered.dags[batch.dag].tasks if batch.dag in lowered.dags else {}
        markers = [task for task in batch.tasks if task in known and known[task].role is Role.MARKER]
        named = [task for task in batch.tasks if task not in markers]
        if markers:
            named.append(plural(len(markers), "marker"))
        print(f"{batch.dag:{width}}  {batch.logical_date.isoformat()}  {', '.join(named)}")
    for consumer in started:
        print(printable(f"{consumer.run.dag_id:{width}}  {consumer.run.id}  {consumer.describe()}"))
    runs = {(batch.dag, batch.logical_date) for batch in batches}
    total = f"{plural(len(tasks_of(batches)), 'task')} in {plural(len(runs), 'run')}"
    print(f"{total}, and {plural(len(started), 'run')} that they started" if started else total, flush=True)
