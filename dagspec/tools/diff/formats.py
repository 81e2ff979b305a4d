"""Prints a report as Markdown that fits a pull request, or whole as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from dagspec.diagnostics import listing, plural
from dagspec.tools.diff.changes import LIST_HEADINGS, Change, ChangeKind, DiffReport, Environment, Place, Section
from dagspec.tools.diff.markdown import block, code, codes

# GitHub takes 65,536 characters in a comment, and 1 MiB in a job's summary.
LONGEST_MARKDOWN = 60_000
_MOST_PLACES_IN_FRONT = 3
_MOST_NAMES_UNFOLDED = 12
_RISKY = (Section.ERRORS, Section.HISTORY, Section.TIMING)


class _Limits(NamedTuple):
    """Says how many names a list shows, and how many lines a block."""

    names: int
    lines: int


_LEVELS_OF_DETAIL = (_Limits(1000, 200), _Limits(120, 40), _Limits(30, 15), _Limits(6, 6))


def as_json(report: DiffReport) -> str:
    changes = [
        {
            "kind": change.kind.word,
            "risky": change.kind.section in _RISKY,
            "summary": _sentence(change),
            "environments": environments,
            "places": [{"dag": place.dag, "task": place.task or None} for place in change.places],
            **change.facts,
            **change.lists,
        }
        for change, environments in report.changes
    ]
    whole = {"builds": builds(report), "environments": report.environments, "changes": changes}
    return json.dumps(whole, indent=2) + "\n"


def builds(report: DiffReport) -> bool:
    return not any(change.kind is ChangeKind.ERROR for change, _ in report.changes)


def as_markdown(report: DiffReport) -> str:
    """Returns the report in as much detail as fits. If the least is too much, the last changes are only counted."""
    head = "### What this change does\n\n"
    if report.environments != [None]:
        head += f"The specs were compared {_in(report.environments)}.\n\n"
    if not report.changes:
        return f"{head}Nothing: every DAG runs as before.\n"
    for detail in _LEVELS_OF_DETAIL:
        items = _items(report, detail)
        if sum(map(len, items)) <= LONGEST_MARKDOWN:
            break
    room = LONGEST_MARKDOWN
    shown: list[str] = []
    for item in items:
        if (room := room - len(item)) < 0:
            shown.append(f"\n… and {plural(len(items) - len(shown), 'more change')}.\n")
            break
        shown.append(item)
    if items != _items(report, _Limits(LONGEST_MARKDOWN, LONGEST_MARKDOWN)) or room < 0:
        shown.append("\nThis is shortened to fit. `dagspec diff --format json` gives all of it.\n")
    return head + "".join(shown).lstrip("\n")


def _items(report: DiffReport, detail: _Limits) -> list[str]:
    """Returns the text of each change. The first of a section has its heading."""
    items = []
    for section, changes in groupby(report.changes, lambda pair: pair[0].kind.section):
        heading = f"\n#### {section.value}\n\n"
        for change, environments in changes:
            limit = "" if list(environments) == report.environments else f"**Only {_in(environments)}:** "
            first, *rest = [f"- {limit}{_sentence(change)}", *_details(change, detail)]
            items.append(heading + "\n".join([first, *(f"  {line}".rstrip() for line in rest)]) + "\n")
            heading = ""
    return items


def _in(environments: Sequence[Environment]) -> str:
    named = [code(name) for name in environments if name is not None]
    parts = [f"in {listing(named, most=50)}"] if named else []
    return listing([*parts, "without `--env`"] if None in environments else parts)


def _sentence(change: Change) -> str:
    """Returns the change in one line. Many places are counted in it, and listed below it."""
    places = change.places
    subject = codes(map(str, places)) if len(places) <= _MOST_PLACES_IN_FRONT else _counted(places)
    if change.state:
        subject += f" {'is' if len(places) == 1 else 'are'} {change.state}"
    if not change.text:
        return f"{subject}."
    return f"{subject}: {change.text}" if subject else change.text


def _counted(places: Sequence[Place]) -> str:
    tasks, dags = sum(bool(place.task) for place in places), plural(len({place.dag for place in places}), "DAG")
    return f"{plural(tasks, 'task')} in {dags}" if tasks == len(places) else dags


def _details(change: Change, detail: _Limits) -> list[str]:
    """Returns the lines below a change's sentence."""
    lines = []
    if "diff" in change.facts:
        lines += block(str(change.facts["diff"]), "diff", detail.lines)
    if "add" in change.facts:
        # Tildes let the whole report be quoted in a block of backticks.
        lines += ["~~~yaml", str(change.facts["add"]), "~~~"]
    if len(change.places) > _MOST_PLACES_IN_FRONT:
        lines += _names("Which", list(map(str, change.places)), detail)
    for key, names in change.lists.items():
        lines += _names(LIST_HEADINGS[key], names, detail)
    return lines


def _names(heading: str, names: Sequence[str], detail: _Limits) -> list[str]:
    """Returns a list of names, which is folded if it is long."""
    text = codes(names, most=detail.names)
    if min(len(names), detail.names) <= _MOST_NAMES_UNFOLDED:
        return [f"- {heading}: {text}"]
    return [f"- <details><summary>{heading} ({len(names):,})</summary>", "", f"  {text}", "", "  </details>"]
