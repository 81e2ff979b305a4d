"""Holds what every pattern needs to make tasks for one step."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from dagspec.analysis.values.scopes import JinjaScope
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.arguments import Callback
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Arguments, Call, Item, Output, Ref, Symbol, Value, airflow, runtime
from dagspec.model import ids
from dagspec.model.graph import Behaviour, Task
from dagspec.model.ids import Role
from dagspec.model.interface import ProjectView
from dagspec.model.project import Step, Workflow

EMPTY = airflow("EmptyOperator")
DOES_NOTHING = Behaviour(can_fail=False)
LOAD = runtime("loading", "load")
# What a generated task that does work takes from `defaults`.
FOR_GENERATED_TASKS = ("retries", "retry_delay", "queue", "on_failure", "on_retry")


class ValueTranslator(NamedTuple):
    """Turns the spec's values into ones that can be printed."""

    user_modules: frozenset[str]
    # The step behind each name in an `$output`.
    outputs: Mapping[str, Step] | None = None

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self(inner) for inner in value]
        if isinstance(value, Ref):
            return self.symbol(value)
        if isinstance(value, Call):
            return Call(self(value.function), tuple(self(list(value.args))), self(value.kwargs))
        if isinstance(value, Output):
            return Output(self.source_of(value).task_id, value.key, value.where)
        if isinstance(value, Item):
            return Call(runtime("items", "ItemOf"), (value.name, value.key) if value.key else (value.name,))
        return value

    def source_of(self, output: Output) -> Step:
        """Returns the step that an `$output` names, as it is written."""
        return (self.outputs or {})[output.task]

    def symbol(self, ref: Ref) -> Symbol | Call:
        """Returns an import where it is plain which part of the name is the module, and a look-up elsewhere."""
        parts = ref.name.split(".")
        split = _module_length(parts)
        if split and parts[0] not in self.user_modules and Symbol.can_import(parts):
            return Symbol(".".join(parts[:split]), ".".join(parts[split:]))
        return Call(LOAD, (ref.name,))

    def callbacks(self, callbacks: tuple[Callback, ...]) -> Value:
        """Returns the value of a callback argument: one callback, a list of several, or None."""
        translated = [self._callback(callback) for callback in callbacks]
        if not translated:
            return None
        return translated[0] if len(translated) == 1 else translated

    def _callback(self, callback: Callback) -> Any:
        if not callback.function:
            return self(callback.notifier)
        name = callback.function.name
        return Call(runtime("loading", "callback"), (name, self(callback.args)) if callback.args else (name,))

    def settings(self, settings: Mapping[str, Any], names: Iterable[str]) -> dict[str, Value]:
        """Returns the operator arguments that the settings with these names become."""
        return {
            SETTING_ARGUMENTS[name]: self.callbacks(settings[name]) if name.startswith("on_") else settings[name]
            for name in names
            if name in settings
        }


def _module_length(parts: list[str]) -> int:
    """Returns how many parts of a dotted name are its module, or 0 if the name does not show that."""
    for index in range(1, len(parts)):
        if parts[index][0].isupper():
            return index
    return 1 if len(parts) == 2 else 0


class StepContext(NamedTuple):
    """Bundles one step with all that a pattern needs to make tasks for it."""

    project: ProjectView
    workflow: Workflow
    step: Step
    values: ValueTranslator
    report: Report

    @property
    def scope(self) -> JinjaScope:
        return JinjaScope(self.project, self.workflow, self.step)

    def arguments_for_a_timeout(self, if_timed_out: str, may_fail: bool = False) -> Arguments:
        """Returns what makes the step's sensor skip when it gives up, unless that would leave a period undone."""
        if if_timed_out != "skip":
            return {}
        # After a failure that is allowed, the work would run without its input.
        is_due = self.workflow.is_done_once_a_period(self.step) and not may_fail
        return {"if_timed_out": "skip", **({"fails_if_overdue": True} if is_due else {})}

    def id_of(self, role: Role, name: str = "") -> str:
        """Returns the id of the task that plays this role for the step."""
        return ids.task_id(self.step.task_id, role, name, self.workflow.task_ids)

    def task_id_of(self, step_id: str | None) -> str:
        """Returns the id that a step of this workflow has in Airflow, or "" for no step."""
        return self.workflow.steps[step_id].task_id if step_id else ""

    def source_of(self, output: Output) -> Step:
        """Returns the step whose task a translated `$output` refers to."""
        return next(source for source in (self.values.outputs or {}).values() if source.task_id == output.task)

    def task(
        self,
        role: Role,
        operator: Symbol | Call,
        arguments: Arguments,
        *,
        upstream: Iterable[str],
        origin: Node,
        behaviour: Behaviour,
        name: str = "",
        program: Value = None,
        trigger_rule: TriggerRule = TriggerRule.ALL_SUCCESS,
        comment: str = "",
    ) -> Task:
        """Makes the task that plays this role for the step. It does not add it to the draft."""
        return Task(
            id=self.id_of(role, name),
            operator=operator,
            arguments=arguments,
            upstream=tuple(upstream),
            origin=origin,
            behaviour=behaviour,
            step=self.step.id,
            role=role,
            subject=name,
            program=program,
            group=self.task_id_of(self.step.parent),
            trigger_rule=trigger_rule,
            comment=comment,
            per_item=self.task_id_of(self.step.per_item),
        )

    def placeholder(
        self,
        role: Role,
        upstream: Iterable[str],
        trigger_rule: TriggerRule = TriggerRule.ALL_SUCCESS,
        comment: str = "",
        *,
        name: str = "",
    ) -> Task:
        """Makes an empty task, which is there for its trigger rule or its edges."""
        origin = self.step.spec.where
        return self.task(
            role,
            EMPTY,
            {},
            upstream=upstream,
            origin=origin,
            behaviour=DOES_NOTHING,
            name=name,
            trigger_rule=trigger_rule,
            comment=comment,
        )

    def inherited(self) -> dict[str, Value]:
        """Returns the arguments that a generated task that does work takes from the step's `defaults`."""
        return self.values.settings(self.step.defaults, FOR_GENERATED_TASKS)

    def with_arguments(self, generated: Arguments, written: Arguments | None, where: Node) -> dict[str, Value]:
        """Returns the generated arguments together with those written under `with`, and reports any that is in both."""
        for name in (written or {}).keys() & generated.keys():
            message = f"dagspec already sets {quoted(name)} here, from the keys beside 'with'"
            self.report.add(where.at("with", name).key_span, "argument-conflict", message, "remove it from 'with'")
        return {**generated, **self.values(written)} if written else dict(generated)
