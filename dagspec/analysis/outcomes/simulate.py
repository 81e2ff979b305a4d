"""Works out how a run ends in one situation, over every order in which its tasks can finish."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from dagspec.analysis.outcomes.teardowns import deciding_tasks, setups_around
from dagspec.language.spec.trigger_rules import FAILED, FAILURES, SKIPPED, SUCCESS, UPSTREAM_FAILED, TriggerRule
from dagspec.model.graph import FAILS, HANGS, SKIPS, SUCCEEDS, Answer, Dag, Task, Tasks
from dagspec.model.ids import Role

UNFINISHED = "unfinished"
_RUNS = "runs"

# What tasks do if they run. For an expanded task, or one in an expanded group, it may be a list with what each instance
# does. A task that is not named gives its usual answer.
Situation = Mapping[str, Answer | list[Answer]]
# The states that some tasks, or the members of an expanded task, show at the same time.
_Mix = frozenset[str]


class Outcome(NamedTuple):
    """Says which tasks run in one situation, how they can end, and whether the run can be green or red.

    A task has several possible states where a skip and a failure race to reach it, or where its members differ.
    One in an expanded group is also there for each item, under its `instance_id`.
    """

    states: dict[str, frozenset[str]]
    can_be_green: bool
    can_be_red: bool
    # For each task that runs in some order, whether it runs in all.
    running: dict[str, bool]

    def started(self, task_id: str) -> bool:
        """Tells whether the task runs in at least one order of finishing."""
        return task_id in self.running

    def surely_started(self, task_id: str) -> bool:
        """Tells whether the task runs in every order of finishing."""
        return self.running.get(task_id, False)


def instance_id(task_id: str, index: int) -> str:
    return f"{task_id}[{index}]"


def usual_answer(task: Task) -> Answer:
    """Returns what a task does in a situation that does not name it."""
    return next(iter(task.behaviour.answers), SUCCEEDS)


def simulate(dag: Dag, situation: Situation) -> Outcome:
    """Returns the outcome of a run in which the tasks give the answers that the situation names."""
    if not dag.item_tasks:
        return _simulate(dag.tasks, situation)
    tasks, answers, copies_by_task = _unrolled(dag, situation)
    outcome = _simulate(tasks, answers)
    for task_id, copies in copies_by_task.items():
        for index, copy in enumerate(copies):
            outcome.states[instance_id(task_id, index)] = outcome.states[copy]
            if outcome.started(copy):
                outcome.running[instance_id(task_id, index)] = outcome.running[copy]
        outcome.states[task_id] = frozenset().union(*(outcome.states[copy] for copy in copies))
        if any(map(outcome.started, copies)):
            outcome.running[task_id] = any(map(outcome.surely_started, copies))
    return outcome


def _unrolled(dag: Dag, situation: Situation) -> tuple[Tasks, Situation, dict[str, list[str]]]:
    """Copies the tasks of expanded groups for each item. Returns all tasks, their answers, and each task's copies.

    The list that the situation has for a group's `ITEM` task says how many items there are. Without one there is one.
    Items for which everything does the same share one copy of the tasks.
    """
    tasks: dict[str, Task] = {}
    answers = dict(situation)
    copies: dict[str, list[str]] = {}
    alike = {group: _first_alike(item, dag, situation) for group, item in dag.item_tasks.items()}
    for task in dag.tasks.values():
        if not task.per_item:
            upstream = [copy for parent in task.upstream for copy in copies.get(parent, [parent])]
            tasks[task.id] = task._replace(upstream=tuple(dict.fromkeys(upstream)))
            continue
        copies[task.id] = [instance_id(task.id, index) for index in alike[task.per_item]]
        for index in dict.fromkeys(alike[task.per_item]):
            copy = instance_id(task.id, index)
            upstream = [parent if task.role is Role.ITEM else copies[parent][index] for parent in task.upstream]
            tasks[copy] = task._replace(id=copy, upstream=tuple(upstream), expand=None)
            answers[copy] = _answer_for(task, index, situation)
    return tasks, answers, copies


def _first_alike(item: Task, dag: Dag, situation: Situation) -> list[int]:
    """Returns for each item of a group the index of the first one for which every task does the same."""
    items = situation.get(item.id)
    # Where there are no items, Airflow has one instance of each task, which is skipped.
    count = max(1, len(items)) if isinstance(items, list) else 1
    of_group = (does for task_id, does in situation.items() if dag.tasks[task_id].per_item == item.per_item)
    lists = [does for does in of_group if isinstance(does, list)]
    first: dict[tuple[tuple[Answer, ...], ...], int] = {}
    return [first.setdefault(tuple(tuple(does[index : index + 1]) for does in lists), index) for index in range(count)]


def _answer_for(task: Task, index: int, situation: Situation) -> Answer:
    usual = usual_answer(task)
    given = situation.get(task.id, usual)
    if isinstance(given, list):
        given = given[index] if index < len(given) else SKIPS if task.role is Role.ITEM else usual
    return given._replace(follows=instance_id(given.follows, index)) if given.follows else given


def _simulate(tasks: Tasks, situation: Situation) -> Outcome:
    possible: dict[str, set[_Mix]] = {}
    running: dict[str, bool] = {}
    around = setups_around(tasks)

    def answers_of(task: Task) -> list[Answer]:
        given = situation.get(task.id, usual_answer(task))
        return given if isinstance(given, list) else [given]

    for task in tasks.values():
        endings = set(_endings(task, possible))
        if setups := around.get(task.id):
            held = task._replace(upstream=tuple(setups), trigger_rule=TriggerRule.ALL_SUCCESS, waits_for_all=False)
            by_setups = set(_endings(held, possible))
            endings = {ending for pair in product(endings, by_setups) for ending in _by_rule_and_setups(*pair)}
        for parent in task.upstream:
            is_passed_over = any(answer.follows not in {None, task.id} for answer in answers_of(tasks[parent]))
            if is_passed_over and frozenset([SUCCESS]) in possible[parent]:
                endings = {SKIPPED if ending == _RUNS else ending for ending in endings}
        states_if_it_runs = frozenset(map(_state_after, answers_of(task) or [SKIPS]))
        possible[task.id] = {states_if_it_runs if ending == _RUNS else frozenset([ending]) for ending in endings}
        if _RUNS in endings:
            running[task.id] = len(endings) == 1

    states = {task_id: frozenset().union(*mixes) for task_id, mixes in possible.items()}
    if any(UNFINISHED in task_states for task_states in states.values()):
        return Outcome(states, can_be_green=False, can_be_red=False, running=running)
    leaves = [possible[leaf] for leaf in deciding_tasks(tasks)]
    can_be_green = all(any(FAILURES.isdisjoint(mix) for mix in leaf) for leaf in leaves)
    can_be_red = any(mix & FAILURES for leaf in leaves for mix in leaf)
    return Outcome(states, can_be_green=can_be_green, can_be_red=can_be_red, running=running)


def _state_after(answer: Answer) -> str:
    if answer is FAILS:
        return FAILED
    if answer is HANGS:
        return UNFINISHED
    return SKIPPED if answer.skips else SUCCESS


def _by_rule_and_setups(by_rule: str, by_setups: str) -> set[str]:
    """Returns the endings that a task can have, given what its trigger rule says and what its setups say.

    It runs only if both let it. Otherwise either may be the one that ends it.
    """
    endings = {by_rule, by_setups}
    return (endings - {_RUNS, UNFINISHED}) or {UNFINISHED if UNFINISHED in endings else _RUNS}


def _endings(task: Task, possible: Mapping[str, set[_Mix]]) -> Iterator[str]:
    """Yields each state that the task's trigger rule can give it, and `_RUNS` if the rule can let it run."""
    others = set(task.upstream).difference(task.setups)
    for of_setups, of_others in product(_mixes(task.setups, possible), _mixes(others, possible)):
        mix = of_setups | of_others
        if (
            UNFINISHED in mix
            and task.trigger_rule != TriggerRule.ALWAYS
            and mix.isdisjoint(task.written_trigger_rule.meaning.decided_by)
        ):
            yield UNFINISHED
            continue
        rule = task.trigger_rule
        ended = (of_setups if rule is TriggerRule.ALL_DONE_SETUP_SUCCESS else mix) - {UNFINISHED}
        if not mix or rule.runs_after(*ended):
            yield _RUNS
        else:
            yield UPSTREAM_FAILED if rule.is_blocked_after(*ended) else SKIPPED
        if task.written_trigger_rule == TriggerRule.ALL_SUCCESS and SKIPPED in mix:
            yield SKIPPED


def _mixes(task_ids: Iterable[str], possible: Mapping[str, set[_Mix]]) -> set[_Mix]:
    """Returns the sets of states that the tasks can show together.

    No trigger rule counts how many parents are in a state, so sets are enough, and there are at most 32.
    """
    mixes: set[_Mix] = {frozenset()}
    for task_id in task_ids:
        mixes = {mix | more for mix in mixes for more in possible[task_id]}
    return mixes
