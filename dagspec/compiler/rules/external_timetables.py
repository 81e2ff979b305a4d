"""Reports an external DAG that is waited for on Airflow 3 and does not say which timetable it has.

There a hand-written DAG with a bare cron has the trigger timetable, which is not dagspec's default.
"""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Note, Report, quoted
from dagspec.model.project import ExternalDag


def lint(lowered: LoweredProject, report: Report) -> None:
    if lowered.project.target.major != 3:
        return
    for plan in (plan for plans in lowered.plans.values() for plan in plans):
        spec = plan.upstream.spec
        if isinstance(plan.upstream, ExternalDag) and not spec.schedule.once and not spec.has("timetable"):
            message = (
                f"{quoted(plan.upstream.id)} is taken to have the interval timetable, but a hand-written DAG on "
                "Airflow 3 usually has the trigger timetable, and then waits take a run that is one period old"
            )
            advice = (
                "add timetable: trigger if its file has a bare cron or timedelta, "
                "or timetable: interval if its logical date starts the period"
            )
            notes = (Note(plan.wait.where.span, "it is waited for here"),)
            report.add(spec.where.at("schedule").span, "unstated-timetable", message, advice, notes)
