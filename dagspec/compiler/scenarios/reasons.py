"""Says why a task of a played run, or the run itself, ends as it does."""

from __future__ import annotations

from dagspec.analysis.outcomes.simulate import usual_answer
from dagspec.compiler.scenarios.play import PlayedRun
from dagspec.diagnostics import listing
from dagspec.language.spec.trigger_rules import FAILED, SUCCESS
from dagspec.model.graph import Answer, Task
from dagspec.model.ids import Role
from dagspec.support.durations import show_moment
from dagspec.support.ordering import reachable
from dagspec.support.zones import zone


class Reasons:
    """Explains a run in the words of a test, as in "extract fails". Each reason can follow "that is because"."""

    def __init__(self, played: PlayedRun) -> None:
        self._played, self._dag, self._states = played, played.dag, played.outcome.states

    def of_task(self, task_id: str) -> str:
        """Says why a task ends as it does."""
        if self._played.is_reached(task_id) and self._states[task_id] == {SUCCESS}:
            return self._why_it_succeeds(self._dag.tasks[task_id])

        def is_held_back(other: str) -> bool:
            task = self._dag.tasks[other]
            # A task that runs for one item may be held back for another.
            is_per_item = bool(task.per_item) and task.role is not Role.ITEM
            is_only_held = is_per_item and other not in self._played.given and not task.chooses_an_arm
            return not self._played.is_reached(other) or task.waits_for_all or is_only_held

        def parents_to_blame(other: str) -> list[str]:
            upstream = self._dag.tasks[other].upstream if is_held_back(other) else ()
            return [parent for parent in upstream if self._holds_back(parent, other)]

        blamed = reachable([task_id], parents_to_blame)
        causes = [self._event(other) for other in blamed if not is_held_back(other)]
        causes += [self._unmet_rule(other) for other in blamed if is_held_back(other) and not parents_to_blame(other)]
        return listing(dict.fromkeys(causes), most=4)

    def _why_it_succeeds(self, task: Task) -> str:
        if task.chooses_an_arm:
            return f"{self._event(task.id)}, and a check that leads on either way succeeds whatever it gives"
        above = reachable(task.upstream, lambda other: self._dag.tasks[other].upstream)
        unusual = [other for other in above if other in self._played.given and self._played.is_reached(other)]
        step = self._played.parts.workflow.steps.get(task.step)
        rule = f"its trigger rule {step.trigger_rule.value} is met" if step and step.spec.has("trigger_rule") else ""
        after = f" after {listing(map(self._event, unusual), most=4)}" if unusual else ""
        return (rule or "nothing holds it back") + after

    def of_run(self) -> str:
        """Says why the run fails or succeeds."""
        failed = [task for task in self._dag.tasks.values() if FAILED in self._states[task.id]]
        counting = [task.id for task in failed if not task.behaviour.failure_allowed and task.role is not Role.RUN_END]
        if self._played.state == FAILED:
            return listing(map(self._event, counting), most=4)
        if failed:
            return f"the failure of {listing(task.step for task in failed)} is allowed"
        if self._played.run and self._played.parts.workflow.timing.period and self._played.missing_inputs():
            due = show_moment(self._played.run.due, zone(self._played.parts.workflow.spec.timezone))
            return f"this run is due on {due}, when its period is not overdue"
        return "nothing fails"

    def _holds_back(self, parent: str, child: str) -> bool:
        answer = self._answer_of(self._dag.tasks[parent])
        answers = answer if isinstance(answer, list) else [answer]
        return any(given.follows not in {None, child} for given in answers) or self._states[parent] != {SUCCESS}

    def _answer_of(self, task: Task) -> Answer | list[Answer]:
        return self._played.answers.get(task.id, usual_answer(task))

    def _event(self, task_id: str) -> str:
        """Says what a task that runs does, as a test would give it."""
        part, task = self._played.parts.by_task.get(task_id), self._dag.tasks[task_id]
        if task.role is Role.ITEM:
            return f"the list that {task.step} is expanded over is empty, or was never made"
        if part is None:
            return f"{task_id} does not succeed"
        answer = self._played.given.get(task_id, self._answer_of(task))
        if answer == []:
            return f"the list that {part.name} is expanded over is empty, or was never made"
        if isinstance(answer, list):
            verb = "gives" if task.per_item else "has the members"
            return f"{part.name} {verb} [{', '.join(map(part.word_for, answer))}]"
        word = part.word_for(answer)
        event = f"{part.name} {word}" if word in {"succeeds", "fails", "skips"} else f"{part.name} gives {word}"
        return f"{event}, and {self._played.remarks[task_id]}" if task_id in self._played.remarks else event

    def _unmet_rule(self, task_id: str) -> str:
        task = self._dag.tasks[task_id]
        step = self._played.parts.workflow.steps.get(task.step)
        return f"the trigger rule {(step or task).trigger_rule.value} of {task.step or task.id} is not met"
