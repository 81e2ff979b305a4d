"""Walks up the edges of one run, from tasks that did not succeed to those at which the trouble began."""

from __future__ import annotations

from collections.abc import Iterable

from dagspec.client.api.records import FAILED, FINISHED
from dagspec.model.graph import Task
from dagspec.model.ids import Role
from dagspec.support.ordering import reachable
from dagspec.tools.why.view import LiveTask, RunView


def origins(view: RunView, starts: Iterable[LiveTask]) -> list[LiveTask]:
    """Returns the first causes: the starts or their ancestors whose state no parent explains. Failures come first."""
    by_key, found = {_key(live): live for live in starts}, []

    def step_up(key: tuple[str, int]) -> Iterable[tuple[str, int]]:
        parents = {_key(parent): parent for parent in _explaining_parents(view, by_key[key])}
        by_key.update(parents)
        if not parents:
            found.append(by_key[key])
        return parents

    reachable(by_key, step_up)
    order = {task_id: number for number, task_id in enumerate(view.dag.tasks)}
    return sorted(found, key=lambda live: (live.instance.state != "failed", order[live.task.id]))


def _key(live: LiveTask) -> tuple[str, int]:
    return live.instance.task_id, live.instance.map_index


def _explaining_parents(view: RunView, live: LiveTask) -> list[LiveTask]:
    state, parents = live.instance.state, view.parents(live)
    if live.task.is_foreign_group and state in {None, "upstream_failed"}:
        # The edges inside it are not known here, so a member that failed or is at work explains the others.
        members, harmless = view.live_tasks(live.task.id), {None, "success", "skipped", "upstream_failed"}
        if causes := [member for member in members if member.instance.state not in harmless]:
            return causes
    # The run's end, and in an expanded group a join, run and fail to pass a failure on.
    only_passes_on = live.task.role is Role.RUN_END or (live.task.per_item and not rule_is_met(view, live))
    if state == "upstream_failed" or (state == "failed" and only_passes_on):
        # A setup need not be a direct parent.
        return _in_state(parents, FAILED) or [failure for failure in failures(view) if failure.task.id != live.task.id]
    if state is None:
        return [parent for parent in parents if parent.instance.state not in FINISHED]
    if state != "skipped" or branch_above(view, live) or rule_is_met(view, live):
        return []
    skipped = _in_state(parents, ("skipped",))
    # At a join, the arms that were not taken are no cause if the one that was taken is skipped too.
    in_taken_arm = [parent for parent in skipped if not _is_in_untaken_arm(view, parent, live)]
    return in_taken_arm or skipped


def failures(view: RunView) -> list[LiveTask]:
    """Returns the failed instances whose failure is not allowed."""
    tasks = [task for task in view.dag.tasks.values() if not task.behaviour.failure_allowed]
    return [live for task in tasks for live in _in_state(view.live_tasks(task.id), ("failed",))]


def branch_above(view: RunView, live: LiveTask) -> LiveTask | None:
    """Returns the parent that skipped this task by choosing another arm, if there is one."""
    succeeded = _in_state(view.parents(live), ("success",))
    return next((parent for parent in succeeded if parent.task.chooses_an_arm), None)


def rule_is_met(view: RunView, live: LiveTask) -> bool:
    """Tells whether the task's trigger rule lets it run, as its parents have ended."""
    setups = [setup for task_id in live.task.setups for setup in view.live_tasks(task_id, live)]
    states = [parent.instance.state or "" for parent in (setups if live.task.setups else view.parents(live))]
    return not view.parents(live) or live.task.trigger_rule.runs_after(*states)


def _is_in_untaken_arm(view: RunView, parent: LiveTask, join: LiveTask) -> bool:
    """Tells whether the parent lies in an arm that the join's own check did not take."""
    if not join.task.step:
        return False

    def skipped_parents(task_id: str) -> list[str]:
        above = (parent for live in view.live_tasks(task_id, join) for parent in view.parents(live))
        return [skipped.task.id for skipped in _in_state(above, ("skipped",))]

    above = (
        live for task_id in reachable([parent.task.id], skipped_parents) for live in view.live_tasks(task_id, join)
    )
    return any((branch := branch_above(view, live)) and _joins_at(branch.task, join.task) for live in above)


def _joins_at(branch: Task, join: Task) -> bool:
    if branch.role is Role.REQUIRES:
        return join.role is Role.MET and (branch.step, branch.subject) == (join.step, join.subject)
    return branch.step == join.step and join.role in {Role.END, Role.WORKED}


def _in_state(instances: Iterable[LiveTask], states: tuple[str, ...]) -> list[LiveTask]:
    return [live for live in instances if live.instance.state in states]
