"""Provides the sensor that watches a deadline.

It runs in a DAG of its own, on the timetable of the DAG that it watches. So it notices
a run that is paused, has no slot or was never made. It sleeps until the deadline, looks
once, and fails if the work is not done. Its `on_failure_callback` is `on_miss`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import (
    AirflowFailException,
    AirflowSkipException,
    BaseSensorOperator,
    Context,
)
from .deadline_causes import RunFacts, day_and_time, what_became_of, why_not_done
from .metadata import metadata_of
from .runs import UTC, Run
from .schedules import Deadline, Rule, Schedule
from .timetables import acting_run, clock_of
from .wait_rules import FOR_EVER, pick, state_of_target

# A scheduler that is up makes a run well within this time.
_PROMPTLY = timedelta(minutes=5)
# With less between two pokes, Airflow 3's scheduler may mix up their reports.
_SHORTEST_SLEEP = timedelta(seconds=10)
_MOST_RUNS_LOOKED_AT = 50


class Awaited(NamedTuple):
    """Says what a sensor of the watched DAG waits for, for the message of a miss."""

    dag_id: str
    task_id: str | None
    rule: Rule
    schedule: Schedule


class WatchDeadline(BaseSensorOperator):
    """Fails if the task `target` of the DAG `watched`, or its whole run, is late.

    `name` is what the message calls that. `causes` are the tasks that can hold it up.
    """

    def __init__(
        self,
        *,
        watched: str,
        target: str | None = None,
        name: str,
        own: Schedule,
        by: Deadline,
        if_skipped: str = "miss",
        causes: Sequence[str],
        waits: Mapping[str, Awaited] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**(kwargs | {"mode": "reschedule", "timeout": FOR_EVER}))
        self.watched, self.target, self.name = watched, target, name
        self.own, self.by, self.if_skipped = own, by, if_skipped
        self.causes, self.waits = causes, waits or {}

    def poke(self, context: Context) -> bool:
        run, zone = acting_run(self.own, context), clock_of(self.own).zone
        self._skip_unless_watching(run, context)
        deadline, now = self.by.of(run, zone), datetime.now(UTC)
        if now < deadline:
            self.log.info("Sleeping until the deadline, %s", deadline.isoformat())
            self.poke_interval = max(deadline - now, _SHORTEST_SLEEP).total_seconds()
            return False
        state = _state_of(self.watched, self.target, run, context)
        if state == "success" or (state, self.if_skipped) == ("skipped", "pass"):
            return True
        local = deadline.astimezone(zone)
        raise AirflowFailException(
            f"{self.name} of {day_and_time(run.logical, zone)} has missed its "
            f"deadline, {local:%H:%M %Z} on {local.day} {local:%B}: "
            f"{self._why(run, context)}."
        )

    def _skip_unless_watching(self, run: Run, context: Context) -> None:
        own_run = context["dag_run"]
        is_idle = clock_of(self.own).is_idle_run(own_run.run_type, own_run.logical_date)
        if own_run.run_type == "backfill" or is_idle:
            raise AirflowSkipException("No run is due at this time")
        is_late = own_run.start_date > run.due + _PROMPTLY
        if own_run.run_type == "scheduled" and is_late:
            # After an outage it is late too, but then it has earlier runs.
            own_runs = metadata_of(context, self.dag_id)
            if not own_runs.own_run_before(own_run.logical_date):
                raise AirflowSkipException("The run was due before it had a deadline")

    def _why(self, run: Run, context: Context) -> str:
        def awaited(sensor_id: str) -> str | None:
            wait = self.waits.get(sensor_id)
            return self._held_up_by(wait, run, context) if wait else None

        try:
            facts = _facts_of(self.watched, run, context)
            return why_not_done(facts.only(self.causes), awaited)
        except Exception as error:
            # Nothing may keep the alert from going out.
            self.log.exception("Could not find the cause")
            return f"Airflow does not say why ({error})"

    def _held_up_by(self, wait: Awaited, run: Run, context: Context) -> str:
        """Describes the newest awaited run that has not succeeded."""
        clock = clock_of(wait.schedule)
        name = "/".join(filter(None, [wait.dag_id, wait.task_id]))
        awaited = pick(wait.rule, run, clock_of(self.own), clock)
        for upstream in awaited[::-1][:_MOST_RUNS_LOOKED_AT]:
            state = _state_of(wait.dag_id, wait.task_id, upstream, context)
            if state != "success":
                which = what_became_of(_facts_of(wait.dag_id, upstream, context), state)
                date = day_and_time(upstream.logical, clock.zone)
                return f"{name} of {date}, which {which}"
        return name


def _state_of(dag_id: str, task_id: str | None, run: Run, context: Context) -> str:
    """Returns the state of a task in the run, or of the run itself."""
    runs = metadata_of(context, dag_id)
    if not task_id:
        return next(iter(runs.run_states([run.logical])), "not started")
    instances = next(iter(runs.task_states(task_id, [run.logical]).values()), [None])
    if set(instances) == {"upstream_failed"}:
        return "upstream_failed"
    return state_of_target(instances)


def _facts_of(dag_id: str, run: Run, context: Context) -> RunFacts:
    runs, dates = metadata_of(context, dag_id), [run.logical]
    states = ("running", "queued", "failed", "success")
    state = next((state for state in states if runs.count_runs([state], dates)), None)
    tasks = runs.states_in_run(run.logical) if state else {}
    return RunFacts(dag_id, state, runs.is_paused(), tasks)
