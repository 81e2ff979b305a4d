"""Runs the compiler's stages in order. This is the library's entry point.

| Stage            | Takes              | Gives                                                    |
|------------------|--------------------|----------------------------------------------------------|
| `load_project`   | the specs' files   | a `Project`: validated specs with their names resolved   |
| `plan_waits`     | that               | for each wait, the task and the runs that it senses      |
| `lower_project`  | both               | a `LoweredProject`: each DAG's Airflow tasks and edges   |
| `run_lint_rules` | that               | only diagnostics                                         |
| `emit_files`     | the DAGs           | the output folder's bytes, once `files` is asked for     |

Each stage adds its diagnostics to one `Report`, and carries on without the parts that it had to refuse.
"""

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
from dagspec.language.source.folder import DiskFolder, MemoryFolder
from dagspec.support.caches import caching
from dagspec.targets.versions import target_for


@dataclass(frozen=True)
class Compilation:
    """What compiling a project gave. `diagnostics`, `ok` and `files` are public; the rest is for the commands."""

    diagnostics: tuple[Diagnostic, ...]
    lowered: LoweredProject
    # The output folder that the project's settings name.
    out: Path

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]

    @property
    def ok(self) -> bool:
        """Tells whether the specs build, which they do in spite of warnings."""
        return not self.errors

    @cached_property
    def files(self) -> Mapping[str, bytes]:
        """Gives the output folder's content by relative path. It is empty if there is an error."""
        project = self.lowered.project
        with caching(), _without_collection():
            return emit_files(self.lowered.dags, project.code, project.target) if self.ok else {}


def compile_project(
    specs: str | os.PathLike[str] | Mapping[str, str | bytes],
    *,
    airflow: int | str | None = None,
    env: str | None = None,
) -> Compilation:
    """Compiles a specs folder, given by its path or as each file's content by relative path.

    `airflow` is 2, 3, or a minor version as text, such as "2.10". It writes nothing,
    and mistakes in the specs come back as diagnostics.
    """
    target = None if airflow is None else target_for(airflow)
    report = Report()
    root = Path() if isinstance(specs, Mapping) else Path(specs)
    folder = MemoryFolder(specs) if isinstance(specs, Mapping) else DiskFolder(root, report)
    with caching(), _without_collection():
        project = load_project(folder, target, env, report)
        plans = plan_waits(project, report)
        lowered = lower_project(project, plans, report)
        run_lint_rules(lowered, report)
    diagnostics = tuple(found for found in report.diagnostics() if not is_silenced(found, project.settings.ignore))
    return Compilation(diagnostics, lowered, Path(os.path.normpath(root / project.settings.out)))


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
