"""Provides the sensors of `trigger` and `fan_out`, which start and poll child runs."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .child_ids import child_run_id, newest_numbers, numbered_id, parent_of, runs_in
from .child_launch import Launcher, refuse_paused, volatile_paths
from .compat import (
    AirflowFailException,
    BaseSensorOperator,
    Context,
    PokeReturnValue,
    TriggerDagRunOperator,
)
from .metadata import metadata_of
from .metadata_batches import batches
from .runs import UTC

if TYPE_CHECKING:
    from .metadata import Metadata

UNFINISHED = ["queued", "running"]
MOST_NAMES_IN_ERROR = 20


class ChildRuns(BaseSensorOperator, TriggerDagRunOperator):
    """Starts a run of the DAG `child` for each item, and waits for those runs.

    The first poke of each try starts the runs, and every poke counts them. It runs as
    a sensor. The second base class only puts it into Airflow's DAG dependencies.
    """

    template_fields: Sequence[str] = ("conf",)
    # The stock link leads to a run that the stock operator has started.
    operator_extra_links = ()

    def __init__(
        self,
        *,
        child: str,
        conf: Mapping[str, Any] | None = None,
        dated: bool = False,
        child_start: datetime | None = None,
        wait: bool = True,
        poll: Sequence[timedelta] = (timedelta(minutes=1),),
        max_failed: int | str = 0,
        retry_failed: bool = False,
        **kwargs: Any,
    ) -> None:
        fixed = {
            "mode": "reschedule",
            "poke_interval": poll[0],
            "trigger_dag_id": child,
        }
        super().__init__(**(kwargs | fixed))
        self.child, self.conf, self.dated, self.wait = child, conf, dated, wait
        self.poll, self.max_failed, self.retry_failed = poll, max_failed, retry_failed
        self.child_start = child_start
        # Airflow replaces `conf` with its rendered form.
        self._written_conf = conf
        self.give_up_after: float = self.timeout

    def items(self) -> Iterable[Any]:
        """Returns the items that each get a run. A `trigger` has just one."""
        return [self.child]

    def conf_for(self, item: Any) -> dict[str, Any]:
        return dict(self.conf or {})

    def why_invalid(self, item: Any) -> str | None:
        """Says why the item can have no run, where that is known without the child."""
        return None

    def poke(self, context: Context) -> Any:
        map_index = context["ti"].map_index
        parent = parent_of(self.dag_id, self.task_id, context["run_id"], map_index)
        items = {child_run_id(parent, item): item for item in self.items()}
        child = metadata_of(context, self.child)
        pokes, first_poke = child.previous_pokes()
        refusals = {} if pokes else self._launch(child, items, context)
        refused = [items.pop(first_id) for first_id in refusals]
        numbers = newest_numbers(child, items, context["ti"].try_number)
        runs = {
            numbered_id(first_id, numbers[first_id]): item
            for first_id, item in items.items()
        }
        if not self.wait:
            if refusals:
                (refusal,) = refusals.values()
                raise AirflowFailException(f"{self.child} refuses the conf: {refusal}")
            return PokeReturnValue(True, next(iter(runs)))
        unfinished = sum(
            child.count_runs(UNFINISHED, run_ids=batch) for batch in batches([*runs])
        )
        self.log.info(
            "%d of %d runs of %s are unfinished", unfinished, len(runs), self.child
        )
        now = datetime.now(UTC)
        time_left = self.give_up_after - (now - (first_poke or now)).total_seconds()
        if unfinished and time_left > 0:
            refuse_paused(child, self.child)
            # Airflow's own timeout would end the task without the summary.
            self.timeout = math.inf
            pause = self.poll[min(pokes, len(self.poll) - 1)]
            self.poke_interval = min(pause.total_seconds(), time_left)
            return False
        return PokeReturnValue(True, self._conclude(child, runs, context, refused))

    def _launch(
        self, child: Metadata, items: dict[str, Any], context: Context
    ) -> dict[str, str]:
        """Starts the runs, and returns by their ids why some could not be made."""
        refusals, confs = {}, {}
        for first_id, item in items.items():
            if fault := self.why_invalid(item):
                refusals[first_id] = fault
            else:
                confs[first_id] = self.conf_for(item)
        rendered_again = self.render_template(self._written_conf, context)
        launcher = Launcher(
            child=child,
            dag_id=self.child,
            dated=self.dated,
            start=self.child_start,
            try_number=context["ti"].try_number,
            volatile=volatile_paths(self._written_conf, self.conf, rendered_again),
            log=self.log,
        )
        refusals |= launcher.launch(confs)
        for first_id, refusal in refusals.items():
            self.log.error("No run for %r: %s", items[first_id], refusal)
        return refusals

    def _conclude(
        self,
        child: Metadata,
        runs: dict[str, Any],
        context: Context,
        refused: Sequence[Any] = (),
    ) -> dict[str, Any]:
        """Returns the summary, or fails the task and leaves the summary in its XCom."""
        by_outcome = self._items_by_outcome(child, runs)
        by_outcome["failed"] += refused
        total = len(runs) + len(refused)
        summary: dict[str, Any] = {"total": total}
        summary |= {name: len(items) for name, items in by_outcome.items()}
        del by_outcome["succeeded"]
        summary |= {f"{name}_items": items for name, items in by_outcome.items()}
        as_json = json.dumps(summary, ensure_ascii=False)
        self.log.info("Runs of %s: %s", self.child, as_json)
        # This turns each `_NotJson` into the plain text that XCom can hold.
        summary = dict(json.loads(as_json))
        lost = summary["failed"] + summary["missing"]
        if not summary["unfinished"] and lost <= self._allowed_failures(total):
            return summary
        context["ti"].xcom_push(key="return_value", value=summary)
        details = "; ".join(
            f"{len(items)} {name}: {items[:MOST_NAMES_IN_ERROR]}"
            for name, items in by_outcome.items()
            if items
        )
        if summary["unfinished"]:
            raise AirflowFailException(
                f"Gave up after {self.give_up_after:g}s. {details}"
            )
        error = RuntimeError if self.retry_failed else AirflowFailException
        raise error(f"Of {total} runs of {self.child}, {details}")

    def _items_by_outcome(
        self, child: Metadata, runs: dict[str, Any]
    ) -> dict[str, list[Any]]:
        """Sorts the items into unfinished, succeeded, failed and missing."""
        left = dict(runs)
        by_outcome = {}
        # In this order a run that ends in between is still found, not taken as missing.
        for name, states in [
            ("unfinished", UNFINISHED),
            ("succeeded", ["success"]),
            ("failed", ["failed"]),
        ]:
            run_ids = runs_in(child, states, list(left))
            by_outcome[name] = [left.pop(run_id) for run_id in run_ids]
        by_outcome["missing"] = []
        # A later poke cannot remember what the first one refused, so it asks again.
        for item in left.values():
            refusal = self.why_invalid(item) or child.why_refused(self.conf_for(item))
            by_outcome["failed" if refusal else "missing"].append(item)
        return by_outcome

    def _allowed_failures(self, total: int) -> float:
        """Returns `max_failed` as a number of runs. It may be a percentage or "all"."""
        if isinstance(self.max_failed, int):
            return self.max_failed
        share = 100 if self.max_failed == "all" else float(self.max_failed.rstrip("%"))
        return total * share / 100


class FanOut(ChildRuns):
    """Starts one child run for each distinct item, which it gets as its `param`."""

    template_fields = ("conf", "over")

    def __init__(
        self,
        *,
        over: Any,
        param: str,
        param_schema: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # Written items stay out of the templated field: they are data, not Jinja.
        self.written = over if isinstance(over, list) else None
        self.over = over if self.written is None else []
        self.param, self.param_schema = param, param_schema

    def items(self) -> Iterable[Any]:
        items: Any = self.over if self.written is None else self.written
        if isinstance(items, (str, bytes, Mapping)) or not isinstance(items, Iterable):
            raise AirflowFailException(
                f"A fan-out needs a list, but got {items!r:.200}"
            )
        return map(_json_or_stand_in, items)

    def conf_for(self, item: Any) -> dict[str, Any]:
        return {**super().conf_for(item), self.param: item}

    def why_invalid(self, item: Any) -> str | None:
        if isinstance(item, _NotJson):
            return "it is not JSON"
        if not self.param_schema:
            return None
        from airflow.sdk import Param
        from airflow.sdk.exceptions import ParamValidationError

        try:
            Param(**self.param_schema).resolve(item)
        except ParamValidationError as error:
            return str(error)
        return None


class _NotJson(str):
    """Stands for an item that is not JSON, in run ids and in the summary."""

    __slots__ = ()


def _json_or_stand_in(item: Any) -> Any:
    """Returns the item itself if it is JSON, and otherwise its `repr` as `_NotJson`."""
    try:
        json.dumps(item, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError):
        return _NotJson(repr(item))
    return item
