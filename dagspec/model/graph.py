"""The lowered form: Airflow's own tasks and edges, each remembering the YAML that it came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dagspec.language.source.node import Node
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Arguments, Call, Symbol
from dagspec.model.ids import Role

# Under these rules, one failed parent is enough to make a task upstream_failed.
PASS_FAILURE_ON = (TriggerRule.ALL_SUCCESS, TriggerRule.NONE_FAILED, TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)


class Answer(NamedTuple):
    """One way for a task to end without failing. A branch `follows` one child and skips its others."""

    text: str
    follows: str | None = None
    skips: bool = False


class Behaviour(NamedTuple):
    """What a task can do when it runs, as far as the outcome checker cares."""

    can_fail: bool = True
    # The known ways to end, the usual one first; none if it simply succeeds.
    answers: tuple[Answer, ...] = ()
    # The author's code can always skip itself, whatever is known about it.
    may_skip: bool = False
    failure_allowed: bool = False
    # A branch or short-circuit operator of the author's own.
    skips_others: bool = False
    # One of those, or an operator that is not Airflow's own and so could be one whatever its name.
    may_pick_children: bool = False


class Task(NamedTuple):
    id: str
    # A call stands for a class that is imported when the DAG is parsed.
    operator: Symbol | Call
    arguments: Arguments
    upstream: tuple[str, ...]
    origin: Node
    behaviour: Behaviour
    # The id of the step that it belongs to. Sensors, markers and the run's end belong to none.
    step: str = ""
    role: Role = Role.OWN
    group: str = ""
    trigger_rule: TriggerRule = TriggerRule.ALL_SUCCESS
    comment: str = ""
    expand: Arguments | None = None
    setups: tuple[str, ...] = ()
    # Airflow's `all_success` skips a task at the first skipped parent. With this, it does so only once all are over.
    waits_for_all: bool = False

    @property
    def written_trigger_rule(self) -> TriggerRule:
        """The trigger rule in the DAG file. A task that waits for all looks for a skipped parent when it runs."""
        return TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS if self.waits_for_all else self.trigger_rule

    @property
    def chooses_an_arm(self) -> bool:
        return any(answer.follows for answer in self.behaviour.answers)


# A DAG's tasks by id, each after its parents.
Tasks = Mapping[str, Task]


class Group(NamedTuple):
    id: str
    arguments: Arguments
    origin: Node


@dataclass(frozen=True)
class Dag:
    """`tasks` are in dependency order, and each of `groups` follows the one that holds it."""

    id: str
    spec_file: str
    origin: Node
    constructor: Symbol
    arguments: Arguments
    tasks: Tasks
    groups: Mapping[str, Group]
    uses_user_code: bool = False

    @cached_property
    def downstream(self) -> dict[str, list[str]]:
        return children_of(self.tasks)


def children_of(tasks: Tasks) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {task_id: [] for task_id in tasks}
    for task in tasks.values():
        for parent in task.upstream:
            children[parent].append(task.id)
    return children
