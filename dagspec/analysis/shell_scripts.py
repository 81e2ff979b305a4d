"""Splits a bash script into its statements, as far as a lint rule needs that. The script may hold Jinja."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

# The parts of a script in which `&&`, `;` and line ends are not bash's syntax. Each may be left open at the end.
_NO_SYNTAX = re.compile(
    r"""(?xsm)
      ^[ \t]*\{%-?\s*(?P<tag>if|elif|else|endif|for|endfor)\b[^\n%]*%\}[ \t]*$
    | (?P<blank> \{%.*?(?:%\}|\Z) | (?<!\$)\{\#.*?(?:\#\}|\Z) | (?<![^\s;])\#[^\n]* | \\\n )
    | (?P<heredoc> (?<!<)<<-?[ ]*["']?(?P<last_line>[A-Za-z_]\w*)["']? ) (?P<rest>[^\n]*)
      .*?(?:\n[ \t]*(?P=last_line)$|\Z)
    | \{\{.*?(?:\}\}|\Z) | \\. | \$'(?:[^'\\]|\\.)*'? | '[^']*'? | "(?:[^"\\]|\\.)*"? | `[^`]*`?
    | (?<=\[\[).*?(?:\]\]|\Z)"""
)
# Jinja's blocks choose and repeat lines as bash's do.
_KEYWORDS_OF_TAGS = {"if": "if", "elif": "else", "else": "else", "endif": "fi", "for": "for", "endfor": "done"}
# What may stand before a command on its line: a keyword, the head of a function or of a case, or a case's pattern.
_OPENING = re.compile(
    r"(?:then|do|else|\{)(?!\S)|(?:function\s+[\w-]+|[\w-]+(?=[ \t]*\(\)))[ \t]*(?:\(\))?\s*\{|case\s+\S+\s+in\b|;;"
    r"|[^\s;()]+(?:[ \t]*\|[ \t]*[^\s;()|]+){0,20}\)"
)
# A list of commands goes on after a line that ends in `&&` or `|`. It ends early where it opens a block: `a && {`.
_INTO_A_BLOCK = r"(?:&&|\|\|)\s*\{(?!\S)"
_COMMANDS = re.compile(rf"(?:(?!{_INTO_A_BLOCK})(?:(?:&&|\|)\s*|[^\n;]))*(?:{_INTO_A_BLOCK})?")
_WORD = re.compile(r"[^\s;]|;;")


class Statement(NamedTuple):
    """Holds commands that are joined by `&&`, `||` or `|`, or else a single keyword such as `then`."""

    # Where it begins in the script.
    start: int
    text: str
    # The text at the same length, with `_` for all that is quoted or in parentheses, and blanks for comments.
    syntax: str


def statements_of(script: str) -> Iterator[Statement]:
    syntax, position = _only_syntax(script), 0
    while word := _WORD.search(syntax, position):
        start = word.start()
        statement = _OPENING.match(syntax, start) or _COMMANDS.match(syntax, start)
        assert statement
        position = statement.end()
        yield Statement(start, script[start:position], syntax[start:position].rstrip())


def _only_syntax(script: str) -> str:
    characters, depth = [], 0
    for character in _NO_SYNTAX.sub(_masked, script):
        depth -= character == ")" and depth > 0
        characters.append("_" if depth else character)
        depth += character == "("
    return "".join(characters)


def _masked(part: re.Match[str]) -> str:
    if part["tag"]:
        return _KEYWORDS_OF_TAGS[part["tag"]].ljust(len(part[0]))
    if part["heredoc"]:
        rest = _NO_SYNTAX.sub(_masked, part["rest"].replace("<<", "__"))
        return ("_" * len(part["heredoc"]) + rest).ljust(len(part[0]))
    return (" " if part["blank"] else "_") * len(part[0])
