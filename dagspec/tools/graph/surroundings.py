"""Draws a DAG's links to others, for the page: what it waits for, starts and updates, and who waits for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from dagspec.analysis.schedules.describe import describe_rule
from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics.wording import plural
from dagspec.model.assets import asset_name, asset_uses
from dagspec.model.graph import Dag
from dagspec.model.project import Workflow
from dagspec.support.durations import show_duration, show_moment
from dagspec.tools.graph.dag_view import work_by_step
from dagspec.tools.graph.dependencies import WHOLE_RUN
from dagspec.tools.graph.drawing import Arrow, Box, Detail, contents_of
from dagspec.tools.graph.project_view import condition_in_brief
from dagspec.tools.graph.timeline import runs_due_from


class Neighbours(NamedTuple):
    """Holds the boxes around a DAG, and their arrows twice: to and from its steps, and its Airflow tasks."""

    boxes: list[Box]
    to_steps: list[Arrow]
    to_tasks: list[Arrow]


class Surroundings:
    """Makes the boxes around each DAG. A wait's box shows an example: its first run that is due from `moment` on.

    The id of each box has a slash, so it cannot clash with a step's or a task's.
    """

    def __init__(self, lowered: LoweredProject, moment: datetime) -> None:
        self._lowered = lowered
        self._moment = moment
        self._assets = asset_uses(lowered.project)
        self._details: dict[tuple[str, str], list[Detail]] = {}
        self._awaited = {plan: self._awaited_box(plan) for plans in lowered.plans.values() for plan in plans}
        for plan, box in self._awaited.items():
            waits_for = Detail(
                "Waits for", f"{plan.name}\n{box.subtitle}\n{box.note}", plan.upstream.id, plan.task or ""
            )
            sensor = Detail("Generated tasks", lowered.sensor_ids[plan], plan.workflow.id, lowered.sensor_ids[plan])
            self._details.setdefault((plan.workflow.id, plan.step.id), []).extend([waits_for, sensor])

    def details_of(self, dag_id: str, step_id: str) -> list[Detail]:
        """Returns what a step waits for and by which sensors."""
        return list(dict.fromkeys(self._details.get((dag_id, step_id), ())))

    def around(self, workflow: Workflow, dag: Dag) -> Neighbours:
        boxes: dict[str, Box] = {}
        to_steps, to_tasks = [], []
        for plan in self._lowered.plans[workflow.id]:
            box = boxes.setdefault(self._awaited[plan].id, self._awaited[plan])
            to_steps.append(Arrow(box.id, plan.step.id, "wait"))
            to_tasks.append(Arrow(box.id, self._lowered.sensor_ids[plan], "wait"))
        condition = workflow.spec.schedule.assets
        starts = f"this DAG starts on {condition_in_brief(condition)}" if condition else ""
        for name in self._assets.starting[workflow.id]:
            box = self._asset_box(f"starts/{name}", name, starts)
            boxes[box.id] = box
            first_steps = (step for step in workflow.steps.values() if not step.parent and not step.needs)
            to_steps += [Arrow(box.id, step.id, "asset") for step in first_steps]
            to_tasks += [Arrow(box.id, task.id, "asset") for task in dag.tasks.values() if not task.upstream]
        work = work_by_step(dag)
        # A group has no task of its own, and the last that is generated for it follows its members.
        last_tasks = {task.step: task for task in dag.tasks.values()} | work
        for step_id, box, kind in self._outlets(workflow):
            boxes[box.id] = box
            to_steps.append(Arrow(step_id, box.id, kind))
            to_tasks.append(Arrow(last_tasks[step_id].id, box.id, kind))
        return Neighbours(list(boxes.values()), to_steps, to_tasks)

    def _outlets(self, workflow: Workflow) -> Iterator[tuple[str, Box, str]]:
        """Yields each step that starts a DAG or updates an asset, with the box for that and the kind of arrow."""
        for step in workflow.steps.values():
            if started := step.spec.child_runs:
                child = started.dag
                yield step.id, Box(f"child/{child}", "other", child, "child runs", leads_to=(child, "")), "child"
            for name in map(asset_name, step.spec.produces):
                yield step.id, self._asset_box(f"asset/{name}", name, "asset"), "asset"

    def _asset_box(self, box_id: str, name: str, subtitle: str) -> Box:
        producers = self._assets.producers.get(name, ())
        details = [Detail("Updated by", step_id, dag_id, step_id) for dag_id, step_id in producers]
        consumers = (dag_id for dag_id, names in self._assets.starting.items() if name in names)
        details += [Detail("Starts", dag_id, dag_id) for dag_id in consumers]
        return Box(id=box_id, kind="asset", title=name, subtitle=subtitle, details=tuple(details))

    def _awaited_box(self, plan: PlannedWait) -> Box:
        rule = describe_rule(plan.pairing.rule)
        forced, _ = plan.pairing.longest_forced_wait
        return Box(
            id=f"wait/{plan.name}/{rule}",
            kind="other",
            title=plan.name,
            subtitle=f"{rule}; starts up to {show_duration(forced)} later" if forced else rule,
            note=self._example(plan),
            leads_to=(plan.upstream.id, plan.task or ""),
        )

    def _example(self, plan: PlannedWait) -> str:
        pairing = plan.pairing
        run = next(runs_due_from(pairing.own, self._moment), None)
        run, taken = (run, pairing.awaited_by(run)) if run else pairing.example
        dates = [show_moment(end.logical, pairing.upstream.zone) for end in taken[:1] + taken[-1:]]
        if len(taken) > 1:
            any_of = "any of " if plan.any_will_do else ""
            taken_runs = f"{any_of}{len(taken):,} runs, from logical date {dates[0]}\nto logical date {dates[1]}"
        else:
            taken_runs = f"logical date {dates[0]}" if taken else "no run"
        return f"Logical date {show_moment(run.logical, pairing.own.zone)}\ntakes {taken_runs}"


class Waiters:
    """Finds who waits for each box of a DAG: for that box itself, for a group around it, or for the whole run."""

    def __init__(self, lowered: LoweredProject) -> None:
        self._plans: dict[tuple[str, str], list[PlannedWait]] = {}
        for plan in (plan for plans in lowered.plans.values() for plan in plans):
            self._plans.setdefault((plan.upstream.id, plan.task or WHOLE_RUN), []).append(plan)

    def of_whole_run(self, dag_id: str) -> list[Detail]:
        return list(dict.fromkeys(self._details(dag_id, WHOLE_RUN, "for the whole run")))

    def marked(self, dag_id: str, boxes: Sequence[Box]) -> list[Box]:
        """Returns the boxes with their waiters among their details, and with a mark on those that have some."""
        by_id, contents = {box.id: box for box in boxes}, contents_of(boxes)
        return [
            box._replace(
                details=(*self._listed_for(dag_id, box, by_id), *box.details),
                mark=self._mark(dag_id, contents[box.id]),
            )
            if box.has_reach and box.kind != "generated"
            else box
            for box in boxes
        ]

    def _listed_for(self, dag_id: str, box: Box, by_id: dict[str, Box]) -> Iterable[Detail]:
        details = list(self._details(dag_id, box.id, ""))
        holder = box
        while holder.parent:
            holder = by_id[holder.parent]
            details += self._details(dag_id, holder.id, f"for all of {holder.id}")
        if box.id != WHOLE_RUN:
            details += self.of_whole_run(dag_id)
        # A step that waits in several of these ways is listed once, with the nearest.
        nearest: dict[tuple[str, str], Detail] = {}
        for detail in details:
            nearest.setdefault((detail.dag, detail.box), detail)
        return nearest.values()

    def _details(self, dag_id: str, target: str, note: str) -> Iterator[Detail]:
        for plan in self._plans.get((dag_id, target), ()):
            yield Detail("Waited for by", f"{plan.step.id}\n{note}".strip(), plan.workflow.id, plan.step.id)

    def _mark(self, dag_id: str, boxes: Iterable[Box]) -> str:
        """Counts the steps that wait for any of the boxes, so that a folded group shows what its members would."""
        steps = {(plan.workflow.id, plan.step.id) for box in boxes for plan in self._plans.get((dag_id, box.id), ())}
        dags = {waiting_dag for waiting_dag, _ in steps}
        return f"awaited by {len(steps):,} in {plural(len(dags), 'DAG')}" if steps else ""
