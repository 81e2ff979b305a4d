"""Gives shell commands an environment that holds outputs and items."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .compat import BashOperator, Context
from .values import as_json


def as_environment(variables: Mapping[str, Any]) -> dict[str, str]:
    """Leaves out None, and writes numbers, booleans, lists and mappings as JSON."""
    present = {name: value for name, value in variables.items() if value is not None}
    return {
        name: str(value) if as_json(value).startswith('"') else as_json(value)
        for name, value in present.items()
    }


def failing_on_unset(command: str, variables: Mapping[str, Any]) -> str:
    """Makes a command fail if it uses a missing value and gives no default."""
    is_complete = all(value is not None for value in variables.values())
    return command if is_complete else f"set -u; {command}"


class BashTask(BashOperator):
    """Runs a command whose `env` may hold values of any type."""

    def get_env(self, context: Context) -> dict[str, str]:
        return as_environment(super().get_env(context))

    def execute(self, context: Context) -> Any:
        self.bash_command: str = failing_on_unset(self.bash_command, self.env or {})
        return super().execute(context)
