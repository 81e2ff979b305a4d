"""Simulates the run that a test describes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import prod

from dagspec.analysis.outcomes.simulate import Outcome, Situation, instance_id, simulate
from dagspec.analysis.schedules.clock import clock_of
from dagspec.compiler.scenarios.parts import Parts
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import plural
from dagspec.language.spec.trigger_rules import FAILED, SKIPPED, SUCCESS, UPSTREAM_FAILED
from dagspec.language.values import Call, Output
from dagspec.model.graph import FAILS, SUCCEEDS, Answer, Task
from dagspec.model.ids import Role
from dagspec.model.project import is_within
from dagspec.runtime.periods import why_overdue
from dagspec.runtime.runs import Run
from dagspec.support.zones import zone

_IF_NONE = {"fail": "fails", "skip": "skips", "pass": "succeeds"}
_WORST_FIRST = (FAILED, UPSTREAM_FAILED, SKIPPED, SUCCESS)


class PlayedRun:
    """Simulates one run, in which the tasks in `given` end as it says, and all others as they usually do.

    Without a `run`, and so without a date, every wait has an upstream run and no period is overdue.
    """

    def __init__(self, parts: Parts, given: Situation, run: Run | None = None) -> None:
        self.parts, self.dag, self.given, self.run = parts, parts.dag.with_all_ends, given, run
        # Why a task ends otherwise than it is given, by its id.
        self.remarks: dict[str, str] = {}
        self.answers = dict(given) | dict(self._decided_by_the_date())
        expanded = [task for task in self.dag.tasks.values() if task.expand]
        self.answers |= {task.id: self._members_of(task, None) for task in expanded}
        self.outcome = simulate(self.dag, self.answers)
        # How many members a task has depends on how the source of its list ends.
        while changed := {
            task.id: members
            for task in expanded
            if (members := self._members_of(task, self.outcome)) != self.answers[task.id]
        }:
            self.answers |= changed
            self.outcome = simulate(self.dag, self.answers)

    @property
    def state(self) -> str:
        return FAILED if self.outcome.can_be_red else SUCCESS

    def is_reached(self, task_id: str) -> bool:
        """Tells whether the task starts. Only then does it matter what it is given."""
        return self.outcome.started(task_id)

    def choosers(self) -> list[Task]:
        """Returns the tasks of each `if` and `switch` that the run reaches, in the order in which it does."""
        choosers = (task for task in self.dag.tasks.values() if task.role in {Role.IF, Role.SWITCH})
        return [task for task in choosers if self.is_reached(task.id)]

    def missing_inputs(self) -> list[Task]:
        """Returns the tasks that skip because an input is missing, as they would not in an overdue period."""
        gates = (task for task in self.dag.tasks.values() if _fails_if_overdue(task) and self.is_reached(task.id))
        return [task for task in gates if SKIPPED in self.outcome.states[task.id]]

    def task_id_of(self, name: str) -> str:
        """Returns the id of the Airflow task that shows how a part, a group or a branch ends."""
        named = self.parts.by_name.get(name)
        return named[0].task.id if named else self.parts.workflow.steps[name].sensed_id

    def states_of(self, name: str) -> frozenset[str]:
        """Returns the state of a part, a group or a branch, or two where a skip races a failure."""
        task_id = self.task_id_of(name)
        states = self.outcome.states[task_id]
        is_part = name in self.parts.by_name
        is_expanded = is_part and self.dag.tasks[task_id].expand and self.is_reached(task_id)
        if is_expanded or len(self._instances_of(task_id)) > 1:
            states = frozenset([min(states, key=_WORST_FIRST.index)])
        if not is_part and UPSTREAM_FAILED in states:
            inside = (task for task in self.dag.tasks.values() if task.step and is_within(task.step, [name]))
            if any(FAILED in self.outcome.states[task.id] and not task.setups for task in inside):
                return frozenset([FAILED])
        return states

    def member_states(self, task_id: str) -> list[frozenset[str]]:
        """Returns the state of each member or item of a task, or two where a skip races a failure."""
        if self.dag.tasks[task_id].per_item:
            return [self.outcome.states[instance] for instance in self._instances_of(task_id)]
        members = self.answers[task_id]
        assert isinstance(members, list)
        if not self.is_reached(task_id):
            return [self.outcome.states[task_id]] * len(members)
        return [frozenset([FAILED if member is FAILS else SKIPPED if member.skips else SUCCESS]) for member in members]

    def _instances_of(self, task_id: str) -> list[str]:
        """Returns the ids that a task in an expanded group has for each item, and none for any other task."""
        first = self.dag.item_tasks.get(self.dag.tasks[task_id].per_item)
        items = self.answers[first.id] if first else []
        assert isinstance(items, list)
        return [instance_id(task_id, index) for index in range(len(items))]

    def impossible(self, task_id: str) -> str:
        """Says why a task cannot do what it is given, or nothing if it can."""
        given, task = self.given[task_id], self.dag.tasks[task_id]
        for plan in (plan for plan, sensor_id in self.parts.plans.items() if sensor_id == task_id):
            if self.run and not plan.pairing.awaited_by(self.run) and given != self._without_a_run(plan):
                return f"it has no run to take on that date, so if_none: {plan.if_none} decides"
        expanded = self.dag.item_tasks.get(task.per_item, task)
        sources = [self._source_of(items) for items in (expanded.expand or {}).values() if not isinstance(items, list)]
        is_known = all(source.expand or source.per_item for source in sources)
        count = self._count_members(expanded, self.outcome)
        if isinstance(given, list) and is_known and len(given) != count:
            return f"it has {plural(count, 'item' if task.per_item else 'member')}"
        return ""

    def _without_a_run(self, plan: PlannedWait) -> Answer:
        return self.parts.by_task[self.parts.plans[plan]].results[_IF_NONE[plan.if_none]]

    def _decided_by_the_date(self) -> Iterator[tuple[str, Answer | list[Answer]]]:
        """Yields the answers of waits that have no upstream run, and of missing inputs in an overdue period."""
        if self.run is None:
            return
        for plan, sensor_id in self.parts.plans.items():
            if sensor_id not in self.given and not plan.pairing.awaited_by(self.run):
                self.remarks[sensor_id] = "that is because it has no run to wait for"
                yield sensor_id, self._without_a_run(plan)
        for task_id, given in self.given.items():
            answers = given if isinstance(given, list) else [given]
            if _fails_if_overdue(self.dag.tasks[task_id]) and any(answer.skips for answer in answers) and self._overdue:
                self.remarks[task_id] = self._overdue
                failing = [FAILS if answer.skips else answer for answer in answers]
                yield task_id, failing if isinstance(given, list) else FAILS

    @cached_property
    def _overdue(self) -> str | None:
        workflow = self.parts.workflow
        period, schedule = workflow.timing.period, workflow.timing.schedule
        if not (period and self.run):
            return None
        clock = clock_of(schedule) if schedule else None
        return why_overdue(self.run, clock, period.unit, zone(workflow.spec.timezone), period.overdue_after)

    def _members_of(self, task: Task, outcome: Outcome | None) -> list[Answer]:
        """Returns what each member of an expanded task does. An output has one item unless more are given."""
        given = self.given.get(task.id, SUCCEEDS)
        if task.role is Role.ITEM:
            in_group = (does for other, does in self.given.items() if self.dag.tasks[other].per_item == task.per_item)
            given = next(([SUCCEEDS] * len(does) for does in in_group if isinstance(does, list)), given)
        count = self._count_members(task, outcome)
        if isinstance(given, list):
            return given if count else []
        return [given] * count

    def _count_members(self, task: Task, outcome: Outcome | None) -> int:
        lists = (task.expand or {}).values()
        return prod(len(items) if isinstance(items, list) else self._length_of(items, outcome) for items in lists)

    def _length_of(self, items: object, outcome: Outcome | None) -> int:
        if outcome is None:
            return 1
        source = self._source_of(items)
        if SUCCESS not in outcome.states[source.id]:
            return 0
        if source.per_item:
            ends = [outcome.states.get(instance) for instance in self._instances_of(source.id)]
            return ends.count(frozenset([SUCCESS]))
        members = self.answers.get(source.id)
        return members.count(SUCCEEDS) if isinstance(members, list) else 1

    def _source_of(self, items: object) -> Task:
        """Returns the author's task whose output is a list to expand over."""
        assert isinstance(items, Output)
        source = self.dag.tasks[items.task]
        if source.role is not Role.OVER:
            return source
        reference = source.arguments["source"]
        assert isinstance(reference, Call)
        return self.dag.tasks[str(reference.args[0])]


def _fails_if_overdue(task: Task) -> bool:
    """Tells whether the task skips only for a missing input, and so cannot skip once its period is overdue."""
    has_other_reasons = any(task.arguments.get(name) == "skip" for name in ("if_failed", "if_skipped", "if_none"))
    return task.role in {Role.REQUIRES, Role.FETCHABLE} or (
        "fails_if_overdue" in task.arguments and not has_other_reasons
    )
