"""Splits a bash script into its statements, and finds the blocks around each and the scripts inside it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_JINJA_OR_ESCAPE = r"\{\{.*?(?:\}\}|\Z) | \\."
# What matters between commands. A part that a script leaves open reaches to its end.
_IN_CODE = re.compile(
    rf"""(?xsm)
      ^[ \t]*\{{%-?\s*(?P<tag>if|elif|else|endif|for|endfor)\b[^\n%]*%\}}[ \t]*$
    | (?P<blank> \{{%.*?(?:%\}}|\Z) | (?<!\$)\{{\#.*?(?:\#\}}|\Z) | (?<![^\s;])\#[^\n]* | \\\n )
    | (?<!<)<<-?[ ]*(?P<quote>["'\\]?)(?P<last_line>[A-Za-z_]\w*)["']?
    | {_JINJA_OR_ESCAPE} | \$'(?:[^'\\]|\\.)*'? | '[^']*'? | (?<=\()\([^()]*\)(?=\))
    | (?P<bracket> [$<>=]?\( | \[\[(?=\s) | ["`)] | \bcase(?=\s+\S+\s+in\b) | \besac\b )
    | (?P<line_end>\n)"""
)
# What matters between double quotes, in `[[ ]]` and in a here-document.
_IN_TEXT = re.compile(rf"""(?xs) {_JINJA_OR_ESCAPE} | (?P<bracket> \$\( | ["`] | (?<=\s)\]\] )""")
_CLOSING = {'"': '"', "[[": "]]", "`": "`", "case": "esac", "<<": ""}
_TEXTS = ('"', "[[", "<<")
_SCRIPTS = ("(", "$(", "<(", ">(", "`")
# Jinja's blocks choose and repeat lines as bash's do.
_KEYWORDS_OF_TAGS = {"if": "if", "elif": "else", "else": "else", "endif": "fi", "for": "for", "endfor": "done"}
# What may stand before a command on its line: a keyword, the head of a function or of a case, or a case's pattern.
_OPENING = re.compile(
    r"(?:then|do|else|\{)(?!\S)|(?:function\s+[\w-]+|[\w-]+(?=[ \t]*\(\)))[ \t]*(?:\(\))?\s*\{|case\s+\S+\s+in\b|;;"
    r"|[^\s;()]+(?:[ \t]*\|[ \t]*[^\s;()|]+){0,20}\)"
)
# A list of commands goes on after a line that ends in `&&` or `|`. It ends early where it opens a block: `a && {`.
_INTO_A_BLOCK = r"(?:&&|\|\|)\s*\{(?!\S)"
_COMMANDS = re.compile(rf"(?:(?!{_INTO_A_BLOCK})(?:(?:&&|\|&?)\s*|[<>]&|&>|[^\n;&]))*(?:{_INTO_A_BLOCK}|&)?")
_WORD = re.compile(r"[^\s;]|;;")
_OPENS_A_BLOCK = re.compile(r"(?s)(?:if|case|for|while|until|select)\b|(?:.*[\s)])?\{$")
_CLOSES_A_BLOCK = re.compile(r"(?:fi|esac|done)\b|\}")
# The last is a pattern of `case`.
_INSIDE_A_BLOCK = re.compile(r"(?:then|do|else|elif)\b|;;|[^(]*\)$")
_FUNCTION = re.compile(r"(?:function\s+|(?=[\w-]+\s*\(\)))([\w-]+)")
_DEEPEST = 50


class Inner(NamedTuple):
    """Holds a script inside another, without its brackets."""

    start: int
    text: str
    # One of `(`, `$(`, `<(` and the backtick.
    opening: str


@dataclass
class ShellBlock:
    """Describes a loop, an `if`, a `case` or braces."""

    outer: ShellBlock | None
    # These two also hold if they do for a block around it.
    function: str
    is_a_loop: bool
    # The syntax of the statement that closes it, such as `done > file`.
    end: str = ""

    def outwards(self) -> Iterator[ShellBlock]:
        block: ShellBlock | None = self
        for _ in range(_DEEPEST):
            if block:
                yield block
                block = block.outer


class Statement(NamedTuple):
    """Holds commands that are joined by `&&`, `||` or `|`, or else a single keyword such as `then`."""

    # Where it begins in the script.
    start: int
    text: str
    # The text as `syntax_of` gives it.
    syntax: str
    inner_scripts: list[Inner]
    # The innermost block that it stands in.
    block: ShellBlock | None

    def inner_scripts_in(self, start: int, end: int) -> list[Inner]:
        return _between(start, end, self.inner_scripts)

    @property
    def opens_a_block(self) -> bool:
        return _OPENS_A_BLOCK.match(self.syntax) is not None

    @property
    def closes_a_block(self) -> bool:
        return _CLOSES_A_BLOCK.match(self.syntax) is not None

    @property
    def is_keyword(self) -> bool:
        """Tells whether it is part of a block's frame, and no command."""
        return self.opens_a_block or self.closes_a_block or _INSIDE_A_BLOCK.match(self.syntax) is not None

    @property
    def is_in_a_loop(self) -> bool:
        return self.block is not None and self.block.is_a_loop


def statements_of(script: str) -> Iterator[Statement]:
    scanned, position = _Scanner(script), 0
    syntax = scanned.syntax
    block: ShellBlock | None = None
    while word := _WORD.search(syntax, position):
        start = word.start()
        match = _OPENING.match(syntax, start) or _COMMANDS.match(syntax, start)
        assert match
        position = match.end()
        inner_scripts = _between(start, position, scanned.inner_scripts)
        statement = Statement(start, script[start:position], match[0].rstrip(), inner_scripts, block)
        if block and statement.closes_a_block:
            block.end, block = statement.syntax, block.outer
            statement = statement._replace(block=block)
        if statement.opens_a_block:
            block = _block_of(statement)
        yield statement


def _between(start: int, end: int, scripts: list[Inner]) -> list[Inner]:
    first, last = (bisect_left(scripts, position, key=lambda inner: inner.start) for position in (start, end))
    return scripts[first:last]


def _block_of(opening: Statement) -> ShellBlock:
    outer, function = opening.block, _FUNCTION.match(opening.syntax)
    is_a_loop = opening.is_in_a_loop or opening.syntax.startswith(("for", "while", "until"))
    return ShellBlock(outer, function[1] if function else outer.function if outer else "", is_a_loop)


def syntax_of(script: str) -> str:
    """Returns the script at the same length, with `_` for all in quotes or parentheses, and blanks for comments."""
    return _Scanner(script).syntax


class _Scanner:
    """Follows a script's quotes and brackets, to find its `syntax` and its outermost `inner_scripts`."""

    def __init__(self, script: str, inside: str = "") -> None:
        self._script, self._characters = script, list(script)
        self.inner_scripts: list[Inner] = []
        # The brackets and quotes that are open, each with where its content begins, and how many hold a script.
        self._open, self._scripts_open = [(inside, 0)] if inside else [], 0
        # The here-document that begins after this line.
        self._here_document: re.Match[str] | None = None
        position = 0
        while part := (_IN_TEXT if self._innermost in _TEXTS else _IN_CODE).search(script, position):
            position = self._take(part)
        if self._open:
            self._mask(self._open[0][1], len(script))
        self.syntax = "".join(self._characters)

    @property
    def _innermost(self) -> str:
        return self._open[-1][0] if self._open else ""

    def _take(self, part: re.Match[str]) -> int:
        """Deals with one part, and returns where to go on."""
        if part.lastgroup == "line_end":
            return self._pass_here_document(part.start()) if self._here_document else part.end()
        if part.lastgroup == "bracket":
            self._open_or_close(part)
        elif part.lastgroup == "tag":
            self._characters[part.start() : part.end()] = _KEYWORDS_OF_TAGS[part["tag"]].ljust(len(part[0]))
        else:
            self._mask(*part.span(), " " if part.lastgroup == "blank" else "_")
            self._here_document = part if part.lastgroup == "last_line" else self._here_document
        return part.end()

    def _open_or_close(self, part: re.Match[str]) -> None:
        bracket, innermost = part[0], self._innermost
        if innermost and bracket == _CLOSING.get(innermost, ")"):
            start = self._open.pop()[1]
            self._scripts_open -= innermost in _SCRIPTS
            if innermost in _SCRIPTS and innermost != ">(" and not self._scripts_open:
                self.inner_scripts.append(Inner(start, self._script[start : part.start()], innermost))
            if not self._open:
                self._mask(start, part.start())
        elif bracket == "case" and not innermost:
            # Only inside brackets could the `)` of one of its patterns be mistaken.
            pass
        elif bracket not in {")", "]]", "esac"} and not (bracket == '"' and innermost in _TEXTS):
            begins_arithmetic = bracket in {"(", "$("} and self._script.startswith("(", part.end())
            bracket = "((" if begins_arithmetic or (bracket, innermost) == ("(", "((") else bracket
            self._open.append((bracket, part.end()))
            self._scripts_open += bracket in _SCRIPTS

    def _pass_here_document(self, start: int) -> int:
        assert self._here_document
        heading, self._here_document = self._here_document, None
        last_line = re.compile(rf"(?m)\n[ \t]*{heading['last_line']}$|\Z").search(self._script, start)
        assert last_line
        if not (heading["quote"] or self._open):
            body = _Scanner(self._script[start : last_line.start()], inside="<<")
            self.inner_scripts += [inner._replace(start=start + inner.start) for inner in body.inner_scripts]
        self._mask(start, last_line.end(), " ")
        return last_line.end()

    def _mask(self, start: int, end: int, character: str = "_") -> None:
        self._characters[start:end] = character * (end - start)
