"""Finds the changes to the project's own Python and its data files, each with the tasks that may run it."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress

from dagspec.compiler.lower.project import LoweredProject
from dagspec.language.values import Value, parts_of
from dagspec.support.ordering import reachable
from dagspec.tools.diff.changes import Change, ChangeKind, Place
from dagspec.tools.diff.markdown import code
from dagspec.tools.diff.values import line_diff

# With these, code can reach a function without naming it.
_INDIRECT = {"globals", "vars", "eval", "exec", "modules", "__subclasses__", "import_module", "__import__"}
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def code_changes(old: LoweredProject, new: LoweredProject) -> Iterator[Change]:
    before, after = old.project.code, new.project.code
    changed = [path for path in sorted({*before, *after}) if before.get(path) != after.get(path)]
    if not changed:
        return
    files, users = _Files({**before, **after}), _users(new)
    for path in changed:
        untouched = _untouched_definitions(before.get(path), after.get(path)) if path.endswith(".py") else set()
        places = [place for name, places in users.items() if files.may_run(name, path, untouched) for place in places]
        if path not in after:
            if new.project.is_complete:
                yield Change(ChangeKind.CODE, places, f"{code(path)} is no longer in the output.", facts={"file": path})
            continue
        verb = "changes" if path in before else "is new in the output"
        try:
            lines = line_diff(before.get(path, b"").decode(), after[path].decode())
        except UnicodeDecodeError:
            yield Change(ChangeKind.CODE, places, f"{code(path)} {verb}; it is not text.", facts={"file": path})
        else:
            yield Change(ChangeKind.CODE, places, f"{code(path)} {verb}:", facts={"file": path, "diff": lines})


def _users(lowered: LoweredProject) -> dict[str, list[Place]]:
    """Returns the steps and DAGs that use each dotted name: as a function, an operator, a callback or an object."""
    users: dict[str, list[Place]] = {}
    for dag in lowered.dags.values():
        names = {ref.name for ref in lowered.project.workflows[dag.id].refs}
        values: list[tuple[Place, Value]] = [(Place(dag.id), dict(dag.arguments))]
        for task in dag.tasks.values() if names else ():
            given = {"operator": task.operator, "arguments": dict(task.arguments), "expand": task.expand}
            values.append((Place(dag.id, task.step or task.id), given))
        for place, value in values:
            for name in {part for part in parts_of(value) if isinstance(part, str) and part in names}:
                users.setdefault(name, []).append(place)
    return users


class _Files:
    """Knows which of the project's files a dotted name loads, by their imports."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents = contents
        self._imports = {path: self._imported_by(path) for path in contents}

    def may_run(self, name: str, path: str, untouched: set[str]) -> bool:
        """Tells whether calling `name` may run changed code in `path`. `untouched` are its unchanged definitions."""
        parts = name.split(".")
        loaded = self._on_the_way_to(parts)
        imported = reachable((other for file in loaded for other in self._imports[file]), self._imports.__getitem__)
        if not path.endswith(".py"):
            # Any module of a package may open a data file in it.
            return any(file.split("/")[0] == path.split("/")[0] for file in (*loaded, *imported))
        if path in imported or path in loaded[:-1]:
            return True
        depth = path.removesuffix("/__init__.py").count("/") + 1
        return path in loaded and untouched.isdisjoint(parts[depth : depth + 1])

    def _on_the_way_to(self, parts: list[str]) -> list[str]:
        """Returns the files that importing a dotted name runs, the outermost first."""
        stems = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
        return [file for stem in stems for file in (f"{stem}/__init__.py", f"{stem}.py") if file in self._contents]

    def _imported_by(self, path: str) -> list[str]:
        tree = _parsed(self._contents[path]) if path.endswith(".py") else None
        names: list[list[str]] = []
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.Import):
                names += [alias.name.split(".") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = path.split("/")[: -node.level] if node.level else []
                module = node.module.split(".") if node.module else []
                names += [[*package, *module, alias.name] for alias in node.names]
        imported = [file for parts in names for file in self._on_the_way_to(parts)]
        if tree and not {"import_module", "__import__"}.isdisjoint(_words_in(tree)):
            imported += [file for file in self._contents if file.startswith(posixpath.dirname(path))]
        return imported


def _untouched_definitions(old: bytes | None, new: bytes | None) -> set[str]:
    """Returns the functions and classes of a module that surely do what they did: they mention nothing that changed."""
    old_tree, new_tree = _parsed(old), _parsed(new)
    if not (old_tree and new_tree) or not _INDIRECT.isdisjoint(_words_in(new_tree)):
        return set()
    before, after = _by_name(old_tree), _by_name(new_tree)
    changed = [name for name in {*before, *after} if _dumped(before.get(name)) != _dumped(after.get(name))]
    words = {name: {word for node in nodes for word in _words_in(node)} for name, nodes in after.items()}
    touched = reachable(changed, lambda changed_name: [name for name in words if changed_name in words[name]])
    # A decorator may hand a function to code that does not name it.
    is_decorated = any(getattr(node, "decorator_list", None) for name in touched for node in after.get(name, ()))
    return set() if "" in touched or is_decorated else after.keys() - set(touched)


def _by_name(tree: ast.Module) -> dict[str, list[ast.stmt]]:
    """Returns a module's definitions by name. Its other statements, which any of them may depend on, are under ""."""
    statements: dict[str, list[ast.stmt]] = {}
    for node in tree.body:
        statements.setdefault(node.name if isinstance(node, _Definition) else "", []).append(node)
    return statements


def _dumped(statements: list[ast.stmt] | None) -> list[str]:
    return [ast.dump(node) for node in statements or ()]


def _words_in(tree: ast.AST) -> set[object]:
    """Returns every name, attribute and constant in the code."""
    return {getattr(node, field, None) for node in ast.walk(tree) for field in ("id", "attr", "name")} | {
        node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)
    }


def _parsed(content: bytes | None) -> ast.Module | None:
    """Returns the syntax tree, or None for a file that is not there or that the build has refused."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return None if content is None else ast.parse(content)
    return None
