"""Makes the tasks that ask a check, and the plain mapping in which the runtime's operators take it."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.compiler.lower.patterns.context import StepContext, ValueTranslator
from dagspec.language.spec.conditions import Check
from dagspec.language.values import Arguments, Ref, Value, runtime
from dagspec.model.graph import Answer, Behaviour, Task
from dagspec.model.ids import Role


def asking_task(
    context: StepContext,
    role: Role,
    operator_name: str,
    check: Check,
    *,
    arguments: Arguments,
    upstream: Iterable[str],
    answers: tuple[Answer, ...],
    requirement: str = "",
    comment: str = "",
) -> Task:
    """Makes a task that asks the check once, with an operator of `dagspec_runtime.conditions`."""
    asked = check_value(check, context.values)
    # A reader of the DAG file should learn what is required before how it is looked for.
    heading = {"requirement": requirement} if operator_name == "Require" else {}
    return context.task(
        role,
        runtime("conditions", operator_name),
        {**heading, "check": asked, **arguments, **context.inherited()},
        upstream=upstream,
        origin=check.where,
        behaviour=Behaviour(answers=answers),
        name=requirement,
        program=asked,
        comment=comment,
    )


def check_value(check: Check, values: ValueTranslator) -> dict[str, Value]:
    """Returns the check as the plain mapping that the runtime's operators take."""
    if check.not_:
        return {"not": check_value(check.not_, values)}
    subject = getattr(check, check.kind)
    options = {"conn": check.conn, "env": check.env, "args": check.args, "with": check.with_}
    given = {name: values(option) for name, option in options.items() if option}
    return {check.kind: subject.name if isinstance(subject, Ref) else subject, **given}
