"""Sorts a project's YAML files into settings, defaults, templates and workflows, and expands each workflow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from dagspec.diagnostics import Member, Mistake, Note, Report, Source, quoted
from dagspec.language.expand import Expander, has_broken_part
from dagspec.language.source.comments import report_cut_values
from dagspec.language.source.folder import Folder, is_yaml
from dagspec.language.source.loops import LoopMember, members_of
from dagspec.language.source.merge import merge, without_anchor_keys
from dagspec.language.source.node import Broken, Node
from dagspec.language.source.references import Bindings, Size, Substituter
from dagspec.language.source.yaml_reader import read_documents
from dagspec.language.spec.misreads import report_split_members
from dagspec.language.spec.model import ParseContext
from dagspec.language.spec.template import TemplateSpec

_TEMPLATES = "_templates/"
_REPLACED_WHOLE = ("schedule", "for_each", "enabled")


class Document(NamedTuple):
    """Holds one workflow's expanded YAML, the name of the file that it is in, and its name in a `for_each`."""

    file: str
    node: Node
    member: str = ""
    # For a member: expands it once more, so that a caller need not keep thousands of them in memory.
    again: Callable[[], Document] | None = None


class _Templates(Mapping[str, "Node | None"]):
    """Gives the templates that one spec can see by their names, and records each as an input when it is used."""

    def __init__(self, files: Mapping[str, str], read: Mapping[str, Node | None], folder: Folder) -> None:
        self._files, self._read, self._folder = files, read, folder

    def __getitem__(self, name: str) -> Node | None:
        self._folder.use("content", self._files[name])
        return self._read[self._files[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


class Documents:
    """Reads the files that a project's specs share, and expands a spec with them on request.

    `all_read` is false if one of the shared files cannot be read.
    """

    def __init__(self, folder: Folder, report: Report) -> None:
        self._folder = folder
        self.all_read = True
        self.spec_files: list[str] = []
        # The settings, the defaults and the templates, by their files' names, and those names without their suffixes.
        self._shared: dict[str, Node | None] = {}
        self._files_by_stem: dict[str, str] = {}
        # By folder, and then by name, the file of each template.
        self._templates: dict[str, dict[str, str]] = {}
        for name in folder.files:
            if is_yaml(name):
                self._classify(name, report)

    def settings(self) -> Node | None:
        return self._shared_file("dagspec")

    def workflows_in(self, file: str, variables: Node, report: Report) -> Iterator[Document]:
        """Yields each workflow of a spec with its defaults, templates, loops and references worked in.

        One that cannot be read has a broken node.
        """
        documents = self._read(file, report)
        if documents is None:
            yield Document(file, Node.whole_file(self._folder.span(file), Broken))
        for written in documents or ():
            yield from self._workflows_in(written, file, {"vars": variables}, report)

    def templates_for(self, file: str) -> Mapping[str, Node | None]:
        """Returns the templates that a file can use, by their names. One that cannot be read is None."""
        return self._templates_in(_folders_of(file))

    def inputs_of(self, source: Source) -> Node | None:
        """Returns the `inputs` that a file declares, if it is a template."""
        templates = self.templates_for(self._folder.name_of(source)).values()
        return next((node.get("inputs") for node in templates if node and node.source.path == source.path), None)

    def _shared_file(self, stem: str) -> Node | None:
        if name := self._files_by_stem.get(stem):
            self._folder.use("content", name)
        return self._shared.get(name or "")

    def _workflows_in(self, written: Node, file: str, bindings: Bindings, report: Report) -> Iterator[Document]:
        """Yields the one workflow of a YAML document, or one for each member of its `for_each`."""
        folders = _folders_of(file)
        merged = self._with_defaults(written, folders)
        if not (for_each := merged.get("for_each")):
            yield Document(file, self._expanded(merged, folders, bindings, Size(), report))
            return
        members = self._members_of(merged, bindings, report)
        if not members:
            yield Document(file, merged.broken())

        def expanded(name: str, size: Size, report: Report) -> Document:
            member = members[name]
            source = replace(written.source, member=Member(name, member.name.span, for_each.key_span, len(members)))
            own = self._with_defaults(written.read_from(source), folders)
            # Were all the members left in each, a spec would grow with the square of their number.
            body = own.value | {"for_each": member.name.with_value(name).under(for_each.key)}
            node = self._expanded(own.with_value(body), folders, member.bindings, size, report)
            return Document(file, node, name, again=lambda: expanded(name, Size(len(members)), Report()))

        for name in members:
            yield expanded(name, size := Size(len(members)), report)
            if size.is_exceeded:
                return

    def _members_of(self, document: Node, bindings: Bindings, report: Report) -> dict[str, LoopMember]:
        """Returns the members of a workflow's `for_each`, or none after a mistake."""
        loop = document.with_value({key: node for key, node in document.value.items() if key in {"for_each", "as"}})
        try:
            loop = Substituter(self._folder, report).substitute(loop, bindings)
            report_split_members(loop.value["for_each"], report)
            return {} if has_broken_part(loop) else members_of(loop.value["for_each"], loop.get("as"), bindings)
        except Mistake as mistake:
            report.record(mistake)
            return {}

    def _classify(self, name: str, report: Report) -> None:
        """Reads a settings, defaults or template file now, and notes a workflow file for later."""
        stem = name.rsplit(".", 1)[0]
        folder, in_templates, template = f"/{stem}".partition(f"/{_TEMPLATES}")
        if kind_of_file(name) == "workflow" and not f"/{stem}".endswith("/_defaults"):
            self.spec_files.append(name)
        elif self._files_by_stem.setdefault(stem, name) != name:
            message = f"{quoted(self._files_by_stem[stem])} already exists"
            report.add(self._folder.span(name), "duplicate-id", message, "keep one of the two files")
        else:
            self._shared[name] = self._read_single_mapping(name, bool(in_templates), report)
            if in_templates:
                self._templates.setdefault(folder.lstrip("/"), {})[template] = name

    def _read(self, name: str, report: Report) -> list[Node] | None:
        """Returns a file's documents without their `x-` keys, or None if the file cannot be read."""
        try:
            documents = read_documents(self._folder.read(name), report)
        except Mistake as mistake:
            report.record(mistake)
            documents = None
        if documents is None:
            return None
        report_cut_values(documents, report)
        return [without_anchor_keys(document) for document in documents]

    def _read_single_mapping(self, name: str, is_template: bool, report: Report) -> Node | None:
        """Returns the one mapping of a settings, defaults or template file.

        An empty file gives None. A file with a mistake gives a broken node, or None if it is a template.
        """
        documents, unread = self._read(name, report), Node.whole_file(self._folder.span(name), Broken)
        if documents is None:
            self.all_read = False
        elif len(documents) > 1:
            report.add(documents[1].span, "yaml-syntax", f"{quoted(name)} must hold one YAML document")
        elif documents and not isinstance(documents[0].value, dict):
            report.add(documents[0].span, "wrong-type", f"'{name}' must be a mapping, but is {documents[0].describe()}")
        elif is_template:
            context, document = ParseContext(report), documents[0] if documents else unread.with_value({})
            context.attempt(TemplateSpec.read, document)
            return None if context.refused else document
        else:
            return documents[0] if documents else None
        return None if is_template else unread

    def _with_defaults(self, document: Node, folders: list[str]) -> Node:
        """Returns the document laid over the defaults files of its folders. The nearer file wins."""
        merged = document
        for folder in reversed(folders):
            if defaults := self._shared_file(f"{folder}/_defaults".lstrip("/")):
                if defaults.value is Broken:
                    return defaults
                used = Note(document.span, "these defaults apply to this workflow")
                merged = merge(defaults.reached_by(used), merged, _REPLACED_WHOLE)
        return merged

    def _expanded(self, node: Node, folders: list[str], bindings: Bindings, size: Size, report: Report) -> Node:
        expander = Expander(Substituter(self._folder, report, size), self._templates_in(folders), report)
        return expander.workflow(node, bindings)

    def _templates_in(self, folders: list[str]) -> _Templates:
        files = {name: file for folder in folders for name, file in self._templates.get(folder, {}).items()}
        return _Templates(files, self._shared, self._folder)


def _folders_of(name: str) -> list[str]:
    """Returns the folders around a file, from the specs folder down to the file's own."""
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]


def kind_of_file(name: str) -> str:
    """Tells what a YAML file holds: "settings", a "template", or the keys of a "workflow"."""
    if f"/{_TEMPLATES}" in f"/{name}":
        return "template"
    return "settings" if name.rsplit(".", 1)[0] == "dagspec" else "workflow"
