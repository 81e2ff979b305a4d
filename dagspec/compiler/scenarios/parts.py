"""Names the parts of a workflow whose result a test can choose: its tasks, checks, fetches and waits.

A name is a task's id and then the YAML keys down to the part, joined by `/`: `load/requires/input/fetch`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.model.graph import FAILS, SKIPS, SUCCEEDS, Answer, AnswerKey, Task
from dagspec.model.ids import Role
from dagspec.model.project import Step

_KEYS = {
    Role.DONE_IF: "done_if",
    Role.IF: "if",
    Role.SWITCH: "switch",
    Role.REQUIRES: "requires/{}",
    Role.FETCHABLE: "requires/{}/fetch/when",
    Role.FETCH: "requires/{}/fetch",
    # The requirement's check once more, after its fetch.
    Role.FETCHED: "requires/{}/fetched",
}
_YES_OR_NO = {
    **dict.fromkeys([AnswerKey.DONE_ALREADY, AnswerKey.PRESENT, AnswerKey.FETCHABLE], "yes"),
    **dict.fromkeys([AnswerKey.NOT_DONE, AnswerKey.ABSENT, AnswerKey.NOT_FETCHABLE], "no"),
}


class Part(NamedTuple):
    """Holds a part's name, its Airflow task, and the results that a test can give it, such as "fails", usual first."""

    name: str
    task: Task
    results: Mapping[str, Answer]

    def word_for(self, answer: Answer) -> str:
        """Returns the result that a test writes for this answer of the task."""
        exact = [word for word, meaning in self.results.items() if meaning == answer]
        alike = [word for word, meaning in self.results.items() if meaning.skips == answer.skips]
        return (exact or alike)[0]


class Parts:
    """Holds one workflow's parts by name, and by task id. Of several parts with one task, `by_task` has the first."""

    def __init__(self, lowered: LoweredWorkflow) -> None:
        assert lowered.dag
        self.workflow, self.dag = lowered.workflow, lowered.dag
        self.plans = {plan: lowered.sensor_ids[plan] for plan in lowered.plans}
        # A name stands for several sensors if a step has several waits on one target.
        self.by_name: dict[str, list[Part]] = {}
        self.by_task: dict[str, Part] = {}
        for part in (*self._of_steps(), *self._of_waits()):
            self.by_name.setdefault(part.name, []).append(part)
            self.by_task.setdefault(part.task.id, part)

    def _of_steps(self) -> Iterator[Part]:
        for task in self.dag.tasks.values():
            if task.role is Role.WORK:
                yield from _of_work(task, self.workflow.steps[task.step])
            elif task.role in _KEYS:
                yield Part(f"{task.step}/{_KEYS[task.role].format(task.subject)}", task, _results_of(task))

    def _of_waits(self) -> Iterator[Part]:
        for plan, sensor_id in self.plans.items():
            task = self.dag.tasks[sensor_id]
            results = {"succeeds": SUCCEEDS, "fails": FAILS}
            if task.behaviour.answers:
                results["skips"] = task.behaviour.answers[-1]
            for name in _names_of_wait(plan):
                yield Part(name, task, results)


def _names_of_wait(plan: PlannedWait) -> Iterator[str]:
    start = f"{plan.step.id}/waits_for"
    yield f"{start}/{plan.name}"
    if plan.is_self and plan.wait.task:
        yield from dict.fromkeys(f"{start}/{name}" for name in (plan.task, plan.wait.task))
    if len(plan.step.spec.waits_for) == 1:
        yield start


def _of_work(task: Task, step: Step) -> Iterator[Part]:
    results = {"succeeds": SUCCEEDS}
    if task.behaviour.can_fail:
        results["fails"] = FAILS
    if task.behaviour.may_skip or SKIPS in task.behaviour.answers:
        results["skips"] = SKIPS
    yield Part(step.id, task, results)
    if task.expand:
        yield Part(f"{step.id}/expand", task, results)
    if step.spec.wait_until:
        fails_softly = task.arguments.get("soft_fail") or task.arguments.get("never_fail")
        gives_up = SKIPS if fails_softly or step.spec.if_timed_out == "skip" else FAILS
        yield Part(f"{step.id}/wait_until", task, {"yes": SUCCEEDS, "no": gives_up, "error": FAILS})


def _results_of(task: Task) -> dict[str, Answer]:
    answers = task.behaviour.answers
    if task.role is Role.FETCH:
        return {"succeeds": SUCCEEDS, "fails": FAILS, **({"skips": SKIPS} if task.behaviour.may_skip else {})}
    if task.role is Role.FETCHED:
        return {"yes": SUCCEEDS, "no": FAILS, "error": FAILS}
    if task.role is Role.SWITCH:
        cases = {answer.arm: answer for answer in answers}
        return cases if "error" in cases else cases | {"error": FAILS}
    if task.role is Role.IF:
        return {"yes" if answer.arm == "then" else "no": answer for answer in answers} | {"error": FAILS}
    return {_YES_OR_NO[answer.key]: answer for answer in answers} | {"error": FAILS}
