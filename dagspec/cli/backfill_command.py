"""Plans the runs of a DAG for past dates, with the runs that they wait for or that wait for them. With --url it leaves
out what has succeeded. With --apply it makes or clears the rest, each after what it waits for, until all are over.

A DATE is a logical date; without an offset it is in the DAG's zone. If the command is cut off, run it again.

examples:
  dagspec backfill specs daily_report --from 2026-03-01 --to 2026-03-03 --upstream
  dagspec backfill specs daily_report --from 2026-03-01 --to 2026-03-03 --upstream --url URL --apply
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone

from dagspec.analysis.schedules.describe import describe_runs
from dagspec.cli import CommandError, live, naming
from dagspec.cli.common import add_project_arguments, find_workflow, project_without_errors
from dagspec.client.api.records import LiveDag
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.deployed import extra_runs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import listing, plural, quoted
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.tools.backfill.apply import Backfill
from dagspec.tools.backfill.plan import Plan, PlannedRun, TooManyRunsError, plan_backfill
from dagspec.tools.backfill.survey import RunAction, lacking_outside, survey

_PATIENCE_SECONDS = 600
_MOST_NAMED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("dag", metavar="DAG", help="the DAG's id")
    parser.add_argument("--from", dest="first", metavar="DATE", required=True, help="the first logical date")
    parser.add_argument("--to", dest="last", metavar="DATE", required=True, help="the last logical date, included")
    parser.add_argument("--upstream", action="store_true", help="add the runs that these wait for")
    parser.add_argument("--downstream", action="store_true", help="add the runs that wait for these")
    live.add_live_arguments(parser, "Airflow's address, to leave out what has succeeded and for --apply")
    parser.add_argument("--apply", action="store_true", help="make the runs; without it nothing changes")
    parser.add_argument("--unpause", action="store_true", help="with --apply, unpause the DAGs that have runs to do")


def run(arguments: argparse.Namespace) -> int:
    if arguments.apply and not arguments.url:
        raise CommandError("--apply needs --url, the address of Airflow")
    lowered, now = project_without_errors(arguments), datetime.now(timezone.utc)
    if arguments.dag in lowered.project.external:
        raise CommandError(f"{quoted(arguments.dag)} is external; only this project's DAGs can be backfilled")
    workflow = find_workflow(lowered, arguments.dag, arguments)
    asked = [PlannedRun(workflow.id, run) for run in naming.scheduled_runs(workflow, arguments.first, arguments.last)]
    try:
        directions = {"upstream": arguments.upstream, "downstream": arguments.downstream}
        plan = plan_backfill(lowered, asked, **directions, now=now, most=naming.MOST_RUNS)
    except TooManyRunsError:
        raise CommandError(f"the plan has more than {naming.MOST_RUNS:,} runs; take fewer dates at a time") from None
    if not arguments.url:
        _print_plan(plan, None, lowered, arguments.format)
        _remark_on_outside(plan.outside.items(), "must have succeeded", lowered, arguments)
        live.say("Nothing was changed. Add --url URL to leave out what has succeeded, and --apply to make the rest.")
        return 0
    with live.connected(arguments, lowered, _PATIENCE_SECONDS) as api:
        return _with_airflow(api, plan, lowered, arguments, now)


def _with_airflow(
    api: AirflowApi, plan: Plan, lowered: LoweredProject, arguments: argparse.Namespace, now: datetime
) -> int:

    dags = [_deployed(api, dag_id) for dag_id in dict.fromkeys(planned.dag for planned in plan.runs)]
    awaited = {wait.upstream.id for wait in plan.outside}.difference(dag.id for dag in dags)
    live.refuse_differences(api, [*dags, *filter(None, map(api.dag, sorted(awaited)))], lowered, arguments.apply)
    actions = survey(api, lowered, plan, now)
    to_do = [planned for planned, action in actions.items() if action not in {RunAction.NONE, RunAction.LATER}]
    _print_plan(plan._replace(runs=to_do), actions, lowered, arguments.format)
    live.warn_of_second_catchup(
        lowered, ((planned.dag, planned.run.logical) for planned in to_do if actions[planned] is RunAction.CLEAR)
    )
    _remark_on_extra_runs(api, plan, lowered, arguments)
    if to_do:
        _remark_on_outside(lacking_outside(api, plan), "lack a success", lowered, arguments)
    paused = [dag.id for dag in dags if dag.is_paused and any(planned.dag == dag.id for planned in to_do)]
    if paused and not arguments.unpause:
        message = f"Airflow runs nothing of a paused DAG: unpause {listing(paused)}, or add --unpause"
        if arguments.apply:
            raise CommandError(f"nothing was changed. {message}", 1)
        live.say(f"{message}.")
    if not (arguments.apply and to_do):
        live.say("Nothing was changed." + (" Add --apply to do these." if to_do else ""))
        return 0
    backfill = Backfill(api, lowered, plan, to_do, live.say)
    with live.if_cut_off("The runs that were started go on. Run the same command again to finish the backfill."):
        for dag_id in paused:
            api.set_paused(dag_id, False)
        backfill.apply()
    return _conclude(backfill, len(to_do), arguments)


def _conclude(backfill: Backfill, total: int, arguments: argparse.Namespace) -> int:
    live.say(f"{total - len(backfill.failed) - len(backfill.held):,} of {plural(total, 'run')} succeeded.")
    for title, reasons in (("Failed", backfill.failed), ("Not started", backfill.held)):
        for planned, reason in list(reasons.items())[:_MOST_NAMED]:
            live.say(f"{title}: {planned.name}" + ("" if reason == "failed" else f": {reason}"))
        if len(reasons) > _MOST_NAMED:
            live.say(f"{title}: {len(reasons) - _MOST_NAMED:,} more")
    if first := next(iter(backfill.failed), None):
        live.say(f"For the cause: {live.command_for(arguments)('why', first.dag, '--at', first.run.logical)}")
    if backfill.failed or backfill.held:
        live.say("Once that is fixed, the same command does the rest.")
    return 1 if backfill.failed or backfill.held else 0


def _deployed(api: AirflowApi, dag_id: str) -> LiveDag:
    dag = api.dag(dag_id)
    if dag is None or dag.is_stale:
        raise CommandError(f"Airflow has no DAG {quoted(dag_id)} that loads; deploy it first", 1)
    return dag


def _remark_on_extra_runs(api: AirflowApi, plan: Plan, lowered: LoweredProject, arguments: argparse.Namespace) -> None:
    """Names the failed runs among these dates that Airflow added at a schedule change. No backfill plans those."""

    for dag_id in dict.fromkeys(planned.dag for planned in plan.runs):
        runs = [planned.run for planned in plan.runs if planned.dag == dag_id]
        for extra in extra_runs(api, dag_id, lowered.project.workflows[dag_id].timing.schedule):
            if extra.state == "failed" and min(runs).logical <= extra.date < max(runs).due:
                clearing = live.command_for(arguments)("clear", dag_id, "--at", extra.date)
                live.say(f"{extra.name}, the extra run of a schedule change, failed. To rerun it: {clearing} --apply")


def _print_plan(
    plan: Plan, actions: Mapping[PlannedRun, RunAction] | None, lowered: LoweredProject, style: str
) -> None:
    if style == "json":
        rows = [
            {"dag": planned.dag, "logical_date": planned.run.logical.isoformat()}
            | ({"action": actions[planned].name.lower()} if actions else {})
            for planned in plan.runs
        ]
        print(json.dumps({"runs": rows}, indent=2), flush=True)
        return
    by_dag: dict[str, list[PlannedRun]] = {}
    for planned in actions or plan.runs:
        by_dag.setdefault(planned.dag, []).append(planned)
    width = max(map(len, by_dag))
    for dag_id, runs in by_dag.items():
        local, dates = zone(lowered.project.workflows[dag_id].spec.timezone), [planned.run.logical for planned in runs]
        first, last = show_moment(min(dates), local), show_moment(max(dates), local)
        line = f"{plural(len(runs), 'run')} " + (f"of {first}" if first == last else f"from {first} to {last}")
        counts = Counter(actions[planned].value for planned in runs) if actions else Counter()
        details = ", ".join(f"{count:,} {action}" for action, count in counts.items())
        print(f"{dag_id:{width}}  {line}: {details}" if details else f"{dag_id:{width}}  {line}")
    print(f"{plural(len(plan.runs), 'run')}{' to do' if actions else ''}", flush=True)


def _remark_on_outside(
    outside: Iterable[tuple[PlannedWait, Sequence[Run]]],
    state: str,
    lowered: LoweredProject,
    arguments: argparse.Namespace,
) -> None:
    """Names the runs that the plan waits for and does not make, and says how to get them."""
    for wait, runs in outside:
        if wait.upstream.id not in lowered.dags:
            advice = "it is external"
        elif wait.is_self or arguments.upstream:
            advice = "an earlier --from includes earlier runs"
        else:
            advice = "--upstream adds such runs"
        described = describe_runs(runs, wait.pairing.upstream.zone)
        if wait.any_will_do and len(runs) > 1:
            described = f"any of {described}"
        live.say(f"Not in the plan, and {state}: {wait.name} in {described}, for {wait.workflow.id}; {advice}.")
