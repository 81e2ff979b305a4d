"""Says what a change does in every environment, the risky things first: ids that lose their history, moved schedules,
waits that change, and each old and new value. It exits 1 if the new specs do not build.

examples:
  dagspec diff --base origin/main specs
  dagspec diff old/specs new/specs --env prod --format json
"""

from __future__ import annotations

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import DEFAULT_SPECS, add_target_arguments, compile_specs, read_date
from dagspec.compiler import Compilation
from dagspec.diagnostics import quoted
from dagspec.tools.diff.compare import compare
from dagspec.tools.diff.formats import as_json, as_markdown, builds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        metavar="SPECS",
        nargs="*",
        type=Path,
        default=[DEFAULT_SPECS],
        help=f"OLD_SPECS NEW_SPECS, or one folder with --base (default: {DEFAULT_SPECS})",
    )
    parser.add_argument("--base", metavar="GIT_REF", help="compare with the same folder at this commit")
    add_target_arguments(parser)
    parser.add_argument(
        "--at", metavar="DATE", help="when the change is deployed, in UTC, for 'was' and catchup (default: now)"
    )
    parser.add_argument("--format", choices=("markdown", "json"), default="markdown", help="(default: markdown)")


def run(arguments: argparse.Namespace) -> int:
    if len(arguments.folders) != (1 if arguments.base else 2):
        raise CommandError("name two folders, or one folder and --base GIT_REF")
    now = read_date(arguments.at, "UTC") if arguments.at else datetime.now(timezone.utc)
    old_specs, new_specs = arguments.folders[0], arguments.folders[-1]
    with tempfile.TemporaryDirectory() as checkout:
        # A folder that is missing gets its message from compiling it.
        if arguments.base and new_specs.is_dir():
            _check_out(arguments.base, new_specs, checkout)
            old_specs = Path(checkout)
        old, new = (partial(_compile, arguments, specs) for specs in (old_specs, new_specs))
        report = compare(old, new, arguments.env, now)
    print(as_json(report) if arguments.format == "json" else as_markdown(report), end="")
    return 0 if builds(report) else 1


def _compile(arguments: argparse.Namespace, specs: Path, environment: str | None) -> Compilation:
    if environment and sys.stderr.isatty():
        print(f"compiling {quoted(specs)} for {quoted(environment)}", file=sys.stderr)
    return compile_specs(argparse.Namespace(airflow=arguments.airflow, env=environment), specs)


def _check_out(base: str, specs: Path, into: str) -> None:
    """Extracts the specs as they are at the commit `base`. The folder stays empty if that commit has no specs."""

    def git(*words: str) -> bytes:
        try:
            result = subprocess.run(["git", "-C", str(specs), *words], capture_output=True, check=False)
        except OSError as error:
            raise CommandError(f"--base needs git: {error.strerror}") from None
        if result.returncode:
            reason = result.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise CommandError(f"git cannot read {quoted(base)} ({reason}); a shallow clone may have to fetch it first")
        return result.stdout

    commit = git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}").decode().strip()
    if git("ls-tree", commit, "."):
        try:
            with tarfile.open(fileobj=io.BytesIO(git("archive", commit, "."))) as archive:
                archive.extractall(into, filter="data")
        except tarfile.FilterError as error:
            raise CommandError(f"the specs at {quoted(base)} cannot be used: {error}", 1) from None
