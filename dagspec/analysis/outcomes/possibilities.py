"""Works out, over all situations at once, whether each task can run and whether it can be skipped."""

from __future__ import annotations

from collections.abc import Sequence

from dagspec.analysis.outcomes.diagram import FALSE, TRUE, Diagrams, TooIntricateError
from dagspec.analysis.outcomes.teardowns import setups_around
from dagspec.language.spec.trigger_rules import FAILED, SKIPPED, SUCCESS, UPSTREAM_FAILED, Test, TriggerRule
from dagspec.model.graph import FAILS, SKIPS, SUCCEEDS, Answer, Dag, Task

_HARMLESS = (TriggerRule.ALL_SUCCESS, TriggerRule.NONE_FAILED)
# For each state in which a task can end, the formula that says when it does.
_When = dict[str, int]


def _reacts_to_failure(rule: TriggerRule) -> bool:
    """Tells whether a parent's failure can make a task run or be skipped. Only such failures are modelled."""
    return rule.is_handler or any(test == Test("none", frozenset([SKIPPED])) for test in rule.meaning.runs_if)


class Possibilities:
    """Tells which tasks of a DAG can run or be skipped, and in which situation.

    For a DAG without conditions nothing is computed. If the diagrams outgrow their budget, `is_complete` is false, and
    the remaining tasks count as ordinary ones, which can run and are never skipped.
    """

    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._logic = Diagrams()
        self._runs: dict[str, int] = {}
        self._ends: dict[str, _When] = {}
        self._answers: dict[str, list[tuple[Answer, int]]] = {}
        self._failures: dict[str, int] = {}
        self.is_complete = True
        tasks = dag.tasks.values()
        self.has_conditions = any(task.trigger_rule not in _HARMLESS or task.behaviour.answers for task in tasks)
        if not self.has_conditions:
            return
        self._around = setups_around(dag.tasks)
        self._may_fail = {parent for task in tasks if _reacts_to_failure(task.trigger_rule) for parent in task.upstream}
        self._may_skip = {
            parent for task in tasks if task.trigger_rule == TriggerRule.ALL_SKIPPED for parent in task.upstream
        }
        try:
            for task in tasks:
                self._add(task)
        except (TooIntricateError, RecursionError):
            self.is_complete = False

    def can_run(self, task_id: str) -> bool:
        return self._runs.get(task_id, TRUE) != FALSE

    def can_be_skipped(self, task_id: str) -> bool:
        return task_id in self._ends and self._ends[task_id][SKIPPED] != FALSE

    def situation_that_runs(self, task_id: str) -> dict[str, Answer]:
        """Returns, by task id, the unusual answers and the failures that make this task run."""
        chosen = self._logic.witness(self._runs.get(task_id, TRUE))
        options = [(other, *option) for other, answers in self._answers.items() for option in answers[1:]]
        options += [(other, FAILS, when) for other, when in self._failures.items()]
        return {other: answer for other, answer, when in options if self._logic.holds(when, chosen)}

    def _add(self, task: Task) -> None:
        """Works out when the task runs and how it ends. Its parents must have been added before."""
        logic = self._logic
        is_teardown = task.trigger_rule is TriggerRule.ALL_DONE_SETUP_SUCCESS
        runs_by_rule, blocked_by_rule = self._apply(task.trigger_rule, task.setups if is_teardown else task.upstream)
        runs_by_setups, blocked_by_setups = self._apply(TriggerRule.ALL_SUCCESS, self._around.get(task.id, ()))
        passed_over = logic.any(
            when
            for parent in task.upstream
            for answer, when in self._answers.get(parent, ())
            if answer.follows not in {None, task.id}
        )
        runs = logic.all([runs_by_rule, runs_by_setups, logic.negate(passed_over)])
        # One choice stands for this task's own failure and for any that reaches it from further up.
        fails = logic.choice() if task.id in self._may_fail else FALSE
        if fails != FALSE:
            self._failures[task.id] = fails
        bad = logic.any([blocked_by_rule, blocked_by_setups, fails])
        success = logic.all([runs, logic.negate(fails), logic.negate(self._choose_answer(task))])
        self._runs[task.id] = runs
        skipped = logic.negate(logic.any([success, bad]))
        failed = logic.all([runs, fails])
        upstream_failed = logic.all([bad, logic.negate(failed)])
        self._ends[task.id] = {SUCCESS: success, SKIPPED: skipped, FAILED: failed, UPSTREAM_FAILED: upstream_failed}

    def _apply(self, rule: TriggerRule, parents: Sequence[str]) -> tuple[int, int]:
        """Returns when the rule lets a task run, and when it makes it upstream_failed. A failure beats a skip."""
        logic, (runs_if, blocked_if, _) = self._logic, rule.meaning
        if not parents:
            return TRUE, FALSE

        def when(test: Test) -> int:
            each = [logic.any(self._ends[parent][state] for state in sorted(test.states)) for parent in parents]
            if test.quantifier == "all":
                return logic.all(each)
            return logic.any(each) if test.quantifier == "some" else logic.negate(logic.any(each))

        return logic.all(map(when, runs_if)), FALSE if blocked_if is None else logic.all(map(when, blocked_if))

    def _choose_answer(self, task: Task) -> int:
        """Records a formula for each answer that the task can give, and returns the one for skipping itself."""
        logic, answers = self._logic, task.behaviour.answers
        if not answers and task.id in self._may_skip:
            answers = (SUCCEEDS, SKIPS)
        remaining, chosen = TRUE, []
        for index, answer in enumerate(answers, start=1):
            gives_a_later_answer = logic.choice() if index < len(answers) else FALSE
            chosen.append((answer, logic.all([remaining, logic.negate(gives_a_later_answer)])))
            remaining = logic.all([remaining, gives_a_later_answer])
        if chosen:
            self._answers[task.id] = chosen
        return logic.any(when for answer, when in chosen if answer.skips)
