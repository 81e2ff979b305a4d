"""The specs folder: the only place from which a build reads."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from dagspec.diagnostics import Mistake, Report, Source, Span, quoted, suggest
from dagspec.support import limits

YAML_SUFFIXES = (".yaml", ".yml")
# Editors and tools leave these beside real files.
_LITTER_STARTS = (".", "#", "~")
_LITTER_ENDS = ("~", ".bak", ".orig", ".swp", ".pyc", "__pycache__")


class Folder:
    """Files are named by their path inside the folder, with forward slashes."""

    def __init__(self, root: Path, report: Report, shown_as: str | None = None) -> None:
        self.root = root
        self._report = report
        self._real_root = os.path.realpath(root)
        self._shown = shown_as or root.as_posix()
        self._sources: dict[str, Source] = {}

    def shown(self, name: str) -> str:
        if not name:
            return self._shown
        return name if self._shown == "." else f"{self._shown}/{name}"

    def name_of(self, source: Source) -> str:
        return source.path if self._shown == "." else source.path.removeprefix(self._shown + "/")

    def span(self, name: str = "") -> Span:
        return Span(Source(self.shown(name)))

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._real_root)

    def files(self, under: str = "") -> Iterator[str]:
        """Every file but hidden ones and editors' litter, in an order that does not depend on the disk."""
        try:
            with os.scandir(self.root / under) as scan:
                entries = sorted(scan, key=lambda entry: os.fsencode(entry.name))
        except OSError as error:
            self._report.record(self._unreadable(self.span(under), under, error))
            return
        for entry in entries:
            name = f"{under}/{entry.name}" if under else entry.name
            if entry.name.startswith(_LITTER_STARTS) or entry.name.endswith(_LITTER_ENDS):
                continue
            if entry.is_symlink() and not self.holds(self.root / name):
                self._report.record(_outside(self.span(name), name))
            elif entry.is_dir(follow_symlinks=False) and name.count("/") < limits.NESTING:
                yield from self.files(name)
            elif not os.path.isdir(entry.path):  # noqa: PTH112 - a linked folder is read under its real name
                yield name

    def read_bytes(self, name: str, named_at: Span | None = None) -> bytes:
        path = self.root / name
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise Mistake(named_at or self.span(name), "unreadable-file", f"{quoted(name)} is not a regular file")
            if status.st_size > limits.FILE_BYTES:
                message = f"{quoted(name)} is larger than {limits.FILE_BYTES:,} bytes"
                raise Mistake(named_at or self.span(name), "limit", message)
            return path.read_bytes()
        except OSError as error:
            raise self._unreadable(named_at or self.span(name), name, error) from None

    def read(self, name: str, named_at: Span | None = None) -> Source:
        if name not in self._sources:
            self._sources[name] = decode(self.read_bytes(name, named_at), self.shown(name))
        return self._sources[name]

    def read_beside(self, written: str, named_at: Span) -> Source:
        """The file that a spec names by a path relative to itself."""
        name = os.path.normpath(PurePosixPath(self.name_of(named_at.source)).parent / written.replace("\\", "/"))
        path = self.root / name
        if "\0" not in name and (PurePosixPath(name).is_absolute() or not self.holds(path)):
            raise _outside(named_at, written)
        if not os.path.lexists(path):
            beside = sorted(other.name for other in path.parent.glob("*")) if os.path.lexists(path.parent) else []
            advice = suggest(path.name, beside, "the path is relative to the file that it is written in")
            raise Mistake(named_at, "unknown-file", f"there is no file {quoted(written)}", advice)
        return self.read(Path(name).as_posix(), named_at)

    @staticmethod
    def _unreadable(span: Span, name: str, error: OSError) -> Mistake:
        return Mistake(span, "unreadable-file", f"cannot read {quoted(name or '.')}: {error.strerror}")


def decode(content: bytes, path: str) -> Source:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        span = Span(Source(path), content.count(b"\n", 0, error.start) + 1)
        message = f"the file is not UTF-8: byte 0x{error.object[error.start]:02x} is not valid in that encoding"
        raise Mistake(span, "encoding", message, "save the file with the encoding UTF-8") from None
    if "\0" in text:
        message = "the file is not UTF-8 text: it holds NUL bytes, as UTF-16 does"
        raise Mistake(Span(Source(path)), "encoding", message, "save the file with the encoding UTF-8")
    return Source(path, text.replace("\r\n", "\n").replace("\r", "\n"))


def _outside(span: Span, name: str) -> Mistake:
    advice = "a build reads only what lies under the specs folder; move the file there"
    return Mistake(span, "outside-project", f"{quoted(name)} leads out of the specs folder", advice)
