"""Finds the changes to when a DAG runs: its schedule with the `was` that it needs, its calendar, and its catchup."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import islice, takewhile

from dagspec.analysis.schedules.clock import clock_of, cron_of, latest_run
from dagspec.analysis.schedules.describe import describe_schedule
from dagspec.analysis.schedules.kinds import kind_of
from dagspec.diagnostics import plural
from dagspec.language.spec.schedule import TimedSpec
from dagspec.model.project import ExternalDag, Project, Workflow
from dagspec.runtime.calendars import DAY_NAMES, Calendar
from dagspec.runtime.periods import local_day, start_of_day
from dagspec.runtime.runs import INSTANT, START_OF_TIME, Run
from dagspec.runtime.schedules import CalendarSchedule, CronSchedule, EverySchedule, OnceSchedule, Schedule
from dagspec.support.durations import show_duration, show_moment
from dagspec.support.zones import zone
from dagspec.tools.diff.changes import Change, ChangeKind, Place
from dagspec.tools.diff.markdown import code, codes, yaml_text
from dagspec.tools.diff.values import differences, value_change, written_keys

_KEYS_OF_THE_SCHEDULE = ("schedule", "timezone", "timetable")
KEYS_ABOUT_DATES = (*_KEYS_OF_THE_SCHEDULE, "start", "end", "catchup", "was")
_MOST_RUNS_COUNTED = 100_000
_SHIFTED = (
    "Its past runs count from `start`, so they all move by {}, and no `was` keeps their dates. To keep them, move "
    "`start` by a multiple of the old `every`."
)
_LATE_UNTIL = (
    "Its `was` keeps the old dates until {}, but Airflow takes the new schedule as soon as it is deployed. "
    "For a deployment now, write this in place of its `was`:"
)
_SHARED_SCHEDULE = (
    "Its schedule comes from a `${{ }}`. If other environments or members of a loop have another past, "
    "let `was` come from one too, and leave theirs as it is, or `[]`."
)


def timing_changes(
    old: Workflow | ExternalDag, new: Workflow | ExternalDag, waiting: Sequence[str], now: datetime
) -> Iterator[Change]:
    """Yields the changes to a DAG's dates, if it is deployed `now`. `waiting` has the DAGs that wait for it."""
    place, lists = [Place(new.id)], {"waiting_dags": waiting}
    was, becomes = describe_schedule(old.spec), describe_schedule(new.spec)
    is_same = _when(old.spec) == _when(new.spec)
    before, after = _dates_as_written(old.spec), _dates_as_written(new.spec)
    in_new_spelling = _in_the_new_spelling(old.timing.schedule, new.timing.schedule)
    advice, line = _advice_on_was(in_new_spelling or old.timing.schedule, new.timing.schedule, now)
    if shift := _shift_of_runs(old.timing.schedule, new.timing.schedule):
        advice, line = _SHIFTED.format(show_duration(shift)), ""
    facts: dict[str, object] = {"add": line} if line else {}
    if line and _has_reference(new.spec):
        advice = f"{_SHARED_SCHEDULE} {advice}"
    if in_new_spelling and not line:
        text = f"the schedule changes from {code(was)} to {code(becomes)}, which gives the same times."
        yield Change(ChangeKind.VALUE, place, text, facts={"key": "schedule", "old": was, "new": becomes})
    elif not is_same:
        text = f"the schedule changes from {code(was)} to {code(becomes)}. {advice}".strip()
        yield Change(ChangeKind.SCHEDULE, place, text, facts={"old": was, "new": becomes} | facts, lists=lists)
    elif shift or line:
        text = advice if shift else f"`was` no longer has all the dates of its past runs. {advice}"
        yield Change(ChangeKind.SCHEDULE, place, text, facts=facts, lists=lists)
    for difference in differences(before, after):
        # After a change of schedule, the sentence above has covered all keys but these.
        if is_same or difference.key.startswith(("start", "end", "catchup", "was", "schedule.assets")):
            change = value_change(ChangeKind.DATES, place, difference)
            yield replace(change, lists=lists) if is_same and difference.key != "catchup" else change
    if isinstance(new, Workflow):
        yield from runs_to_catch_up(old, new, now)


def _when(spec: TimedSpec) -> tuple[object, ...]:
    """Returns a value that is equal for two specs if they have the same schedule."""
    when = spec.schedule
    times = when.times and when.times.but(timezone=spec.timezone, timetable=when.timetable_under(spec.timetable))
    # A calendar goes by its name, since `calendar_changes` reports a change to its days.
    return times and _times(times), bool(when.assets), bool(when.timetable)


def _in_the_new_spelling(old: Schedule | None, new: Schedule | None) -> Schedule | None:
    """Returns the old schedule with the new cron, if that is only another way to write the same times."""
    if not (isinstance(old, CronSchedule) and isinstance(new, CronSchedule)) or old.cron == new.cron:
        return None
    in_new_spelling = old.but(cron=new.cron)
    return (
        in_new_spelling
        if _times(in_new_spelling) == _times(new) and cron_of(old.cron).fires_like(cron_of(new.cron))
        else None
    )


def _has_reference(spec: TimedSpec) -> bool:
    """Tells whether the schedule is written with a `${{ }}`, so that other environments or members may have another."""
    nodes = [node for key in _KEYS_OF_THE_SCHEDULE if (node := spec.where.get(key))]
    lines = (node.source.line(index + 1) for node in nodes for index in range(node.start.line, node.end.line + 1))
    return any("${{" in line for line in lines)


def _shift_of_runs(old: Schedule | None, new: Schedule | None) -> timedelta:
    """Returns how far a new `start` moves the runs of an `every`."""
    if isinstance(old, EverySchedule) and new and old.start and new.start:
        return (new.start - old.start) % old.every
    return timedelta()


def _dates_as_written(spec: TimedSpec) -> dict[str, object]:
    """Returns the keys about dates, with those that can be spelt in several ways in one spelling."""
    read = {
        "timezone": spec.timezone,
        "timetable": spec.timetable,
        "catchup": spec.catchup,
        **{key: at.isoformat(" ", "minutes") for key, at in (("start", spec.start), ("end", spec.end)) if at},
    }
    is_compared_as_written = {"was": spec.was, "schedule": spec.schedule.assets or spec.schedule.timetable}
    return {key: value for key, value in written_keys(spec.where).items() if is_compared_as_written.get(key)} | read


def runs_to_catch_up(old: Workflow | ExternalDag | None, new: Workflow, now: datetime) -> Iterator[Change]:
    """Yields a change if `catchup` now covers past dates that it did not. `old` is None for a new DAG."""
    schedule, covered = new.timing.schedule, old.timing.schedule if old and old.spec.catchup else None
    if not (new.spec.catchup and new.spec.schedule.is_set) or isinstance(schedule, OnceSchedule):
        return
    if schedule is None:
        has_dates = new.spec.schedule.is_timed or new.spec.schedule.timetable
        if has_dates and new.timing.why_not and not (old and old.spec.catchup):
            text = f"`catchup` is on. Its runs cannot be counted, since it {new.timing.why_not}."
            yield Change(ChangeKind.EXTRA_RUNS, [Place(new.id)], text)
        return
    assert schedule.start
    last = min(now, schedule.end or now)
    stretches = [(schedule.start, last)]
    if covered and covered.start:
        stretches = [(schedule.start, min(last, covered.start - INSTANT))]
        stretches += [(max(schedule.start, covered.end + INSTANT), last)] if covered.end else []
    clock = clock_of(schedule)
    due = (run for dates in stretches for run in takewhile(lambda run: run.due <= now, clock.between(*dates)))
    runs = list(islice(due, _MOST_RUNS_COUNTED + 1))
    if not runs:
        return
    count = min(len(runs), _MOST_RUNS_COUNTED)
    amount = f"more than {count:,} runs" if len(runs) > count else plural(count, "run")
    first = show_moment(runs[0].logical, clock.zone)
    text = f"with `catchup`, this makes **{amount}** for past dates, from {first} on."
    if old:
        text += (
            " Airflow goes on from the DAG's latest scheduled run, so it makes all of them only where there is none."
        )
    yield Change(ChangeKind.EXTRA_RUNS, [Place(new.id)], text, facts={"runs": count}, priority=(count,))


def _advice_on_was(old: Schedule | None, new: Schedule | None, now: datetime) -> tuple[str, str]:
    """Returns a sentence about the dates of past runs, and the line that keeps them if the new spec loses some."""
    if old is None or new is None or isinstance(old, OnceSchedule) or isinstance(new, OnceSchedule):
        return "", ""
    latest = latest_run(old, now)
    if latest is None or (new.start and new.start > latest.logical):
        return "", ""
    present_zone = zone(new.timezone)
    eras = [era for era in old.was if era.until and (new.start or START_OF_TIME) < era.until <= latest.logical]
    last_era = _era_at(latest.logical, old)
    is_moved = _times(last_era) != _times(_era_at(latest.logical, new))
    # The new `was` must keep each old entry. It may add others, for changes that are long past.
    kept = {(_times(era), era.until) for era in new.was}
    late = _until_that_lies_ahead(old, new, latest)
    if not is_moved and not late and all((_times(era), era.until) in kept for era in eras):
        return ("Its `was` keeps the dates of past runs." if new.was else ""), ""
    if _times(last_era) != _times(new):
        eras.append(last_era.but(until=_end_of_era(latest, old, present_zone)))
    line = f"was: [{', '.join(_entry(era, new, present_zone) for era in eras)}]"
    if late:
        return _LATE_UNTIL.format(show_moment(late, present_zone)), line
    verb = "write this in place of its `was`" if new.was else "add this line"
    return f"So that waits and reruns of old dates find their runs, {verb}:", line


def _until_that_lies_ahead(old: Schedule, new: Schedule, latest: Run) -> datetime | None:
    """Returns the `until` of the new `was`, if it promises runs that the old schedule will no longer make."""
    until, following = _era_at(latest.logical, new).until, clock_of(old).after(latest)
    is_moving = _times(old) != _times(new)
    return until if is_moving and until and following and following.logical < until else None


def _era_at(logical: datetime, schedule: Schedule) -> Schedule:
    """Returns the era of a date: the entry of `was` that was in force then, or else the schedule itself."""
    return next((era for era in schedule.was if era.until and logical < era.until), schedule)


def _end_of_era(latest: Run, schedule: Schedule, present_zone: tzinfo) -> datetime:
    """Returns the `until` for the old schedule: the date of its next run, or that day's midnight if that will do."""
    following = clock_of(schedule).after(latest)
    assert following
    day = start_of_day(local_day(following.logical, present_zone), present_zone)
    return day if day > latest.logical else following.logical


def _times(schedule: Schedule) -> tuple[str, str, str]:
    """Returns the values of `schedule`, `timezone` and `timetable` as an entry of `was` would write them.

    Two schedules count as the same if these are equal, whatever their `start`, their `end` or their calendar's days.
    """
    return kind_of(schedule).as_yaml, yaml_text(schedule.timezone), schedule.timetable


def _entry(era: Schedule, present: Schedule, present_zone: tzinfo) -> str:
    """Writes one entry of `was`. What it leaves out is as in the present schedule."""
    assert era.until
    values = zip(_KEYS_OF_THE_SCHEDULE, _times(era), _times(present), strict=True)
    parts = [f"{key}: {was}" for key, was, now in values if was != now or key == "schedule"]
    local = era.until.astimezone(present_zone)
    is_midnight = era.until == start_of_day(local.date(), present_zone)
    until = local.date().isoformat() if is_midnight else f'"{local.isoformat()}"'
    return f"{{{', '.join(parts)}, until: {until}}}"


def calendar_changes(old: Project, new: Project, waiting: dict[str, list[str]], now: datetime) -> Iterator[Change]:
    """Yields a change for each calendar that both sides have, with the DAGs that follow it."""
    for name, calendar in (new.settings.calendars or {}).items():
        was = (old.settings.calendars or {}).get(name)
        if not (was and calendar) or was == calendar:
            continue
        dags = [dag_id for dag_id in (*new.workflows, *new.external) if _follows(new.dag(dag_id), name)]
        closed = sorted(map(str, calendar.holidays - was.holidays))
        opened = sorted(map(str, was.holidays - calendar.holidays))
        text = f"the calendar {code(name)} {', and '.join(_calendar_differences(was, calendar, closed, opened))}."
        if was.weekend != calendar.weekend or any(day < now.date() for day in calendar.holidays ^ was.holidays):
            text += " **That changes past days too**, so waits and reruns of old dates will look for other runs."
        facts = {"calendar": name, "closed": closed, "opened": opened}
        lists = {"waiting_dags": sorted({waiter for dag_id in dags for waiter in waiting.get(dag_id, ())})}
        yield Change(ChangeKind.CALENDAR, list(map(Place, dags)), text, facts=facts, lists=lists)


def _follows(dag: Workflow | ExternalDag | None, name: str) -> bool:
    schedule = dag.timing.schedule if dag else None
    eras = (schedule, *schedule.was) if schedule else ()
    return any(isinstance(era, CalendarSchedule) and era.calendar.name == name for era in eras)


def _calendar_differences(old: Calendar, new: Calendar, closed: Sequence[str], opened: Sequence[str]) -> Iterator[str]:
    if old.weekend != new.weekend:
        yield f"has the weekend {code('[' + ', '.join(DAY_NAMES[day] for day in sorted(new.weekend)) + ']')}"
    if closed:
        yield f"closes on {codes(closed)}"
    if opened:
        yield f"no longer closes on {codes(opened)}"
    if old.through != new.through:
        yield f"ends on {code(str(new.through))} (was {code(str(old.through))})"
