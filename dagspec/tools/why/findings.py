"""Defines what `why` finds, and shows it as text or as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from dagspec.diagnostics import Span
from dagspec.diagnostics.render import printable


class FindingKind(Enum):
    """Names what a finding says. Its name, in lower case with hyphens, is part of the JSON."""

    # These lead on to other findings.
    WAIT = auto()
    DEPENDS_ON_PAST = auto()
    CHILDREN = auto()
    NO_SLOT = auto()
    HELD = auto()

    NOT_DUE = auto()
    PAUSED = auto()
    NEVER_MADE = auto()
    NEVER_SCHEDULED = auto()
    NOT_DEPLOYED = auto()
    DIFFERS = auto()
    DEADLOCK = auto()
    FAILED = auto()
    UNMET_REQUIREMENT = auto()
    DONE_ALREADY = auto()
    ARM_NOT_TAKEN = auto()
    SKIPPED = auto()
    UNDER_WAY = auto()
    SUCCEEDED = auto()
    UNKNOWN = auto()


class Location(NamedTuple):
    """Says what a finding is about. `task` is the author's name, and `run_id` is None for a run that does not exist."""

    dag: str
    logical_date: datetime | None = None
    run_id: str | None = None
    task: str | None = None
    span: Span | None = None


class Finding(NamedTuple):
    """Holds one line of the answer, and the findings that explain it."""

    kind: FindingKind
    text: str
    location: Location
    because: Sequence[Finding] = ()
    log: str | None = None
    # What to do about it, as a line of its own.
    advice: str | None = None

    def walk(self, depth: int = 0) -> Iterator[tuple[int, Finding]]:
        yield depth, self
        for cause in self.because:
            yield from cause.walk(depth + 1)

    def without_advice(self) -> Finding:
        return self._replace(advice=None, because=[cause.without_advice() for cause in self.because])


def as_text(findings: Sequence[Finding]) -> str:
    lines = [
        "   ".join(filter(None, ["  " * depth + finding.text, _line_of(finding.location), finding.log]))
        for top in findings
        for depth, finding in top.walk()
    ]
    return "\n".join(map(printable, [*lines, *_advice_in(findings)]))


def as_json(findings: Sequence[Finding]) -> dict[str, Any]:
    first_causes = [finding for top in findings for _, finding in top.walk() if not finding.because]
    return {
        "findings": [_tree_of(finding) for finding in findings],
        "causes": [_fields_of(finding) for finding in first_causes],
        "advice": _advice_in(findings),
    }


def _advice_in(findings: Sequence[Finding]) -> list[str]:
    """Returns the advice, with that for the first causes first."""
    every = [finding for top in findings for _, finding in sorted(top.walk(), key=lambda pair: -pair[0])]
    return list(dict.fromkeys(finding.advice for finding in every if finding.advice))


def _tree_of(finding: Finding) -> dict[str, Any]:
    return _fields_of(finding) | {"because": [_tree_of(cause) for cause in finding.because]}


def _fields_of(finding: Finding) -> dict[str, Any]:
    location = finding.location
    return {
        "kind": finding.kind.name.lower().replace("_", "-"),
        "text": finding.text,
        "dag": location.dag,
        "task": location.task,
        "logical_date": location.logical_date and location.logical_date.isoformat(),
        "run_id": location.run_id,
        "spec": _line_of(location),
        "log": finding.log,
    }


def _line_of(location: Location) -> str | None:
    return f"{location.span.source.path}:{location.span.line}" if location.span else None
