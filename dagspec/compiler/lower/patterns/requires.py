"""`requires`: a gate per requirement, with a detour for one that can be fetched."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.compiler.lower.patterns.action import operator_call
from dagspec.compiler.lower.patterns.branch import fork
from dagspec.compiler.lower.patterns.check import check_value
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.conditions import Check, Fetch, Requirement
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Value, runtime
from dagspec.model.graph import Answer, Behaviour, Task
from dagspec.model.ids import Role

_FETCH_SETTINGS = ("retries", "retry_delay", "timeout", "pool")


def requirement(context: StepContext, name: str, spec: Requirement, upstream: Iterable[str]) -> list[Task]:
    """The last task succeeds once the requirement is met."""
    there, absent = f"{name} is there", f"{name} is absent"
    if not spec.fetch:
        return [_gate(context, Role.REQUIRES, name, spec, upstream, (Answer(there), Answer(absent, skips=True)))]
    yes = Answer(there, context.id_of(Role.PRESENT, name))
    no = Answer(absent, context.id_of(Role.FETCHABLE if spec.fetch.when else Role.FETCH, name))
    asks = fork(context, Role.REQUIRES, spec, upstream, yes, no, name)
    present = context.placeholder(Role.PRESENT, [asks.id], name=name)
    tasks, before_fetch = [asks, present], asks
    if spec.fetch.when:
        answers = (Answer(f"{name} can be fetched"), Answer(f"{name} cannot be fetched", skips=True))
        before_fetch = _gate(context, Role.FETCHABLE, name, spec.fetch.when, [asks.id], answers)
        tasks.append(before_fetch)
    fetch = _fetch(context, name, spec.fetch, before_fetch.id)
    fetched = _gate(context, Role.FETCHED, name, spec, [fetch.id], ())
    return [
        *tasks,
        fetch,
        fetched,
        context.placeholder(Role.MET, [present.id, fetched.id], TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, name=name),
    ]


def _gate(
    context: StepContext, role: Role, name: str, check: Check, upstream: Iterable[str], answers: tuple[Answer, ...]
) -> Task:
    arguments: dict[str, Value] = {"requirement": name, "check": check_value(check, context.values)}
    if role is Role.FETCHED:
        arguments["fetched"] = True
    operator, behaviour = runtime("conditions", "Require"), Behaviour(answers=answers)
    return context.task(role, operator, arguments | context.inherited(), upstream, check.where, behaviour, name=name)


def _fetch(context: StepContext, name: str, fetch: Fetch, upstream: str) -> Task:
    call = operator_call(fetch, context)
    assert call
    operator, action = call
    own = {setting: getattr(fetch, setting) for setting in _FETCH_SETTINGS if fetch.has(setting)}
    # A fetch that skipped itself would leave an overdue period green.
    soft = context.inherited() | ({"skip_on_exit_code": None} if fetch.bash else {})
    arguments = (
        action | soft | context.with_arguments(action | context.values.settings(own, own), fetch.with_, fetch.where)
    )
    return context.task(
        Role.FETCH, operator, arguments, [upstream], fetch.where, Behaviour(may_skip=not fetch.bash), name=name
    )
