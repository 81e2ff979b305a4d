"""Reads the outputs of other tasks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from .compat import AirflowFailException, BaseOperator, Context, ResolveMixin
from .metadata_own_run import count_in_state


class LazyArgument(ResolveMixin):
    """An argument whose `resolve` Airflow calls when it renders a task's templates."""

    def iter_references(self) -> Iterator[Any]:
        """Names no task, which is what keeps Airflow from adding an edge."""
        return iter(())


@dataclass(frozen=True)
class OutputOf(LazyArgument):
    """Stands for a task's output, without the edge that an `XComArg` would add.

    With `key`, it is that key of the mapping that the task returned, or else the task's
    XCom of that key. An `expanded` task gives a list, with an item for each member that
    gave something. With `of_same_item`, it is that of the reader's own item in an
    expanded group.
    """

    task_id: str
    key: str | None = None
    expanded: bool = False
    of_same_item: bool = False

    def resolve(self, context: Context, **_: Any) -> Any:
        values = self._values(context)
        return values if self.expanded else next(iter(values), None)

    def source_succeeded(self, context: Context) -> bool:
        return (
            count_in_state(context, ["success"], [self.task_id], self.of_same_item) > 0
        )

    def _values(self, context: Context) -> list[Any]:
        """Returns the output of each instance of the task that gave one."""
        returned = self._pull(context, "return_value")
        if self.key is None:
            return returned
        under_key = [
            value[self.key]
            for value in returned
            if isinstance(value, Mapping) and self.key in value
        ]
        if under_key and len(under_key) == len(returned):
            return under_key
        pushed = self._pull(context, self.key)
        if not pushed and self.source_succeeded(context):
            raise KeyError(f"the output of {self.task_id!r} has no key {self.key!r}")
        return pushed

    def _pull(self, context: Context, key: str) -> list[Any]:
        # Asked with a list of ids, both Airflow versions answer with a sequence,
        # however many values there are.
        ti = context["ti"]
        item = {"map_indexes": [ti.map_index]} if self.of_same_item else {}
        values = ti.xcom_pull(task_ids=[self.task_id], key=key, **item)
        # On Airflow 2.10, asking an empty one for its truth raises.
        return [] if values is None else [item for item in values if item is not None]


class ItemsOf(BaseOperator):
    """Returns the list to expand over, which is empty if there is no output."""

    def __init__(self, *, source: OutputOf, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._source = source

    def execute(self, context: Context) -> Any:
        items = self._source.resolve(context)
        if items is not None:
            return items
        if self._source.source_succeeded(context):
            raise AirflowFailException(f"{self._source.task_id} returned no list")
        self.log.info("No items, since %s did not succeed", self._source.task_id)
        return []
