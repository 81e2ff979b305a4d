"""Turns a flat table of tasks and groups, with Airflow's own edges, into a spec's nested `tasks`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from dagspec.diagnostics import Span
from dagspec.language.spec.indents import UNLIKELY_NAMES
from dagspec.tools.importers.specs.dump import Data, InQuotes, map_scalars, nested
from dagspec.tools.importers.specs.loops import as_loop

# The names of the groups around a step, outermost first, and then its own.
StepPath = tuple[str, ...]


class Link(NamedTuple):
    """Refers to another step from a step's body. It becomes a name only when the spec is written."""

    path: StepPath


@dataclass
class ImportedStep:
    """Holds a task or a group. `id` is its id in Airflow, and `body` has its keys except `id`, `needs` and `tasks`."""

    path: StepPath
    id: str
    body: Data = field(default_factory=dict)
    needs: list[StepPath] = field(default_factory=list)
    is_group: bool = False
    # Set for a group that is written as a `for_each` over its members.
    is_loop: bool = False
    # Set for a setup, and for an operator that picks among the tasks right below it.
    needs_direct_edges: bool = False
    # Where the source has it.
    span: Span | None = None

    @property
    def has_default_rule(self) -> bool:
        return self.body.get("trigger_rule", "all_success") == "all_success" and "teardown_for" not in self.body


# In the order in which they are to be written, each group before its members.
Steps = dict[StepPath, ImportedStep]


def is_inside(path: StepPath, group: StepPath) -> bool:
    return len(path) > len(group) and path[: len(group)] == group


def members_of(group: StepPath, steps: Steps) -> list[ImportedStep]:
    """Returns the tasks at any depth in a group."""
    return [step for step in steps.values() if is_inside(step.path, group) and not step.is_group]


def first_members(group: StepPath, steps: Steps) -> list[ImportedStep]:
    return [step for step in members_of(group, steps) if not any(is_inside(need, group) for need in step.needs)]


def last_members(group: StepPath, steps: Steps) -> list[ImportedStep]:
    members = members_of(group, steps)
    needed = {need for step in members for need in step.needs}
    return [step for step in members if step.path not in needed]


def as_tasks(steps: Steps, defaults: Data) -> Data:
    """Returns the spec's `tasks`. `defaults` are the workflow's."""
    needs = _with_whole_groups(steps) if "trigger_rule" not in defaults else {}
    top: Data = {}
    levels: dict[StepPath, Data] = {(): top}
    for path, step in steps.items():
        from_outputs = set(outputs_in(step.body))
        names = [_name_from(path, need, steps) for need in needs.get(path, step.needs) if need not in from_outputs]
        written: Data = {} if step.id == usual_id(path, steps) else {"id": step.id}
        if names:
            written["needs"] = names[0] if len(names) == 1 else names
        written |= with_links_replaced(step.body, partial(_name_from, path, steps=steps))
        if step.is_group:
            levels[path] = written["tasks"] = {}
        # Without quotes, a task that is called `else` would be taken for a slip.
        levels[path[:-1]][InQuotes(path[-1]) if path[-1] in UNLIKELY_NAMES else path[-1]] = written
    for path in (path for path, step in steps.items() if step.is_loop):
        members = {name: {"id": steps[(*path, name)].id} | member for name, member in levels[path].items()}
        levels[path[:-1]][path[-1]] = as_loop(members).keys
    return top


def usual_id(path: StepPath, steps: Steps) -> str:
    """Returns the id that a step has without an `id` key: its group's id, a dot and its name."""
    return f"{steps[path[:-1]].id}.{path[-1]}" if path[:-1] else path[-1]


def _with_whole_groups(steps: Steps) -> dict[StepPath, list[StepPath]]:
    """Returns each step's needs, with a group in place of its members wherever that means the same.

    A spec's trigger rule counts a group as one need, where Airflow counts its last tasks. So only steps with the
    default rule are changed.
    """
    needs = {path: list(step.needs) for path, step in steps.items()}
    groups = [path for path, step in steps.items() if step.is_group and _is_plain(path, steps)]
    # A loop has no keys of its own: they all go to its members.
    for group in (path for path in groups if not steps[path].is_loop):
        first = [step.path for step in first_members(group, steps)]
        shared = needs[first[0]] if first else []
        needs[group] = [need for need in shared if all(need in needs[other] for other in first)]
        for path in first:
            needs[path] = [need for need in needs[path] if need not in needs[group]]
    for group in groups:
        last = {step.path for step in last_members(group, steps)}
        for path, own in needs.items():
            if last and last.issubset(own) and steps[path].has_default_rule and not is_inside(path, group):
                needs[path] = list(dict.fromkeys(group if is_inside(need, group) else need for need in own))
    return needs


def _is_plain(group: StepPath, steps: Steps) -> bool:
    """Tells whether edges to and from the group's members can be written on the group instead."""
    has_defaults = any("trigger_rule" in step.body.get("defaults", ()) for step in steps.values() if step.is_group)
    members = members_of(group, steps)
    return not has_defaults and all(step.has_default_rule and not step.needs_direct_edges for step in members)


def _name_from(asker: StepPath, path: StepPath, steps: Steps) -> str:
    """Returns the shortest name by which one step reaches another."""
    # A name is looked for in each group around the asker, but not in a loop.
    scopes = [asker[:depth] for depth in reversed(range(len(asker))) if not (depth and steps[asker[:depth]].is_loop)]
    for number, scope in enumerate(scopes):
        name = path[len(scope) :]
        if is_inside(path, scope) and not any(nearer + name in steps for nearer in scopes[:number]):
            return ".".join(name)
    return "/" + ".".join(path)


def outputs_in(value: Any) -> list[StepPath]:
    """Returns the steps whose output a value takes. Each is a need without being written as one."""
    sources = (inner.get("$output") for inner in nested(value) if isinstance(inner, dict))
    return [source.path for source in sources if isinstance(source, Link)]


def with_links_replaced(body: Data, replace: Callable[[StepPath], object]) -> Any:
    return map_scalars(body, lambda value: replace(value.path) if isinstance(value, Link) else value)
