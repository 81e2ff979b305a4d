"""The end task, which keeps a run red when trigger rules, teardowns or skips would lose a failure on the way."""

from __future__ import annotations

from dagspec.graph import NONE_FAILED, Dag, Task
from dagspec.outcomes.hidden_failures import skippers_above, tasks_that_lose_failures
from dagspec.outcomes.rules import deciding_tasks
from dagspec.patterns.marker import MARKER_ROLE
from dagspec.patterns.site import DOES_NOTHING, EMPTY, fit_id

END_ID = "dagspec__end"


def end_tasks(dag: Dag) -> list[Task]:
    losing = list(dict.fromkeys(one for task in tasks_that_lose_failures(dag) for one in _watchable(dag.tasks[task])))
    if not losing:
        return []
    skippers = skippers_above(dag)
    setups = {setup for task in dag.tasks.values() for setup in task.setups}
    # A short-circuit would skip a shared end, and Airflow allows only the default rule below a setup.
    apart = [dag.tasks[one] for one in losing if one in skippers or one in setups]
    tasks = [
        Task(
            fit_id(f"{one.id}__outcome"), EMPTY, {}, (one.id,), one.origin, DOES_NOTHING, one.step, "outcome", one.group
        )
        for one in apart
    ]
    if len(apart) < len(losing):
        leaves = [one for one in deciding_tasks(dag) if dag.tasks[one].role != MARKER_ROLE]
        upstream = tuple(one for one in dict.fromkeys([*losing, *leaves]) if one not in skippers and one not in setups)
        comment = "Airflow takes a run's state from its last tasks. This one keeps any failure red."
        tasks.append(Task(END_ID, EMPTY, {}, upstream, dag.origin, DOES_NOTHING, "", "end", "", NONE_FAILED, comment))
    return tasks


def _watchable(task: Task) -> tuple[str, ...]:
    """A branch would skip an end below it. Its own failure reaches its arms; one from above is watched up there."""
    return task.upstream if any(answer.follows for answer in task.behaviour.answers) else (task.id,)
