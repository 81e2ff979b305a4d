"""Answers what a dotted name is, from the project's own Python, its catalog, or the catalog that dagspec ships."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dagspec.support.prefixes import top_level_modules
from dagspec.targets.catalog.facts import AIRFLOW_PACKAGE, BaseArguments, CatalogFile, Operator, Skips, from_json
from dagspec.targets.catalog.roots import root_named
from dagspec.targets.versions import Target

if TYPE_CHECKING:
    from dagspec.targets.catalog.reading.classes import Classes

SHIPPED = Path(__file__).with_name("shipped")
PROVIDERS = "airflow.providers"
_MOST_ALIASES = 5
_SKIPS_BY_WORD: dict[str, Skips] = {"ShortCircuit": "short-circuit", "Branch": "branch", "LatestOnly": "downstream"}


@cache
def shipped_providers() -> dict[str, Path]:
    """Returns the shipped file of each provider, by the provider's Python package."""
    return {f"airflow.{path.stem}": path for path in sorted(SHIPPED.glob("providers.*.json"))}


def skips_by_name(name: str) -> Skips:
    """Guesses from a class's name how it skips the tasks below it: `MyBranchOperator` gives "branch"."""
    return next((skips for word, skips in _SKIPS_BY_WORD.items() if word in name.rpartition(".")[2]), "")


class Catalog:
    """Knows the operators of one project. It reads a shipped file only when a name leads there."""

    def __init__(self, target: Target, of_project: CatalogFile | None, code: Mapping[str, bytes]) -> None:
        self._target, self._of_project, self._code = target, of_project, code
        self._own_modules = top_level_modules(code)
        self._shipped: dict[Path, CatalogFile] = {}
        self._own: dict[str, object] = {}

    @property
    def is_exact(self) -> bool:
        """Tells whether it was made from the project's own environment, so that what it finds is certain."""
        return self._of_project is not None

    @property
    def of_airflow(self) -> CatalogFile:
        return self._of_project or self._read(SHIPPED / f"airflow-{self._target.catalog}.json")

    @property
    def base_arguments(self) -> BaseArguments:
        assert self.of_airflow.base_arguments
        return self.of_airflow.base_arguments

    def is_own(self, name: str) -> bool:
        """Tells whether a dotted name leads into the project's own Python."""
        return name.partition(".")[0] in self._own_modules

    def file_for(self, name: str) -> CatalogFile:
        """Returns the catalog file in which to look for a dotted name: its provider's, or else Airflow's."""
        parts = name.split(".")
        for package in (".".join(parts[:4]), ".".join(parts[:3])) if not self.is_exact else ():
            if package in shipped_providers():
                return self._read(shipped_providers()[package])
        return self.of_airflow

    def files(self) -> Iterator[CatalogFile]:
        yield self.of_airflow
        if not self.is_exact:
            yield from map(self._read, shipped_providers().values())

    def operator(self, name: str) -> Operator | None:
        """Returns the facts of the operator class with this dotted name, or None if it is no known one."""
        found = self._facts_of(name)
        return None if found and found.is_notifier else found

    def notifier(self, name: str) -> Operator | None:
        """Returns the facts of the notifier class with this dotted name, or None if it is no known one."""
        found = self._facts_of(name)
        return found if found and found.is_notifier else None

    def _facts_of(self, name: str) -> Operator | None:
        if self.is_own(name):
            found = self._describe_own(name)
            return found if isinstance(found, Operator) else None
        home = self.home_of(name)
        file = self.file_for(home)
        return file.operators.get(home) or file.notifiers.get(home) or root_named(home)

    def home_of(self, name: str) -> str:
        """Returns the dotted name under which a class is defined, given that or an alias."""
        for _ in range(_MOST_ALIASES):
            alias = self.file_for(name).aliases.get(name)
            name = alias.of if alias else name
        return name

    def is_no_operator(self, name: str) -> bool:
        """Tells whether the name is known to be a class that is not an operator."""
        if self.is_own(name):
            return self._describe_own(name) is not None and not self.operator(name)
        module_name, _, member = name.rpartition(".")
        module = self.file_for(name).modules.get(module_name)
        return module is not None and member in module.other_classes

    def how_it_skips(self, name: str) -> Skips:
        """Tells how an operator skips the tasks below it, or "" if it does not.

        A function of the project counts as the operators that it makes. Only an unknown class is judged by its name.
        """
        if operator := self.operator(name):
            return operator.skips
        made = self._own_classes.made_by(name) if self.is_own(name) else []
        return next((operator.skips for operator in made if operator.skips), None) or skips_by_name(name)

    def arguments_of(self, operator: Operator) -> set[str]:
        """Returns all the arguments that an operator takes on this Airflow."""
        base = self.base_arguments
        inherited = {*base.operator, *(base.sensor if operator.is_sensor else ())}
        return (inherited - set(operator.fixed)) | set(operator.arguments)

    def package_of(self, name: str) -> str:
        """Returns the distribution that a name belongs to, as in "apache-airflow 3.3.0", or "" if it is not known."""
        for distribution, package in self.file_for(name).packages.items():
            if any(f"{name}.".startswith(f"{covered}.") for covered in package.covers):
                return f"{distribution} {package.version}"
        return ""

    @property
    def airflow_package(self) -> str:
        return f"{AIRFLOW_PACKAGE} {self.of_airflow.packages[AIRFLOW_PACKAGE].version}"

    def _read(self, path: Path) -> CatalogFile:
        if path not in self._shipped:
            self._shipped[path] = from_json(path.read_bytes())
        return self._shipped[path]

    def _describe_own(self, name: str) -> object:
        if name not in self._own:
            self._own[name] = self._own_classes.describe(name)
        return self._own[name]

    def foreign_bases(self, name: str) -> list[str]:
        """Returns the dotted names outside the project that one of its own classes descends from."""
        asked: list[str] = []
        self._classes_of_own_code(asked.append).describe(name)
        return asked

    @cached_property
    def _own_classes(self) -> Classes:
        return self._classes_of_own_code(self._facts_of)

    def _classes_of_own_code(self, foreign: Callable[[str], Operator | None]) -> Classes:
        # Most projects have no operator of their own, and need not import the code that reads one.
        from dagspec.targets.catalog.reading.classes import Classes
        from dagspec.targets.catalog.reading.modules import ModuleText, Sources

        def read(module: str) -> ModuleText | None:
            base = module.replace(".", "/")
            path = next((path for path in (f"{base}/__init__.py", f"{base}.py") if path in self._code), None)
            return ModuleText(self._code[path], path.endswith("/__init__.py")) if path else None

        return Classes(Sources(read, lambda name: None if self.is_own(name) else foreign(name)))
