"""Chooses a module name for each Python file that dag-factory names by its path, as in `python_callable_file`."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath

from dagspec.language.source.node import Node
from dagspec.tools.importers.dag_factory.sources import FactoryDag
from dagspec.tools.importers.dag_factory.values import ModuleFile
from dagspec.tools.importers.specs.names import identifier, unused


def with_module_names(dags: Sequence[FactoryDag]) -> list[FactoryDag]:
    """Marks each such path as a `ModuleFile`. `a/jobs.py` becomes `jobs`, or `a_jobs` if there is a `b/jobs.py`."""
    paths = sorted({_path_in(node) for dag in dags for node in dag.node.walk() if _is_a_file(node)})
    stems = [path.stem for path in paths]
    names: dict[PurePosixPath, str] = {}
    for path in paths:
        name = identifier(path.stem if stems.count(path.stem) == 1 else f"{path.parent.name}_{path.stem}")
        # A DAG's file would be imported in place of a module of its name.
        names[path] = unused(name, {*names.values(), *(dag.id for dag in dags)})

    def renamed(node: Node) -> Node:
        if _is_a_file(node):
            return Node(ModuleFile(node.text, names[_path_in(node)]), node.source, node.start, node.end, key=node.key)
        if isinstance(node.value, dict):
            return node.with_value({key: renamed(inner) for key, inner in node.value.items()})
        return node.with_value(list(map(renamed, node.value))) if isinstance(node.value, list) else node

    return [FactoryDag(dag.id, renamed(dag.node)) for dag in dags] if paths else list(dags)


def _is_a_file(node: Node) -> bool:
    return bool(node.key and node.key.text.endswith("_file") and type(node.value) is str and node.value.endswith(".py"))


def _path_in(node: Node) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(node.text))
