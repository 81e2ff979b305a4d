"""Quotes users' text for Markdown, so that it is shown as it is and never read as markup."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dagspec.diagnostics import listing
from dagspec.diagnostics.render import printable


def code(text: str) -> str:
    """Returns the text as a code span, whose fence is longer than any run of backticks in it."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def codes(texts: Iterable[str], most: int = 12) -> str:
    """Returns a listing of the texts, each as a code span."""
    return listing(map(code, texts), most=most)
