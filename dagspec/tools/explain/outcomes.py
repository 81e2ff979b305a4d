"""The table of outcomes: the usual run, and then one row for each thing that can go otherwise."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from itertools import islice, zip_longest

from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.analysis.outcomes.simulate import FAILS, simulate
from dagspec.diagnostics import listing
from dagspec.model.graph import Answer, Dag, Task
from dagspec.model.ids import Role
from dagspec.support.ordering import reachable

_MOST_ROWS = 100
_COLUMN = 48


def outcome_rows(dag: Dag) -> Iterator[tuple[str, str, str]]:
    """Each situation in words, the author's tasks and fetches that run in it, and the run's colour."""
    for situation in _situations(dag):
        outcome = simulate(dag, situation)
        events = [_event(dag.tasks[task], answer) for task, answer in situation.items() if outcome.started(task)]
        ran = [
            task.id for task in dag.tasks.values() if task.role in {Role.OWN, Role.FETCH} and outcome.started(task.id)
        ]
        colour = (
            "green or red" if outcome.can_be_green and outcome.can_be_red else "red" if outcome.can_be_red else "green"
        )
        yield ", ".join(events) or _usual(dag, outcome.started), listing(ran) or "nothing", colour


def _usual(dag: Dag, started: Callable[[str], bool]) -> str:
    answers = (task.behaviour.answers for task in dag.tasks.values() if started(task.id))
    usual = [some[0].text for some in answers if some and some[0].text != "succeeds"]
    return f"as usual: {listing(usual)}" if usual else "all goes well"


def _situations(dag: Dag) -> Iterator[dict[str, Answer]]:
    possible = Possibilities(dag)
    yield {}
    for fails in (False, True):
        for task in dag.tasks.values():
            for answer in [FAILS] * task.behaviour.can_fail if fails else task.behaviour.answers[1:]:
                needed = possible.situation_that_runs(task.id).items()
                before = {_culprit(one, dag) if what is FAILS else one: what for one, what in needed}
                yield {one: before[one] for one in dag.tasks if one in before} | {task.id: answer}


def _culprit(task_id: str, dag: Dag) -> str:
    """A placeholder cannot fail, but passes on the failure of a task above it."""
    above = reachable([task_id], lambda one: dag.tasks[one].upstream)
    return next((one for one in above if dag.tasks[one].behaviour.can_fail), task_id)


def _event(task: Task, answer: Answer) -> str:
    if answer is not FAILS:
        return f"{task.id} {answer.text}" if task.role is Role.OWN else answer.text
    if task.role is Role.WAIT:
        return f"the wait for {task.arguments['external_dag_id']} fails"
    if task.role is Role.FETCHED:
        return f"{task.arguments['requirement']} is still absent after its fetch"
    return f"{task.id} {'hits an error' if 'check' in task.arguments and task.role is not Role.OWN else 'fails'}"


def outcome_table(dag: Dag) -> Iterator[str]:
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
