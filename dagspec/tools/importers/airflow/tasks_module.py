"""Writes `FILE_tasks.py`: the functions and classes of a DAG file, with the imports and constants that they use."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterable
from itertools import pairwise, takewhile
from typing import NamedTuple

from dagspec.client.dag_folder.model import Json, in_words, plain, reads_in
from dagspec.compiler.resolve.python_syntax import Function
from dagspec.diagnostics import quoted
from dagspec.tools.importers.airflow.portability import has_local_path, local_path_mistake
from dagspec.tools.importers.airflow.syntax import (
    DagSyntax,
    Definition,
    Import,
    bound_names,
    free_names,
    with_name_for_file,
)
from dagspec.tools.importers.specs.dump import is_special
from dagspec.tools.importers.specs.names import identifier, unused

_DEFINING = ("def ", "async def ", "class ", "@")
WHERE_THE_FILE_LAY = "# Where the DAG file lay. Its code had this as __file__."
_CONTAINERS = {"builtins.tuple": "tuple", "builtins.set": "set", "builtins.dict": "dict"}


class CannotCarryError(Exception):
    """Says why a value cannot be put into a spec, in words that follow "it is left out:"."""


class _Dependency(NamedTuple):
    """Names a statement that has to move along, and the name in a scope that it is needed for."""

    name: str
    scope: ast.AST
    statement: ast.stmt


class TasksModule:
    """Collects the code that the specs of one DAG file need. A method that moves code returns its dotted name."""

    def __init__(self, syntax: DagSyntax, name: str) -> None:
        self.syntax, self.name = syntax, name
        self._needs: list[_Dependency] = []
        # The text of each function or value that specs name, with its line in the DAG file, by its new name.
        self._entries: dict[str, tuple[int, str]] = {}
        # The new name of each node that was moved.
        self._names: dict[object, str] = {}
        # The functions that are written without the decorators that made tasks of them.
        self._bare: dict[ast.AST, str] = {}
        self._added_imports: list[str] = []

    def definition(self, local: Json, hint: str) -> str:
        """Moves the function or class that a `$local` describes. A lambda is named after `hint`."""
        candidates = self.syntax.definitions(plain(local["$local"]), plain(local["line"]))
        if len(candidates) != 1:
            raise CannotCarryError(f"the source of {quoted(plain(local['$local']))} cannot be told apart in the file")
        (node,) = candidates
        name = identifier(hint) if isinstance(node, ast.Lambda) else node.name
        needs, captured = [], {}
        for free in self._free_names(self._text(node, name, plain(local["is_wrapped"]))):
            try:
                needs += self._needs_of(free, node) if free != name or isinstance(node, ast.Lambda) else []
            except CannotCarryError as error:
                captured[free] = _captured(free, node, local, error)
                if has_local_path(captured[free], self.syntax.file):
                    what = f"{quoted(free)}, which this function uses,"
                    raise local_path_mistake(what, self.syntax.file.span(node.lineno)) from None
        self._take(needs)
        key = node, tuple(captured.items())
        if key not in self._names:
            self._names[key] = self._add(node, name, plain(local["is_wrapped"]), captured)
        return f"{self.name}.{self._names[key]}"

    def argument(self, name: str, line: int, hint: str) -> str:
        """Moves the expression of a keyword argument in the call on this line, and names it after `hint`."""
        node = self.syntax.argument(name, line)
        if node is None:
            raise CannotCarryError("its expression is not in the call")
        if node not in self._names:
            text = self.syntax.text_of(node)
            self._take([need for free in self._free_names(f"({text})") for need in self._needs_of(free, node)])
            if isinstance(node, ast.Name) and any(need.name == node.id for need in self._needs):
                self._names[node] = node.id
            else:
                self._names[node] = own = unused(identifier(hint), self._all_names())
                self._entries[own] = node.lineno, f"{own} = ({text})" if "\n" in text else f"{own} = {text}"
        return f"{self.name}.{self._names[node]}"

    def add_class(self, name: str, text: str, imports: list[str]) -> str:
        """Adds a class that the DAG file does not have, before all that was moved."""
        if name not in self._names:
            if name in self._all_names():
                raise CannotCarryError(f"the import needs the name {quoted(name)}, which the file has taken")
            self._names[name], self._entries[name] = name, (0, text)
            self._added_imports += imports
        return f"{self.name}.{name}"

    def lacks(self, statement: ast.stmt) -> bool:
        return all(need.statement is not statement for need in self._needs)

    def text(self) -> str:
        """Returns the module's source, or "" if nothing was moved."""
        if not self._names:
            return ""
        names: dict[ast.stmt, set[str]] = {}
        for need in self._needs:
            names.setdefault(need.statement, set()).add(need.name)
        futures = [statement for statement in self.syntax.tree.body if getattr(statement, "module", "") == "__future__"]
        imports = [
            _narrowed(statement, names[statement])
            for statement in sorted(names, key=lambda statement: statement.lineno)
            if isinstance(statement, Import)
        ]
        imports += self._added_imports
        if any("SimpleNamespace(" in text for _, text in self._entries.values()):
            imports.append("from types import SimpleNamespace")
        moved = [
            (statement.lineno, self._whole_text(statement))
            for statement in names
            if not isinstance(statement, Import) and statement not in self._bare
        ]
        body = [text for _, text in sorted([*moved, *self._entries.values()], key=lambda entry: entry[0])]
        if any("__file__" in statement for statement in body):
            name = unused("DAG_FILE", self._all_names())
            if (pinned := [with_name_for_file(statement, name) for statement in body]) != body:
                imports.append("from airflow.settings import DAGS_FOLDER as AIRFLOW_DAGS_FOLDER")
                place = f"/{self.syntax.file.path.relative_to(self.syntax.file.folder).as_posix()}"
                body = [f'{WHERE_THE_FILE_LAY}\n{name} = AIRFLOW_DAGS_FOLDER.rstrip("/") + {place!r}', *pinned]
        head = ['"""Code that the specs use, moved here from their DAG file."""', *map(ast.unparse, futures)]
        text = "\n\n".join(filter(None, [*head, "\n".join(dict.fromkeys(imports))]))
        for before, statement in pairwise(["", *body]):
            is_apart = before.startswith(_DEFINING) or statement.startswith(_DEFINING)
            text += ("\n\n\n" if is_apart else "\n" if before else "\n\n") + statement
        return text + "\n"

    def _add(self, node: Definition | ast.Lambda, name: str, is_wrapped: bool, captured: dict[str, str]) -> str:
        """Adds a definition under a free name, and returns that name.

        A closure, such as one over a loop's variable, becomes a call of a factory with the `captured` values.
        """
        scope = next(self.syntax.scopes_around(node))
        bound = self.syntax.bindings(scope).get(name)
        is_the_only_one = not isinstance(node, ast.Lambda) and bound in ([node], None)
        is_free = name not in self._entries and all(need.scope is scope for need in self._needs if need.name == name)
        own = name if is_the_only_one and is_free else unused(name, self._all_names())
        if own == name:
            self._bare[node] = name
        if not captured:
            self._entries[own] = node.lineno, self._text(node, own, is_wrapped)
            return own
        if node not in self._names:
            maker = self._names[node] = unused(f"make_{name}", self._all_names())
            inner = self._text(node, name, is_wrapped, indent=4)
            self._entries[maker] = node.lineno, f"def {maker}({', '.join(captured)}):\n{inner}\n\n    return {name}"
        arguments = ", ".join(f"{free}={value}" for free, value in captured.items())
        self._entries[own] = node.lineno, f"{own} = {self._names[node]}({arguments})"
        return own

    def _all_names(self) -> set[str]:
        """Returns the names that the module has, and those that it may come to need."""
        bound = (name for need in self._needs for name in bound_names(need.statement))
        return {*self._entries, *bound, *self.syntax.bindings(self.syntax.tree)}

    def _text(self, node: Definition | ast.Lambda, name: str, is_wrapped: bool, indent: int = 0) -> str:
        """Returns a definition under this name, with only those decorators that changed the function itself."""
        margin = " " * indent
        if isinstance(node, ast.Lambda):
            if is_wrapped:
                raise CannotCarryError("it is a lambda inside a wrapper")
            return f"{margin}def {name}({ast.unparse(node.args)}):\n{margin}    return {ast.unparse(node.body)}"
        decorators = node.decorator_list
        if isinstance(node, Function):
            # Those above a `@task` get the task, and not the function.
            decorators = [*takewhile(lambda inner: not self.syntax.is_airflows(inner), decorators[::-1])][::-1]
            decorators = decorators if is_wrapped else list(filter(self.syntax.registers, decorators))
            if is_wrapped and not decorators:
                raise CannotCarryError(f"{quoted(node.name)} is inside a wrapper that is no decorator")
        text = re.sub(rf"\b(def|class)\s+{node.name}\b", rf"\1 {name}", self.syntax.text_of(node, indent), count=1)
        return "".join(f"{margin}@{ast.unparse(decorator)}\n" for decorator in decorators) + text

    def _whole_text(self, statement: ast.stmt) -> str:
        decorators = getattr(statement, "decorator_list", ())
        return "".join(f"@{ast.unparse(decorator)}\n" for decorator in decorators) + self.syntax.text_of(statement)

    @staticmethod
    def _free_names(text: str) -> list[str]:
        try:
            return free_names(text)
        except SyntaxError as error:
            raise CannotCarryError(f"its code cannot stand alone: {error.msg}") from None

    def _needs_of(self, name: str, user: ast.AST) -> list[_Dependency]:
        """Returns all the statements that it takes to give a name the value that it has where `user` stands."""
        needs: dict[_Dependency, None] = {}
        pending = [(name, user)]
        for wanted, node in pending:
            scopes = list(self.syntax.scopes_around(node))
            scope = next((around for around in scopes if wanted in self.syntax.bindings(around)), None)
            if scope is None:
                # It is built in, or comes from `import *`.
                scope, wanted = scopes[-1], "*"
            statements = self.syntax.bindings(scope).get(wanted, [])
            if statements is None:
                raise CannotCarryError(f"it uses {quoted(wanted)}, which exists only while the DAG is made")
            for statement in statements:
                if (need := _Dependency(wanted, scope, statement)) not in needs:
                    needs[need] = None
                    pending += [(free, statement) for free in self._free_names(self._whole_text(statement))]
        self._refuse_clashes(needs)
        return list(needs)

    def _refuse_clashes(self, needs: Iterable[_Dependency]) -> None:
        """Raises if a name would get two meanings, from two scopes of the file, in the module's one scope."""
        for need in needs:
            others = [other for other in self._needs if other.name == need.name and other.scope is not need.scope]
            are_imports = all(isinstance(rival.statement, Import) for rival in [need, *others])
            is_entry = need.name in self._entries and self._bare.get(need.statement) != need.name
            if is_entry or (others and not are_imports):
                raise CannotCarryError(f"it uses {quoted(need.name)}, which has another meaning elsewhere in the file")

    def _take(self, needs: list[_Dependency]) -> None:
        self._needs = list(dict.fromkeys([*self._needs, *needs]))


def _narrowed(statement: Import, names: set[str]) -> str:
    """Returns the import statement with only these names."""
    narrow = copy.copy(statement)
    narrow.names = [alias for alias in statement.names if (alias.asname or alias.name).partition(".")[0] in names]
    return ast.unparse(narrow)


def _captured(name: str, node: Definition | ast.Lambda, local: Json, error: CannotCarryError) -> str:
    """Returns the value of a variable that a function captured, as Python. It raises `error` if it cannot."""
    if isinstance(node, ast.ClassDef):
        raise error
    values = dict(local["around"]) if isinstance(local["around"], dict) else {}
    signature = node.args
    positional = [*signature.posonlyargs, *signature.args][::-1]
    defaults = [
        *zip(positional, signature.defaults[::-1], strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    for argument, default in defaults:
        if isinstance(default, ast.Name) and argument.arg in plain(local["defaults"]):
            values[default.id] = local["defaults"][argument.arg]
    if name not in values:
        raise error
    if reads := reads_in(values[name], only_secrets=True):
        raise CannotCarryError(f"it uses {quoted(name)}, which comes from {in_words(reads)}")
    value = plain(values[name])
    if isinstance(value, dict) and "$opaque" in value and "task" in value:
        uses = sum(isinstance(part, ast.Name) and part.id == name for part in ast.walk(node))
        if uses == len(re.findall(rf"\b{name}\.task_id\b", ast.unparse(node))):
            return f"SimpleNamespace(task_id={value['task']!r})"
    return _as_python(value, error)


def _as_python(value: Json, error: CannotCarryError) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_as_python(inner, error) for inner in value)}]"
    if not isinstance(value, dict):
        return repr(value)
    if kind := _CONTAINERS.get(value.get("$object", {}).get("$ref")):
        return f"{kind}({_as_python(value['args'][0], error)})"
    if is_special(value):
        raise error
    return "{" + ", ".join(f"{key!r}: {_as_python(inner, error)}" for key, inner in value.items()) + "}"
