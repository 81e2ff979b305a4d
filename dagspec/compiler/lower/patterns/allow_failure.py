"""Makes the tasks of `allow_failure`, which turn a task's own failure into a success and change nothing else."""

from __future__ import annotations

from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Task
from dagspec.model.ids import Role

_RAN = "Succeeds once the task has run, whether or not it failed."


def after_a_plain_task(context: StepContext, upstream: tuple[str, ...]) -> list[Task]:
    """Makes the tasks that follow an unexpanded task that may fail. The last is the one for other steps to need.

    `upstream` is what has to succeed for the author's task to run.
    """
    if not upstream:
        return [context.placeholder(Role.END, [context.step.task_id], TriggerRule.ONE_DONE, _RAN)]
    ran = context.placeholder(Role.RAN, [context.step.task_id], TriggerRule.ONE_DONE, _RAN)
    # `one_done` takes upstream_failed for a skip. The edges from further up make it a failure again.
    return [ran, context.placeholder(Role.END, [ran.id, *upstream])]


def after_an_expanded_task(context: StepContext, end: str, upstream: tuple[str, ...]) -> list[Task]:
    """Makes the tasks that follow an expanded task that may fail. The last is the one for other steps to need.

    They go below its `end`, which keeps the members' true state for waits to see.
    """
    ran = context.placeholder(
        Role.RAN, [context.step.task_id], TriggerRule.ALL_DONE, "Succeeds once every member is over."
    )
    unskipped = context.placeholder(Role.UNSKIPPED, [end], TriggerRule.NONE_SKIPPED)
    # These two rules also forgive a failure from further up. The edges from there bring it back.
    return [ran, unskipped, context.placeholder(Role.PASSED, [ran.id, unskipped.id, *upstream])]
