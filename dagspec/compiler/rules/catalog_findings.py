"""Reports what a catalog shows: as an error if it is the project's own, and as a warning if it is the shipped one."""

from __future__ import annotations

from dagspec.diagnostics import Mistake, Note, Report, Span
from dagspec.targets.catalog.facts import PROJECT_CATALOG
from dagspec.targets.catalog.lookup import Catalog


def source_of(name: str, catalog: Catalog) -> str:
    """Says, for the end of a message, where the facts about a class come from."""
    if catalog.is_own(name):
        return ""
    if catalog.is_exact:
        return f", according to {PROJECT_CATALOG}"
    return f" in {catalog.package_of(catalog.home_of(name)) or catalog.airflow_package}"


def report_finding(
    span: Span, code: str, message: str, advice: str, catalog: Catalog, report: Report, notes: tuple[Note, ...] = ()
) -> None:
    report.record(Mistake(span, code, message, advice, notes), is_certain=catalog.is_exact)
