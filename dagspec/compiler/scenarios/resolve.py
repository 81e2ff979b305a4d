"""Looks up the names and results of one test, and reports those that its workflow does not have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import prod
from typing import NamedTuple

from dagspec.compiler.scenarios.parts import Part, Parts
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Mistake, Report, Span, closest, did_you_mean, listing, plural, quoted, suggest
from dagspec.language.source.node import BOOLEAN_WORDS, Node
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.scenario import STATES, Scenario
from dagspec.model.graph import Answer, Task

# Other words that a test may write for a result.
_OTHER_WORDS = {"success": "succeeds", "ok": "succeeds", "passes": "succeeds", "failed": "fails", "skipped": "skips"}


class Given(NamedTuple):
    """Says what one part does. An expanded task has a list, with what each member does."""

    part: Part
    does: Answer | list[Answer]
    where: Node


class ResolvedTest(NamedTuple):
    name: str
    spec: Scenario
    # By the id of the Airflow task.
    given: dict[str, Given]


def _invalid(span: Span, message: str, advice: str = "") -> Mistake:
    return Mistake(span, "invalid-test", message, advice)


def resolve_test(name: str, spec: Scenario, parts: Parts, report: Report) -> ResolvedTest:
    """Returns the test with its names looked up. Those that do not exist are reported, and left out."""
    given: dict[str, Given] = {}
    for key, node in (spec.given or {}).items():
        with _reporting(report):
            given |= _given(key, node, parts, given)
    if expect := spec.expect:
        for key, node in (expect.tasks or {}).items():
            with _reporting(report):
                _validate_state(key, node, parts)
        for key in expect.waits or ():
            with _reporting(report):
                waits_named(key, expect.where.at("waits", key), parts)
    return ResolvedTest(name, spec, given)


@contextmanager
def _reporting(report: Report) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        report.record(mistake)


def _given(name: str, node: Node, parts: Parts, earlier: dict[str, Given]) -> dict[str, Given]:
    if name not in parts.by_name:
        raise _unknown(name, node, parts, parts.by_name)
    found = {}
    for part in parts.by_name[name]:
        does = _members(node, part, parts, earlier) if isinstance(node.value, list) else _answer(node, part)
        if (other := earlier.get(part.task.id)) and other.does != does:
            message = f"{quoted(name)} and {quoted(other.part.name)} are one task in Airflow, so they cannot differ"
            raise _invalid(node.key_span, message)
        found[part.task.id] = Given(part, does, node)
    return found


def _answer(node: Node, part: Part) -> Answer:
    word = node.text
    if word not in part.results:
        as_boolean = BOOLEAN_WORDS.get(word.lower())
        word = _OTHER_WORDS.get(word, word) if as_boolean is None else "yes" if as_boolean else "no"
    if word not in part.results:
        choices = listing(map(quoted, part.results), "or")
        raise _invalid(node.span, f"{quoted(part.name)} cannot be given {quoted(node.text)}", f"it takes {choices}")
    return part.results[word]


def _members(node: Node, part: Part, parts: Parts, earlier: dict[str, Given]) -> list[Answer]:
    task = part.task
    if not (task.expand or task.per_item):
        raise _invalid(node.span, f"{quoted(part.name)} is not expanded, so it takes one result")
    count = _written_members(parts.dag.item_tasks.get(task.per_item, task))
    if count is None and task.per_item:
        # The first list that is given for a group says how many items its output has.
        lists = (previous.does for previous in earlier.values() if previous.part.task.per_item == task.per_item)
        count = next((len(does) for does in lists if isinstance(does, list)), None)
    if count is not None and count != len(node.value):
        members = plural(count, "item" if task.per_item else "member")
        message = f"{quoted(part.name)} has {members}, and this gives {plural(len(node.value), 'result')}"
        raise _invalid(node.span, message)
    return [_answer(item, part) for item in node.value]


def _written_members(task: Task) -> int | None:
    """Returns how many members an expanded task has, or None if an output decides that."""
    lists = [items for items in (task.expand or {}).values() if isinstance(items, list)]
    return prod(map(len, lists)) if len(lists) == len(task.expand or ()) else None


def _validate_state(name: str, node: Node, parts: Parts) -> None:
    step = parts.workflow.steps.get(name)
    if not step and name not in parts.by_name:
        raise _unknown(name, node, parts, [*parts.workflow.steps, *parts.by_name])
    step = step or parts.workflow.steps[name.partition("/")[0]]
    has_members = step.per_item or (step.spec.lists and step.arms is None and name == step.id)
    if isinstance(node.value, list) and not has_members:
        raise _invalid(node.span, f"{quoted(name)} is not an expanded task, so it has one state")
    for item in items_of(node):
        if item.text not in STATES:
            states = (state for state in STATES if _OTHER_WORDS.get(state) == item.text)
            meant = next(states, item.text)
            raise _invalid(item.span, f"Airflow has no final state {quoted(item.text)}", suggest(meant, STATES))


def waits_named(name: str, node: Node, parts: Parts) -> list[PlannedWait]:
    """Returns the waits on `DAG/task` or on `DAG`, or the one with a part's name."""
    sensors = {part.task.id for part in parts.by_name.get(name, ())}
    plans = [plan for plan, sensor in parts.plans.items() if plan.name == name or sensor in sensors]
    if not plans:
        advice = suggest(name, dict.fromkeys(plan.name for plan in parts.plans))
        raise _invalid(node.key_span, f"{quoted(parts.workflow.id)} does not wait for {quoted(name)}", advice)
    return plans


def _unknown(name: str, node: Node, parts: Parts, known: Iterable[str]) -> Mistake:
    """Makes the mistake for a name that is none of the known ones, with the best advice that there is."""
    names = list(dict.fromkeys(known))
    step_id = name.partition("/")[0]
    if step_id in parts.workflow.disabled:
        return _invalid(node.key_span, f"{quoted(step_id)} is disabled", "give the test the same 'enabled'")
    within = [other for other in names if other.startswith((f"{name}/", f"{name}."))]
    same_ending = [other for other in names if other.endswith((f".{name}", f"/{name}"))]
    if candidates := within or same_ending:
        advice = f"write {listing(map(quoted, candidates), 'or')}"
    elif meant := closest(name, names):
        advice = did_you_mean(meant)
    else:
        advice = suggest(name, [other for other in names if other.partition("/")[0] == step_id] or names)
    if name in parts.workflow.steps:
        return _invalid(node.key_span, f"{quoted(name)} is a group or a branch, and does nothing itself", advice)
    return _invalid(node.key_span, f"there is no task, check or wait {quoted(name)}", advice)
