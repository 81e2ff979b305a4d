"""Runs each requested run to its end, with the child runs that it starts. No sensor is left to wait for hours."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from airflow.models import DagRun
from airflow.utils.session import create_session
from sqlalchemy import select

from .setting_up import Tell, load_dags, own_log, start_run, with_members
from .stepping import IS_2, Dags, key_of, states_of

_OVER = ("success", "failed", "skipped", "upstream_failed")
_MOST_RUNS = 2000

RunKey = tuple[str, str]
# Once nothing else can run, a waiting sensor gets this many more pokes, so many seconds apart.
_LAST_POKES, _PAUSE = 3, 1
_SECONDS_FOR_A_TRIGGER = 5


def serve(request: dict[str, Any], tell: Tell) -> None:
    dags = load_dags(tell)
    if dags is None:
        return
    for task in (task for dag in dags.parsed.values() for task in dag.tasks):
        _shorten_polling(task)
    runner = _Runner(dags, request["passing_in_children"], tell)
    for wanted in request["runs"]:
        run = start_run(dags, wanted, tell)
        if run is None:
            return
        if wanted["only"] is not None:
            wanted["only"] = with_members(wanted["only"], dags.parsed[wanted["dag"]])
        runner.finish((wanted["dag"], run.run_id), wanted)


class _Runner:
    """Plays the scheduler and the worker: it runs whichever task is ready, and reports each change of state."""

    def __init__(self, dags: Dags, passing_in_children: dict[str, list[str]], tell: Tell) -> None:
        self._dags, self._passing_in_children, self._tell = dags, passing_in_children, tell
        # For each run that has begun: the tasks that pass without running, and the states that have been told.
        self._passing: dict[RunKey, list[str]] = {}
        self._told: dict[RunKey, dict[str, str | None]] = {}
        # The sensors that have poked without success in this round.
        self._poked: set[tuple[RunKey, str]] = set()

    def finish(self, key: RunKey, wanted: dict[str, Any]) -> None:
        """Runs a requested run, and all that it starts, until none has anything left to do."""
        self._begin(key, wanted["passing"], wanted)
        if wanted["only"] is not None:
            self._leave_out(key, set(wanted["only"]))
        idle_rounds = 0
        while unfinished := _unfinished_runs():
            if len(self._told) > _MOST_RUNS:
                self._tell("refused", dag=key[0], reason=f"it has started more than {_MOST_RUNS:,} runs")
                return
            if [run for run in unfinished if self._advance(run)]:
                idle_rounds = 0
            elif idle_rounds < _LAST_POKES:
                idle_rounds += 1
                time.sleep(_PAUSE)
            # The newest run goes first, since its parent may be waiting only for that.
            elif not self._give_up(unfinished[-1]):
                self._abandon(unfinished[-1])
            self._poked.clear()

    def _report(self, event: str, key: RunKey, **facts: Any) -> None:
        self._tell(event, dag=key[0], run_id=key[1], **facts)

    def _begin(self, key: RunKey, passing: list[str], wanted: dict[str, Any] | None = None) -> None:
        self._passing[key], self._told[key] = passing, {}
        with create_session() as session:
            run = self._dags.run_of(*key, session)
            facts = {"logical_date": run.logical_date and run.logical_date.isoformat(), "conf": run.conf}
        facts |= {name: wanted and wanted[name] for name in ("number", "only")}
        self._report("run-began", key, **facts)

    def _leave_out(self, key: RunKey, kept: set[str]) -> None:
        """Skips the other tasks, so that the run can end and a teardown need not wait for them."""
        with create_session() as session:
            for instance in self._dags.run_of(*key, session).get_task_instances(session=session):
                if instance.task_id not in kept:
                    instance.state = self._told[key][key_of(instance)] = "skipped"

    def _advance(self, key: RunKey) -> bool:
        """Runs a run's tasks for as long as any is ready, and tells whether anything has moved."""
        if key not in self._told:
            self._begin(key, self._passing_in_children.get(key[0], []))
        has_moved = False
        while True:
            with create_session() as session:
                run = self._dags.run_of(*key, session)
                ready = self._dags.ready(run, session)
                chosen = {name: instance for name, instance in ready.items() if (key, name) not in self._poked}
                self._dags.schedule(run, list(chosen.values()), session)
                places = {name: (instance.task_id, instance.map_index) for name, instance in chosen.items()}
                run_state = run.state
            has_changed = self._tell_changes(key)
            for name, (task_id, map_index) in places.items():
                has_changed |= self._execute(key, name, task_id, map_index)
            has_moved |= has_changed
            if run_state in _OVER:
                self._report("run-ended", key, state=run_state, tasks=states_of(*key))
                return True
            if not (has_changed or places):
                return has_moved

    def _execute(self, key: RunKey, name: str, task_id: str, map_index: int) -> bool:
        """Runs one task instance, and tells whether that was progress. A sensor's unsuccessful poke is not."""
        if task_id in self._passing[key]:
            self._set_state(key, name, "success")
            return self._tell_changes(key, name, has_passed=True)
        self._report("task-began", key, task=name)
        task = self._dags.parsed[key[0]].get_task(task_id)
        with own_log() as log, _impatient_triggers(task) as has_given_up:
            self._dags.execute(*key, task_id, map_index)
        if has_given_up:
            return self._give_up_on(key, name)
        states = states_of(*key)
        state = states.get(name)
        if state == "up_for_reschedule":
            self._poked.add((key, name))
            return False
        if state == "up_for_retry":
            self._report("task-ended", key, task=name, state=state, log=log)
            return True
        if state not in _OVER:
            # It waits for a person, or Airflow has lost it.
            self._set_state(key, name, "failed")
        # In an expanded group a check skips nothing itself, so the states below it tell nothing.
        below = task.downstream_task_ids if state == "success" and map_index < 0 else ()
        follows = [child for child in below if states.get(child) != "skipped"]
        return self._tell_changes(key, name, log=log, follows=follows)

    def _tell_changes(self, key: RunKey, just_ran: str = "", **details: Any) -> bool:
        """Reports each task that has ended since the last call, and returns whether there was any."""
        told, states = self._told[key], states_of(*key)
        ended = [name for name, state in states.items() if state in _OVER and told.get(name) != state]
        for name in sorted(ended, key=lambda name: name != just_ran):
            facts = details if name == just_ran else {}
            self._report("task-ended", key, task=name, state=states[name], **facts)
        # A task that its parent has cleared will end again.
        self._told[key] = {name: state for name, state in states.items() if state in _OVER}
        return bool(ended)

    def _give_up(self, key: RunKey) -> bool:
        """Ends the run's sensors as their timeout would, and tells whether it has any that were waiting."""
        waiting = [name for name, state in states_of(*key).items() if state == "up_for_reschedule"]
        for name in waiting:
            self._give_up_on(key, name)
        return bool(waiting)

    def _give_up_on(self, key: RunKey, name: str) -> bool:
        task = self._dags.parsed[key[0]].get_task(name.partition("[")[0])
        is_soft = getattr(task, "soft_fail", False) or getattr(task, "never_fail", False)
        is_soft = is_soft or getattr(task, "if_timed_out", "") == "skip"
        if getattr(task, "fails_if_overdue", False):
            with create_session() as session:
                context = {"dag_run": self._dags.run_of(*key, session)}
                is_soft = not task.dag.user_defined_macros["period"].why_overdue(context)
        self._set_state(key, name, "skipped" if is_soft else "failed")
        return self._tell_changes(key, name, has_given_up=True)

    def _abandon(self, key: RunKey) -> None:
        """Ends a run in which nothing can move, as when `depends_on_past` holds it behind an earlier failure."""
        with create_session() as session:
            self._dags.run_of(*key, session).state = "failed"
        self._report("run-ended", key, state="failed", tasks=states_of(*key), is_stuck=True)

    def _set_state(self, key: RunKey, name: str, state: str) -> None:
        with create_session() as session:
            for instance in self._dags.run_of(*key, session).get_task_instances(session=session):
                if key_of(instance) == name:
                    instance.set_state(state, session=session)


def _unfinished_runs() -> list[RunKey]:
    """Returns the runs that are not over, oldest first."""
    query = select(DagRun.dag_id, DagRun.run_id).where(DagRun.state.in_(["queued", "running"])).order_by(DagRun.id)
    with create_session() as session:
        return [(dag_id, run_id) for dag_id, run_id in session.execute(query)]


def _shorten_polling(task: Any) -> None:
    """Makes a sensor in `poke` mode give up after a few seconds, as `_Runner` does for one that reschedules."""
    if getattr(task, "mode", None) == "poke" and hasattr(task, "poke_interval"):
        task.poke_interval, task.timeout = _PAUSE, min(task.timeout, _LAST_POKES * _PAUSE)


@contextmanager
def _impatient_triggers(task: Any) -> Iterator[list[bool]]:
    """Stops waiting for a deferred sensor's trigger after a few seconds. The list gets an item if it has done that.

    Any other task that defers is waiting for its own work, which may take as long as it takes.
    """
    module: Any = import_module("airflow.models.dag" if IS_2 else "airflow.sdk.definitions.dag")
    patient, has_given_up = module._run_inline_trigger, list[bool]()

    def give_up(*_: object) -> None:
        has_given_up.append(True)
        raise TimeoutError("the trigger has not fired")

    def impatient(*arguments: Any) -> Any:
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(_SECONDS_FOR_A_TRIGGER)
        try:
            return patient(*arguments)
        finally:
            signal.alarm(0)

    if hasattr(getattr(task, "operator_class", task), "poke"):
        module._run_inline_trigger = impatient
    try:
        yield has_given_up
    finally:
        module._run_inline_trigger = patient
