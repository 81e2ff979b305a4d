"""Defines the model of a step (a task, a group or a branch), and reads the mappings that hold steps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from math import prod
from typing import Annotated

from dagspec.diagnostics import Mistake, closest, did_you_mean, quoted
from dagspec.language.source.node import Broken, Node
from dagspec.language.spec.arguments import (
    ENVIRONMENT,
    FIXED_ARGUMENTS,
    REF,
    without_outputs,
)
from dagspec.language.spec.assets import ASSET
from dagspec.language.spec.children import TRIGGER, FanOutSpec, TriggerSpec
from dagspec.language.spec.conditions import Action, Check, Requirement
from dagspec.language.spec.deadline import DeadlineSpec
from dagspec.language.spec.expansion import EXPAND, EXPAND_KWARGS, KWARGS, with_environments_as_text
from dagspec.language.spec.indents import UNLIKELY_NAMES, WORKFLOW_KEYS, misplaced_key
from dagspec.language.spec.model import Model, ParseContext, Reader, key, keys_of, nested, schema_ref
from dagspec.language.spec.readers import (
    AS_WRITTEN,
    DURATION,
    ENABLED,
    FILLED_TEXT,
    FLAG,
    LOOP_NAMES,
    NAME,
    TEXT,
    identifier,
    is_id,
    items_or_mistake,
    list_of,
    mapping_of,
    validate_id,
    wrong_type,
)
from dagspec.language.spec.task_keys import ACTIONS, validate_keys
from dagspec.language.spec.task_settings import TaskSettings
from dagspec.language.spec.wait import IF_TIMED_OUT, OTHER_WORDS_FOR_GIVING_UP, RUN_CHOICES, WAITS, Wait
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Arguments, Ref, Value
from dagspec.support import limits

# The keys of a task that hold a mapping, with its model. A key of that model may slip out to the task's indent.
_PARTS_WITH_KEYS: dict[str, type[Model]] = {
    "waits_for": Wait,
    "trigger": TriggerSpec,
    "fan_out": FanOutSpec,
    "requires": Requirement,
    "deadline": DeadlineSpec,
    **dict.fromkeys(["done_if", "if", "switch", "wait_until"], Check),
}
# These are real operator arguments, so they are not taken for misspellings of a similar key.
_AIRFLOW_ARGUMENTS = {"email", "pool_slots", "cwd", "executor_config", "max_active_tis_per_dag", "owner"}


def _read_fixed_environment(node: Node, context: ParseContext) -> Value:
    return without_outputs(ENVIRONMENT(node, context))


_FIXED_ENVIRONMENT = replace(ENVIRONMENT, read=_read_fixed_environment)


class Defaults(TaskSettings):
    """Describes `defaults`, which gives settings to every task of a workflow, a group or a branch."""

    noun = "'defaults'"

    env: Annotated[Arguments | None, _FIXED_ENVIRONMENT, Holds.JINJA] = key(
        "Environment variables for every `bash` task."
    )
    conn: Annotated[str | None, FILLED_TEXT, Holds.PLAIN_TEXT] = key("The connection for every `sql` task.")
    with_: Annotated[Arguments | None, FIXED_ARGUMENTS, Holds.JINJA, Holds.OPERATOR_ARGUMENTS] = key(
        "Operator arguments for every task.", name="with"
    )

    @classmethod
    def advice_for(cls, word: str) -> str:
        if word in {"owner", "start_date", "end_date"}:
            return f"write {quoted(word.removesuffix('_date'))} at the top of the workflow"
        return "write it on a task or a group" if word in keys_of(TaskSpec) else _advice_for_a_task(cls, word)


def _read_tasks(node: Node, context: ParseContext) -> dict[str, TaskSpec | None]:
    """Reads a mapping of names to tasks.

    A task that cannot be read stays in it as None, so that what needs it gets no second message.
    """
    if isinstance(node.value, list):
        advice = "leave out the dashes, and write each task as name: {...}"
        raise wrong_type(node, "a mapping of names to tasks", advice)
    tasks = {}
    for name, inner in items_or_mistake(node, "a mapping of names to tasks"):
        task = context.attempt(_read_task, inner)
        has_valid_name = is_id(name) or context.attempt(_read_task_name, _name_node(name, inner)) is not Broken
        tasks[name] = task if has_valid_name and task is not Broken else None
    return tasks


def _read_task(node: Node, context: ParseContext) -> TaskSpec:
    """Reads one task, unless it is a key of the language that a wrong indent has put among the tasks."""
    name = node.key.text if node.key else ""
    if (name in keys_of(TaskSpec) or name in WORKFLOW_KEYS) and _is_no_task_at_all(name, node):
        may_be_a_command = node.is_scalar and name not in UNLIKELY_NAMES
        raise misplaced_key(node, "a task", "write a task as NAME: {bash: COMMAND}" if may_be_a_command else "")
    return TaskSpec.read(with_environments_as_text(node), context)


def _is_no_task_at_all(name: str, node: Node) -> bool:
    """Tells whether this is the value of a misplaced key, and not a task that has the key's name.

    A real task may have a slip of its own, so an unknown key that looks like one does not count against it.
    """
    if not isinstance(node.value, dict):
        return node.value is not None
    unknown_keys = node.value.keys() - keys_of(TaskSpec).keys()
    has_action = not ACTIONS.keys().isdisjoint(node.value)
    if not unknown_keys or has_action:
        return False
    if name in UNLIKELY_NAMES:
        return True
    return not any(word in TaskSpec.other_words or closest(word, ACTIONS) for word in unknown_keys)


def _read_requirement(node: Node, context: ParseContext) -> Requirement:
    """Reads one requirement, unless its name is missing or is a misplaced key of the task."""
    name = node.key.text if node.key else ""
    if name in Check.companions and name not in keys_of(TaskSpec) and node.is_scalar:
        advice = f"write NAME: {{{name}: ...}}, with a name of your choice"
        raise Mistake(node.key_span, "wrong-type", "a requirement needs a name", advice)
    if name in keys_of(TaskSpec) and not isinstance(node.value, dict):
        naming = f"name the requirement, as in NAME: {{{name}: ...}}" if name in keys_of(Check) else ""
        raise misplaced_key(node, "a requirement", naming)
    return Requirement.read(node, context)


def _read_case(node: Node, context: ParseContext) -> dict[str, TaskSpec | None]:
    """Reads the tasks of one case of a `switch`, unless the case is a misplaced key."""
    if node.key and node.key.text in UNLIKELY_NAMES and any(part.is_scalar for part in [node, *node.children()]):
        raise misplaced_key(node, "a case")
    return _read_tasks(node, context)


def _read_task_name(node: Node, context: ParseContext) -> str:
    return validate_id(node.value, node, "a task name")


def _name_node(name: str, value: Node) -> Node:
    """Returns a node that holds a name, positioned at the key that `value` stands under."""
    return (value.key or value).with_value(name)


TASKS = Reader(
    _read_tasks, "mapping of names to tasks", {"type": ["object", "null"], "additionalProperties": schema_ref("Task")}
)
_CASE = Reader(_read_case, "mappings of tasks", TASKS.schema)
_REQUIREMENT = Reader(_read_requirement, "requirement", schema_ref("Requirement"))


class TaskSpec(TaskSettings, Action):
    """Describes one step as it is written: a task, a group or a branch."""

    noun = "a task"
    other_words = {
        **TaskSettings.other_words,
        **dict.fromkeys(["depends_on", "dependencies", "upstream", "after"], "needs"),
        **dict.fromkeys(["bash_command", "command", "cmd", "run", "script"], "bash"),
        **OTHER_WORDS_FOR_GIVING_UP,
        "sla": "deadline",
        "python_callable": "python",
        "op_kwargs": "args",
        "conn_id": "conn",
        "outlets": "produces",
        "poke_interval": "poll",
        "description": "doc",
        "task_id": "a task's id is its key under 'tasks', unless it has an 'id'",
        "task_group_name": "nest the task under a group's own 'tasks'",
    }

    id: Annotated[str | None, identifier("a task id"), Holds.PLAIN_TEXT] = key(
        "Its task id in Airflow. Set it to keep the history when you rename or move the task.",
        if_omitted="Its group's id, a dot and its name",
    )
    enabled: Annotated[bool, ENABLED] = key(
        "Whether to build it at all. If B is disabled in A → B → C, then C runs after A.", True
    )
    wait_until: Annotated[Check | None, nested(Check)] = key("Poll, holding no worker slot, until the check says yes.")
    poll: Annotated[timedelta, DURATION, Holds.POLL] = key("The time between pokes.", timedelta(minutes=1))
    give_up_after: Annotated[timedelta, DURATION] = key("How long to poll.", timedelta(hours=12))
    if_timed_out: Annotated[str, IF_TIMED_OUT] = key("What to do after `give_up_after`. An error always fails.", "fail")
    trigger: Annotated[TriggerSpec | None, TRIGGER] = key("Start one run of another DAG.")
    fan_out: Annotated[FanOutSpec | None, nested(FanOutSpec)] = key(
        "Start one run of another DAG per item, and wait for all."
    )
    tasks: Annotated[TaskSpecs | None, TASKS, Holds.TASKS] = key("Makes it a group of these tasks.")
    group: Annotated[Ref | None, REF] = key(
        "Makes it the group of this `TaskGroup` class, or function that returns one. It gets `group_id` and `with`."
    )
    defaults: Annotated[Defaults | None, nested(Defaults)] = key("Settings for every task in the group or branch.")
    use: Annotated[str | None, TEXT, Holds.PLAIN_TEXT] = key("Makes it a group from the file `_templates/NAME.yaml`.")
    inputs: Annotated[Node | None, replace(AS_WRITTEN, type_name="mapping")] = key("Values for the template's inputs.")
    if_: Annotated[Check | None, nested(Check)] = key("Makes it a branch on this check.", name="if")
    then: Annotated[TaskSpecs | None, TASKS, Holds.TASKS] = key("The tasks for yes.")
    else_: Annotated[TaskSpecs | None, TASKS, Holds.TASKS] = key("The tasks for no.", name="else")
    switch: Annotated[Check | None, nested(Check)] = key(
        "Makes it a branch. It takes `python` or `expr`, whose value is the name of a case."
    )
    cases: Annotated[Mapping[str, TaskSpecs] | None, mapping_of(_CASE), Holds.CASES] = key(
        "The tasks for each value of `switch`. `default` is for any other value."
    )
    needs: Annotated[tuple[Node, ...], list_of(NAME)] = key("Tasks or groups in this run that must succeed first.", ())
    awaitable: Annotated[bool, FLAG] = key(
        "Keep the task `ID__end` of a group or an expanded task, for a sensor outside the project.", False
    )
    waits_for: Annotated[tuple[Wait, ...], WAITS] = key("Tasks in other runs that must succeed first.", ())
    deadline: Annotated[DeadlineSpec | None, nested(DeadlineSpec)] = key("By when it must have succeeded in each run.")
    done_if: Annotated[Check | None, nested(Check)] = key(
        "A check for the result. If it says yes, the task is skipped but counts as done."
    )
    requires: Annotated[Mapping[str, Requirement] | None, mapping_of(_REQUIREMENT)] = key(
        "Named inputs. If one is absent and cannot be fetched, the task is skipped."
    )
    teardown_for: Annotated[tuple[Node, ...], list_of(NAME)] = key(
        "Makes it the teardown of these tasks: it runs last, if one of them succeeded.", ()
    )
    produces: Annotated[tuple[Value, ...], list_of(ASSET)] = key("The assets that its success updates.", ())
    for_each: Annotated[Node | None, AS_WRITTEN] = key("Repeat it at build time, once for each name or mapping.")
    as_: Annotated[tuple[str, ...], LOOP_NAMES] = key(
        "A name to use in place of `each`, or two names: `[KEY, VALUE]`.", (), name="as"
    )
    serial: Annotated[bool, FLAG] = key("Run the members of `for_each` one after another.", False)
    expand: Annotated[Arguments | None, EXPAND, Holds.JINJA, Holds.OUTPUTS] = key(
        "Repeat the task or group at run time, for every combination of these lists' items."
    )
    expand_kwargs: Annotated[Value, EXPAND_KWARGS, Holds.JINJA, Holds.OUTPUTS] = key(
        "Repeat the task or group at run time, once for each of these mappings of arguments."
    )

    @property
    def lists(self) -> Arguments:
        """Returns the lists that it is expanded over, by name. It has none unless it is expanded."""
        return self.expand or ({} if self.expand_kwargs is None else {KWARGS: self.expand_kwargs})

    @property
    def child_runs(self) -> TriggerSpec | FanOutSpec | None:
        """Returns its `trigger` or its `fan_out`, if it starts runs of another DAG."""
        return self.trigger or self.fan_out

    @property
    def longest_wait(self) -> timedelta:
        """Returns how long a task that polls goes on. Its own `timeout` stands in for a `give_up_after`."""
        poller = self.child_runs or self
        return self.timeout if self.timeout and not poller.has("give_up_after") else poller.give_up_after

    def list_node(self, name: str) -> Node:
        """Returns where one of its `lists` is written."""
        return self.where.at("expand", name) if self.expand else self.where.at("expand_kwargs")

    def expanded_arguments(self) -> dict[str, Node] | None:
        """Returns each name that gets a value per item with a node of that, or None if an output decides the names."""
        if self.expand_kwargs is None:
            mappings = [self.where.at("expand")] if self.expand else []
        elif isinstance(self.expand_kwargs, list):
            mappings = self.where.at("expand_kwargs").children()
        else:
            return None
        return {name: node for mapping in reversed(mappings) for name, node in mapping.value.items()}

    @classmethod
    def advice_for(cls, word: str) -> str:
        return _advice_for_a_task(cls, word)

    @classmethod
    def advice_on_indent(cls, word: str, node: Node, entries: Mapping[str, Node]) -> str:
        for holder, model in _PARTS_WITH_KEYS.items():
            # `run` is also what other tools call a command.
            is_a_command = word == "run" and node.text not in (*RUN_CHOICES, "same_period")
            if holder in entries and word in keys_of(model) and not is_a_command:
                return f"indent it under {quoted(holder)}"
        is_a_task = isinstance(node.value, dict) and not ACTIONS.keys().isdisjoint(node.value)
        if is_a_task and word not in cls.other_words and not closest(word, keys_of(cls)):
            return "if it is a task, indent it like the other tasks, or under the 'tasks' of a group"
        return ""

    @classmethod
    def not_a_mapping(cls, node: Node) -> Mistake:
        return wrong_type(node, "a mapping", "for a command, write {bash: COMMAND}")

    def validate_together(self) -> None:
        keys = self.where.value or {}
        validate_keys(keys)
        for name, steps in [("tasks", self.tasks), ("cases", self.cases)]:
            if name in keys and not steps:
                raise Mistake(keys[name].span, "invalid-value", "this must not be empty")
        if self.switch and self.switch.kind not in {"python", "expr", ""}:
            advice = "a check that answers yes or no goes with 'if'"
            raise Mistake(self.switch.where.span, "invalid-value", "'switch' takes 'python' or 'expr'", advice)
        if self.expand and self.has("expand_kwargs"):
            raise Mistake(
                keys["expand_kwargs"].key_span, "conflicting-keys", "write either 'expand' or 'expand_kwargs'"
            )
        if self.python and len(self.expand or ()) > limits.MAPPED_FUNCTION_ARGUMENTS:
            message = f"a function can be expanded over at most {limits.MAPPED_FUNCTION_ARGUMENTS} arguments"
            raise Mistake(keys["expand"].key_span, "limit", message)
        self._validate_size_of_lists()
        for name in self.requires or ():
            validate_id(name, _name_node(name, self.where.at("requires", name)), "a requirement's name")

    def _validate_size_of_lists(self) -> None:
        most = limits.ITEMS_OF_A_GROUP if self.tasks else limits.MEMBERS_OF_A_TASK
        if prod(len(items) for items in self.lists.values() if isinstance(items, list)) > most:
            message = f"these lists would repeat the {'group' if self.tasks else 'task'} more than {most:,} times"
            key = self.where.at("expand" if self.expand else "expand_kwargs")
            raise Mistake(key.key_span, "limit", message, "write 'fan_out'")


TaskSpecs = Mapping[str, TaskSpec | None]


def _advice_for_a_task(model: type[Model], word: str) -> str:
    """Returns the help line for an unknown key: a similar key, or else the advice to put it under `with`."""
    meant = None if word in _AIRFLOW_ARGUMENTS else closest(word, keys_of(model))
    return did_you_mean(meant) if meant else f"an operator's own argument goes under with: {{{word}: ...}}"
