"""Defines what a catalog says, and the JSON that holds it. The shipped files and a project's own have one format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Literal

from pydantic import TypeAdapter

FORMAT = 1
PROJECT_CATALOG = "dagspec.catalog.json"
AIRFLOW_PACKAGE = "apache-airflow"

# A branch follows some of the tasks below it. A short-circuit skips all below it, whatever their trigger rules.
Skips = Literal["", "branch", "short-circuit", "downstream"]


@dataclass(frozen=True)
class Operator:
    """Describes an operator class, with all that it inherits from below `BaseOperator` and `BaseSensorOperator`.

    The arguments of those two depend on Airflow's version, and not on the provider's, so they are kept apart.
    """

    arguments: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    # The arguments of a parent that the class passes itself, so that nobody else can.
    fixed: tuple[str, ...] = ()
    # Set if the source does not show all that it takes.
    takes_any: bool = False
    # The arguments in which Airflow renders Jinja, or None if the source does not show that.
    rendered: tuple[str, ...] | None = ()
    # A rendered text with one of these endings is taken for the name of a template file.
    file_endings: tuple[str, ...] = ()
    is_sensor: bool = False
    # A notifier is no operator, but it takes arguments and renders them in the same way.
    is_notifier: bool = False
    skips: Skips = ""
    # What it adds for its Jinja: names, arguments whose values are further names, and filters.
    jinja_names: tuple[str, ...] = ()
    jinja_name_arguments: tuple[str, ...] = ()
    jinja_filters: tuple[str, ...] = ()
    is_deprecated: bool = False
    # What its deprecation names to use instead.
    successor: str = ""


@dataclass(frozen=True)
class Module:
    """Lists what a module defines besides operators."""

    other_classes: tuple[str, ...] = ()
    # Names that are accepted unchecked: functions, and whatever else may make an operator.
    believed: tuple[str, ...] = ()
    # Set if it can have names that its source does not show.
    has_any: bool = False


@dataclass(frozen=True)
class Alias:
    """Says that a dotted name stands for an operator that is defined elsewhere."""

    of: str
    is_deprecated: bool = False


@dataclass(frozen=True)
class Package:
    """Holds a distribution's version. `covers` are the Python packages whose modules are all in the catalog."""

    version: str
    covers: tuple[str, ...] = ()


@dataclass(frozen=True)
class BaseArguments:
    """Lists the arguments of `BaseOperator`, those that `BaseSensorOperator` adds, and those of `DAG`."""

    operator: tuple[str, ...]
    sensor: tuple[str, ...]
    dag: tuple[str, ...]


@dataclass(frozen=True)
class CatalogFile:
    """Holds one file: of an Airflow version, of a provider, or of a project's whole environment."""

    packages: dict[str, Package]
    # A provider's file has none.
    base_arguments: BaseArguments | None = None
    operators: dict[str, Operator] = field(default_factory=dict)
    notifiers: dict[str, Operator] = field(default_factory=dict)
    aliases: dict[str, Alias] = field(default_factory=dict)
    modules: dict[str, Module] = field(default_factory=dict)
    format: int = FORMAT


@cache
def _validator() -> TypeAdapter[CatalogFile]:
    return TypeAdapter(CatalogFile)


def from_json(text: str | bytes) -> CatalogFile:
    """Reads a catalog, or raises pydantic's `ValidationError`."""
    return _validator().validate_json(text)


def to_json(catalog: CatalogFile) -> str:
    """Writes a catalog with one sorted line for each entry, so that a change to it is easy to review."""
    sections = [f' "format": {catalog.format}']
    for name in ("packages", "base_arguments", "operators", "notifiers", "aliases", "modules"):
        section = getattr(catalog, name)
        if section:
            entries = section if isinstance(section, Mapping) else vars(section)
            lines = (f"  {json.dumps(key)}: {json.dumps(entries[key], default=_set_fields)}" for key in sorted(entries))
            sections.append(f' "{name}": {{\n' + ",\n".join(lines) + "\n }")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def _set_fields(entry: Operator | Module | Alias | Package) -> dict[str, object]:
    """Returns the fields that do not have their default value."""
    return {part.name: getattr(entry, part.name) for part in fields(entry) if getattr(entry, part.name) != part.default}
