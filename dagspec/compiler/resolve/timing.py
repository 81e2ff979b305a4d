"""Whether a DAG's runs can be computed, and from what."""

from __future__ import annotations

from dagspec.language.spec.model import ParseContext
from dagspec.language.spec.schedule import TIMING_KEYS, TimedSpec
from dagspec.language.spec.workflow import WorkflowSpec
from dagspec.model.project import Timing
from dagspec.runtime.runs import CronSchedule, EverySchedule, OnceSchedule, Schedule


def timing_of(spec: TimedSpec, context: ParseContext) -> Timing:
    when, where = spec.schedule, spec.where
    period = spec.period if isinstance(spec, WorkflowSpec) else None
    if any(where.get(name) in context.refused for name in TIMING_KEYS):
        return Timing(None, period=period)
    # The runs of an external cron can be computed without knowing when it began.
    if when.is_timed and spec.start is None and (isinstance(spec, WorkflowSpec) or not when.cron):
        message = "a time schedule needs 'start'"
        context.report.add(where.at("schedule").key_span, "missing-key", message, "add, for example, start: 2026-01-01")
        return Timing(None, period=period)
    first, last = spec.first, spec.last
    if first and last and last < first:
        context.report.add(where.at("end").span, "invalid-date", "'end' is before 'start'")
        return Timing(None, period=period)
    if when.timetable and spec.catchup and not first:
        context.report.add(where.at("catchup").key_span, "missing-key", "'catchup' needs 'start'")
    if why_not := _why_runs_are_unknown(spec):
        return Timing(None, why_not, spec.catchup, period)
    return Timing(_schedule_of(spec), "", spec.catchup, period)


def _schedule_of(spec: TimedSpec) -> Schedule:
    when, first, last = spec.schedule, spec.first, spec.last
    if when.cron:
        return CronSchedule(when.cron, spec.timetable, timezone=spec.timezone, start=first, end=last)
    if when.every:
        return EverySchedule(when.every, spec.timetable, timezone=spec.timezone, start=first, end=last)
    assert when.once, "every kind of timed schedule needs its case here"
    return OnceSchedule(timezone=spec.timezone, start=first, end=last)


def _why_runs_are_unknown(spec: TimedSpec) -> str:
    when = spec.schedule
    if when.assets:
        return "runs on assets"
    if when.timetable:
        return "has a timetable of its own"
    if when.every and not spec.catchup:
        return "runs 'every' without 'catchup', so its dates depend on when it is unpaused"
    return "" if when.is_timed else "has no schedule"
