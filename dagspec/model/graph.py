"""Defines the lowered form: Airflow's own tasks and edges, each with the YAML that it came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from dagspec.language.source.node import Node
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Arguments, Call, Symbol, Value
from dagspec.model.ids import Role
from dagspec.support.ordering import reachable

# In an expanded group, Airflow applies these rules to all items together, or before there are any. So a task there gets
# a rule that only waits, and applies its true one when it runs.
_WAITING_RULES = {
    TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS: TriggerRule.NONE_FAILED,
    TriggerRule.ONE_SUCCESS: TriggerRule.ALL_DONE,
    TriggerRule.ONE_FAILED: TriggerRule.ALL_DONE,
    TriggerRule.ONE_DONE: TriggerRule.ALL_DONE,
    TriggerRule.ALL_DONE_MIN_ONE_SUCCESS: TriggerRule.ALL_DONE,
}


class AnswerKey(Enum):
    """Names what a task found or did. `compiler/scenarios/parts.py` has the words for each."""

    SUCCEEDS = auto()
    FAILS = auto()
    SKIPS_ITSELF = auto()
    HANGS = auto()

    DONE_ALREADY = auto()
    NOT_DONE = auto()
    TAKES_ARM = auto()
    PRESENT = auto()
    ABSENT = auto()
    FETCHABLE = auto()
    NOT_FETCHABLE = auto()
    WAIT_SKIPS = auto()


class Answer(NamedTuple):
    """Describes one way in which a task that runs can end."""

    key: AnswerKey
    # For a task that branches: the one child that it follows. It skips its others.
    follows: str | None = None
    # Whether the task itself ends as skipped.
    skips: bool = False
    # The arm of the `if` or `switch`, as the spec names it.
    arm: str = ""


# Any task may give these, whatever it is known to answer.
SUCCEEDS = Answer(AnswerKey.SUCCEEDS)
FAILS = Answer(AnswerKey.FAILS)
SKIPS = Answer(AnswerKey.SKIPS_ITSELF, skips=True)
HANGS = Answer(AnswerKey.HANGS)


class Behaviour(NamedTuple):
    """Says what a task can do when it runs, as far as the outcome checker cares."""

    can_fail: bool = True
    # The known ways to end, with the usual one first. It is empty for a task that simply succeeds.
    answers: tuple[Answer, ...] = ()
    # The author's code can always skip itself, whatever is known about it.
    may_skip: bool = False
    failure_allowed: bool = False
    # Set if the author's `operator` skips tasks itself, and if those may be more than its direct children.
    skips_others: bool = False
    skips_all_below: bool = False
    # Set if it may skip tasks in ways that the build does not follow: an `operator` in no catalog, or that of a fetch.
    may_skip_others: bool = False
    # Airflow holds it back until it has succeeded or been skipped in the previous run.
    depends_on_past: bool = False


class Task(NamedTuple):
    """Describes one Airflow task, the author's or a generated one, for emitting it and for reasoning about it."""

    id: str
    # The operator class. A `Call` here looks the class up when the DAG is parsed.
    operator: Symbol | Call
    arguments: Arguments
    upstream: tuple[str, ...]
    origin: Node
    behaviour: Behaviour
    # The id of the step that it belongs to. Sensors, markers and the run's end belong to none.
    step: str = ""
    role: Role = Role.WORK
    # What it plays that role for: a requirement, an arm or a setup; a wait's target; or the DAG that a marker leads to.
    subject: str = ""
    # The command, statement, function or check that it runs, to show to a reader.
    program: Value = None
    # For a task whose id is too long to read: names for its variable in the DAG file, the briefest first.
    labels: tuple[str, ...] = ()
    # The id of the `TaskGroup` that it is in.
    group: str = ""
    trigger_rule: TriggerRule = TriggerRule.ALL_SUCCESS
    comment: str = ""
    # The lists that it is expanded over. Those of an expanded group are on its `ITEM` task.
    expand: Arguments | None = None
    # Set if the one list in `expand` holds mappings of arguments.
    expands_kwargs: bool = False
    setups: tuple[str, ...] = ()
    # Airflow's `all_success` skips a task at the first skipped parent. With this, it waits for all parents to finish.
    waits_for_all: bool = False
    # Set if it has `waits_for_all` and an operator that does not know of that, and so needs a guard to skip itself.
    has_guard: bool = False
    # The id of the expanded group in which it runs once for each item, if it is inside one.
    per_item: str = ""
    # Set if it stands for all the tasks of a `TaskGroup` that the author's Python makes.
    is_foreign_group: bool = False
    # Set for a helper that the DAG does without. It only shows a scenario how a group would end.
    is_left_out: bool = False

    @property
    def written_trigger_rule(self) -> TriggerRule:
        """Returns the trigger rule that is written in the DAG file.

        A task with `waits_for_all` gets one that lets it start after a skip. It looks for a skipped parent when it
        runs.
        """
        rule = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS if self.waits_for_all else self.trigger_rule
        return _WAITING_RULES.get(rule, rule) if self.per_item else rule

    def is_many_to(self, child: Task) -> bool:
        """Tells whether one instance of the child comes after several of this task, which may end in different ways."""
        return self.per_item != child.per_item if self.per_item else bool(self.expand)

    @property
    def chooses_an_arm(self) -> bool:
        return any(answer.follows for answer in self.behaviour.answers)


# A DAG's tasks by id, each after its parents.
Tasks = Mapping[str, Task]


class Group(NamedTuple):
    """Describes one Airflow `TaskGroup`. `parent` is the id of the group around it, if there is one."""

    id: str
    parent: str
    arguments: Arguments
    origin: Node
    is_expanded: bool = False


@dataclass(frozen=True)
class Dag:
    """Holds one lowered workflow, ready to be checked and emitted.

    `tasks` are in dependency order, and each of `groups` follows the one that holds it.
    """

    id: str
    spec_file: str
    origin: Node
    constructor: Symbol
    arguments: Arguments
    tasks: Tasks
    groups: Mapping[str, Group]
    # The helper tasks that it can do without, with the parents that they would have.
    left_out: Tasks = field(default_factory=dict)
    uses_project_code: bool = False

    @property
    def with_all_ends(self) -> Dag:
        """Gives the DAG with the helpers that were left out as further leaves, to see how each group would end."""
        return self._with_left_out if self.left_out else self

    @cached_property
    def _with_left_out(self) -> Dag:
        return replace(self, tasks={**self.tasks, **self.left_out}, left_out={})

    @cached_property
    def item_tasks(self) -> dict[str, Task]:
        """Returns the task with which each item of an expanded group begins, by the group's id."""
        return {task.per_item: task for task in self.tasks.values() if task.role is Role.ITEM}

    @cached_property
    def downstream(self) -> dict[str, list[str]]:
        return children_of(self.tasks)

    def first_work_behind(self, task: Task) -> Task | None:
        """Returns a task of the author's, other than a teardown, that follows this one if it is generated."""
        if task.role is Role.WORK:
            return None

        def past_generated(task_id: str) -> list[str]:
            return [] if self.tasks[task_id].role is Role.WORK else self.downstream[task_id]

        behind = (self.tasks[task_id] for task_id in reachable([task.id], past_generated))
        return next((follower for follower in behind if follower.role is Role.WORK and not follower.setups), None)


def children_of(tasks: Tasks) -> dict[str, list[str]]:
    """Returns the ids of each task's direct downstream tasks."""
    children: dict[str, list[str]] = {task_id: [] for task_id in tasks}
    for task in tasks.values():
        for parent in task.upstream:
            children[parent].append(task.id)
    return children
