"""Reports arguments under `with` that would change the graph without the compiler knowing."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.rules.keys.places import dag_arguments, default_arguments, items_of_mapping, task_arguments
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS

# Each table maps a reserved argument to the advice on what to write instead.
OF_A_TASK = {
    "task_id": "a task's id is its key under 'tasks', unless it has an 'id'",
    "dag": "a task belongs to the workflow that it is written in",
    "task_group": "nest the task under a group's 'tasks'",
    "trigger_rule": "write 'trigger_rule' on the task itself",
    "depends_on_past": "write 'depends_on_past' on the task itself",
    "wait_for_downstream": "write waits_for: {task: ..., run: previous}",
}
OF_A_DAG = {"schedule_interval": "write 'schedule'", "timetable": "write schedule: {$object: ...}"}
_OF_A_GROUP = {
    "group_id": "a group's id is its key under 'tasks', unless it has an 'id'",
    "parent_group": "nest it under a group's 'tasks'",
    "add_suffix_on_collision": "remove it",
}
# `default_args` reach generated tasks too, where these would do harm.
_IN_DEFAULT_ARGS = {
    **OF_A_TASK,
    **{argument: f"write defaults: {{{name}: ...}}" for name, argument in SETTING_ARGUMENTS.items()},
    **dict.fromkeys(["trigger_rule", "outlets", "soft_fail", "never_fail"], "set it on the tasks, or under 'defaults'"),
    "start_date": "write 'start' at the top of the workflow",
    "end_date": "write 'end' at the top of the workflow",
}


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    _refuse(task_arguments(workflow), OF_A_TASK, report)
    _refuse(dag_arguments(workflow), OF_A_DAG, report)
    _refuse(default_arguments(workflow), _IN_DEFAULT_ARGS, report)
    for task in lowered.dag.tasks.values() if lowered.dag else ():
        if task.is_foreign_group:
            _refuse(items_of_mapping(task.origin.get("with")), _OF_A_GROUP, report)


def _refuse(arguments: Iterable[tuple[str, Node]], reserved: dict[str, str], report: Report) -> None:
    for name, node in arguments:
        if name in reserved:
            report.add(node.key_span, "argument-conflict", f"{quoted(name)} cannot be set under 'with'", reserved[name])
