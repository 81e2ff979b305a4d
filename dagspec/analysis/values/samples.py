"""Tells what Python and Jinja do with plain types, by trying it on a sample of each.

No value of the author's is ever used, so nothing here can take long or do harm.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

from dagspec.analysis.values.jinja_parser import ENVIRONMENT
from dagspec.analysis.values.value_types import DATE_FILTERS, NUMBER, ValueType, kind_of_value

_MOMENT = datetime(2026, 1, 15, tzinfo=timezone.utc)


class _PydanticSample:
    """Stands for one of the objects that Airflow 3 makes with pydantic, which can be iterated over."""

    def __iter__(self) -> Iterator[Any]:
        return iter(())


# Each gives a new sample, since a method may change it. Pendulum's dates extend Python's.
_SAMPLES: dict[str, Callable[[], Any]] = {
    "str": lambda: "1",
    "int": lambda: 1,
    "float": lambda: 1.5,
    "bool": lambda: True,
    "NoneType": lambda: None,
    "list": list,
    "dict": dict,
    "timedelta": lambda: timedelta(days=1),
    "datetime": lambda: _MOMENT,
    "DateTime": lambda: _MOMENT,
    "date": _MOMENT.date,
    "Date": _MOMENT.date,
    "class datetime": lambda: datetime,
    "class timedelta": lambda: timedelta,
    **dict.fromkeys(["DAG", "Connection", "macros"], object),
    **dict.fromkeys(["DagRun", "TaskInstance"], _PydanticSample),
}
OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, collection: item in collection,
}
# The filters whose result has one type, whatever they are given.
FILTER_RESULTS = {
    **dict.fromkeys([*DATE_FILTERS, "string", "upper", "lower", "capitalize", "title", "trim", "replace"], "str"),
    **dict.fromkeys(["join", "tojson", "urlencode", "format", "center", "indent", "truncate", "pprint"], "str"),
    **dict.fromkeys(["int", "length", "count", "wordcount"], "int"),
    **dict.fromkeys(["list", "sort", "dictsort"], "list"),
    **dict.fromkeys(["round", "abs"], NUMBER),
    "float": "float",
}


class DoesNotFitError(Exception):
    """Says that an operation fails for all values of these types."""


def has_sample(value: ValueType) -> bool:
    return value.kind in _SAMPLES


def is_collection(value: ValueType) -> bool:
    return value.kind in {"str", "list", "dict"}


def sample_of(value: ValueType) -> Any:
    return _SAMPLES[value.kind]()


def kind_of_result(function: Callable[..., Any], args: Sequence[ValueType], kwargs: Mapping[str, ValueType]) -> str:
    """Returns the kind that a function gives for such arguments, or "" if that is not known."""
    if not all(map(has_sample, [*args, *kwargs.values()])):
        return ""
    keywords = {name: sample_of(argument) for name, argument in kwargs.items()}
    try:
        return kind_of_value(function(*map(sample_of, args), **keywords))
    except (TypeError, AttributeError) as error:
        raise DoesNotFitError(str(error)) from None
    except Exception:
        # Any other error may be about the sample's value.
        return ""


def filter_function(name: str) -> Callable[..., Any]:
    """Returns a Jinja filter as a function that takes the value and then the filter's arguments."""
    if name in DATE_FILTERS:
        return lambda value: value is None or value.isoformat()
    return lambda value, /, *args, **kwargs: ENVIRONMENT.call_filter(name, value, args, kwargs)
