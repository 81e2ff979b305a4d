"""Reports the two places in a `bash` script at which bash carries on after a failure, even under `set -e`.

For example:

    extract && load          If `extract` fails, `load` is left out, and the next line runs.
    export DAY=$(last_day)   If `last_day` fails, `export` still succeeds, and DAY is empty.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, zip_longest

from dagspec.compiler.lower.project import LoweredWorkflow
from dagspec.diagnostics import Report, quoted
from dagspec.language.spec.walk import Holds

# The parts of a script in which `&&`, `;` and line ends are not bash's syntax. Each may be left open at the end.
_OPAQUE = re.compile(
    r"""(?xs) \{\{.*?(?:\}\}|\Z) | \\. | '[^']*'? | "(?:[^"\\]|\\.)*"? | `[^`]*`? | (?<=\[\[).*?(?:\]\]|\Z)
    | (?P<comment> (?<![^\s;])\#[^\n]* )
    | (?<!<)<<-?[ ]*["']?(?P<end>\w+).*?(?:\n[ \t]*(?P=end)(?=\n|\Z)|\Z)"""
)
_STATEMENT = re.compile(r"[^\s;](?:(?:&&|\|)\s*|[^\n;])*")
_OPENING_WORDS = re.compile(r"(?:(?:then|do|else|\{)\s+)*")
# Commands whose failure is the answer "no", as in `[ -f old ] && rm old`. A variable or Jinja may give one too.
_ASKS = re.compile(r"(?:.*\|)?\s*(?:[\[(!$_]|(?:test|grep|pgrep|cmp|diff|command|which|type|true|false)\b)", re.DOTALL)
_IS_A_CONDITION = re.compile(r"(?s)(?:if|elif|while|until)\b|.*(?:\|\||&&\s*(?:(?:exit|return|break|continue)\b|\w+=))")
# After these, the status of the statement before is still looked at.
_KEEPS_THE_STATUS = re.compile(r"(?s)(?:fi|else|elif|esac)\b|\}|.*(?:\$\?|PIPESTATUS|\{%)")
_EXPORT = re.compile(r"""(?:export|local|declare|readonly)\s+(?:-\w+\s+)*(\w+)="?\$\(\s*([\w./-]+)(?![^\n]*\|\|)""")
_HARDLY_FAILS = frozenset(["date", "pwd", "dirname", "basename", "echo", "printf", "hostname", "whoami", "id", "nproc"])
_MOST_PER_SCRIPT = 50
_LENIENT = re.compile(r"\bset\s+\+(?:\w*e|o\s+errexit)")


def lint(lowered: LoweredWorkflow, report: Report) -> None:
    for _, entry in lowered.workflow.entries(Holds.SHELL):
        script = entry.node.value
        if isinstance(script, str) and ("&&" in script or "$(" in script) and not _LENIENT.search(script):
            for start, command, advice in islice(_ignored_failures(script), _MOST_PER_SCRIPT):
                span = entry.node.span_of(command, first_line=script.count("\n", 0, start))
                report.add(span, "ignored-failure", f"if {quoted(command)} fails here, bash carries on", advice)


def _ignored_failures(script: str) -> Iterator[tuple[int, str, str]]:
    """Yields where each command begins whose failure bash ignores, its first line, and the advice."""
    syntax = _only_syntax(script)
    statements = [match.span() for match in _STATEMENT.finditer(syntax)]
    for (start, end), following in zip_longest(statements, statements[1:]):
        start += len(_OPENING_WORDS.findall(syntax[start:end])[0])
        if (export := _EXPORT.match(script, start, end)) and export[2] not in _HARDLY_FAILS:
            yield start, export[2], f"set {export[1]}=$(...) on a line of its own, before the line that exports it"
        is_followed = following and not _KEEPS_THE_STATUS.match(script, *following)
        # `;;` ends a case, `&` sends the statement to the background, and Jinja may leave out what follows.
        is_set_apart = (
            syntax.startswith(";;", end) or syntax[start:end].rstrip()[-1:] == "&" or "{%" in script[start:end]
        )
        if not is_followed or is_set_apart or _IS_A_CONDITION.match(syntax, start, end):
            continue
        for command in syntax[start:end].split("&&")[:-1]:
            if not _ASKS.match(command):
                first_line = script[start : start + len(command)].strip().partition("\n")[0].rstrip(" \\")
                advice = "put each command on a line of its own; if it may fail, write 'if COMMAND; then ...; fi'"
                yield start, first_line, advice
                break
            start += len(command) + len("&&")


def _only_syntax(script: str) -> str:
    """Returns the script at the same length, with blanks for its comments and `_` for what is quoted or in (...)."""
    masked = _OPAQUE.sub(lambda part: (" " if part["comment"] or part[0] == "\\\n" else "_") * len(part[0]), script)
    characters, depth = [], 0
    for character in masked:
        depth -= character == ")" and depth > 0
        characters.append("_" if depth else character)
        depth += character == "("
    return "".join(characters)
