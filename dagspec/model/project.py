"""Defines a project whose names are resolved, which is what the later stages work on."""

from __future__ import annotations

import ast
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from dagspec.diagnostics import Span
from dagspec.language.source.node import Node
from dagspec.language.spec.deadline import DeadlineSpec
from dagspec.language.spec.project_settings import External, ProjectSettings
from dagspec.language.spec.schedule import PeriodSpec
from dagspec.language.spec.task import TaskSpec
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.spec.walk import Entry, Holds, entries_in_model
from dagspec.language.spec.workflow import WorkflowSpec
from dagspec.language.values import Ref
from dagspec.model import ids
from dagspec.runtime.schedules import CalendarSchedule, MultiCronSchedule, Schedule
from dagspec.targets.catalog.lookup import Catalog
from dagspec.targets.context.names import RUN_MACROS
from dagspec.targets.versions import Target


class Need(NamedTuple):
    """Pairs the full id of a needed step with the place in the spec that names it."""

    id: str
    where: Node


class Step(NamedTuple):
    """Holds a task, group or branch as the author wrote it."""

    # The group's id, a dot and its own name: `load.orders`. Specs and messages use this.
    id: str
    # Its id in Airflow, which is the same unless it or a group around it has an `id`.
    task_id: str
    spec: TaskSpec
    parent: str | None
    arm: str
    # The `defaults` of the workflow and of the groups around it, merged. Both go by field name, so `with` is "with_".
    defaults: Mapping[str, Any]
    # Those, with the task's own settings laid over them.
    settings: Mapping[str, Any]
    # The ids of its members, by arm. A group has the one arm "".
    arms: Mapping[str, tuple[str, ...]] | None
    # Its keys that have a `Holds` mark, including those of its checks and waits, but not its members' keys.
    entries: tuple[Entry, ...]
    # The id of the expanded group that it is inside, if there is one.
    per_item: str = ""
    needs: tuple[Need, ...] = ()
    setups: tuple[Need, ...] = ()
    # The full id of the step that each `$output` names.
    outputs: Mapping[str, str] | None = None

    @property
    def trigger_rule(self) -> TriggerRule:
        rule: TriggerRule = self.settings.get("trigger_rule", TriggerRule.ALL_SUCCESS)
        return rule

    @property
    def members(self) -> list[str]:
        return [member for members in (self.arms or {}).values() for member in members]

    @property
    def is_group_or_branch(self) -> bool:
        """Tells whether it contains other tasks: steps, or the tasks that the Python under `group` makes."""
        return self.arms is not None or self.spec.group is not None

    @property
    def has_many_outputs(self) -> bool:
        """Tells whether the task may run several times in one run."""
        return bool(self.spec.lists or self.per_item)

    def output_names(self) -> Iterator[Node]:
        """Yields the task's name in each of its `$output`s."""
        for entry in self.entries:
            if Holds.OUTPUTS in entry.marks:
                yield from (name for node in entry.node.walk() if (name := node.get("$output")) and name.is_scalar)

    @property
    def sensed_id(self) -> str:
        """Returns the task id that a sensor on this step looks at: its own, or `ID__end` if it is several tasks."""
        is_plain = not (self.is_group_or_branch or self.spec.done_if or self.spec.lists)
        return self.task_id if is_plain else ids.task_id(self.task_id, ids.Role.END)


class StepEvent(NamedTuple):
    """Marks the beginning or the end of a step, in the order of lowering. A step without members has only an end."""

    id: str
    is_end: bool


@dataclass(frozen=True)
class Timing:
    """Says when a DAG runs.

    `schedule` is None if its runs cannot be computed. Then `why_not` gives the reason, or is empty after a mistake.
    """

    schedule: Schedule | None
    why_not: str = ""
    catchup: bool = False
    period: PeriodSpec | None = None


@dataclass(frozen=True)
class Workflow:
    """Holds one spec with its names resolved. `steps` has the steps of every depth, by full id."""

    id: str
    file: str
    spec: WorkflowSpec
    timing: Timing
    steps: Mapping[str, Step]
    order: tuple[StepEvent, ...]
    refs: tuple[Ref, ...]
    # The ids of the tasks that have errors. They and their members get no further diagnostics.
    unread: frozenset[str]
    is_broken: bool
    # The steps that are left out, each with the `enabled` that says so.
    disabled: Mapping[str, Node]
    # The definitions of the project's functions that it names, by their dotted names.
    functions: Mapping[str, ast.FunctionDef | ast.AsyncFunctionDef] = field(default_factory=dict)
    # The project's top-level modules that it names, each by its path without a suffix, with the first place that does.
    modules: Mapping[str, Span] = field(default_factory=dict)

    @cached_property
    def task_ids(self) -> frozenset[str]:
        """Returns the ids that the author's own tasks and groups have in Airflow."""
        return frozenset(step.task_id for step in self.steps.values())

    @cached_property
    def output_sources(self) -> frozenset[str]:
        """Returns the ids of the steps that an `$output` names."""
        return frozenset(source for step in self.steps.values() for source in (step.outputs or {}).values())

    @cached_property
    def run_macros(self) -> frozenset[str]:
        """Returns the names that dagspec adds to its Jinja texts and functions."""
        names, times = {"period"} if self.spec.has("period") else set(), self.spec.schedule.times
        if self.spec.has("schedule") and not (self.timing.schedule or self.timing.why_not):
            # The schedule has a mistake, and might have given any.
            return frozenset(names | RUN_MACROS.keys() - {"period"})
        if isinstance(times, MultiCronSchedule):
            names.add("previous_run_time")
        if isinstance(times, CalendarSchedule):
            names |= {"previous_business_day", "next_business_day"}
        return frozenset(names)

    @cached_property
    def deadlines(self) -> list[tuple[Step | None, DeadlineSpec]]:
        """Returns each deadline with its step. The workflow's own has none."""
        of_steps = [(step, step.spec.deadline) for step in self.steps.values() if step.spec.deadline]
        return [(None, self.spec.deadline), *of_steps] if self.spec.deadline else [*of_steps]

    def steps_with_done_if(self, step: Step) -> set[str]:
        """Returns the ids of the step and of the groups around it, as far as they have a `done_if`."""
        return {level.id for level in (step, *enclosing_steps(step, self.steps)) if level.spec.has("done_if")}

    def is_done_once_a_period(self, step: Step) -> bool:
        """Tells whether a step is behind a `done_if` in a workflow with a `period`."""
        return self.spec.has("period") and bool(self.steps_with_done_if(step))

    @property
    def can_be_overdue(self) -> bool:
        """Tells whether it has an input whose absence skips work at first, and fails it later in a `period`."""

        def gives_up_quietly(step: Step) -> bool:
            return "skip" in (step.spec.if_timed_out, *(wait.if_timed_out for wait in step.spec.waits_for))

        steps = self.steps.values()
        return any(
            step.spec.requires or (gives_up_quietly(step) and self.is_done_once_a_period(step)) for step in steps
        )

    @property
    def has_own_jinja_syntax(self) -> bool:
        """Tells whether it may have delimiters or extensions of its own, so that a build cannot parse its Jinja."""
        return "jinja_environment_kwargs" in (self.spec.with_ or ())

    def defined_with(self, argument: str) -> list[str] | None:
        """Returns the names of the macros or filters that this DAG argument defines.

        It returns None if a `$ref` or an `$object` gives them, since any name may then be among them.
        """
        given = (self.spec.with_ or {}).get(argument, {})
        return list(given) if isinstance(given, dict) else None

    def may_be_unread(self, task_id: str) -> bool:
        """Tells whether the id may be that of a task that could not be read."""
        return is_within(task_id, self.unread)

    def entries(self, mark: Holds) -> Sequence[tuple[Step | None, Entry]]:
        """Returns every key with this mark, and the step that it is in. The workflow's own keys are in none."""
        return self._entries_by_mark.get(mark, ())

    def operator_refs(self) -> list[Ref]:
        """Returns what each `operator` and `sensor` names."""
        named = (getattr(entry.holder, entry.key) for _, entry in self.entries(Holds.OPERATOR))
        return [ref for ref in named if isinstance(ref, Ref)]

    @cached_property
    def _entries_by_mark(self) -> dict[Holds, list[tuple[Step | None, Entry]]]:
        placed: list[tuple[Step | None, Entry]] = [(None, entry) for entry in entries_in_model(self.spec)]
        placed += [(step, entry) for step in self.steps.values() for entry in step.entries]
        by_mark: dict[Holds, list[tuple[Step | None, Entry]]] = {}
        for step, entry in placed:
            for mark in entry.marks:
                by_mark.setdefault(mark, []).append((step, entry))
        return by_mark


def enclosing_steps(step: Step, steps: Mapping[str, Step]) -> Iterator[Step]:
    """Yields the groups and branches around a step, the nearest first."""
    while step.parent:
        step = steps[step.parent]
        yield step


def scopes_of(step: Step, steps: Mapping[str, Step]) -> list[str]:
    """Returns the id prefixes under which the names that a step uses are looked for, the nearest first."""
    return [*(f"{group.id}." for group in enclosing_steps(step, steps) if not group.spec.for_each), ""]


def meanings_of(name: str, step: Step, steps: Mapping[str, Step]) -> list[str]:
    """Returns the ids that a name in this step could stand for, the nearest first. After a `/` there is only one."""
    return [name[1:]] if name.startswith("/") else [prefix + name for prefix in scopes_of(step, steps)]


def where_it_is_set(setting: str, step: Step, workflow: Workflow) -> Node:
    """Returns where a setting that applies to a step is written: on the step, or in the nearest `defaults`."""
    defaults = [*(group.spec.defaults for group in enclosing_steps(step, workflow.steps)), workflow.spec.defaults]
    return next(holder for holder in (step.spec, *defaults) if holder and holder.has(setting)).where.at(setting)


def is_within(task_id: str, ids: Container[str]) -> bool:
    """Tells whether the task is one of `ids` or is inside one. The empty id stands for the whole workflow."""
    parts = task_id.split(".")
    return any(".".join(parts[:depth]) in ids for depth in range(len(parts) + 1))


@dataclass(frozen=True)
class ExternalDag:
    """Stands for a DAG that dagspec does not build, as the project's settings describe it."""

    id: str
    spec: External
    timing: Timing


@dataclass(frozen=True)
class Project:
    """Holds all the workflows, external DAGs, settings and Python of one specs folder."""

    settings: ProjectSettings
    target: Target
    workflows: Mapping[str, Workflow]
    external: Mapping[str, ExternalDag]
    # The ids of the workflows that `enabled` leaves out.
    disabled: Collection[str]
    # The user's Python that goes into the output, by its path there.
    code: Mapping[str, bytes]
    catalog: Catalog
    # False if a file could not be read: an unknown DAG may then be in that file.
    is_complete: bool

    def dag(self, dag_id: str) -> Workflow | ExternalDag | None:
        return self.workflows.get(dag_id) or self.external.get(dag_id)
