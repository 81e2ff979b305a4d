"""Says why a run is waiting, skipped or red. It follows waits and child runs across DAGs to the first cause, and
changes nothing.

A DATE is a logical date; without an offset it is in the DAG's zone.

examples:
  dagspec why specs daily_report --url https://airflow.example.com
  dagspec why specs hourly_totals/total --at 2026-03-09T14:00 --url https://airflow.example.com
"""

from __future__ import annotations

import argparse
import json
import sys

from dagspec.cli import live, naming
from dagspec.cli.common import add_project_arguments, project_without_errors, read_date
from dagspec.cli.terminal import status_line, with_painted_states
from dagspec.client.api.records import DagRun
from dagspec.client.api.rest_api import AirflowApi
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.runs import Run
from dagspec.tools.why.findings import as_json, as_text
from dagspec.tools.why.inquiry import Inquiry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("target", metavar="DAG[/TASK]", help="a task, a group or a whole run")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--at", metavar="DATE", help="the run's logical date (default: the latest run)")
    which.add_argument("--run", dest="run_id", metavar="ID", help="the id of a manual or child run")
    live.add_live_arguments(parser, "Airflow's address", needs_url=True)


def run(arguments: argparse.Namespace) -> int:
    lowered = project_without_errors(arguments)
    dag_id, _, name = arguments.target.partition("/")
    dag = naming.find_dag(lowered, dag_id, arguments)
    tasks = naming.named_tasks(lowered, dag, name) if name else ()
    if arguments.at:
        # An invalid date is refused before Airflow is asked.
        read_date(arguments.at, dag.spec.timezone)
    with status_line("Asking Airflow"), live.connected(arguments, lowered) as api:
        inquiry = Inquiry(api, lowered, live.command_for(arguments))
        findings = inquiry.answer(dag, _asked_run(api, dag, arguments), tasks, name)
    is_json = arguments.format == "json"
    print(json.dumps(as_json(findings), indent=2) if is_json else with_painted_states(as_text(findings), sys.stdout))
    return 0


def _asked_run(api: AirflowApi, dag: Workflow | ExternalDag, arguments: argparse.Namespace) -> DagRun | Run | None:
    if arguments.run_id:
        return naming.run_with_id(api, dag.id, arguments.run_id)
    if not arguments.at:
        return None
    return naming.run_off_schedule(api, dag, arguments.at) or naming.scheduled_run(dag, arguments.at)
