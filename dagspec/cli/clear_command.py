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
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from dagspec.analysis.schedules.clock import clock_of
from dagspec.cli import CommandError, live
from dagspec.cli.common import add_project_arguments, project_without_errors, read_date
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import plural, quoted
from dagspec.diagnostics.render import printable
from dagspec.model.ids import Role
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.tools.clear.plan import Batch, Instance, plan_clearing, starters_in, tasks_of

if TYPE_CHECKING:
    from dagspec.client.records import DagRun
    from dagspec.client.rest_api import AirflowApi
    from dagspec.tools.clear.started import Started


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("target", metavar="DAG[/TASK]", help="a task, a group or a whole run")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--at", metavar="DATE", help="the logical date of the run to redo")
    which.add_argument("--from", dest="first", metavar="DATE", help="the first logical date of several runs to redo")
    which.add_argument("--run", dest="run_id", metavar="ID", help="the id of a run off the schedule; needs --url")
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
    dag = live.find_dag(lowered, dag_id)
    if isinstance(dag, ExternalDag) and not name:
        raise CommandError(f"{quoted(dag.id)} is external, so name one of its tasks")
    tasks = live.named_tasks(lowered, dag, name) if name else list(lowered.dags[dag.id].tasks)
    with ExitStack() as stack:
        api = stack.enter_context(live.connected(arguments.url, lowered)) if arguments.run_id else None
        named_run = live.run_with_id(api, dag.id, arguments.run_id) if api else None
        runs = _runs_to_redo(arguments, dag, named_run)
        starts = [Instance(dag.id, its, task) for its in runs for task in tasks]
        batches = plan_clearing(lowered, starts, _until(arguments, dag, runs))
        live.warn_of_second_catchup(lowered, ((batch.dag, batch.logical_date) for batch in batches))
        starts_runs = any(starters_in(lowered, batch.dag, batch.tasks) for batch in batches)
        if not (api or arguments.apply or (arguments.url and starts_runs)):
            _print_plan(batches, [], lowered, arguments.format)
            if starts_runs:
                live.say("Some of these tasks start other runs, which only Airflow knows. With --url they are listed.")
        else:
            api = api or stack.enter_context(live.connected(arguments.url, lowered))
            if _plan_and_apply(api, batches, starts, named_run, lowered, arguments):
                return 1
    if not arguments.apply:
        live.say(f"Nothing was changed. Add {'' if arguments.url else '--url URL '}--apply to clear these.")
    return 0


def _runs_to_redo(arguments: argparse.Namespace, dag: Workflow | ExternalDag, named_run: DagRun | None) -> list[Run]:
    if named_run:
        scheduled = dag.timing.schedule and clock_of(dag.timing.schedule).at(named_run.date)
        return [scheduled or Run(named_run.date, named_run.date)]
    if arguments.last:
        return live.scheduled_runs(dag, arguments.first or arguments.at, arguments.last)
    return [live.scheduled_run(dag, arguments.at)]


def _until(arguments: argparse.Namespace, dag: Workflow | ExternalDag, runs: list[Run]) -> datetime:
    if not arguments.until:
        return datetime.now(timezone.utc)
    until = read_date(arguments.until, dag.spec.timezone)
    if until < runs[-1].logical:
        raise CommandError(f"--until is before {'--to' if arguments.last else '--at'}")
    return until


def _plan_and_apply(
    api: AirflowApi,
    batches: list[Batch],
    starts: list[Instance],
    named_run: DagRun | None,
    lowered: LoweredProject,
    arguments: argparse.Namespace,
) -> list[str]:
    """Prints the plan with the runs that only Airflow knows, applies it if asked to, and returns what is left."""
    from dagspec.tools.clear.apply import Clearing

    clearing = Clearing(api, lowered, batches, named_run, live.say, latest_version=not arguments.same_version)
    _print_plan(batches, clearing.started, lowered, arguments.format)
    if not any(clearing.run_of(start.dag, start.run.logical) for start in starts):
        first = starts[0]
        message = f"Airflow has no run of {quoted(first.dag)} on that date, so there is nothing to clear"
        raise CommandError(f"{message}; 'dagspec backfill' makes runs", 1)
    if not arguments.apply:
        for line in clearing.left:
            live.say(line)
        return []
    with live.if_cut_off("The plan is half applied: run the same command again to finish it."):
        clearing.apply()
    live.say(f"Cleared {plural(clearing.count, 'task')}.")
    if clearing.left:
        live.say("This is left, and will not rerun by itself:")
        for line in clearing.left:
            live.say(f"  {line}")
    return clearing.left


def _print_plan(batches: list[Batch], started: Sequence[Started], lowered: LoweredProject, style: str) -> None:
    if style == "json":
        rows = [{"dag": dag, "task": task, "logical_date": date.isoformat()} for dag, date, task in tasks_of(batches)]
        others = [{"dag": its.run.dag_id, "run_id": its.run.id, "how": its.how.name.lower()} for its in started]
        print(json.dumps({"clear": rows} | ({"started": others} if others else {}), indent=2), flush=True)
        return
    width = max(map(len, [*(batch.dag for batch in batches), *(its.run.dag_id for its in started)]))
    for batch in batches:
        known = lowered.dags[batch.dag].tasks if batch.dag in lowered.dags else {}
        markers = [task for task in batch.tasks if task in known and known[task].role is Role.MARKER]
        named = [task for task in batch.tasks if task not in markers]
        if markers:
            named.append(plural(len(markers), "marker"))
        print(f"{batch.dag:{width}}  {batch.logical_date.isoformat()}  {', '.join(named)}")
    for its in started:
        print(printable(f"{its.run.dag_id:{width}}  {its.run.id}  {its.describe()}"))
    runs = {(batch.dag, batch.logical_date) for batch in batches}
    total = f"{plural(len(list(tasks_of(batches))), 'task')} in {plural(len(runs), 'run')}"
    print(f"{total}, and {plural(len(started), 'run')} that they started" if started else total, flush=True)
