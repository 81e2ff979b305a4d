"""Says how Airflow treats setups and teardowns, and from which tasks it takes a run's state."""

from __future__ import annotations

from collections.abc import Sequence

from dagspec.analysis.outcomes.ancestry import Ancestry
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Dag, Task, Tasks
from dagspec.model.project import Workflow


def setups_around(tasks: Tasks) -> dict[str, list[str]]:
    """Maps each task between a setup and its teardown to the setups that Airflow makes it need without an edge."""
    around: dict[str, dict[str, None]] = {}
    teardowns = [task for task in tasks.values() if task.setups]
    if not teardowns:
        return {}
    ancestry = Ancestry(tasks)
    for teardown in teardowns:
        for setup in teardown.setups:
            for task in ancestry.between(setup, teardown.id):
                if is_held_by_setup(task, setup):
                    around.setdefault(task.id, {})[setup] = None
    return {task_id: list(setups) for task_id, setups in around.items()}


def is_held_by_setup(task: Task, setup: str) -> bool:
    """Tells whether Airflow makes a task between this setup and its teardown need the setup, beside its own rule."""
    return not task.setups and setup not in task.upstream and task.trigger_rule != TriggerRule.ALWAYS


def with_setups(workflow: Workflow, dag: Dag, tasks: Sequence[str]) -> tuple[str, ...]:
    """Returns the tasks, preceded by the setups that have to rerun for them.

    What has been torn down has to be set up again before a task that uses it reruns.
    """
    teardowns = [dag.tasks[task] for task in tasks if dag.tasks[task].setups]
    if not teardowns:
        return tuple(tasks)
    ancestry, rerunning = Ancestry(dag.tasks), set(tasks)
    around = setups_around(dag.tasks)
    added: set[str] = set()
    for teardown in teardowns:
        for setup in (workflow.steps[need.id].task_id for need in workflow.steps[teardown.step].setups):
            for user in ancestry.between(setup, teardown.id):
                if user.id in rerunning and not user.setups:
                    added.add(setup)
                    # Unless Airflow itself makes the task wait for the setup, the tasks between them must rerun.
                    if setup not in around.get(user.id, ()):
                        added.update(task.id for task in ancestry.between(setup, user.id))
    return (*(task for task in dag.tasks if task in added and task not in rerunning), *tasks)


def deciding_tasks(tasks: Tasks) -> list[str]:
    """Returns the leaves, from which Airflow takes the run's state. Teardowns do not count."""
    counting = [task for task in tasks.values() if not (task.setups or task.is_left_out)]
    followed = {parent for task in counting for parent in task.upstream}
    return [task.id for task in counting if task.id not in followed]
