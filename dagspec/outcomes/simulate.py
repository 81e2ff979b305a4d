"""How a run ends in one situation, over every order in which its tasks can finish."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from dagspec.graph import ALL_SUCCESS, Answer, Dag, Task
from dagspec.outcomes.rules import Booleans, Concrete, deciding_tasks, setups_around, verdict

SUCCESS, SKIPPED, FAILED, UPSTREAM_FAILED = "success", "skipped", "failed", "upstream_failed"
FAILS = Answer("fails")
_STATES = {
    SUCCESS: Concrete(True, False, False, False),
    SKIPPED: Concrete(False, True, False, False),
    FAILED: Concrete(False, False, True, True),
    UPSTREAM_FAILED: Concrete(False, False, False, True),
}

# What tasks do if they run. One that is not named gives its usual answer.
Situation = Mapping[str, Answer]


class Outcome(NamedTuple):
    """A task has several possible states where a skip and a failure race to reach it."""

    states: dict[str, frozenset[str]]
    can_be_green: bool
    can_be_red: bool
    running: set[str]

    def started(self, task_id: str) -> bool:
        return task_id in self.running


def simulate(dag: Dag, situation: Situation) -> Outcome:
    states: dict[str, frozenset[str]] = {}
    running: set[str] = set()
    around = setups_around(dag)

    def answer_of(task: Task) -> Answer:
        return situation.get(task.id) or next(iter(task.behaviour.answers), Answer("succeeds"))

    for task in dag.tasks.values():
        answer = answer_of(task)
        own = FAILED if answer is FAILS else SKIPPED if answer.skips else SUCCESS
        ends = set(_endings(task.rule, task.upstream, task.setups, states))
        if setups := around.get(task.id):
            by_setups = set(_endings(ALL_SUCCESS, tuple(setups), (), states))
            # It runs only if both let it, and either may be the one that ends it otherwise.
            ends = ((by_setups | ends) - {None}) | (by_setups & ends)
        for parent in task.upstream:
            if SUCCESS in states[parent] and answer_of(dag.tasks[parent]).follows not in {None, task.id}:
                ends = {SKIPPED if end is None else end for end in ends}
        states[task.id] = frozenset(end or own for end in ends)
        running |= {task.id} if None in ends else set()
    leaves = [states[leaf] for leaf in deciding_tasks(dag)]
    bad = {FAILED, UPSTREAM_FAILED}
    return Outcome(states, all(leaf - bad for leaf in leaves), any(leaf & bad for leaf in leaves), running)


def _endings(
    rule: str, upstream: tuple[str, ...], setups: tuple[str, ...], states: Mapping[str, frozenset[str]]
) -> Iterator[str | None]:
    """The states that the rule can give its task, with None for "it runs"."""
    for own_setups, others in product(_mixes(setups, states), _mixes(set(upstream) - set(setups), states)):
        parents = [_STATES[state] for state in own_setups | others]
        decided = verdict(rule, parents, [_STATES[state] for state in own_setups], Booleans())
        yield None if decided.runs else UPSTREAM_FAILED if decided.blocked else SKIPPED
        if rule == ALL_SUCCESS and SKIPPED in own_setups | others:
            yield SKIPPED


def _mixes(tasks: tuple[str, ...] | set[str], states: Mapping[str, frozenset[str]]) -> set[frozenset[str]]:
    """Which states the tasks can show between them. No rule counts, so there are at most sixteen mixes."""
    mixes: set[frozenset[str]] = {frozenset()}
    for task_id in tasks:
        mixes = {mix | {state} for mix in mixes for state in states[task_id]}
    return mixes
