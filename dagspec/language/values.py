"""The values that arguments can have. Beside these, plain scalars, lists, dicts and timedeltas stand for themselves."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from dagspec.language.source.node import Node

Value = object
Arguments = Mapping[str, Value]

AIRFLOW = "<airflow>"
RUNTIME = "dagspec_runtime"
USER_CODE = "dagspec_code"


@dataclass(frozen=True, slots=True)
class Symbol:
    """`name` imported from `module`, where `name` may go on with attributes. Without a module, `import` its head."""

    module: str
    name: str

    @staticmethod
    def can_import(parts: list[str]) -> bool:
        """Whether an import statement can spell a dotted name."""
        return all(part.isascii() and not keyword.iskeyword(part) and part[:2] != "__" for part in parts)


@dataclass(frozen=True)
class Ref:
    """Something that the author names by a dotted path."""

    name: str
    where: Node = field(compare=False, repr=False)


@dataclass(frozen=True)
class Code:
    """A name that the emitter has made itself."""

    text: str


@dataclass(frozen=True, slots=True)
class Call:
    function: Symbol | Ref | Call | Code
    args: tuple[Value, ...] = ()
    kwargs: Arguments = field(default_factory=dict)


@dataclass(frozen=True)
class Output:
    """A task's XCom. `task` is the name as written until the resolver makes it a full id."""

    task: str
    key: str | None
    where: Node = field(compare=False, repr=False)


@dataclass(frozen=True)
class Constant:
    """A value that the file defines once, above the DAG."""

    name: str
    value: Value


@dataclass(frozen=True)
class Attribute:
    """An attribute of a constant, as in `SCHEDULE.cron`."""

    owner: Constant
    name: str


def airflow(name: str) -> Symbol:
    """One of Airflow's own names, wherever the target version keeps it."""
    return Symbol(AIRFLOW, name)


def runtime(module: str, name: str) -> Symbol:
    return Symbol(f"{RUNTIME}.{module}", name)


def with_outputs_replaced(value: Value, replacement: Callable[[Output], Value]) -> Value:
    """A copy of the value in which each `$output` has become what `replacement` gives for it."""
    if isinstance(value, Output):
        return replacement(value)
    if isinstance(value, dict):
        return {key: with_outputs_replaced(inner, replacement) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_outputs_replaced(inner, replacement) for inner in value]
    if isinstance(value, Call):
        args = tuple(with_outputs_replaced(inner, replacement) for inner in value.args)
        kwargs = {name: with_outputs_replaced(inner, replacement) for name, inner in value.kwargs.items()}
        return Call(value.function, args, kwargs)
    return value


def parts_of(value: Value) -> Iterator[Value]:
    """A value and everything inside it."""
    yield value
    if isinstance(value, Call):
        value = [value.function, *value.args, *value.kwargs.values()]
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ():
        yield from parts_of(inner)
