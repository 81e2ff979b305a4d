"""Diagnostics as text for a terminal, and as JSON, GitHub annotations and SARIF for machines."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Callable, Sequence
from urllib.parse import quote

from dagspec.diagnostics.codes import CODES
from dagspec.diagnostics.model import Diagnostic, Span

LONGEST_EXCERPT = 160


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it can neither steer a terminal nor start a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_text(diagnostics: Sequence[Diagnostic]) -> str:
    blocks = []
    for found in diagnostics:
        lines = [f"{found.span}: {found.severity}[{found.code}]: {found.message}", *_excerpt(found.span)]
        for note in found.notes:
            lines += [f"  note: {note.span}: {note.message}", *_excerpt(note.span)]
        for index, line in enumerate(found.help.split("\n") if found.help else ()):
            lines.append(("        " if index else "  help: ") + line)
        blocks.append("".join(printable(line) + "\n" for line in lines))
    return "\n".join(blocks)


def _excerpt(span: Span) -> list[str]:
    line = span.source.line(span.line).replace("\t", " ").rstrip()
    if not line:
        return []
    at = span.column - 1
    first = max(0, at - LONGEST_EXCERPT // 2) if len(line) > LONGEST_EXCERPT else 0
    last = first + LONGEST_EXCERPT
    carets = "^" * max(1, _cells(line[at : min(at + span.width, last)]))
    gutter = " " * len(str(span.line))
    return [f"  {span.line} | {line[first:last]}", f"  {gutter} | {' ' * _cells(line[first:at])}{carets}"]


def _cells(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in printable(text)
    )


def _in_full(found: Diagnostic) -> str:
    notes = [f"note: {note.span}: {note.message}" for note in found.notes]
    return "\n".join([found.message, *notes, *([f"help: {found.help}"] if found.help else [])])


def as_json(diagnostics: Sequence[Diagnostic]) -> str:
    # The help often holds the answer, such as the wait that works, so a reader of `message` alone gets it too.
    rows = [
        {
            "path": found.path,
            "line": found.line,
            "column": found.column,
            "severity": found.severity,
            "code": found.code,
            "message": _in_full(found),
        }
        for found in diagnostics
    ]
    return json.dumps({"diagnostics": rows}, indent=2) + "\n"


def as_github(diagnostics: Sequence[Diagnostic]) -> str:
    def data(text: str) -> str:
        return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))

    def setting(text: str) -> str:
        return data(text).replace(":", "%3A").replace(",", "%2C")

    return "".join(
        f"::{found.severity} file={setting(found.path)},line={found.line},col={found.column},"
        f"endColumn={found.column + found.span.width},title={found.code}::{data(_in_full(found))}\n"
        for found in diagnostics
    )


def as_sarif(diagnostics: Sequence[Diagnostic]) -> str:
    def place(span: Span) -> dict[str, object]:
        region = {"startLine": span.line, "startColumn": span.column, "endColumn": span.column + span.width}
        uri = quote(span.source.path, errors="surrogateescape")
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}

    results = [
        {
            "ruleId": found.code,
            "level": found.severity,
            "message": {"text": _in_full(found)},
            "locations": [place(found.span)],
            "relatedLocations": [
                {"id": index, "message": {"text": note.message}, **place(note.span)}
                for index, note in enumerate(found.notes)
            ],
        }
        for found in diagnostics
    ]
    used = sorted({found.code for found in diagnostics})
    driver = {"name": "dagspec", "rules": [{"id": code, "shortDescription": {"text": CODES[code]}} for code in used]}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


FORMATS: dict[str, Callable[[Sequence[Diagnostic]], str]] = {
    "text": as_text,
    "json": as_json,
    "github": as_github,
    "sarif": as_sarif,
}
