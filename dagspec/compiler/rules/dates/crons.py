"""Reports crons that will not fire when their author expects."""

from __future__ import annotations

import re

from dagspec.analysis.schedules.clock import clock_of, first_stall
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Edit, Report, Span, quoted
from dagspec.language.source.edits import rewriting
from dagspec.language.source.node import Node
from dagspec.language.spec.cron import WEEKDAYS, weekday_number
from dagspec.language.spec.schedule import FormerSchedule, TimedSpec
from dagspec.model.project import Workflow
from dagspec.support.durations import show_moment

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_NUMBERS = {name: number for names, first in ((WEEKDAYS, 0), (_MONTHS, 1)) for number, name in enumerate(names, first)}
_DAY_OF_MONTH = 2
_LAST_OF_EACH_FIELD = (59, 23, 31, 12, 6)
_RANGE = re.compile(r"(?P<first>\d+|[A-Z]{3})(?:-(?P<last>\d+|[A-Z]{3}))?(?P<step>/\d+)?")
_ANY = ("*", "?")
_WEEKS_OF_A_MONTH = {"1-7": 1, "8-14": 2, "15-21": 3, "22-28": 4, "29-31": 5}
_LAST_WEEK = re.compile(r"2[2-5]-31")


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    spec = lowered.workflow.spec
    for cron, where in spec.schedule.crons_at(spec.where.at("schedule")):
        _lint_day_or_weekday(cron, where, report)
    _lint_stall(lowered.workflow, report)
    lint_crons(spec, report)


def lint_crons(dag: TimedSpec, report: Report) -> None:
    """Reports a cron that croniter 6 and 8 read differently, since Airflow may have another one than the build."""
    specs: list[TimedSpec | FormerSchedule] = [dag, *dag.was]
    crons = (pair for spec in specs if spec.schedule for pair in spec.schedule.crons_at(spec.where.at("schedule")))
    for cron, where in crons:
        for index, field in enumerate(cron.split()):
            fix = []
            if index == _DAY_OF_MONTH and "W" in field.upper():
                message = f"croniter 6, which some Airflow installations have, cannot read {quoted(field)}"
                advice = "run on each day that it could be, and choose the right one with an 'if'"
            elif any(_is_unportable(part, index) for part in field.upper().split(",")):
                message = f"versions of croniter read {quoted(field)} differently, so Airflow may fire at other times"
                advice = f"list the values; this build reads it as {_values_of(cron, index)}"
                span = _span_of(index, cron, where)
                # Without quotes, a comma would end the value inside brackets.
                is_safe = span.text == field and (
                    where.plain is None or not re.search(r"[\[{]", span.source.line(span.line))
                )
                fix = [Edit(span, _values_of(cron, index))] if is_safe else []
            else:
                continue
            report.add(_span_of(index, cron, where), "unportable-cron", message, advice, fix=fix)


def _span_of(index: int, cron: str, where: Node) -> Span:
    """Returns where a cron's field is written, or the whole value if that is not the cron as it stands."""
    fields = list(re.finditer(r"[^\s\"']+", where.span.text))
    if [field[0] for field in fields] != cron.split():
        return where.span
    return where.span._replace(column=where.span.column + fields[index].start(), width=len(fields[index][0]))


def _is_unportable(part: str, index: int) -> bool:
    """Tells whether it is a step from the field's last value, or a range that wraps round in a disputed way."""
    written = _RANGE.fullmatch(part)
    if not written:
        return False
    first = _number(written["first"])
    if not written["last"]:
        return bool(written["step"]) and first == _LAST_OF_EACH_FIELD[index]
    return first > _number(written["last"]) and (bool(written["step"]) or index == _DAY_OF_MONTH)


def _number(word: str) -> int:
    return int(word) if word.isdigit() else _NUMBERS[word]


def _values_of(cron: str, index: int) -> str:
    from croniter import croniter  # Imported late: a project without crons starts sooner.

    return ",".join(map(str, croniter(cron).expanded[index]))


def _lint_day_or_weekday(cron: str, where: Node, report: Report) -> None:
    """Reports a cron with both a day of the month and a weekday. It fires on either, and not only on both."""
    minute, hour, day, month, weekday = cron.split()
    if day in _ANY or weekday in _ANY or "#" in weekday or "L" in weekday.upper():
        return
    advice = "write * for one of the two; as the weekday, MON#1 is the first Monday of a month and L1 the last"
    if meant := _weekday_of_month(day, weekday):
        advice = f'for the one day that is both, write "{minute} {hour} * {month} {meant}"'
    message = f"this cron fires when the day of the month is {day}, and also whenever the weekday is {weekday}"
    guesses = rewriting(where, f'"{minute} {hour} * {month} {meant}"') if meant else []
    report.add(where.span, "day-or-weekday", message, advice, guesses=guesses)


def _weekday_of_month(day: str, weekday: str) -> str | None:
    """Spells the first Monday as MON#1 and the last as L1, if the two fields mean such a day."""
    number = weekday_number(weekday)
    if number is None:
        return None
    if day in _WEEKS_OF_A_MONTH:
        return f"{WEEKDAYS[number]}#{_WEEKS_OF_A_MONTH[day]}"
    return f"L{number}" if _LAST_WEEK.fullmatch(day) else None


def _lint_stall(workflow: Workflow, report: Report) -> None:
    """Reports a cron on which Airflow's interval timetable gets stuck at a clock change."""
    schedule = workflow.timing.schedule
    if schedule and (run := first_stall(schedule)):
        date = show_moment(run.logical, clock_of(schedule).zone)
        message = f"at a clock change, Airflow's interval timetable cannot get past this cron's run of {date}"
        advice = "write timetable: trigger, or schedule it in UTC"
        report.add(workflow.spec.where.at("schedule").span, "stalling-cron", message, advice)
