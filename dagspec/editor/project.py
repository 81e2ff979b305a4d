"""Holds one specs folder together with the unsaved texts of an editor."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from dagspec.compiler import Compilation, Workspace
from dagspec.compiler.resolve.python_syntax import parse_module
from dagspec.diagnostics import Diagnostic, Mistake, Report, Source
from dagspec.editor.references import Reference, references_in
from dagspec.language.source.folder import YAML_SUFFIXES, as_bytes, decode, is_yaml
from dagspec.language.source.yaml_reader import read_documents


def specs_folder_of(file: Path) -> Path | None:
    """Returns the folder of the project that a file is in, or None for a file that has nothing to do with dagspec."""
    # A CI workflow may be named dagspec.yml too.
    folders = [folder for folder in file.parents if folder.parent.name != ".github"]
    with_settings = (folder for folder in folders for suffix in YAML_SUFFIXES if (folder / f"dagspec{suffix}").exists())
    return next(with_settings, None) or next((folder for folder in folders if folder.name == "specs"), None)


class OpenProject:
    """Compiles the project as the editor has it. Files go by their names inside the folder.

    While a file has a syntax error, the compiler goes on seeing its last text without one. So other files stay quiet.
    """

    def __init__(self, folder: Path, airflow: str | None, env: str | None) -> None:
        self.folder, self._airflow, self.env = folder, airflow, env
        self._workspace = Workspace(folder, airflow=airflow, env=env)
        # The open files: as they are now, and as the compiler sees them.
        self.sources: dict[str, Source] = {}
        self._compiled_texts: dict[str, str] = {}
        self.syntax_errors: dict[str, tuple[Diagnostic, ...]] = {}
        self._compilation: Compilation | None = None
        self._references: list[Reference] | None = None
        self._is_stale = True

    def edit(self, name: str, text: str) -> None:
        path = (self.folder / name).as_posix()
        self.sources[name], errors = _read(text, path)
        self.syntax_errors.pop(name, None)
        if errors:
            self.syntax_errors[name] = errors
        if not (errors and (name in self._compiled_texts or Path(path).exists())):
            self._compiled_texts[name] = text
            self._workspace.edit(name, text)
            self._is_stale = True

    def close(self, name: str) -> None:
        for by_name in (self.sources, self._compiled_texts, self.syntax_errors):
            by_name.pop(name, None)
        self._workspace.revert(name)
        self._is_stale = True

    def notice_change_on_disk(self) -> None:
        self._is_stale = True

    @property
    def compilation(self) -> Compilation:
        if self._is_stale or not self._compilation:
            self._compilation, self._references, self._is_stale = self._workspace.check(), None, False
        return self._compilation

    @property
    def references(self) -> list[Reference]:
        compilation = self.compilation
        if self._references is None:
            self._references = references_in(compilation)
        return self._references

    @property
    def last_compilation(self) -> Compilation:
        """Gives the last result without compiling again, so it may lack the last few keystrokes."""
        return self._compilation or self.compilation

    def diagnostics(self) -> dict[str, list[Diagnostic]]:
        """Returns the diagnostics by file. A file with a syntax error has only that."""
        by_name: dict[str, list[Diagnostic]] = {}
        for diagnostic in self.compilation.diagnostics:
            if diagnostic.path != self.folder.as_posix():
                by_name.setdefault(self.compilation.name_of(diagnostic.span.source), []).append(diagnostic)
        return by_name | {name: list(errors) for name, errors in self.syntax_errors.items()}

    def compile_with(self, env: str | None, texts: Mapping[str, bytes]) -> Compilation:
        """Compiles the project for any environment and with some files changed, and keeps nothing of that."""
        workspace = Workspace(self.folder, airflow=self._airflow, env=env)
        for name in {*self._compiled_texts, *texts}:
            workspace.edit(name, texts.get(name) or self._compiled_texts[name])
        return workspace.check()


def _read(text: str, path: str) -> tuple[Source, tuple[Diagnostic, ...]]:
    """Returns the text as the compiler would read it, and the errors that keep it from being read at all."""
    source, report = Source(path), Report()
    try:
        source = decode(as_bytes(text), path)
        if path.endswith(".py"):
            parse_module(source)
        elif is_yaml(path) and read_documents(source, report) is None:
            return source, report.diagnostics()
    except Mistake as mistake:
        return source, (mistake.diagnostic,)
    return source, ()
