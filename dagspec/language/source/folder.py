"""Gives access to the specs folder, on disk or in memory. A build reads from nowhere else."""

from __future__ import annotations

import os
import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from dagspec.diagnostics import Mistake, Report, Source, Span, quoted, suggest
from dagspec.support import limits
from dagspec.support.caches import digest

YAML_SUFFIXES = (".yaml", ".yml")
# Editors and tools leave these beside real files.
_LITTER_STARTS = (".", "#", "~")
_LITTER_ENDS = ("~", ".bak", ".orig", ".swp", ".pyc", "__pycache__")
_NO_EDITS: Mapping[str, bytes | None] = {}

# What a piece of work can depend on: a file's content, whether a path is there, or the list of all files.
InputKind = Literal["content", "path", "listing"]
Input = tuple[InputKind, str]


def is_yaml(name: str) -> bool:
    return name.lower().endswith(YAML_SUFFIXES)


class Folder(ABC):
    """Gives access to a project's files. Each is named by its path inside the folder, with forward slashes.

    It reads each file once, and can record what a piece of work has read, so that a cache knows when that is stale.
    `edits` are laid over the files: the text that an editor has not saved yet, or None for a file that is gone.
    """

    def __init__(self, shown_as: str, edits: Mapping[str, bytes | None]) -> None:
        self._shown_as = shown_as
        self._edits = dict(edits)
        self._contents: dict[str, bytes] = {}
        self._sources: dict[str, Source] = {}
        self._inputs: set[Input] = set()
        self._states: dict[tuple[str, str], str] = {}

    @cached_property
    def files(self) -> list[str]:
        """Lists every file but hidden ones and editors' litter, in an order that is the same on any machine."""
        if not self._edits:
            return list(self._stored_files())
        added = (name for name in self._edits if not any(map(_is_litter, name.split("/"))))
        names = (name for name in {*self._stored_files(), *added} if self._edits.get(name, b"") is not None)
        return sorted(names, key=lambda name: name.split("/"))

    @contextmanager
    def recording(self) -> Iterator[set[Input]]:
        """Gathers the inputs that are used inside the block."""
        outer, self._inputs = self._inputs, set()
        try:
            yield self._inputs
        finally:
            self._inputs = outer

    def use(self, kind: InputKind, name: str = "") -> None:
        """Records an input. The methods that read do so themselves."""
        self._inputs.add((kind, name))

    def state_of(self, kind: str, name: str) -> str:
        """Returns a text that changes whenever this input does."""
        if (kind, name) not in self._states:
            self._states[kind, name] = self._read_state(kind, name)
        return self._states[kind, name]

    def _read_state(self, kind: str, name: str) -> str:
        if kind == "path":
            return str(self._is_inside(name) and ("there" if self._exists(name) else "absent"))
        if kind == "listing":
            return digest(self.files)
        try:
            return sha256(self._content(name)).hexdigest()
        except Mistake:
            return "unreadable"

    def read_bytes(self, name: str, named_at: Span | None = None) -> bytes:
        """Returns a file's content. A mistake points at `named_at` if a spec names the file."""
        self.use("content", name)
        return self._content(name, named_at)

    def _content(self, name: str, named_at: Span | None = None) -> bytes:
        if name not in self._contents:
            content = self._edits[name] if name in self._edits else self._stored_bytes(name, named_at)
            if content is None:
                raise Mistake(named_at or self.span(name), "unknown-file", f"there is no file {quoted(name)}")
            self._refuse_if_too_large(name, len(content), named_at)
            self._contents[name] = content
        return self._contents[name]

    def _exists(self, name: str) -> bool:
        return self._edits[name] is not None if name in self._edits else self._is_stored(name)

    @abstractmethod
    def _stored_files(self) -> Iterator[str]: ...

    @abstractmethod
    def _stored_bytes(self, name: str, named_at: Span | None) -> bytes: ...

    @abstractmethod
    def _is_inside(self, name: str) -> bool: ...

    @abstractmethod
    def _is_stored(self, name: str) -> bool: ...

    @abstractmethod
    def _names_beside(self, name: str) -> list[str]: ...

    def shown(self, name: str) -> str:
        """Returns the path that messages show for a file, or for the folder itself if the name is empty."""
        if not name:
            return self._shown_as
        return name if self._shown_as == "." else f"{self._shown_as}/{name}"

    def name_of(self, source: Source) -> str:
        """Returns a source's path inside the folder, which undoes `shown`."""
        return source.path if self._shown_as == "." else source.path.removeprefix(self._shown_as + "/")

    def span(self, name: str = "") -> Span:
        """Returns a span for a message about a whole file, or about the folder if the name is empty."""
        return Span(Source(self.shown(name)))

    def read(self, name: str, named_at: Span | None = None) -> Source:
        """Returns a file as text, and reads it only once."""
        self.use("content", name)
        if name not in self._sources:
            self._sources[name] = decode(self.read_bytes(name, named_at), self.shown(name))
        return self._sources[name]

    def name_beside(self, written: str, named_at: Span) -> str:
        """Returns the name for a path that a spec gives relative to itself. It is a mistake if that leads outside."""
        folder = posixpath.dirname(self.name_of(named_at.source))
        name = posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))
        if "\0" not in name:
            self.use("path", name)
        if "\0" not in name and (posixpath.isabs(name) or not self._is_inside(name)):
            raise _outside(named_at, written)
        return name

    def has_beside(self, written: str, named_at: Span) -> bool:
        """Tells whether the project has a file at a path that a spec gives relative to itself."""
        try:
            return self._exists(self.name_beside(written, named_at))
        except Mistake:
            return False

    def read_beside(self, written: str, named_at: Span) -> Source:
        """Reads the file that a spec names by a path relative to itself."""
        name = self.name_beside(written, named_at)
        if not self._exists(name):
            otherwise = "the path is relative to the file that it is written in"
            advice = suggest(posixpath.basename(name), self._names_beside(name), otherwise)
            raise Mistake(named_at, "unknown-file", f"there is no file {quoted(written)}", advice)
        return self.read(name, named_at)

    def _refuse_if_too_large(self, name: str, size: int, named_at: Span | None) -> None:
        if size > limits.FILE_BYTES:
            message = f"{quoted(name)} is larger than {limits.FILE_BYTES:,} bytes"
            raise Mistake(named_at or self.span(name), "limit", message)


class DiskFolder(Folder):
    """Reads a real folder. What cannot be listed, and links that lead out of it, go into the report."""

    def __init__(self, root: Path, report: Report, edits: Mapping[str, bytes | None] = _NO_EDITS) -> None:
        super().__init__(root.as_posix(), edits)
        self._root = root
        self._real_root = os.path.realpath(root)
        self._report = report

    def _stored_files(self, under: str = "") -> Iterator[str]:
        try:
            with os.scandir(self._root / under) as scan:
                entries = sorted(scan, key=lambda entry: os.fsencode(entry.name))
        except OSError as error:
            self._report.record(_unreadable(self.span(under), under, error))
            return
        for entry in entries:
            name = f"{under}/{entry.name}" if under else entry.name
            if _is_litter(entry.name):
                continue
            if entry.is_symlink() and not self._is_inside(name):
                self._report.record(_outside(self.span(name), name))
            elif entry.is_dir(follow_symlinks=False) and name.count("/") < limits.NESTING:
                yield from self._stored_files(name)
            elif not os.path.isdir(entry.path):  # noqa: PTH112 - a linked folder is read under its real name
                yield name

    def _stored_bytes(self, name: str, named_at: Span | None) -> bytes:
        path = self._root / name
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise Mistake(named_at or self.span(name), "unreadable-file", f"{quoted(name)} is not a regular file")
            self._refuse_if_too_large(name, status.st_size, named_at)
            return path.read_bytes()
        except OSError as error:
            raise _unreadable(named_at or self.span(name), name, error) from None

    def _is_inside(self, name: str) -> bool:
        return Path(os.path.realpath(self._root / name)).is_relative_to(self._real_root)

    def _is_stored(self, name: str) -> bool:
        return os.path.lexists(self._root / name)

    def _names_beside(self, name: str) -> list[str]:
        folder = (self._root / name).parent
        return sorted(path.name for path in folder.glob("*")) if os.path.lexists(folder) else []


class MemoryFolder(Folder):
    """Serves files that a program hands over, as text or bytes by path. Messages show those paths."""

    def __init__(self, contents: Mapping[str, str | bytes], edits: Mapping[str, bytes | None] = _NO_EDITS) -> None:
        super().__init__(".", edits)
        self._stored = {name_inside(name): as_bytes(text) for name, text in contents.items()}

    def _stored_files(self) -> Iterator[str]:
        paths = sorted(name.split("/") for name in self._stored)
        return ("/".join(parts) for parts in paths if not any(map(_is_litter, parts)))

    def _stored_bytes(self, name: str, named_at: Span | None) -> bytes:
        if name not in self._stored:
            raise Mistake(named_at or self.span(name), "unknown-file", f"there is no file {quoted(name)}")
        return self._stored[name]

    def _is_inside(self, name: str) -> bool:
        return name.partition("/")[0] != ".."

    def _is_stored(self, name: str) -> bool:
        return name in self._stored

    def _names_beside(self, name: str) -> list[str]:
        folder = posixpath.dirname(name)
        return sorted(posixpath.basename(path) for path in self._stored if posixpath.dirname(path) == folder)


def name_inside(path: str) -> str:
    """Returns the name of a file that a program gives by its path in the specs folder."""
    name = posixpath.normpath(path)
    if posixpath.isabs(name) or name.partition("/")[0] == "..":
        raise ValueError(f"a file's path must lie inside the specs folder, and {name!r} does not")
    return name


def as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="surrogatepass") if isinstance(content, str) else content


def _is_litter(name: str) -> bool:
    return name.startswith(_LITTER_STARTS) or name.endswith(_LITTER_ENDS)


def _unreadable(span: Span, name: str, error: OSError) -> Mistake:
    return Mistake(span, "unreadable-file", f"cannot read {quoted(name or '.')}: {error.strerror}")


def decode(content: bytes, path: str) -> Source:
    """Decodes a file as UTF-8, drops its BOM, and turns every line end into a newline."""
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
