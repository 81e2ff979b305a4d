"""Words the errors that rest on the catalog. The user may have another version of a provider than it describes."""

from __future__ import annotations

from dagspec.diagnostics import Note, Report, Span
from dagspec.targets.catalog.facts import PROJECT_CATALOG
from dagspec.targets.catalog.lookup import PROVIDERS, Catalog

_MAKE_A_CATALOG = "for another version of the provider, run 'dagspec catalog' in your Airflow and commit its file"


def source_of(name: str, catalog: Catalog) -> str:
    """Returns the end of a message that says where the facts about a class come from: " in apache-airflow 3.3.0"."""
    if catalog.is_own(name):
        return ""
    if catalog.is_exact:
        return f", according to {PROJECT_CATALOG}"
    return f" in {catalog.package_of(catalog.home_of(name)) or catalog.airflow_package}"


class ClassReport:
    """Reports mistakes in the use of one operator or notifier class."""

    def __init__(self, name: str, catalog: Catalog, report: Report) -> None:
        self._name, self._catalog, self._report = name, catalog, report

    def add(
        self, span: Span, code: str, message: str, advice: str, notes: tuple[Note, ...] = (), *, is_sure: bool = True
    ) -> None:
        """Reports a mistake. Unless `is_sure`, it is only a warning if another version of the class may accept it."""
        if self._may_differ():
            code = code if is_sure else "not-in-catalog"
            advice = f"{advice}\n{_MAKE_A_CATALOG}".lstrip()
        self._report.add(span, code, message, advice, notes)

    def _may_differ(self) -> bool:
        name, catalog = self._name, self._catalog
        if catalog.is_exact:
            return False
        homes = catalog.foreign_bases(name) if catalog.is_own(name) else [catalog.home_of(name)]
        return any(home.startswith(f"{PROVIDERS}.") and not home.startswith(f"{PROVIDERS}.standard.") for home in homes)
