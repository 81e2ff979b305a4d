"""Writes SPECS/dagspec.catalog.json: the operators of your own Airflow, its providers, and the in-house modules that
the specs name. Commit it. Builds then check operators against it, and what they find is an error.

It reads the packages' source files, and imports none of them.

examples:
  dagspec catalog specs --python /opt/airflow/venv/bin/python
  dagspec catalog --check        in CI, where this Python has your Airflow
"""

from __future__ import annotations

import argparse
import difflib
import sys
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import add_project_arguments, add_python_argument, compile_specs, print_diagnostics
from dagspec.client.launcher import LaunchError
from dagspec.compiler import compile_project
from dagspec.diagnostics import plural, quoted
from dagspec.model.project import Project
from dagspec.targets.catalog.facts import AIRFLOW_PACKAGE, PROJECT_CATALOG, to_json
from dagspec.tools.catalog.make import make_catalog

_MOST_CHANGES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    add_python_argument(parser)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the catalog is stale")


def run(arguments: argparse.Namespace) -> int:
    projects = _in_each_environment(arguments)
    try:
        catalog, not_found = make_catalog(projects, projects[0].target, arguments.python, _show_progress)
    except LaunchError as error:
        raise CommandError(str(error)) from None
    for module in not_found:
        if projects[0].catalog.is_exact and module in projects[0].catalog.of_airflow.modules:
            problem = f"{quoted(arguments.python)} cannot read {quoted(module)}, which the present catalog has"
            raise CommandError(f"{problem}; install it or put it on PYTHONPATH, or delete the catalog first", 1)
        problem = f"{quoted(arguments.python)} has no readable module {quoted(module)}"
        print(f"{problem}, so its operators are not checked", file=sys.stderr)
    path, text = arguments.specs / PROJECT_CATALOG, to_json(catalog)
    summary = (
        f"{plural(len(catalog.operators), 'operator')} of Airflow {catalog.packages[AIRFLOW_PACKAGE].version} "
        f"and {plural(len(catalog.packages) - 1, 'provider')}"
    )
    try:
        if arguments.check:
            return _check(path, text, summary)
        _replace(path, text)
    except OSError as error:
        verb = "read" if arguments.check else "write"
        raise CommandError(f"cannot {verb} {quoted(path)}: {error.strerror}", 1) from None
    print(f"Wrote {path}: {summary}")
    return 0


def _in_each_environment(arguments: argparse.Namespace) -> list[Project]:
    """Reads the project for each of its environments, since a variable may name an operator.

    Errors do not stop it, for they may come from a stale catalog. Only a file that cannot be read at all does.
    """
    compilation = compile_specs(arguments)
    project = compilation.lowered.project
    if not project.is_complete:
        print_diagnostics(compilation.errors)
        raise CommandError("the specs cannot be read, so it is not known which operators they name", 1)
    others = (
        compile_project(arguments.specs, airflow=arguments.airflow, env=name)
        for name in [None, *(project.settings.environments or ())]
    )
    return [other.lowered.project for other in others]


def _show_progress(package: str) -> None:
    print(f"Reading {package}", file=sys.stderr, flush=True)


def _check(path: Path, text: str, summary: str) -> int:
    if not path.exists():
        raise CommandError(f"there is no {quoted(path)}; run 'dagspec catalog' and commit it", 1)
    present, wanted = path.read_text("utf-8-sig", "replace").splitlines(), text.splitlines()
    if present == wanted:
        print(f"{path} is up to date: {summary}")
        return 0
    changes = [line for line in difflib.unified_diff(present, wanted, n=0, lineterm="") if line[1:2] == " "]
    for line in changes[:_MOST_CHANGES_SHOWN]:
        print(line[:150], file=sys.stderr)
    raise CommandError(f"{quoted(path)} is stale; run 'dagspec catalog' and commit the result", 1)


def _replace(path: Path, text: str) -> None:
    """Writes the file aside first, so that a full disk leaves the old one whole."""
    aside = path.with_name(f".{path.name}.new")
    try:
        aside.write_text(text, "utf-8")
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)
