"""Brings the output folder up to date, or checks that it is."""

from __future__ import annotations

import fcntl
import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from dagspec.compiler.emit.files import COPIED_LIST
from dagspec.compiler.output.survey import TEMPORARY_PREFIX, Changes, survey, unified_diff
from dagspec.diagnostics import Report, Source, Span
from dagspec.language.values import USER_CODE

_MOST_DIFF_LINES = 60


def write_output(folder: Path, files: Mapping[str, bytes], report: Report) -> Changes | None:
    """Brings the folder up to date and returns what changed, or reports why it cannot and returns None.

    Every new file is written under a temporary name before any is moved into place, so a full disk changes nothing.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            _remove_temporaries(folder)
            changes = survey(folder, files)
            _report_foreign(folder, changes, report)
            if changes.foreign:
                return None
            with _uninterrupted():
                try:
                    _apply(folder, files, changes)
                finally:
                    _remove_temporaries(folder)
            return changes
    except OSError as error:
        _report_failure(folder, "write", error, report)
        return None


def compare_output(folder: Path, files: Mapping[str, bytes], report: Report) -> None:
    """Reports each file in which the folder differs from the build, and writes nothing."""
    try:
        changes = survey(folder, files)
    except OSError as error:
        _report_failure(folder, "read", error, report)
        return
    _report_foreign(folder, changes, report)
    advice = "run 'dagspec build' and commit the result"
    for name, present in changes.changed.items():
        lines = unified_diff(name, present, files[name]).split("\n") if present is not None else []
        if len(lines) > _MOST_DIFF_LINES:
            lines[_MOST_DIFF_LINES:] = ["..."]
        message = "this file is missing" if present is None else "this file is not what the specs give"
        report.add(_span(folder / name), "stale-output", message, "\n".join([advice, *lines]))
    for name in changes.stale:
        report.add(_span(folder / name), "stale-output", "no spec gives this file any more", advice)


def _apply(folder: Path, files: Mapping[str, bytes], changes: Changes) -> None:
    """Writes the changed files, and then removes the stale ones."""
    to_write = {name: files[name] for name in changes.changed}
    stale_copies = [name.removeprefix(f"{USER_CODE}/") for name in changes.stale if name in changes.copied]
    if stale_copies and COPIED_LIST in files:
        # The list names the stale copies until they are gone, so that after a killed build they still count as ours.
        to_write[COPIED_LIST] = files[COPIED_LIST] + b"".join(os.fsencode(name) + b"\n" for name in stale_copies)
    _replace(folder, to_write)
    # On a disk that ignores case, a file renamed only by case is the new file itself.
    by_folded_name = {name.casefold(): name for name in files}
    stale = [name for name in changes.stale if not _is_same_file(folder, name, by_folded_name.get(name.casefold()))]
    _remove(folder, sorted(stale, key=lambda name: ("/" in name, name == COPIED_LIST)))
    if stale_copies and COPIED_LIST in files:
        _replace(folder, {COPIED_LIST: files[COPIED_LIST]})


def _replace(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Writes all the files under temporary names, and then moves each into place."""
    # Support files go first, so that no DAG file is newer than what it imports.
    names = sorted(contents, key=lambda name: (name != COPIED_LIST, "/" not in name))
    temporaries = [folder / f"{TEMPORARY_PREFIX}{number}" for number in range(len(names))]
    for name, temporary in zip(names, temporaries, strict=True):
        temporary.write_bytes(contents[name])
    for name, temporary in zip(names, temporaries, strict=True):
        if "/" in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        temporary.replace(folder / name)


def _is_same_file(folder: Path, name: str, other_name: str | None) -> bool:
    return other_name is not None and (folder / name).exists() and (folder / name).samefile(folder / other_name)


def _remove(folder: Path, names: list[str]) -> None:
    """Removes the files, and each folder that is then empty or holds only a `__pycache__`."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for parent in list(Path(name).parents)[:-1]:
            with suppress(OSError):
                if [entry.name for entry in (folder / parent).iterdir()] == ["__pycache__"]:
                    shutil.rmtree(folder / parent / "__pycache__")
                (folder / parent).rmdir()


def _remove_temporaries(folder: Path) -> None:
    for name in os.listdir(folder):  # noqa: PTH208
        if name.startswith(TEMPORARY_PREFIX):
            (folder / name).unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps other builds out of the folder. Locking the folder itself leaves no file, and ends with the process."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C and a request to end back until the block is over, so that old and new files are not left mixed."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _report_foreign(folder: Path, changes: Changes, report: Report) -> None:
    for name in changes.foreign:
        message = "dagspec did not write this file, so it will not replace it"
        advice = "move the file away, or give the workflow another 'id'"
        report.add(_span(folder / name), "foreign-file", message, advice)


def _report_failure(folder: Path, verb: str, error: OSError, report: Report) -> None:
    report.add(_span(folder), "write-failed", f"cannot {verb} the output folder: {error.strerror or error}")


def _span(path: Path) -> Span:
    return Span(Source(path.as_posix()))
