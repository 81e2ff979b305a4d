"""Keeps the variables in a shell command working, which dag-factory filled in before the shell saw them."""

from __future__ import annotations

import re

from dagspec.diagnostics import Report
from dagspec.language.source.node import Node
from dagspec.tools.importers.dag_factory.values import variables_in
from dagspec.tools.importers.specs.dump import Data

_QUOTES_AND_ESCAPES = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|('[^']*')""", re.DOTALL)


def keep_variables(command: Node, arguments: Data, report: Report) -> None:
    """Lets the shell see the worker's environment if the command needs that, and reports what it will not fill in."""
    text, env = command.text, arguments.get("env")
    single_quoted = [range(*found.span()) for found in _QUOTES_AND_ESCAPES.finditer(text) if found[1]]
    for variable in variables_in(text):
        name = variable[1].strip("{}")
        is_the_commands_own = re.search(rf"\b{name}=|\b(for|read( -\w+)*) {name}\b", text)
        if is_the_commands_own or (isinstance(env, dict) and name in env):
            continue
        if any(variable.start() in stretch for stretch in single_quoted):
            message = (
                f"{variable[0]} is in single quotes: dag-factory put in the environment's value, and a shell does not"
            )
            report.add(command.span_of(variable[0]), "not-carried-over", message, "put it in double quotes")
        elif env and not arguments.get("append_env"):
            arguments["append_env"] = True
            message = (
                f"dag-factory filled in {variable[0]}, so now 'env' adds to the worker's environment for the shell to"
            )
            report.add(command.span_of(variable[0]), "not-carried-over", message)
