"""Finds the values in a file's DAGs that came from the environment, a Variable or a Connection.

Looking for the value itself would miss one that was cut, encoded or counted with. So the file is loaded again with its
reads disguised, and whatever then differs came from them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from dagspec.diagnostics import listing, quoted

Json = Any
_Path = tuple[str | int, ...]
# A value that moves less than this between two loads comes from the clock.
_CLOCK_DRIFT = timedelta(minutes=10)
_SHORTEST_TELLING_PIECE = 4


@dataclass(frozen=True, eq=False)
class Read:
    """Describes one name that a file read while it was parsed. `inside/outside.py` says what `facts` has."""

    facts: Json

    @property
    def key(self) -> str:
        return str(self.facts["key"])

    @property
    def line(self) -> int:
        return int(self.facts["line"])

    @property
    def took_default(self) -> bool:
        """Tells whether it was not set, so that the value is one that stands in the file."""
        return bool(self.facts["origin"] == "default")

    def __str__(self) -> str:
        kind = "environment variable" if self.facts["kind"] == "env" else self.facts["kind"]
        return f"the {kind} {quoted(self.facts['name'])}"


class Part(NamedTuple):
    """Names one scalar of what a read gave: the whole of it, or what lies at `path` in a mapping or a Connection."""

    read: Read
    path: tuple[Any, ...]


@dataclass(frozen=True)
class Outside:
    """Stands in a DAG's description for a value that depends on reads.

    If the value is simply their parts, perhaps with text between them, `pieces` has those in order.
    """

    value: Json
    reads: tuple[Read, ...]
    pieces: tuple[str | Part, ...] | None = None


def plain(value: Json) -> Json:
    """Returns the value as it was loaded, without saying where it came from."""
    if isinstance(value, Outside):
        return value.value
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return [plain(inner) for inner in value] if isinstance(value, list) else value


def reads_in(value: Json) -> list[Read]:
    """Returns the reads that anything in the value depends on."""
    if isinstance(value, Outside):
        return list(value.reads)
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return list(dict.fromkeys(read for part in parts for read in reads_in(part)))


def in_words(reads: Sequence[Read]) -> str:
    return listing(map(str, reads), most=3)


class _Change(NamedTuple):
    """Says that a value changes with some reads. `places` are the stretches of it that are their parts, if known."""

    reads: list[Read]
    places: list[tuple[int, int, Part]] | None


def mark_outside_values(dags: Json, reads: list[Read], text: str, load: Callable[[list[str]], Json]) -> list[Read]:
    """Puts an `Outside` in the place of each value in `dags` that depends on the reads.

    `load` gives the DAGs again with these keys disguised, or None if the file then fails. `text` is the file's. This
    returns the reads that cannot be disguised without a failure or other tasks, and so may decide anything.
    """
    changes: dict[_Path, list[_Change]] = {}
    deciding: list[Read] = []
    groups = [reads] if reads else []
    while groups:
        group = groups.pop()
        disguised = load([read.key for read in group])
        is_alike = disguised is not None and _shape(disguised) == _shape(dags)
        differences = _differences(dags, disguised) if is_alike else ()
        found = {path: _change(value, other, group) for path, value, other in differences}
        if len(group) > 1 and not (is_alike and all(change.places for change in found.values())):
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            continue
        if not is_alike:
            deciding += group
            found = {path: _Change(group, None) for path in _holding_pieces_of(group[0], dags, text)}
        for path, change in found.items():
            changes.setdefault(path, []).append(change)
    # The deepest first, so that the way to each still exists.
    for path in sorted(changes, key=len, reverse=True):
        holder = dags
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = _outside(holder[path[-1]], changes[path])
    return deciding


def _shape(dags: Json) -> list[tuple[int, int]]:
    return [(len(dag["tasks"]), len(dag["groups"])) for dag in dags]


def _differences(value: Json, other: Json, path: _Path = ()) -> Iterator[tuple[_Path, Json, Json]]:
    if value == other or _are_both_now(value, other):
        return
    if isinstance(value, dict) and isinstance(other, dict) and (value.keys() == other.keys() or _is_a_record(path)):
        for key in value:
            yield from _differences(value[key], other.get(key), (*path, key))
    elif isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        for index, inner in enumerate(value):
            yield from _differences(inner, other[index], (*path, index))
    else:
        yield path, value, other


def _is_a_record(path: _Path) -> bool:
    """Tells whether the path leads to a DAG, a task, a group or one of their tables, which are never marked whole."""
    return len(path) <= 4 if path[1:2] in {("tasks",), ("groups",)} else len(path) <= 2


def _are_both_now(value: Json, other: Json) -> bool:
    try:
        return "T" in value and abs(datetime.fromisoformat(value) - datetime.fromisoformat(other)) < _CLOCK_DRIFT
    except (TypeError, ValueError):
        return False


def _change(value: Json, disguised: Json, reads: list[Read]) -> _Change:
    """Finds where the parts of the reads stand in a value, by where their marks stand in its disguised form."""
    parts = [(part, Part(read, tuple(part["path"]))) for read in reads for part in read.facts["parts"]]
    for facts, part in parts:
        if (value, disguised, type(value)) == (facts["value"], facts["mark"], type(facts["value"])):
            return _Change([part.read], [(0, len(str(value)), part)])
    by_mark = {str(facts["mark"]): (str(facts["value"]), part) for facts, part in parts}
    if not (isinstance(value, str) and isinstance(disguised, str) and by_mark):
        return _Change(reads, None)
    restored, places = "", []
    for piece in re.split(f"({'|'.join(map(re.escape, sorted(by_mark, key=len, reverse=True)))})", disguised):
        if piece in by_mark and value.startswith(by_mark[piece][0], len(restored)):
            piece, part = by_mark[piece]
            places.append((len(restored), len(restored) + len(piece), part))
        restored += piece
    if restored != value:
        return _Change(reads, None)
    return _Change(list(dict.fromkeys(part.read for *_, part in places)), places)


def _holding_pieces_of(read: Read, value: Json, text: str) -> Iterator[_Path]:
    """Yields where a read's value, or a word of it, stands in the DAGs. What the file itself says is no secret."""
    wholes = {str(part["value"]) for part in read.facts["parts"] if part["value"] not in (None, "")}
    words = {word for whole in wholes for word in re.findall(r"[^\W_]+", whole) if len(word) >= _SHORTEST_TELLING_PIECE}
    if pieces := [piece for piece in wholes | words if piece not in text and not read.took_default]:
        pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, pieces))})(?![^\W_])", re.IGNORECASE)
        yield from _matching(pattern, value, ())


def _matching(pattern: re.Pattern[str], value: Json, path: _Path) -> Iterator[_Path]:
    # The keys of a mapping can hold a value as well.
    texts = [value] if isinstance(value, str) else value if isinstance(value, dict) and not _is_a_record(path) else ()
    if any(map(pattern.search, texts)):
        yield path
    elif isinstance(value, (dict, list)):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _matching(pattern, inner, (*path, key))


def _outside(value: Json, changes: list[_Change]) -> Outside:
    reads = tuple(dict.fromkeys([*reads_in(value), *(read for change in changes for read in change.reads)]))
    if any(change.places is None for change in changes):
        return Outside(plain(value), reads)
    text, position = str(value), 0
    pieces: list[str | Part] = []
    for start, end, part in sorted((place for one in changes for place in one.places or ()), key=lambda one: one[:2]):
        if start < position:
            return Outside(value, reads)
        pieces += [text[position:start], part]
        position = end
    return Outside(value, reads, tuple(piece for piece in [*pieces, text[position:]] if piece != ""))
