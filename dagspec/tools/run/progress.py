"""Prints what happens in the runs, with the task names of the spec, and collects the results."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from dagspec.analysis.schedules.describe import describe_runs
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.scenarios.parts import Parts
from dagspec.language.values import RUNTIME, USER_CODE
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.support.durations import show_moment
from dagspec.support.zones import zone
from dagspec.tools.run.plan import LocalRun
from dagspec.tools.run.start import Event

_LAST_LOG_LINES = 40
_STATE_WIDTH = len("upstream_failed")
_ANSI_STYLE = re.compile(r"\x1b\[[0-9;]*m")
# A frame of a traceback inside Airflow or dagspec, with the lines of code below it.
_FOREIGN_FRAME = re.compile(
    rf'^  File "[^"\n]*/(?:site-packages/airflow|{RUNTIME}\w*|dagspec_inside)/.*\n(?:    .*\n)*', re.MULTILINE
)
_SCRATCH_FOLDER = re.compile(rf'(?<=")[^"\n]*/dags/{USER_CODE}/')
# What Airflow says of its own workings around every task.
_BOOKKEEPING = re.compile(r"\[DAG TEST\]|::(?:end)?group::|\[debug +\]|\[airflow\.api_fastapi\.|in-process\.invalid")


class RunProgress:
    """Takes the events one by one. `runs` has each ended run's result, and `rendered` each task's fields."""

    def __init__(
        self, lowered: LoweredProject, planned: list[LocalRun], say: Callable[[str], object], all_logs: bool
    ) -> None:
        self._lowered, self._planned, self._all_logs = lowered, planned, all_logs
        self._say = say
        self._parts_of = cache(lambda dag_id: Parts(lowered.workflows[dag_id]))
        # The "run-began" event of each run.
        self._begun: dict[tuple[str, str], Event] = {}
        # The run under whose heading the last line stands, and the task that is running.
        self._shown: tuple[str, str] | None = None
        self.running = ""
        self.runs: list[dict[str, Any]] = []
        self.rendered: dict[str, Any] = {}
        self.has_failed = False

    def take(self, event: Event) -> None:
        match event["event"]:
            case "run-began":
                self._begun[_run_key(event)] = event
                self._show_heading(event)
            case "task-began":
                self.running = f"{event['dag']}/{event['task']}"
            case "task-ended":
                self._task_ended(event)
            case "task-rendered":
                self._task_rendered(event)
            case _:
                self._run_ended(event)

    def _planned_run(self, event: Event) -> LocalRun | None:
        """Returns the plan of an event's run, which a child run does not have."""
        number = self._begun[_run_key(event)]["number"]
        return None if number is None else self._planned[number]

    def _title(self, event: Event) -> str:
        began = self._begun[_run_key(event)]
        if began["number"] is None:
            conf = json.dumps(began["conf"], ensure_ascii=False)[:100]
            return f"{began['dag']} with {conf}" if began["conf"] else began["dag"]
        dag_zone = zone(self._lowered.project.workflows[began["dag"]].spec.timezone)
        date = began["logical_date"] and show_moment(datetime.fromisoformat(began["logical_date"]), dag_zone)
        return f"{began['dag']} of {date}" if date else str(began["dag"])

    def _show_heading(self, event: Event) -> None:
        if self._shown != (key := _run_key(event)):
            self._shown = key
            self._say(self._title(event))

    def _name_of(self, dag_id: str, instance: str) -> str | None:
        """Returns the name that a test would give a task, or None for one that only ties others together."""
        task_id, bracket, index = instance.partition("[")
        parts = self._parts_of(dag_id)
        if task_id not in parts.dag.tasks:
            # An `operator` function or a `group` has made it.
            return instance
        return parts.by_task[task_id].name + bracket + index if task_id in parts.by_task else None

    def _task_ended(self, event: Event) -> None:
        self.running = ""
        name, state = self._name_of(event["dag"], event["task"]), event["state"]
        task = self._lowered.dags[event["dag"]].tasks.get(event["task"].partition("[")[0])
        has_run = any(map(event.get, ("log", "has_passed", "has_given_up")))
        is_the_authors = task.role is Role.WORK if task else not event["task"].endswith("__outcome")
        # Of the generated tasks, only those that have done something are of interest.
        is_notable = name or (state == "failed" and task and task.role is not Role.RUN_END)
        if not (is_the_authors or (has_run and is_notable)):
            return
        self._show_heading(event)
        log = _log_lines(Path(event["log"])) if event.get("log") else []
        remark = self._remark(event, task)
        self._say(f"  {state:{_STATE_WIDTH}}  {name or event['task']}{remark and f': {remark}'}")
        if state == "failed" or self._all_logs:
            for line in log if self._all_logs else log[-_LAST_LOG_LINES:]:
                self._say(f"    | {line}")
        self.has_failed |= state == "failed" and self._planned[-1].is_only_rendered

    def _remark(self, event: Event, task: Task | None) -> str:
        if event.get("has_given_up"):
            return "it still says no, so it gives up now and not after hours"
        if event["state"] == "up_for_retry":
            return "it failed, and is tried again at once"
        if event["state"] == "failed" and task and task.behaviour.failure_allowed:
            return "this is allowed"
        if answer := event.get("follows"):
            return self._answer_that_follows(event, answer)
        if not event.get("has_passed"):
            return ""
        sensor = next((sensor for sensor in self._lowered.sensors[event["dag"]] if sensor.id == event["task"]), None)
        if sensor is None:
            return "passed, since the DAG that it starts is external"
        planned, pairing = self._planned_run(event), sensor.plan.pairing
        if not (planned and planned.run):
            return "passed"
        taken = pairing.awaited_by(planned.run)
        any_of = "any of " if sensor.plan.any_will_do and len(taken) > 1 else ""
        return f"passed; it would wait for {any_of}{describe_runs(taken, pairing.upstream.zone)}"

    def _answer_that_follows(self, event: Event, not_skipped: list[str]) -> str:
        """Returns a branch's answer, such as "yes", given those of its children that it has not skipped."""
        part = self._parts_of(event["dag"]).by_task.get(event["task"])
        words = (word for word, answer in part.results.items() if answer.follows in not_skipped) if part else ()
        return next(iter(words), "")

    def _task_rendered(self, event: Event) -> None:
        name, fields = self._name_of(self._planned[-1].workflow.id, event["task"]), event["fields"]
        self.rendered[event["task"]] = fields
        if fields is None:
            self._say(f"  {name}: it is expanded over an output, so its members are not known")
            return
        shown = {field: value for field, value in fields.items() if value not in (None, "", [], {})}
        step = self._planned[-1].workflow.steps.get(name or "")
        child = step and step.spec.child_runs
        self._say(f"  {name}: it starts {child.dag}" if child else f"  {name}")
        for field, value in shown.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            first, *more = text.rstrip().split("\n")
            for line in [f"{field}:", *(f"  {line}" for line in (first, *more))] if more else [f"{field}: {first}"]:
                self._say(f"    {line}")

    def _run_ended(self, event: Event) -> None:
        planned, tasks, state = self._planned_run(event), event["tasks"], event["state"]
        began = self._begun[_run_key(event)]
        if (only := began["only"]) is not None:
            tasks = {name: states for name, states in tasks.items() if name.partition("[")[0] in only}
            # With the rest skipped, the run's own state would hide a failure.
            graph = self._lowered.dags[event["dag"]].tasks
            allowed = {task.id for task in graph.values() if task.behaviour.failure_allowed}
            failed = {name.partition("[")[0] for name, states in tasks.items() if states == "failed"}
            state = "failed" if event.get("is_stuck") or failed - allowed else "success"
        why = ", since nothing in it can go on; `depends_on_past` may hold it" if event.get("is_stuck") else ""
        self._say(f"{self._title(event)}: {state}{why}")
        self._shown = None
        identity = {key: began[key] for key in ("dag", "run_id", "logical_date")}
        self.runs.append(identity | {"state": state, "tasks": tasks})
        self.has_failed |= planned is self._planned[-1] and state == "failed"


def _run_key(event: Event) -> tuple[str, str]:
    return event["dag"], event["run_id"]


def _log_lines(log: Path) -> list[str]:
    """Returns a task's log without Airflow's bookkeeping, and without the frames of Airflow and dagspec."""
    text = _ANSI_STYLE.sub("", log.read_text("utf-8", "replace"))
    text = _SCRATCH_FOLDER.sub("", _FOREIGN_FRAME.sub("", text))
    return [line for line in text.expandtabs().splitlines() if line.strip() and not _BOOKKEEPING.search(line)]
