"""Defines the summary of a workflow: the plain data from which a build works out what reaches what."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dagspec.compiler.lower.races import seen_by
from dagspec.compiler.resolve.names import meanings_in_wait
from dagspec.language.spec.wait import Wait
from dagspec.model.assets import asset_name, asset_names
from dagspec.model.interface import Interface
from dagspec.model.project import Workflow
from dagspec.support.caches import digest


class WaitSummary(NamedTuple):
    dag: str
    task: str | None
    # A value of `Seen`.
    seen: int
    is_silent_on_skips: bool


class Summary(NamedTuple):
    """Names all that a workflow has to do with others. The cache holds it, so that a build need not read the spec."""

    id: str
    # Changes when its `Interface` does.
    interface_key: str
    waits: Sequence[WaitSummary]
    children: Sequence[str]
    # The assets that it updates, each with the step that does, and those that start it.
    produces: Sequence[Sequence[str]]
    runs_on: Sequence[str]
    # The project's modules that it names, and the first parts of all its dotted names.
    modules: Sequence[str]
    packages: Sequence[str]
    has_deadlines: bool


def summary_of(workflow: Workflow, interface: Interface) -> Summary:
    steps = workflow.steps.values()
    waits = (
        WaitSummary(
            wait.dag or workflow.id,
            next(iter(meanings_in_wait(wait, step, workflow)), None),
            int(seen_by(wait)),
            is_silent_on_skips(wait),
        )
        for step in steps
        for wait in step.spec.waits_for
    )
    return Summary(
        id=workflow.id,
        interface_key=digest(interface.as_text()),
        waits=list(dict.fromkeys(waits)),
        children=[started.dag for step in steps if (started := step.spec.child_runs)],
        produces=[[asset_name(asset), step.id] for step in steps for asset in step.spec.produces],
        runs_on=asset_names(workflow.spec.schedule.assets),
        modules=list(workflow.modules),
        packages=sorted({ref.name.partition(".")[0] for ref in workflow.refs}),
        has_deadlines=bool(workflow.deadlines),
    )


def is_silent_on_skips(wait: Wait) -> bool:
    return bool(wait.task) and not wait.if_skipped and wait.run != "same_period"
