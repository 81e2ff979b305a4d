"""Reports a `done_if` that is missing beside `requires`, and an `$output` that a `done_if` may leave empty."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    for step in workflow.steps.values():
        if step.spec.requires and workflow.spec.period and not workflow.steps_with_done_if(step):
            message = "under a 'period', a task with 'requires' would run on every day on which they are met"
            advice = "add a 'done_if' that checks for the period's result, here or on a group around it"
            report.add(step.spec.where.at("requires").key_span, "requires-without-done-if", message, advice)
        for name, source in (step.outputs or {}).items():
            own_done_ifs = workflow.steps_with_done_if(step)
            if own_done_ifs and not workflow.steps_with_done_if(workflow.steps[source]) <= own_done_ifs:
                message = f"{quoted(name)} has no output in a run that finds it done, and this task may run in one"
                where = next(node for node in step.output_names() if node.text == name)
                report.add(where.span, "invalid-output", message, "read its result from where it is stored")
