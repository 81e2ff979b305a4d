"""Provides tasks that look at how others ended, to decide what no trigger rule can."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .compat import AirflowFailException, AirflowSkipException, BaseOperator, Context
from .own_run import count_in_state


class AllSucceeded(BaseOperator):
    """Acts as an empty task under `all_success`, but a failure always beats a skip.

    `all_success` skips a task at its first skipped parent, and misses a failure that
    comes later. This has a rule that waits for all parents, and then skips itself.
    """

    def execute(self, context: Context) -> None:
        parents = self.upstream_task_ids
        if skipped := count_in_state(context, ["skipped"], parents, of_same_item=True):
            raise AirflowSkipException(f"{skipped} of its upstream tasks skipped")


class RunEnd(BaseOperator):
    """Fails if any task of the run has failed, other than those in `may_fail`.

    It is a teardown, because marking a run failed skips all other waiting tasks, and
    leaves the run's state open for as long as a teardown has still to run.
    """

    def __init__(
        self, *, trigger_rule: str, may_fail: Sequence[str] = (), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.may_fail = may_fail
        self.as_teardown(on_failure_fail_dagrun=True)
        # `as_teardown` has set a rule under which it would run after a failure too.
        self.trigger_rule = trigger_rule

    def execute(self, context: Context) -> None:
        allowed = count_in_state(context, ["failed"], self.may_fail)
        if failed := count_in_state(context, ["failed"]) - allowed:
            raise AirflowFailException(f"{failed} of the run's tasks failed")
