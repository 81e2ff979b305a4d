"""Reports an `operator` or a `sensor` whose class does not exist, is not one, or is deprecated."""

from __future__ import annotations

from difflib import get_close_matches
from typing import NamedTuple

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.operators.catalog_findings import ClassReport, source_of
from dagspec.diagnostics import Report, closest, did_you_mean, is_slip_of, listing, quoted
from dagspec.language.source.edits import replacing
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Ref
from dagspec.support import limits
from dagspec.targets.catalog.facts import PROJECT_CATALOG
from dagspec.targets.catalog.lookup import PROVIDERS, Catalog, shipped_providers
from dagspec.targets.versions import Target

_SQL = "SQLExecuteQueryOperator"
# Widely used classes that are gone, and so are in no catalog, each with the class that took its place.
_SUCCESSORS = {
    **{f"{name}Operator": _SQL for name in ("Jdbc", "MsSql", "MySql", "Oracle", "Postgres", "Sqlite", "Trino")},
    **dict.fromkeys(["SnowflakeOperator", "RedshiftSQLOperator"], _SQL),
    "BigQueryExecuteQueryOperator": "BigQueryInsertJobOperator",
    "DummyOperator": "EmptyOperator",
    "SimpleHttpOperator": "HttpOperator",
}
# How alike two dotted names must be for one that no catalog covers to count as a misspelling of the other.
_NEARLY_THE_SAME = 0.93


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    project = lowered.project
    linter = _NameLinter(project.catalog, project.target, report)
    for _, entry in lowered.workflow.entries(Holds.OPERATOR):
        ref = getattr(entry.holder, entry.key)
        # What the target lacks altogether has an error already.
        if isinstance(ref, Ref) and not ref.name.startswith(tuple(project.target.lacks_paths)):
            linter.lint(ref, must_be_sensor=entry.key == "sensor")


class _Absence(NamedTuple):
    """Holds the diagnostic for a name that the catalog does not have."""

    message: str
    advice: str
    # Whether no version of its provider will have the name either.
    is_sure: bool


class _NameLinter:
    """Checks the class names of one workflow. Looking for a similar name is slow, so it does that once for each."""

    def __init__(self, catalog: Catalog, target: Target, report: Report) -> None:
        self._catalog, self._target, self._report = catalog, target, report
        self._absences: dict[str, _Absence | None] = {}

    def lint(self, ref: Ref, must_be_sensor: bool) -> None:
        catalog, name, span = self._catalog, ref.name, ref.where.span
        operator, title = catalog.operator(name), quoted(name.rpartition(".")[2])
        of_class = ClassReport(name, catalog, self._report)
        # A check only calls `poke`, which any class of the author's may have.
        if must_be_sensor and catalog.is_own(name):
            return
        if catalog.is_no_operator(name):
            message = f"{title} is a class, but not an operator{source_of(name, catalog)}"
            advice = "name a class that extends BaseOperator; to call other code, write 'python'"
            of_class.add(span, "not-an-operator", message, advice)
        elif operator and must_be_sensor and not operator.is_sensor:
            message = f"{title} is an operator, but not a sensor{source_of(name, catalog)}"
            advice = "name a class that extends BaseSensorOperator"
            of_class.add(span, "not-an-operator", message, advice)
        elif absence := not operator and self._absence_of(catalog.home_of(name)):
            of_class.add(span, "unknown-operator", absence.message, absence.advice, is_sure=absence.is_sure)
        elif (alias := catalog.file_for(name).aliases.get(name)) and alias.is_deprecated:
            message = f"this name of {title} is deprecated"
            home = catalog.home_of(name)
            self._report.add(span, "deprecated-operator", message, f"write {home}", fix=replacing(span, name, home))
        elif operator and operator.is_deprecated:
            advice = f"its successor is {operator.successor}" if operator.successor else ""
            self._report.add(span, "deprecated-operator", f"{title} is deprecated{source_of(name, catalog)}", advice)

    def _absence_of(self, name: str) -> _Absence | None:
        """Returns the diagnostic for a name that does not exist, and None for one that cannot be checked."""
        if name not in self._absences:
            self._absences[name] = None
            if message := self._why_absent(name):
                is_worth_advice = len(self._absences) <= limits.MOST_SUGGESTIONS
                advice, is_near_miss = self._advice_for(name) if is_worth_advice else ("", False)
                self._absences[name] = _Absence(message, advice, is_near_miss)
        return self._absences[name]

    def _why_absent(self, name: str) -> str:
        catalog = self._catalog
        if catalog.is_own(name):
            return ""
        modules = catalog.file_for(name).modules
        module_name, _, member = name.rpartition(".")
        if name in modules:
            return f"{quoted(name)} is a module, and no class"
        if module := modules.get(module_name):
            # A catalog leaves out private names.
            if module.has_any or member in module.believed or member.startswith("_"):
                return ""
            return f"{quoted(module_name)} has no operator {quoted(member)}{source_of(name, catalog)}"
        if self._is_class_or_function(module_name):
            return ""
        is_covered = catalog.package_of(name) or (catalog.is_exact and name.startswith(f"{PROVIDERS}."))
        if is_covered:
            return f"there is no module {quoted(module_name)}{source_of(name, catalog)}"
        if meant := self._misspelt_package(name):
            return f"there is no module {quoted(module_name)}{source_of(meant, catalog)}"
        return ""

    def _is_class_or_function(self, owner: str) -> bool:
        """Tells whether what stands before a name's last dot is no module, as in `BashOperator.partial`."""
        module_name, _, member = owner.rpartition(".")
        module = self._catalog.file_for(owner).modules.get(module_name)
        is_member = module is not None and member in (*module.believed, *module.other_classes)
        return is_member or self._catalog.operator(owner) is not None

    def _misspelt_package(self, name: str) -> str | None:
        """Returns the known operator that the name would be without a typo in its package, as in `airflow.provider`."""
        catalog, parts = self._catalog, name.split(".")
        packages = [*shipped_providers(), "airflow.operators", "airflow.sensors"]
        for length in (4, 3, 2):
            for package in get_close_matches(".".join(parts[:length]), packages, n=2, cutoff=_NEARLY_THE_SAME):
                meant = ".".join([package, *parts[length:]])
                if catalog.operator(meant):
                    return meant
        return None

    def _advice_for(self, name: str) -> tuple[str, bool]:
        """Says where a class of that name is, or else names the most similar class.

        The second value tells whether the name is so near to a known one that no version of its provider will have it.
        """
        catalog = self._catalog
        module, _, member = name.rpartition(".")
        by_title: dict[str, list[str]] = {}
        for path in (path for file in catalog.files() for path in file.operators):
            by_title.setdefault(path.rpartition(".")[2], []).append(path)
        if inside := [title for title, paths in by_title.items() if f"{name}.{title}" in paths]:
            return f"add one of its operators: {listing(inside, 'or')}", True
        if successor := by_title.get(_SUCCESSORS.get(member, "")):
            # Airflow 2 still runs with the providers that had these classes.
            return f"its successor is {successor[0]}", self._target.major > 2
        if member in by_title:
            return f"write {get_close_matches(name, by_title[member], n=1, cutoff=0)[0]}", True
        is_installed = catalog.package_of(name) or not name.startswith(f"{PROVIDERS}.")
        if catalog.is_exact and not is_installed:
            return f"if its provider is missing, install it and run 'dagspec catalog' to renew {PROJECT_CATALOG}", False
        beside = [title for title, paths in by_title.items() if f"{module}.{title}" in paths]
        if meant := closest(member, beside):
            return did_you_mean(meant), is_slip_of(member, meant)
        if meant := closest(member, by_title):
            return did_you_mean(by_title[meant][0], shown=by_title[meant][0]), is_slip_of(member, meant)
        return "", False
