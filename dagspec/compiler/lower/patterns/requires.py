"""Makes the tasks of `requires`: a gate for each requirement, with a detour for one that can be fetched."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.compiler.lower.patterns.action import class_of, operator_call, program_of
from dagspec.compiler.lower.patterns.arguments import operator_arguments
from dagspec.compiler.lower.patterns.check import asking_task
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.conditions import Check, Fetch, Requirement
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Value
from dagspec.model.graph import Answer, AnswerKey, Behaviour, Task
from dagspec.model.ids import Role

_FETCH_SETTINGS = ("retries", "retry_delay", "timeout", "pool")


def requirement(context: StepContext, name: str, spec: Requirement, upstream: Iterable[str]) -> list[Task]:
    """Makes the tasks of one requirement. The last of them succeeds once the requirement is met."""
    if not spec.fetch:
        answers = (Answer(AnswerKey.PRESENT), Answer(AnswerKey.ABSENT, skips=True))
        return [_gate(context, Role.REQUIRES, name, spec, upstream, answers)]
    yes = Answer(AnswerKey.PRESENT, follows=context.id_of(Role.PRESENT, name))
    first_to_fetch = Role.FETCHABLE if spec.fetch.when else Role.FETCH
    # In an expanded group, only a placeholder can find out whether it was chosen.
    no = Answer(AnswerKey.ABSENT, follows=context.id_of(Role.ABSENT if context.step.per_item else first_to_fetch, name))
    ways = {"yes": yes.follows, "no": no.follows}
    asks = asking_task(
        context, Role.REQUIRES, "If", spec, arguments=ways, upstream=upstream, answers=(yes, no), requirement=name
    )
    present = context.placeholder(Role.PRESENT, [asks.id], name=name)
    tasks, before_fetch = [asks, present], asks
    if context.step.per_item:
        before_fetch = context.placeholder(Role.ABSENT, [asks.id], name=name)
        tasks.append(before_fetch)
    if spec.fetch.when:
        answers = (Answer(AnswerKey.FETCHABLE), Answer(AnswerKey.NOT_FETCHABLE, skips=True))
        before_fetch = _gate(context, Role.FETCHABLE, name, spec.fetch.when, [before_fetch.id], answers)
        tasks.append(before_fetch)
    fetch = _fetch(context, name, spec.fetch, before_fetch.id)
    fetched = _gate(context, Role.FETCHED, name, spec, [fetch.id], ())
    met = context.placeholder(Role.MET, [present.id, fetched.id], TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, name=name)
    return [*tasks, fetch, fetched, met]


def _gate(
    context: StepContext, role: Role, name: str, check: Check, upstream: Iterable[str], answers: tuple[Answer, ...]
) -> Task:
    """Makes a task that succeeds on yes. On no it skips, or fails if the fetch has been tried."""
    arguments: dict[str, Value] = {}
    comment = "On no, skips the work."
    if role is Role.FETCHED:
        arguments, comment = {"fetched": True}, f"Fails if the fetch has not brought {name}."
    elif context.workflow.spec.period:
        comment += " On the period's last run it fails instead."
    return asking_task(
        context,
        role,
        "Require",
        check,
        arguments=arguments,
        upstream=upstream,
        answers=answers,
        requirement=name,
        comment=comment,
    )


def _fetch(context: StepContext, name: str, fetch: Fetch, upstream: str) -> Task:
    """Makes the task that fetches an absent requirement."""
    call = operator_call(fetch, context)
    assert call
    operator, action = call
    settings = {setting: getattr(fetch, setting) for setting in _FETCH_SETTINGS if fetch.has(setting)}
    overridable = context.inherited()
    if fetch.bash:
        # A fetch that skipped itself would leave an overdue period green.
        overridable["skip_on_exit_code"] = None
    generated = action | context.values.settings(settings, settings)
    written = operator_arguments(class_of(fetch, context), fetch.with_ or {}, context)
    arguments = action | overridable | context.with_arguments(generated, written, fetch.where)
    known = fetch.operator and context.project.catalog.operator(fetch.operator.name)
    may_skip_others = bool(known.skips if known else fetch.operator)
    return context.task(
        Role.FETCH,
        operator,
        arguments,
        upstream=[upstream],
        origin=fetch.where,
        behaviour=Behaviour(may_skip=not fetch.bash, may_skip_others=may_skip_others),
        name=name,
        program=program_of(fetch),
        comment=f"Runs only if {name} is absent." + (" No exit code makes it skip." if fetch.bash else ""),
    )
