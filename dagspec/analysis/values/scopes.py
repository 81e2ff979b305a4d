"""Gives the types that values have in one step: those of Jinja's names, of outputs, and of whole arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from dagspec.analysis.values.jinja_usage import usage_of, whole_expression, without_plain_text
from dagspec.analysis.values.value_types import (
    DATE_FILTERS,
    JSON,
    LOOK_UP,
    OUTPUTS,
    RECORD,
    TEXT,
    UNKNOWN,
    VARIABLES,
    ValueType,
    from_outside,
    kind_of_returned_items,
    kind_of_value,
    kinds_of_parameters,
    mapping_of,
    of_schema,
    one_of,
)
from dagspec.language.values import Item, Output, Value, parts_of
from dagspec.model.interface import ProjectView
from dagspec.model.project import Step, Workflow
from dagspec.targets.context.tables import context_types

if TYPE_CHECKING:
    from dagspec.analysis.values.texts import TypedText

_FIXED_NAMES = {
    **{name: ValueType("str", example=example) for name, example in DATE_FILTERS.items()},
    "conn": ValueType(LOOK_UP, element=ValueType("Connection")),
    "var": ValueType(
        VARIABLES,
        members=(("value", ValueType(LOOK_UP, element=TEXT)), ("json", ValueType(LOOK_UP, element=ValueType(JSON)))),
    ),
}
_RUN_MACROS = {
    "period": ValueType(RECORD, members=(("key", TEXT), ("start", ValueType("date")), ("end", ValueType("date")))),
    "previous_run_time": ValueType("DateTime"),
    **dict.fromkeys(["previous_business_day", "next_business_day"], ValueType("date")),
}


class JinjaScope(NamedTuple):
    """Knows what Jinja's names mean inside one step. Without a step, it is for the workflow's own keys."""

    project: ProjectView
    workflow: Workflow
    step: Step | None

    def typed(self, text: str, hidden: frozenset[str] = frozenset()) -> TypedText:
        """Type-checks a Jinja text. The `hidden` names have another meaning there than in Airflow's context."""
        from dagspec.analysis.values.texts import typed_text  # Imported late: a project without Jinja starts sooner.

        text = without_plain_text(text)
        usage = usage_of(text)
        names = {name: self._type_of_name(name) for name in dict.fromkeys(usage.names) if name not in hidden}
        if pulled := {use.name for use in usage.pulled}:
            steps = (step for step in self.workflow.steps.values() if step.task_id in pulled)
            outputs = {step.task_id: self._output_of(step, "xcom_pull") for step in steps if not step.has_many_outputs}
            names[OUTPUTS] = mapping_of(outputs)
        filters = self.workflow.defined_with("user_defined_filters")
        own_filters = None if filters is None else frozenset(filters)
        return typed_text(text, tuple(names.items()), self.project.target.catalog, own_filters)

    def type_of(self, value: Value) -> ValueType:
        """Returns the type with which a value under `args` or `conf` arrives."""
        if isinstance(value, Output):
            source = self.source_of(value)
            return self._output_of(source, "$output") if source and not value.key else from_outside(JSON, "$output")
        if isinstance(value, Item):
            found = self._item().member(value.name)
            return found.member(value.key) if value.key else found
        if isinstance(value, str) and "{" in value and not self.workflow.has_own_jinja_syntax:
            typed = self.typed(value)
            if whole_expression(value):
                return typed.printed
            return ValueType("" if self.is_native else "str", typed.pasted[0].name if typed.pasted else "")
        return ValueType(kind_of_value(value))

    def type_of_items(self, items: Value) -> ValueType:
        """Returns the type of the items of an `$output`, as far as its function's annotation tells."""
        source = self.source_of(items) if isinstance(items, Output) and not items.key else None
        if not (source and source.spec.python) or source.has_many_outputs:
            return UNKNOWN
        return ValueType(kind_of_returned_items(self.project.functions.get(source.spec.python.name)))

    def source_of(self, output: Output) -> Step | None:
        """Returns the step that an `$output` names, as it is written."""
        outputs = self.step.outputs if self.step else None
        return self.workflow.steps.get((outputs or {}).get(output.task, ""))

    @property
    def is_native(self) -> bool:
        """Tells whether `render_template_as_native_obj` is on, so that a rendered "1" becomes a number."""
        own = self.step.settings.get("with_") if self.step else None
        return bool({**(self.workflow.spec.with_ or {}), **(own or {})}.get("render_template_as_native_obj"))

    def _type_of_name(self, name: str) -> ValueType:
        if name == "params":
            return self._params()
        if name == "item":
            return self._item()
        if name in _RUN_MACROS:
            return _RUN_MACROS[name] if name in self.workflow.run_macros else UNKNOWN
        return _FIXED_NAMES.get(name) or ValueType(context_types(self.project.target.catalog).names.get(name, ""))

    def _params(self) -> ValueType:
        """Returns the type of `params`. Those under a `with` have no schema, so a run's conf can make them anything."""
        arguments = (self.workflow.spec.with_, self.step.settings.get("with_") if self.step else None)
        given = [argument["params"] for argument in arguments if argument and "params" in argument]
        declared = {name: param.schema for name, param in (self.workflow.spec.params or {}).items()}
        unchecked = {name: None for params in given if isinstance(params, dict) for name in params}
        members = {name: of_schema(schema, f"params.{name}") for name, schema in (declared | unchecked).items()}
        is_open = not all(isinstance(params, dict) for params in given)
        return mapping_of(members, from_outside(JSON, "params") if is_open else UNKNOWN)

    def _item(self) -> ValueType:
        step = self.step
        group = self.workflow.steps[step.per_item] if step and step.per_item else step
        if not (group and group.arms and group.spec.lists):
            return UNKNOWN
        # The lists themselves cannot use `item`.
        outer = self._replace(step=group._replace(arms=None))
        if group.spec.expand:
            lists = dict(group.spec.expand)
        elif isinstance(group.spec.expand_kwargs, list):
            mappings = [mapping for mapping in group.spec.expand_kwargs if isinstance(mapping, dict)]
            names = dict.fromkeys(name for mapping in mappings for name in mapping)
            lists = {name: [mapping[name] for mapping in mappings if name in mapping] for name in names}
        else:
            return ValueType(RECORD, "item", element=from_outside(JSON, "item"))
        members = {name: outer._any_of(items, f"item.{name}") for name, items in lists.items()}
        return mapping_of(members)._replace(kind=RECORD)

    def _any_of(self, items: Value, name: str) -> ValueType:
        """Returns the type of an item of this list. A written list is trusted, unless its Jinja reads an input."""
        if not isinstance(items, list):
            return from_outside(JSON, name)
        is_outside = any(self.type_of(part).outside for part in parts_of(items))
        kind = one_of(ValueType(kind_of_value(item)) for item in items).kind if items else ""
        if kind == "" or (kind == "str" and self.is_native):
            kind = JSON
        return from_outside(kind, name if is_outside else "")._replace(may_be_null=is_outside)

    def _output_of(self, source: Step, name: str) -> ValueType:
        spec, arguments = source.spec, source.settings.get("with_") or {}
        is_per_item = bool(self.step and source.per_item and source.per_item == self.step.per_item)
        if source.spec.lists or (source.per_item and not is_per_item):
            kind = "list"
        elif {"output_processor", "handler"} & arguments.keys():
            kind = ""
        elif spec.python:
            kind = kinds_of_parameters(self.project.functions.get(spec.python.name)).get("return", "")
        else:
            kind = "str" if spec.bash else "list" if spec.sql else ""
        # A task that has not succeeded has no output.
        return from_outside(kind or JSON, name)._replace(may_be_null=True)
