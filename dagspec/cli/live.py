"""Holds what `why`, `backfill` and `clear` share: naming runs and tasks, and reaching a live Airflow."""

from __future__ import annotations

import argparse
import gc
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.named_run import NoSuchRunError, run_named_by
from dagspec.cli import CommandError
from dagspec.cli.common import find_workflow, read_date
from dagspec.compiler.emit.dag_file import DagFile
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.scenarios.parts import Parts
from dagspec.diagnostics import listing, plural, quoted, suggest
from dagspec.diagnostics.render import printable
from dagspec.model.ids import Role
from dagspec.model.project import ExternalDag, Workflow
from dagspec.runtime.periods import local_day, start_of_day
from dagspec.runtime.runs import DAY, INSTANT, Run
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone

if TYPE_CHECKING:
    from dagspec.client.records import DagRun, LiveDag
    from dagspec.client.rest_api import AirflowApi

CREDENTIALS = """\
Credentials come from the environment: AIRFLOW_API_TOKEN, or AIRFLOW_API_USERNAME and AIRFLOW_API_PASSWORD,
or AIRFLOW_API_COOKIE. AIRFLOW_API_CA_FILE names the certificate of a private CA."""
MOST_RUNS = 100_000
_INTERRUPTED = 130


def add_live_arguments(parser: argparse.ArgumentParser, url_help: str, needs_url: bool = False) -> None:
    parser.epilog = CREDENTIALS
    parser.add_argument("--url", required=needs_url, help=url_help)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="how to print (default: text)")


def say(line: str) -> None:
    """Prints progress or a remark, which leaves standard output to the result."""
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def connected(url: str, lowered: LoweredProject, patience: float = 60) -> Iterator[AirflowApi]:
    """Gives the API, and ends the command with one line if that fails."""
    # These are imported late, because a plan alone needs no HTTP client.
    from dagspec.client.connection import ApiError, Connection
    from dagspec.client.rest_api import AirflowApi

    # A backfill can take days, which is too long to go without collecting garbage.
    gc.enable()
    try:
        yield AirflowApi(Connection(url, lowered.project.target.major, os.environ, patience, say))
    except ApiError as error:
        raise CommandError(str(error), 1) from None


@contextmanager
def if_cut_off(advice: str) -> Iterator[None]:
    """Adds the advice to the last line of a command that is interrupted or terminated, or loses the server."""
    from dagspec.client.connection import ApiError

    is_main = threading.current_thread() is threading.main_thread()
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        yield
    except ApiError as error:
        raise CommandError(f"{str(error).rstrip('.')}. {advice}", 1) from None
    except KeyboardInterrupt:
        raise CommandError(f"interrupted. {advice}", _INTERRUPTED) from None
    finally:
        if usual is not None:
            signal.signal(signal.SIGTERM, usual)


def command_for(arguments: argparse.Namespace) -> Callable[..., str]:
    """Returns a function that spells out another command, for the same specs and the same Airflow as this call."""
    same = [
        word
        for name in ("airflow", "env", "url")
        if (value := getattr(arguments, name))
        for word in (f"--{name}", value)
    ]

    def spell(command: str, *words: str | datetime) -> str:
        texts = [word.isoformat().replace(":00+00:00", "Z") if isinstance(word, datetime) else word for word in words]
        return shlex.join(["dagspec", command, str(arguments.specs), *texts, *same])

    return spell


def find_dag(lowered: LoweredProject, dag_id: str) -> Workflow | ExternalDag:
    return lowered.project.external.get(dag_id) or find_workflow(lowered, dag_id)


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
    return api.runs(dag.id, date, date).get(date) if api.dag(dag.id) else None


def last_date(dag: Workflow | ExternalDag, option: str, text: str) -> datetime:
    """Reads the date that ends a range. A day alone is included whole, unless its midnight is one of several runs."""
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
    return runs


def warn_if_different(api: AirflowApi, live: LiveDag, lowered: LoweredProject) -> bool:
    """Says so, and returns True, if the deployed DAG is not what the specs give."""
    from dagspec.client.deployed import how_it_differs

    built = lowered.dags.get(live.id)
    difference = built and how_it_differs(api, live, built, DagFile(built, lowered.project.target).text)
    if difference:
        say(f"Warning: the deployed {live.id} differs from the specs, which the plan goes by: {difference}.")
    return bool(difference)


def warn_of_second_catchup(lowered: LoweredProject, reruns: Iterable[tuple[str, datetime]]) -> None:
    """Warns of the DAGs that Airflow will catch up anew, because a run from before their last move ends again."""
    target, at_risk = lowered.project.target, {}
    for dag_id, date in reruns if (target.major, target.oldest_minor) < (3, 2) else ():
        dag = lowered.project.dag(dag_id)
        if dag and dag.timing.catchup and dag.timing.schedule and dag.timing.schedule.is_former(date):
            at_risk[dag_id] = None
    if at_risk:
        say(
            "Warning: before 3.2, when a run from before a move ends again, Airflow catches up from there by the new "
            f"schedule. To spare those extra runs, first deploy {listing(at_risk)} with catchup: false."
        )


def run_with_id(api: AirflowApi, dag_id: str, run_id: str) -> DagRun:
    run = api.run(dag_id, run_id) if api.dag(dag_id) else None
    if run is None:
        raise CommandError(f"Airflow has no run {quoted(run_id)} of {quoted(dag_id)}", 1)
    return run


def named_tasks(lowered: LoweredProject, dag: Workflow | ExternalDag, name: str) -> Sequence[str]:
    """Returns the ids of the tasks that the TASK of `DAG/TASK` means: a step, a part of one, or an id in Airflow."""
    if isinstance(dag, ExternalDag):
        return [name]
    tasks = lowered.dags[dag.id].tasks.values()
    if step := dag.steps.get(name):
        work = [task.id for task in tasks if task.step == name and task.role is Role.WORK]
        inside = [task.id for task in tasks if task.step.startswith(f"{name}.") or task.group == step.task_id]
        return work or inside or [step.sensed_id]
    if name in lowered.dags[dag.id].tasks:
        return [name]
    parts = Parts(dag.id, lowered).by_name
    if name in parts:
        return [part.task.id for part in parts[name]]
    raise CommandError(
        f"{quoted(dag.id)} has no task {quoted(name)}; {suggest(name, parts if '/' in name else dag.steps)}"
    )
