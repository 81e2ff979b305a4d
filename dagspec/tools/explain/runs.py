"""Describes a workflow's runs and waits, with real dates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import islice, takewhile

from dagspec.analysis.schedules.clock import clock_of
from dagspec.analysis.schedules.describe import describe_rule
from dagspec.analysis.schedules.inverse import MOST_MARKERS, inverse_of
from dagspec.compiler.lower.project import LoweredProject, Sensor
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import listing, plural
from dagspec.model.project import Workflow
from dagspec.runtime.calendars import CalendarEndedError
from dagspec.runtime.periods import local_day, period_of
from dagspec.runtime.runs import Run
from dagspec.runtime.schedules import Schedule
from dagspec.support.durations import show_duration, show_moment


def local_and_utc(moment: datetime, zone: tzinfo) -> str:
    """Shows the moment in the zone, and also in UTC if that reads differently."""
    local, utc = show_moment(moment, zone), show_moment(moment, timezone.utc)
    return local if local == utc else f"{local} ({utc})"


def next_runs(schedule: Schedule, at: datetime | None, count: int) -> list[Run]:
    """Returns up to `count` runs from the logical date `at` on or, without it, the next that are not yet due."""
    clock = clock_of(schedule)
    if at is None:
        now = datetime.now(timezone.utc)
        last_due = clock.newest_due(now)
        following = clock.after(last_due) if last_due else None
        at = following.logical if following else schedule.start or now
    return list(islice(takewhile(schedule.covers, clock.between(max(at, schedule.start or at))), count))


def describe_dates(run: Run, schedule: Schedule) -> str:
    zone = clock_of(schedule).zone
    return f"  logical date {local_and_utc(run.logical, zone)}, due {local_and_utc(run.due, zone)}"


def describe_run(run: Run, workflow: Workflow, schedule: Schedule, plans: Iterable[PlannedWait]) -> Iterator[str]:
    """Yields a line with the run's dates, and one for each distinct wait with the runs that it takes."""
    zone, period = clock_of(schedule).zone, workflow.timing.period
    key = f", period {period_of(period.unit, local_day(run.due, zone), period.back).key}" if period else ""
    yield describe_dates(run, schedule) + key
    try:
        clock_of(schedule).require_known(run.logical)
    except CalendarEndedError as error:
        yield f"    it fails, since {error}"
    for step, deadline in workflow.deadlines:
        name = step.id if step else "the run"
        yield f"    {name} has its deadline on {local_and_utc(deadline.by.of(run, zone), zone)}"
    for plan in {(plan.name, plan.pairing, plan.if_none): plan for plan in plans}.values():
        yield f"    {plan.name}: {what_it_takes(plan, run)}"


def what_it_takes(plan: PlannedWait, run: Run) -> str:
    """Says which upstream runs one run waits for, and when those are due."""
    taken, zone = plan.pairing.awaited_by(run), plan.pairing.upstream.zone
    try:
        plan.pairing.upstream.require_known(max(involved.due for involved in (run, *taken)))
    except CalendarEndedError:
        return "it fails, since the upstream's calendar has ended"
    if not taken:
        return f"no run to wait for (if_none: {plan.if_none})"
    first, last = local_and_utc(taken[0].logical, zone), local_and_utc(taken[-1].logical, zone)
    if plan.any_will_do and (period := plan.upstream.timing.period):
        key = period_of(period.unit, local_day(taken[0].due, zone), period.back).key
        starts = f"{local_and_utc(taken[0].due, zone)} to {local_and_utc(taken[-1].due, zone)}"
        return f"the result for {key}, from any run that starts {starts}"
    dates = f"the run of {first}," if len(taken) == 1 else f"{plural(len(taken), 'run')}, {first} to {last}, the last"
    late = taken[-1].due - run.due
    if not late:
        return f"{dates} due at the same time"
    return f"{dates} due {show_duration(abs(late))} {'later' if late > timedelta() else 'earlier'}"


def describe_wait(sensor: Sensor, lowered: LoweredProject) -> Iterator[str]:
    """Yields lines that say which steps the sensor holds, how long it waits, and which markers lead to it."""
    plan = sensor.plan
    dag = lowered.dags[plan.workflow.id]
    users = listing(dict.fromkeys(dag.tasks[task].step for task in dag.downstream[sensor.id] if dag.tasks[task].step))
    yield f"  {users} waits for {plan.name} ({describe_rule(plan.pairing.rule)})"
    choices = (f"if_{case}: {choice}" for case, choice in plan.choices.items() if choice != "fail")
    yield f"    {', '.join([f'sensor {sensor.id}', *choices])}"
    yield f"    {how_long(plan)}"
    if lowered.project.settings.markers and lowered.project.target.can_have_markers:
        yield f"    {_markers(plan, lowered)}"


def how_long(plan: PlannedWait) -> str:
    """Says how long the schedules can force the wait to last, and when its sensor gives up."""
    forced, _ = plan.pairing.longest_forced_wait
    timing = (
        f"can start {show_duration(forced)} after this one" if forced else "always starts first, or at the same time"
    )
    return f"the upstream run {timing}; the sensor gives up after {show_duration(plan.give_up_after)}"


def _markers(plan: PlannedWait, lowered: LoweredProject) -> str:
    """Says how many markers the wait has, or why it has none."""
    fallback = "to rerun across DAGs, use 'dagspec clear'"
    if plan.upstream.id not in lowered.dags:
        return f"no marker: {plan.upstream.id} is external; {fallback}"
    formulas = inverse_of(plan.pairing)
    if formulas is None:
        return f"no marker: it would take more than {MOST_MARKERS} markers to lead to exactly its runs; {fallback}"
    ignored = "" if lowered.project.target.follows_markers else f", which Airflow 3 does not follow; {fallback}"
    return f"{plural(len(formulas), 'marker')} in {plan.upstream.id}{ignored}"
