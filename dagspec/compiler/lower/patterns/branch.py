"""Branches: `if`, `switch`, and the fork that `done_if` makes.

A branch operator's only children are the arms' entries. Wired to anything else, it would skip that without regard to
its trigger rule or `depends_on_past`, or fire a join whose arm has skipped.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from dagspec.compiler.lower.patterns.check import check_value
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.conditions import Check
from dagspec.language.values import Value, runtime
from dagspec.model import ids
from dagspec.model.graph import Answer, Behaviour, Task
from dagspec.model.ids import Role


def fork(
    context: StepContext, role: Role, check: Check, upstream: Iterable[str], yes: Answer, no: Answer, name: str = ""
) -> Task:
    """A task that asks the check once and follows one of two children."""
    arguments: dict[str, Value] = {"check": check_value(check, context.values), "yes": yes.follows, "no": no.follows}
    operator, behaviour = runtime("conditions", "If"), Behaviour(answers=(yes, no))
    return context.task(role, operator, arguments | context.inherited(), upstream, check.where, behaviour, name=name)


def done_if(context: StepContext, check: Check, upstream: Iterable[str]) -> tuple[Task, Task, Task]:
    """The check, the placeholder for "done already", and the entry to the work."""
    done = Answer(f"{context.step.id} is done already", context.id_of(Role.DONE))
    todo = Answer(f"{context.step.id} is not done yet", context.id_of(Role.TODO))
    asks = fork(context, Role.DONE_IF, check, upstream, done, todo)
    # Here the usual answer, which stands first, is no.
    asks = asks._replace(arguments={**asks.arguments, "unless_forced": True}, behaviour=Behaviour(answers=(todo, done)))
    return asks, context.placeholder(Role.DONE, [asks.id]), context.placeholder(Role.TODO, [asks.id])


def arm_name(context: StepContext, arm: str) -> str:
    return arm if context.step.spec.if_ else ids.case_name(arm)


def branch(context: StepContext, upstream: Iterable[str]) -> tuple[Task, Mapping[str, Task]]:
    """The task that chooses, and each arm's entry. An empty arm is its entry alone."""
    step, spec = context.step, context.step.spec
    entries = {arm: context.id_of(Role.ARM, arm_name(context, arm)) for arm in step.arms or ()}
    answers = tuple(Answer(f"{step.id} takes '{arm}'", entry) for arm, entry in entries.items())
    if spec.if_:
        yes, no = answers
        chooser = fork(context, Role.IF, spec.if_, upstream, yes, no)
    else:
        assert spec.switch
        arguments = {"check": check_value(spec.switch, context.values), "cases": entries, **context.inherited()}
        operator = runtime("conditions", "Switch")
        chooser = context.task(
            Role.SWITCH, operator, arguments, upstream, spec.switch.where, Behaviour(answers=answers)
        )
    return chooser, {arm: context.placeholder(Role.ARM, [chooser.id], name=arm_name(context, arm)) for arm in entries}
