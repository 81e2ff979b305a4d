"""Splits a bash script into its statements, as far as the lint rules need that. The script may hold Jinja."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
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


class Inner(NamedTuple):
    """Holds a script inside another, without its brackets."""

    start: int
    text: str
    # One of `(`, `$(`, `<(` and the backtick.
    opening: str


class Statement(NamedTuple):
    """Holds commands that are joined by `&&`, `||` or `|`, or else a single keyword such as `then`."""

    # Where it begins in the script.
    start: int
    text: str
    # The text as `syntax_of` gives it.
    syntax: str
    inner_scripts: list[Inner]


def statements_of(script: str) -> Iterator[Statement]:
    scanned, position = _Scanner(script), 0
    syntax, starts = scanned.syntax, [inner.start for inner in scanned.inner_scripts]
    while word := _WORD.search(syntax, position):
        start = word.start()
        statement = _OPENING.match(syntax, start) or _COMMANDS.match(syntax, start)
        assert statement
        position = statement.end()
        inner_scripts = scanned.inner_scripts[bisect_left(starts, start) : bisect_left(starts, position)]
        yield Statement(start, script[start:position], syntax[start:position].rstrip(), inner_scripts)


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
            self._scripts_open -= innermost not in _TEXTS
            is_arithmetic = self._script.startswith("(", start)
            if innermost in {"(", "$(", "<(", "`"} and not (self._scripts_open or is_arithmetic):
                self.inner_scripts.append(Inner(start, self._script[start : part.start()], innermost))
            if not self._open:
                self._mask(start, part.start())
        elif bracket == "case" and not innermost:
            # Only inside brackets could the `)` of one of its patterns be mistaken.
            pass
        elif bracket not in {")", "]]", "esac"} and not (bracket == '"' and innermost in _TEXTS):
            self._open.append((bracket, part.end()))
            self._scripts_open += bracket not in _TEXTS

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
