"""Names the base classes of all operators. Their modules differ by version, so only the class name counts."""

from __future__ import annotations

from dagspec.targets.catalog.facts import Operator

BASE_OPERATOR = Operator()
_ROOTS = {
    "BaseOperator": BASE_OPERATOR,
    "BaseAsyncOperator": BASE_OPERATOR,
    "BaseSensorOperator": Operator(is_sensor=True),
    "BaseNotifier": Operator(is_notifier=True),
    "BaseBranchOperator": Operator(skips="branch"),
}
# They take no arguments. An operator that skips others by them shows that in its own source.
_MIXINS = ("SkipMixin", "BranchMixIn", "LoggingMixin")


def root_named(name: str) -> Operator | None:
    """Returns the facts of the root class that a dotted name stands for, if it does."""
    return _ROOTS.get(name.rpartition(".")[2]) if name.startswith("airflow.") else None


def is_root(operator: Operator) -> bool:
    return any(operator is root for root in _ROOTS.values())


def is_plain_mixin(name: str) -> bool:
    return name.startswith("airflow.") and name.rpartition(".")[2] in _MIXINS
