"""Makes the table of outcomes: the usual run, and then one row for each thing that can go differently.

A row uses the words of a test's `given` and `expect`, so that it can be copied into one.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.compiler.scenarios.parts import Parts
from dagspec.compiler.scenarios.play import PlayedRun
from dagspec.diagnostics import listing
from dagspec.model.graph import FAILS, Answer, Dag, Task
from dagspec.model.ids import Role
from dagspec.runtime.runs import Run
from dagspec.support.ordering import reachable

_MOST_ROWS = 100
_MOST_NAMES = 4
_WIDEST_COLUMN = 60


def outcome_table(parts: Parts, run: Run | None) -> Iterator[str]:
    """Yields the lines of the table, for this run or else for an ordinary one."""
    rows = list(islice(_rows(parts, run), _MOST_ROWS + 1))
    table = [("given", "run", "the other tasks"), *dict.fromkeys(rows[:_MOST_ROWS])]
    width = min(_WIDEST_COLUMN, max(len(given) for given, _, _ in table))
    for given, state, tasks in table:
        yield f"  {given:{width}}  {state:7}  {tasks}".rstrip()
    if len(rows) > _MOST_ROWS:
        yield f"  (only the first {_MOST_ROWS} situations are shown)"


def _rows(parts: Parts, run: Run | None) -> Iterator[tuple[str, str, str]]:
    """Yields what is given, the run's state, and the states of the author's tasks and fetches where they differ."""
    names = {task_id: part.name for task_id, part in parts.by_task.items() if part.task.role in {Role.WORK, Role.FETCH}}
    # Each row shows only what differs from a run in which every task succeeds and nothing has to be fetched.
    usual = {
        name: "success" if parts.dag.tasks[task_id].role is Role.WORK else "skipped" for task_id, name in names.items()
    }
    for varied, situation in _situations(parts):
        played = PlayedRun(parts, situation, run)
        # The task may be out of reach, as when a wait before it has no run to wait for on this date.
        if varied and not played.is_reached(varied):
            continue
        # A test must give each choice that it reaches, and nothing that it does not reach.
        given = {task.id: task.behaviour.answers[0] for task in played.choosers()} | situation
        if any(played.is_reached(task_id) and played.impossible(task_id) for task_id in situation):
            continue
        events = [
            f"{part.name}: {part.word_for(given[task_id])}"
            for task_id, part in parts.by_task.items()
            if task_id in given and played.is_reached(task_id)
        ]
        states = {name: max(played.states_of(name)) for name in names.values()}
        differing: dict[str, list[str]] = {}
        for task_id, name in names.items():
            is_a_fetch_not_reached = parts.dag.tasks[task_id].role is Role.FETCH and not played.is_reached(task_id)
            if states[name] != usual[name] and task_id not in situation and not is_a_fetch_not_reached:
                differing.setdefault(states[name], []).append(name)
        tasks = "; ".join(f"{state}: {listing(some, most=_MOST_NAMES)}" for state, some in differing.items())
        as_usual = "are not affected" if varied else "all succeed"
        yield ", ".join(events) or "all goes well", played.state, tasks or as_usual


def _situations(parts: Parts) -> Iterator[tuple[str | None, dict[str, Answer]]]:
    """Yields the usual situation, then one for each unusual answer, and then one for each part that can fail.

    Each comes with the id of the task that it varies.
    """
    dag = parts.dag
    possible = Possibilities(dag)
    tasks = [task for task in dag.tasks.values() if task.id in parts.by_task]
    yield None, {}
    for task in tasks:
        for answer in task.behaviour.answers[1:]:
            yield task.id, _leading_to(task, dag, possible) | {task.id: answer}
    for task in tasks:
        if task.behaviour.can_fail:
            yield task.id, _leading_to(task, dag, possible) | {task.id: FAILS}


def _leading_to(task: Task, dag: Dag, possible: Possibilities) -> dict[str, Answer]:
    """Returns the answers that other tasks have to give for this one to run, in the order of the DAG's tasks."""
    answers = {}
    for task_id, answer in possible.situation_that_runs(task.id).items():
        answers[_culprit(task_id, dag) if answer is FAILS else task_id] = answer
    return {task_id: answers[task_id] for task_id in dag.tasks if task_id in answers}


def _culprit(task_id: str, dag: Dag) -> str:
    """Returns the nearest task that can fail, at or above this one. An empty task only passes a failure on."""
    above = reachable([task_id], lambda candidate: dag.tasks[candidate].upstream)
    return next((candidate for candidate in above if dag.tasks[candidate].behaviour.can_fail), task_id)
