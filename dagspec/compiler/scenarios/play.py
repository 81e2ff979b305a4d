"""Works out how a run goes when some parts of it are given, and says why a task ends as it does."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import prod

from dagspec.analysis.outcomes.simulate import FAILED, SKIPPED, SUCCESS, UPSTREAM_FAILED, Outcome, Situation, simulate
from dagspec.analysis.schedules.clock import clock_of
from dagspec.compiler.scenarios.parts import Parts
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import listing, plural
from dagspec.language.values import Call, Output
from dagspec.model.graph import FAILS, SUCCEEDS, Answer, Task
from dagspec.model.ids import Role
from dagspec.model.project import is_within
from dagspec.runtime.periods import why_overdue
from dagspec.runtime.runs import Run
from dagspec.support.durations import show_moment
from dagspec.support.ordering import reachable
from dagspec.support.zones import zone

_IF_NONE = {"fail": "fails", "skip": "skips", "pass": "succeeds"}
_GATES = (Role.REQUIRES, Role.FETCHABLE)


class PlayedRun:
    """One run of a workflow in which the tasks of `given` do that, and all others what they usually do.

    Without a `run`, every wait has something to take and no period is overdue.
    """

    def __init__(self, parts: Parts, given: Situation, run: Run | None = None) -> None:
        self._parts, self._dag, self._given, self._run = parts, parts.dag, given, run
        # Why a task ends otherwise than it is given, by its id.
        self._remarks: dict[str, str] = {}
        self.answers = dict(given) | dict(self._decided_by_the_date())
        expanded = [task for task in self._dag.tasks.values() if task.expand]
        self.answers |= {task.id: self._members_of(task, None) for task in expanded}
        self.outcome = simulate(self._dag, self.answers)
        # How many members a task has depends on how the source of its list ends.
        while changed := {
            task.id: members
            for task in expanded
            if (members := self._members_of(task, self.outcome)) != self.answers[task.id]
        }:
            self.answers |= changed
            self.outcome = simulate(self._dag, self.answers)

    @property
    def state(self) -> str:
        return FAILED if self.outcome.can_be_red else SUCCESS

    def is_reached(self, task_id: str) -> bool:
        """Tells whether the task runs, and so does what it is given."""
        return self.outcome.started(task_id)

    def choosers(self) -> list[Task]:
        """Returns the tasks of each `if` and `switch` that the run reaches, in the order in which it does."""
        return [
            task
            for task in self._dag.tasks.values()
            if task.role in {Role.IF, Role.SWITCH} and self.is_reached(task.id)
        ]

    def unmet_requirements(self) -> list[Task]:
        """Returns the tasks that skip because a requirement is not met, as they would not in an overdue period."""
        gates = (task for task in self._dag.tasks.values() if task.role in _GATES and self.is_reached(task.id))
        return [task for task in gates if SKIPPED in self.outcome.states[task.id]]

    def task_id_of(self, name: str) -> str:
        """Returns the id of the Airflow task that shows how a part, a group or a branch ends."""
        named = self._parts.by_name.get(name)
        return named[0].task.id if named else self._parts.workflow.steps[name].sensed_id

    def states_of(self, name: str) -> frozenset[str]:
        """Returns the state of a part, a group or a branch, or two where a skip races a failure."""
        task_id = self.task_id_of(name)
        states = self.outcome.states[task_id]
        if name not in self._parts.by_name:
            own = (
                task.id
                for task in self._dag.tasks.values()
                if task.step and not task.setups and is_within(task.step, [name])
            )
            has_failed_itself = UPSTREAM_FAILED in states and any(FAILED in self.outcome.states[one] for one in own)
            return frozenset([FAILED]) if has_failed_itself else states
        if self._dag.tasks[task_id].expand and self.is_reached(task_id):
            return frozenset([next(state for state in (FAILED, SKIPPED, SUCCESS) if state in states)])
        return states

    def member_states(self, task_id: str) -> list[list[str]]:
        """Returns the states of an expanded task's members: one list, or two where a skip races a failure."""
        members = self.answers[task_id]
        assert isinstance(members, list)
        if not self.is_reached(task_id):
            return [[state] * len(members) for state in sorted(self.outcome.states[task_id])]
        return [[FAILED if member is FAILS else SKIPPED if member.skips else SUCCESS for member in members]]

    def why(self, task_id: str) -> str:
        """Says why a task ends as it does."""
        if self.is_reached(task_id) and self.outcome.states[task_id] == {SUCCESS}:
            return self._why_it_succeeds(self._dag.tasks[task_id])

        def leads_further(other: str) -> bool:
            return not self.is_reached(other) or self._dag.tasks[other].waits_for_all

        def parents_to_blame(other: str) -> list[str]:
            upstream = self._dag.tasks[other].upstream if leads_further(other) else ()
            return [parent for parent in upstream if self._holds_back(parent, other)]

        blamed = reachable([task_id], parents_to_blame)
        causes = [self._event(one) for one in blamed if not leads_further(one)]
        causes += [self._unmet_rule(one) for one in blamed if leads_further(one) and not parents_to_blame(one)]
        return listing(dict.fromkeys(causes), most=4)

    def _why_it_succeeds(self, task: Task) -> str:
        if task.chooses_an_arm:
            return f"{self._event(task.id)}, and a check that leads on either way succeeds whatever it gives"
        above = reachable(task.upstream, lambda other: self._dag.tasks[other].upstream)
        unusual = [one for one in above if one in self._given and self.is_reached(one)]
        step = self._parts.workflow.steps.get(task.step)
        rule = f"its trigger rule {step.trigger_rule.value} is met" if step and step.spec.has("trigger_rule") else ""
        after = f" after {listing(map(self._event, unusual), most=4)}" if unusual else ""
        return (rule or "nothing holds it back") + after

    def why_run_ends_so(self) -> str:
        failed = [task for task in self._dag.tasks.values() if FAILED in self.outcome.states[task.id]]
        counting = [task.id for task in failed if not task.behaviour.failure_allowed and task.role is not Role.RUN_END]
        if self.state == FAILED:
            return listing(map(self._event, counting), most=4)
        if failed:
            return f"the failure of {listing(task.step for task in failed)} is allowed"
        if self._run and self._parts.workflow.timing.period and self.unmet_requirements():
            due = show_moment(self._run.due, zone(self._parts.workflow.spec.timezone))
            return f"this run is due on {due}, when its period is not overdue"
        return "nothing fails"

    def impossible(self, task_id: str) -> str:
        """Says why a task cannot do what it is given, or nothing if it can."""
        given, task = self._given[task_id], self._dag.tasks[task_id]
        for plan in (plan for plan, sensor_id in self._parts.plans.items() if sensor_id == task_id):
            if self._run and not plan.pairing.taken_by(self._run) and given != self._without_a_run(plan):
                return f"it has no run to take on that date, so if_none: {plan.if_none} decides"
        lists = (task.expand or {}).values()
        is_known = all(isinstance(items, list) or self._source_of(items).expand for items in lists)
        count = self._count_members(task, self.outcome)
        return (
            f"it has {plural(count, 'member')}" if isinstance(given, list) and is_known and len(given) != count else ""
        )

    def _without_a_run(self, plan: PlannedWait) -> Answer:
        return self._parts.by_task[self._parts.plans[plan]].results[_IF_NONE[plan.if_none]]

    def _holds_back(self, parent: str, child: str) -> bool:
        answer = self._answer_of(self._dag.tasks[parent])
        passes_over = isinstance(answer, Answer) and answer.follows not in {None, child}
        return passes_over or self.outcome.states[parent] != {SUCCESS}

    def _answer_of(self, task: Task) -> Answer | list[Answer]:
        return self.answers.get(task.id, next(iter(task.behaviour.answers), SUCCEEDS))

    def _event(self, task_id: str) -> str:
        """Says what a task that runs does, as a test would give it."""
        part, task = self._parts.by_task.get(task_id), self._dag.tasks[task_id]
        if part is None:
            return f"{task_id} does not succeed"
        answer = self._given.get(task_id, self._answer_of(task))
        if answer == []:
            return f"the list that {part.name} is expanded over is empty, or its source has not succeeded"
        if isinstance(answer, list):
            return f"{part.name} has the members [{', '.join(map(part.word_for, answer))}]"
        word = part.word_for(answer)
        event = f"{part.name} {word}" if word in {"succeeds", "fails", "skips"} else f"{part.name} gives {word}"
        return f"{event}, and {self._remarks[task_id]}" if task_id in self._remarks else event

    def _unmet_rule(self, task_id: str) -> str:
        task = self._dag.tasks[task_id]
        step = self._parts.workflow.steps.get(task.step)
        return f"the trigger rule {(step or task).trigger_rule.value} of {task.step or task.id} is not met"

    def _decided_by_the_date(self) -> Iterator[tuple[str, Answer]]:
        """Yields what waits do that have no run to take, and what unmet requirements do in an overdue period."""
        if self._run is None:
            return
        for plan, sensor_id in self._parts.plans.items():
            if sensor_id not in self._given and not plan.pairing.taken_by(self._run):
                self._remarks[sensor_id] = "that is since it has no run to take"
                yield sensor_id, self._without_a_run(plan)
        for task_id, answer in self._given.items():
            if (
                self._dag.tasks[task_id].role in _GATES
                and isinstance(answer, Answer)
                and answer.skips
                and self._overdue
            ):
                self._remarks[task_id] = self._overdue
                yield task_id, FAILS

    @cached_property
    def _overdue(self) -> str | None:
        workflow = self._parts.workflow
        period, schedule = workflow.timing.period, workflow.timing.schedule
        if not (period and self._run):
            return None
        clock = clock_of(schedule) if schedule else None
        return why_overdue(self._run, clock, period.unit, zone(workflow.spec.timezone), period.overdue_after)

    def _members_of(self, task: Task, outcome: Outcome | None) -> list[Answer]:
        """Returns what each member of an expanded task does. An output has one item unless more are given."""
        given = self._given.get(task.id, SUCCEEDS)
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
        members = self.answers.get(source.id)
        return members.count(SUCCEEDS) if isinstance(members, list) else 1

    def _source_of(self, items: object) -> Task:
        """Returns the author's task whose output is a list to expand over."""
        assert isinstance(items, Output)
        source = self._dag.tasks[items.task]
        if source.role is not Role.OVER:
            return source
        reference = source.arguments["source"]
        assert isinstance(reference, Call)
        return self._dag.tasks[str(reference.args[0])]
