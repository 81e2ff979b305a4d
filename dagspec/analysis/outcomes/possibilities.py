"""What can happen to each task in any situation: whether it can run, and whether it can be skipped."""

from __future__ import annotations

from typing import NamedTuple

from dagspec.analysis.outcomes.diagram import FALSE, TRUE, Diagrams, TooIntricateError
from dagspec.analysis.outcomes.trigger_rules import setups_around, verdict
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import FAILS, SKIPS, SUCCEEDS, Answer, Dag, Task

# Under these rules a failure upstream never makes a task run or be skipped, so failures need not be modelled.
_BLIND_TO_FAILURE = {
    TriggerRule.ALL_SUCCESS,
    TriggerRule.NONE_FAILED,
    TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS,
    TriggerRule.ALL_DONE_SETUP_SUCCESS,
    TriggerRule.ONE_SUCCESS,
    TriggerRule.ALL_DONE,
    TriggerRule.ALWAYS,
    TriggerRule.ONE_DONE,
}
_HARMLESS = (TriggerRule.ALL_SUCCESS, TriggerRule.NONE_FAILED)


class _When(NamedTuple):
    success: int
    skipped: int
    failed: int
    bad: int


class Possibilities:
    """For a DAG without conditions nothing is computed. Past the diagrams' budget, later tasks count as ordinary."""

    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._logic = Diagrams()
        self._runs: dict[str, int] = {}
        self._ends: dict[str, _When] = {}
        self._answers: dict[str, list[tuple[Answer, int]]] = {}
        self._failures: dict[str, int] = {}
        tasks = dag.tasks.values()
        self.has_conditions = any(task.trigger_rule not in _HARMLESS or task.behaviour.answers for task in tasks)
        if not self.has_conditions:
            return
        self._around = setups_around(dag.tasks)
        self._may_fail = {
            other for task in tasks if task.trigger_rule not in _BLIND_TO_FAILURE for other in task.upstream
        }
        self._may_skip = {
            other for task in tasks if task.trigger_rule == TriggerRule.ALL_SKIPPED for other in task.upstream
        }
        try:
            for task in tasks:
                self._add(task)
        except (TooIntricateError, RecursionError):
            pass

    def can_run(self, task_id: str) -> bool:
        return self._runs.get(task_id, TRUE) != FALSE

    def can_be_skipped(self, task_id: str) -> bool:
        return task_id in self._ends and self._ends[task_id].skipped != FALSE

    def situation_that_runs(self, task_id: str) -> dict[str, Answer]:
        """The unusual answers and failures that lead to this task."""
        chosen = self._logic.witness(self._runs.get(task_id, TRUE))
        options = [(other, *option) for other, answers in self._answers.items() for option in answers[1:]]
        options += [(other, FAILS, when) for other, when in self._failures.items()]
        return {other: answer for other, answer, when in options if self._logic.holds(when, chosen)}

    def _add(self, task: Task) -> None:
        logic = self._logic
        parents, setups = ([self._ends[one] for one in ids] for ids in (task.upstream, task.setups))
        by_rule = verdict(task.trigger_rule, parents, setups, logic)
        by_setups = verdict(
            TriggerRule.ALL_SUCCESS, [self._ends[one] for one in self._around.get(task.id, ())], (), logic
        )
        passed_over = logic.any(
            when
            for parent in task.upstream
            for answer, when in self._answers.get(parent, ())
            if answer.follows not in {None, task.id}
        )
        runs = logic.all([by_rule.runs, by_setups.runs, logic.negate(passed_over)])
        # One choice stands for this task's own failure and for any that reaches it from further up.
        fails = logic.choice() if task.id in self._may_fail else FALSE
        self._failures |= {task.id: fails} if fails else {}
        bad = logic.any([by_rule.blocked, by_setups.blocked, fails])
        success = logic.all([runs, logic.negate(fails), logic.negate(self._choose_answer(task))])
        self._runs[task.id] = runs
        self._ends[task.id] = _When(success, logic.negate(logic.any([success, bad])), logic.all([runs, fails]), bad)

    def _choose_answer(self, task: Task) -> int:
        """Gives the task's answers their choices, and returns when it skips itself."""
        logic, answers = self._logic, task.behaviour.answers
        if not answers and task.id in self._may_skip:
            answers = (SUCCEEDS, SKIPS)
        remaining, chosen = TRUE, []
        for index, answer in enumerate(answers, start=1):
            other = logic.choice() if index < len(answers) else FALSE
            chosen.append((answer, logic.all([remaining, logic.negate(other)])))
            remaining = logic.all([remaining, other])
        if chosen:
            self._answers[task.id] = chosen
        return logic.any(when for answer, when in chosen if answer.skips)
