"""Reads the DAGs in dag-factory's files, with the `default` key and the `defaults.yml` files worked in."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dagspec.diagnostics import Mistake, Report, quoted
from dagspec.language.source.folder import YAML_SUFFIXES, DiskFolder
from dagspec.language.source.merge import merge
from dagspec.language.source.node import Node
from dagspec.language.source.yaml_reader import read_documents
from dagspec.tools.importers.dag_factory.tags import TagReader

_DEFAULTS = ("defaults.yml", "defaults.yaml")
_NOT_DAGS = ("default", "task_groups")


class FactoryDag(NamedTuple):
    """One DAG of a dag-factory file, with all its defaults merged into its node."""

    id: str
    node: Node


def factory_dags(path: Path, report: Report) -> Iterator[FactoryDag]:
    """Yields the DAGs of a file, or of all the YAML files in a folder. A file that cannot be read is reported."""
    names = [path] if path.is_file() else [path / name for name in DiskFolder(path, report).files()]
    for file in names:
        if file == path or (file.suffix in YAML_SUFFIXES and file.name not in _DEFAULTS):
            try:
                yield from _dags_in(file, report)
            except Mistake as mistake:
                report.record(mistake)


def _read(file: Path, report: Report) -> Node | None:
    documents = read_documents(DiskFolder(file.parent, report).read(file.name), report, TagReader)
    if documents and (len(documents) > 1 or not isinstance(documents[0].value, dict)):
        raise Mistake(documents[-1].span, "import-failed", "a dag-factory file is one mapping of DAG ids")
    return documents[0] if documents else None


def _dags_in(file: Path, report: Report) -> Iterator[FactoryDag]:
    document = _read(file, report)
    if document is None:
        return
    shared = [defaults for defaults_file in _defaults_files(file) if (defaults := _read(defaults_file, report))]
    if groups := document.get("task_groups"):
        report.add(groups.key_span, "not-carried-over", "top-level 'task_groups' belong to no DAG, and are left out")
    for dag_id, node in document.value.items():
        if dag_id in _NOT_DAGS:
            continue
        # dag-factory lets a folder's defaults win over the file's `default`, but not for `default_args`.
        merged = node
        for defaults in shared:
            others = {key: value for key, value in defaults.value.items() if key != "default_args"}
            if isinstance(merged.value, dict):
                merged = merged.with_value(others | merged.value)
        for defaults in filter(None, [document.get("default"), *shared]):
            merged = merge(defaults, merged)
        if merged.get("tasks"):
            yield FactoryDag(dag_id, merged.under(node.key))
        else:
            message = f"{quoted(dag_id)} has no tasks, so it is not taken for a DAG"
            report.add(node.key_span, "not-carried-over", message)


def _defaults_files(file: Path) -> Iterator[Path]:
    """Yields the defaults files that apply to a file, nearest first, up to the DAGs folder or the repository's top."""
    for depth, folder in enumerate(file.resolve().parents):
        shown = file.parents[depth] if depth < len(file.parents) and ".." not in file.parts else folder
        yield from (shown / name for name in _DEFAULTS if (shown / name).is_file())
        if folder.name == "dags" or (folder / ".git").exists():
            return
