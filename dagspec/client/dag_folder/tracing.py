"""Finds the values in a file's DAGs that came from the environment, a Variable or a Connection.

A search for the value itself would miss one that was cut, encoded or computed with. So the file is loaded again, and
each read returns a made-up value, its *mark*. Whatever then differs came from a read. A mark cannot show what
`if STAGE == "prod"` chooses, so the file is also loaded with each string that it compares something with.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from dagspec.client.dag_folder.model import Json, OutsideValue, Read, ReadPart, plain, reads_in
from dagspec.compiler.resolve.python_syntax import parse_module
from dagspec.diagnostics import Mistake, Source

# By the key of each read to replace, the text that it is to return, or None for its mark.
Substitutes = Mapping[str, str | None]
# Loads the file again, and returns its DAGs, or None if it fails.
_Load = Callable[[Substitutes], Json]
_Path = tuple[str | int, ...]

# A value that moves less than this between two loads comes from the clock.
_CLOCK_DRIFT = timedelta(minutes=10)
_SHORTEST_TELLING_PIECE = 4
_MOST_TEXTS_TRIED = 12


class _Dependence(NamedTuple):
    """Says that a value changes with some reads. `places` says where in its text each of them stands, if known."""

    reads: list[Read]
    places: list[tuple[int, int, ReadPart]] | None
    # Set if it changes only when a read gives a text that the file compares with.
    is_a_choice: bool = False


def mark_outside_values(dags: Json, reads: list[Read], source: Source, load: _Load) -> list[Read]:
    """Wraps each value in `dags` that depends on the reads in an `OutsideValue`.

    It returns the reads that cannot be traced, because with another value the file fails or has other tasks.
    """
    if not reads:
        return []
    changes: dict[_Path, list[_Dependence]] = {}
    deciding: list[Read] = []
    compared = _compared_texts(source)
    for text in [None, *compared[:_MOST_TEXTS_TRIED]]:
        for group, changed in _tried([read for read in reads if read not in deciding], text, dags, load):
            if changed is None:
                deciding += group
                changed = {path: _Dependence(group, None) for path in _holding_pieces_of(group[0], dags, source.text)}
            elif text:
                changed = {
                    path: change._replace(is_a_choice=True) for path, change in changed.items() if not change.places
                }
            for path, change in changed.items():
                changes.setdefault(path, []).append(change)
    # A value that the file itself spells out is no secret.
    public = [
        read for read in reads if read.origin == "default" or all(part["value"] in compared for part in read.parts)
    ]
    # The deepest first, so that no path leads through a value that is wrapped already.
    for path in sorted(changes, key=len, reverse=True):
        holder = dags
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = _outside(holder[path[-1]], changes[path], public)
    return deciding


def _tried(
    reads: list[Read], text: str | None, dags: Json, load: _Load
) -> Iterator[tuple[list[Read], dict[_Path, _Dependence] | None]]:
    """Replaces the reads, and yields groups of them with the values that change, or with None if the tasks change.

    A group is halved until it is clear which read causes each change.
    """
    groups = [reads] if reads else []
    while groups:
        group = groups.pop()
        replaced = load({read.key: text for read in group})
        is_alike = replaced is not None and _shape(replaced) == _shape(dags)
        differences = _differences(dags, replaced) if is_alike else ()
        changed = {path: _change(value, other, group, text) for path, value, other in differences}
        if len(group) > 1 and not (is_alike and all(change.places for change in changed.values())):
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        # A compared text may belong to another read, so a failure with it proves nothing.
        elif replaced is not None or not text:
            yield group, changed if is_alike else None


def _compared_texts(source: Source) -> list[str]:
    """Returns the strings that the file compares something with, such as "prod" in `STAGE == "prod"`."""
    try:
        tests = [node for node in ast.walk(parse_module(source)) if isinstance(node, (ast.Compare, ast.MatchValue))]
    except Mistake:
        return []
    # A string inside a call or a subscript, as in `os.environ["STAGE"]`, is a name and not a value.
    sides = [side for test in tests for side in ast.iter_child_nodes(test)]
    values = [value for side in sides for value in getattr(side, "elts", [side]) if isinstance(value, ast.Constant)]
    return list(dict.fromkeys(value.value for value in values if isinstance(value.value, str) and value.value))


def _shape(dags: Json) -> Json:
    """Returns what two loads must share for their values to be compared: the params and the kinds of task."""
    return [
        (
            len(dag["groups"]),
            list(dag.get("settings", {}).get("params", ())),
            [(list(task), task.get("takes")) for task in dag["tasks"]],
        )
        for dag in dags
    ]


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


def _change(value: Json, replaced: Json, reads: list[Read], text: str | None) -> _Dependence:
    """Finds where the parts of the reads stand in a value, by where their marks stand in its replaced form."""
    parts = [
        (part | {"mark": text or part["mark"]}, ReadPart(read, tuple(part["path"])))
        for read in reads
        for part in read.parts
    ]
    for facts, part in parts:
        if (value, replaced, type(value)) == (facts["value"], facts["mark"], type(facts["value"])):
            return _Dependence([part.read], [(0, len(str(value)), part)])
    by_mark = {str(facts["mark"]): (str(facts["value"]), part) for facts, part in parts}
    if not (isinstance(value, str) and isinstance(replaced, str) and by_mark):
        return _Dependence(reads, None)
    restored, places = "", []
    for piece in re.split(f"({'|'.join(map(re.escape, sorted(by_mark, key=len, reverse=True)))})", replaced):
        if piece in by_mark and value.startswith(by_mark[piece][0], len(restored)):
            piece, part = by_mark[piece]
            places.append((len(restored), len(restored) + len(piece), part))
        restored += piece
    if restored != value:
        return _Dependence(reads, None)
    return _Dependence(list(dict.fromkeys(part.read for *_, part in places)), places)


def _holding_pieces_of(read: Read, value: Json, source: str) -> Iterator[_Path]:
    """Yields the paths of the values that contain a read's value, or a word of it that is not in the source."""
    wholes = {str(part["value"]) for part in read.parts if part["value"] not in (None, "")}
    words = {word for whole in wholes for word in re.findall(r"[^\W_]+", whole) if len(word) >= _SHORTEST_TELLING_PIECE}
    if pieces := [piece for piece in wholes | words if piece not in source and read.origin != "default"]:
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


def _outside(value: Json, changes: list[_Dependence], public: Collection[Read]) -> OutsideValue:
    """Wraps one value. The `public` reads are those whose value the file spells out."""
    reads = tuple(dict.fromkeys([*reads_in(value), *(read for change in changes for read in change.reads)]))
    telling = [read for change in changes if not change.is_a_choice for read in change.reads if read not in public]
    secrets = tuple(dict.fromkeys([*reads_in(value, only_secrets=True), *telling]))
    whole = OutsideValue(plain(value), reads, secrets=secrets)
    if any(change.places is None for change in changes):
        return whole
    text, position = str(value), 0
    pieces: list[str | ReadPart] = []
    places = [place for change in changes for place in change.places or ()]
    for start, end, part in sorted(places, key=lambda place: place[:2]):
        if start < position:
            return whole
        pieces += [text[position:start], part]
        position = end
    return replace(whole, pieces=tuple(piece for piece in [*pieces, text[position:]] if piece != ""))
