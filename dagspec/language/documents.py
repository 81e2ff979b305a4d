"""Sorts a project's YAML files by role, and gives each workflow's document with everything worked in."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from dagspec.diagnostics import Mistake, Note, Report, quoted
from dagspec.language.expand import Expander, validate_template
from dagspec.language.source.comments import report_cut_values
from dagspec.language.source.folder import YAML_SUFFIXES, Folder
from dagspec.language.source.inputs import entries_of
from dagspec.language.source.merge import merge, without_anchor_keys
from dagspec.language.source.node import Broken, Node
from dagspec.language.source.references import Substituter
from dagspec.language.source.yaml_reader import read_documents

_TEMPLATES = "_templates/"
_REPLACED_WHOLE = ("schedule",)


class Document(NamedTuple):
    file: str
    node: Node


class Documents:
    def __init__(self, folder: Folder, report: Report) -> None:
        self._folder = folder
        self._report = report
        self.files = list(folder.files())
        self.all_read = True
        self.settings: Node | None = None
        self._workflow_files: list[str] = []
        self._defaults: dict[str, Node | None] = {}
        self._templates: dict[str, dict[str, Node | None]] = {}
        self._role_files: dict[str, str] = {}
        for name in self.files:
            if name.lower().endswith(YAML_SUFFIXES):
                self._sort(name)

    def workflows(self, variables: Node) -> Iterator[Document]:
        for name in self._workflow_files:
            folders = _folders_of(name)
            for document in self._read(name) or ():
                node = self._expanded(self._with_defaults(document, folders), folders, variables)
                if node.value is Broken:
                    self.all_read = False
                else:
                    yield Document(name, node)

    def _sort(self, name: str) -> None:
        role = name.rsplit(".", 1)[0]
        folder, in_templates, template = f"/{role}".partition(f"/{_TEMPLATES}")
        if not in_templates and role != "dagspec" and PurePosixPath(role).name != "_defaults":
            self._workflow_files.append(name)
        elif self._role_files.setdefault(role, name) != name:
            message = f"{quoted(self._role_files[role])} already exists"
            self._report.add(self._folder.span(name), "duplicate-id", message, "keep one of the two files")
        elif in_templates:
            self._templates.setdefault(folder.lstrip("/"), {})[template] = self._read_one(name, is_template=True)
        elif role == "dagspec":
            self.settings = self._read_one(name)
        else:
            self._defaults[role.rpartition("/")[0]] = self._read_one(name)

    def _read(self, name: str) -> list[Node] | None:
        try:
            documents = read_documents(self._folder.read(name), self._report)
        except Mistake as mistake:
            self._report.record(mistake)
            documents = None
        self.all_read &= documents is not None
        report_cut_values(documents or [], self._report)
        return documents and [without_anchor_keys(document) for document in documents]

    def _read_one(self, name: str, is_template: bool = False) -> Node | None:
        """The file's one mapping: None if it is empty, a broken node if it is at fault."""
        documents = self._read(name)
        try:
            if documents and len(documents) > 1:
                raise Mistake(documents[1].span, "yaml-syntax", f"{quoted(name)} must hold one YAML document")
            if documents:
                entries_of(documents[0], name)
                if is_template:
                    validate_template(documents[0])
                return documents[0]
            if is_template and documents is not None:
                raise Mistake(self._folder.span(name), "missing-key", "a template needs 'tasks'")
        except Mistake as mistake:
            self._report.record(mistake)
            documents = None
        return None if is_template or documents is not None else Node.whole_file(self._folder.span(name), Broken)

    def _with_defaults(self, document: Node, folders: list[str]) -> Node:
        merged = document
        for folder in reversed(folders):
            if defaults := self._defaults.get(folder):
                if defaults.value is Broken:
                    return defaults
                used = Note(document.span, "these defaults apply to this workflow")
                merged = merge(defaults.reached_by(used), merged, _REPLACED_WHOLE)
        return merged

    def _expanded(self, node: Node, folders: list[str], variables: Node) -> Node:
        templates = {name: found for folder in folders for name, found in self._templates.get(folder, {}).items()}
        expander = Expander(Substituter(self._folder, self._report), templates, self._report)
        return expander.workflow(node, {"vars": variables})


def _folders_of(name: str) -> list[str]:
    """From the specs folder down to the file's own."""
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]
