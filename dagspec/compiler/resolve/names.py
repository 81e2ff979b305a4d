"""Looks up the DAGs and tasks that waits and child runs name."""

from __future__ import annotations

from dagspec.compiler.resolve.disabled import disabled_target
from dagspec.diagnostics import Mistake, closest, quoted, suggest
from dagspec.language.source.node import Node
from dagspec.language.spec.model import AlreadyReported
from dagspec.language.spec.wait import Wait
from dagspec.model.interface import AwaitableStep, DagDirectory, Interface
from dagspec.model.project import Step, Workflow, is_within, meanings_of


def find_dag(dags: DagDirectory, dag_id: str, where: Node, asked_by: Workflow) -> Interface:
    """Returns the workflow or external DAG with this id, or raises a mistake that guesses what was meant."""
    if dag := dags.interface(dag_id):
        return dag
    if enabled := dags.disabled_by(dag_id):
        raise disabled_target(dag_id, where, enabled, "it has no runs")
    if not dags.is_complete:
        raise AlreadyReported
    head, dot, tail = dag_id.partition(".")
    if dag_id in asked_by.steps:
        advice = f"{quoted(dag_id)} is a task here: write needs: {dag_id}, or {{task: {dag_id}, run: previous}}"
    elif dot and head in dags.ids:
        advice = f"a slash separates the DAG from the task: {head}/{tail}"
    elif closest(dag_id, dags.ids):
        advice = suggest(dag_id, dags.ids)
    else:
        advice = "if it is hand-written or another project builds it, declare it under 'external' in dagspec.yaml"
    raise Mistake(where.span, "unknown-dag", f"there is no DAG {quoted(dag_id)}", advice)


def meanings_in_wait(wait: Wait, step: Step, workflow: Workflow) -> list[str]:
    """Returns the full names that a wait's task could have. In its own workflow it is looked for as a need is."""
    if not wait.task or wait.dag not in {None, workflow.id}:
        return [wait.task] if wait.task else []
    meanings = meanings_of(wait.task, step, workflow.steps)
    known = [name for name in meanings if name in workflow.steps or name in workflow.disabled]
    return known or [next(filter(workflow.may_be_unread, meanings), meanings[-1])]


def awaited_name(wait: Wait, step: Step, workflow: Workflow) -> str | None:
    """Returns the full name of a wait's task, or raises a mistake if that is also the name of a task at the top."""
    meanings = meanings_in_wait(wait, step, workflow)
    if wait.task in meanings[1:]:
        message = f"{quoted(wait.task)} could be {quoted(meanings[0])}, or the task of that name at the top"
        raise Mistake(wait.where.at("task").span, "invalid-wait", message, f"write /{meanings[0]} or /{wait.task}")
    return next(iter(meanings), None)


def find_task(dag: Interface, name: str, where: Node) -> AwaitableStep | None:
    """Returns the step with this name, or None for a task of an external DAG. An unknown name is a mistake."""
    if dag.steps is None:
        return None
    if (step := dag.steps.get(name)) and step.per_item:
        message = f"{quoted(name)} runs once for each item, and a sensor can look at only one task"
        raise Mistake(where.span, "not-per-item", message, f"wait for its group, {quoted(step.per_item)}")
    if step:
        return None if dag.is_external else step
    if name in dag.disabled:
        raise disabled_target(f"{dag.id}/{name}", where, dag.disabled[name], "this wait would never end")
    if is_within(name, dag.unread):
        raise AlreadyReported
    if named := next((step for step in dag.steps.values() if step.task_id == name), None):
        message = f"{quoted(name)} is the 'id' of a task of {quoted(dag.id)}, and not its name"
        raise Mistake(where.span, "unknown-task", message, f"write {quoted(named.id)}")
    meant = next((full_name for full_name in dag.steps if full_name.endswith("." + name)), name)
    raise Mistake(where.span, "unknown-task", f"{quoted(dag.id)} has no task {quoted(name)}", suggest(meant, dag.steps))
