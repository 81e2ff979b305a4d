"""Rewords each of the YAML parser's complaints as the mistake that usually causes it."""

from __future__ import annotations

import re

import yaml

from dagspec.diagnostics import Edit, Mistake, Note, Source, Span
from dagspec.diagnostics.wording import name_of_character
from dagspec.language.source.edits import in_quotes
from dagspec.support import limits

_VALUE_START = r"(?:^\s*(?:- +)?|:\s+|[\[,]\s*)"
_JINJA_AT_START = re.compile(_VALUE_START + r"(\{[{%])")
_BRACES = re.compile(r"\$?\{\{")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_LOOK_ALIKE = re.compile("[^:#]*?:?([\u3000\uff1a\u00a0])")
FALSE_SPACES = ("\u3000", "\u00a0")


def explain_yaml_error(error: yaml.YAMLError, source: Source) -> Mistake:
    """Makes the mistake to report for an error of the YAML parser."""
    if isinstance(error, yaml.reader.ReaderError):
        offset = len(source.text.encode()[: error.position].decode(errors="ignore"))
        advice = "save the file as UTF-8, without control characters"
        message = f"the file holds the character U+{error.character:04X}"
        return Mistake(source.span_at(offset), "encoding", message, advice)
    assert isinstance(error, yaml.MarkedYAMLError)
    assert error.problem_mark
    span = Span(source, error.problem_mark.line + 1, error.problem_mark.column + 1)
    context = error.context_mark
    opened = Span(source, context.line + 1, context.column + 1) if context else None
    if opened and (span.line >= len(source.lines) or "simple key" in (error.context or "")):
        span = opened
    return _usual_cause(span, f"{error.context} {error.problem}") or _as_the_parser_says(error, span, opened)


def _usual_cause(span: Span, complaint: str) -> Mistake | None:
    """Makes the mistake for a common slip that the line and the parser's complaint point to, if there is one."""
    line = span.source.line(span.line)
    here = line[span.column - 1 : span.column]
    if "nesting depth" in complaint:
        return too_deep(span)
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return Mistake(span, "yaml-syntax", "a merge conflict is still marked here", "resolve it and remove the marks")
    if line.startswith("```"):
        return Mistake(span, "yaml-syntax", "a Markdown fence was copied along with the YAML", "remove the ``` lines")
    if "\t" in line[: len(line) - len(line.lstrip())]:
        tab = span._replace(column=line.index("\t") + 1)
        return Mistake(tab, "yaml-tab", "this line is indented with a tab", "YAML is indented with spaces only")
    if here in {"@", "`", "%"}:
        return _needs_quotes(span, f"a value that starts with {here!r} needs quotes")
    if "alias" in complaint:
        return unquoted_star(span._replace(column=line.rfind("*", 0, span.column) + 1), "'*' starts an alias")
    if "flow" in complaint and _BRACES.search(_QUOTED.sub("", line)):
        advice = 'quote the whole value, as in {bash: "echo {{ ds }}"}'
        return Mistake(span, "needs-quotes", "inside {...} or [...], a value that holds '{{' needs quotes", advice)
    if "mapping values are not allowed" in complaint and ": " in line[: span.column - 1]:
        return _needs_quotes(span._replace(column=line.index(": ") + 3), "a value that holds ': ' needs quotes")
    return _look_alike(span) or _look_alike(span._replace(line=span.line - 1)) or unquoted_jinja(span)


def _look_alike(span: Span) -> Mistake | None:
    """Makes the mistake for a non-ASCII colon or space in the span's line, if it has one.

    Where such a character hides a key, the parser notices only on the next line, so the caller tries both lines.
    """
    match = _LOOK_ALIKE.match(span.source.line(span.line))
    return not_ascii(span._replace(column=match.start(1) + 1)) if match else None


def not_ascii(span: Span) -> Mistake:
    """Makes the mistake for the look-alike character at the start of the span."""
    character = span._replace(width=1)
    message = f"this {name_of_character(character.text)} is not the ASCII one that YAML needs"
    # An ideographic space is two columns wide, and a full-width colon has its space built in.
    fix = [Edit(character, " ")] if character.text == "\u00a0" else []
    return Mistake(character, "yaml-syntax", message, fix=fix)


def _as_the_parser_says(error: yaml.MarkedYAMLError, span: Span, opened: Span | None) -> Mistake:
    """Makes a mistake in the parser's own words. `opened` is where the construct that it was reading began."""
    problem, advice = error.problem or "", ""
    if "escape" in problem:
        advice = "in double quotes a backslash starts an escape; double it, or use single quotes"
    elif "block" in (error.context or "") or "mapping values" in problem:
        advice = "check that this line is indented like its neighbours, and that each key ends with ': '"
    notes = (Note(opened, error.context or ""),) if opened and opened.line != span.line else ()
    return Mistake(span, "yaml-syntax", f"invalid YAML: {problem}", advice, notes)


def too_deep(span: Span) -> Mistake:
    return Mistake(span, "limit", f"values are nested more than {limits.NESTING} deep")


def unquoted_jinja(span: Span) -> Mistake | None:
    """Makes the mistake for a value on the span's line that starts with Jinja and has no quotes, if there is one."""
    match = _JINJA_AT_START.search(span.source.line(span.line))
    if not match:
        return None
    value_start = span._replace(column=match.start(1) + 1)
    return _needs_quotes(value_start, f"a value that starts with {match[1]!r} needs quotes")


def unquoted_star(span: Span, otherwise: str) -> Mistake:
    """Makes the mistake for a `*` that YAML takes for an alias.

    `otherwise` is the message if it does look like an alias.
    """
    if re.match(r"\*[\w-]", span.source.line(span.line)[span.column - 1 :]):
        return Mistake(span, "yaml-syntax", otherwise, "define the anchor earlier in this document, or quote the text")
    return _needs_quotes(span, "a value that starts with '*' needs quotes")


def _needs_quotes(span: Span, message: str) -> Mistake:
    """Makes a mistake whose help shows the rest of the line, from the span on, in the right quotes."""
    value = span.source.line(span.line)[span.column - 1 :].split(" #")[0].rstrip()
    span, before = span._replace(width=len(value)), span.source.line(span.line)[: span.column - 1]
    # Inside brackets, or with more lines below, the value may end elsewhere. After `key: a`, a `b: c` may be a key.
    may_be_key = re.match(r"[\w.$-]+: ", value)
    is_whole = re.fullmatch(r" *(- +)*([\w.$-]+: +)?", before) and not (_goes_on(span) or may_be_key)
    edits = [Edit(span, in_quotes(value))]
    fix, guesses = (edits, []) if is_whole else ([], edits)
    return Mistake(span, "needs-quotes", message, f"write {in_quotes(value)}", fix=fix, guesses=guesses)


def _goes_on(span: Span) -> bool:
    """Tells whether the next line may belong to the value, or shows that it stands inside brackets."""
    line, following = span.source.line(span.line), span.source.line(span.line + 1)
    is_deeper = len(following) - len(following.lstrip()) > len(line) - len(line.lstrip(" -"))
    return span.text.endswith(",") or bool(following.strip() and is_deeper) or following.lstrip()[:1] in ("]", "}")
