"""Works out whether a DAG's runs can be computed, and from which schedule."""

from __future__ import annotations

from dagspec.language.spec.model import ParseContext
from dagspec.language.spec.schedule import TIMING_KEYS, TimedSpec
from dagspec.language.spec.workflow import WorkflowSpec
from dagspec.model.project import ExactCronSchedule, Timing
from dagspec.runtime.schedules import CronSchedule, EverySchedule, OnceSchedule, Schedule
from dagspec.targets.versions import Target


def timing_of(spec: TimedSpec, target: Target, context: ParseContext) -> Timing:
    """Returns a DAG's timing, and reports the timing keys that are missing or contradict each other."""
    schedule, where = spec.schedule, spec.where
    period = spec.period if isinstance(spec, WorkflowSpec) else None
    if any(where.get(name) in context.refused for name in TIMING_KEYS):
        return Timing(None, period=period)
    # The runs of an external cron can be computed without knowing when it began.
    if schedule.is_timed and spec.start is None and (isinstance(spec, WorkflowSpec) or not schedule.cron):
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
    return Timing(schedule=_schedule_of(spec, target), catchup=spec.catchup, period=period)


def _schedule_of(spec: TimedSpec, target: Target) -> Schedule:
    schedule, first, last = spec.schedule, spec.first, spec.last
    if schedule.cron:
        kind = ExactCronSchedule if target.steps_crons_exactly else CronSchedule
        return kind(schedule.cron, spec.timetable, timezone=spec.timezone, start=first, end=last)
    if schedule.every:
        return EverySchedule(schedule.every, spec.timetable, timezone=spec.timezone, start=first, end=last)
    assert schedule.once, "every kind of timed schedule needs its case here"
    return OnceSchedule(timezone=spec.timezone, start=first, end=last)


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
