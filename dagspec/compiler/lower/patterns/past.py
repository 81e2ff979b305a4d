"""Keeps a `depends_on_past` chain whole across skips and allowed failures.

To Airflow a skipped task is a fine predecessor, and its scheduler skips a task without looking at its past, even with
`wait_for_past_depends_before_skipping`. So if a task failed in one run and was skipped in the next, the third run would
go ahead. The gate added here has no parent and so is never skipped. It passes only once it and its children have
succeeded or been skipped in the previous run. Where that run may be an idle one, the gate is a sensor.
"""

from __future__ import annotations

from dagspec.analysis.schedules.airflow_crons import has_idle_runs
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.compiler.lower.patterns.dates import own_schedule
from dagspec.language.values import runtime
from dagspec.model import ids
from dagspec.model.graph import Task
from dagspec.model.ids import Role

_PAST_ARGUMENTS = ("depends_on_past", "wait_for_past_depends_before_skipping")


def past_gate(context: StepContext) -> Task:
    """Makes the gate that holds the step's work back until the earlier runs allow it."""
    comment = f"Holds {context.step.id} back until every earlier run of it has succeeded or been skipped."
    gate = context.placeholder(Role.PAST, (), comment=comment)
    gate = gate._replace(behaviour=gate.behaviour._replace(depends_on_past=True))
    if has_idle_runs(context.workflow.timing.schedule):
        arguments = {"own": own_schedule(context.workflow), "retries": 1, **context.inherited()}
        sensor = runtime("idle_runs", "AfterPreviousRun")
        return gate._replace(operator=sensor, arguments=arguments, upstream=(ids.ON_SCHEDULE,))
    return gate._replace(arguments={"depends_on_past": True, "wait_for_downstream": True})


def turn(context: StepContext) -> Task:
    """Makes the placeholder between the gate and a task that may fail, which hides that failure from the next gate."""
    return context.placeholder(Role.TURN, [context.id_of(Role.PAST)])


def through(context: StepContext, passed: str) -> Task:
    """Makes the child that the next run's gate waits for in place of a task that may fail."""
    comment = f"The next run waits for this, and so goes ahead after an allowed failure of {context.step.id}."
    return context.placeholder(Role.THROUGH, [context.id_of(Role.PAST), passed], comment=comment)


def without_own_past(task: Task) -> Task:
    """Returns the task without Airflow's own `depends_on_past`, which leaves the chain to its gate.

    With that setting, one allowed failure would hold up every later run, and so would one in an idle run.
    """
    arguments = {name: value for name, value in task.arguments.items() if name not in _PAST_ARGUMENTS}
    return task._replace(arguments=arguments, behaviour=task.behaviour._replace(depends_on_past=False))
