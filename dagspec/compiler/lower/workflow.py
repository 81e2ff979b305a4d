"""Turns one workflow's steps into a DAG, in these passes.

| Pass                     | What it does                                                                  |
|--------------------------|-------------------------------------------------------------------------------|
| `lower_steps`            | Makes each step's tasks, and puts them below what the step needs              |
| `share_sensors`          | Lets equal waits share a sensor, where that changes nothing                   |
| `without_idle_helpers`   | Leaves out the empty tasks that change no outcome                             |
| `_add_markers`           | Adds a marker below each task that some workflow waits for                    |
| `wire_outputs`           | Lets each `$output` reach its task without an edge that would change the run  |
| `relay_setups`           | Keeps what Airflow does not allow below a setup away from it                  |
| `end_tasks`              | Adds the leaves that keep a run red after any failure                         |
| `settle_races`           | Makes a failure beat a skip, where something can tell the two apart           |
| `free_rules_from_setups` | Keeps a setup from overriding the trigger rules below it                      |
| `decide_per_item`        | Keeps the items of an expanded group apart                                    |
| `_say_defaults_once`     | Leaves out of each task what the DAG's `default_args` give it                 |
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from dagspec.analysis.outcomes.races import Races, Seen
from dagspec.analysis.schedules.airflow_crons import has_idle_runs
from dagspec.compiler.lower.dag_arguments import dag_arguments, shared_arguments
from dagspec.compiler.lower.deadlines import deadline_dag, validate_deadlines, with_watched_tasks
from dagspec.compiler.lower.draft import Draft
from dagspec.compiler.lower.ends import StepEnds
from dagspec.compiler.lower.helpers import without_idle_helpers
from dagspec.compiler.lower.outputs import wire_outputs
from dagspec.compiler.lower.patterns.context import FOR_GENERATED_TASKS, StepContext, ValueTranslator
from dagspec.compiler.lower.patterns.dates import schedule_gate
from dagspec.compiler.lower.patterns.end import end_tasks
from dagspec.compiler.lower.patterns.marker import Marker, marker_task, markers_for
from dagspec.compiler.lower.per_item import decide_per_item
from dagspec.compiler.lower.project import LoweredWorkflow, sensors_of
from dagspec.compiler.lower.races import settle_races
from dagspec.compiler.lower.sensors import share_sensors
from dagspec.compiler.lower.skipping_operators import report_hidden_failures
from dagspec.compiler.lower.steps import lower_steps
from dagspec.compiler.lower.teardown import free_rules_from_setups, relay_setups
from dagspec.compiler.waits.plan import PlannedWait, plan_waits
from dagspec.diagnostics import Report
from dagspec.language.values import Arguments, Symbol, airflow, runtime
from dagspec.model.graph import Dag, Task, Tasks
from dagspec.model.interface import ProjectView
from dagspec.model.project import Workflow
from dagspec.support.prefixes import top_level_modules


@dataclass(frozen=True)
class DraftedWorkflow:
    """Holds a workflow that has its sensors, which is as far as it gets without the markers that others ask of it."""

    workflow: Workflow
    project: ProjectView
    plans: list[PlannedWait]
    values: ValueTranslator
    # What the project's waits can tell about its tasks, by their ids.
    sensed: Mapping[str, Seen]
    # Holds its diagnostics so far. The later passes add theirs.
    report: Report
    # None if it cannot be lowered.
    draft: Draft | None = None
    ends: Mapping[str, StepEnds] = field(default_factory=dict)

    def context_of(self, step_id: str) -> StepContext:
        step, values = self.workflow.steps[step_id], self.values
        if step.outputs:
            values = values._replace(
                outputs={name: self.workflow.steps[source] for name, source in step.outputs.items()}
            )
        return StepContext(project=self.project, workflow=self.workflow, step=step, values=values, report=self.report)

    def markers(self) -> list[Marker]:
        """Returns the markers that its sensors ask of the project's workflows."""
        sensors = sorted(sensors_of(self.draft.sensor_ids), key=lambda sensor: sensor.id) if self.draft else ()
        of_workflows = (sensor for sensor in sensors if not sensor.plan.upstream.is_external)
        return [marker for sensor in of_workflows for marker in markers_for(sensor.plan, sensor.id)]


def draft_workflow(workflow: Workflow, project: ProjectView, sensed: Mapping[str, Seen]) -> DraftedWorkflow:
    """Plans the waits, and runs the passes that make the sensors."""
    report, of_waits = Report(), Report()
    plans = plan_waits(workflow, project.dags, of_waits)
    values = ValueTranslator(top_level_modules(project.code))
    sensed = with_watched_tasks(sensed, workflow)
    drafted = DraftedWorkflow(workflow, project, plans, values, sensed, report)
    if not workflow.is_broken:
        validate_deadlines(workflow, report)
        draft = Draft(report)
        if has_idle_runs(workflow.timing.schedule):
            draft.add(schedule_gate(workflow, _worker_arguments(drafted, None)))
        ends = lower_steps(workflow, plans, drafted.context_of, draft)
        share_sensors(draft, sensed)
        drafted = drafted if report.has_errors else replace(drafted, draft=draft, ends=ends)
    report.extend(of_waits.as_found())
    return drafted


def finish_workflow(drafted: DraftedWorkflow, markers: Sequence[Marker]) -> LoweredWorkflow:
    """Adds the markers that other workflows ask for, and runs the passes that follow them."""
    draft = drafted.draft
    dag = _finish(drafted, draft, markers) if draft else None
    lowered = LoweredWorkflow(drafted.workflow, drafted.project, drafted.plans, dag, draft.sensor_ids if draft else {})
    if dag and drafted.workflow.deadlines:
        return replace(lowered, deadline_dag=deadline_dag(lowered, dag, drafted.values))
    return lowered


def _add_markers(drafted: DraftedWorkflow, draft: Draft, markers: Sequence[Marker]) -> None:
    """Puts each marker below its target, or for a wait on the whole run below the leaves."""
    followed = {parent for task in draft.tasks.values() for parent in task.upstream}
    leaves = tuple(task_id for task_id in draft.tasks if task_id not in followed)
    for marker in markers:
        parents = (drafted.ends[marker.target].through,) if marker.target else leaves
        origin = (drafted.workflow.steps[marker.target] if marker.target else drafted.workflow).spec.where
        draft.add(marker_task(marker, parents, origin, drafted.project.target.has_dateless_runs))


def _finish(drafted: DraftedWorkflow, draft: Draft, markers: Sequence[Marker]) -> Dag:
    workflow, context_of, sensed = drafted.workflow, drafted.context_of, drafted.sensed
    worker_arguments_of = partial(_worker_arguments, drafted)
    kept, left_out = without_idle_helpers(draft.tasks, workflow.steps, sensed)
    if left_out:
        draft.revise(kept.values())
    if markers:
        _add_markers(drafted, draft, markers)
    has_outputs = any(step.outputs for step in workflow.steps.values())
    has_teardowns = any(step.setups for step in workflow.steps.values())

    tasks: Tasks = draft.tasks
    if has_outputs:
        tasks = draft.revise(wire_outputs(tasks, context_of))
    if has_teardowns:
        tasks = draft.revise(relay_setups(tasks, context_of))
    if run_ends := end_tasks(tasks, workflow.spec.where, worker_arguments_of(None)):
        tasks = draft.revise([*tasks.values(), *run_ends])
    races = Races(tasks, sensed)
    report_hidden_failures(tasks, races, context_of)
    if races.racing:
        tasks = draft.revise(settle_races(tasks, races.racing, context_of, worker_arguments_of))
    if has_teardowns:
        tasks = draft.revise(free_rules_from_setups(tasks, sensed, context_of))
        # The last two passes may have put more below a setup.
        tasks = draft.revise(relay_setups(tasks, context_of))
    if has_items := any(step.per_item for step in workflow.steps.values()):
        tasks = draft.revise(decide_per_item(tasks, worker_arguments_of))
    if shared := shared_arguments(workflow):
        tasks = draft.revise(_say_defaults_once(tasks, shared))
    return Dag(
        id=workflow.id,
        spec_file=workflow.file,
        origin=workflow.spec.where,
        constructor=_dag_class(workflow, has_items),
        arguments=dag_arguments(workflow, drafted.project.is_child, drafted.values, drafted.report),
        tasks=tasks,
        groups=draft.groups,
        left_out=left_out,
        uses_project_code=bool(drafted.project.code),
    )


def _dag_class(workflow: Workflow, has_items: bool) -> Symbol:
    """Returns a class whose Jinja knows `item` and the run macros, as far as the workflow has those."""
    if has_items:
        return runtime("items", "ItemDAG")
    return runtime("macros", "RunAwareDAG") if workflow.run_macros else airflow("DAG")


def _worker_arguments(drafted: DraftedWorkflow, task: Task | None) -> Arguments:
    """Returns the arguments that a generated task takes from `defaults` if it runs on a worker.

    They come from the `defaults` around `task`, or from the workflow's if no task is given.
    """
    if task:
        assert drafted.draft
        served = (plan.step.id for plan, sensor_id in drafted.draft.sensor_ids.items() if sensor_id == task.id)
        return drafted.context_of(task.step or next(served)).inherited()
    defaults = drafted.workflow.spec.defaults
    inherited = {name: getattr(defaults, name) for name in FOR_GENERATED_TASKS if defaults and defaults.has(name)}
    return drafted.values.settings(inherited, FOR_GENERATED_TASKS)


def _say_defaults_once(tasks: Tasks, shared: Arguments) -> Iterator[Task]:
    """Yields each task without the arguments that the DAG's `default_args` give it anyway."""
    for task in tasks.values():
        kept = {name: value for name, value in task.arguments.items() if name not in shared or shared[name] != value}
        yield task._replace(arguments=kept) if len(kept) < len(task.arguments) else task
