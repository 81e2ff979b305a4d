"""Puts into words on which days a sensor misses, and what to write in its place."""

from __future__ import annotations

import calendar
from collections.abc import Mapping
from datetime import datetime, timedelta

from dagspec.analysis.schedules.describe import describe_rule
from dagspec.analysis.schedules.pairing import pairing_of
from dagspec.client.dag_folder.model import Aim
from dagspec.client.dag_folder.runs import Runs
from dagspec.compiler.waits.default_rule import default_run_rule
from dagspec.diagnostics import listing
from dagspec.runtime.runs import DAY, Run
from dagspec.runtime.schedules import Rule
from dagspec.support.durations import duration_parts

_WEEKDAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")
_WEEKS_THAT_MAKE_A_PATTERN = 4


def which_days(missed: Mapping[Run, datetime], own: Runs, upstream: Runs) -> str:
    """Returns what the runs that miss have in common, such as ", on Saturdays and Sundays", or "" if nothing."""
    local = [run.logical.astimezone(own.clock.zone) for run in missed]
    weekdays = sorted({moment.weekday() for moment in local})
    of_all_runs = {run.logical.astimezone(own.clock.zone).weekday() for run in own.evaluated}
    days = {moment.date() for moment in local}
    if len(weekdays) < len(of_all_runs) and len(days) >= _WEEKS_THAT_MAKE_A_PATTERN * len(weekdays):
        return f", on {listing(_WEEKDAYS[day] for day in weekdays)}"

    def offsets(moment: datetime) -> tuple[timedelta, ...]:
        return tuple(moment.astimezone(runs.clock.zone).utcoffset() or timedelta() for runs in (own, upstream))

    stretches = (sorted([run.logical, date]) for run, date in missed.items())
    if all(offsets(first - DAY) != offsets(last + DAY) for first, last in stretches):
        return ", at clock changes"
    if len({offsets(run.logical)[0] - offsets(run.logical)[1] for run in own.evaluated}) > 1:
        return ", since the two zones change their clocks differently"
    if all(day.day <= 3 or calendar.monthrange(day.year, day.month)[1] - day.day <= 3 for day in local):
        return ", at the turn of a month"
    return ""


def better_offset(aim: Aim, own: Runs, upstream: Runs, run: Run, is_self: bool) -> str:
    """Returns the help for a sensor that takes the wrong run: the right `execution_delta`, and the spec's wait."""
    if not (own.schedule and upstream.schedule):
        newest = upstream.clock.newest_due(run.due)
        return f"the newest run that is due by then is that of {upstream.show(newest.logical)}" if newest else ""
    name = "previous" if is_self else default_run_rule(own.schedule, upstream.schedule) or "latest"
    pairing = pairing_of(own.schedule, upstream.schedule, Rule(name))
    taken = {waiting: pairing.deciding_run(waiting) for waiting in own.evaluated}
    offsets = {waiting.logical - newest.logical for waiting, newest in taken.items() if newest}
    target = [f"dag: {aim.dag}", *(f"task: {task}" for task in aim.names[:1])]
    wait = ", ".join(target if name == "once" else [*target, describe_rule(pairing.rule)])
    example = taken[run]
    which = f"the run of {upstream.show(example.logical)}" if example else "the right run"
    in_a_spec = f"in a spec that is waits_for: {{{wait}}}"
    if len(offsets) == 1:
        return f"write execution_delta={as_timedelta(offsets.pop())}, which waits for {which}\n{in_a_spec}"
    return f"no single execution_delta fits every run; this one should wait for {which}\n{in_a_spec}"


def as_timedelta(duration: timedelta) -> str:
    """Returns the duration as Python, such as `timedelta(hours=4)`."""
    return f"timedelta({', '.join(f'{unit}={amount}' for unit, amount in duration_parts(duration).items()) or 0})"
