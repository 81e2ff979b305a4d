"""Checks each `ExternalTaskSensor` against the runs of the DAG that it waits for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from dagspec.client.dag_folder.model import Aim, LoadedDag, LoadedTask
from dagspec.client.dag_folder.runs import Dates, Runs, UnknownDatesError
from dagspec.diagnostics import Note, quoted
from dagspec.runtime.periods import local_day
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_duration
from dagspec.support.ordering import reachable
from dagspec.tools.audit.advice import better_offset, which_days
from dagspec.tools.audit.state import Audit

# A sensor that has to wait longer than this may be asking for the wrong run. A wait without `run` has the same limit.
_LONG = timedelta(hours=12)


@dataclass(frozen=True)
class _DatedSensor:
    """Holds a sensor whose dates are known, with the runs on both sides."""

    task: LoadedTask
    aim: Aim
    target: LoadedDag
    own: Runs
    upstream: Runs
    dates: Dates

    @property
    def ancestors(self) -> list[LoadedTask]:
        return reachable(self.task.parents, lambda task: task.parents)

    def advice_for(self, run: Run) -> str:
        """Returns which `execution_delta` to write, or "" for a sensor that asks for several dates."""
        if len(self.dates[run]) > 1:
            return ""
        return better_offset(self.aim, self.own, self.upstream, run, is_self=self.target is self.task.dag)

    def taken(self) -> Iterator[tuple[Run, Run]]:
        """Yields each run that finds what it asks for, with the newest of the upstream runs that it takes."""
        for run, dates in self.dates.items():
            if dates and (newest := self.upstream.at(max(dates))):
                yield run, newest


def check_sensors(dag: LoadedDag, audit: Audit) -> None:
    # Several sensors on one target often take one of its runs each, so only together can they be stale.
    by_target: dict[object, list[_DatedSensor]] = {}
    for task in dag.tasks.values():
        sensor = _evaluated(task, task.sensor, audit) if task.sensor else None
        if sensor and _asks_rightly(sensor, audit) and _finds_its_runs(sensor, audit):
            _check_timeout(sensor, audit)
            _check_skips(sensor, audit)
            by_target.setdefault((sensor.aim.dag, sensor.aim.tasks, sensor.aim.group), []).append(sensor)
    for sensors in by_target.values():
        _check_freshness(sensors, audit)


def _evaluated(task: LoadedTask, aim: Aim, audit: Audit) -> _DatedSensor | None:
    """Works out the dates that a sensor asks for. If they are unknown, it reports why and returns None."""
    audit.counts["sensor"] += 1
    target, evaluator = audit.target_of(task), audit.evaluator
    if target is None:
        return None
    try:
        own, upstream = evaluator.runs_of(task.dag), evaluator.runs_of(target)
        dates = evaluator.dates_of(task)
    except UnknownDatesError as reason:
        audit.not_evaluated(task, reason)
        return None
    if task.end:
        dates = {run: asked for run, asked in dates.items() if run.logical <= task.end}
    judged = {run: asked for run, asked in dates.items() if all(map(upstream.can_judge, asked))}
    if not judged:
        audit.not_evaluated(task, f"it has ended, or asks only for dates before the runs of {quoted(target.id)}")
        return None
    return _DatedSensor(task, aim, target, own, upstream, judged)


def _asks_rightly(sensor: _DatedSensor, audit: Audit) -> bool:
    """Reports a sensor that asks for a date twice, for none, or for a task that has ended, and then returns False."""
    fault = ""
    empty = [run for run, dates in sensor.dates.items() if not dates]
    targets = [sensor.target.tasks[name] for name in sensor.aim.tasks if name in sensor.target.tasks]
    last_asked = max((date for dates in sensor.dates.values() for date in dates), default=None)
    if twice := next((run for run, dates in sensor.dates.items() if len(set(dates)) < len(dates)), None):
        fault = f"asks for one date twice in the run of {sensor.own.show(twice.logical)}, and then never passes"
    # On Airflow 2, an empty list is a way to wait only on some days.
    elif empty and (audit.airflow_major > 2 or last_asked is None):
        effect = "passes at once" if audit.airflow_major == 2 else "on Airflow 3 then hangs or fails"
        fault = f"asks for no date in the run of {sensor.own.show(empty[0].logical)}, and {effect}"
    elif ended := next((task for task in targets if task.end and last_asked and task.end < last_asked), None):
        assert ended.end
        fault = (
            f"waits for {quoted(ended.id)}, which is in no run after its end_date, {sensor.upstream.show(ended.end)}"
        )
    if fault:
        audit.report_at(sensor.task, "sensor-misses", f"{quoted(sensor.task.id)} {fault}")
    return not fault


def _finds_its_runs(sensor: _DatedSensor, audit: Audit) -> bool:
    """Tells whether every date that the sensor asks for has a run, and reports it if not."""
    missed = {
        run: date for run, dates in sensor.dates.items() for date in reversed(dates) if not sensor.upstream.at(date)
    }
    if not missed:
        return True
    run, date = next(iter(missed.items()))
    example = (
        f"the run of {sensor.own.show(run.logical)} asks {quoted(sensor.target.id)} "
        f"for one of {sensor.upstream.show(date)}"
    )
    name, always = quoted(sensor.task.id), len(missed) == len(sensor.dates)
    how_often = f"{len(missed):,} of {len(sensor.dates):,} runs{which_days(missed, sensor.own, sensor.upstream)}"
    skipper = next((task for task in sensor.ancestors if task.has("skips_others")), None)
    if not always and (skipper or sensor.task.has("skips_itself")):
        excuse = f"{quoted(skipper.id)} may skip it then" if skipper else "with soft_fail that may be meant"
        audit.not_evaluated(sensor.task, f"it finds no run in {how_often}, but {excuse}")
        return False
    message = f"{name} never finds a run: {example}" if always else f"{name} finds no run in {how_often}: {example}"
    end = sensor.upstream.clock.schedule.end
    if end and date > end:
        advice = f"{quoted(sensor.target.id)} ends on {sensor.upstream.show(end)}"
    else:
        advice = sensor.advice_for(run)
    note = Note(audit.span_of(sensor.target), f"{quoted(sensor.target.id)} is defined here")
    audit.report_at(sensor.task, "sensor-misses", message, advice, note)
    return False


def _check_timeout(sensor: _DatedSensor, audit: Audit) -> None:
    """Reports a sensor whose upstream run is due after the sensor times out, or suspiciously late."""
    waits = ((newest.due - run.due, run, newest) for run, newest in sensor.taken())
    longest = max(waits, key=lambda wait: wait[0], default=None)
    if longest is None:
        return
    forced, run, newest = longest
    limits = {"timeout": sensor.aim.timeout, "execution_timeout": sensor.aim.all_tries}
    timeout, argument = min(((limit, name) for name, limit in limits.items() if limit is not None), default=(None, ""))
    name = quoted(sensor.task.id)
    example = (
        f"the run of {sensor.own.show(run.logical)} to wait {show_duration(forced)}, "
        f"until the run of {sensor.upstream.show(newest.logical)} of {quoted(sensor.target.id)} is due"
    )
    if sensor.aim.run_timeout and forced >= sensor.aim.run_timeout:
        message = f"the run of {name} times out after {show_duration(sensor.aim.run_timeout)}, but the schedules force"
        advice = "lengthen the DAG's dagrun_timeout, or wait for an earlier run"
        audit.report_at(sensor.task, "gives-up-too-soon", f"{message} {example}", advice)
    elif timeout is not None and forced > timeout:
        gives_up = f"gives up after {show_duration(timeout)}, but the schedules force {example}"
        if any(not task.has("is_empty") for task in sensor.ancestors):
            audit.not_evaluated(sensor.task, f"it {gives_up}, unless the tasks before it take that long")
        else:
            advice = f"set its {argument} to well over {forced.total_seconds():.0f} seconds, or wait for an earlier run"
            audit.report_at(sensor.task, "gives-up-too-soon", f"{name} {gives_up}", advice)
    elif forced > _LONG or _waits_for_tomorrows(sensor, run, newest):
        audit.report_at(sensor.task, "long-wait", f"at {name}, the schedules force {example}", sensor.advice_for(run))


def _waits_for_tomorrows(sensor: _DatedSensor, run: Run, newest: Run) -> bool:
    """Tells whether the run waits for tomorrow's run of a daily upstream, although today's is due already."""
    clock, zone = sensor.upstream.clock, sensor.own.clock.zone
    due, today = clock.newest_due(run.due), local_day(run.due, zone)
    if due is None or not local_day(due.due, zone) == today < local_day(newest.due, zone):
        return False
    before = clock.before(due)
    return before is None or local_day(before.due, zone) < today


def _is_mutual(sensor: _DatedSensor) -> bool:
    """Tells whether the target's DAG waits for the sensor's DAG too. A sensor on its own DAG counts."""
    return any(task.sensor and task.sensor.dag == sensor.task.dag.id for task in sensor.target.tasks.values())


def _check_freshness(sensors: list[_DatedSensor], audit: Audit) -> None:
    """Reports the sensors on one target if none of them takes its newest run that is due."""
    taken: dict[Run, tuple[Run, _DatedSensor]] = {}
    for sensor in sensors:
        for run, newest in sensor.taken():
            if run not in taken or taken[run][0] < newest:
                taken[run] = newest, sensor
    stale = []
    for run, (newest, sensor) in taken.items():
        due = sensor.upstream.clock.newest_due(run.due)
        # To take a run that is due at the same moment, and that waits for this one, would be a deadlock.
        if due and due.due == run.due and _is_mutual(sensor):
            due = sensor.upstream.clock.before(due)
        # A sensor on a stretch of runs, such as a day's, is behind only once the whole next stretch is due.
        following = sensor.own.clock.after(run) if len(sensor.dates[run]) > 1 else run
        if following != run and not (due and following in taken and taken[following][0] <= due):
            continue
        if due and due.logical > newest.logical and sensor.upstream.at(due.logical):
            stale.append((run, newest, due, sensor))
    if not stale:
        return
    run, newest, due, sensor = stale[0]
    how_often = "" if len(stale) == len(taken) else f" in {len(stale):,} of {len(taken):,} runs"
    message = (
        f"{quoted(sensor.task.id)} waits for a stale run{how_often}: "
        f"the run of {sensor.own.show(run.logical)} waits for that "
        f"of {sensor.upstream.show(newest.logical)} of {quoted(sensor.target.id)}, "
        f"although that of {sensor.upstream.show(due.logical)} is due by then"
    )
    audit.report_at(sensor.task, "stale-run", message, sensor.advice_for(run))


def _check_skips(sensor: _DatedSensor, audit: Audit) -> None:
    """Reports a sensor that hangs whenever a branch or a short-circuit skips the task that it waits for."""
    task, aim, target = sensor.task, sensor.aim, sensor.target
    if "skipped" in [*aim.allowed, *aim.failed, *aim.skipped] or task.has("skips_itself"):
        return
    for name in aim.tasks:
        if name in target.tasks and (skipper := _skipper_of(target.tasks[name])):
            awaited = quoted(f"{target.id}/{name}")
            message = f"{awaited} may be skipped, and then {quoted(task.id)} waits until it times out"
            note = Note(audit.span_of(skipper), f"{quoted(skipper.id)} may skip it")
            advice = "add 'skipped' to its allowed_states, skipped_states or failed_states"
            audit.report_at(task, "sensor-may-hang", message, advice, note)


def _skipper_of(task: LoadedTask) -> LoadedTask | None:
    """Returns an operator above the task that skips others, if only default trigger rules lie between them."""

    def parents_whose_skip_reaches(child: LoadedTask) -> list[LoadedTask]:
        return child.parents if child.trigger_rule == "all_success" else []

    above = reachable(parents_whose_skip_reaches(task), parents_whose_skip_reaches)
    return next((ancestor for ancestor in above if ancestor.has("skips_others")), None)
