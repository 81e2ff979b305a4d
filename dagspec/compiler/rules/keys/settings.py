"""Reports mistakes in `dagspec.yaml` that take more than one key, or a workflow, to see."""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone

from dagspec.compiler.rules.dates.calendars import lint_years_through
from dagspec.compiler.rules.dates.crons import lint_crons
from dagspec.compiler.rules.keys.no_effect import lint_external
from dagspec.compiler.rules.keys.places import items_of_mapping
from dagspec.diagnostics import Note, Report, Span, closest, quoted
from dagspec.diagnostics.codes import CODES, WARNINGS
from dagspec.language.source.edits import adding_key, removing
from dagspec.language.spec.calendars import ImportedCalendar
from dagspec.language.spec.project_settings import ProjectSettings
from dagspec.language.spec.readers import items_of
from dagspec.model.project import ExternalDag

_NOTICE = timedelta(days=90)


def lint_settings(settings: ProjectSettings, report: Report) -> None:
    _lint_variables(settings, report)
    ignored = items_of(settings.where.at("ignore")) if settings.has("ignore") else []
    for code in ignored:
        if code.text in CODES and code.text not in WARNINGS:
            message = f"{quoted(code.text)} is an error, and 'ignore' silences only warnings"
            advice = "remove it; each such error says what to write at its line"
            report.add(code.span, "no-effect", message, advice, fix=removing(code, ignored))
    _lint_calendars(settings, report)
    for external in (settings.external or {}).values():
        lint_external(external, report)
        lint_crons(external, report)


def today() -> date:
    return datetime.now(timezone.utc).date()


def _lint_calendars(settings: ProjectSettings, report: Report) -> None:
    """Warns of a calendar that ends soon. This alone depends on today's date, so it is never cached."""
    for name, calendar in (settings.calendars or {}).items():
        if isinstance(calendar, ImportedCalendar):
            lint_years_through(calendar, settings.where.at("calendars", name, "through"), report)
        if calendar and calendar.through - today() <= _NOTICE:
            verb = "ends" if calendar.through >= today() else "has ended"
            message = f"the calendar {quoted(name)} {verb} on {calendar.through}, and later runs fail"
            advice = "add the next holidays, which 'dagspec calendar' can write, and move 'through'"
            report.add(settings.where.at("calendars", name, "through").span, "calendar-ends", message, advice)


def lacks_timetable(external: ExternalDag) -> bool:
    """Tells whether an external DAG needs a `timetable` and has none. Airflow 3's default is not dagspec's."""
    schedule = external.timing.schedule
    return bool(schedule and not schedule.only_timetable) and not external.spec.has("timetable")


def report_unstated_timetable(external: ExternalDag, wait: Span, report: Report) -> None:
    message = (
        f"{quoted(external.id)} is taken to have the interval timetable, but a hand-written DAG on "
        "Airflow 3 usually has the trigger timetable, and then you would wait for a run that is one interval too old"
    )
    advice = (
        "add timetable: trigger if its file has a bare cron or timedelta, "
        "or timetable: interval if its runs start at the end of their data interval"
    )
    notes = (Note(wait, "it is waited for here"),)
    where = external.spec.where
    guesses = [edit for kind in ("trigger", "interval") for edit in adding_key(where, f"timetable: {kind}")]
    report.add(where.at("schedule").span, "unstated-timetable", message, advice, notes, guesses=guesses)


def _lint_variables(settings: ProjectSettings, report: Report) -> None:
    """Reports a misspelt variable in an environment, which would leave the project's own value in force."""
    shared = dict(items_of_mapping(settings.vars))
    environments = {name: dict(items_of_mapping(spec.vars)) for name, spec in (settings.environments or {}).items()}
    for environment, variables in environments.items():
        # A name that another environment has too is most likely meant.
        known = set(shared).union(*(others for others in environments.values() if others is not variables))
        for name, node in variables.items():
            if name not in known and (meant := closest(name, sorted(shared.keys() - variables.keys()))):
                message = f"{quoted(environment)} sets {quoted(name)}, so {quoted(meant)} keeps the project's value"
                advice = f"did you mean {quoted(meant)}? If not, give {quoted(name)} a value under 'vars' too"
                report.add(node.key_span, "misspelt-variable", message, advice)
