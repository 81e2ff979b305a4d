"""Positions, diagnostics, and the report that the stages add them to."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dagspec.diagnostics.codes import CODES, WARNINGS
from dagspec.diagnostics.look_alikes import retyping_advice

# YAML counts all of these as line ends, and its positions have to index `Source.lines`.
LINE_END = re.compile("[\n\x85\u2028\u2029]")
_MISREAD_VALUE_CODES = ("unknown-", "invalid-", "wrong-type")


@dataclass(frozen=True)
class Source:
    """A file's text under the path that messages show. `via` says how a workflow came to use it."""

    path: str
    text: str = ""
    via: tuple[Note, ...] = ()

    @cached_property
    def lines(self) -> list[str]:
        return LINE_END.split(self.text)

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def span_at(self, offset: int, width: int = 1) -> Span:
        before = LINE_END.split(self.text[:offset])
        return Span(self, len(before), len(before[-1]) + 1, width)


class Span(NamedTuple):
    """A stretch of one line, counted from 1."""

    source: Source
    line: int = 1
    column: int = 1
    width: int = 1

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"

    @property
    def text(self) -> str:
        return self.source.line(self.line)[self.column - 1 : self.column - 1 + self.width]


class Note(NamedTuple):
    span: Span
    message: str


@dataclass(frozen=True)
class Diagnostic:
    span: Span
    code: str
    message: str
    help: str = ""
    notes: tuple[Note, ...] = ()

    def __post_init__(self) -> None:
        if self.code not in CODES:
            raise ValueError(f"diagnostic code {self.code!r} is not registered")

    @property
    def path(self) -> str:
        return self.span.source.path

    @property
    def line(self) -> int:
        return self.span.line

    @property
    def column(self) -> int:
        return self.span.column

    @property
    def severity(self) -> str:
        return "warning" if self.code in WARNINGS else "error"


class Mistake(Exception):  # noqa: N818 - it is the author's mistake, not the program's error
    """Abandons one value. Whoever can carry on without that value catches it and reports it."""

    def __init__(self, span: Span, code: str, message: str, help: str = "", notes: tuple[Note, ...] = ()) -> None:
        super().__init__(message)
        retyping = retyping_advice(span.text) if code.startswith(_MISREAD_VALUE_CODES) else ""
        self.diagnostic = Diagnostic(span, code, message, retyping or help, notes + span.source.via)


class Report:
    """Collects diagnostics. A mistake that is reached many times, through a template say, is kept once."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int, str, str], Diagnostic] = {}
        # Counts repeats too, so that a stage can tell whether its own input was at fault.
        self.error_count = 0

    def add(self, span: Span, code: str, message: str, help: str = "", notes: tuple[Note, ...] = ()) -> None:
        self.record(Mistake(span, code, message, help, notes))

    def record(self, mistake: Mistake) -> None:
        found = mistake.diagnostic
        self.error_count += found.severity == "error"
        self._found.setdefault((found.path, found.line, found.column, found.code, found.message), found)

    def has(self, code: str) -> bool:
        return any(found.code == code for found in self._found.values())

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(self._found[key] for key in sorted(self._found))
