"""Holds what `why`, `backfill` and `clear` share for reaching a live Airflow."""

from __future__ import annotations

import argparse
import gc
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime

from dagspec.cli import CommandError
from dagspec.client.api import ApiError
from dagspec.client.api.records import LiveDag
from dagspec.client.api.rest_api import AirflowApi
from dagspec.client.deployed import how_it_differs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import listing
from dagspec.diagnostics.render import printable

CREDENTIALS = """\
Credentials come from the environment: AIRFLOW_API_TOKEN, AIRFLOW_API_TOKEN_COMMAND, AIRFLOW_API_COOKIE, or
AIRFLOW_API_USERNAME and AIRFLOW_API_PASSWORD. AIRFLOW_API_CA_FILE names the certificate of a private CA."""
_INTERRUPTED = 130


def add_live_arguments(parser: argparse.ArgumentParser, url_help: str, needs_url: bool = False) -> None:
    parser.epilog = CREDENTIALS
    parser.add_argument("--url", required=needs_url, help=url_help)
    parser.add_argument("--allow-http", action="store_true", help="send the credentials unencrypted to another host")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="how to print (default: text)")


def say(line: str) -> None:
    """Prints progress or a remark to standard error, so that standard output has only the result."""
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def connected(arguments: argparse.Namespace, lowered: LoweredProject, patience: float = 60) -> Iterator[AirflowApi]:
    """Connects to the Airflow at --url. Any error of its API ends the command with a one-line message."""
    # Imported late, because a plan alone needs no HTTP client.
    from dagspec.client.api.connection import Connection

    # A backfill can take days, which is too long to go without collecting garbage.
    gc.enable()
    try:
        version = lowered.project.target.major
        yield AirflowApi(Connection(arguments.url, version, os.environ, patience, say, arguments.allow_http))
    except ApiError as error:
        raise CommandError(str(error), 1) from None


@contextmanager
def if_cut_off(advice: str) -> Iterator[None]:
    """Adds the advice to the last line of a command that is interrupted or terminated, or loses the server."""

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
    """Returns a function that writes a `dagspec` command line with this call's specs, --env and --url."""
    same = [
        word
        for name in ("airflow", "env", "url")
        if (value := getattr(arguments, name))
        for word in (f"--{name}", value)
    ]
    same += ["--allow-http"] if arguments.allow_http else []

    def spell(command: str, *words: str | datetime) -> str:
        texts = [word.isoformat().replace(":00+00:00", "Z") if isinstance(word, datetime) else word for word in words]
        return shlex.join(["dagspec", command, str(arguments.specs), *texts, *same])

    return spell


def refuse_differences(api: AirflowApi, dags: Iterable[LiveDag], lowered: LoweredProject, is_applied: bool) -> None:
    """Ends the command if a deployed DAG is not what the specs give. For a plan alone, it only says so."""

    differing = []
    for live in dags:
        if difference := how_it_differs(api, live, lowered):
            say(f"The deployed {live.id} differs from the specs, which the plan goes by: {difference}.")
            differing.append(live.id)
    advice = "use the specs, the --env and the version of dagspec that are deployed, or deploy these"
    if differing and is_applied:
        raise CommandError(f"nothing was changed, since the plan may be wrong for {listing(differing)}; {advice}", 1)
    if differing:
        say(f"--apply would refuse this plan; {advice}.")


def warn_of_second_catchup(lowered: LoweredProject, reruns: Iterable[tuple[str, datetime]]) -> None:
    """Warns if rerunning a run from before a schedule change will make Airflow catch up again from that date."""
    if not lowered.project.target.catches_up_from_reruns:
        return
    at_risk: dict[str, None] = {}
    for dag_id, date in reruns:
        dag = lowered.project.dag(dag_id)
        if dag and dag.timing.catchup and dag.timing.schedule and dag.timing.schedule.is_former(date):
            at_risk[dag_id] = None
    if at_risk:
        say(
            "Warning: before 3.2, when a run from before a move ends again, Airflow catches up from there by the new "
            f"schedule. To spare those extra runs, first deploy {listing(at_risk)} with catchup: false."
        )
