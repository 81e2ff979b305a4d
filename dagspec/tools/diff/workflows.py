"""Describes the changes to the workflows themselves: their schedules, settings and steps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeVar

from dagspec.analysis.schedules.describe import describe_schedule
from dagspec.diagnostics import plural
from dagspec.language.source.node import Node
from dagspec.language.spec.schedule import TimedSpec
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.walk import Holds, keys_holding
from dagspec.model.project import Project, Step, Workflow
from dagspec.tools.diff.markdown import code, codes

T = TypeVar("T")
_LOSES_HISTORY = "Airflow keeps history by id, so **this loses its history**"
# A change under these keys is told as a change to the members.
_NESTED = (*keys_holding(TaskSpec, Holds.TASKS, Holds.CASES), "for_each")
_IN_THE_SCHEDULE = ("schedule", "timezone", "timetable", "id")


def workflow_changes(old: Project, new: Project) -> Iterator[str]:
    """Yields the Markdown list of what changes in the workflows, the external DAGs, the code and the settings."""
    before, after = old.workflows, new.workflows
    old_shapes = {name: _shape(workflow) for name, workflow in before.items()}
    new_shapes = {name: _shape(workflow) for name, workflow in after.items()}
    renamed = _renames(old_shapes, new_shapes)
    for was, name in renamed.items():
        yield f"- {code(was)} is renamed to {code(name)}. {_LOSES_HISTORY}."
    for name in sorted(after.keys() - before.keys() - set(renamed.values())):
        size = plural(len(after[name].steps), "task")
        yield f"- {code(name)} is added: {size}, {code(describe_schedule(after[name].spec))}."
    # While a file cannot be read, its workflows only seem to be gone.
    if new.is_complete:
        for name in sorted(before.keys() - after.keys() - renamed.keys()):
            yield f"- {code(name)} is removed."
    for name in sorted(before.keys() & after.keys()):
        lines = [*_timing_changes(before[name].spec, after[name].spec), *_task_changes(before[name], after[name])]
        yield from _item(code(name), lines)
    for name in sorted(old.external.keys() & new.external.keys()):
        lines = list(_timing_changes(old.external[name].spec, new.external[name].spec))
        yield from _item(f"{code(name)} (external)", lines)
    if changed := sorted(path for path in old.code.keys() & new.code.keys() if old.code[path] != new.code[path]):
        yield f"- Code that tasks run changes: {codes(changed)}."
    if old.target.name != new.target.name:
        yield f"- The output is for Airflow {new.target.name}; it was for Airflow {old.target.name}."
    if old.settings.markers != new.settings.markers:
        yield f"- Markers are switched {'on' if new.settings.markers else 'off'}."


def _item(title: str, lines: list[str]) -> list[str]:
    """Returns a list item with one line beside its title or several below it. No lines give no item."""
    if len(lines) < 2:
        return [f"- {title}: {line}" for line in lines]
    return [f"- {title}:", *(f"  - {line}" for line in lines)]


def _timing_changes(old: TimedSpec, new: TimedSpec) -> Iterator[str]:
    """Yields a sentence for a change of schedule, and one for each other top-level key that changes."""
    was, now = describe_schedule(old), describe_schedule(new)
    if was != now:
        yield f"the schedule changes from {code(was)} to {code(now)}."
    elif old.schedule != new.schedule:
        yield f"{code('schedule')} changes."
    for key in _changed_keys(old.where, new.where, (*_IN_THE_SCHEDULE, "tests")):
        nodes = old.where.get(key), new.where.get(key)
        if all(node is None or (node.is_scalar and len(node.text) <= 60) for node in nodes):
            before, after = (code(node.text) if node else "its default" for node in nodes)
            yield f"{code(key)} changes from {before} to {after}."
        else:
            yield f"{code(key)} changes."


def _task_changes(old: Workflow, new: Workflow) -> Iterator[str]:
    """Yields sentences about steps that are renamed, added, removed or changed. Equal changes share one."""
    before, after = ({name: _body(step) for name, step in workflow.steps.items()} for workflow in (old, new))
    renamed = _renames(before, after)
    for was, name in renamed.items():
        yield f"the task {code(was)} is renamed to {code(name)}. {_LOSES_HISTORY}."
    if added := [name for name in after if name not in before and name not in renamed.values()]:
        yield f"{'a task is' if len(added) == 1 else 'tasks are'} added: {codes(added)}."
    if removed := [
        name for name in before if name not in after and name not in renamed and not new.may_be_unread(name)
    ]:
        yield f"{'a task is' if len(removed) == 1 else 'tasks are'} removed: {codes(removed)}."
    by_change: dict[str, list[str]] = {}
    for name in (name for name in after if name in before):
        for change in _step_changes(old.steps[name], new.steps[name], renamed):
            by_change.setdefault(change, []).append(name)
    yield from (f"{codes(names)}: {change}." for change, names in by_change.items())


def _step_changes(old: Step, new: Step, renamed: Mapping[str, str]) -> Iterator[str]:
    old_needs, new_needs = {renamed.get(need.id, need.id) for need in old.needs}, {need.id for need in new.needs}
    if new_needs - old_needs:
        yield f"now needs {codes(sorted(new_needs - old_needs))}"
    if old_needs - new_needs:
        yield f"no longer needs {codes(sorted(old_needs - new_needs))}"
    if old.arm != new.arm:
        yield f"moves to the arm {code(new.arm)}"
    if keys := _changed_keys(old.spec.where, new.spec.where, ("needs",)):
        yield f"{codes(keys)} {'changes' if len(keys) == 1 else 'change'}"


def _changed_keys(old: Node, new: Node, apart_from: tuple[str, ...]) -> list[str]:
    keys = dict.fromkeys([*(new.value or ()), *(old.value or ())])
    return [key for key in keys if key not in _NESTED + apart_from and _plain(old.get(key)) != _plain(new.get(key))]


def _plain(node: Node | None) -> object:
    """Returns the node's value as plain data to compare, in which a single value and a list of it are the same."""
    if node and isinstance(node.value, dict):
        return {key: _plain(inner) for key, inner in node.value.items()}
    if node and isinstance(node.value, list):
        return [_plain(item) for item in node.value] if len(node.value) != 1 else _plain(node.value[0])
    return node.value if node else None


def _body(step: Step) -> object:
    """Returns what is written in a step, apart from its needs, so that it can be recognized after a rename."""
    return {key: _plain(node) for key, node in (step.spec.where.value or {}).items() if key != "needs"}


def _shape(workflow: Workflow) -> object:
    """Returns the workflow's steps as plain data, so that it can be recognized after a rename."""
    return {name: _body(step) for name, step in workflow.steps.items()}


def _renames(before: Mapping[str, T], after: Mapping[str, T]) -> dict[str, str]:
    """Maps each name that is gone to a new name with the same content, if there is one."""
    added, renamed = [name for name in after if name not in before], {}
    for was in (name for name in before if name not in after):
        if name := next((name for name in added if after[name] == before[was]), None):
            renamed[was] = name
            added.remove(name)
    return renamed
