"""Defines what a comparison finds, and merges findings that differ only in their places."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

# The name of an environment, or None for a build without `--env`.
Environment = str | None


class Section(Enum):
    """Names a part of the report by its heading. The parts stand in this order, the riskiest first."""

    ERRORS = "The new specs do not build"
    HISTORY = "History that is lost"
    TIMING = "Schedules, waits and extra runs"
    VALUES = "Changed values and code"
    OTHER = "Added, and the rest"


class ChangeKind(Enum):
    """Names a kind of change as JSON does, with its section. Within a section, the kinds stand in this order."""

    ERROR = "error", Section.ERRORS
    ENVIRONMENT_REMOVED = "environment-removed", Section.HISTORY
    DAG_REMOVED = "dag-removed", Section.HISTORY
    DAG_ID = "dag-id", Section.HISTORY
    TASK_ID = "task-id", Section.HISTORY
    SENSOR_ID = "sensor-id", Section.HISTORY
    TASK_REMOVED = "task-removed", Section.HISTORY
    GENERATED_REMOVED = "generated-removed", Section.HISTORY
    EXTRA_RUNS = "extra-runs", Section.TIMING
    DEADLINE = "deadline", Section.TIMING
    SCHEDULE = "schedule", Section.TIMING
    CALENDAR = "calendar", Section.TIMING
    ASSET = "asset", Section.TIMING
    WAIT = "wait", Section.TIMING
    DATES = "dates", Section.TIMING
    SETTING = "setting", Section.VALUES
    NEEDS = "needs", Section.VALUES
    VALUE = "value", Section.VALUES
    CODE = "code", Section.VALUES
    ENVIRONMENT_ADDED = "environment-added", Section.OTHER
    DAG_ADDED = "dag-added", Section.OTHER
    TASK_ADDED = "task-added", Section.OTHER
    RENAMED = "renamed", Section.OTHER
    MARKER_REMOVED = "marker-removed", Section.OTHER
    GENERATED = "generated", Section.OTHER
    INCOMPLETE = "incomplete", Section.OTHER

    def __init__(self, word: str, section: Section) -> None:
        self.word, self.section = word, section


class Place(NamedTuple):
    """Names a DAG, or a task in it."""

    dag: str
    task: str = ""

    def __str__(self) -> str:
        return f"{self.dag}/{self.task}" if self.task else self.dag


@dataclass(frozen=True)
class Change:
    """Describes one change, and all the places at which it is the same."""

    kind: ChangeKind
    places: Sequence[Place]
    # Markdown that follows the places.
    text: str
    # If set, the places "are" this, such as "removed", and `text` may be empty.
    state: str = ""
    # Further keys for the JSON. Markdown shows `diff` and `add` too, as blocks of code.
    facts: Mapping[str, object] = field(default_factory=dict)
    # Lists of names, under the keys of `LIST_HEADINGS`. When changes merge, so do their lists.
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Among changes of one kind, a greater one stands first.
    priority: tuple[float, ...] = ()


LIST_HEADINGS = {"waiting_dags": "Waited for by", "lost_ids": "Ids that go with it"}


class DiffReport(NamedTuple):
    """Holds the environments that were compared, and each change with those in which it is made."""

    environments: Sequence[Environment]
    changes: Sequence[tuple[Change, Sequence[Environment]]]


def merged(found: Mapping[Environment, Iterable[Change]]) -> DiffReport:
    """Makes one change of all that are equal but for their places and are made in the same environments."""
    sightings: dict[tuple[str, Place | None], dict[Environment, Change]] = {}
    for environment, changes in found.items():
        for change in changes:
            what = json.dumps([change.kind.word, change.state, change.text, change.facts])
            places: Sequence[Place | None] = change.places or [None]
            for place in places:
                sightings.setdefault((what, place), {})[environment] = change
    groups: dict[tuple[str, tuple[Environment, ...]], list[tuple[Place | None, Change]]] = {}
    for (what, place), seen in sightings.items():
        groups.setdefault((what, tuple(seen)), []).extend((place, change) for change in seen.values())
    result = [(_as_one(group), environments) for (_, environments), group in groups.items()]
    order = list(ChangeKind)
    result.sort(key=lambda pair: (order.index(pair[0].kind), [-part for part in pair[0].priority], pair[0].places[:1]))
    return DiffReport(list(found), result)


def _as_one(group: list[tuple[Place | None, Change]]) -> Change:
    lists: dict[str, dict[str, None]] = {}
    for _, change in group:
        for key, names in change.lists.items():
            lists.setdefault(key, {}).update(dict.fromkeys(names))
    places = sorted({place for place, _ in group if place})
    return replace(group[0][1], places=places, lists={key: list(names) for key, names in lists.items() if names})
