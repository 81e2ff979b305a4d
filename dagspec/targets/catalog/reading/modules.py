"""Parses modules, and follows a name through their imports to the class that it stands for."""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dagspec.targets.catalog.facts import Operator
from dagspec.targets.catalog.roots import is_plain_mixin, root_named

_MOST_HOPS = 12


class ModuleText(NamedTuple):
    content: bytes
    is_package: bool


# What a global name is bound to: a definition, the dotted name that it imports, or the expression assigned to it.
Binding = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef | ast.expr | str


@dataclass(frozen=True, eq=False)
class SourceModule:
    name: str
    tree: ast.Module
    is_package: bool

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """Returns each global name's bindings, in the order written. It has several under `if` or `try`."""
        bindings: dict[str, list[Binding]] = {}
        for statement in _statements(self.tree):
            for name, binding in self._bound_by(statement):
                bindings.setdefault(name, []).append(binding)
        return bindings

    @property
    def has_any_name(self) -> bool:
        return "*" in self.bindings or "__getattr__" in self.bindings

    def _bound_by(self, statement: ast.AST) -> Iterator[tuple[str, Binding]]:
        match statement:
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                yield statement.name, statement
            case ast.Import():
                for alias in statement.names:
                    top = alias.name.partition(".")[0]
                    yield (alias.asname, alias.name) if alias.asname else (top, top)
            case ast.ImportFrom():
                parts = self.name.split(".")
                package = parts[: len(parts) + self.is_package - statement.level] if statement.level else []
                module = ".".join([*package, *filter(None, [statement.module])])
                yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in statement.names)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                yield name, value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                yield name, value

    def lazy_imports(self, name: str) -> Iterator[str]:
        """Yields where a module's `__getattr__` may get the name from, by the tables of modules that it has."""
        tables = (one for some in self.bindings.values() for one in some if isinstance(one, ast.Dict))
        for table in tables if "__getattr__" in self.bindings else ():
            for key, places in zip(table.keys, table.values, strict=True):
                if isinstance(key, ast.Constant) and key.value == name:
                    yield from (p if p.endswith(f".{name}") else f"{p}.{name}" for p in texts_in(places))


@dataclass(frozen=True)
class SourceClass:
    module: SourceModule
    node: ast.ClassDef

    @property
    def name(self) -> str:
        return f"{self.module.name}.{self.node.name}"

    def method(self, name: str) -> ast.FunctionDef | None:
        """Returns the last definition of a method, which is the one that holds after any overloads."""
        methods = (part for part in reversed(self.node.body) if isinstance(part, ast.FunctionDef))
        return next((method for method in methods if method.name == name), None)


class PlainClass:
    """Stands for a class that takes no arguments and is no operator, such as `object` or `Generic`."""


PLAIN = PlainClass()
# None is whatever the sources do not show.
Resolved = SourceClass | Operator | PlainClass | None


class Sources:
    """Resolves names in the modules that `read` gives. `known` has the facts of operators that have no source here."""

    def __init__(
        self, read: Callable[[str], ModuleText | None], known: Callable[[str], Operator | None] = lambda _: None
    ) -> None:
        self._read, self._known = read, known
        self._modules: dict[str, SourceModule | None] = {}

    def module(self, name: str) -> SourceModule | None:
        """Returns the parsed module, or None if there is none or it cannot be parsed."""
        if name not in self._modules:
            text = self._read(name)
            tree = text and _parsed(text.content)
            self._modules[name] = SourceModule(name, tree, text.is_package) if text and tree else None
        return self._modules[name]

    def resolve(self, name: str, hops: int = 0) -> Resolved:
        """Returns the class that a dotted name stands for."""
        if root := root_named(name):
            return root
        if is_plain_mixin(name) or name.partition(".")[0] in sys.stdlib_module_names:
            return PLAIN
        module_name, _, member = name.rpartition(".")
        module = self.module(module_name) if module_name else None
        return self._resolve_global(module, member, hops + 1) if module else self._known(name)

    def resolve_expression(self, module: SourceModule, expression: ast.expr, hops: int = 0) -> Resolved:
        """Returns the class that an expression such as `Base`, `base.Base` or `Base[T]` stands for in a module."""
        if isinstance(expression, ast.Subscript):
            return self.resolve_expression(module, expression.value, hops)
        if isinstance(expression, ast.Name):
            is_builtin = expression.id not in module.bindings and not module.has_any_name
            return PLAIN if is_builtin else self._resolve_global(module, expression.id, hops + 1)
        head, _, attributes = ast.unparse(expression).partition(".")
        imported = module.bindings.get(head, [None])[0]
        return self.resolve(f"{imported}.{attributes}", hops + 1) if isinstance(imported, str) else None

    def definition(self, module: SourceModule, name: str, hops: int = 0) -> tuple[SourceModule, ast.AST] | None:
        """Returns the function or the value behind a global name, with the module that it is written in."""
        binding = module.bindings.get(name, [None])[0]
        if not isinstance(binding, str):
            return (module, binding) if binding else None
        module_name, _, member = binding.rpartition(".")
        other = self.module(module_name) if module_name and hops < _MOST_HOPS else None
        return self.definition(other, member, hops + 1) if other else None

    def _resolve_global(self, module: SourceModule, name: str, hops: int) -> Resolved:
        if hops > _MOST_HOPS:
            return None
        bindings = module.bindings.get(name) or [*module.lazy_imports(name)]
        match bindings:
            case [ast.ClassDef() as node]:
                return SourceClass(module, node)
            case [ast.expr() as value]:
                return self.resolve_expression(module, value, hops)
        # Imports under `if` or `try` are one class in its places over time. What else is among them only stands in.
        if bindings and isinstance(bindings[0], str):
            return next(filter(None, (self.resolve(one, hops) for one in bindings if isinstance(one, str))), None)
        return None


def texts_in(node: ast.AST) -> list[str]:
    """Returns the string literals in a piece of code."""
    return [part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def _parsed(content: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _statements(block: ast.AST) -> Iterator[ast.AST]:
    """Yields a module's statements, also those under `if`, `try` and `with`."""
    for statement in ast.iter_child_nodes(block):
        if isinstance(statement, (ast.If, ast.Try, ast.ExceptHandler, ast.With)):
            yield from _statements(statement)
        else:
            yield statement
