"""Makes the JSON Schema that editors use for completion and hover text."""

from __future__ import annotations

from typing import Any

from dagspec.language.spec.arguments import FunctionCallback
from dagspec.language.spec.calendars import CalendarSpec
from dagspec.language.spec.children import FanOutSpec, TriggerSpec
from dagspec.language.spec.conditions import Check, Fetch, Requirement
from dagspec.language.spec.deadline import DeadlineSpec
from dagspec.language.spec.key_docs import key_docs
from dagspec.language.spec.model import Model, Schema, schema_name, schema_ref
from dagspec.language.spec.project_settings import Environment, External, ProjectSettings
from dagspec.language.spec.scenario import Expectation, RunDates, Scenario
from dagspec.language.spec.schedule import FormerSchedule, PeriodSpec, ScheduleMapping
from dagspec.language.spec.task import Defaults, TaskSpec
from dagspec.language.spec.team_rules import RuleSpec
from dagspec.language.spec.template import InputSpec, TemplateSpec
from dagspec.language.spec.wait import Wait
from dagspec.language.spec.workflow import WorkflowSpec

MODELS: tuple[type[Model], ...] = (
    ProjectSettings,
    Environment,
    External,
    CalendarSpec,
    RuleSpec,
    WorkflowSpec,
    ScheduleMapping,
    FormerSchedule,
    PeriodSpec,
    TaskSpec,
    Defaults,
    TemplateSpec,
    InputSpec,
    FunctionCallback,
    DeadlineSpec,
    Wait,
    Check,
    Requirement,
    Fetch,
    TriggerSpec,
    FanOutSpec,
    Scenario,
    Expectation,
    RunDates,
)
KINDS = {"workflow": "Workflow", "settings": "ProjectSettings", "template": "Template"}
# These can stand for the value of any key.
_BUILD_TIME_VALUE = {
    "anyOf": [
        {"type": "string", "pattern": r"\$\{\{"},
        {"type": "object", "anyOf": [{"required": ["$json"]}, {"required": ["$files"]}]},
    ]
}
_ANCHOR_KEYS = {"^x-": {"description": "Free for YAML anchors."}}


def json_schema(kind: str | None = None) -> Schema:
    """Returns the schema for one kind of file in `KINDS`, or without a kind for any of them."""
    definitions: dict[str, Any] = {schema_name(model): _definition(model) for model in MODELS}
    definitions["BuildTimeValue"] = _BUILD_TIME_VALUE
    kinds = [KINDS[kind]] if kind else list(KINDS.values())
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "dagspec",
        "anyOf": [*map(schema_ref, kinds), {"type": "null"}],
        "definitions": definitions,
    }


def _definition(model: type[Model]) -> Schema:
    properties = {
        doc.key: {
            "description": f"{doc.description} Default: {doc.default}." if doc.default else doc.description,
            "anyOf": [doc.reader.schema, schema_ref("BuildTimeValue")],
        }
        for doc in key_docs(model)
    }
    # Editors that do not expand `<<` themselves would otherwise mark it.
    pattern_properties: Schema = {"^<<$": {}}
    if model in {WorkflowSpec, ProjectSettings, TemplateSpec}:
        pattern_properties |= _ANCHOR_KEYS
    definition: Schema = {
        "type": ["object", "null"],
        "properties": properties,
        "patternProperties": pattern_properties,
        "additionalProperties": False,
    }
    if model.required:
        definition["required"] = list(model.required)
    return definition
