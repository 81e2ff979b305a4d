"""Provides expanded groups, their items, and the tasks that decide for one item."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

__package__ = __package__ or __file__.split("/")[-2]  # For a zip; see __init__.py.

from . import compat
from .compat import AirflowFailException, AirflowSkipException, BaseOperator, Context
from .macros import RunAwareDAG
from .metadata_own_run import count_in_state
from .outputs import LazyArgument

# The key of the XCom in which a task that branches names the arm for its item.
CHOSEN_ARM = "chosen_arm"
# No name under `expand` is empty, so this one can stand for a list of mappings.
_KWARGS = ""


@contextmanager
def expanded_group(dag: Any, **arguments: Any) -> Iterator[Any]:
    """Makes a mapped task group for a `with` block."""
    group = make_expanded_group(dag, **arguments)
    # A mapped group's own `__exit__` would add edges from its lists to every member.
    compat.TaskGroup.__enter__(group)
    try:
        yield group
    finally:
        compat.TaskGroup.__exit__(group, None, None, None)


def make_expanded_group(
    dag: Any,
    *,
    expand: Mapping[str, Any] | None = None,
    expand_kwargs: Any = None,
    **arguments: Any,
) -> Any:
    """Makes a mapped task group, which tasks then join with `task_group=`."""

    def no_tasks_yet(**_: Any) -> None: ...

    lists = dict(expand or {_KWARGS: expand_kwargs})
    # Airflow keeps some names, such as `params`, for itself.
    numbered = {f"each_{n}": items for n, items in enumerate(lists.values(), start=1)}
    group = compat.task_group(**arguments)(no_tasks_yet).expand(**numbered)
    vars(dag).setdefault("lists_of_groups", {})[group.group_id] = lists
    return group


def item_names(context: Context) -> dict[str, Any]:
    """Returns `item` as a name to add to a context, or nothing outside such a group."""
    lists_of_groups = getattr(context["dag"], "lists_of_groups", {})
    group = context["task"].task_group
    while group is not None and group.group_id not in lists_of_groups:
        group = group.parent_group
    if group is None:
        return {}
    # The last list changes fastest, as for an expanded task.
    values, index = {}, context["ti"].map_index
    for name, source in reversed(lists_of_groups[group.group_id].items()):
        items = source if isinstance(source, list) else _returned_by(source, context)
        index, position = divmod(index, len(items))
        value = items[position]
        values[name] = _rendered(value, context) if items is source else value
    item = values.get(_KWARGS, values)
    if not isinstance(item, Mapping):
        raise TypeError(f"expand_kwargs needs mappings, but got {item!r:.200}")
    return {"item": _ItemValues(item)}


def _returned_by(output: Any, context: Context) -> list[Any]:
    items = context["ti"].xcom_pull(task_ids=output.operator.task_id)
    return list(items.items() if isinstance(items, Mapping) else items)


def _rendered(value: Any, context: Context) -> Any:
    """Renders a written item. Its ending, such as `.sql`, does not make it a file."""
    task = copy.copy(context["task"])
    task.template_ext = ()
    return task.render_template(value, context)


class _ItemValues:
    """Holds an item's values. On a dict, `item.values` would be the dict's method."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __repr__(self) -> str:
        return repr(self._values)


class ItemDAG(RunAwareDAG):
    """A DAG in whose Jinja texts `item` has the values of the task's own item."""

    def get_template_env(self, **options: Any) -> Any:
        environment = super().get_template_env(**options)
        base: Any = environment.context_class

        class ItemAwareContext(base):
            def resolve_or_missing(self, key: str) -> Any:
                is_wanted = key == "item" and key not in self.parent
                names = item_names(self.parent) if is_wanted else {}
                return names.get(key) or super().resolve_or_missing(key)

        environment.context_class = ItemAwareContext
        return environment


@dataclass(frozen=True)
class ItemOf(LazyArgument):
    """Stands for one value of the task's own item, or for a key of that value."""

    name: str
    key: str | None = None

    def resolve(self, context: Context, **_: Any) -> Any:
        value = item_names(context)["item"][self.name]
        return value if self.key is None else value[self.key]


class ArmOfItem(BaseOperator):
    """Begins an arm, and skips itself unless its parent has chosen it for this item."""

    def execute(self, context: Context) -> None:
        (chooser,), ti = self.upstream_task_ids, context["ti"]
        chosen = ti.xcom_pull(chooser, key=CHOSEN_ARM, map_indexes=ti.map_index)
        if chosen is None:
            raise AirflowFailException(f"{chooser} has made no choice; clear it")
        if chosen != self.task_id:
            raise AirflowSkipException(f"This item goes on with {chosen}")


class RuleOfItem(BaseOperator):
    """Applies the trigger rule `rule` to its own item, once its parents are over."""

    def __init__(self, *, rule: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rule = rule

    def execute(self, context: Context) -> None:
        def some(*states: str) -> bool:
            parents = self.upstream_task_ids
            return count_in_state(context, states, parents, of_same_item=True) > 0

        not_met = f"For this item, the rule {self.rule} is not met"
        if self.rule == "all_done_min_one_success" and some("skipped"):
            raise AirflowSkipException(not_met)
        if some(*_MET_BY.get(self.rule, ["success"])):
            return
        is_failure = self.rule not in _MET_BY and some("failed", "upstream_failed")
        raise (AirflowFailException if is_failure else AirflowSkipException)(not_met)


# One parent in such a state meets the rule. Any other rule asks for a success.
_MET_BY = {
    "one_failed": ["failed", "upstream_failed"],
    "one_done": ["success", "failed"],
}
