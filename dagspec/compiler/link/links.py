"""Links the summaries of all workflows: who waits for whom, who starts whom, and which of them form cycles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from dagspec.compiler.link.summary import Summary, WaitSummary
from dagspec.support.ordering import strong_components


class Links(NamedTuple):
    """Holds what the project as a whole says about its workflows."""

    # The different waits on the tasks of each DAG, by its id.
    waits_on: Mapping[str, list[WaitSummary]]
    # The DAGs that a `trigger` or a `fan_out` starts.
    children: frozenset[str]
    # Each set of workflows that all lead to each other, by waits, child runs or assets. Only they can deadlock.
    cycles: list[list[str]]


def link(summaries: Mapping[str, Summary]) -> Links:
    waits_on: dict[str, set[WaitSummary]] = {}
    consumers: dict[str, list[str]] = {}
    for summary in summaries.values():
        for wait in summary.waits:
            if wait.task:
                waits_on.setdefault(wait.dag, set()).add(wait)
        for asset in summary.runs_on:
            consumers.setdefault(asset, []).append(summary.id)
    edges = {
        summary.id: [
            *(wait.dag for wait in summary.waits if wait.dag != summary.id),
            *summary.children,
            *(consumer for asset, _ in summary.produces for consumer in consumers.get(asset, ())),
        ]
        for summary in summaries.values()
    }
    linked = {dag_id: others for dag_id, others in edges.items() if others}
    position = {dag_id: number for number, dag_id in enumerate(summaries)}
    return Links(
        waits_on={dag_id: sorted(waits) for dag_id, waits in waits_on.items()},
        children=frozenset(child for summary in summaries.values() for child in summary.children),
        cycles=[sorted(component, key=position.__getitem__) for component in strong_components(linked)],
    )
