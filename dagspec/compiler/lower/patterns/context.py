"""What every pattern needs to make tasks for one step."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.arguments import Callback
from dagspec.language.spec.task import SETTING_ARGUMENTS
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Arguments, Call, Output, Ref, Symbol, Value, airflow, runtime
from dagspec.model import ids
from dagspec.model.graph import Behaviour, Task
from dagspec.model.ids import Role
from dagspec.model.project import Project, Step, Workflow

EMPTY = airflow("EmptyOperator")
DOES_NOTHING = Behaviour(can_fail=False)
LOAD = runtime("loading", "load")
# What a generated task that does work takes from `defaults`.
INHERITED = ("retries", "retry_delay", "queue", "on_failure", "on_retry")


class ValueTranslator(NamedTuple):
    """Turns the spec's values into ones that can be printed."""

    user_modules: frozenset[str]
    # The full id behind each name in an `$output`.
    outputs: Mapping[str, str] | None = None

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
            return Output(self.task_of(value), value.key, value.where)
        return value

    def task_of(self, output: Output) -> str:
        return (self.outputs or {})[output.task]

    def symbol(self, ref: Ref) -> Symbol | Call:
        """An import where it is plain which part of the name is the module, and a look-up elsewhere."""
        parts = ref.name.split(".")
        split = next(
            (index for index, part in enumerate(parts) if index and part[0].isupper()), 1 if len(parts) == 2 else 0
        )
        if split and parts[0] not in self.user_modules and Symbol.can_import(parts):
            return Symbol(".".join(parts[:split]), ".".join(parts[split:]))
        return Call(LOAD, (ref.name,))

    def callbacks(self, callbacks: tuple[Callback, ...]) -> Value:
        made = [
            Call(runtime("loading", "callback"), (one.function.name, *([self(one.args)] if one.args else [])))
            if one.function
            else self(one.notifier)
            for one in callbacks
        ]
        return made[0] if len(made) == 1 else made or None

    def settings(self, settings: Mapping[str, Any], names: Iterable[str]) -> dict[str, Value]:
        """The operator arguments that these settings become."""
        return {
            SETTING_ARGUMENTS[name]: self.callbacks(settings[name]) if name.startswith("on_") else settings[name]
            for name in names
            if name in settings
        }


class StepContext(NamedTuple):
    """One step, with all that a pattern needs to make tasks for it."""

    project: Project
    workflow: Workflow
    step: Step
    values: ValueTranslator
    report: Report

    def id_of(self, role: Role, name: str = "") -> str:
        return ids.task_id(self.step.id, role, name, self.workflow.steps)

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
            group=self.step.parent or "",
            trigger_rule=trigger_rule,
            comment=comment,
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
        """An empty task, which is there for its trigger rule or for other tasks to hang on."""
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
        return self.values.settings(self.step.defaults, INHERITED)

    def with_arguments(self, generated: Arguments, written: Arguments | None, where: Node) -> dict[str, Value]:
        """The generated arguments with the author's, of which none may fight them."""
        for name in (written or {}).keys() & generated.keys():
            message = f"dagspec already sets {quoted(name)} here, from the keys beside 'with'"
            self.report.add(where.at("with", name).key_span, "argument-conflict", message, "remove it from 'with'")
        return {**generated, **self.values(written)} if written else dict(generated)
