"""Splits a statement into its commands, and tells which of them do work that can fail."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import NamedTuple

from dagspec.analysis.shell.scripts import Statement

_HARDLY_FAILS = frozenset(
    """: } basename date dirname echo export expr hostname id jobs local mktemp nproc printf pwd readlink realpath seq
    set shift sleep tput true uname unset uuidgen whoami""".split()  # noqa: SIM905
)
# These hardly fail as long as they read a pipe or a here-document, and no file.
_FILTERS = frozenset(
    "awk base64 bc cat cut grep head md5sum paste rev sed sha256sum sort tail tr uniq wc".split()  # noqa: SIM905
)
# A lone variable may hold `false`.
_ASKS = re.compile(
    r"(?:[\[!(]|[$_\"]\S*\s*$|(?:test|p?grep|cmp|diff|command|which|type|false|(?:is|has|should)_\w+|\w+_exists)\b)"
    r"|(?:hdfs|hadoop) .*-test |gsutil .*stat |kill -0|mountpoint "
)
_WRITES_A_FILE = re.compile(r"(?<![2>])>>?(?![>&(]|\s*/dev/)|\bsed\s+-i")
_ONLY_ASSIGNS = re.compile(r"(?:\w+\+?=\S*(?:\s+|$))+")
_KEYWORDS_BEFORE = re.compile(r"(?:(?:if|elif|while|until|!)\s+)*")
_COMMAND = re.compile(r"(?P<after>\|\||&&|\|&?|^)\s*(?P<syntax>(?:[<>]&|&>|[^|&])+)")


class Command(NamedTuple):
    """Holds one command of a statement. `after` is the `&&`, `||` or `|` before it, if there is one."""

    start: int
    text: str
    syntax: str
    after: str

    @property
    def words(self) -> list[str]:
        """Gives the program and its arguments, without the keywords and the variables before them."""
        words = _KEYWORDS_BEFORE.sub("", self.syntax, 1).split()
        first = next((n for n, word in enumerate(words) if not re.match(r"\w+=|env$", word)), len(words))
        return words[first:]

    @property
    def program(self) -> str:
        return next(iter(self.words), "true").rpartition("/")[2]

    @property
    def only_assigns(self) -> bool:
        return _ONLY_ASSIGNS.fullmatch(_KEYWORDS_BEFORE.sub("", self.syntax, 1)) is not None

    @property
    def is_a_question(self) -> bool:
        """Tells whether its failure is the answer "no", as in `[ -f old ] && rm old`."""
        return _ASKS.match(self.syntax) is not None and not writes_a_file(self.syntax)

    def can_fail(self, harmless_functions: Container[str] = ()) -> bool:
        if self.only_assigns:
            return re.search(r"\$\((?!\(|date\b)", self.text) is not None
        is_a_filter = self.program in _FILTERS and (self.after.startswith("|") or "<<" in self.text)
        is_harmless = is_a_filter or self.program in _HARDLY_FAILS or self.program in harmless_functions
        return not is_harmless or writes_a_file(self.syntax)


def writes_a_file(syntax: str) -> bool:
    return _WRITES_A_FILE.search(syntax) is not None


def commands_of(statement: Statement) -> list[Command]:
    commands = []
    for match in _COMMAND.finditer(statement.syntax):
        start, syntax = match.start("syntax"), match["syntax"].rstrip()
        end = match.end() if match.end() < len(statement.syntax) else len(statement.text)
        commands.append(Command(statement.start + start, statement.text[start:end], syntax, match["after"]))
    return commands or [Command(statement.start, statement.text, "", "")]


def pipelines_of(statement: Statement) -> list[list[Command]]:
    pipelines: list[list[Command]] = []
    for command in commands_of(statement):
        if not pipelines or command.after in {"&&", "||"}:
            pipelines.append([])
        pipelines[-1].append(command)
    return pipelines
