"""Reports what the target Airflow lacks, or does differently in a way that would break the spec's meaning."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from dagspec.analysis.values.jinja_usage import usage_of
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import dag_arguments, default_arguments, task_arguments
from dagspec.diagnostics import Edit, Note, Report, Span, quoted
from dagspec.language.source.edits import replacing
from dagspec.language.source.node import Node
from dagspec.language.spec.arguments import is_known_at_run_time
from dagspec.language.spec.walk import Holds
from dagspec.language.values import AIRFLOW, Call, Symbol
from dagspec.model.graph import Dag
from dagspec.model.project import Workflow
from dagspec.targets.versions import Target


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    target = lowered.project.target
    workflow = lowered.workflow
    _lint_arguments(dag_arguments(workflow), target.lacks_dag_arguments, target, report)
    arguments = [*task_arguments(workflow), *default_arguments(workflow)]
    _lint_arguments(arguments, target.lacks_task_arguments, target, report)
    for ref in workflow.refs:
        for prefix, instead in target.lacks_paths.items():
            if ref.name.startswith(prefix):
                report_lack(ref.where.span, quoted(ref.name), instead, target, report)
    for step in workflow.steps.values():
        if step.settings and step.trigger_rule in target.lacks_trigger_rules:
            span = step.spec.where.at("trigger_rule").span
            report_lack(span, f"trigger rule {quoted(step.trigger_rule)}", "", target, report)
    if lowered.dag:
        _lint_timetable(lowered.dag, workflow, target, report)
    if not target.reads_conf_of_runs:
        _lint_changing_conf(workflow, target, report)
    if workflow.spec.timeout and target.timeout_skips_blocked_tasks:
        _lint_run_timeout(workflow, report)


def _lint_timetable(dag: Dag, workflow: Workflow, target: Target, report: Report) -> None:
    """Reports a schedule whose timetable class the target Airflow lacks."""
    timetable = dag.arguments["schedule"]
    needed = timetable.function if isinstance(timetable, Call) else None
    if isinstance(needed, Symbol) and needed.module == AIRFLOW and needed.name not in target.paths:
        where = workflow.spec.where
        span = (where.get("timetable") or where.at("schedule")).span
        report_lack(span, f"{needed.name}, which this schedule needs", "a cron", target, report)


def _lint_changing_conf(workflow: Workflow, target: Target, report: Report) -> None:
    """Reports each value in a child's `conf` that may differ when the task is cleared and runs again."""
    for _, entry in workflow.entries(Holds.OUTPUTS):
        if entry.key == "conf":
            for node in filter(_may_change, entry.node.walk()):
                message = (
                    f"on Airflow {target.name} a task cannot read a child's conf, so if this value changes "
                    "after a clear, a child that has succeeded does not run again"
                )
                advice = "make it the item of a 'fan_out', which gets a new run for a new item; or move to Airflow 3.2"
                report.add(node.span, "conf-not-compared", message, advice)


def _may_change(node: Node) -> bool:
    if not (isinstance(node.value, str) and "{" in node.value):
        return is_known_at_run_time(node)
    return any(use.name in {"var", "conn"} or use.member == "xcom_pull" for use in usage_of(node.value).uses)


def report_lack(span: Span, what: str, instead: str, target: Target, report: Report, fix: Iterable[Edit] = ()) -> None:
    """Reports that the target Airflow has no `what`. `instead` is what to write, or "" if nothing replaces it."""
    advice = f"write {instead}" if instead else "remove it, or build for another version with --airflow"
    report.add(span, "not-in-this-airflow", f"Airflow {target.name} has no {what}", advice, fix=fix)


def _lint_arguments(
    written: Iterable[tuple[str, Node]], lacking: Mapping[str, str], target: Target, report: Report
) -> None:
    for name, node in written:
        if name in lacking:
            instead = quoted(lacking[name]) if lacking[name] else ""
            fix = replacing(node.key_span, name, lacking[name]) if instead else []
            report_lack(node.key_span, f"argument {quoted(name)}", instead, target, report, fix)


def _lint_run_timeout(workflow: Workflow, report: Report) -> None:
    """Reports a run `timeout` in a workflow that has a task with `depends_on_past`."""
    chained = next((step for step in workflow.steps.values() if step.settings.get("depends_on_past")), None)
    if chained:
        message = "on Airflow 3 a run that times out skips its blocked task, and the next run goes past the failure"
        advice = f"time out tasks instead, or replace the chain with waits_for: {{task: {chained.id}, run: previous}}"
        note = Note(chained.spec.where.at("depends_on_past").key_span, "this task has depends_on_past")
        report.add(workflow.spec.where.at("timeout").key_span, "timeout-breaks-chain", message, advice, (note,))
