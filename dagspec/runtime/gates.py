"""Provides tasks that decide by the states of others, where no trigger rule can."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import AirflowFailException, BaseOperator, Context
from .guards import skip_after_a_skip
from .metadata_own_run import count_in_state


class AllSucceeded(BaseOperator):
    """Acts as an empty task under `all_success`, but a failure always beats a skip.

    `all_success` skips a task at its first skipped parent, and misses a failure that
    comes later. This has a rule that waits for all parents, and then skips itself.
    """

    def execute(self, context: Context) -> None:
        skip_after_a_skip(context)


class FailIfMarked(BaseOperator):
    """Fails if someone has marked the run failed.

    While a teardown has still to run, such a mark only skips the other waiting tasks.
    So this is a teardown, and `unmarked` is a task that waits until the end and that no
    trigger rule skips.
    """

    def __init__(self, *, unmarked: str, trigger_rule: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.unmarked = unmarked
        self.as_teardown(on_failure_fail_dagrun=True)
        # `as_teardown` has set a rule under which it would run after a failure too.
        self.trigger_rule = trigger_rule

    def execute(self, context: Context) -> None:
        is_skipped = count_in_state(context, ["skipped"], [self.unmarked])
        if is_skipped and not self._may_be_skipped_by_an_operator(context):
            raise AirflowFailException("The run was marked failed")

    def _may_be_skipped_by_an_operator(self, context: Context) -> bool:
        """Tells whether a branch or a short-circuit above `unmarked` has reached it."""
        unmarked = self.dag.get_task(self.unmarked)
        for task in unmarked.get_flat_relatives(upstream=True):
            if hasattr(task, "skip_all_except"):
                xcom = context["ti"].xcom_pull(task.task_id, key="skipmixin_key") or {}
                is_parent = task.task_id in unmarked.upstream_task_ids
                if self.unmarked in xcom.get("skipped", ()) or (xcom and is_parent):
                    return True
        return False


class RunEnd(FailIfMarked):
    """Also fails if any task of the run has failed, other than those in `may_fail`."""

    def __init__(self, *, may_fail: Sequence[str] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.may_fail = may_fail

    def execute(self, context: Context) -> None:
        allowed = count_in_state(context, ["failed"], self.may_fail)
        if failed := count_in_state(context, ["failed"]) - allowed:
            raise AirflowFailException(f"{failed} of the run's tasks failed")
        super().execute(context)
