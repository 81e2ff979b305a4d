"""Lists the edits that an editor offers for a diagnostic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dagspec.diagnostics import Diagnostic, Edit, Report, Source, Span, quoted
from dagspec.diagnostics.codes import ERRORS
from dagspec.diagnostics.silence import ignore_comment, places_for_comment
from dagspec.language.source.folder import is_yaml
from dagspec.language.source.yaml_reader import read_documents
from dagspec.tools.fix.plan import edited


class QuickFix(NamedTuple):
    title: str
    edits: Sequence[Edit]
    # Set for the one that `lint --fix` would apply.
    is_sure: bool = False


def quick_fixes(diagnostic: Diagnostic) -> Iterator[QuickFix]:
    if diagnostic.fix:
        yield QuickFix(_title_of(diagnostic.fix[0]), diagnostic.fix, is_sure=True)
    for guess in diagnostic.guesses:
        yield QuickFix(_title_of(guess), [guess])
    if diagnostic.code not in ERRORS and not diagnostic.rule:
        comments = (_comment_above(place, diagnostic.code) for place in places_for_comment(diagnostic))
        if comment := next(filter(_changes_no_value, comments), None):
            yield QuickFix(f"Ignore {diagnostic.code} here", [comment])


def _title_of(edit: Edit) -> str:
    words = edit.text.strip(", \n") or edit.text
    return f"Write {quoted(words)}" if words else "Remove this"


def _comment_above(place: Span, code: str) -> Edit:
    line = place.source.line(place.line)
    indent = " " * (len(line) - len(line.lstrip()))
    return Edit(Span(place.source, place.line, 1, 0), f"{indent}{ignore_comment(code)}\n")


def _changes_no_value(comment: Edit) -> bool:
    """Tells whether a comment is safe to add. Inside a text of several lines, it would become part of that text."""
    source = comment.span.source
    after = Source(source.path, edited(source.text.encode(), [comment]).decode())
    return is_yaml(source.path) and _scalars_in(source) == _scalars_in(after)


def _scalars_in(source: Source) -> list[str]:
    documents = read_documents(source, Report()) or ()
    return [node.text for document in documents for node in document.walk() if node.is_scalar]
