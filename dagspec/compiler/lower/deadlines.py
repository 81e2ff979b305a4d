"""Makes the DAG that watches a workflow's deadlines.

It has a file of its own, so that it still runs when the workflow is paused or does not load.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta

from dagspec.analysis.outcomes.races import Seen
from dagspec.compiler.lower.patterns.context import EMPTY, ValueTranslator
from dagspec.compiler.lower.patterns.dates import own_schedule
from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted
from dagspec.language.spec.deadline import DeadlineSpec
from dagspec.language.values import Call, Value, airflow, runtime
from dagspec.model import ids
from dagspec.model.graph import Behaviour, Dag, Task
from dagspec.model.ids import Role
from dagspec.model.project import Step, Workflow
from dagspec.support.ordering import reachable

# The DAG arguments that it copies, so that it has the same runs and its notifiers' Jinja knows the same names.
_AS_IN_THE_WORKFLOW = (
    *("schedule", "start_date", "end_date", "tags", "access_control", "params"),
    *("user_defined_macros", "user_defined_filters", "jinja_environment_kwargs", "template_searchpath"),
)
# A run only sleeps, and the next must not wait for it.
_MOST_ACTIVE_RUNS = 10_000
# When workers are short, which may be the cause of a miss, it takes the next that is free.
_PRIORITY = 1_000_000
_LONGEST_WORKFLOW_ID_BYTES = 240


def with_watched_tasks(sensed: Mapping[str, Seen], workflow: Workflow) -> Mapping[str, Seen]:
    """Adds the tasks that have a deadline to `sensed`, the tasks whose state other DAGs look at."""
    watched = dict(sensed)
    for step, deadline in workflow.deadlines:
        if step and not step.per_item:
            seen = Seen.HOW_IT_ENDED if deadline.if_skipped == "pass" else Seen.NOTHING
            watched[step.sensed_id] = max(seen, watched.get(step.sensed_id, seen))
    return watched


def validate_deadlines(workflow: Workflow, report: Report) -> None:
    when = workflow.spec.schedule
    for step, deadline in workflow.deadlines:
        span = deadline.where.key_span
        if not (workflow.timing.schedule and when.repeats and not when.every):
            fault = "runs only once" if when.once else "runs 'every'" if when.every else workflow.timing.why_not
            message = f"a deadline counts from the times of a cron or a calendar, but {quoted(workflow.id)} {fault}"
            report.add(
                span, "no-computable-runs", message, "schedule it by one of those; or limit a run with 'timeout'"
            )
        elif step and step.per_item:
            message = f"{quoted(step.id)} runs once for each item, and a deadline can watch only one task"
            report.add(span, "not-per-item", message, f"put it on the group {quoted(step.per_item)}")
        elif not step and deadline.has("if_skipped"):
            message = "a whole run is never skipped, so 'if_skipped' has no meaning here"
            report.add(deadline.where.at("if_skipped").key_span, "conflicting-keys", message)
        elif step and step.sensed_id == ids.WHOLE_RUN:
            report.add(span, "duplicate-id", f"the id {quoted(step.task_id)} is kept for the deadline of a whole run")
        elif len(workflow.id.encode()) > _LONGEST_WORKFLOW_ID_BYTES:
            report.add(span, "invalid-id", "the DAG id is too long to have '__deadline' behind it")


def deadline_dag(lowered: LoweredWorkflow, watched: Dag, values: ValueTranslator) -> Dag:
    workflow = lowered.workflow
    arguments: dict[str, Value] = {
        "dag_id": ids.deadline_dag_id(workflow.id),
        "description": f"Watches the deadlines of {workflow.id}. A failed task here is a missed deadline.",
        **{name: watched.arguments[name] for name in _AS_IN_THE_WORKFLOW if name in watched.arguments},
        "catchup": False,
        "max_active_runs": _MOST_ACTIVE_RUNS,
        "is_paused_upon_creation": False,
        **({"default_args": {"owner": workflow.spec.owner}} if workflow.spec.owner else {}),
    }
    watches = [_watch(step, deadline, lowered, watched, values) for step, deadline in workflow.deadlines]
    return Dag(
        id=ids.deadline_dag_id(workflow.id),
        spec_file=watched.spec_file,
        origin=workflow.deadlines[0][1].where,
        constructor=runtime("macros", "RunAwareDAG") if workflow.run_macros else airflow("DAG"),
        arguments=arguments,
        tasks={task.id: task for task in watches},
        groups={},
        uses_project_code=watched.uses_project_code,
    )


def _watch(
    step: Step | None, deadline: DeadlineSpec, lowered: LoweredWorkflow, dag: Dag, values: ValueTranslator
) -> Task:
    workflow = lowered.workflow
    before = set(reachable([step.sensed_id], lambda task_id: dag.tasks[task_id].upstream) if step else dag.tasks)
    causes = [task.id for task in dag.tasks.values() if task.id in before and _can_hold_up(task)]
    waits = {sensor.id: _awaited(dag.tasks[sensor.id]) for sensor in lowered.sensors if sensor.id in before}
    queue = step.defaults.get("queue") if step else workflow.spec.defaults and workflow.spec.defaults.queue
    by = {name: value for name, value in vars(deadline.by).items() if value}
    arguments: dict[str, Value] = {
        "watched": workflow.id,
        "target": step and step.sensed_id,
        "name": f"{workflow.id}/{step.id}" if step else workflow.id,
        "own": own_schedule(workflow),
        "by": Call(runtime("schedules", "Deadline"), (), by),
        "if_skipped": deadline.if_skipped if deadline.has("if_skipped") else None,
        "on_failure_callback": values.callbacks(deadline.on_miss),
        "causes": causes,
        "waits": waits or None,
        # These are for an error in reading the states. A missed deadline is never tried again.
        "retries": 3,
        "retry_delay": timedelta(seconds=30),
        "priority_weight": _PRIORITY,
        "queue": queue,
    }
    return Task(
        id=step.task_id if step else ids.WHOLE_RUN,
        operator=runtime("deadlines", "WatchDeadline"),
        arguments={name: value for name, value in arguments.items() if value is not None},
        upstream=(),
        origin=deadline.where,
        behaviour=Behaviour(),
        role=Role.DEADLINE,
    )


def _can_hold_up(task: Task) -> bool:
    """Tells whether a message may name the task as the cause. The run's end only passes a failure on."""
    return (task.operator is not EMPTY or task.role is Role.WORK) and task.role is not Role.RUN_END


def _awaited(sensor: Task) -> Call:
    names = ("external_dag_id", "external_task_id", "rule", "upstream")
    return Call(runtime("deadlines", "Awaited"), tuple(map(sensor.arguments.get, names)))
