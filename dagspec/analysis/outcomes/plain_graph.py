"""Finds the tasks of a hand-written DAG that can fail while Airflow marks the run as a success."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dagspec.analysis.outcomes.hidden_failures import tasks_that_lose_failures
from dagspec.analysis.outcomes.simulate import simulate
from dagspec.language.spec.trigger_rules import TriggerRule, rule_named
from dagspec.language.values import airflow
from dagspec.model.graph import FAILS, SKIPS, Answer, Behaviour, Dag, Task
from dagspec.support.ordering import in_order, reachable

_NO_ORIGIN: Any = None


class PlainTask(NamedTuple):
    """Describes one Airflow task by what decides how a run ends. `setups` are a teardown's."""

    id: str
    upstream: tuple[str, ...]
    trigger_rule: str = "all_success"
    can_fail: bool = True
    # Whether it is known to skip itself at times, as a sensor with `soft_fail` does.
    skips_itself: bool = False
    setups: tuple[str, ...] = ()


class GreenFailure(NamedTuple):
    """Says that a run can end green although `task` has failed. `skipped` must be skipped too, if it is set."""

    task: str
    skipped: str = ""


def green_failures(graph: Sequence[PlainTask]) -> list[GreenFailure]:
    """Returns the last task on each path whose failure does not reach a leaf. Teardowns are meant to be ignored."""
    if all(task.trigger_rule == "all_success" and not task.skips_itself for task in graph):
        return []
    by_id = {task.id: task for task in graph}
    order, cycles = in_order(by_id, lambda task_id: by_id[task_id].upstream)
    if cycles:
        return []
    dag = _as_dag([by_id[task_id] for task_id in order])
    skipping = [task.id for task in graph if task.skips_itself]

    def past_empty_tasks(task_id: str) -> tuple[str, ...]:
        task = dag.tasks[task_id]
        return () if task.behaviour.can_fail else task.upstream

    found = []
    for task_id in reachable(tasks_that_lose_failures(dag.tasks), past_empty_tasks):
        if not dag.tasks[task_id].behaviour.can_fail or dag.tasks[task_id].setups:
            continue
        for skipped in ["", *(other for other in skipping if other != task_id)]:
            situation: dict[str, Answer] = {skipped: SKIPS, task_id: FAILS}
            outcome = simulate(dag, situation)
            if outcome.started(task_id) and outcome.can_be_green:
                found.append(GreenFailure(task_id, skipped))
                break
    return found


def _as_dag(graph: Sequence[PlainTask]) -> Dag:
    tasks = {}
    for plain in graph:
        rule = rule_named(plain.trigger_rule)
        if rule is TriggerRule.ALL_DONE_SETUP_SUCCESS and not plain.setups:
            # A teardown without a setup runs when its parents are over.
            rule = TriggerRule.ALL_DONE
        tasks[plain.id] = Task(
            id=plain.id,
            operator=airflow("EmptyOperator"),
            arguments={},
            upstream=plain.upstream,
            origin=_NO_ORIGIN,
            behaviour=Behaviour(can_fail=plain.can_fail, may_skip=plain.skips_itself),
            trigger_rule=rule,
            setups=plain.setups,
        )
    return Dag(id="", spec_file="", origin=_NO_ORIGIN, constructor=airflow("DAG"), arguments={}, tasks=tasks, groups={})
