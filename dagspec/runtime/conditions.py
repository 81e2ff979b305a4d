"""Provides the tasks that act on a check's answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .checks import Check, answer, describe, value_of
from .compat import (
    AirflowFailException,
    AirflowSkipException,
    BaseBranchOperator,
    BaseOperator,
    BaseSensorOperator,
    Context,
    conf_says,
)
from .items import CHOSEN_ARM
from .period_macro import periods_of
from .timeouts import keeping_time


class _Chooser(BaseBranchOperator):
    """Branches. In an expanded group, it only pushes its choice for `ArmOfItem`."""

    def execute(self, context: Context) -> Any:
        if context["ti"].map_index < 0:
            return super().execute(context)
        chosen = self.choose_branch(context)
        context["ti"].xcom_push(key=CHOSEN_ARM, value=chosen)
        return chosen


class If(_Chooser):
    """Follows the task `yes` or `no`. With `unless_forced`, conf `force` means no."""

    template_fields = ("check",)

    def __init__(
        self,
        *,
        check: Check,
        yes: str,
        no: str,
        unless_forced: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.check, self.yes, self.no = check, yes, no
        self.unless_forced = unless_forced

    def choose_branch(self, context: Context) -> str:
        if self.unless_forced and conf_says(context, "force"):
            self.log.info("The run's conf says force")
            return self.no
        is_true = answer(self.check, context)
        self.log.info("%s: %s", describe(self.check), "yes" if is_true else "no")
        return self.yes if is_true else self.no


class Switch(_Chooser):
    """Follows the task that `cases` gives for the check's value."""

    template_fields = ("check",)

    def __init__(
        self, *, check: Check, cases: Mapping[str, str], **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.check, self.cases = check, cases

    def choose_branch(self, context: Context) -> str:
        value = value_of(self.check, context)
        names = [str(value)]
        if value is None or isinstance(value, bool):
            names.append("null" if value is None else str(value).lower())
        for name in [*names, "default"]:
            if name in self.cases:
                return self.cases[name]
        raise AirflowFailException(
            f"{describe(self.check)} gave {value!r}; the cases are {list(self.cases)}"
        )


class Require(BaseOperator):
    """Succeeds if the check says yes, and otherwise skips.

    It fails instead of skipping if the period is overdue, or if the requirement's fetch
    has just run (`fetched`).
    """

    template_fields = ("check",)

    def __init__(
        self, *, check: Check, requirement: str, fetched: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.check, self.requirement, self.fetched = check, requirement, fetched

    def execute(self, context: Context) -> None:
        if answer(self.check, context):
            return
        unmet = f"Requirement {self.requirement!r} is not met ({describe(self.check)})"
        if self.fetched:
            # A fetched file may take a moment to show, so this error allows retries.
            raise LookupError(f"{unmet}, although its fetch succeeded")
        periods = periods_of(context)
        if periods and (reason := periods.why_overdue(context)):
            raise AirflowFailException(f"{unmet}, and {reason}")
        raise AirflowSkipException(unmet)


class WaitUntil(BaseSensorOperator):
    """Asks the check until it says yes, and holds no worker slot in between."""

    template_fields = ("check",)

    def __init__(
        self,
        *,
        check: Check,
        if_timed_out: str = "fail",
        fails_if_overdue: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**(kwargs | {"mode": "reschedule"}))
        self.check = check
        self.if_timed_out, self.fails_if_overdue = if_timed_out, fails_if_overdue

    def execute(self, context: Context) -> Any:
        with keeping_time(self, context):
            return super().execute(context)

    def poke(self, context: Context) -> bool:
        self.log.info("Waiting until %s", describe(self.check))
        return answer(self.check, context)
