"""The lowered form: Airflow's own tasks and edges, each remembering the YAML that it came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dagspec.source.node import Node
from dagspec.values import Arguments, Call, Symbol

ALL_SUCCESS = "all_success"
NONE_FAILED = "none_failed"
JOIN = "none_failed_min_one_success"
TEARDOWN = "all_done_setup_success"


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


class Task(NamedTuple):
    id: str
    # A call stands for a class that is imported when the DAG is parsed.
    operator: Symbol | Call
    arguments: Arguments
    upstream: tuple[str, ...]
    origin: Node
    behaviour: Behaviour
    # The id of the step that it belongs to, and its part in that: "" for the author's own task.
    step: str = ""
    role: str = ""
    group: str = ""
    rule: str = ALL_SUCCESS
    comment: str = ""
    expand: Arguments | None = None
    setups: tuple[str, ...] = ()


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
    tasks: Mapping[str, Task]
    groups: Mapping[str, Group]
    uses_user_code: bool = False

    @cached_property
    def downstream(self) -> dict[str, list[str]]:
        following: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        for task in self.tasks.values():
            for other in task.upstream:
                following[other].append(task.id)
        return following
