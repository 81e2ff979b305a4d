"""Pokes that follow each other so fast that Airflow 3's scheduler can mix up their reports and fail the task."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import Report
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.task import TaskSpec
from dagspec.support.durations import show_duration
from dagspec.targets.versions import AIRFLOW_3

_SHORTEST_SAFE = timedelta(seconds=10)
_POLLING_KEYS = frozenset(["waits_for", "wait_until", "trigger", "fan_out", "operator"])


def lint(lowered: LoweredProject, report: Report) -> None:
    if lowered.project.airflow != AIRFLOW_3.version:
        return
    for workflow in lowered.project.workflows.values():
        for step in workflow.steps.values():
            if workflow.is_broken or _POLLING_KEYS.isdisjoint(step.spec.where.value or ()):
                continue
            for pause, where in _pauses_of(step.spec):
                if pause < _SHORTEST_SAFE:
                    message = (
                        f"with {show_duration(pause)} between pokes, Airflow 3's scheduler can take a late report "
                        "of one poke for the end of the next, and fail the task"
                    )
                    report.add(where.span, "short-poll", message, "leave ten seconds or more between pokes")


def _pauses_of(task: TaskSpec) -> Iterator[tuple[timedelta, Node]]:
    yield task.poll, task.where.at("poll")
    for wait in task.waits_for:
        yield wait.poll, wait.where.at("poll")
    if children := task.trigger or task.fan_out:
        yield from zip(children.poll, items_of(children.where.at("poll")), strict=False)
    arguments = task.with_ or {}
    seconds = arguments.get("poke_interval")
    if (
        arguments.get("mode") == "reschedule"
        and isinstance(seconds, (int, float))
        and 0 < seconds < _SHORTEST_SAFE.seconds
    ):
        yield timedelta(seconds=seconds), task.where.at("with", "poke_interval")
