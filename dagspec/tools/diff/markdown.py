"""Quotes users' text for Markdown, so that it is shown as it is and never read as markup."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

import yaml

from dagspec.diagnostics import listing, plural
from dagspec.diagnostics.render import printable

_LONGEST_LINE = 300


def code(text: str) -> str:
    """Returns the text as a code span, whose fence is longer than any run of backticks in it."""
    text = printable(text)
    fence = "`" * (1 + _most_backticks(text))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def codes(texts: Iterable[str], most: int = 12) -> str:
    """Returns a listing of the texts, each as a code span."""
    return listing(map(code, texts), most=most)


def block(text: str, language: str, most_lines: int) -> list[str]:
    """Returns the lines of a fenced block with the first lines of the text."""
    lines = [printable(line.expandtabs(4)) for line in text.split("\n")]
    if len(lines) > most_lines:
        lines[most_lines:] = [f"… and {plural(len(lines) - most_lines, 'more line')}"]
    # In a CI log, a line that begins with `::` after any spaces is a command.
    lines = [re.sub(r"^ (?= *::)", "·", line[:_LONGEST_LINE]) + ("…" if line[_LONGEST_LINE:] else "") for line in lines]
    fence = "`" * max(3, 1 + _most_backticks(text))
    return [fence + language, *lines, fence]


def yaml_text(text: str) -> str:
    """Returns the text as it can be written in YAML, also inside braces: in quotes, unless it is a plain name."""
    is_plain = re.fullmatch(r"/?[A-Za-z_][\w./-]*", text) and yaml.safe_load(text) == text
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
