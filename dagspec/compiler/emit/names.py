"""Chooses the names in one generated file: those of its imports, constants and variables."""

from __future__ import annotations

import builtins
import keyword
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence

from dagspec.compiler.emit.runtime_files import runtime_package
from dagspec.language.values import AIRFLOW, RUNTIME, Symbol
from dagspec.support.caches import cached
from dagspec.targets.versions import Target

WIDTH = 88
INDENT = "    "
# With a numeric suffix, such a name and ` >> ExternalTaskMarker(` still fit on a line.
_LONGEST_VARIABLE = 55
# `site` adds the first six to the builtins only sometimes, and the output must not depend on that.
RESERVED = frozenset(
    ["exit", "quit", "help", "copyright", "credits", "license", "dag", "l", *keyword.kwlist, *dir(builtins)]
)
# The file's layout uses these imports by their own names.
_FOR_THE_LAYOUT = (("pathlib", "Path"),)
_NOT_IN_A_NAME = re.compile(r"[^a-z0-9]+")
# "wait for" and the like stay when a name is shortened.
_WORDS_KEPT_IN_FRONT = 2


def _variable_for(label: str) -> str:
    """Turns a label into a valid variable name that is not reserved."""
    name = _NOT_IN_A_NAME.sub("_", label.lower()).strip("_")
    if not name or name[0].isdigit():
        return f"task_{name}".rstrip("_")
    return f"{name}_task" if name in RESERVED else name


def _shortened(name: str, word_counts: Counter[str]) -> str:
    """Leaves out the words that are most common in the file, since they tell its tasks apart least."""
    words = name.split("_")
    front, rest = words[:_WORDS_KEPT_IN_FRONT], words[_WORDS_KEPT_IN_FRONT:]
    while len(rest) > 1 and len("_".join(front + rest)) > _LONGEST_VARIABLE:
        rest.remove(max(rest, key=word_counts.__getitem__))
    return "_".join(front + rest)[:_LONGEST_VARIABLE].rstrip("_")


class Names:
    """Gives out the names of one file so that no two are the same, and records what the file has to import."""

    def __init__(self, target: Target) -> None:
        self._target = target
        # Each name that is in use, with the highest numeric suffix that it has been given.
        self._taken: dict[str, int] = dict.fromkeys(["sys", "pendulum", "Path", "airflow", "dag"], 1)
        # The name in this file of each import, by its module and its name there.
        self._imports: dict[tuple[str, str], str] = {}
        self._printed: dict[tuple[str, str], str] = {}

    def claim(self, name: str) -> str:
        """Reserves the name and returns it, with a numeric suffix if it is taken."""
        free = name
        while free in self._taken:
            self._taken[name] += 1
            free = f"{name}_{self._taken[name]}"
        self._taken[free] = 1
        return free

    def variables(self, labels: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """Names each task by the first of its labels that no other task has. Failing that, numbers tell them apart."""
        candidates = {task_id: list(map(_variable_for, task_labels)) for task_id, task_labels in labels.items()}
        if too_long := [names for names in candidates.values() if max(map(len, names)) > _LONGEST_VARIABLE]:
            word_counts = Counter(word for names in candidates.values() for word in set(names[0].split("_")))
            for names in too_long:
                names[:] = [_shortened(name, word_counts) for name in names]
        uses = Counter(name for names in candidates.values() for name in set(names))
        return {
            task_id: self.claim(next((name for name in names if uses[name] == 1), names[0]))
            for task_id, names in candidates.items()
        }

    def of(self, symbol: Symbol) -> str:
        """Returns the symbol as this file writes it, and records the import that it needs."""
        key = module, name = symbol.module, symbol.name
        if key not in self._printed:
            if module == AIRFLOW:
                module, _, name = self._target.paths[name].rpartition(".")
            head, dot, attributes = name.partition(".")
            if (module, head) not in self._imports:
                keeps_its_name = not module or (module, head) in _FOR_THE_LAYOUT
                self._imports[module, head] = head if keeps_its_name else self.claim(head)
            self._printed[key] = self._imports[module, head] + dot + attributes
        return self._printed[key]

    @property
    def runtime_modules(self) -> list[str]:
        return sorted({module.partition(".")[2] for module, _ in self._imports if module.startswith(RUNTIME + ".")})

    def import_lines(self) -> tuple[list[str], list[str], list[str]]:
        """Returns the imports of the standard library, of other packages and of the runtime, each in isort's order."""
        return _import_lines(frozenset(self._imports.items()))


@cached
def _import_lines(imports: frozenset[tuple[tuple[str, str], str]]) -> tuple[list[str], list[str], list[str]]:
    standard: list[str] = []
    of_packages: list[str] = []
    of_runtime: list[str] = []
    # Names from one module share a statement, but a plain `import` and a renamed name each get their own.
    statements: dict[tuple[str, str], list[str]] = {}
    for (module, name), local_name in sorted(imports):
        set_apart = "" if local_name == name and module else name
        statements.setdefault((module, set_apart), []).append(name if local_name == name else f"{name} as {local_name}")
    for (module, set_apart), names in sorted(statements.items(), key=_statement_order):
        package = (module or set_apart).partition(".")[0]
        section = standard if package in sys.stdlib_module_names else of_packages
        if package == RUNTIME:
            section = of_runtime
        imported = runtime_package() + module.removeprefix(RUNTIME) if package == RUNTIME else module
        section.append(_statement(imported, sorted(names, key=_name_order)))
    return standard, of_packages, of_runtime


def _natural_order(text: str) -> list[object]:
    """Returns a sort key that ignores case and compares numbers by their value."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", text.lower())]


def _name_order(name: str) -> tuple[int, list[object]]:
    """Returns isort's sort key for an imported name: constants come first, then classes, then the rest."""
    name = name.partition(" ")[0]
    if len(name) > 1 and name.isupper():
        return 0, _natural_order(name)
    return (1 if name[0].isupper() else 2), _natural_order(name)


def _statement_order(statement: tuple[tuple[str, str], list[str]]) -> tuple[bool, list[object], object]:
    """Returns isort's sort key for an import statement: `import` comes before `from`, and then the module decides."""
    (module, set_apart), names = statement
    return bool(module), _natural_order(module or set_apart), min(map(_name_order, names))


def _statement(module: str, names: list[str]) -> str:
    line = f"from {module} import {', '.join(names)}" if module else f"import {names[0]}"
    if len(line) <= WIDTH:
        return line
    name_lines = "".join(f"{INDENT}{name},\n" for name in names)
    return f"from {module} import (\n{name_lines})"
