"""Says what a change does, as Markdown for a pull request: DAGs and tasks that come or go, schedules, and every
wait that now takes another run or waits longer. It exits 1 if the new specs do not build.

examples:
  dagspec diff --base origin/main specs
  dagspec diff old/specs new/specs
"""

from __future__ import annotations

import argparse
import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

from dagspec.cli import CommandError
from dagspec.cli.common import DEFAULT_SPECS, add_target_arguments, compile_specs
from dagspec.diagnostics import quoted
from dagspec.tools.diff.report import diff_markdown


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


def run(arguments: argparse.Namespace) -> int:
    if len(arguments.folders) != (1 if arguments.base else 2):
        raise CommandError("name two folders, or one folder and --base GIT_REF")
    new = compile_specs(arguments, arguments.folders[-1])
    with tempfile.TemporaryDirectory() as checkout:
        if arguments.base:
            _check_out(arguments.base, arguments.folders[0], checkout)
        old = compile_specs(arguments, Path(checkout) if arguments.base else arguments.folders[0])
    print(diff_markdown(old, new), end="")
    return 0 if new.ok else 1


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
