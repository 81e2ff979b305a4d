"""Reports an `operator` that skips other tasks, such as a `BranchPythonOperator`, where that would go wrong.

A branch operator skips every task right below it that it does not name, and it knows only the author's ids. So no
generated task may stand between it and a task that it chooses.
"""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Note, Report, Span, quoted
from dagspec.model.graph import Dag, Task

_ADVICE = "put a task without an action right below the operator, for it to choose; or write 'if' or 'switch'"


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    dag = lowered.dag
    if dag is None:
        return
    for task in (task for task in dag.tasks.values() if task.behaviour.skips_others):
        if task.per_item:
            message = "inside an expanded group, Airflow can lose what such an operator skips"
            report.add(task.origin.at("operator").span, "not-per-item", message, "write 'if' or 'requires'")
        spec = lowered.workflow.steps[task.step].spec
        if spec.operator and lowered.project.catalog.how_it_skips(spec.operator.name) == "branch":
            _lint_choices(task, spec.where.at("operator").key_span, dag, report)


def _lint_choices(chooser: Task, operator: Span, dag: Dag, report: Report) -> None:
    for between in (dag.tasks[child] for child in dag.downstream[chooser.id]):
        if chosen := dag.first_work_behind(between):
            message = (
                f"{quoted(chosen.step)} is skipped even if {quoted(chooser.step)} chooses it, "
                f"since the generated task {quoted(between.id)} stands between them"
            )
            note = Note(operator, "this skips every task right below it that it does not choose")
            report.add(between.origin.key_span, "branch-skips-its-choice", message, _ADVICE, (note,))
