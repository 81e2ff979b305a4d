"""Makes the tasks that choose a way: those of `if`, `switch` and `done_if`.

A branch operator's only children are the arms' entries. Wired to anything else, it would skip that without regard to
its trigger rule or `depends_on_past`, or fire a join whose arm has skipped.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from dagspec.compiler.lower.patterns.check import asking_task
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.conditions import Check
from dagspec.model import ids
from dagspec.model.graph import Answer, AnswerKey, Task
from dagspec.model.ids import Role


def done_if(context: StepContext, check: Check, upstream: Iterable[str]) -> tuple[Task, Task, Task]:
    """Makes the task that asks, the placeholder for "done already", and the entry to the work."""
    done = Answer(AnswerKey.DONE_ALREADY, follows=context.id_of(Role.DONE))
    todo = Answer(AnswerKey.NOT_DONE, follows=context.id_of(Role.TODO))
    arguments = {"yes": done.follows, "no": todo.follows, "unless_forced": True}
    # The usual answer stands first, and here that is no.
    asks = asking_task(context, Role.DONE_IF, "If", check, arguments=arguments, upstream=upstream, answers=(todo, done))
    asks = asks._replace(comment='Skips the work if it is done already, unless the run has the conf {"force": true}.')
    return asks, context.placeholder(Role.DONE, [asks.id]), context.placeholder(Role.TODO, [asks.id])


def arm_name(context: StepContext, arm: str) -> str:
    """Returns the name that an arm has in task ids."""
    return arm if context.step.spec.if_ else ids.case_name(arm)


def branch(context: StepContext, upstream: Iterable[str]) -> tuple[Task, Mapping[str, Task]]:
    """Makes the task that chooses, and the entry of each arm. An empty arm consists of its entry alone."""
    step, spec = context.step, context.step.spec
    entries = {arm: context.id_of(Role.ARM, arm_name(context, arm)) for arm in step.arms or ()}
    answers = tuple(Answer(AnswerKey.TAKES_ARM, follows=entry, arm=arm) for arm, entry in entries.items())
    if spec.if_:
        arms = {"yes": entries["then"], "no": entries["else"]}
        chooser = asking_task(context, Role.IF, "If", spec.if_, arguments=arms, upstream=upstream, answers=answers)
    else:
        assert spec.switch
        chooser = asking_task(
            context,
            Role.SWITCH,
            "Switch",
            spec.switch,
            arguments={"cases": entries},
            upstream=upstream,
            answers=answers,
        )
    return chooser, {arm: context.placeholder(Role.ARM, [chooser.id], name=arm_name(context, arm)) for arm in entries}
