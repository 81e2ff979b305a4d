"""Parses modules, and follows a name through their imports to the class that it stands for."""

from __future__ import annotations

import ast
import builtins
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
        """Returns what each global name is bound to in the end. Under `if` or `try` it may have several bindings."""
        return self._bindings_before(sys.maxsize)

    def bindings_at(self, name: ast.Name) -> list[Binding]:
        """Returns what a name is bound to where it stands, which differs in `class Load(Load)`."""
        is_rebound = self._last_lines.get(name.id, 0) >= name.lineno
        return (self._bindings_before(name.lineno) if is_rebound else self.bindings).get(name.id, [])

    def _bindings_before(self, line: int) -> dict[str, list[Binding]]:
        bindings: dict[str, list[Binding]] = {}
        for statement in (statement for statement in _statements(self.tree) if _last_line(statement) < line):
            is_conditional = getattr(statement, "col_offset", 0) > 0
            for name, binding in self._bound_by(statement):
                earlier = bindings.get(name, []) if is_conditional or name == "*" else []
                bindings[name] = [*earlier, binding]
        return bindings

    @cached_property
    def _last_lines(self) -> dict[str, int]:
        return {
            name: _last_line(statement) for statement in _statements(self.tree) for name, _ in self._bound_by(statement)
        }

    @property
    def star_imports(self) -> list[str]:
        return [str(binding).removesuffix(".*") for binding in self.bindings.get("*", ())]

    @cached_property
    def makes_names(self) -> bool:
        """Tells whether its code may give it names that no statement shows."""
        statements = (
            statement
            for statement in self.tree.body
            if not isinstance(statement, (ast.ClassDef, ast.Import, ast.ImportFrom))
        )
        names = {node.id for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name)}
        return "__getattr__" in self.bindings or not names.isdisjoint(["globals", "exec"])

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
        tables = (child for some in self.bindings.values() for child in some if isinstance(child, ast.Dict))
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
        if module is None:
            return self._known(name)
        return self._resolve_global(module, member, module.bindings.get(member, []), hops + 1)

    def resolve_expression(self, module: SourceModule, expression: ast.expr, hops: int = 0) -> Resolved:
        """Returns the class that an expression such as `Base`, `base.Base` or `Base[T]` stands for in a module."""
        if isinstance(expression, ast.Subscript):
            return self.resolve_expression(module, expression.value, hops)
        if isinstance(expression, ast.Name):
            bindings = module.bindings_at(expression)
            is_builtin = not bindings and hasattr(builtins, expression.id)
            return PLAIN if is_builtin else self._resolve_global(module, expression.id, bindings, hops + 1)
        head, _, attributes = ast.unparse(expression).partition(".")
        imported = module.bindings.get(head, [None])[0]
        # What a call such as `factory.make().Base` gives, only running it would show.
        is_a_name = isinstance(imported, str) and all(map(str.isidentifier, attributes.split(".")))
        return self.resolve(f"{imported}.{attributes}", hops + 1) if is_a_name else None

    def definition(self, module: SourceModule, name: str, hops: int = 0) -> tuple[SourceModule, ast.AST] | None:
        """Returns the function or the value behind a global name, with the module that it is written in."""
        binding = module.bindings.get(name, [None])[0]
        if not isinstance(binding, str):
            return (module, binding) if binding else None
        module_name, _, member = binding.rpartition(".")
        other = self.module(module_name) if module_name and hops < _MOST_HOPS else None
        return self.definition(other, member, hops + 1) if other else None

    def _resolve_global(self, module: SourceModule, name: str, bindings: list[Binding], hops: int) -> Resolved:
        if hops > _MOST_HOPS:
            return None
        bindings = bindings or [*module.lazy_imports(name), *(f"{star}.{name}" for star in module.star_imports)]
        match bindings:
            case [ast.ClassDef() as node]:
                return SourceClass(module, node)
            case [ast.expr() as value]:
                return self.resolve_expression(module, value, hops)
        # Imports under `if` or `try` are one class in its places over time. What else is among them only stands in.
        if bindings and isinstance(bindings[0], str) and not _extends_itself(bindings[-1]):
            return next(
                filter(None, (self.resolve(binding, hops) for binding in bindings if isinstance(binding, str))), None
            )
        return None


def _extends_itself(binding: Binding) -> bool:
    return isinstance(binding, ast.ClassDef) and binding.name in map(ast.unparse, binding.bases)


def _last_line(statement: ast.AST) -> int:
    return getattr(statement, "end_lineno", None) or 0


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
