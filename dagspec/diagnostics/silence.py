"""Recognises the warnings that the author has switched off, for a line or for the project."""

from __future__ import annotations

import re
from collections.abc import Collection

from dagspec.diagnostics.model import Diagnostic, Span

_IGNORE = re.compile(r"#\s*dagspec:\s*ignore\[([^\]]*)\]")


def is_silenced(diagnostic: Diagnostic, project_wide: Collection[str]) -> bool:
    """Tells whether a comment or the project's `ignore` switches this diagnostic off. An error is never silenced."""
    if diagnostic.severity == "error":
        return False
    return diagnostic.code in project_wide or diagnostic.code in _ignored_at(diagnostic.span)


def _ignored_at(span: Span) -> list[str]:
    """Returns the codes that `# dagspec: ignore[...]` names on the span's line, or on a comment line right above it."""
    above = span.source.line(span.line - 1)
    text = span.source.line(span.line) + (above if above.lstrip().startswith("#") else "")
    return [code.strip() for codes in _IGNORE.findall(text) for code in codes.split(",")]
