"""Reports values whose type dagspec cannot know, and which YAML reads otherwise than they look."""

from __future__ import annotations

import re
from itertools import pairwise

from dagspec.diagnostics import Edit, Mistake, Report, plural, quoted
from dagspec.language.source.edits import in_quotes, rewriting
from dagspec.language.source.node import Node

# Numbers that look like a code (007), a version (1.10), a commit (1234e56) or a telephone number (+4912345678).
# Those that only look like a quantity, such as 0.50, 1.0 and 1e6, are left alone.
_LOOKS_LIKE_A_NAME = re.compile(r"0\d+|[1-9]\d*\.0*[1-9]\d*0|\d{3,}[eE]\d+|\+\d{7,}")
_COLON = re.compile(r"\s*:")


def report_lost_digits(node: Node, report: Report) -> None:
    """Reports an unquoted value such as `007` or `1.10`, which changes when it is read as a number."""
    if type(node.value) in (int, float) and node.plain and _LOOKS_LIKE_A_NAME.fullmatch(node.plain):
        message = f"YAML reads {node.plain} as the number {node.value}"
        advice = f'write "{node.plain}" to keep it as typed, or {node.value} for the number'
        # `1.10` may well be a rate, and `0644` a file's mode.
        guesses = rewriting(node, f'"{node.plain}"') + rewriting(node, str(node.value))
        report.add(node.span, "number-loses-digits", message, advice, guesses=guesses)


def refuse_bare_boolean_word(node: Node) -> None:
    """Raises a mistake for an unquoted `yes`, `no`, `on` or `off`, which only older YAML reads as a boolean."""
    if isinstance(node.value, str) and node.plain and node.as_boolean is not None:
        advice = f'write {str(node.as_boolean).lower()} for the boolean, or "{node.value}" for the text'
        raise Mistake(node.span, "needs-quotes", f"unquoted {quoted(node.value)} could be a boolean or text", advice)


def report_split_values(mapping: Node, report: Report) -> None:
    """Reports `{key: a,b}`, which YAML reads as `{key: a, b: null}`."""
    if not isinstance(mapping.value, dict):
        return
    for before, node in pairwise(mapping.children()):
        if node.plain == "" and before.plain and node.key and _has_no_colon(node.key):
            message = f"the comma ends the value {quoted(before.plain)}, so {quoted(node.key.text)} is a key of its own"
            advice = f'quote the whole value, as in "{before.plain},{node.key.text}", or write a list in [...]'
            whole = before.span._replace(width=node.key_span.column + node.key_span.width - before.span.column)
            is_on_one_line = before.start.line == node.key.end.line
            guesses = [Edit(whole, text) for text in (in_quotes(whole.text), f"[{whole.text}]") if is_on_one_line]
            report.add(node.key_span, "split-at-comma", message, advice, guesses=guesses)


def report_split_members(for_each: Node, report: Report) -> None:
    """Does the same for the members of a loop. Its own keys need no values, so `{a: x, b}` is sound there."""
    for member in for_each.children():
        for node in member.walk():
            report_split_values(node, report)


def _has_no_colon(key: Node) -> bool:
    return not _COLON.match(key.source.line(key.end.line + 1), key.end.column)


def report_items_not_in_lines(over: Node, lines: list[str], report: Report) -> None:
    """Reports a file of items that is written as YAML, as JSON that is no list, or as one line with commas."""
    if lines and lines[0].startswith("[") and lines[-1].endswith("]") and (len(lines) == 1 or "]" not in lines[0]):
        form = "a list in brackets that is not valid JSON"
    elif len(lines) > 1 and lines[0].startswith("{") and not lines[0].endswith("}") and lines[-1].endswith("}"):
        form = "one mapping in braces"
    elif lines and over.source.path.endswith(".json"):
        form = "not a valid JSON list"
    elif any(line.startswith("# ") for line in lines):
        form = "a list with comments"
    elif lines and all(line.startswith("- ") for line in lines):
        form = "a YAML list"
    elif len(lines) == 1 and "," in lines[0] and not lines[0].startswith("{"):
        form = "one line with commas"
    else:
        return
    message = (
        f"the file is {form}, but each line is one item as it stands: "
        f"this gives {plural(len(lines), 'item')}, beginning with {quoted(lines[0])}"
    )
    advice = "write one bare item per line, a JSON list, or the list itself under 'over'"
    report.add(over.key_span, "items-not-split", message, advice)


def report_items_in_one_text(over: Node, report: Report) -> None:
    """Reports `over: a,b`, which is one item and not two."""
    if over.plain and "," in over.plain:
        message = f"{quoted(over.plain)} is a single item"
        advice = f"write [{over.plain}] for several, or quote it for one"
        guesses = rewriting(over, f"[{over.plain}]") + rewriting(over, in_quotes(over.plain))
        report.add(over.span, "items-not-split", message, advice, guesses=guesses)
