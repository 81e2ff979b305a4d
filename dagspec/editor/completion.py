"""Suggests what can be typed at the cursor."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from dagspec.compiler import Compilation
from dagspec.compiler.resolve.python_syntax import Function, definitions
from dagspec.diagnostics import Mistake, Span
from dagspec.editor.cursor import Cursor, cursor_at, keys_at, models_at, values_at
from dagspec.language.source.folder import is_yaml
from dagspec.language.source.node import Node
from dagspec.language.source.references import FILE_KEYS
from dagspec.language.spec.task_keys import ACTIONS
from dagspec.language.spec.task_settings import CALLBACK_KEYS, SETTING_ARGUMENTS
from dagspec.support.zones import zone_names

_OPEN_REFERENCE = re.compile(r"\$\{\{\s*((?:[\w-]+\.)*)([\w-]*)$")
_KEYS_WITH_FUNCTIONS = {"python", "group", "$ref", *CALLBACK_KEYS}


class Suggestion(NamedTuple):
    # What it replaces.
    span: Span
    label: str
    # Set for a key that has no colon yet.
    needs_colon: bool = False
    meaning: str = ""

    @property
    def text(self) -> str:
        is_in_quotes = self.span.source.line(self.span.line)[: self.span.column - 1].endswith(('"', "'"))
        if self.label.startswith("@") and not is_in_quotes:
            return f'"{self.label}"'
        return f"{self.label}: " if self.needs_colon else self.label


def suggestions_at(place: Span, compilation: Compilation) -> list[Suggestion]:
    file = compilation.name_of(place.source)
    if reference := _OPEN_REFERENCE.search(place.source.line(place.line)[: place.column - 1]):
        typed = place._replace(column=reference.start(2) + 1, width=len(reference[2]))
        return [Suggestion(typed, name) for name in _names_in_reference(reference[1], place, compilation)]
    if not (cursor := cursor_at(place)):
        return []
    completer, found = _Completer(file, cursor, compilation), []
    if cursor.other_keys is not None:
        keys = keys_at(file, cursor.route) | dict.fromkeys(completer.own_keys(), "")
        has_action = "Task" in models_at(file, cursor.route) and not cursor.other_keys.isdisjoint(ACTIONS)
        unused = (key for key in keys if key not in cursor.other_keys and not (has_action and key in ACTIONS))
        found += [Suggestion(cursor.word, key, not cursor.has_colon, keys[key]) for key in unused]
    if cursor.route and cursor.may_be_value:
        values = dict.fromkeys([*completer.names(), *values_at(file, cursor.route)])
        listed = {item.text for item in cursor.holders[-1].at(cursor.route[-1]).children()}
        found += [Suggestion(cursor.word, value) for value in values if value not in listed]
    return found


def _names_in_reference(typed: str, place: Span, compilation: Compilation) -> Iterable[str]:
    """Returns what can follow the finished parts of a `${{ ... }}`, such as "vars."."""
    inputs = compilation.shared.documents.inputs_of(place.source)
    if not typed:
        loop_names = re.findall(r"[\w-]+", " ".join(re.findall(r"\bas: *(\[.*?\]|[\w-]+)", place.source.text)))
        return ["vars", *["inputs"] * bool(inputs), *["each"] * ("for_each" in place.source.text), *loop_names]
    root, *fields = typed.split(".")[:-1]
    node = {"vars": compilation.shared.variables, "inputs": inputs}.get(root)
    for field in fields:
        node = node.get(field) if node and root == "vars" else None
    return _keys_of(node)


def _keys_of(node: Node | None) -> list[str]:
    return list(node.value) if node and isinstance(node.value, dict) else []


class _Completer:
    """Suggests the names that the project defines, as opposed to the words of the language."""

    def __init__(self, file: str, cursor: Cursor, compilation: Compilation) -> None:
        self._file, self._cursor, self._compilation = file, cursor, compilation
        self._key = cursor.route[-1] if cursor.route else ""
        # What the mapping with that key can be, such as "Task".
        self._owners = models_at(file, cursor.route[:-1])

    def own_keys(self) -> Iterable[str]:
        """Returns the keys of `inputs`, `args`, `conf` or `with`, which depend on the key beside that."""
        beside, compilation = self._cursor.beside, self._compilation
        if self._key == "inputs":
            template = compilation.shared.documents.templates_for(self._file).get(beside("use"))
            return _keys_of(template and template.get("inputs"))
        if self._key == "args" and (function := self._functions().get(beside("python"))):
            return [argument.arg for argument in (*function.args.args, *function.args.kwonlyargs)]
        if self._key == "conf" and (child := compilation.specs.interface(beside("dag"))):
            return child.params
        if {"given": "Scenario", "tasks": "Expectation"}.get(self._key) in self._owners:
            return [task for dag_id in compilation.specs.ids_in(self._file) for task in self._tasks_of(dag_id)]
        if self._key != "with":
            return ()
        catalog, name = compilation.catalog, beside("operator") or beside("sensor") or beside("$object")
        if notifier := catalog.notifier(name):
            return notifier.arguments
        if operator := catalog.operator(name):
            arguments = [*operator.arguments, *sorted(catalog.arguments_of(operator))]
        else:
            arguments = list(catalog.base_arguments.operator) if "Task" in self._owners and not name else []
        # The language has keys of its own for these.
        return [argument for argument in arguments if argument not in {"task_id", "dag", *SETTING_ARGUMENTS.values()}]

    def names(self) -> Iterable[str]:
        """Returns the values that the project offers for this key, such as its tasks for `needs`."""
        key, compilation = self._key, self._compilation
        if key == "$output" or (key in ("needs", "teardown_for") and "Task" in self._owners):
            return self._visible_tasks()
        if key in ("operator", "sensor", "$object") and (self._owners or key == "$object"):
            return self._classes(of_notifiers=key == "$object", of_sensors=key == "sensor")
        if key in _KEYS_WITH_FUNCTIONS and (self._owners or key == "$ref"):
            return self._functions()
        if key in FILE_KEYS:
            beside = posixpath.dirname(f"/{self._file}")
            others = (name for name in compilation.shared.folder.files if not is_yaml(name))
            return [posixpath.relpath(f"/{name}", beside) for name in others]
        if not self._owners:
            return ()
        if key == "waits_for" and "/" in self._cursor.word.text:
            dag_id = self._cursor.word.text.partition("/")[0]
            return [f"{dag_id}/{task}" for task in self._tasks_of(dag_id)]
        if key == "task":
            return self._tasks_of(dag_id) if (dag_id := self._cursor.beside("dag")) else self._visible_tasks(own=True)
        by_key: dict[str, Iterable[str]] = {
            **dict.fromkeys(["waits_for", "dag", "trigger"], compilation.specs.ids),
            "use": compilation.shared.documents.templates_for(self._file),
            "calendar": compilation.shared.calendars or (),
        }
        return sorted(zone_names()) if key == "timezone" else by_key.get(key, ())

    def _tasks_of(self, dag_id: str) -> list[str]:
        interface = self._compilation.specs.interface(dag_id)
        return [name for name, step in (interface.steps or {}).items() if not step.per_item] if interface else []

    def _visible_tasks(self, *, own: bool = False) -> Iterator[str]:
        """Yields the tasks around the cursor, the nearest first, and then the members of those that are groups."""
        route, names = self._cursor.route, []
        for depth in reversed(range(len(route))):
            if "Task" in models_at(self._file, route[: depth + 1]):
                names += [name for name in self._cursor.holders[depth].value if own or name != route[depth]]
        yield from names
        # Only a compiled workflow has the members that a template or a loop gives.
        specs = self._compilation.specs
        for workflow in map(specs.workflow, specs.ids_in(self._file)[:1]):
            for step_id in workflow.steps:
                yield from (f"{name}.{rest}" for name in names if (rest := f".{step_id}".partition(f".{name}.")[2]))

    def _functions(self) -> dict[str, Function]:
        """Returns the project's functions by the dotted names that they have for this file."""
        shared, functions = self._compilation.shared, {}
        folders = PurePosixPath(self._file).parents
        for path in (PurePosixPath(name) for name in shared.folder.files if name.endswith(".py")):
            nearest = next(folder for folder in folders if path.is_relative_to(folder))
            module = ".".join(path.relative_to(nearest).with_suffix("").parts).removesuffix(".__init__")
            with suppress(Mistake):
                for name, node in definitions(shared.python.tree_of(str(path))).items():
                    if isinstance(node, Function) and not name.startswith("_"):
                        functions[f"{module}.{name}"] = node
        return functions

    def _classes(self, *, of_notifiers: bool, of_sensors: bool) -> Iterator[str]:
        for file in self._compilation.catalog.files():
            for name, facts in (file.notifiers if of_notifiers else file.operators).items():
                if not facts.is_deprecated and (facts.is_sensor or not of_sensors):
                    yield name
