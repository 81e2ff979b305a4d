"""Reads dag-factory's files as dag-factory does: with its YAML tags, its `default` key and its `defaults.yml` files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dagspec.diagnostics import Mistake, Note, Report, Source, Span, quoted
from dagspec.language.source.folder import DiskFolder
from dagspec.language.source.node import Node
from dagspec.language.source.yaml_reader import NodeReader, read_documents
from dagspec.tools.importers.dag_factory.finding import folders_down_to, yaml_files
from dagspec.tools.importers.dag_factory.values import PythonName, scalar

_NOT_DAGS = ("default", "task_groups")
# Of the two in one folder, only the first applies.
_DEFAULTS_FILES = ("defaults.yml", "defaults.yaml")
_TAG_PREFIX = "tag:yaml.org,2002:"
_PYTHON_NAME_TAG = f"{_TAG_PREFIX}python/name:"
_CONDITION_TAGS = {"!and": "__and__", "!or": "__or__"}
_TEXT_TAGS = ("str", "python/str", "python/unicode")
# These tags do not change how a value is read.
_PLAIN_TAGS = ("int", "float", "bool", "null", "timestamp", "seq", "map", "python/tuple", "python/list", "python/dict")


class FactoryDag(NamedTuple):
    """One DAG of a dag-factory file, with all its defaults merged into its node."""

    id: str
    node: Node


def factory_dags(path: Path, syntax: str, report: Report) -> list[FactoryDag]:
    """Returns the DAGs of a file or a folder. `syntax` is that of `.airflowignore`: "glob" or "regexp"."""
    reader = _FileReader(path, report)
    dags: dict[str, FactoryDag] = {}
    for file in yaml_files(path, syntax, report):
        try:
            in_file = reader.dags_in(file)
        except Mistake as mistake:
            report.record(mistake)
            continue
        for dag in in_file:
            if (earlier := dags.get(dag.id)) and _has_tasks(earlier.node):
                message = f"this {quoted(dag.id)} is left out: dag-factory reads another DAG of that id later"
                notes = (Note(dag.node.key_span, "this one takes its place"),)
                report.add(earlier.node.key_span, "not-carried-over", message, notes=notes)
            dags[dag.id] = dag
    return [dag for dag in dags.values() if _has_tasks(dag.node)]


class _FileReader:
    """Reads the files under one path, each only once."""

    def __init__(self, path: Path, report: Report) -> None:
        self._report = report
        *self._above, self._top = folders_down_to(path)
        self._documents: dict[Path, Node | None] = {}

    def dags_in(self, file: Path) -> list[FactoryDag]:
        """Returns all that the loader takes for a DAG, even without tasks, as that too replaces an earlier DAG."""
        document = self._read(file)
        # The loader looks for DAGs in a defaults file too, but what it usually finds there are settings.
        if not document or (file.name in _DEFAULTS_FILES and not any(_has_tasks(node) for node in document.children())):
            return []
        entries = {name: node for name, node in document.value.items() if name not in _NOT_DAGS}
        folders = list(self._defaults_for(file))
        if groups := document.get("task_groups"):
            message = "top-level 'task_groups' belong to no DAG, and are left out"
            self._report.add(groups.key_span, "not-carried-over", message)
        dags = [
            FactoryDag(name, _with_defaults(node, document.get("default"), folders))
            for name, node in entries.items()
            if isinstance(node.value, dict)
        ]
        with_tasks = {dag.id for dag in dags if _has_tasks(dag.node)}
        stray = next((node for node in entries.values() if not isinstance(node.value, dict)), None)
        if stray and with_tasks:
            message = f"dag-factory loads no DAG of this file, since it expects one here and finds {stray.describe()}"
            raise Mistake(stray.key_span, "import-failed", message, "remove this key if the file's DAGs should run")
        for name in entries.keys() - with_tasks:
            message = f"{quoted(name)} has no tasks, so it is not taken for a DAG"
            self._report.add(entries[name].key_span, "not-carried-over", message)
        return [] if stray else dags

    def _defaults_for(self, file: Path) -> Iterator[Node]:
        """Yields the contents of the defaults files that apply to a file, outermost first."""
        inside = [self._top / folder for folder in reversed(file.relative_to(self._top).parents)]
        for folder in (*self._above, *inside):
            present = [folder / name for name in _DEFAULTS_FILES if os.path.exists(folder / name)]  # noqa: PTH110 - never raises
            if present[1:]:
                message = f"this file is left out: dag-factory takes only the {present[0].name} beside it"
                self._report.add(_whole(present[1]), "not-carried-over", message)
            if not present:
                continue
            if not (defaults := self._read(present[0])):
                message = f"this file is not imported, since its defaults in {present[0].as_posix()} cannot be read"
                raise Mistake(_whole(file), "import-failed", message)
            yield defaults

    def _read(self, file: Path) -> Node | None:
        """Returns a file's mapping, or None if it has a mistake, which is reported."""
        if file not in self._documents:
            try:
                self._documents[file] = self._parse(file)
            except Mistake as mistake:
                self._report.record(mistake)
                self._documents[file] = None
        return self._documents[file]

    def _parse(self, file: Path) -> Node | None:
        source = DiskFolder(file.parent, self._report).read(file.name)
        documents = read_documents(source, self._report, _TagReader)
        if documents is None:
            return None
        if documents and (len(documents) > 1 or not isinstance(documents[0].value, dict)):
            raise Mistake(documents[-1].span, "import-failed", "a dag-factory file is one mapping of DAG ids")
        return documents[0] if documents else Node.whole_file(Span(source), {})


def _whole(file: Path) -> Span:
    return Span(Source(file.as_posix()))


def _has_tasks(dag: Node) -> bool:
    return bool((tasks := dag.get("tasks")) and tasks.value)


def _with_defaults(dag: Node, default: Node | None, folders: Sequence[Node]) -> Node:
    """Merges a DAG with its file's `default` and with `folders`, the defaults files' contents, outermost first."""
    of_folders = {key: node for folder in folders for key, node in folder.value.items() if key != "default_args"}
    if tags := [tag for folder in folders for tag in _dag_tags(folder)]:
        by_text = {tag.text: tag for tag in tags}
        of_folders["tags"] = of_folders["tags"].with_value([by_text[text] for text in sorted(by_text)])
    of_file = _entries(default)
    if layers := [node for layer in (*folders, default) if layer and (node := layer.get("default_args"))]:
        # Among defaults, a nearer argument replaces a farther one whole: no entry of the farther `env` is left.
        arguments = {name: node for layer in layers for name, node in _entries(layer).items()}
        of_file["default_args"] = layers[-1].with_value(arguments)
    # The folders' keys count as the DAG's own, so they win over the file's `default`.
    return _filled_in(dag.with_value(of_folders | dag.value), dag.with_value(of_file))


def _filled_in(own: Node, default: Node) -> Node:
    """Returns `own` with the entries that only `default` has, at every depth."""
    if not (_is_mapping(own) and _is_mapping(default)):
        return own
    merged = dict(default.value)
    for key, node in own.value.items():
        merged[key] = _filled_in(node, merged[key]) if key in merged else node
    return own.with_value(merged)


def _is_mapping(node: Node) -> bool:
    """Tells whether dag-factory merges this as a mapping. One with `__type__` or `__and__` is an object by then."""
    if kind := node.get("__type__"):
        return kind.text == "builtins.dict"
    return isinstance(node.value, dict) and node.value.keys().isdisjoint({"__and__", "__or__"})


def _entries(node: Node | None) -> dict[str, Node]:
    if node is None or node.value is None:
        return {}
    if not isinstance(node.value, dict):
        message = f"{quoted((node.key or node).text)} must be a mapping, but is {node.describe()}"
        raise Mistake(node.span, "import-failed", message)
    return dict(node.value)


def _dag_tags(folder: Node) -> list[Node]:
    if not (tags := folder.get("tags")):
        return []
    items = tags.at("items") if tags.get("__type__") else tags
    if not isinstance(items.value, list) or not all(item.is_scalar for item in items.value):
        raise Mistake(tags.span, "import-failed", "the 'tags' of a defaults file must be a list of texts")
    return items.value


class _TagReader(NodeReader):
    """Reads dag-factory's tags, such as `!join` and `!!python/name:`, into plain nodes that mean the same."""

    def node(self, event: Any, depth: int) -> Node:
        tag = getattr(event, "tag", None)
        if tag:
            event.tag = None
        written = super().node(event, depth)
        node = _untagged(tag, written) if tag else written
        if parts := node.get("__join__"):
            node = _joined(parts, node)
        if node is not written and getattr(event, "anchor", None):
            self.anchors[event.anchor] = node
        return node


def _untagged(tag: str, node: Node) -> Node:
    if tag == "!join":
        return _joined(node, node)
    if tag in _CONDITION_TAGS and isinstance(node.value, list):
        return node.with_value({_CONDITION_TAGS[tag]: node})
    if tag.startswith(_PYTHON_NAME_TAG):
        return _text(PythonName(tag.removeprefix(_PYTHON_NAME_TAG)), node)
    if tag.removeprefix(_TAG_PREFIX) in _TEXT_TAGS and (node.is_scalar or node.value is None):
        return _text(node.plain if node.plain is not None else node.value, node)
    if tag.removeprefix(_TAG_PREFIX) in _PLAIN_TAGS:
        return Node(node.value, node.source, node.start, node.end, node.text) if node.is_scalar else node
    raise Mistake(
        node.span, "yaml-tag", f"dag-factory has no tag {quoted(tag.replace(_TAG_PREFIX, '!!'))} for such a value"
    )


def _joined(parts: Node, place: Node) -> Node:
    if not isinstance(parts.value, list) or any(isinstance(part.value, (list, dict)) for part in parts.value):
        raise Mistake(parts.span, "import-failed", "a join takes a list of texts")
    return _text("".join(str(scalar(part)) for part in parts.value), place)


def _text(text: str, place: Node) -> Node:
    return Node(text, place.source, place.start, place.end)
