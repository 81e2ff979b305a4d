"""Defines positions in files, diagnostics, and the report that the compiler's stages add them to."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from dagspec.diagnostics.codes import CODES, WARNINGS
from dagspec.diagnostics.look_alikes import retyping_advice

# YAML counts all of these as line ends, and its positions have to index `Source.lines`.
LINE_END = re.compile("[\n\x85\u2028\u2029]")
_MISREAD_VALUE_CODES = ("unknown-", "invalid-", "wrong-type")


@dataclass(frozen=True)
class Source:
    """Holds a file's text and the path that messages show for it. `via` says how a workflow came to use the file."""

    path: str
    text: str = ""
    via: tuple[Note, ...] = ()

    @cached_property
    def lines(self) -> list[str]:
        return LINE_END.split(self.text)

    def line(self, number: int) -> str:
        """Returns the line with this number, counted from 1, or "" if there is none."""
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def span_at(self, offset: int, width: int = 1) -> Span:
        """Returns the span that begins at this index into the text."""
        before = LINE_END.split(self.text[:offset])
        return Span(self, len(before), len(before[-1]) + 1, width)


class Span(NamedTuple):
    """Points at a stretch of one line. Lines and columns are counted from 1."""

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
    """Points at a second place that helps to explain a diagnostic."""

    span: Span
    message: str


@dataclass(frozen=True)
class Diagnostic:
    """Describes one error or warning. Its code decides which of the two it is, unless it `is_certain`."""

    span: Span
    code: str
    message: str
    help: str = ""
    notes: tuple[Note, ...] = ()
    # Makes an error of what would be a warning, because the project's own catalog leaves no doubt.
    is_certain: bool = False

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
        return "warning" if self.code in WARNINGS and not self.is_certain else "error"


class Mistake(Exception):  # noqa: N818 - it is the author's mistake, not the program's error
    """Carries a diagnostic and abandons one value. Whoever can carry on without that value catches and reports it."""

    def __init__(self, span: Span, code: str, message: str, help: str = "", notes: tuple[Note, ...] = ()) -> None:
        super().__init__(message)
        # A look-alike character explains a misread value better than the usual help does.
        retyping = retyping_advice(span.text) if code.startswith(_MISREAD_VALUE_CODES) else ""
        self.diagnostic = Diagnostic(span, code, message, retyping or help, notes + span.source.via)


class Report:
    """Collects diagnostics. A mistake that is reached many times, through a template say, is kept once."""

    def __init__(self) -> None:
        self._diagnostics: dict[tuple[str, int, int, str, str], Diagnostic] = {}
        # Counts repeats too, so that a stage can tell whether its own input was at fault.
        self.error_count = 0

    def add(self, span: Span, code: str, message: str, help: str = "", notes: tuple[Note, ...] = ()) -> None:
        """Reports a problem that does not make the caller abandon its value."""
        self.record(Mistake(span, code, message, help, notes))

    def record(self, mistake: Mistake, is_certain: bool = False) -> None:
        """Reports a mistake that was caught. One that `is_certain` is an error whatever its code."""
        diagnostic = replace(mistake.diagnostic, is_certain=True) if is_certain else mistake.diagnostic
        if diagnostic.severity == "error":
            self.error_count += 1
        identity = (diagnostic.path, diagnostic.line, diagnostic.column, diagnostic.code, diagnostic.message)
        self._diagnostics.setdefault(identity, diagnostic)

    def has(self, code: str) -> bool:
        return any(diagnostic.code == code for diagnostic in self._diagnostics.values())

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Returns the diagnostics, sorted by file and position."""
        return tuple(self._diagnostics[key] for key in sorted(self._diagnostics))
