"""Explains what is under the mouse: a key, a schedule or a wait."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from dagspec.analysis.schedules.describe import describe_rule, describe_schedule
from dagspec.compiler import Compilation
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.diagnostics import Span
from dagspec.diagnostics.render import printable
from dagspec.editor.cursor import cursor_at, keys_at
from dagspec.editor.positions import touches
from dagspec.language.source.node import Node
from dagspec.model.project import ExternalDag, Workflow
from dagspec.tools.explain.runs import describe_dates, describe_run, how_long, local_and_utc, next_runs, what_it_takes

_RUNS_SHOWN = 3
# A line in a template or a loop may stand for many.
_MOST_USES_SHOWN = 3


def meaning_of_key(place: Span, file: str) -> str:
    cursor = cursor_at(place)
    return keys_at(file, cursor.route).get(cursor.word.text, "") if cursor and cursor.is_key else ""


def dates_at(place: Span, compilation: Compilation) -> list[str]:
    """Returns Markdown blocks with the next runs of the schedule or the wait at this place."""
    return [_as_block(lines) for lines in islice(_descriptions(place, compilation), _MOST_USES_SHOWN)]


def _descriptions(place: Span, compilation: Compilation) -> Iterator[Iterable[str]]:
    workflows = [compilation.specs.workflow(dag_id) for dag_id in compilation.dag_ids]
    dags: list[Workflow | ExternalDag] = [*workflows, *compilation.shared.external.values()]
    for dag in dags:
        if (schedule := dag.spec.where.get("schedule")) and _holds(schedule, place):
            yield _next_runs_of(dag)
    for workflow in workflows:
        if any(_holds(wait.where, place) for step in workflow.steps.values() for wait in step.spec.waits_for):
            plans = compilation.lowered_workflow(workflow.id).plans
            yield from (_dates_of_wait(plan) for plan in plans if _holds(plan.wait.where, place))


def _holds(node: Node, place: Span) -> bool:
    start, end = ((position.line + 1, position.column + 1) for position in (node.start, node.end))
    is_inside = node.source.path == place.source.path and start <= (place.line, place.column) < end
    return is_inside or touches(node.key_span, place)


def _next_runs_of(dag: Workflow | ExternalDag) -> Iterator[str]:
    yield f"{dag.id}: {describe_schedule(dag.spec)}"
    if schedule := dag.timing.schedule:
        for run in next_runs(schedule, None, _RUNS_SHOWN):
            if isinstance(dag, Workflow):
                yield from describe_run(run, dag, schedule, ())
            else:
                yield describe_dates(run, schedule)


def _dates_of_wait(plan: PlannedWait) -> Iterator[str]:
    own = plan.pairing.own
    yield f"{plan.workflow.id}/{plan.step.id} waits for {plan.name} ({describe_rule(plan.pairing.rule)})"
    for run in next_runs(own.schedule, None, _RUNS_SHOWN):
        yield f"  on {local_and_utc(run.logical, own.zone)}: {what_it_takes(plan, run)}"
    yield how_long(plan)


def _as_block(lines: Iterable[str]) -> str:
    """Indents the lines, so that Markdown shows them as they are."""
    return "\n".join(f"    {printable(line)}" for line in lines)
