"""Works out a DAG's schedule: whether its runs can be computed, and whether Airflow can make them."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any

from dagspec.analysis.schedules.airflow_crons import airflow_crons, times_of
from dagspec.analysis.schedules.clock import cron_of
from dagspec.diagnostics import Mistake, plural, quoted
from dagspec.diagnostics.wording import CATCHUP_MAKES
from dagspec.language.source.node import Node
from dagspec.language.spec.model import ParseContext
from dagspec.language.spec.schedule import (
    MOST_FORMER_SCHEDULES,
    TIMING_KEYS,
    FormerSchedule,
    TimedSpec,
    WrittenSchedule,
)
from dagspec.language.spec.workflow import WorkflowSpec
from dagspec.model.project import Timing
from dagspec.runtime.calendars import days_from
from dagspec.runtime.periods import local_day
from dagspec.runtime.runs import DAY
from dagspec.runtime.schedules import CalendarSchedule, MultiCronSchedule, Schedule
from dagspec.support.zones import localize, zone
from dagspec.targets.versions import Target

_MOST_IDLE_TIMES_A_DAY = 100
# Dates and weekdays line up in the same way again after 28 years.
_DAYS_IN_A_CYCLE = 28 * 366
_YEAR = timedelta(days=366)


def timing_of(spec: TimedSpec, target: Target, context: ParseContext) -> Timing:
    """Returns a DAG's timing, and reports the timing keys that are missing or contradict each other."""
    schedule, where = spec.schedule, spec.where
    period = spec.period if isinstance(spec, WorkflowSpec) else None
    if any(where.get(name) in context.refused for name in TIMING_KEYS):
        return Timing(None, period=period)
    if spec.has("was") and not context.refused.isdisjoint(where.at("was").walk()):
        return Timing(None, period=period)
    # The runs of an external cron can be computed without knowing when it began.
    if schedule.is_timed and spec.start is None and (isinstance(spec, WorkflowSpec) or not schedule.has_cron):
        message = "a time schedule needs 'start'"
        context.report.add(where.at("schedule").key_span, "missing-key", message, "add, for example, start: 2026-01-01")
        return Timing(None, period=period)
    first, last = spec.first, spec.last
    if first and last and last < first:
        context.report.add(where.at("end").span, "invalid-date", "'end' is before 'start'")
        return Timing(None, period=period)
    if schedule.timetable and spec.catchup and not first:
        context.report.add(where.at("catchup").key_span, "missing-key", "'catchup' needs 'start'")
    if why_not := _why_runs_are_unknown(spec):
        return Timing(schedule=None, why_not=why_not, catchup=spec.catchup, period=period)
    try:
        present = _schedule_of(schedule, spec, spec.timetable, target, timezone=spec.timezone, start=first, end=last)
        was = () if spec.schedule.once else _former_schedules(spec, target)
    except Mistake as mistake:
        context.report.record(mistake)
        return Timing(None, period=period)
    return Timing(schedule=present.but(was=was), catchup=spec.catchup, period=period)


def _schedule_of(
    written: WrittenSchedule, holder: TimedSpec | FormerSchedule, timetable: str, target: Target, **dates: Any
) -> Schedule:
    """Returns the schedule with its zone and dates. `holder` is the mapping whose `timetable` may be written."""
    assert written.times
    in_force = written.timetable_under(timetable)
    if written.repeats and holder.has("timetable") and in_force != timetable:
        message = "with several crons or a calendar, a run's logical date is always the time at which it starts"
        advice = f"write timetable: {in_force}, or leave it out"
        raise Mistake(holder.where.at("timetable").span, "conflicting-keys", message, advice)
    schedule = written.times.but(timetable=in_force, steps_exactly=target.steps_crons_exactly, **dates)
    if isinstance(schedule, CalendarSchedule):
        _validate_business_days(schedule, holder.where.at("schedule"))
    if isinstance(schedule, MultiCronSchedule):
        return _with_airflow_crons(schedule, target, holder.where.at("schedule"))
    return schedule


def _former_schedules(spec: TimedSpec, target: Target) -> tuple[Schedule, ...]:
    """Returns the schedules under `was`, oldest first. One that ended before the DAG's start gave it no run."""
    if len(spec.was) > MOST_FORMER_SCHEDULES:
        message = f"'was' has more than {MOST_FORMER_SCHEDULES} entries"
        raise Mistake(spec.where.at("was").key_span, "limit", message, "remove those whose dates nobody will rerun")
    by_until: dict[datetime, Schedule] = {}
    for entry in spec.was:
        assert entry.until
        until, written = localize(entry.until, zone(spec.timezone)), entry.schedule or spec.schedule
        if until in by_until:
            raise Mistake(entry.where.at("until").span, "invalid-date", "two entries of 'was' have this 'until'")
        if written.every and not (spec.catchup and spec.start):
            message = "the runs of a former 'every' can be computed only in a DAG that has 'start' and catches up"
            advice = f"remove the entry; or write catchup: true, {CATCHUP_MAKES}"
            raise Mistake(entry.where.at("schedule").span, "no-computable-runs", message, advice)
        timetable = entry.timetable or spec.schedule.timetable_under(spec.timetable)
        timezone = entry.timezone or spec.timezone
        by_until[until] = _schedule_of(written, entry, timetable, target, timezone=timezone, until=until)
    return tuple(by_until[until] for until in sorted(by_until) if not spec.first or spec.first < until)


def _why_runs_are_unknown(spec: TimedSpec) -> str:
    """Returns why the runs cannot be computed, as words that follow the DAG's name, or "" if they can be."""
    schedule = spec.schedule
    if schedule.assets:
        return "runs on assets"
    if schedule.timetable:
        return "has a timetable of its own"
    if schedule.every and not spec.catchup:
        return "runs 'every' without 'catchup', so its dates depend on when it is unpaused"
    return "" if schedule.is_timed else "has no schedule"


def _with_airflow_crons(schedule: MultiCronSchedule, target: Target, where: Node) -> Schedule:
    crons = airflow_crons(schedule, takes_several="MultipleCronTriggerTimetable" in target.paths)
    if crons is None:
        message = "Airflow would miss one of these times when the clocks change"
        raise Mistake(where.span, "invalid-schedule", message, "move it away from the change, or schedule it in UTC")
    if (idle := len(times_of(crons) - times_of(schedule.crons))) > _MOST_IDLE_TIMES_A_DAY:
        message = f"Airflow {target.name} needs one cron for all these times, which adds {idle:,} skipped runs a day"
        raise Mistake(
            where.span, "invalid-schedule", message, "let the times share their minutes, or make two workflows"
        )
    return schedule.but(airflow_crons=crons)


def _validate_business_days(schedule: CalendarSchedule, where: Node) -> None:
    """Raises a mistake if some week, month, quarter or year lacks the schedule's `day`, or if a cron never runs."""
    calendar = schedule.calendar
    for first, last in _periods_of(schedule) if schedule.day else ():
        count = sum(calendar.seems_open(first + number * DAY) for number in range((last - first).days + 1))
        if count < abs(schedule.day):
            has = f"only {plural(count, 'business day')}" if count else "no business day"
            advice = "write a 'cron' with if_closed: previous, next or skip"
            if count:
                advice = "choose a day that all have; day: -1 is the last, and day: 1 the first"
            raise Mistake(where.at("day").span, "invalid-schedule", f"the {schedule.of} from {first} has {has}", advice)
    for cron in schedule.crons if schedule.if_closed == "skip" and not schedule.day else ():
        days = islice(days_from(calendar.through, 1), _DAYS_IN_A_CYCLE)
        if not any(schedule.runs_on(day, cron_of(cron).days) for day in days):
            message = f"{quoted(cron)} never falls on a business day of {quoted(calendar.name)}"
            raise Mistake(where.at("cron").span, "invalid-schedule", message, "write if_closed: previous or next")


def _periods_of(schedule: CalendarSchedule) -> Iterator[tuple[date, date]]:
    """Yields the first and last day of each period in which the schedule runs, and of at least a year's."""
    calendar, local = schedule.calendar, zone(schedule.timezone)
    day = local_day(schedule.start, local) if schedule.start else min([calendar.through, *calendar.holidays])
    end = schedule.end or schedule.until
    last = max(day + _YEAR, min(calendar.through, local_day(end, local)) if end else calendar.through)
    while day <= last:
        yield (bounds := calendar.bounds_of(schedule.of, day))
        day = bounds[1] + DAY
