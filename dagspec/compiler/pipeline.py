"""The whole pipeline, and the library's entry point."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dagspec.compiler.emit.files import emit_files
from dagspec.compiler.lower.project import LoweredProject, lower_project
from dagspec.compiler.resolve.load import load_project
from dagspec.compiler.rules import run_lint_rules
from dagspec.compiler.waits.plan import plan_waits
from dagspec.diagnostics import Diagnostic, Report
from dagspec.diagnostics.silence import is_silenced
from dagspec.language.source.folder import Folder
from dagspec.targets.versions import TARGETS


@dataclass(frozen=True)
class Compilation:
    """`diagnostics`, `ok` and `files` are public; the other fields are the commands' own."""

    diagnostics: tuple[Diagnostic, ...]
    lowered: LoweredProject
    out: Path

    @property
    def ok(self) -> bool:
        return all(found.severity != "error" for found in self.diagnostics)

    @cached_property
    def files(self) -> Mapping[str, bytes]:
        """The output folder's content by relative path; empty if there is an error."""
        project = self.lowered.project
        with _without_collection():
            return emit_files(self.lowered.dags, project.code, TARGETS[project.airflow]) if self.ok else {}


def compile_project(
    specs: str | os.PathLike[str], *, airflow: int | None = None, env: str | None = None
) -> Compilation:
    """Compiles a specs folder. It writes nothing, and mistakes in the specs come back as diagnostics."""
    if airflow is not None and airflow not in TARGETS:
        raise ValueError(f"airflow must be 2 or 3, not {airflow!r}")
    report = Report()
    with _without_collection():
        project = load_project(Folder(Path(specs), report), airflow, env, report)
        plans = plan_waits(project, report)
        lowered = lower_project(project, plans, TARGETS[project.airflow].has_dateless_runs, report)
        run_lint_rules(lowered, report)
    diagnostics = tuple(found for found in report.diagnostics() if not is_silenced(found, project.settings.ignore))
    return Compilation(diagnostics, lowered, Path(os.path.normpath(Path(specs) / project.settings.out)))


@contextmanager
def _without_collection() -> Iterator[None]:
    """A build makes many small objects and keeps them, so collecting would cost much and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
