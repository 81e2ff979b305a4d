"""Reports `{ ds }` where `{{ ds }}` was meant, in those places where it can mean nothing else.

In a text, `{ds}` without spaces is never reported: it may be a placeholder for Python's `format` or for a tool.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted
from dagspec.language.source.node import Node
from dagspec.language.spec.walk import Holds
from dagspec.targets.context.names import DATE_NAMES

# The patterns are compiled on first use, which most builds never reach.
# `ts` is left out, since `{ ts }` picks a common field in jq and in GraphQL.
_NAME = "|".join([*sorted(DATE_NAMES - {"ts"}), "run_id", r"(?:params|item|macros|var\.value)\.\w+"])
_EXPRESSION = rf"(?:{_NAME})(?:\.\w+|\([^(){{}}]*\)| \| \w+)*"
_SLIP = rf"(?<![$\\{{])(?P<slip>\{{ {_EXPRESSION} \}})"
# A value that is one word apart from the slip, such as a path, is no program in another language.
_IN_A_WORD = rf"[^\s{{]*{_SLIP}\S*"
_IN_SQL_TEXT = rf"'[^\s'{{]*{_SLIP}[^\s']*'"


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    workflow = lowered.workflow
    if workflow.is_broken or workflow.has_own_jinja_syntax:
        return
    for _, entry in workflow.entries(Holds.JINJA):
        for node in entry.node.walk():
            for slip in _slips_in(node, entry.marks):
                message = f"{quoted(slip)} is not Jinja, so Airflow does not fill it in"
                advice = f"write {{{{ {slip.strip('{ }')} }}}}; a value that begins with that needs quotes"
                report.add(node.span_of(slip), "single-braces", message, advice)


def _slips_in(node: Node, marks: tuple[Holds, ...]) -> Iterator[str]:
    if isinstance(node.value, dict) and len(node.value) == 1:
        # YAML reads an unquoted `{ds}` as a mapping with a null in it.
        if re.fullmatch(rf"\{{ *(?:{_NAME}) *\}}", written := node.span.text):
            yield written
    elif isinstance(text := node.value, str) and "{ " in text and "{% raw" not in text:
        if Holds.SHELL in marks:
            from dagspec.analysis.shell.scripts import syntax_of  # Imported late: most builds have no such command.

            # What a command has in quotes may be a program for awk, jq or Python.
            syntax = syntax_of(text)
            matches = [match for match in re.finditer(_SLIP, text) if syntax[match.start()] == "{"]
        elif Holds.SQL in marks:
            matches = list(re.finditer(_IN_SQL_TEXT, text))
        else:
            matches = [match] if (match := re.fullmatch(_IN_A_WORD, text)) else []
        yield from (match["slip"] for match in matches)
