"""Defines positions in files, diagnostics, and the report that the compiler's stages add them to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from dagspec.diagnostics.codes import CODES, ERRORS, WARNINGS
from dagspec.diagnostics.wording import LONGEST_QUOTE, Guess, closest, listing, quoted, retyping_advice

# YAML counts all of these as line ends, and its positions have to index `Source.lines`.
LINE_END = re.compile("[\n\x85\u2028\u2029]")
_MOST_WORDS_TRIED = 12
_MISREAD_VALUE_CODES = ("unknown-", "invalid-", "wrong-type")


@dataclass(frozen=True)
class Source:
    """Holds a file's text and the path that messages show for it. `via` says how a workflow came to use the file.

    `member` is set if the file is read for one member of a workflow's `for_each`.
    """

    path: str
    text: str = ""
    via: tuple[Note, ...] = ()
    member: Member | None = None

    def used_at(self, note: Note) -> Source:
        """Returns this file as it is used at the note's place, which its diagnostics then show too."""
        return Source(self.path, self.text, (note, *note.span.source.via), note.span.source.member)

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


class Edit(NamedTuple):
    """Replaces the text of a span. A span that is wider than the rest of its line takes in the line's end."""

    span: Span
    text: str

    @property
    def end(self) -> tuple[int, int]:
        """Gives the line and the column after the last character that it replaces."""
        source, line, column, width = self.span
        is_past_the_end = column + width > len(source.line(line)) + 1 and line < len(source.lines)
        return (line + 1, 1) if is_past_the_end else (line, min(column + width, len(source.line(line)) + 1))


class TeamRule(NamedTuple):
    """Says what a diagnostic has to know of the project's own rule that made it."""

    severity: str
    description: str


class Member(NamedTuple):
    """Names one member of a workflow's `for_each`. `loop` is where that key stands, and `among` how many it gives."""

    name: str
    span: Span
    loop: Span
    among: int


@dataclass(frozen=True)
class Diagnostic:
    """Describes one error or warning. Its code decides which of the two it is."""

    span: Span
    code: str
    message: str
    help: str = ""
    notes: tuple[Note, ...] = ()
    # The edits that put it right, if there is only one right answer.
    fix: tuple[Edit, ...] = ()
    # Edits of which the author may have meant one. An editor offers them, and nothing applies them unasked.
    guesses: tuple[Edit, ...] = ()
    # Set if its code is the name of one of the project's own rules.
    rule: TeamRule | None = None

    def __post_init__(self) -> None:
        if self.code not in CODES and not self.rule:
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
    def end_column(self) -> int:
        """Gives the column after the last character. A diagnostic ends on the line on which it starts."""
        return self.span.column + self.span.width

    @property
    def severity(self) -> str:
        if self.rule:
            return self.rule.severity
        return "warning" if self.code in WARNINGS else "error"


class Mistake(Exception):  # noqa: N818 - it is the author's mistake, not the program's error
    """Carries a diagnostic and abandons one value. Whoever can carry on without that value catches and reports it."""

    def __init__(
        self,
        span: Span,
        code: str,
        message: str,
        help: str = "",
        notes: tuple[Note, ...] = (),
        *,
        fix: Iterable[Edit] = (),
        guesses: Iterable[Edit] = (),
    ) -> None:
        super().__init__(message)
        # A look-alike character explains a misread value better than the usual help does.
        retyping = retyping_advice(span.text) if code.startswith(_MISREAD_VALUE_CODES) else ""
        if isinstance(help, Guess):
            guesses = [*guesses, *_respelling(span, help.meant)]
        notes += span.source.via
        self.diagnostic = Diagnostic(span, code, message, retyping or str(help), notes, tuple(fix), tuple(guesses))


def _respelling(span: Span, meant: str) -> Iterator[Edit]:
    """Yields the edit that writes `meant` in place of the name in the span that is most like it, if any is."""
    text = span.text[: LONGEST_QUOTE * 3]
    words = list(re.finditer(r"[\w@-]+", text))[:_MOST_WORDS_TRIED]
    stretches = {
        text[first.start() : last.end()]: first.start() for first in words for last in words[words.index(first) :]
    }
    names = [name for name in stretches if re.fullmatch(r"[\w@./-]+", name)]
    if written := closest(meant, names) or (names[0] if len(names) == 1 else None):
        yield Edit(span._replace(column=span.column + stretches[written], width=len(written)), meant)


class Report:
    """Collects diagnostics. A mistake that is reached many times, through a template say, is kept once."""

    def __init__(self) -> None:
        self._diagnostics: dict[tuple[str, int, int, str, str, str], Diagnostic] = {}
        # An ignorable error leaves its input whole, and does not count here.
        self.has_errors = False

    @property
    def size(self) -> int:
        return len(self._diagnostics)

    def add(
        self,
        span: Span,
        code: str,
        message: str,
        help: str = "",
        notes: tuple[Note, ...] = (),
        *,
        fix: Iterable[Edit] = (),
        guesses: Iterable[Edit] = (),
    ) -> None:
        """Reports a problem that does not make the caller abandon its value."""
        self.record(Mistake(span, code, message, help, notes, fix=fix, guesses=guesses))

    def record(self, mistake: Mistake) -> None:
        """Reports a mistake that was caught."""
        self._keep(mistake.diagnostic)

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Takes over what another report has."""
        for diagnostic in diagnostics:
            self._keep(diagnostic)

    def _keep(self, diagnostic: Diagnostic) -> None:
        self.has_errors |= diagnostic.code in ERRORS
        member = diagnostic.span.source.member
        self._diagnostics.setdefault(
            (*_identity(diagnostic), f"{member.loop} {member.name}" if member else ""), diagnostic
        )

    def as_found(self) -> tuple[Diagnostic, ...]:
        """Returns the diagnostics for another report to take over, with one for each member of a loop."""
        return tuple(self._diagnostics.values())

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Returns the diagnostics, sorted by file and position."""
        distinct: dict[tuple[str, int, int, str, str], Diagnostic] = {}
        for diagnostic in _once_for_all_members(self._diagnostics.values()):
            distinct.setdefault(_identity(diagnostic), diagnostic)
        return tuple(distinct[key] for key in sorted(distinct))


def _identity(diagnostic: Diagnostic) -> tuple[str, int, int, str, str]:
    return diagnostic.path, diagnostic.line, diagnostic.column, diagnostic.code, diagnostic.message


def _once_for_all_members(diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Yields the diagnostics, with one that names the members in place of each that several members have."""
    by_place: dict[tuple[object, ...], list[tuple[Member, Diagnostic]]] = {}
    for diagnostic in diagnostics:
        if member := diagnostic.span.source.member:
            by_place.setdefault((str(member.loop), *_identity(diagnostic)[:-1]), []).append((member, diagnostic))
        else:
            yield diagnostic
    for found in by_place.values():
        first, first_diagnostic = found[0]
        if first.among > 1 and len({member.name for member, _ in found}) == first.among:
            # The messages may differ, since each member's names may be in them.
            note = Note(first.loop, f"this is for {quoted(first.name)}, and all {first.among:,} members have it")
            yield from (_with_note(diagnostic, note) for member, diagnostic in found if member.name == first.name)
        # A key that has an effect in some members is there for those.
        elif first.among == 1 or first_diagnostic.code != "no-effect":
            by_message: dict[str, list[tuple[Member, Diagnostic]]] = {}
            for member, diagnostic in found:
                by_message.setdefault(diagnostic.message, []).append((member, diagnostic))
            for alike in by_message.values():
                names = listing(quoted(member.name) for member, _ in alike)
                yield _with_note(alike[0][1], Note(alike[0][0].span, f"this is for {names}"))


def _with_note(diagnostic: Diagnostic, note: Note) -> Diagnostic:
    return replace(diagnostic, notes=(*diagnostic.notes, note))
