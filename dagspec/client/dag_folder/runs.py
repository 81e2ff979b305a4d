"""Evaluates a loaded DAG: which runs it has, and which logical dates its sensors and markers point at in each.

The runs of a plain cron or timedelta come from dagspec's clock, which is tested against Airflow's timetables and is a
hundred times faster. The user's Airflow evaluates any other timetable, and every date function and template.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cache, cached_property

from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.dag_folder.model import Json, LoadedDag, LoadedTask, in_words, plain, reads_in
from dagspec.client.dag_folder.process import AirflowProcess
from dagspec.diagnostics import Mistake
from dagspec.language.source.node import Node
from dagspec.language.spec.cron import read_cron
from dagspec.runtime.runs import DAY, Clock, Run
from dagspec.runtime.schedules import CronSchedule, EverySchedule, OnceSchedule, Schedule
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone, zone_names
from dagspec.targets.versions import TARGETS

# A year and five weeks hold every month's end and each clock change.
DAYS_EVALUATED = 400
# A custom timetable's runs are listed this far beyond both ends of those days, since sensors reach there.
_MARGIN = 70 * DAY
_WHY_NO_DATES = {"none": "has no schedule", "assets": "runs on assets", "continuous": "runs continuously"}

# For each run, the logical dates that a sensor asks for or a marker points at.
Dates = dict[Run, tuple[datetime, ...]]


class UnknownDatesError(Exception):
    """Says why runs or dates cannot be worked out."""


class InvalidDatesError(UnknownDatesError):
    """Says that a sensor or marker gives what is no date, so that Airflow would fail on it."""


@dataclass(frozen=True, eq=False)
class Runs:
    """Holds the runs of one DAG. `schedule` is None for a custom timetable, whose runs Airflow has listed."""

    clock: Clock
    schedule: Schedule | None
    first_day: datetime
    # Nothing is known about dates outside these.
    known: tuple[datetime, datetime] | None = None

    @cached_property
    def evaluated(self) -> list[Run]:
        """Returns the runs of the days that are evaluated. The one run of `@once` always is."""
        dates = self.clock.schedule
        if isinstance(dates, OnceSchedule):
            return list(self.clock.between(dates.start or self.first_day))
        first = max(self.first_day, dates.start or self.first_day)
        last = first + DAYS_EVALUATED * DAY
        return list(self.clock.between(first, min(last, dates.end or last)))

    def at(self, logical: datetime) -> Run | None:
        run = self.clock.at(logical)
        return run if run and self.clock.schedule.covers(run) else None

    def show(self, moment: datetime) -> str:
        """Returns the moment for a message, in the DAG's time zone."""
        return show_moment(moment, self.clock.zone)

    def can_judge(self, logical: datetime) -> bool:
        """Tells whether a missing run at this date counts as a fault. Before the DAG's start, it does not."""
        start = self.clock.schedule.start
        if start and logical < start and not isinstance(self.clock.schedule, OnceSchedule):
            return False
        return self.known is None or self.known[0] <= logical <= self.known[1]


class Evaluator:
    """Works out runs and dates for the 400 days from `first_day` on, and caches them."""

    def __init__(self, airflow: AirflowProcess, first_day: datetime) -> None:
        self._airflow, self.first_day = airflow, first_day
        self._by_offset = cache(_shifted)
        self._runs = cache(self._find_runs)
        self._asked = cache(self._ask_for_dates)

    def runs_of(self, dag: LoadedDag) -> Runs:
        runs = self._runs(dag)
        if isinstance(runs, str):
            raise UnknownDatesError(f"{dag.id!r} {runs}")
        return runs

    def dates_of(self, task: LoadedTask) -> Dates:
        """Returns the logical dates that a sensor or a marker points at, for each evaluated run of its DAG."""
        aim = task.sensor or task.marker
        assert aim
        if aim.unknown:
            raise UnknownDatesError(aim.unknown)
        if aim.has_bare_delta:
            raise InvalidDatesError("its execution_delta is a number or a text, where Airflow needs a timedelta")
        runs = self.runs_of(task.dag)
        if not runs.evaluated:
            raise UnknownDatesError(f"{task.dag.id!r} has no run left")
        if aim.offset is not None:
            return self._by_offset(runs, aim.offset)
        answer, subject = self._asked(task.dag)[task.id], "its date function" if task.sensor else "its date"
        if "invalid" in answer:
            raise InvalidDatesError(f"{subject} {answer['invalid']}")
        if "unknown" in answer:
            raise UnknownDatesError(f"{subject} {answer['unknown']}")
        return {run: tuple(map(_moment, dates)) for run, dates in zip(runs.evaluated, answer["dates"], strict=True)}

    def plain_schedule(self, dag: LoadedDag) -> Schedule | None:
        """Returns the DAG's schedule if it is of a kind that a spec can name."""
        facts = plain(dag.facts["schedule"])
        zone_name = facts.get("timezone") or plain(dag.facts["timezone"])
        dates: Json = {"timezone": zone_name, "start": dag.date("start"), "end": dag.date("end")}
        if facts["kind"] == "cron":
            try:
                cron = read_cron(facts["cron"], Node.whole_file(dag.span, None))
            except Mistake:
                return None
            target = TARGETS.get(self._airflow.minor_version)
            dates["steps_exactly"] = bool(target and target.steps_crons_exactly)
            return CronSchedule(cron, facts["timetable"], **dates) if zone_name in zone_names() else None
        if zone_name not in zone_names():
            dates["timezone"] = "UTC"
        if facts["kind"] == "every":
            return EverySchedule(timedelta(seconds=facts["seconds"]), facts["timetable"], **dates)
        return OnceSchedule(**dates) if facts["kind"] == "once" else None

    def _find_runs(self, dag: LoadedDag) -> Runs | str:
        """Returns the DAG's runs, or why they are unknown."""
        if reads := reads_in([dag.facts[name] for name in ("schedule", "timezone")]):
            return f"takes its schedule from {in_words(reads)}"
        kind = dag.facts["schedule"]["kind"]
        if kind in _WHY_NO_DATES:
            return _WHY_NO_DATES[kind]
        if kind == "every" and not plain(dag.facts["catchup"]):
            return "runs at a timedelta without catchup, so its dates depend on when it was unpaused"
        if kind in {"every", "once"} and not dag.date("start"):
            return "has no start date"
        if schedule := self.plain_schedule(dag):
            return Runs(clock_of(schedule), schedule, self.first_day)
        return self._listed_runs(dag)

    def _listed_runs(self, dag: LoadedDag) -> Runs | str:
        """Has Airflow list the runs of a custom timetable. It returns why not, if that fails."""
        start = dag.date("start") or self.first_day - _MARGIN
        known = max(start, self.first_day - _MARGIN), max(start, self.first_day) + DAYS_EVALUATED * DAY + _MARGIN
        answer = self._about(dag, 1, between=[moment.timestamp() for moment in known])
        if "runs" not in answer:
            return f"has a timetable that {answer['unknown']}"
        runs = [Run(_moment(logical), _moment(due)) for logical, due in answer["runs"]]

        def between(_: CronSchedule, first: datetime, end: datetime) -> Sequence[Run]:
            return runs[bisect_left(runs, (first,)) : bisect_left(runs, (end,))]

        zone_name = plain(dag.facts["timezone"])
        dates = CronSchedule("", start=dag.date("start"), end=dag.date("end"))
        clock = Clock(dates, zone(zone_name if zone_name in zone_names() else "UTC"), between, block=365 * DAY)
        return Runs(clock, None, self.first_day, known)

    def _ask_for_dates(self, dag: LoadedDag) -> Json:
        """Has Airflow work out the dates of all the DAG's markers, and of its sensors that have no plain offset."""
        aims = {task.id: task.sensor or task.marker for task in dag.tasks.values()}
        tasks = [task_id for task_id, aim in aims.items() if aim and not aim.unknown and aim.offset is None]
        runs = [[run.logical.timestamp(), run.due.timestamp()] for run in self.runs_of(dag).evaluated]
        answer = self._about(dag, len(tasks), tasks=tasks, runs=runs)
        answers = answer.get("tasks") or dict.fromkeys(tasks, answer)
        if reads := dag.file.reads:
            # A function may use a value that the file read while it was parsed.
            keys = dict.fromkeys(read.key for read in reads if read not in dag.file.deciding_reads)
            replaced = self._about(dag, len(tasks), tasks=tasks, runs=runs, replaced=keys).get("tasks", answers)
            moved = {"unknown": f"depends on {in_words(reads)}"}
            return {task: answer if answer == replaced[task] else moved for task, answer in answers.items()}
        return answers

    def _about(self, dag: LoadedDag, pieces_of_work: int, **details: Json) -> Json:
        each = self._airflow.seconds
        limits = {"seconds": each * (pieces_of_work + 2), "seconds_each": each}
        answer = self._airflow.about(dag.file, "dates", dag=dag.id, **limits, **details)
        return {"unknown": f"cannot be asked: {answer['failure']['message']}"} if "failure" in answer else answer


def _shifted(runs: Runs, offset: timedelta) -> Dates:
    return {run: (run.logical - offset,) for run in runs.evaluated}


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)
