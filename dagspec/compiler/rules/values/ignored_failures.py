"""Reports the two places in a `bash` script at which bash carries on after a failure, even under `set -e`.

In `extract && load`, a failure of `extract` leaves out `load`, and the next line runs. In `export DAY=$(last_day)`, a
failure of `last_day` leaves DAY empty, and `export` still succeeds.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted
from dagspec.language.spec.walk import Holds

if TYPE_CHECKING:
    from dagspec.analysis.shell_scripts import Statement

_MOST_PER_SCRIPT = 50
_HARDLY_FAILS = frozenset(
    """awk basename cut date dirname echo export hostname id mktemp nproc printf pwd readlink realpath sed set sleep tr
    true uname whoami""".split()  # noqa: SIM905
)
# These patterns are compiled on first use, which most builds never reach.
# A command whose failure is the answer "no", as in `[ -f old ] && rm old`. A lone variable may hold `false`.
_ASKS = (
    r"(?:[\[!(]|[$_]\S*\s*$|(?:test|p?grep|cmp|diff|command|which|type|false|(?:is|has|should)_\w+|\w+_exists)\b)"
    r"|(?:hdfs|hadoop) .*-test |gsutil .*stat |kill -0|mountpoint "
)
# With one of these at its end, a list is an `if` in other words: `poll && break`.
_ACTS_ON_THE_ANSWER = r"(?s).*(?:\|\||&$|&&\s*(?:(?:exit|return|break|continue)\b|\w+=|\{$))"
_READS_THE_STATUS = r"(?s)(?:exit|return)\s*$|.*(?:\$\?|PIPESTATUS)"
_OPENS_A_BLOCK = r"(?s)(?:if|case|for|while|until|select)\b|(?:.*[\s)])?\{$"
_COMMAND_IN_A_SUBSTITUTION = r"(?:\$\((?!\()|`|\|)\s*([A-Za-z./][\w./-]*)"


class _IgnoredFailure(NamedTuple):
    # Where the command begins in the script.
    start: int
    command: str
    advice: str


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    for _, entry in lowered.workflow.entries(Holds.SHELL):
        script = entry.node.value
        if not (isinstance(script, str) and ("&&" in script or "$(" in script or "`" in script)):
            continue
        statements = list(_under_set_e(script))
        for failures in (_in_exports(statements), _in_lists(statements)):
            for start, command, advice in islice(failures, _MOST_PER_SCRIPT):
                span = entry.node.span_of(command, script.count("\n", 0, start))
                report.add(span, "ignored-failure", f"if {quoted(command)} fails here, bash carries on", advice)


def _under_set_e(script: str) -> Iterator[Statement]:
    """Yields the script's statements. From a `set +e` to the next `set -e`, it yields only block keywords."""
    from dagspec.analysis.shell_scripts import statements_of  # Imported late: most builds have no such script.

    is_strict = True
    for statement in statements_of(script):
        if option := re.match(r"set\s+([-+])(?:\w*e|o\s+errexit)", statement.syntax):
            is_strict = option[1] == "-"
        is_a_keyword = re.match(rf"{_OPENS_A_BLOCK}|(?:fi|esac|done)\b|\}}", statement.syntax)
        if is_strict or option or is_a_keyword:
            yield statement


def _in_exports(statements: list[Statement]) -> Iterator[_IgnoredFailure]:
    for start, text, syntax in statements:
        if not (export := re.match(r"(?:export|local|declare|readonly)\s[^&|]*", syntax)):
            continue
        arguments = re.sub(
            r"'[^'\n]*'|\{\{[^{}]*\}\}", lambda quote: " " * len(quote[0]), text[: len(export[0].rstrip())]
        )
        has_a_fallback = "||" in arguments
        if ("$(" in arguments or "`" in arguments) and not has_a_fallback:
            commands = re.finditer(_COMMAND_IN_A_SUBSTITUTION, arguments)
            if command := next((command for command in commands if command[1] not in {*_HARDLY_FAILS, "cd"}), None):
                advice = f"write NAME=$(...) on a line of its own, before the {quoted(syntax.split()[0])}"
                yield _IgnoredFailure(start + command.start(1), command[1], advice)


def _in_lists(statements: list[Statement]) -> Iterator[_IgnoredFailure]:
    """Yields the left sides of `&&` after which another command runs, and so overwrites the exit status."""
    # The lists whose status is the latest one. For each open block, those with which its earlier branches end.
    latest: list[_IgnoredFailure] = []
    blocks: list[tuple[str, list[_IgnoredFailure]]] = []
    for statement in statements:
        syntax = statement.syntax
        word = re.split(r"\s", syntax, maxsplit=1)[0]
        if word in {"else", "elif", ";;"} and blocks:
            blocks[-1][1].extend(latest)
            latest = []
        elif word in {"fi", "esac", "}"} and blocks:
            opening, of_branches = blocks.pop()
            # A function's status is checked where it is called.
            is_checked = "|" in syntax or (word == "}" and opening != "{")
            latest = [] if is_checked else [*of_branches, *latest]
        elif word not in {"then", "do"}:
            if not re.match(_READS_THE_STATUS, statement.text):
                yield from latest
            latest = []
            if word == "done":
                del blocks[-1:]
            elif re.match(_OPENS_A_BLOCK, syntax):
                blocks.append((syntax, []))
            else:
                latest += islice(_left_sides(statement), 1)


def _left_sides(statement: Statement) -> Iterator[_IgnoredFailure]:
    """Yields the commands before the last `&&` that do work and can fail."""
    offset = 0
    for syntax in [] if re.match(_ACTS_ON_THE_ANSWER, statement.syntax) else statement.syntax.split("&&")[:-1]:
        start = offset + len(syntax) - len(syntax.lstrip())
        offset += len(syntax) + len("&&")
        text = statement.text[start : offset - len("&&")]
        only_assigns = re.fullmatch(r"\s*\w+=\S*\s*", syntax) and "$(" not in text
        is_harmless = only_assigns or ("|" not in syntax and text.partition(" ")[0] in _HARDLY_FAILS)
        if text.strip() and not (is_harmless or re.match(_ASKS, syntax.rpartition("|")[2].lstrip())):
            advice = "put each command on a line of its own; if it is a test, write 'if COMMAND; then ...; fi'"
            yield _IgnoredFailure(statement.start + start, text.partition("\n")[0].rstrip(" \\"), advice)
