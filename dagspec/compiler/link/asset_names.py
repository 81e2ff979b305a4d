"""Reports a likely typo in the name of an asset: no task produces it, but one produces nearly that name."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from dagspec.compiler.link.summary import Summary
from dagspec.diagnostics import Report, quoted
from dagspec.model.project import Workflow
from dagspec.support.prefixes import shared_length


def report_misspelt_assets(summaries: Mapping[str, Summary], load: Callable[[str], Workflow], report: Report) -> None:
    producers: dict[str, str] = {}
    for summary in summaries.values():
        for asset, step_id in summary.produces:
            producers.setdefault(asset, f"{summary.id}/{step_id}")
    for summary in summaries.values():
        # It is no typo for an asset that the workflow also runs on, or that it produces itself.
        known = {*summary.runs_on, *(asset for asset, _ in summary.produces)}
        for name in (name for name in summary.runs_on if name not in producers):
            others = (other for other in producers if other not in known)
            if meant := next((other for other in others if _is_typo_for(name, other)), None):
                schedule = load(summary.id).spec.where.at("schedule")
                node = next((node for node in schedule.walk() if node.value == name), schedule)
                message = f"no task produces {quoted(name)}, but {quoted(producers[meant])} produces {quoted(meant)}"
                report.add(node.span, "misspelt-asset", message, "write the same name in both places")


def _is_typo_for(name: str, other: str) -> bool:
    """Tells whether only case, one character or two swapped ones differ. A digit, as in `part_2`, is no typo."""
    name, other = name.casefold(), other.casefold()
    start = shared_length(name, other)
    end = shared_length(name[start:][::-1], other[start:][::-1])
    rest, other_rest = (text[start : len(text) - end] for text in (name, other))
    is_swap = len(rest) == 2 and rest[::-1] == other_rest
    is_close = is_swap or max(len(rest), len(other_rest)) <= 1
    # Airflow itself drops a slash at the end.
    return is_close and not any(map(str.isdigit, rest + other_rest)) and not (rest + other_rest == "/" and not end)
