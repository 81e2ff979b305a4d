"""Finds the functions of the project's own Python, for the lint rules that look at their arguments."""

from __future__ import annotations

from dagspec.compiler.resolve.python_syntax import Function, definitions, parse_module
from dagspec.diagnostics import Mistake, Source
from dagspec.model.project import Project


def source_of_module(project: Project, module: str) -> Source:
    """Returns a module's source, which is empty if the module is not the project's."""
    path = module.replace(".", "/")
    return Source(path, (project.code.get(f"{path}/__init__.py") or project.code.get(f"{path}.py") or b"").decode())


def plain_functions(source: Source) -> dict[str, Function]:
    """Returns a module's functions by name, but for decorated ones: a decorator may change the signature."""
    try:
        defined = definitions(parse_module(source))
    except Mistake:
        # It was reported when the module was copied.
        return {}
    return {name: node for name, node in defined.items() if isinstance(node, Function) and not node.decorator_list}
