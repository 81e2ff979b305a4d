"""Provides the sensor behind `waits_for`.

Every DAG with a wait imports this whenever it is parsed. So what only a poke needs is
in `wait_poke`, which is imported when the task runs.
"""

from __future__ import annotations

from datetime import datetime
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import Context, ExternalTaskSensor
from .schedules import Rule, Schedule


class AwaitedDates:
    """Gives the logical dates that a run waits for. It is an `execution_date_fn`."""

    def __init__(self, rule: Rule, own: Schedule, upstream: Schedule) -> None:
        self.rule, self.own, self.upstream = rule, own, upstream

    def __call__(self, logical_date: datetime) -> list[datetime]:
        from .wait_poke import awaited_dates

        return awaited_dates(self, logical_date)


class WaitForRuns(ExternalTaskSensor):
    """Waits for one plain task, or for the whole run, in each run that `rule` picks.

    The stock sensor succeeds if it gets no dates, cannot ask about a month of frequent
    runs, and hangs on a skipped task. So this one counts the states itself.

    With `cross_holes`, a DAG waits for those of its own earlier runs that exist, and
    not for those that its schedule has.
    """

    def __init__(
        self,
        *,
        rule: Rule,
        own: Schedule,
        upstream: Schedule,
        if_failed: str = "fail",
        if_skipped: str = "fail",
        if_none: str = "fail",
        if_timed_out: str = "fail",
        fails_if_overdue: bool = False,
        cross_holes: bool = False,
        **kwargs: Any,
    ) -> None:
        awaited = AwaitedDates(rule, own, upstream)
        fixed = {
            "mode": "reschedule",
            "deferrable": False,
            "execution_date_fn": awaited,
        }
        super().__init__(**(kwargs | fixed))
        self.awaited = awaited
        self.choices = {"failed": if_failed, "skipped": if_skipped, "none": if_none}
        self.if_timed_out, self.fails_if_overdue = if_timed_out, fails_if_overdue
        self.cross_holes = cross_holes
        # A poke may lengthen `poke_interval`, from which Airflow takes the next one.
        self.usual_interval: float = self.poke_interval

    def execute(self, context: Context) -> Any:
        from .timeouts import keeping_time

        with keeping_time(self, context):
            return super().execute(context)

    def poke(self, context: Context) -> bool:
        from .wait_poke import Poke

        return Poke(self, context).passes()
