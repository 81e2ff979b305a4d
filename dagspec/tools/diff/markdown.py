"""Users' text as Markdown that shows it and does nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dagspec.diagnostics import listing
from dagspec.diagnostics.render import printable


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def codes(texts: Iterable[str], most: int = 12) -> str:
    return listing(map(code, texts), most=most)
