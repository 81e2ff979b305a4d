"""Holds the arguments, look-ups and printing that several commands share."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.terminal import painter, progress_printer, status_line, with_painted_states
from dagspec.compiler import Compilation, Workspace
from dagspec.compiler.build.parallel import processor_count
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Diagnostic, plural, quoted, suggest
from dagspec.diagnostics.render import FORMATS, as_text, printable
from dagspec.language.spec.dates import parse_moment, why_no_moment
from dagspec.language.spec.readers import is_id
from dagspec.model.ids import deadline_dag_id
from dagspec.model.project import Workflow
from dagspec.support.zones import localize, zone
from dagspec.targets.versions import TARGETS

DEFAULT_SPECS = Path("specs")


def add_project_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "specs",
        metavar="SPECS",
        nargs="?",
        type=Path,
        default=DEFAULT_SPECS,
        help=f"the folder that holds the specs (default: {DEFAULT_SPECS})",
    )
    add_target_arguments(parser)


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--airflow",
        metavar="VERSION",
        choices=list(TARGETS),
        help="the Airflow to build for: 2, 3, or 2.10 to 3.4 (default: dagspec.yaml's, or 3)",
    )
    parser.add_argument("--env", metavar="NAME", help="use the variables of this environment in dagspec.yaml")


def add_optional_dag_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dag", metavar="DAG", nargs="?", help="one DAG's id (default: the whole project)")


def optional_dag(arguments: argparse.Namespace) -> str | None:
    """Returns the DAG of `[SPECS] [DAG]`. A single word is SPECS if there is a file or folder of that name."""
    word = str(arguments.specs)
    if arguments.dag is None and is_id(word) and not os.path.lexists(word) and DEFAULT_SPECS.is_dir():
        arguments.specs, arguments.dag = DEFAULT_SPECS, word
    dag_id: str | None = arguments.dag
    return dag_id


def add_python_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--python", metavar="EXE", default=sys.executable, help="the Python with Airflow (default: this one)"
    )


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=list(FORMATS), default="text", help="how to print diagnostics (default: text)"
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def add_cache_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-cache", action="store_true", help="compile every spec, and neither read nor write the cache"
    )


def compile_specs(arguments: argparse.Namespace, specs: Path | None = None) -> Compilation:
    """Compiles the folder `specs`, or else the one that the command line names."""
    return checked(workspace_for(arguments, specs), keep_dags=True)


def checked(workspace: Workspace, *, emit: bool = False, keep_dags: bool = False) -> Compilation:
    with status_line(""):
        return workspace.check(emit=emit, keep_dags=keep_dags, progress=progress_printer())


def workspace_for(arguments: argparse.Namespace, specs: Path | None = None) -> Workspace:
    return Workspace(_existing_folder(specs or arguments.specs), airflow=arguments.airflow, env=arguments.env)


def building_workspace(arguments: argparse.Namespace) -> Workspace:
    """Returns the workspace for `build` and `lint`. They need no DAG in memory, so a cache and workers save time."""
    return Workspace(
        _existing_folder(arguments.specs),
        airflow=arguments.airflow,
        env=arguments.env,
        cache_on_disk=not arguments.no_cache,
        processes=processor_count(),
    )


def _existing_folder(folder: Path) -> Path:
    if not folder.is_dir():
        hint = f"; name the folder that holds it, {quoted(folder.parent)}" if folder.exists() else ""
        if folder is DEFAULT_SPECS:
            hint = "; name the folder that holds the specs, or make one with 'dagspec init'"
        raise CommandError(f"{quoted(folder)} is not a folder{hint}")
    return folder


def project_without_errors(arguments: argparse.Namespace, specs: Path | None = None) -> LoweredProject:
    return compiled_without_errors(arguments, specs).lowered


def compiled_without_errors(arguments: argparse.Namespace, specs: Path | None = None) -> Compilation:
    """Compiles the specs. If they have errors, it prints them and ends the command."""
    compilation = compile_specs(arguments, specs)
    if not compilation.ok:
        print_diagnostics(compilation.errors)
        raise CommandError("the specs have errors", 1)
    return compilation


def print_diagnostics(diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        print(as_text(diagnostics, painter(sys.stderr)), file=sys.stderr)


def fails(diagnostics: Sequence[Diagnostic], arguments: argparse.Namespace) -> bool:
    """Tells whether the diagnostics fail the command: an error does, and under --strict a warning too."""
    return any(diagnostic.severity == "error" or arguments.strict for diagnostic in diagnostics)


def conclude(
    diagnostics: Sequence[Diagnostic],
    arguments: argparse.Namespace,
    summary: str,
    summarize_failure: bool = False,
    table: Sequence[str] = (),
) -> int:
    """Prints the diagnostics, the lines of the `table` and a closing line, and returns the exit code.

    The line of a command that fails has the summary only with `summarize_failure`. A format for machines has standard
    output to itself.
    """
    is_text = arguments.format == "text"
    if is_text:
        print_diagnostics(diagnostics)
    else:
        print(FORMATS[arguments.format](diagnostics), end="")
    stream = sys.stdout if is_text else sys.stderr
    for line in table:
        print(with_painted_states(line, stream), file=stream, flush=True)
    counts = [(sum(diagnostic.severity == kind for diagnostic in diagnostics), kind) for kind in ("error", "warning")]
    tally = ", ".join(plural(count, kind) for count, kind in counts if count)
    if fails(diagnostics, arguments):
        print(f"{summary} ({tally})" if summarize_failure else tally, file=sys.stderr)
        return 1
    print(f"{summary} ({tally})" if tally else summary, file=stream)
    return 0


def find_workflow(lowered: LoweredProject, dag_id: str, arguments: argparse.Namespace) -> Workflow:
    """Returns the workflow with this id, or ends the command with advice."""
    if dag_id not in lowered.project.workflows:
        if os.path.isdir(dag_id):  # noqa: PTH112 - unlike Path, it accepts a name of any length
            raise CommandError(f"{quoted(dag_id)} is a folder; name a DAG after it")
        if dag_id in lowered.project.external:
            advice = "'dagspec graph' with --downstream shows what follows from it"
            raise CommandError(f"{quoted(dag_id)} is an external DAG, whose tasks the specs do not have; {advice}")
        if watched := next((name for name in lowered.project.workflows if deadline_dag_id(name) == dag_id), None):
            raise CommandError(f"{quoted(dag_id)} only watches the deadlines of {quoted(watched)}; name that DAG")
        if environment := _environment_with(dag_id, lowered, arguments):
            raise CommandError(f"{quoted(dag_id)} exists only in another environment; {environment}")
        if dag_id in lowered.project.disabled:
            raise CommandError(f"{quoted(dag_id)} is switched off by its 'enabled'")
        raise CommandError(f"there is no DAG {quoted(dag_id)}; {suggest(dag_id, lowered.project.workflows)}")
    return lowered.project.workflows[dag_id]


def _environment_with(dag_id: str, lowered: LoweredProject, arguments: argparse.Namespace) -> str | None:
    """Says how to choose the first other environment that has this DAG, if any does."""
    for name in (name for name in [*(lowered.project.settings.environments or ()), None] if name != arguments.env):
        if dag_id in Workspace(arguments.specs, airflow=arguments.airflow, env=name).check().dag_ids:
            return f"pass --env {printable(name)}" if name else "leave out --env"
    return None


def read_date(text: str, zone_name: str) -> datetime:
    """Returns a date from the command line in UTC. One without an offset is read in the zone."""
    moment = parse_moment(text)
    if moment is None:
        fault, advice = why_no_moment(text)
        raise CommandError(f"{quoted(text)} {fault}; {advice}")
    return localize(moment, zone(zone_name))
