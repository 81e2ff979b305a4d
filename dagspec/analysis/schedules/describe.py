"""Puts schedules, run rules and runs into words."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from dagspec.analysis.schedules.kinds import kind_of
from dagspec.language.spec.schedule import TimedSpec
from dagspec.runtime.runs import Run
from dagspec.runtime.schedules import Rule, Schedule
from dagspec.support.durations import show_duration, show_moment


def describe_schedule(spec: TimedSpec, assets: str = "assets") -> str:
    """Describes the schedule that the DAG has now. `assets` is what to call those that start it."""
    when = spec.schedule
    if when.timetable:
        return "a timetable of its own"
    if not when.times:
        return f"on {assets}" if when.assets else "no schedule"
    times = _in_words(when.times.but(timezone=spec.timezone, timetable=when.timetable_under(spec.timetable)))
    return f"{times} or on {assets}" if when.assets else times


def describe_former(schedule: Schedule, zone: tzinfo) -> str:
    """Describes an entry of `was`."""
    assert schedule.until
    return f"{_in_words(schedule)}, for logical dates before {show_moment(schedule.until, zone)}"


def _in_words(schedule: Schedule) -> str:
    timetable = "" if schedule.timetable == "interval" or schedule.only_timetable else ", trigger timetable"
    return f"{kind_of(schedule).in_words} {schedule.timezone}{timetable}"


def describe_rule(rule: Rule) -> str:
    """Returns the run rule as it would be written in a spec."""
    if rule.run == "delta":
        return f"delta: {show_duration(rule.delta)}"
    parts = [f"run: {rule.run}" if rule.run != "once" else "its only run"]
    if rule.back:
        parts.append(f"back: {rule.back}")
    if rule.count != 1:
        parts.append(f"count: {rule.count}")
    return ", ".join(parts)


def describe_runs(runs: Sequence[Run], zone: tzinfo) -> str:
    if len(runs) < 2:
        return f"the run of {show_moment(runs[0].logical, zone)}" if runs else "no run"
    return f"the {len(runs):,} runs from {show_moment(runs[0].logical, zone)} to {show_moment(runs[-1].logical, zone)}"
