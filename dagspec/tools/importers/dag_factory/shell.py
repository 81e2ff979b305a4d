"""Keeps `$NAME` in a shell command working. dag-factory expanded it when it read the file; now the shell has to."""

from __future__ import annotations

import re

from dagspec.diagnostics import Report
from dagspec.language.source.node import Node
from dagspec.tools.importers.dag_factory.values import scalar, variables_in
from dagspec.tools.importers.specs.dump import Data

_QUOTES_AND_ESCAPES = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|('[^']*')""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(\([^()]*\)\)|\$\([^()]*\)|`[^`]*`")
_DECLARING = r"(?:(?:export|local|readonly|declare)(?: -\w+)* +)?"


def keep_variables(command: Node, arguments: Data, default_args: Node | None, report: Report) -> None:
    """Sets `append_env` if the command needs the worker's variables, and reports those that change their meaning."""
    inherited = {name: node for name in ("env", "append_env") if default_args and (node := default_args.get(name))}
    env = arguments.get("env", inherited["env"].value if "env" in inherited else None)
    if env and "append_env" in inherited:
        arguments.setdefault("append_env", bool(scalar(inherited["append_env"])))
    text = command.text
    single_quoted = [range(*match.span()) for match in _QUOTES_AND_ESCAPES.finditer(text) if match[1]]
    bare = _without_inner_text(text)
    for variable in variables_in(text):
        name, span = variable[1].strip("{}"), command.span_of(variable[0])
        if isinstance(env, dict) and name in env:
            continue
        is_own = _is_surely_set(name, text, bare, variable.start())
        # No environment is at hand to ask, but by custom its names are in capitals.
        if (name.isupper() or not is_own) and _may_be_set(name, bare, variable.start()):
            message = f"{variable[0]} is now what the command sets: dag-factory put in the environment's value, if any"
            report.add(span, "not-carried-over", message, f"nothing changes unless Airflow's environment has {name}")
        if is_own:
            continue
        if any(variable.start() in stretch for stretch in single_quoted):
            message = (
                f"{variable[0]} is in single quotes: dag-factory put in the environment's value, and a shell does not"
            )
            report.add(span, "not-carried-over", message, "put it in double quotes")
        elif env and not arguments.get("append_env"):
            arguments["append_env"] = True
            message = (
                f"dag-factory filled in {variable[0]}, so now 'env' adds to the worker's environment for the shell to"
            )
            report.add(span, "not-carried-over", message)


def _without_inner_text(command: str) -> str:
    """Replaces quoted text and `$(...)` with as many underscores, so that patterns see only the command's syntax."""
    for pattern in (_QUOTES_AND_ESCAPES, _SUBSTITUTION):
        command = pattern.sub(lambda match: "_" * len(match[0]), command)
    return command


def _loop_or_read(name: str) -> str:
    return rf"\b(?:for|read(?: -\w+)*(?: \w+)*?) {name}\b[^;\n]*"


def _may_be_set(name: str, bare: str, place: int) -> bool:
    """Tells whether the command may assign a variable before this position, even if only in one branch."""
    statement = rf"(?:^|[;&|({{\n]|\b(?:do|then|else) )\s*{_DECLARING}(?:\w+=[^\s;]* +)*{name}\+?=[^;&|\n]*"
    return any(match.end() <= place for match in re.finditer(f"{statement}|{_loop_or_read(name)}", bare))


def _is_surely_set(name: str, command: str, bare: str, place: int) -> bool:
    """Tells whether the command always assigns a variable before this position, without using its old value.

    `NAME=x` in front of a program or among its arguments does not count, and neither does `NAME=${NAME:-x}`.
    """
    statement = rf"(?:^|[;\n]|\bdo )\s*{_DECLARING}{name}=[^\s;&|]*(?= *(?:[;\n]|&&))"
    assignments = [match for match in re.finditer(statement, bare) if not _is_in_a_branch(bare, match.end())]
    return any(
        match.end() <= place and not re.search(rf"\$\{{?{name}\b", command[match.start() : match.end()])
        for match in (*assignments, *re.finditer(_loop_or_read(name), bare))
    )


def _is_in_a_branch(bare: str, place: int) -> bool:
    before = bare[:place]
    return len(re.findall(r"\b(?:if|case)\s", before)) > len(re.findall(r"\b(?:fi|esac)\b", before))
