"""What `done_if` has to be there for, and what it takes away."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Report, quoted
from dagspec.model.project import Step, Workflow


def lint(lowered: LoweredProject, report: Report) -> None:
    for workflow in lowered.project.workflows.values():
        for step in workflow.steps.values():
            if step.spec.requires and workflow.spec.period and not _guards_of(step, workflow):
                report.add(
                    step.spec.where.at("requires").key_span,
                    "requires-without-done-if",
                    "under a 'period', a task with 'requires' would run on every day on which they are met",
                    "add a 'done_if' that sees the period's result, here or on a group around it",
                )
            for name, source in (step.outputs or {}).items():
                guards = _guards_of(step, workflow)
                if guards and not _guards_of(workflow.steps[source], workflow) <= guards:
                    message = f"{quoted(name)} has no output in a run that finds it done, and this task may run in one"
                    # The needs that outputs add stand after those under `needs`.
                    where = next(need.where for need in reversed(step.needs) if need.id == source)
                    report.add(where.span, "invalid-output", message, "read its result from where it is stored")


def _guards_of(step: Step, workflow: Workflow) -> set[str]:
    """It and the groups around it, as far as they have a `done_if`."""
    outer = _guards_of(workflow.steps[step.parent], workflow) if step.parent else set()
    return outer | {step.id} if step.spec.has("done_if") else outer
