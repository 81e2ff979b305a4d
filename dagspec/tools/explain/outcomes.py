"""Makes the table of outcomes: the usual run, and then one row for each thing that can go otherwise."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from itertools import islice, zip_longest

from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.analysis.outcomes.simulate import simulate
from dagspec.diagnostics import listing
from dagspec.model.graph import FAILS, SUCCEEDS, Answer, AnswerKey, Dag, Task
from dagspec.model.ids import Role
from dagspec.support.ordering import reachable

_MOST_ROWS = 100
_COLUMN = 48
_CHECKS = (Role.DONE_IF, Role.IF, Role.SWITCH, Role.REQUIRES, Role.FETCHABLE)
_WORDS = {
    AnswerKey.SKIPS_ITSELF: "{task} skips itself",
    AnswerKey.DONE_ALREADY: "{step} is done already",
    AnswerKey.NOT_DONE: "{step} is not done yet",
    AnswerKey.TAKES_ARM: "{step} takes '{arm}'",
    AnswerKey.PRESENT: "{subject} is there",
    AnswerKey.ABSENT: "{subject} is absent",
    AnswerKey.FETCHABLE: "{subject} can be fetched",
    AnswerKey.NOT_FETCHABLE: "{subject} cannot be fetched",
    AnswerKey.WAIT_SKIPS: "the wait for {subject} skips",
}


def outcome_rows(dag: Dag) -> Iterator[tuple[str, str, str]]:
    """Yields each situation in words, the author's tasks and fetches that run in it, and the run's colour."""
    for situation in _situations(dag):
        outcome = simulate(dag, situation)
        events = [_event(dag.tasks[task], answer) for task, answer in situation.items() if outcome.started(task)]
        ran = [
            task.id for task in dag.tasks.values() if task.role in {Role.WORK, Role.FETCH} and outcome.started(task.id)
        ]
        if outcome.can_be_green and outcome.can_be_red:
            colour = "green or red"
        elif outcome.can_be_red:
            colour = "red"
        else:
            colour = "green"
        yield ", ".join(events) or _usual(dag, outcome.started), listing(ran) or "nothing", colour


def _usual(dag: Dag, started: Callable[[str], bool]) -> str:
    """Says in words that every task gives its usual answer."""
    asking = [task for task in dag.tasks.values() if started(task.id) and task.behaviour.answers]
    usual = [_event(task, task.behaviour.answers[0]) for task in asking if task.behaviour.answers[0] is not SUCCEEDS]
    return f"as usual: {listing(usual)}" if usual else "all goes well"


def _situations(dag: Dag) -> Iterator[dict[str, Answer]]:
    """Yields the usual situation, then one for each unusual answer, and then one for each task that can fail."""
    possible = Possibilities(dag)
    yield {}
    for task in dag.tasks.values():
        for answer in task.behaviour.answers[1:]:
            yield _leading_to(task, dag, possible) | {task.id: answer}
    for task in dag.tasks.values():
        if task.behaviour.can_fail:
            yield _leading_to(task, dag, possible) | {task.id: FAILS}


def _leading_to(task: Task, dag: Dag, possible: Possibilities) -> dict[str, Answer]:
    """Returns the answers that other tasks have to give for this one to run, in the order of the DAG's tasks."""
    answers = {}
    for task_id, answer in possible.situation_that_runs(task.id).items():
        answers[_culprit(task_id, dag) if answer is FAILS else task_id] = answer
    return {task_id: answers[task_id] for task_id in dag.tasks if task_id in answers}


def _culprit(task_id: str, dag: Dag) -> str:
    """Returns the nearest task that can fail, at or above this one. A placeholder only passes a failure on."""
    above = reachable([task_id], lambda candidate: dag.tasks[candidate].upstream)
    return next((candidate for candidate in above if dag.tasks[candidate].behaviour.can_fail), task_id)


def _event(task: Task, answer: Answer) -> str:
    """Says in words that the task gives this answer."""
    if answer is not FAILS:
        return _WORDS[answer.key].format(task=task.id, step=task.step, subject=task.subject, arm=answer.arm)
    if task.role is Role.WAIT:
        return f"the wait for {task.subject} fails"
    if task.role is Role.FETCHED:
        return f"{task.subject} is still absent after its fetch"
    return f"{task.id} hits an error" if task.role in _CHECKS else f"{task.id} fails"


def outcome_table(dag: Dag) -> Iterator[str]:
    """Yields the lines of the table, with long cells wrapped."""
    rows = list(islice(outcome_rows(dag), _MOST_ROWS + 1))
    table = [("situation", "what runs", "the run is"), *rows[:_MOST_ROWS]]
    widths = [min(_COLUMN, max(len(row[column]) for row in table)) for column in range(2)]
    for situation, ran, colour in table:
        cells = [
            textwrap.wrap(text, _COLUMN, subsequent_indent="  ", break_long_words=False) for text in (situation, ran)
        ]
        for left, middle, right in zip_longest(*cells, [colour], fillvalue=""):
            yield f"  {left:{widths[0]}}  {middle:{widths[1]}}  {right}".rstrip()
    if len(rows) > _MOST_ROWS:
        yield f"  (only the first {_MOST_ROWS} situations are shown)"
