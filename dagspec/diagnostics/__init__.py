"""Defines diagnostics, each of which says where a mistake is, what it is, and what to write instead."""

from dagspec.diagnostics.model import Diagnostic, Member, Mistake, Note, Report, Source, Span
from dagspec.diagnostics.wording import closest, listing, plural, quoted, suggest

__all__ = [
    "Diagnostic",
    "Member",
    "Mistake",
    "Note",
    "Report",
    "Source",
    "Span",
    "closest",
    "listing",
    "plural",
    "quoted",
    "suggest",
]
