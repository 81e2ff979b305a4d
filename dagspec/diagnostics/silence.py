"""Recognises the diagnostics that the author has switched off, for a line or for the project."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import takewhile

from dagspec.diagnostics.codes import ERRORS, WARNINGS
from dagspec.diagnostics.model import Diagnostic, Span

_IGNORE = re.compile(r"#\s*dagspec:\s*ignore\[([^\]]*)\]")
_OPENS_A_BLOCK = re.compile(r"[:-]\s+[|>][-+\d]*\s*(#.*)?$")


def ignore_comment(*codes: str) -> str:
    return f"# dagspec: ignore[{', '.join(codes)}]"


def unsilenced(diagnostics: Iterable[Diagnostic], project_wide: Collection[str]) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if not _is_silenced(diagnostic, project_wide)]


def _is_silenced(diagnostic: Diagnostic, project_wide: Collection[str]) -> bool:
    """Tells whether a comment switches this diagnostic off, or for a warning the project's `ignore`."""
    if diagnostic.code in ERRORS or diagnostic.rule:
        return False
    if diagnostic.code in WARNINGS and diagnostic.code in project_wide:
        return True
    sources = [diagnostic.span.source, *(note.span.source for note in diagnostic.span.source.via)]
    if not any(_IGNORE.search(source.text) for source in sources):
        return False
    return any(diagnostic.code in _ignored_at(place) for place in places_for_comment(diagnostic))


def places_for_comment(diagnostic: Diagnostic) -> list[Span]:
    """Returns the lines on which an `ignore` comment counts for this diagnostic, the nearest first."""
    # The notes in `via` are the lines that bring in a `$file`, a template or a defaults file.
    return [diagnostic.span, *_start_of_block(diagnostic.span), *(note.span for note in diagnostic.span.source.via)]


def _start_of_block(span: Span) -> list[Span]:
    """Returns the line such as `bash: |` that the span is under, if it is inside a text of several lines."""
    indent = _indent_of(span.source.line(span.line))
    for number in range(span.line - 1, 0, -1):
        line = span.source.line(number)
        if line.strip() and _indent_of(line) < indent:
            if _OPENS_A_BLOCK.search(line):
                return [Span(span.source, number)]
            indent = _indent_of(line)
    return []


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _ignored_at(span: Span) -> list[str]:
    """Returns the codes that `# dagspec: ignore[...]` names on the span's line, or in the comments right above it."""
    above = map(span.source.line, range(span.line - 1, 0, -1))
    text = span.source.line(span.line) + "".join(takewhile(lambda line: line.lstrip().startswith("#"), above))
    return [code.strip() for codes in _IGNORE.findall(text) for code in codes.split(",")]
