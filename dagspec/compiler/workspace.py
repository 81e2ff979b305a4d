"""Provides the two ways into the compiler: `compile_project` for one look, and a `Workspace` for many."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dagspec.compiler.build.build import Build
from dagspec.compiler.build.cache import Cache, cache_file, load_records, save_records
from dagspec.compiler.build.parallel import fill_cache
from dagspec.compiler.build.spec_files import CompiledSpec, SpecFiles
from dagspec.compiler.build.specs import Specs
from dagspec.compiler.lower.project import LoweredProject, LoweredWorkflow
from dagspec.compiler.resolve.settings import SharedFiles, read_shared_files
from dagspec.diagnostics import Diagnostic, Report, Source
from dagspec.language.source.folder import DiskFolder, MemoryFolder, as_bytes, name_inside
from dagspec.language.spec.project_settings import ProjectSettings
from dagspec.support.caches import caching
from dagspec.support.progress import Progress, no_progress
from dagspec.targets.catalog.lookup import Catalog
from dagspec.targets.versions import target_for

SpecsFolder = str | os.PathLike[str] | Mapping[str, str | bytes]


@dataclass(frozen=True)
class Compilation:
    """What compiling a project gave. `diagnostics`, `ok` and `files` are public; the rest is for the commands."""

    diagnostics: tuple[Diagnostic, ...]
    # The output folder that the project's settings name.
    out: Path
    _build: Build = field(repr=False)

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]

    @property
    def ok(self) -> bool:
        """Tells whether the specs build, which they do in spite of warnings."""
        return not self.errors

    @property
    def dag_ids(self) -> list[str]:
        return list(self._build.specs.summaries)

    @property
    def settings(self) -> ProjectSettings:
        return self._build.shared.settings

    @property
    def specs(self) -> Specs:
        """Gives the workflows and their interfaces one at a time, where `lowered` would make all the DAGs."""
        return self._build.specs

    @property
    def shared(self) -> SharedFiles:
        return self._build.shared

    @property
    def catalog(self) -> Catalog:
        return self._build.catalog

    def name_of(self, source: Source) -> str:
        """Returns a file's path inside the specs folder."""
        return self._build.shared.folder.name_of(source)

    def lowered_workflow(self, dag_id: str) -> LoweredWorkflow:
        with _compiling():
            return self._build.lower(dag_id)

    @cached_property
    def files(self) -> Mapping[str, bytes]:
        """Gives the output folder's content by relative path. It is empty if there is an error."""
        with _compiling():
            return self._build.files() if self.ok else {}

    @cached_property
    def lowered(self) -> LoweredProject:
        with _compiling():
            return self._build.lowered_project


class Workspace:
    """Holds one project across edits. Each `check` looks at the files anew, and redoes only what a change reaches.

    With `cache_on_disk`, the first check begins with what the last workspace on this folder has found. With several
    `processes` a check may fork, which a program that has threads must not do.
    """

    def __init__(
        self,
        specs: SpecsFolder,
        *,
        airflow: int | str | None = None,
        env: str | None = None,
        cache_on_disk: bool = False,
        processes: int = 1,
    ) -> None:
        self._specs = specs if isinstance(specs, Mapping) else Path(specs)
        self._target, self._env = None if airflow is None else target_for(airflow), env
        self._processes = processes
        self._edits: dict[str, bytes | None] = {}
        self._file = cache_file(self._specs, airflow, env) if cache_on_disk and isinstance(self._specs, Path) else None
        self._records: dict[str, Any] = load_records(self._file) if self._file else {}
        # The specs that the last check had in memory, and the key of the shared files that they were compiled with.
        self._compiled: dict[str, CompiledSpec] = {}
        self._shared_key = ""

    def edit(self, path: str, content: str | bytes | None) -> None:
        """Lays a text over a file of the specs folder, or with None hides the file. It writes nothing."""
        self._edits[name_inside(path)] = None if content is None else as_bytes(content)

    def revert(self, path: str) -> None:
        """Lets the file count as it is stored again."""
        self._edits.pop(name_inside(path), None)

    def check(self, *, emit: bool = False, keep_dags: bool = False, progress: Progress = no_progress) -> Compilation:
        """Compiles the project. The flags only save time: `emit` if `files` will be read, `keep_dags` if `lowered`."""
        report, cache, specs = Report(), Cache(self._records), self._specs
        folder = DiskFolder(specs, report, self._edits) if isinstance(specs, Path) else MemoryFolder(specs, self._edits)
        with _compiling():
            shared = read_shared_files(folder, self._target, self._env, report)
            files = SpecFiles(shared, cache, self._compiled if shared.key == self._shared_key else {})
            if self._processes > 1 and not report.has_errors:
                fill_cache(files, self._processes, emit, progress)
            build = Build(files, report, progress)
            diagnostics = build.check(emit=emit, keep_dags=keep_dags)
        self._records, self._compiled, self._shared_key = cache.used, files.compiled, shared.key
        if self._file and cache.has_changed:
            save_records(cache.used, self._file)
        root = specs if isinstance(specs, Path) else Path()
        return Compilation(diagnostics, Path(os.path.normpath(root / shared.settings.out)), build)


def compile_project(specs: SpecsFolder, *, airflow: int | str | None = None, env: str | None = None) -> Compilation:
    """Compiles a specs folder, given by its path or as each file's content by relative path.

    `airflow` is 2, 3, or a minor version as text, such as "2.10". It writes nothing,
    and mistakes in the specs come back as diagnostics.
    """
    return Workspace(specs, airflow=airflow, env=env).check(keep_dags=True)


@contextmanager
def _compiling() -> Iterator[None]:
    """Stops the garbage collector: a build keeps most of its many small objects, so collecting would only cost.

    What a build drops must therefore have no reference cycle, such as a nested function that calls itself.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with caching():
            yield
    finally:
        if was_enabled:
            gc.enable()
