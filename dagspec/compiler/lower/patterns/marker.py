"""Makes the ExternalTaskMarkers of a wait. They go into the upstream DAG, and let a clear reach the waiting runs."""

from __future__ import annotations

import math
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from dagspec.analysis.schedules.formulas import FixedDate, Formula, Piecewise
from dagspec.analysis.schedules.inverse import inverse_of
from dagspec.compiler.lower.patterns.context import DOES_NOTHING
from dagspec.compiler.waits.plan import PlannedWait
from dagspec.language.source.node import Node
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import airflow
from dagspec.model.graph import Task
from dagspec.model.ids import Role, marker_id
from dagspec.support.durations import duration_parts

# At Airflow's default of 10, a longer chain of runs clears nothing at all.
_RECURSION_DEPTH = 1000


class Marker(NamedTuple):
    """Describes one marker that a waiting workflow asks its upstream to have."""

    upstream_dag: str
    # The awaited step, or None for a whole run.
    target: str | None
    waiting_dag: str
    sensor_id: str
    # Counts the markers of one sensor from 1.
    number: int
    # The Jinja expression for the logical date of the waiting run.
    date: str


def markers_for(plan: PlannedWait, sensor_id: str) -> list[Marker]:
    """Returns a sensor's markers: one for each formula that leads from an upstream run to a run that waits for it."""
    return [
        Marker(plan.upstream.id, plan.task, plan.workflow.id, sensor_id, number, _date_text(formula))
        for number, formula in enumerate(inverse_of(plan.pairing) or (), start=1)
    ]


def marker_task(marker: Marker, upstream: tuple[str, ...], origin: Node, has_dateless_runs: bool) -> Task:
    waiting_dag = marker.waiting_dag
    guard = " if logical_date is defined" if has_dateless_runs else ""
    return Task(
        id=marker_id(waiting_dag, marker.sensor_id, marker.number),
        operator=airflow("ExternalTaskMarker"),
        arguments={
            "external_dag_id": waiting_dag,
            "external_task_id": marker.sensor_id,
            "logical_date": f"{{{{ {marker.date}{guard} }}}}",
            "recursion_depth": _RECURSION_DEPTH,
        },
        upstream=upstream,
        origin=origin,
        behaviour=DOES_NOTHING,
        role=Role.MARKER,
        subject=waiting_dag,
        labels=(f"marker for {waiting_dag}", f"marker for {waiting_dag} after {marker.target or 'run'}"),
        # Below several leaves, the default rule would let one's skip hide another's failure.
        trigger_rule=TriggerRule.ALL_SUCCESS if len(upstream) == 1 else TriggerRule.NONE_FAILED,
    )


def _date_text(formula: Formula | FixedDate | Piecewise) -> str:
    """Returns the Jinja expression for the date that a marker points at, as ISO text."""
    if isinstance(formula, Formula):
        return f"{_date_expression(formula)}.isoformat()"
    if isinstance(formula, FixedDate):
        return repr(formula.date.isoformat())
    choices = [
        f"{_date_text(piece.formula)} if logical_date.timestamp() < {math.ceil(following.first.timestamp())} else "
        for piece, following in pairwise(formula.pieces)
    ]
    last = _date_text(formula.pieces[-1].formula)
    return f"({''.join(choices)}{last})" if choices else last


def _date_expression(formula: Formula) -> str:
    """Returns the Jinja expression for the logical date that a formula gives.

    It uses only pendulum's methods, because it is rendered from the serialized DAG, which has no macro of ours.
    """
    if not formula.unit:
        return "logical_date" + _add(formula.then)
    steps = f"{_add(formula.shift)}.start_of('{formula.unit}'){_add(formula.then, formula.months)}"
    if formula.zone == "UTC":
        return "logical_date" + steps
    return f"logical_date.in_timezone('{formula.zone}').naive(){steps}.in_timezone('{formula.zone}')"


def _add(duration: timedelta, months: int = 0) -> str:
    """Returns the text of pendulum's `.add(...)` for this much time, which is empty if there is nothing to add."""
    parts = ({"months": months} if months else {}) | duration_parts(duration)
    return f".add({', '.join(f'{unit}={amount}' for unit, amount in parts.items())})" if parts else ""
