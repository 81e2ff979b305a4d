"""Summarizes an import: a verdict for each DAG, and one message for each cause."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from dagspec.client.dag_folder.model import LoadedDag
from dagspec.diagnostics import Diagnostic, listing, plural, quoted
from dagspec.tools.importers.airflow.drafting import DraftedDag

_LONGEST_REASON = 160
_SEVERAL_TASKS = re.compile(r"^in '[^']*'(, '[^']*')* and ('[^']*'|[\d,]+ more), ")
_QUOTED = re.compile(r"'[^']*'")


class Verdict(NamedTuple):
    """Says what became of one DAG."""

    kind: Literal["the same", "differs", "refused"]
    detail: str


def verdict_of(drafted: DraftedDag, built: LoadedDag) -> Verdict:
    """Returns the verdict on a DAG whose spec was built and compared with it."""
    if changes := sorted(drafted.report.diagnostics(), key=lambda change: change.code != "import-differs"):
        more = f" (and {len(changes) - 1:,} more)" if changes[1:] else ""
        return Verdict("differs", _shortened(_SEVERAL_TASKS.sub("in several tasks, ", changes[0].message)) + more)
    remarks = []
    if helpers := built.tasks.keys() - drafted.dag.tasks.keys():
        remarks.append(f"with {plural(len(helpers), 'generated task')}")
    if drafted.unknown_upstreams:
        names = listing(map(quoted, drafted.unknown_upstreams), most=3)
        remarks.append(f"sensors stay operators until 'external' declares {names}")
    return Verdict("the same", "; ".join(remarks))


def refused(error: Diagnostic) -> Verdict:
    return Verdict("refused", _shortened(error.message))


def as_lines(verdicts: Mapping[str, Verdict]) -> list[str]:
    width = max(map(len, verdicts), default=0)
    return [
        f"{dag_id:<{width}}  {kind}{f' ({detail})' if detail else ''}"
        for dag_id, (kind, detail) in sorted(verdicts.items())
    ]


def once_for_each_cause(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Merges the warnings that say the same into one, whose help lists the other places."""
    by_cause: dict[object, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        # Each of these places has a comment in its spec, so what it names can be looked up there.
        words = _QUOTED.sub("", diagnostic.message) if diagnostic.code == "kept-as-it-was" else diagnostic.message
        by_cause.setdefault(
            (diagnostic.code, words) if diagnostic.severity == "warning" else id(diagnostic), []
        ).append(diagnostic)
    return [_with_places(first, others) for first, *others in by_cause.values()]


def _with_places(first: Diagnostic, others: list[Diagnostic]) -> Diagnostic:
    lines: dict[str, dict[str, None]] = {}
    for other in others:
        lines.setdefault(other.path, {})[str(other.line)] = None
    places = ", ".join(f"{path}:{','.join(numbers)}" for path, numbers in lines.items())
    return replace(first, help=f"{first.help}\nthe same is at {places}".lstrip()) if others else first


def _shortened(message: str) -> str:
    line = " ".join(message.split())
    return line if len(line) <= _LONGEST_REASON else f"{line[: _LONGEST_REASON - 3]}..."
