"""Provides the command line. Each command's module has `add_arguments(parser)` and `run(arguments)`."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from dagspec import __version__
from dagspec.cli.streams import ForgivingStream
from dagspec.support.caches import caching

COMMANDS = {
    "build": "compile the specs into Airflow DAG files",
    "lint": "check the specs and write nothing",
    "test": "play the scenarios that stand in the specs",
    "run": "run a DAG in real Airflow, in a scratch home",
    "verify": "load the DAGs in your own Airflow",
    "catalog": "record your own Airflow's operators, so that builds check against them",
    "explain": "show a DAG's next runs, what each waits for, and its outcomes",
    "graph": "draw the project or one DAG",
    "diff": "say what a change to the specs does, in every environment",
    "clear": "list, or clear, everything that must rerun after a task",
    "why": "say why a run is waiting, skipped or red, across DAGs",
    "backfill": "plan, or make, the runs of past dates with those that they wait for",
    "audit": "check the sensors and markers of hand-written DAGs",
    "import": "convert hand-written DAGs or dag-factory YAML into specs",
    "init": "make a starter project",
    "schema": "print the JSON Schema for editors",
}
_EPILOG = """\
Start with 'dagspec init', then 'dagspec run' and 'dagspec build'. 'dagspec COMMAND --help' tells more.
Exit codes: 0 fine; 1 errors in specs, stale output, or warnings under --strict; 2 a wrong call."""
_INTERRUPTED = 130


class CommandError(Exception):
    """Ends a command with one line. Exit code 2 is a wrong call, and 1 work that failed."""

    def __init__(self, message: str, exit_code: int = 2) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command that the arguments name, and returns its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="dagspec",
        description="Compiles validated YAML to plain Airflow DAG files.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"dagspec {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=parser.formatter_class, allow_abbrev=False)
        # Only the command that was asked for is imported.
        if words[:1] == [name]:
            module = import_module(f"dagspec.cli.{name}_command")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    if words and words[0] in COMMANDS and "--" not in words:
        # SPECS may be left out, so in `explain specs --at DATE DAG` the first word's role depends on the last.
        arguments = commands.choices[words[0]].parse_intermixed_args(words[1:])
    else:
        arguments = parser.parse_args(words)
    try:
        with caching():
            return int(arguments.run(arguments))
    except CommandError as error:
        print(f"dagspec: error: {error}", file=sys.stderr)
        return error.exit_code


def run() -> None:
    """Runs `main` as the `dagspec` program: it sets up the process and its streams, and ends the process."""
    if sys.getfilesystemencoding() != "utf-8":
        # Files' names become DAG ids, which must not depend on the locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-m", "dagspec", *sys.argv[1:]])
    gc.disable()
    sys.stdout = output = ForgivingStream(sys.stdout)
    sys.stderr = ForgivingStream(sys.stderr)
    try:
        exit_code = main()
    except SystemExit as stop:
        # This is how argparse ends, after the help or a wrong call.
        exit_code = int(stop.code or 0)
    except KeyboardInterrupt:
        exit_code = _INTERRUPTED
    output.flush()
    if output.error:
        exit_code = exit_code or 1
        # A reader such as `head` closes its pipe on purpose, which needs no message.
        if not isinstance(output.error, BrokenPipeError):
            print(f"dagspec: error: cannot write to standard output: {output.error.strerror}", file=sys.stderr)
    sys.stderr.flush()
    # Freeing a large project object by object would take a tenth of the build's time.
    os._exit(exit_code)
