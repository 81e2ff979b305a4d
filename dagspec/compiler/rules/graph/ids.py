"""Reports a task id or a group id with which the DAG would not load, because it is taken or is not allowed."""

from __future__ import annotations

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Note, Report, quoted
from dagspec.model.graph import Dag, Group, Task
from dagspec.model.group_names import GroupNames

# Airflow reserves the ids `GROUP.upstream_join_id` and `GROUP.downstream_join_id`.
_JOINS = ("upstream_join_id", "downstream_join_id")


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    dag = lowered.dag
    if dag is None:
        return
    foreign_groups = [task for task in dag.tasks.values() if task.is_foreign_group]
    tasks_and_groups: list[Task | Group] = [*dag.tasks.values(), *dag.groups.values()]
    for named in tasks_and_groups:
        if foreign_groups or named.id.endswith(_JOINS):
            _lint_id(named, dag, foreign_groups, report)
    names = GroupNames(dag, lowered.project.target) if foreign_groups else None
    for group in foreign_groups:
        if names and "." in names.name_of(group.id, group.group):
            message = f"this group would need the name {quoted(group.id)}, and Airflow allows no dot in one"
            advice = "give it an 'id' without a dot; where a step beside it has an 'id', its group adds no prefix"
            report.add(group.origin.at("id").key_span, "invalid-id", message, advice)


def _lint_id(named: Task | Group, dag: Dag, foreign_groups: list[Task], report: Report) -> None:
    span = named.origin.at("id").key_span
    owner, _, name = named.id.rpartition(".")
    if group := next((group for group in foreign_groups if named.id.startswith(f"{group.id}.")), None):
        message = f"the id {quoted(named.id)} is inside the group {quoted(group.id)}, whose own tasks may have it too"
        advice = f"choose one that does not begin with {quoted(group.id + '.')}"
        report.add(
            span, "duplicate-id", message, advice, (Note(group.origin.key_span, "its Python makes those tasks"),)
        )
    elif name in _JOINS and owner in dag.groups:
        message = f"Airflow keeps the id {quoted(named.id)} for the group {quoted(owner)} itself"
        report.add(span, "duplicate-id", message, "rename it")
