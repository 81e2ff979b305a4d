"""Reports where a branch or short-circuit `operator` would let a skip beat a failure.

Such an operator sets the tasks below it to skipped itself, without waiting for their other needs. No trigger rule and
no guard can hold that back.
"""

from __future__ import annotations

from collections.abc import Callable

from dagspec.analysis.outcomes.races import Races
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.diagnostics import Note, quoted
from dagspec.language.spec.trigger_rules import FAILED, TriggerRule
from dagspec.model.graph import Task, Tasks


def report_hidden_failures(tasks: Tasks, races: Races, context_of: Callable[[str], StepContext]) -> None:
    for operator in (task for task in tasks.values() if task.behaviour.skips_others):
        context = context_of(operator.step)
        spec = context.step.spec
        assert spec.operator
        skips = context.project.catalog.how_it_skips(spec.operator.name)
        skips_all_below = skips == "short-circuit" and operator.arguments.get("ignore_downstream_trigger_rules", True)
        for task in _skipped_and_watched(operator, bool(skips_all_below), tasks, races) if skips else ():
            if failing := _failing_beside(operator, task, tasks, races):
                message = (
                    f"{quoted(operator.step)} may skip {quoted(task.step)} before {quoted(failing.step or failing.id)} "
                    "fails, and a trigger rule or a wait would then miss that failure"
                )
                advice = f"put a task without an action right below {quoted(operator.step)}, and need that task"
                if skips_all_below:
                    advice = "write 'requires' or 'if' in place of the operator"
                notes = (
                    Note(
                        spec.where.at("operator").key_span,
                        "this skips tasks without waiting for their other upstream tasks",
                    ),
                )
                where = context.workflow.steps[task.step].spec.where
                context.report.add(where.key_span, "skip-hides-failure", message, advice, notes)
                break


def _skipped_and_watched(operator: Task, skips_all_below: bool, tasks: Tasks, races: Races) -> list[Task]:
    """Returns the tasks that the operator may skip, and for which it matters that a failure would have come."""
    watched = [task for task in tasks.values() if task.step and not task.setups]
    if not skips_all_below:
        return [task for task in watched if operator.id in task.upstream and task.id in races.exact]
    below = [task for task in watched if races.ancestry.above[task.id] & races.ancestry.set_of(operator.id)]
    return [task for task in below if task.id in races.exact or _starts_at_first_failure(task.trigger_rule)]


def _failing_beside(operator: Task, task: Task, tasks: Tasks, races: Races) -> Task | None:
    """Returns a task above `task` that can fail, and that comes neither before nor after the operator."""
    ancestry, itself = races.ancestry, races.ancestry.set_of(operator.id)
    beside = map(tasks.__getitem__, ancestry.ids_in(ancestry.above[task.id] & ~ancestry.above[operator.id] & ~itself))
    return next((other for other in beside if other.behaviour.can_fail and not ancestry.above[other.id] & itself), None)


def _starts_at_first_failure(rule: TriggerRule) -> bool:
    return FAILED in rule.meaning.decided_by and rule.runs_after(FAILED)
