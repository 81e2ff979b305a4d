"""Defines the model of a wait, which is one entry of `waits_for`."""

from __future__ import annotations

from datetime import timedelta
from typing import Annotated

from dagspec.diagnostics import Mistake
from dagspec.language.source.node import Node
from dagspec.language.spec.arguments import FIXED_ARGUMENTS
from dagspec.language.spec.model import Model, ParseContext, Reader, key, schema_ref
from dagspec.language.spec.readers import (
    DURATION,
    FILLED_TEXT,
    choice,
    duration,
    identifier,
    list_of,
    whole_number,
    wrong_type,
)
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Arguments
from dagspec.support import limits

RUN_CHOICES = ("latest", "previous", "same_day", "same_logical_day")
IF_TIMED_OUT = choice("fail", "skip")
OTHER_WORDS_FOR_GIVING_UP = {
    **dict.fromkeys(["on_timeout", "if_timeout", "on_give_up"], "if_timed_out"),
    **dict.fromkeys(
        ["soft_fail", "skip_on_timeout"], "to skip when 'wait_until' or a wait gives up, write if_timed_out: skip"
    ),
}
_TASK_ID = identifier("a task id")
_NUMBER_OF_RUNS = whole_number(1, limits.RUNS_PER_WAIT)


def _read_count(node: Node, context: ParseContext) -> int | str:
    if isinstance(node.value, str) and node.value != "all" and node.as_whole_number is None:
        raise wrong_type(node, "a whole number or 'all'")
    return "all" if node.value == "all" else int(_NUMBER_OF_RUNS(node, context))


def _read_sensor_id(node: Node, context: ParseContext) -> str:
    if isinstance(node.value, str) and node.value.startswith("/"):
        return f"/{_TASK_ID(node.with_value(node.value[1:]), context)}"
    return str(_TASK_ID(node, context))


class Wait(Model):
    """Describes a wait, which holds a step until its target in another run has succeeded."""

    noun = "a wait"
    other_words = {
        **OTHER_WORDS_FOR_GIVING_UP,
        "external_dag_id": "dag",
        "dag_id": "dag",
        "external_task_id": "task",
        "task_id": "task",
        "execution_delta": "delta",
        "timeout": "give_up_after",
        "poke_interval": "poll",
    }

    dag: Annotated[str | None, FILLED_TEXT, Holds.PLAIN_TEXT] = key("The DAG to wait for.", if_omitted="This workflow")
    task: Annotated[str | None, FILLED_TEXT, Holds.PLAIN_TEXT] = key(
        "The task, group or branch to wait for. In this workflow, a task in the same group needs no prefix.",
        if_omitted="The whole run",
    )
    run: Annotated[str | None, choice(*RUN_CHOICES, "same_period")] = key(
        "Which run of the upstream DAG to wait for.", if_omitted="The obvious run, if there is one"
    )
    back: Annotated[int, whole_number(0, limits.RUNS_PER_WAIT)] = key(
        "Go back this many runs from the one that `run` picks. With `same_period`, this many periods.", 0
    )
    count: Annotated[
        int | str, Reader(_read_count, "whole number or `all`", {"anyOf": [_NUMBER_OF_RUNS.schema, {"const": "all"}]})
    ] = key("Wait for this many runs. With `all`, a weekly DAG waits for all seven runs of a daily one.", 1)
    delta: Annotated[timedelta | None, duration(least=None)] = key(
        "In place of `run`: the upstream logical date is this run's minus the duration."
    )
    give_up_after: Annotated[timedelta | None, DURATION] = key(
        "How long to wait.", if_omitted="The longest wait that the schedules force, plus 12h"
    )
    poll: Annotated[timedelta, DURATION, Holds.POLL] = key("The time between pokes.", timedelta(minutes=1))
    if_failed: Annotated[str, choice("fail", "wait", "skip", "pass")] = key(
        "What to do if the awaited task failed.", "fail"
    )
    if_skipped: Annotated[str | None, choice("fail", "skip", "pass")] = key(
        "What to do if the awaited task was skipped. Required if the build sees that it can be.", if_omitted="`fail`"
    )
    if_none: Annotated[str | None, choice("fail", "skip", "pass")] = key(
        "What to do if the awaited run would lie before the upstream's `start`, or after its `end`. "
        "For a run that is only late, see `if_timed_out`.",
        if_omitted="`fail`, but `pass` if the workflow waits for itself",
    )
    if_timed_out: Annotated[str, IF_TIMED_OUT] = key("What to do after `give_up_after`.", "fail")
    id: Annotated[str | None, Reader(_read_sensor_id, _TASK_ID.type_name, _TASK_ID.schema), Holds.PLAIN_TEXT] = key(
        "The sensor's task id. Inside a group it gets the group's prefix, unless it begins with `/`.",
        if_omitted="A generated id",
    )
    pool: Annotated[str | None, FILLED_TEXT, Holds.UNRENDERED] = key("The sensor's pool.")
    with_: Annotated[Arguments | None, FIXED_ARGUMENTS, Holds.OPERATOR_ARGUMENTS] = key(
        "Other arguments for the sensor.", name="with"
    )

    def validate_together(self) -> None:
        if not (self.dag or self.task):
            raise Mistake(self.where.span, "missing-key", "a wait needs 'dag', 'task' or both")
        for name in ("run", "back", "count"):
            if self.has("delta") and self.has(name):
                message = f"'delta' names one run by itself, so it cannot have '{name}' beside it"
                raise Mistake(self.where.at(name).key_span, "conflicting-keys", message)
        if self.run == "same_period" and self.has("count"):
            message = "'same_period' takes any one run of the period, so it has no 'count'"
            raise Mistake(self.where.at("count").key_span, "conflicting-keys", message)


def _read_wait(node: Node, context: ParseContext) -> Wait:
    """Reads a wait, which is written as a mapping, as `DAG/task` or as `DAG`."""
    if not node.is_scalar:
        return Wait.read(node, context)
    dag, slash, task = (part.strip() for part in node.text.partition("/"))
    if not dag or (slash and not task):
        raise Mistake(node.span, "invalid-value", "a wait is written DAG/task, or DAG for its whole run")
    parts = {"dag": dag, "task": task} if slash else {"dag": dag}
    return Wait.read(node.with_value({name: node.with_value(text) for name, text in parts.items()}), context)


WAITS = list_of(Reader(_read_wait, "wait", {"anyOf": [{"type": "string"}, schema_ref("Wait")]}))
