"""Says in a sentence why a run has not done its work, from the states in it.

It is for the message of a missed deadline. `dagspec why` shares some of the words.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from datetime import datetime, time, tzinfo
from typing import NamedTuple

UNDER_WAY = {
    "scheduled": (
        "is ready, and waits for room in {pool} or under a limit on active tasks"
    ),
    "queued": "is queued, and waits for a worker",
    "running": "is running",
    "restarting": "is restarting",
    "deferred": "is deferred, and waits for its trigger",
    "up_for_retry": "failed on {attempt}, and will be tried again",
    "up_for_reschedule": "is waiting: its last poke said not yet",
}
_WAIT_VERBS = {"failed": "failed waiting for", "skipped": "was skipped waiting for"}
_MOST_NAMED = 3


class RunFacts(NamedTuple):
    """Holds what a task can find out about another DAG's run."""

    dag_id: str
    # "queued", "running", "success" or "failed", or None if there is no such run.
    state: str | None
    is_paused: bool
    tasks: Mapping[str, str | None]

    def only(self, task_ids: Collection[str]) -> RunFacts:
        """Keeps only these tasks, their mapped instances, and the tasks inside them."""

        def is_wanted(name: str) -> bool:
            inside = (name[:dot] for dot, letter in enumerate(name) if letter == ".")
            meant = (name, re.sub(r"_\d+$", "", name), *inside)
            return any(task_id in task_ids for task_id in meant)

        wanted = {name: state for name, state in self.tasks.items() if is_wanted(name)}
        return self._replace(tasks=wanted)

    def having(self, *states: str) -> list[str]:
        return sorted(name for name, state in self.tasks.items() if state in states)


def why_not_done(run: RunFacts, awaited: Callable[[str], str | None]) -> str:
    """Names the first cause. `awaited` says what holds a task up, if it is a wait."""
    if run.state is None:
        paused = f", and {run.dag_id} is paused" if run.is_paused else ""
        return f"Airflow has not created the run{paused}"
    failed, moving = run.having("failed"), run.having(*UNDER_WAY)
    if run.is_paused and not failed and run.state in ("queued", "running"):
        return f"{run.dag_id} is paused"
    if run.state == "queued":
        return "the run is queued: max_active_runs may leave it no slot"

    def describe(name: str) -> str | None:
        state = str(run.tasks[name])
        if upstream := awaited(name):
            return f"it {_WAIT_VERBS.get(state, 'waits for')} {upstream}"
        if state in UNDER_WAY:
            return f"{name} " + UNDER_WAY[state].format(
                pool="its pool", attempt="a try"
            )
        return f"{name} failed" if state == "failed" else None

    suspects = failed or moving or run.having("skipped")
    if causes := list(dict.fromkeys(filter(None, map(describe, suspects)))):
        more = [f"and {len(causes) - _MOST_NAMED} more"] * (len(causes) > _MOST_NAMED)
        return "; ".join([*causes[:_MOST_NAMED], *more])
    if run.state == "failed":
        return "the run was marked failed, or has timed out"
    if run.state == "success" or None not in run.tasks.values():
        return "it was skipped"
    return "its next task has not started: depends_on_past may hold it back"


def what_became_of(run: RunFacts, state: str) -> str:
    """Describes an awaited task or run in this state, as in "has no run yet"."""
    if run.state is None:
        return "has no run yet" + (f": {run.dag_id} is paused" if run.is_paused else "")
    if state == "skipped":
        return "was skipped"
    if state == "failed":
        return "failed"
    if state == "upstream_failed":
        failed = ", ".join(run.having("failed")[:_MOST_NAMED])
        return "could not run" + (f" after the failure of {failed}" if failed else "")
    if run.is_paused:
        return f"does not move: {run.dag_id} is paused"
    return "is queued" if run.state == "queued" else "has not finished"


def day_and_time(moment: datetime, zone: tzinfo) -> str:
    """Returns "9 March 06:00", or for a midnight "9 March"."""
    local = moment.astimezone(zone)
    return f"{local.day} {local:%B}" + (
        "" if local.time() == time() else f" {local:%H:%M}"
    )
