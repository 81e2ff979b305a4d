"""`trigger` and `fan_out`: one sensor that starts child runs and then polls them."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from .compat import AirflowFailException, BaseSensorOperator, Context, PokeReturnValue
from .metadata import Api, Database, batches, metadata_of
from .runs import UTC

UNFINISHED = ["queued", "running"]
MOST_NAMES_IN_ERROR = 20


def child_run_id(parent: Sequence[str], item: Any) -> str:
    """The same for every try, so that a retry finds the runs that it made before."""
    identity = json.dumps([*parent, item], sort_keys=True)
    digest = hashlib.sha256(identity.encode()).hexdigest()[:20]
    words = [parent[0], parent[-1], *([item] if isinstance(item, (str, int)) else [])]
    readable = (re.sub(r"[^A-Za-z0-9_-]+", "-", str(word))[:48] for word in words)
    return "__".join(["child", *readable, digest])


def runs_in(
    child: Api | Database, states: list[str] | None, ids: list[str]
) -> list[str]:
    """The runs that are in one of the states. Airflow 3 only counts, so bisect."""
    found, pending = [], list(batches(ids))[::-1]
    while pending:
        batch = pending.pop()
        count = child.count_runs(states, run_ids=batch)
        if count == len(batch):
            found += batch
        elif count:
            pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return found


class ChildRuns(BaseSensorOperator):
    """The first look of each try starts what is missing and reruns what failed."""

    template_fields: Sequence[str] = ("conf",)

    def __init__(
        self,
        *,
        child: str,
        conf: Mapping[str, Any] | None = None,
        dated: bool = False,
        wait: bool = True,
        poll: Sequence[float] = (60,),
        max_failed: int | str = 0,
        retry_failed: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**(kwargs | {"mode": "reschedule", "poke_interval": poll[0]}))
        self.child, self.conf, self.dated, self.wait = child, conf, dated, wait
        self.poll, self.max_failed, self.retry_failed = poll, max_failed, retry_failed
        self.give_up_after: float = self.timeout

    def items(self) -> Iterable[Any]:
        return [self.child]

    def conf_for(self, item: Any) -> dict[str, Any]:
        return dict(self.conf or {})

    def poke(self, context: Context) -> Any:
        parent = (self.dag_id, self.task_id, context["run_id"])
        items = {child_run_id(parent, item): item for item in self.items()}
        child = metadata_of(context, self.child)
        looks, first_look = child.earlier_looks()
        if not looks:
            self._launch(child, items)
        if not self.wait:
            return PokeReturnValue(True, next(iter(items)))
        unfinished = sum(
            child.count_runs(UNFINISHED, run_ids=b) for b in batches([*items])
        )
        self.log.info(
            "%d of %d runs of %s are unfinished", unfinished, len(items), self.child
        )
        now = datetime.now(UTC)
        time_left = self.give_up_after - (now - (first_look or now)).total_seconds()
        if unfinished and time_left > 0:
            self._refuse_paused(child)
            # Airflow's own timeout would end the task without the summary.
            self.timeout = math.inf
            self.poke_interval = min(
                self.poll[min(looks, len(self.poll) - 1)], time_left
            )
            return False
        return PokeReturnValue(True, self._conclude(child, items, context))

    def _launch(self, child: Api | Database, items: dict[str, Any]) -> None:
        existing = set(runs_in(child, None, list(items)))
        failed = runs_in(child, ["failed"], [one for one in items if one in existing])
        new = [run_id for run_id in items if run_id not in existing]
        if new or failed:
            self._refuse_paused(child)
        for run_id in failed:
            child.rerun(run_id, self.conf_for(items[run_id]))
        for count, run_id in enumerate(new, start=1):
            child.create_run(run_id, self.conf_for(items[run_id]), self.dated)
            if count % 100 == 0:
                self.log.info("Started %d of %d", count, len(new))
        self.log.info(
            "Started %d runs and cleared %d failed ones", len(new), len(failed)
        )

    def _refuse_paused(self, child: Api | Database) -> None:
        if child.is_paused():
            raise AirflowFailException(
                f"{self.child} is paused, so its runs would stay queued for ever. "
                "Unpause it and clear this task."
            )

    def _conclude(
        self, child: Api | Database, items: dict[str, Any], context: Context
    ) -> dict[str, Any]:
        left = dict(items)
        found = {}
        # In this order a run that ends in between is still found, not taken as missing.
        for name, states in [
            ("unfinished", UNFINISHED),
            ("succeeded", ["success"]),
            ("failed", ["failed"]),
        ]:
            found[name] = [left.pop(one) for one in runs_in(child, states, list(left))]
        found["missing"] = list(left.values())
        summary: dict[str, Any] = {"total": len(items)}
        summary |= {name: len(some) for name, some in found.items()}
        del found["succeeded"]
        summary |= {f"{name}_items": some for name, some in found.items()}
        self.log.info(
            "Runs of %s: %s", self.child, json.dumps(summary, ensure_ascii=False)
        )
        lost = summary["failed"] + summary["missing"]
        if not summary["unfinished"] and lost <= self._allowed_failures(len(items)):
            return summary
        context["ti"].xcom_push(key="return_value", value=summary)
        details = "; ".join(
            f"{len(some)} {name}: {some[:MOST_NAMES_IN_ERROR]}"
            for name, some in found.items()
            if some
        )
        if summary["unfinished"]:
            raise AirflowFailException(
                f"Gave up after {self.give_up_after:g}s. {details}"
            )
        error = RuntimeError if self.retry_failed else AirflowFailException
        raise error(f"Of {len(items)} runs of {self.child}, {details}")

    def _allowed_failures(self, total: int) -> float:
        if isinstance(self.max_failed, int):
            return self.max_failed
        share = 100 if self.max_failed == "all" else float(self.max_failed.rstrip("%"))
        return total * share / 100


class FanOut(ChildRuns):
    """One child run per distinct item, which it gets as the param `param`."""

    template_fields = ("conf", "over")

    def __init__(self, *, over: Any, param: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Written items stay out of the templated field: they are data, not Jinja.
        self.written = over if isinstance(over, list) else None
        self.over = over if self.written is None else []
        self.param = param

    def items(self) -> Iterable[Any]:
        items: Any = self.over if self.written is None else self.written
        if isinstance(items, (str, bytes, Mapping)) or not isinstance(items, Iterable):
            raise AirflowFailException(
                f"A fan-out needs a list, but got {items!r:.200}"
            )
        return items

    def conf_for(self, item: Any) -> dict[str, Any]:
        return {**super().conf_for(item), self.param: item}
