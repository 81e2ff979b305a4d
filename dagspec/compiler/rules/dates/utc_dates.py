"""Finds out whether a schedule's runs have another date in UTC than in its own zone."""

from __future__ import annotations

from dagspec.analysis.schedules.kinds import runs_per_day
from dagspec.analysis.schedules.samples import sample_runs
from dagspec.runtime.runs import Run
from dagspec.runtime.schedules import Schedule
from dagspec.support.caches import cached
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone


@cached
def run_on_another_utc_day(schedule: Schedule | None) -> Run | None:
    """Returns a sample run whose logical date is on one day locally and on another in UTC, if there is one."""
    if not schedule or schedule.timezone == "UTC" or not runs_per_day(schedule):
        return None
    local, runs = zone(schedule.timezone), sample_runs(schedule, schedule)
    return next((run for run in runs if run.logical.astimezone(local).date() != run.logical.date()), None)


def utc_date_differs(schedule: Schedule | None) -> str:
    """Returns the end of the sentence "ds is ...", with such a run as its example, or "" if there is none."""
    if not (schedule and (run := run_on_another_utc_day(schedule))):
        return ""
    return f"a UTC date: for the run of {show_moment(run.logical, zone(schedule.timezone))} it is {run.logical.date()}"
