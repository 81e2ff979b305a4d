"""Holds what the server knows of one editor: its open files, their projects, and the diagnostics that it shows."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from dagspec import __version__
from dagspec.diagnostics import Diagnostic, Edit, Source, Span
from dagspec.diagnostics.render import help_of
from dagspec.editor.positions import Positions
from dagspec.editor.project import OpenProject, specs_folder_of

# Keystrokes that follow each other within this time are checked together.
_PAUSE_SECONDS = 0.05


class OpenFile(NamedTuple):
    project: OpenProject
    name: str

    @property
    def source(self) -> Source:
        return self.project.sources[self.name]


class Session(LanguageServer):
    """The server for one editor. It checks a project shortly after each edit, and publishes the diagnostics."""

    def __init__(self) -> None:
        super().__init__("dagspec", __version__, types.TextDocumentSyncKind.Full)
        # The values of --airflow and --env.
        self.airflow: str | None = None
        self.env: str | None = None
        self._projects: dict[Path, OpenProject] = {}
        # By their URIs. A file that is in no project is not among them.
        self.files: dict[str, OpenFile] = {}
        # For each project, by URI: the version that was checked, and its diagnostics.
        self._shown: dict[Path, dict[str, tuple[int | None, list[types.Diagnostic]]]] = {}
        self._timers: dict[Path, asyncio.TimerHandle] = {}

    @property
    def positions(self) -> Positions:
        return Positions(self.workspace.position_codec)

    def take_text(self, uri: str, text: str) -> None:
        """Takes the new text of a file that was opened or changed."""
        path = Path(to_fs_path(uri) or "")
        if uri not in self.files and (folder := specs_folder_of(path)):
            if folder not in self._projects:
                self._projects[folder] = OpenProject(folder, self.airflow, self.env)
            self.files[uri] = OpenFile(self._projects[folder], path.relative_to(folder).as_posix())
        if file := self.files.get(uri):
            file.project.edit(file.name, text)
            self._check_soon(file.project)

    def close_file(self, uri: str) -> None:
        if file := self.files.pop(uri, None):
            file.project.close(file.name)
            self._check_soon(file.project)

    def notice_changes_on_disk(self, uris: Iterable[str]) -> None:
        paths = [Path(to_fs_path(uri) or "") for uri in uris]
        for project in self._projects.values():
            if any(path.is_relative_to(project.folder) for path in paths):
                project.notice_change_on_disk()
                self._check_soon(project)

    def _check_soon(self, project: OpenProject) -> None:
        if timer := self._timers.get(project.folder):
            timer.cancel()
        self._timers[project.folder] = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._publish, project)

    def _publish(self, project: OpenProject) -> None:
        """Sends what has changed. An edited file comes last, so whoever waits for it has all the others by then."""
        shown = self._shown.get(project.folder, {})
        found = {self.uri_of(project.folder / name): listed for name, listed in project.diagnostics().items()}
        versions = {
            uri: self.workspace.get_text_document(uri).version
            for uri, file in self.files.items()
            if file.project is project
        }
        now = {
            uri: (versions.get(uri), list(map(self.as_diagnostic, found.get(uri, ())))) for uri in (*found, *versions)
        }
        changed = [uri for uri in {**shown, **now} if shown.get(uri) != now.get(uri)]
        for uri in sorted(changed, key=lambda uri: versions.get(uri) != shown.get(uri, (None,))[0]):
            version, diagnostics = now.get(uri, (None, []))
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))
        self._shown[project.folder] = now

    def uri_of(self, path: Path) -> str:
        """Returns the URI by which the editor knows the file. Editors differ in what they escape."""
        known = (uri for uri, file in self.files.items() if file.project.folder / file.name == path)
        return next(known, None) or from_fs_path(str(path)) or ""

    def location_of(self, span: Span) -> types.Location:
        return types.Location(self.uri_of(Path(span.source.path)), self.positions.range_of(span))

    def as_diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        notes = [types.DiagnosticRelatedInformation(self.location_of(span), message) for span, message in found.notes]
        return types.Diagnostic(
            range=self.positions.range_of(found.span),
            message="\n".join(filter(None, [found.message, help_of(found)])),
            severity=types.DiagnosticSeverity[found.severity.title()],
            code=found.code,
            source="dagspec",
            related_information=notes or None,
        )

    def as_workspace_edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = {}
        for edit in edits:
            uri = self.uri_of(Path(edit.span.source.path))
            line_end = "\r\n" if "\r\n" in self.workspace.get_text_document(uri).source else "\n"
            change = self.positions.text_edit(edit._replace(text=edit.text.replace("\n", line_end)))
            changes.setdefault(uri, []).append(change)
        return types.WorkspaceEdit(changes=changes)
