"""Finds the places in a bash script at which bash carries on after a failure, even under `set -e`.

| In                          | A failure of `extract`                                     |
|-----------------------------|------------------------------------------------------------|
| `extract && load`           | leaves out `load`, and the next line runs                  |
| `load $(extract)`           | gives `load` an empty text, and so it does with `export`   |
| `ROWS=$(extract; count)`    | is forgotten, since `set -e` does not reach into `$(...)`  |
| `extract & wait`            | is forgotten, since a bare `wait` succeeds                 |
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dagspec.analysis.shell_scripts import Inner, Statement, statements_of

_DEEPEST = 10
_HARDLY_FAILS = frozenset(
    """: } basename date dirname echo export expr hostname id local mktemp nproc printf pwd readlink realpath seq set
    shift sleep tput true uname unset uuidgen whoami""".split()  # noqa: SIM905
)
# These hardly fail as long as they read a pipe, and no file.
_FILTERS = frozenset("awk base64 bc cut grep head md5sum paste sed sha256sum sort tail tr uniq wc".split())  # noqa: SIM905
# A command whose failure is the answer "no", as in `[ -f old ] && rm old`. A lone variable may hold `false`.
_ASKS = re.compile(
    r"(?:[\[!(]|[$_\"]\S*\s*$|(?:test|p?grep|cmp|diff|command|which|type|false|(?:is|has|should)_\w+|\w+_exists)\b)"
    r"|(?:hdfs|hadoop) .*-test |gsutil .*stat |kill -0|mountpoint "
)
_WRITES_A_FILE = re.compile(r"(?<![2>])>>?(?![>&(]|\s*/dev/)|\bsed\s+-i")
_ONLY_ASSIGNS = re.compile(r"(?:\w+\+?=\S*(?:\s+|$))+")
# A poll, or a question about whether a command prints anything.
_EXPECTS_NO_OUTPUT = re.compile(r"(?:while|until)\b|(?:\S+\s+){0,2}(?:\[\[?|test)\s+(?:!\s+)?(?:-[zn]\s|\S+\s+\])")
# With one of these at its end, a list is an `if` in other words: `poll && break`.
_ACTS_ON_THE_ANSWER = re.compile(r"\|\||&$|&&\s*(?:(?:exit|return|break|continue)\b|\w+=|\{$)")
_READS_THE_STATUS = re.compile(r"(?s)(?:exit|return)\s*$|.*(?:\$\?|PIPESTATUS)")
_OPENS_A_BLOCK = re.compile(r"(?s)(?:if|elif|case|for|while|until|select)\b|(?:.*[\s)])?\{$")
# A keyword, or a pattern of `case`.
_BEFORE_A_COMMAND = re.compile(r"then|do|[^(]*\)")
_CLOSES_A_BLOCK = re.compile(r"(?:fi|esac|done)\b|\}")
_COMMAND = re.compile(r"(?P<after>\|\||&&|\|&?|^)\s*(?P<syntax>(?:[<>]&|&>|[^|&])+)")

_SPLIT_THE_LIST = "put each command on a line of its own; if it is a test, write 'if COMMAND; then ...; fi'"
_ASSIGN_FIRST = "write NAME=$(...) on a line of its own, and then use $NAME; if it may fail, add '|| true' inside"
_STOP_INSIDE = "begin the $(...) with 'set -e;'"
_WAIT_FOR_EACH = 'keep the $! of each command, and write one wait "$PID" for each; or make them tasks'


class IgnoredFailure(NamedTuple):
    # Where the command begins in the script.
    start: int
    command: str
    advice: str


class _Command(NamedTuple):
    """Holds one command of a statement. `after` is the `&&`, `||` or `|` before it, if there is one."""

    start: int
    text: str
    syntax: str
    after: str


class _Place(NamedTuple):
    """Says what bash does about a failure in a script, which depends on the brackets around it."""

    depth: int = 0
    # Set where `set -e` does not hold, to what the author can do about that.
    advice: str = ""
    # Set if nothing looks at the status of the last command either.
    is_status_lost: bool = False
    is_captured: bool = False


def ignored_failures(script: str) -> Iterator[IgnoredFailure]:
    return _in_script(script, _Place())


def _in_script(script: str, place: _Place) -> Iterator[IgnoredFailure]:
    statements = list(_under_set_e(script))
    if statements and re.match(r"set\s+-\w*e", statements[0].syntax) and not place.is_status_lost:
        place = place._replace(advice="")
    yield from _with_overwritten_status(statements, place)
    yield from _in_the_background(statements)
    for statement in statements if place.depth < _DEEPEST else ():
        for inner, inner_place in _inner_scripts(statement, place):
            for failure in _in_script(inner.text, inner_place):
                yield failure._replace(start=inner.start + failure.start)


def _under_set_e(script: str) -> Iterator[Statement]:
    """Yields the script's statements. From a `set +e` to the next `set -e`, it yields only block keywords."""
    is_strict = True
    for statement in statements_of(script):
        if option := re.match(r"set\s+([-+])(?:\w*e|o\s+errexit)", statement.syntax):
            is_strict = option[1] == "-"
        if is_strict or option:
            yield statement
        elif _OPENS_A_BLOCK.match(statement.syntax) or _CLOSES_A_BLOCK.match(statement.syntax):
            yield statement._replace(inner_scripts=[])


def _inner_scripts(statement: Statement, place: _Place) -> Iterator[tuple[Inner, _Place]]:
    """Yields the scripts in a statement's brackets, unless it shows that their failure is expected or harmless."""
    if not statement.inner_scripts or re.search(r"\|\|\s*(?:true|:)$", statement.syntax):
        return
    commands, inside = _commands_of(statement), place._replace(depth=place.depth + 1)
    is_tested = "||" in statement.syntax or bool(_OPENS_A_BLOCK.match(statement.syntax))
    number = 0
    for inner, following in zip(statement.inner_scripts, [*statement.inner_scripts[1:], None], strict=True):
        while number + 1 < len(commands) and commands[number + 1].start < inner.start:
            number += 1
        command = commands[number]
        is_last = not following or following.start > command.start + len(command.text)
        syntax = re.sub(r"^(?:if|elif|while|until)\s+(?:!\s+)?", "", command.syntax)
        if inner.opening == "(":
            if not is_tested:
                yield inner, inside
        elif is_last and inner.opening != "<(" and _ONLY_ASSIGNS.fullmatch(syntax):
            # An assignment has the status of its last substitution.
            yield inner, _Place(inside.depth, _STOP_INSIDE, is_captured=True)
        elif not (_EXPECTS_NO_OUTPUT.match(command.text) and inner.opening != "<(") and not _logs(statement, place):
            yield inner, _Place(inside.depth, _ASSIGN_FIRST, is_status_lost=True, is_captured=True)


def _logs(statement: Statement, place: _Place) -> bool:
    """Tells whether the statement only prints a line into the task's log."""
    prints = re.fullmatch(r"(?:echo|printf)\s[^|]*", statement.syntax)
    return bool(prints) and not (place.is_captured or _WRITES_A_FILE.search(statement.syntax))


def _with_overwritten_status(statements: list[Statement], place: _Place) -> Iterator[IgnoredFailure]:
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
        elif not _BEFORE_A_COMMAND.fullmatch(syntax):
            if not _READS_THE_STATUS.match(statement.text):
                yield from latest
            latest = []
            if word == "done":
                del blocks[-1:]
            elif _OPENS_A_BLOCK.match(syntax):
                blocks.append((syntax, []))
            elif not _ACTS_ON_THE_ANSWER.search(syntax):
                latest += islice(_without_a_stop(statement, place), 1)
    if place.is_status_lost:
        yield from latest


def _without_a_stop(statement: Statement, place: _Place) -> Iterator[IgnoredFailure]:
    """Yields the statement's commands that do work and can fail, and at which bash would not stop."""
    pipelines: list[list[_Command]] = []
    for command in _commands_of(statement):
        if not (pipelines and command.after.startswith("|")):
            pipelines.append([])
        pipelines[-1].append(command)
    for pipeline in pipelines if place.advice else pipelines[:-1]:
        last = pipeline[-1].syntax
        if _ASKS.match(last) and not _WRITES_A_FILE.search(last):
            continue
        for command in pipeline:
            # `$(cd DIR; pwd)` is how a script makes a path absolute.
            if _can_fail(command) and not (place.is_captured and command.syntax.startswith("cd ")):
                yield _failure_of(command, place.advice or _SPLIT_THE_LIST)


def _in_the_background(statements: list[Statement]) -> Iterator[IgnoredFailure]:
    """Yields the commands before `&`, if each `wait` is for several at once, and so does not tell how all ended."""
    waits = [statement.text for statement in statements if re.search(r"(?:^|\s)wait(?!\S)", statement.syntax)]
    if waits and all(re.fullmatch(r"wait\s*|wait\s+(?!-)(?:\S+\s+[\"$%].*|.*\[@\].*)", wait) for wait in waits):
        for statement in statements:
            if statement.syntax.endswith("&") and "||" not in statement.syntax:
                working = filter(_can_fail, _commands_of(statement))
                yield from (_failure_of(command, _WAIT_FOR_EACH) for command in islice(working, 1))


def _commands_of(statement: Statement) -> list[_Command]:
    commands = []
    for match in _COMMAND.finditer(statement.syntax):
        start, syntax = match.start("syntax"), match["syntax"].rstrip()
        end = match.end() if match.end() < len(statement.syntax) else len(statement.text)
        commands.append(_Command(statement.start + start, statement.text[start:end], syntax, match["after"]))
    return commands or [_Command(statement.start, statement.text, "", "")]


def _can_fail(command: _Command) -> bool:
    if _ONLY_ASSIGNS.fullmatch(command.syntax):
        return re.search(r"\$\((?!\(|date\b)", command.text) is not None
    words = (word.rpartition("/")[2] for word in command.syntax.split() if not re.match(r"\w+=", word))
    program = next(words, "true")
    is_a_filter = program in _FILTERS and (command.after.startswith("|") or "<<<" in command.syntax)
    return not (program in _HARDLY_FAILS or is_a_filter) or _WRITES_A_FILE.search(command.syntax) is not None


def _failure_of(command: _Command, advice: str) -> IgnoredFailure:
    return IgnoredFailure(command.start, command.text[: len(command.syntax)].partition("\n")[0].rstrip(" \\"), advice)
