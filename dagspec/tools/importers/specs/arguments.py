"""Converts the operator arguments that both importers treat alike."""

from __future__ import annotations

import re
from typing import Any

from dagspec.analysis.values.jinja_usage import whole_expression
from dagspec.language.spec.shell import LENIENT, has_several_commands
from dagspec.tools.importers.specs.dump import Data, is_special

# What every operator takes, and a spec has no key for.
BASE_OPERATOR_ARGUMENTS = frozenset(
    """owner email email_on_retry email_on_failure retry_exponential_backoff max_retry_delay start_date end_date
    ignore_first_depends_on_past wait_for_past_depends_before_skipping params weight_rule pool_slots sla resources
    on_execute_callback on_skipped_callback pre_execute post_execute run_as_user map_index_template executor
    max_active_tis_per_dag max_active_tis_per_dagrun executor_config do_xcom_push multiple_outputs inlets doc doc_json
    doc_yaml doc_rst task_display_name logger_name show_return_value_in_logs templates_dict""".split()  # noqa: SIM905
)
_NEEDS_NO_BRACKETS = re.compile(r"[\w.]+(\([^()]*\)|\[[^][]*\])?")
_SURELY_TEXT = re.compile(
    rf"(?s)(ds|ts)(_nodash\w*)?|run_id|var\.value\.\w+|({_NEEDS_NO_BRACKETS.pattern}|\(.*\)) *\| *(string|tojson|ds|ts)"
)


def bash_action(arguments: Data) -> Data:
    """Takes a `BashOperator`'s command and `env` out of its arguments, and returns them as a `bash` task."""
    command = arguments.pop("bash_command")
    action = {"bash": lenient(command) if isinstance(command, str) else command}
    if arguments.get("env"):
        action["env"] = arguments.pop("env")
        # A spec's `env` adds to the worker's environment, where Airflow's replaces it unless told.
        if arguments.setdefault("append_env", False) is True:
            del arguments["append_env"]
    return action


def lenient(command: str) -> str:
    """Returns a command that goes on after a failing line, as in a `BashOperator`. A spec's `bash` would stop."""
    return LENIENT + command if has_several_commands(command) else command


def sql_action(arguments: Data) -> Data:
    """Takes a SQL operator's statements and connection out of its arguments, and returns them as a `sql` task."""
    if isinstance(arguments["sql"], list):
        # For a list, Airflow returns the rows of every statement whatever this says.
        arguments["return_last"] = False
    return {"sql": arguments.pop("sql"), "conn": arguments.pop("conn_id")}


def as_text(value: Any) -> Any:
    """Turns `{{ params.n }}` into `{{ params.n | string }}`, wherever one expression is a whole value.

    A spec's function would get the number itself, where the original got a string.
    """
    if isinstance(value, dict):
        return value if is_special(value) else type(value)({key: as_text(inner) for key, inner in value.items()})
    if isinstance(value, list):
        return type(value)(map(as_text, value))
    expression = whole_expression(value) if isinstance(value, str) else None
    if not expression or _SURELY_TEXT.fullmatch(expression):
        return value
    return f"{{{{ {expression if _NEEDS_NO_BRACKETS.fullmatch(expression) else f'({expression})'} | string }}}}"


def with_text_arguments(step: Data) -> Data:
    """Applies `as_text` to the arguments of a `python` step."""
    keys = ("args", "expand", "expand_kwargs") if "python" in step else ()
    return step | {key: as_text(step[key]) for key in keys if key in step}
