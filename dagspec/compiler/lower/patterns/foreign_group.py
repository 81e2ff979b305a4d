"""Makes the tasks of `group`, whose members the author's Python makes and the compiler never sees."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.compiler.lower.patterns.assets import outlets
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.task_settings import FOR_FOREIGN_GROUPS
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Value
from dagspec.model.graph import Behaviour, Task
from dagspec.model.ids import Role


def foreign_group(context: StepContext, upstream: Iterable[str]) -> list[Task]:
    """Makes the group's tasks. The last is the one plain task that says how the group ended."""
    spec = context.step.spec
    assert spec.group
    begin = context.placeholder(Role.BEGIN, upstream)
    options: dict[str, Value] = {
        "arguments": context.values(spec.with_ or {}),
        "default_args": context.values.settings(context.step.defaults, FOR_FOREIGN_GROUPS),
        "tooltip": spec.doc,
    }
    members = context.task(
        Role.WORK,
        context.values.symbol(spec.group),
        {name: value for name, value in options.items() if value},
        upstream=[begin.id],
        origin=spec.where,
        behaviour=Behaviour(may_skip=True),
        program=spec.group.name,
    )
    comment = "Follows every task of the group, so that none of its own trigger rules can hide a failure."
    ran = context.placeholder(Role.RAN, [members.id], TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, comment)
    # A member with a rule such as `all_done` may succeed although the group did not begin.
    end = context.placeholder(Role.WORKED if spec.done_if else Role.END, [ran.id, begin.id])
    return [begin, members._replace(is_foreign_group=True), ran, end._replace(arguments=outlets(context))]
