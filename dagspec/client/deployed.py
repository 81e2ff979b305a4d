"""Relates a compiled DAG to what a live Airflow has of it: its file, its tasks, its runs and their child runs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from dagspec.analysis.schedules.clock import clock_of
from dagspec.client.api.records import DagRun, LiveDag, TaskInstance
from dagspec.client.api.rest_api import AirflowApi
from dagspec.compiler.emit.dag_file import DagFile
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import listing, quoted
from dagspec.model.graph import Dag
from dagspec.model.project import Step
from dagspec.runtime.child_ids import child_run_id, parent_of
from dagspec.runtime.moves import MovedClock
from dagspec.runtime.runs import Clock
from dagspec.runtime.schedules import CronSchedule, Schedule
from dagspec.support.ordering import reachable


def airflow_ids(api: AirflowApi, dag: Dag | None, task_ids: Iterable[str]) -> list[str]:
    """Returns the task ids, with each group from Python replaced by its members, which only Airflow knows."""
    ids: list[str] = []
    for task_id in task_ids:
        if dag and task_id in dag.tasks and dag.tasks[task_id].is_foreign_group:
            ids += _members(api, dag, task_id) or [task_id]
        else:
            ids.append(task_id)
    return ids


def _members(api: AirflowApi, dag: Dag, group_id: str) -> list[str]:
    edges = {task: following for task, following in api.edges(dag.id).items() if task not in dag.tasks}
    if prefixed := [task for task in edges if task.startswith(f"{group_id}.")]:
        return prefixed
    # A group without `prefix_group_id` shows only by its edges. Generated tasks stand between it and any other.
    neighbours: dict[str, list[str]] = {task: [] for task in edges}
    for task, following in edges.items():
        for other in filter(edges.__contains__, following):
            neighbours[task].append(other)
            neighbours[other].append(task)
    followed = [task for task in edges if not set(edges[task]).isdisjoint(dag.downstream[group_id])]
    return reachable(followed, neighbours.__getitem__)


def how_it_differs(api: AirflowApi, live: LiveDag, lowered: LoweredProject) -> str | None:
    """Says how the deployed DAG differs from the compiled one. It returns None if it does not, or is external."""
    if not (dag := lowered.dags.get(live.id)):
        return None
    source, deployed = DagFile(dag, lowered.project.target).text, api.source(live)
    if deployed is not None and deployed.split() == source.split():
        return None
    edges, built = api.edges(dag.id), airflow_ids(api, dag, dag.tasks)
    lacking, extra = [task for task in built if task not in edges], sorted(edges.keys() - set(built))
    differences = [
        f"it {verb} {listing(ids, most=3)}" for verb, ids in (("lacks", lacking), ("also has", extra)) if ids
    ]
    # Airflow 3 puts a notice in place of a file that the user may not read.
    if differences or deployed is None or "DAG(" not in deployed:
        schedule = lowered.project.workflows[dag.id].timing.schedule
        differences += ["it has another schedule"] if schedule and _has_other_dates(live, schedule) else []
        return "; ".join(differences) or None
    pairs = zip_longest(*([line.strip() for line in text.splitlines()] for text in (deployed, source)), fillvalue="")
    has, wanted = next(pair for pair in pairs if pair[0] != pair[1])
    return f"its file has {quoted(has)} where they give {quoted(wanted)}"


def _has_other_dates(live: LiveDag, schedule: Schedule) -> bool:
    """Tells whether the deployed DAG's cron, or the date of its next run, does not fit the schedule."""
    has_other_cron = isinstance(schedule, CronSchedule) and live.summary != schedule.cron
    clock = clock_of(schedule)
    return has_other_cron or bool(live.next_run and not (clock.made_at(live.next_run) or clock.is_idle(live.next_run)))


def runs_without_tasks(api: AirflowApi, dag: Dag, runs: Iterable[DagRun]) -> set[str]:
    """Returns the ids of the successful runs that have no task. Airflow makes such runs outside a DAG's dates."""
    successful = {run.id for run in runs if run.state == "success"}
    # Asking for one task keeps the answer small, and leaves few runs to look at whole.
    for task_ids in (list(dag.tasks)[:1], []):
        successful -= {task.run_id for task in api.instances(dag.id, sorted(successful), task_ids)}
    return successful


def extra_runs(api: AirflowApi, dag_id: str, schedule: Schedule | None) -> list[DagRun]:
    """Returns the runs that Airflow made when the schedule changed, on dates that the schedule does not have."""
    clock = clock_of(schedule) if schedule else None
    if not (isinstance(clock, MovedClock) and api.dag(dag_id)):
        return []
    near = {date: run for move in clock.moves for date, run in api.runs(dag_id, move.first, move.last).items()}
    return [run for _, run in sorted(near.items()) if is_off_schedule(run, clock)]


def is_off_schedule(run: DagRun, clock: Clock) -> bool:
    """Tells whether the scheduler made the run, at a date that the schedule in the specs does not account for."""
    return run.run_type == "scheduled" and not (clock.at(run.date) or clock.is_idle(run.date))


def child_runs(api: AirflowApi, parent: DagRun, instances: Sequence[TaskInstance], step: Step) -> list[DagRun]:
    """Returns the child runs that these instances of a `trigger` or a `fan_out` started, oldest first.

    Where an item has had several runs, it returns only the newest.
    """
    started = step.spec.child_runs
    assert started
    starters = [parent_of(parent.dag_id, instance.task_id, parent.id, instance.map_index) for instance in instances]
    if not (starters and api.dag(started.dag)):
        return []
    # Only the item and the digest at the end tell the children of one run apart.
    prefix = child_run_id(starters[0], None).rpartition("__")[0]
    newest: dict[str, tuple[int, DagRun]] = {}
    for run in api.runs_asked_for_since(started.dag, parent.date, prefix):
        item = run.conf.get(step.spec.fan_out.as_) if step.spec.fan_out else started.dag
        for first_id in (child_run_id(starter, item) for starter in starters if run.id.startswith(prefix)):
            number = run.id.removeprefix(first_id).removeprefix("__") or "1"
            if run.id.startswith(first_id) and number.isdigit() and int(number) > newest.get(first_id, (0,))[0]:
                newest[first_id] = (int(number), run)
    return sorted((run for _, run in newest.values()), key=lambda run: run.date)


def by_task(instances: Iterable[TaskInstance]) -> dict[str, list[TaskInstance]]:
    grouped: dict[str, list[TaskInstance]] = {}
    for instance in instances:
        grouped.setdefault(instance.task_id, []).append(instance)
    return grouped
