"""Runs every check of a build, and writes no DAG file.

With --fix, it first corrects the mistakes that have only one right answer, and keeps every other byte of your files.

examples:
  dagspec lint specs
  dagspec lint specs --diff
  dagspec lint specs --fix
  dagspec lint specs --strict --format sarif > dagspec.sarif
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import (
    add_cache_argument,
    add_project_arguments,
    add_report_arguments,
    building_workspace,
    checked,
    conclude,
)
from dagspec.compiler import Workspace
from dagspec.diagnostics import plural, quoted
from dagspec.diagnostics.render import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    add_report_arguments(parser)
    add_cache_argument(parser)
    parser.add_argument("--fix", action="store_true", help="apply the fixes that have only one right answer")
    parser.add_argument("--diff", action="store_true", help="show those fixes, write nothing, and fail if there is any")


def run(arguments: argparse.Namespace) -> int:
    if arguments.diff and arguments.format != "text":
        raise CommandError(
            f"--diff prints a diff, so leave out --format; in {arguments.format}, lint shows fixes anyway"
        )
    workspace = building_workspace(arguments)
    if arguments.fix or arguments.diff:
        found_fixes = _fix(arguments)
        if found_fixes and arguments.diff:
            return 1
    compilation = checked(workspace)
    return conclude(compilation.diagnostics, arguments, f"No errors in {plural(len(compilation.dag_ids), 'DAG')}")


def _fix(arguments: argparse.Namespace) -> bool:
    """Applies the fixes, or with --diff prints them. It tells whether there were any."""
    from dagspec.tools.fix import files, plan  # Imported late: a plain `lint` starts sooner.

    specs: Path = arguments.specs
    fixes = plan.plan_fixes(specs, lambda env: Workspace(specs, airflow=arguments.airflow, env=env), arguments.env)
    for name, env in fixes.held_back.items():
        build = f"--env {env}" if env else "the build"
        print(printable(f"Not fixing {specs / name}, since that would break {build}"), file=sys.stderr)
    for name, file in fixes.files.items():
        if arguments.diff:
            print(files.as_diff(specs / name, file), end="")
            continue
        try:
            files.replace(specs / name, file)
        except OSError as error:
            raise CommandError(f"cannot fix {quoted(specs / name)}: {error.strerror or error}", 1) from None
        print(printable(f"Fixed {plural(file.fix_count, 'mistake')} in {specs / name}"), file=sys.stderr)
    return bool(fixes.files)
