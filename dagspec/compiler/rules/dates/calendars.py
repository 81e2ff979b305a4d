"""Reports business-day calendars that would give a workflow the wrong runs."""

from __future__ import annotations

from itertools import takewhile

from dagspec.analysis.schedules.clock import cron_of
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.calendars import ImportedCalendar
from dagspec.model.project import Workflow
from dagspec.runtime.calendars import cron_fires_on, days_from
from dagspec.runtime.periods import local_day, period_of
from dagspec.runtime.runs import DAY
from dagspec.runtime.schedules import CalendarSchedule
from dagspec.support.zones import zone

# Within this time, each day of the month falls on a weekend.
_SEVERAL_YEARS = 7 * 366 * DAY


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    _lint_first_year(lowered.workflow, report)
    _lint_moved_periods(lowered.workflow, report)


def _lint_first_year(workflow: Workflow, report: Report) -> None:
    """Reports runs from before the first year in a file of holidays, when every weekday would be a business day."""
    schedule = workflow.timing.schedule
    if not schedule:
        return
    starts = [schedule.start, *(former.until for former in schedule.was)]
    for era, start in zip((*schedule.was, schedule), starts, strict=True):
        if start and isinstance(era, CalendarSchedule) and isinstance(era.calendar, ImportedCalendar):
            year = local_day(start, zone(era.timezone)).year
            if any(era.calendar.holidays) and year < min(era.calendar.holidays).year:
                message = f"this has runs from {year} on, and {quoted(era.calendar.name)} has no holiday in {year}"
                advice = f"write its file again, with 'dagspec calendar PLACE --from {year}'"
                report.add(workflow.spec.where.at("start").span, "holidays-missing", message, advice)


def lint_years_through(calendar: ImportedCalendar, through: Node, report: Report) -> None:
    """Reports a year without a holiday between the first of the file and `through`."""
    listed, last = {day.year for day in calendar.holidays}, calendar.through.year
    if missing := set(range(min([*listed, last]), last + 1)) - listed:
        message = f"the calendar {quoted(calendar.name)} has no holiday in {min(missing)}"
        advice = f"write its file again, with 'dagspec calendar PLACE --through {last}'"
        report.add(through.span, "holidays-missing", message, advice)


def _lint_moved_periods(workflow: Workflow, report: Report) -> None:
    """Reports a calendar that moves the only run of a `period` into the period beside it."""
    schedule, period = workflow.timing.schedule, workflow.timing.period
    if not (period and period.unit != "day" and isinstance(schedule, CalendarSchedule) and schedule.start):
        return
    if schedule.if_closed == "skip" and schedule.of != period.unit:
        return
    first = local_day(schedule.start, zone(schedule.timezone))
    last = max([first, *schedule.calendar.holidays]) + _SEVERAL_YEARS
    # It looks at whole periods only.
    begin, end = period_of(period.unit, first).end, period_of(period.unit, last).start
    days = list(takewhile(lambda day: day < end, days_from(begin - DAY, 1)))
    patterns = {cron_of(cron).days for cron in schedule.crons}
    meant = {period_of(period.unit, day).key for day in days for fields in patterns if cron_fires_on(day, fields)}
    served = {period_of(period.unit, day).key for day in days for fields in patterns if schedule.runs_on(day, fields)}
    if lost := meant - served:
        message = f"no run starts in {min(lost)}, so one period would be worked on twice and another never"
        advice = f"for the first or the last business day, write at: TIME, of: {period.unit}, and day: 1 or -1"
        if schedule.day:
            advice = "the weeks of a 'period' begin on Monday, and this calendar's do not; choose another 'day'"
        report.add(workflow.spec.where.at("schedule").span, "invalid-schedule", message, advice)
