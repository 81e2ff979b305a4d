"""Keeps the results of a build's steps, as plain data, for the next build of the same project."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dagspec.diagnostics import Diagnostic, Edit, Member, Note, Source, Span, TeamRule
from dagspec.language.source.folder import Folder, Input
from dagspec.support.caches import cache_folder, digest
from dagspec.support.layouts import LAYOUTS

_PACKAGE = Path(__file__).parents[2]
MOST_BYTES = 256 * 1024 * 1024
# What a build's result depends on, apart from dagspec and Python.
_LIBRARIES = ("yaml", "pydantic", "jinja2", "croniter", "tzdata", "jsonschema")


class Cache:
    """Holds records by their keys. A record is JSON, and its key stands for all that it was made from.

    It keeps only the records that the last build used, so it is never larger than its project.
    """

    def __init__(self, records: dict[str, Any] | None = None) -> None:
        self._earlier = records or {}
        self.used: dict[str, Any] = {}
        self.news: dict[str, Any] = {}

    def get(self, key: str) -> Any:
        """Returns the record, or None."""
        if key in self._earlier:
            self.used.setdefault(key, self._earlier[key])
        return self.used.get(key)

    def put(self, key: str, record: Any) -> None:
        self.used[key] = self.news[key] = record

    def offer(self, records: dict[str, Any]) -> None:
        """Takes in the records that another process has made."""
        self.used |= records

    @property
    def has_changed(self) -> bool:
        return any(record is not self._earlier.get(key) for key, record in self.used.items())


def states_of(inputs: Iterable[Input], folder: Folder) -> list[list[str]]:
    """Returns what a record has to hold to tell later whether these inputs are still the same."""
    return [[kind, name, folder.state_of(kind, name)] for kind, name in sorted(inputs)]


def are_current(states: Iterable[list[str]], folder: Folder) -> bool:
    return all(folder.state_of(kind, name) == state for kind, name, state in states)


def has_only_warnings(diagnostics: Iterable[Diagnostic]) -> bool:
    return all(diagnostic.severity == "warning" for diagnostic in diagnostics)


def as_records(warnings: Iterable[Diagnostic], folder: Folder) -> list[Any]:
    """Returns warnings as JSON. Work that found an error is never kept, so its messages may depend on anything."""

    def place(span: Span) -> list[Any]:
        return [folder.name_of(span.source) if span.source.text else None, span.source.path, *span[1:]]

    return [
        {
            "words": [warning.code, warning.message, warning.help],
            "place": place(warning.span),
            "notes": [[place(note.span), note.message] for note in warning.notes],
            "fix": [[place(edit.span), edit.text] for edit in warning.fix],
            "guesses": [[place(edit.span), edit.text] for edit in warning.guesses],
            "rule": warning.rule,
            "member": member and [member.name, place(member.span), place(member.loop), member.among],
        }
        for warning in warnings
        for member in [warning.span.source.member]
    ]


def from_records(records: Iterable[Any], folder: Folder) -> Iterator[Diagnostic]:
    def span(place: list[Any], member: Member | None = None) -> Span:
        name, path, *position = place
        return Span(Source(path, folder.read(name).text if name else "", member=member), *position)

    for record in records:
        member = None
        if record["member"]:
            name, place, loop, among = record["member"]
            member = Member(name, span(place), span(loop), among)
        code, message, advice = record["words"]
        notes = tuple(Note(span(place), text) for place, text in record["notes"])
        fix, guesses = (tuple(Edit(span(place), text) for place, text in record[key]) for key in ("fix", "guesses"))
        rule = record["rule"] and TeamRule(*record["rule"])
        yield Diagnostic(span(record["place"], member), code, message, advice, notes, fix, guesses, rule)


def cache_file(specs: Path, *variant: object) -> Path | None:
    """Returns where the cache of a project is kept, or None if that would be inside its checkout.

    There a pull request could bring a forged cache, and with it any DAG file.
    """
    try:
        folder, specs, home = (cache_folder() / "builds").resolve(), specs.resolve(), Path.home().resolve()
    except (OSError, RuntimeError):
        return None
    checkout = next((parent for parent in (specs, *specs.parents) if os.path.lexists(parent / ".git")), None)
    checkout = checkout or (specs if home.is_relative_to(specs.parent) else specs.parent)
    return None if folder.is_relative_to(checkout) else folder / digest(str(specs), *variant)


def load_records(file: Path) -> dict[str, Any]:
    """Returns the records in a cache file. One that is missing, damaged or of another dagspec has none."""
    try:
        checksum, _, payload = file.read_bytes().partition(b"\n")
        os.utime(file)
    except OSError:
        return {}
    records: dict[str, Any] = json.loads(payload) if checksum == _checksum(payload) else {}
    return records


def save_records(records: dict[str, Any], file: Path) -> None:
    """Replaces the cache file, and deletes the files that were used longest ago if the folder is too large."""
    payload = json.dumps(records, separators=(",", ":")).encode()
    temporary = file.with_name(f"{file.name}.{os.getpid()}")
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            temporary.write_bytes(_checksum(payload) + b"\n" + payload)
            temporary.replace(file)
        finally:
            temporary.unlink(missing_ok=True)
        total = 0
        for entry in sorted(os.scandir(file.parent), key=lambda entry: -entry.stat().st_mtime_ns):
            total += entry.stat().st_size
            if total > MOST_BYTES:
                Path(entry.path).unlink()


def _checksum(payload: bytes) -> bytes:
    return sha256(_installation().encode() + payload).hexdigest().encode()


@cache
def _installation() -> str:
    """Returns a text that changes with dagspec's own files. Its version would not, when it is installed from git."""
    files = [spec.origin for name in _LIBRARIES if (spec := find_spec(name)) and spec.origin]
    for root in (_PACKAGE, LAYOUTS):
        for folder, inner_folders, names in os.walk(root):
            inner_folders[:] = sorted(name for name in inner_folders if name != "__pycache__")
            files += (f"{folder}/{name}" for name in sorted(names))
    states = ((file, os.stat(file)) for file in files)  # noqa: PTH116 - Path would double the time
    return digest(sys.version, [(file, state.st_size, state.st_mtime_ns) for file, state in states])
