"""Deals with the faults that the original DAG has too.

Most are kept, with an `ignore` comment so that the spec builds. One that a spec cannot have is reported as a change.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from pathlib import Path

from dagspec.analysis.outcomes.plain_graph import PlainTask, green_failures
from dagspec.compiler import Compilation, compile_project
from dagspec.diagnostics import Diagnostic, Report, Span, quoted
from dagspec.diagnostics.codes import IGNORABLE_ERRORS
from dagspec.diagnostics.silence import ignore_comment, places_for_comment

# With these errors the spec would not run as its original does, so they are never ignored.
_NOT_AS_IT_WAS = {"branch-skips-its-choice", "rule-after-group", "target-may-skip"}
_ABOUT_OPERATORS = {"unknown-operator", "not-an-operator", "unknown-argument", "missing-argument"}
# The errors that get a comment. Those about operators get one only if Airflow has loaded the original.
KEPT_IF_LOADED = frozenset(IGNORABLE_ERRORS.keys() - _NOT_AS_IT_WAS)
KEPT_IF_ONLY_READ = KEPT_IF_LOADED - _ABOUT_OPERATORS


def refusals(compilation: Compilation, new_files: Container[str]) -> list[Diagnostic]:
    """Returns the errors, without those in the new files that will get an `ignore` comment."""
    return [error for error in compilation.errors if not (error.code in KEPT_IF_LOADED and error.path in new_files)]


def lint_and_ignore(written: list[Path], out: Path, airflow: int | None, codes: Container[str]) -> list[Diagnostic]:
    """Returns what a build says about the new files, which is better shown now than at the first build.

    An error with one of these codes gets an `ignore` comment in its file, and is returned as a warning.
    """
    comments: dict[str, dict[int, set[str]]] = {path.as_posix(): {} for path in written}
    diagnostics = []
    for diagnostic in compile_project(out, airflow=airflow).diagnostics if written else ():
        if diagnostic.path not in comments:
            continue
        # Inside a long text or a `$file`, a comment would become part of the command.
        place = places_for_comment(diagnostic)[-1]
        if diagnostic.code in codes and place.source.path in comments:
            comments[place.source.path].setdefault(place.line, set()).add(diagnostic.code)
            message = f"as in the original, {diagnostic.message}"
            advice = f"{diagnostic.help}\nthen remove the comment {ignore_comment(diagnostic.code)}".lstrip()
            diagnostic = replace(diagnostic, code="kept-as-it-was", message=message, help=advice)
        diagnostics.append(diagnostic)
    for path, by_line in comments.items():
        if by_line:
            lines = Path(path).read_text(encoding="utf-8").split("\n")
            for number, line_codes in by_line.items():
                lines[number - 1] += f" {ignore_comment(*sorted(line_codes))}"
            Path(path).write_text("\n".join(lines), encoding="utf-8")
    return diagnostics


def report_new_reds(graph: Sequence[PlainTask], span_of: Callable[[str], Span], report: Report) -> None:
    """Reports each task whose failure could leave a run successful. In a spec, it fails the run."""
    for failure in green_failures(graph):
        message = f"a run in which {quoted(failure.task)} failed could end green, and now ends red"
        advice = "if its failure is expected, add allow_failure: true to it in the spec"
        report.add(span_of(failure.task), "not-carried-over", message, advice)
