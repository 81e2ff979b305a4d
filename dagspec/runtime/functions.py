"""`python` tasks, and other tasks' outputs."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .compat import BaseOperator, Context, PythonOperator, ResolveMixin
from .loading import load
from .period_dag import period_names


class PythonTask(PythonOperator):
    """Imports its function when the task runs, not whenever the DAG is parsed.

    Airflow maps only over an operator's own arguments, so the function's arguments
    that `mapped` names arrive as `each_1`, `each_2` and so on.
    """

    def __init__(
        self,
        *,
        function: str,
        mapped: Sequence[str] = (),
        each_1: Any = None,
        each_2: Any = None,
        each_3: Any = None,
        each_4: Any = None,
        each_5: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**(kwargs | {"python_callable": load}))
        self.function = function
        values = (each_1, each_2, each_3, each_4, each_5)
        self.mapped_args = dict(zip(mapped, values, strict=False))

    def execute(self, context: Context) -> Any:
        self.python_callable = load(self.function)
        self.op_kwargs: dict[str, Any] = {**self.op_kwargs, **self.mapped_args}
        # Airflow would silently drop an argument that the function does not take.
        inspect.signature(self.python_callable).bind_partial(**self.op_kwargs)
        context.update(period_names(context))
        return super().execute(context)


@dataclass(frozen=True)
class OutputOf(ResolveMixin):
    """A task's output, without the edge that Airflow's own reference would add.

    With `key`: that key of the mapping that it returned, or else its XCom of that key.
    """

    task_id: str
    key: str | None = None

    def iter_references(self) -> Iterator[Any]:
        return iter(())

    def resolve(self, context: Context, **_: Any) -> Any:
        returned = context["ti"].xcom_pull(task_ids=self.task_id)
        if self.key is None:
            return returned
        if isinstance(returned, Mapping) and self.key in returned:
            return returned[self.key]
        pushed = context["ti"].xcom_pull(task_ids=self.task_id, key=self.key)
        if pushed is None:
            raise KeyError(f"the output of {self.task_id!r} has no key {self.key!r}")
        return pushed


class ReturnValue(BaseOperator):
    """Returns its value. Airflow can map over a task's whole output only."""

    template_fields = ("value",)

    def __init__(self, *, value: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.value = value

    def execute(self, context: Context) -> Any:
        return self.value
