"""Reports a task that can never run, such as one that needs both the `then` and the `else` of one `if`."""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.analysis.outcomes.possibilities import Possibilities
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, listing, quoted
from dagspec.model.ids import Role
from dagspec.model.project import Step, enclosing_steps

_ENDS = (Role.END, Role.ARM_END, Role.WORKED, Role.ARM_WORKED)


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    dag = lowered.dag
    if dag is None:
        return
    dag, steps = dag.with_all_ends, lowered.workflow.steps
    possible = Possibilities(dag)
    if not possible.has_conditions:
        return
    if not possible.is_complete:
        message = "this workflow has too many intertwined conditions to check that each task can run"
        report.add(dag.origin.at("tasks").key_span, "not-evaluated", message, "split it into several workflows")
    dead = [task for task in dag.tasks.values() if not possible.can_run(task.id)]
    dead = [task for task in dead if not (task.role in _ENDS and _only_handles_failures(task.step, steps))]
    # Of a chain of tasks that never run, only the first is reported. A group that has no end task is a link too.
    dead_groups = {task.step for task in dead if task.is_left_out}
    explained: set[str] = set()
    for task in dead:
        around = [steps[task.step], *enclosing_steps(steps[task.step], steps)] if task.step else []
        is_explained = not explained.isdisjoint(task.upstream)
        if around and not is_explained and dead_groups.isdisjoint(need.id for step in around for need in step.needs):
            _report(steps[task.step], task.role, report)
        if around or is_explained:
            explained.add(task.id)


def _only_handles_failures(step_id: str | None, steps: Mapping[str, Step]) -> bool:
    """Tells whether the step is a group of failure handlers that nothing needs. Such a group need not succeed."""
    members = steps[step_id].members if step_id else []
    is_needed = any(need.id == step_id for step in steps.values() for need in step.needs)
    return bool(members) and not is_needed and all(steps[member].trigger_rule.is_handler for member in members)


def _report(step: Step, role: Role, report: Report) -> None:
    """Reports the step. `role` is that of its task that never runs: if that is an end, the step never succeeds."""
    verb = "succeed" if role in _ENDS else "run"
    message = f"{quoted(step.id)} can never {verb}"
    if needs := listing(quoted(need.id) for need in step.needs):
        message += f": no outcome of {needs} satisfies {quoted(step.trigger_rule)} here"
    advice = "to run after whichever side of the branch was taken, put the branch itself under 'needs'"
    report.add(step.spec.where.key_span, "never-runs", message, advice)
