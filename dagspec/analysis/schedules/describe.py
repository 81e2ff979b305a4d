"""Puts schedules, run rules and runs into words."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from dagspec.language.spec.schedule import TimedSpec
from dagspec.runtime.runs import Run
from dagspec.runtime.schedules import CronSchedule, OnceSchedule, Rule, Schedule
from dagspec.support.durations import show_duration, show_moment


def describe_schedule(spec: TimedSpec) -> str:
    """Describes the schedule that the DAG has now."""
    when = spec.schedule
    if when.timetable:
        return "a timetable of its own"
    if not when.is_timed:
        return "on assets" if when.assets else "no schedule"
    if when.cron:
        times = when.cron
    elif when.every:
        times = f"every {show_duration(when.every)}"
    else:
        times = "once"
    timetable = "" if spec.timetable == "interval" or when.once else ", trigger timetable"
    assets = " or on assets" if when.assets else ""
    return f"{times} {spec.timezone}{timetable}{assets}"


def describe_former(schedule: Schedule, zone: tzinfo) -> str:
    """Describes an entry of `was`."""
    assert schedule.until
    assert not isinstance(schedule, OnceSchedule)
    times = schedule.cron if isinstance(schedule, CronSchedule) else f"every {show_duration(schedule.every)}"
    timetable = "" if schedule.timetable == "interval" else ", trigger timetable"
    return f"{times} {schedule.timezone}{timetable}, for logical dates before {show_moment(schedule.until, zone)}"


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
