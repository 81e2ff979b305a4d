"""Finds the places in a bash script at which bash carries on after a failure, even under `set -e`.

| In                       | A failure of `extract`                                    |
|--------------------------|-----------------------------------------------------------|
| `extract && load`        | leaves out `load`, and the next line runs                 |
| `load $(extract)`        | gives `load` an empty text, and so it does with `export`  |
| `ROWS=$(extract; count)` | is forgotten, since `set -e` does not reach into `$(...)` |
| `extract & wait`         | is forgotten, since a bare `wait` succeeds                |
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dagspec.analysis.shell.commands import Command, commands_of, pipelines_of, writes_a_file
from dagspec.analysis.shell.scripts import Inner, ShellBlock, Statement, statements_of

_DEEPEST = 10
# A poll; a question about whether a command prints anything; or an assertion, which fails on an empty text too.
_COPES_WITH_NO_OUTPUT = re.compile(
    r"(?:while|until)\b|(?:\S+\s+){0,2}(?:\[\[?|test)\s+(?:!\s+)?(?:-[zn]\s|\S+\s+\])"
    r"|(?:\[\[?|test)\s(?:[^!&|]|\|\|\s*(?:\{|exit [1-9]))*$"
)
# With one of these at its end, a list is an `if` in other words: `poll && break`.
_ACTS_ON_THE_ANSWER = re.compile(r"\|\||&$|&&\s*(?:(?:exit|return|break|continue)\b|\w+=|\{$)")
# Inside `$(...)`, this ends only what is in the brackets.
_OR_EXITS = re.compile(r"\|\|\s*exit [1-9]")
_READS_THE_STATUS = re.compile(r"(?s)(?:exit|return)\s*$|(?!echo\b[^>]*$).*(?:\$\?|PIPESTATUS)")
_SETS_E = re.compile(r"set\s+([-+])(?:\w*e|o\s+errexit)")

_SPLIT_THE_LIST = "put each command on a line of its own; if it is a test, write 'if COMMAND; then ...; fi'"
_ASSIGN_FIRST = "write NAME=$(...) on a line of its own, and then use $NAME; if it may fail, add '|| true' inside"
_ESCAPE_OR_ASSIGN = f"if the backticks are text, write each as \\`; otherwise {_ASSIGN_FIRST}"
_JOIN_THEM = "'set -e' does not hold for what runs inside $(...), so join its commands with &&"
_WAIT_FOR_EACH = 'write pids+=($!) after each &, and then: for pid in "${pids[@]}"; do wait "$pid"; done'


class IgnoredFailure(NamedTuple):
    # Where the command begins in the script.
    start: int
    command: str
    advice: str


class _Surroundings(NamedTuple):
    """Says what bash does about a failure in a script, which depends on the brackets around it."""

    # The names of the script's functions that do nothing that can fail.
    harmless: frozenset[str]
    # Set if `shopt -s inherit_errexit` carries `set -e` into `$(...)`.
    inherits_set_e: bool
    depth: int = 0
    # Set where `set -e` does not hold, to what the author can do about that.
    advice: str = ""
    # Set if nothing looks at the status of the last command either.
    is_status_lost: bool = False
    # Set if its output is a value, and does not go into the log.
    is_captured: bool = False
    # The last statement, if another task reads what that prints.
    printing_the_output: Statement | None = None


def ignored_failures(script: str, has_readers: bool) -> Iterator[IgnoredFailure]:
    """`has_readers` says that other tasks take the last line that the script prints as its output."""
    statements = list(statements_of(script))
    functions: dict[str, list[Statement]] = {}
    for statement in statements:
        if statement.block and statement.block.function:
            functions.setdefault(statement.block.function, []).append(statement)
    harmless = frozenset(name for name, body in functions.items() if not any(map(_can_fail, body)))
    place = _Surroundings(harmless, inherits_set_e="inherit_errexit" in script)
    if has_readers and statements:
        place = place._replace(printing_the_output=statements[-1])
    yield from _in_script(statements, place)
    for name in dict.fromkeys(re.findall(r"\$\(\s*([\w-]+)", script)):
        if name in functions and not (place.inherits_set_e or _SETS_E.match(functions[name][0].syntax)):
            yield from _with_overwritten_status(functions[name], place._replace(advice=_JOIN_THEM, is_captured=True))


def _can_fail(statement: Statement) -> bool:
    return not statement.is_keyword and any(command.can_fail() for command in commands_of(statement))


def _in_script(statements: list[Statement], place: _Surroundings) -> Iterator[IgnoredFailure]:
    statements = list(_under_set_e(statements))
    yield from _with_overwritten_status(statements, place)
    yield from _in_the_background(statements)
    for statement in statements if place.depth < _DEEPEST else ():
        for inner, inner_place in _inner_scripts(statement, place):
            for failure in _in_script(list(statements_of(inner.text)), inner_place):
                yield failure._replace(start=inner.start + failure.start)


def _under_set_e(statements: list[Statement]) -> Iterator[Statement]:
    """Yields the statements. From a `set +e` to the next `set -e` or its function's end, it yields only keywords."""
    is_strict = {"": True}
    for statement in statements:
        function = statement.block.function if statement.block else ""
        if option := _SETS_E.match(statement.syntax):
            is_strict[function] = option[1] == "-"
        if option or is_strict.get(function, is_strict[""]):
            yield statement
        elif statement.opens_a_block or statement.closes_a_block:
            yield statement._replace(inner_scripts=[])


def _inner_scripts(statement: Statement, place: _Surroundings) -> Iterator[tuple[Inner, _Surroundings]]:
    """Yields the scripts in a statement's brackets, unless it shows that their failure is expected or harmless."""
    if not statement.inner_scripts or re.search(r"\|\|\s*(?:true|:)$", statement.syntax):
        return
    inside, only_logs = place._replace(depth=place.depth + 1), _only_logs(statement, place)
    # No `set -e` holds in a command whose status is tested.
    is_tested = statement.opens_a_block or "||" in statement.syntax
    for command in commands_of(statement):
        if not (inner_scripts := statement.inner_scripts_in(command.start, command.start + len(command.text))):
            continue
        is_excused = only_logs or _COPES_WITH_NO_OUTPUT.match(statement.text, command.start - statement.start)
        # An assignment has the status of its last substitution.
        deciding = inner_scripts[-1] if command.only_assigns else None
        for inner in inner_scripts:
            if inner.opening == "(":
                if not is_tested:
                    yield inner, inside
            elif inner is deciding and inner.opening != "<(":
                stops = not is_tested and (place.inherits_set_e or _SETS_E.match(inner.text.lstrip()))
                yield inner, inside._replace(advice="" if stops else _JOIN_THEM, is_status_lost=False, is_captured=True)
            elif inner.opening == "<(" or not is_excused:
                advice = _ESCAPE_OR_ASSIGN if inner.opening == "`" else _ASSIGN_FIRST
                yield inner, inside._replace(advice=advice, is_status_lost=True, is_captured=True)


def _only_logs(statement: Statement, place: _Surroundings) -> bool:
    """Tells whether the statement only prints a message into the task's log."""
    (command, *others), block = commands_of(statement), statement.block
    prints = command.program in {"echo", "printf", *place.harmless} and "-v" not in command.words
    is_kept = place.is_captured or writes_a_file(statement.syntax) or (block and _keeps_output(block))
    return prints and not (others or is_kept or statement is place.printing_the_output)


def _keeps_output(block: ShellBlock) -> bool:
    return any(re.search(r"(?<!\|)\|(?!\|)", around.end) or writes_a_file(around.end) for around in block.outwards())


def _with_overwritten_status(statements: list[Statement], place: _Surroundings) -> Iterator[IgnoredFailure]:
    """Yields the failures at which bash does not stop, and after which another command sets the exit status."""
    # Those whose status is the latest one. For each open block, those with which its earlier branches end.
    latest: list[IgnoredFailure] = []
    blocks: list[tuple[str, list[IgnoredFailure]]] = []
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
        elif statement.opens_a_block or word == "done" or not statement.is_keyword:
            if not _READS_THE_STATUS.match(statement.text):
                yield from latest
            latest = []
            if word == "done":
                del blocks[-1:]
            elif statement.opens_a_block:
                blocks.append((syntax, []))
            elif not _ACTS_ON_THE_ANSWER.search(syntax) or (place.is_status_lost and _OR_EXITS.search(syntax)):
                latest += islice(_without_a_stop(statement, place), 1)
    if place.is_status_lost:
        yield from latest


def _without_a_stop(statement: Statement, place: _Surroundings) -> Iterator[IgnoredFailure]:
    """Yields the statement's commands that do work and can fail, and at which bash would not stop."""
    pipelines = pipelines_of(statement)
    for pipeline in pipelines if place.advice else pipelines[:-1]:
        for command in () if pipeline[-1].is_a_question else pipeline:
            # `$(cd DIR; pwd)` is how a script makes a path absolute.
            if command.can_fail(place.harmless) and not (place.is_captured and command.program == "cd"):
                yield _failure_of(command, place.advice or _SPLIT_THE_LIST)


def _in_the_background(statements: list[Statement]) -> Iterator[IgnoredFailure]:
    """Yields the commands before `&` for which the script waits, but not one by one, and so misses how they end."""
    commands = [(statement, command) for statement in statements for command in commands_of(statement)]
    waits = [(statement, command) for statement, command in commands if command.program == "wait"]
    for_one = [statement for statement, wait in waits if len(wait.words) == 2 and not re.search(r"@|\(", wait.text)]
    # A script that kills a process has started a server, such as a proxy, and does not care how that ends.
    has_a_server = any(command.program == "kill" for _, command in commands)
    if not waits or has_a_server or any(statement.is_in_a_loop for statement in for_one):
        return
    started = [statement for statement in statements if statement.syntax.endswith("&") and "||" not in statement.text]
    if len(started) > len(for_one) or any(statement.is_in_a_loop for statement in started):
        for statement in started:
            working = filter(Command.can_fail, commands_of(statement))
            yield from (_failure_of(command, _WAIT_FOR_EACH) for command in islice(working, 1))


def _failure_of(command: Command, advice: str) -> IgnoredFailure:
    return IgnoredFailure(command.start, command.text[: len(command.syntax)].partition("\n")[0].rstrip(" \\"), advice)
