"""Reports pokes so close together that Airflow 3's scheduler can mix up their reports and fail the task."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Report
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Holds
from dagspec.model.project import Workflow
from dagspec.support.durations import show_duration

_SHORTEST_SAFE = timedelta(seconds=10)


def lint(lowered: LoweredProject, report: Report) -> None:
    if lowered.project.target.major != 3:
        return
    for workflow in lowered.project.workflows.values():
        if workflow.is_broken:
            continue
        for pause, where in _pauses_in(workflow):
            if pause < _SHORTEST_SAFE:
                message = (
                    f"with {show_duration(pause)} between pokes, Airflow 3's scheduler can take a late report "
                    "of one poke for the end of the next, and fail the task"
                )
                report.add(where.span, "short-poll", message, "leave ten seconds or more between pokes")


def _pauses_in(workflow: Workflow) -> Iterator[tuple[timedelta, Node]]:
    """Yields each time between pokes with its node, from `poll` and from a rescheduling sensor's `poke_interval`."""
    for _, entry in workflow.entries(Holds.POLL):
        pauses = getattr(entry.holder, entry.key)
        yield from zip(pauses if isinstance(pauses, tuple) else [pauses], items_of(entry.node), strict=False)
    for _, entry in workflow.entries(Holds.OPERATOR_ARGUMENTS):
        mode, interval = entry.node.get("mode"), entry.node.get("poke_interval")
        is_rescheduled = mode and mode.value == "reschedule"
        if is_rescheduled and interval and isinstance(interval.value, (int, float)) and interval.value > 0:
            yield timedelta(seconds=min(interval.value, _SHORTEST_SAFE.seconds)), interval
