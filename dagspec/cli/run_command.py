"""Runs a DAG once on this machine, in a temporary Airflow. There is no scheduler or server to start.

THE TASKS REALLY EXECUTE, on this machine and with the AIRFLOW_CONN_* and AIRFLOW_VAR_* that are set. Your own Airflow
home and database are not touched. Waits pass, child runs are run, and retries do not pause.

If this Python has no Airflow, one is installed into a cache folder first.

examples:
  dagspec run specs orders
  dagspec run specs report --at 2026-03-01 --upstream
  dagspec run specs orders/load --render
"""

from __future__ import annotations

import argparse
import json
import sys
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any

from dagspec.analysis.schedules.named_run import NoSuchRunError
from dagspec.cli import CommandError
from dagspec.cli.common import add_project_arguments, compiled_without_errors, find_workflow, read_date
from dagspec.cli.terminal import status_line, with_painted_states
from dagspec.client.launcher import LaunchError
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.scenarios.parts import Parts
from dagspec.diagnostics import quoted, suggest
from dagspec.diagnostics.render import printable
from dagspec.language.source.folder import YAML_SUFFIXES
from dagspec.model.ids import Role
from dagspec.model.project import is_within
from dagspec.tools.run.environment import InstallError, own_python
from dagspec.tools.run.plan import LocalRun, TooManyUpstreamRunsError, requested_run, tasks_for, with_upstream
from dagspec.tools.run.progress import RunProgress
from dagspec.tools.run.start import events_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("target", metavar="DAG[/TASK]", help="a whole run, or one task or group with what it needs")
    parser.add_argument(
        "--at", metavar="DATE", help="the logical date, in the DAG's zone (default: that of the latest scheduled run)"
    )
    parser.add_argument("--conf", metavar="JSON", help='the run\'s conf, such as \'{"table": "orders"}\'')
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--upstream", action="store_true", help="first run the upstream runs that it waits for")
    what.add_argument("--render", action="store_true", help="run nothing, and print what each task would be given")
    parser.add_argument("--logs", action="store_true", help="show each task's whole log, not only a failed one's end")
    parser.add_argument("--python", metavar="EXE", help="the Python with Airflow (default: this one, or a cached one)")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")


def run(arguments: argparse.Namespace) -> int:
    compilation = compiled_without_errors(arguments)
    lowered = compilation.lowered
    planned = _plan(arguments, lowered)
    stream = sys.stdout if arguments.format == "text" else sys.stderr

    def say(line: str) -> None:
        print(with_painted_states(printable(line), stream), file=stream, flush=True)

    progress = RunProgress(lowered, planned, say, arguments.logs)
    try:
        with closing(events_of(compilation, planned, _python(arguments, lowered))) as events:
            with status_line("Starting Airflow"):
                first = list(islice(events, 1))
            for event in chain(first, events):
                if event["event"] == "refused":
                    raise CommandError(f"{quoted(event['dag'])}: {event['reason']}", 1)
                if event["event"] == "lost":
                    cause = f"{progress.running} ended Airflow's process" if progress.running else event["reason"]
                    raise CommandError(f"Airflow stopped with exit code {event['code']}: {cause}", 1)
                progress.take(event)
    except LaunchError as error:
        raise CommandError(str(error)) from None
    if arguments.format == "json":
        print(json.dumps({"tasks": progress.rendered} if arguments.render else {"runs": progress.runs}, indent=2))
    return int(progress.has_failed)


def _python(arguments: argparse.Namespace, lowered: LoweredProject) -> str:
    if arguments.python is not None:
        return str(arguments.python)
    # A folder that is merely called airflow is found too, as a namespace package, which has no origin.
    if (found := find_spec("airflow")) and found.origin:
        return sys.executable
    try:
        return own_python(lowered.project, partial(print, file=sys.stderr, flush=True))
    except InstallError as error:
        raise CommandError(str(error), 1) from None


def _plan(arguments: argparse.Namespace, lowered: LoweredProject) -> list[LocalRun]:
    """Returns the runs to make, of which the last is the one that was asked for."""
    dag_id, _, step_id = arguments.target.partition("/")
    if arguments.target.startswith((".", "/")) or dag_id.endswith(YAML_SUFFIXES) or step_id.endswith(YAML_SUFFIXES):
        raise CommandError(f"name a DAG by its id, not by a path; {suggest('', lowered.dags)}")
    workflow = find_workflow(lowered, dag_id, arguments)
    if step_id and step_id not in workflow.steps:
        raise CommandError(f"{quoted(dag_id)} has no task {quoted(step_id)}; {suggest(step_id, workflow.steps)}")
    try:
        requested = requested_run(workflow, read_date(arguments.at, workflow.spec.timezone) if arguments.at else None)
        requested.conf = _conf(arguments.conf)
        if arguments.render:
            requested.is_only_rendered = True
            requested.only = _tasks_to_render(Parts(lowered.workflows[dag_id]), step_id)
        elif step_id:
            requested.only = tasks_for(step_id, workflow, lowered.dags[dag_id])
        return with_upstream(requested, lowered) if arguments.upstream else [requested]
    except NoSuchRunError as error:
        raise CommandError(f"{quoted(dag_id)} has {error}") from None
    except TooManyUpstreamRunsError as error:
        raise CommandError(str(error)) from None


def _tasks_to_render(parts: Parts, step_id: str) -> list[str]:
    """Returns the tasks, checks and fetches of a step, or of the whole workflow, in the order in which they run."""
    tasks = (task for task in parts.dag.tasks.values() if task.id in parts.by_task)
    return [task.id for task in tasks if task.role not in {Role.WAIT, Role.FETCHED} and is_within(task.step, [step_id])]


def _conf(text: str | None) -> dict[str, Any]:
    try:
        conf = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise CommandError(f'--conf is not JSON: {error}; write it as \'{{"name": "value"}}\'') from None
    if not isinstance(conf, dict):
        raise CommandError('--conf must be a JSON object, such as \'{"name": "value"}\'')
    return conf
