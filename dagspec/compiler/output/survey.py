"""What an output folder holds, and what a build would change in it."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from dagspec.compiler.emit.files import COPIED_LIST, signature
from dagspec.language.values import RUNTIME, USER_CODE

TEMPORARY_PREFIX = ".dagspec-writing-"


@dataclass(frozen=True)
class Changes:
    """`changed` maps a path to its present bytes, or to None if it is new."""

    changed: dict[str, bytes | None]
    stale: list[str]
    foreign: list[str]
    copied: set[str]

    def __bool__(self) -> bool:
        return bool(self.changed or self.stale or self.foreign)


def survey(folder: Path, files: Mapping[str, bytes]) -> Changes:
    copied = _copied_before(folder)
    changed: dict[str, bytes | None] = {}
    foreign = []
    for name, wanted in files.items():
        try:
            present = (folder / name).read_bytes()
        except FileNotFoundError:
            changed[name] = None
        except (IsADirectoryError, NotADirectoryError):
            foreign.append(name)
        else:
            # A checkout with CRLF line ends holds the same files.
            if present != wanted and present.replace(b"\r\n", b"\n") != wanted:
                if name in copied or _is_signed(name, present):
                    changed[name] = present
                else:
                    foreign.append(name)
    others = [name for name in _candidates(folder) if name not in files]
    stale = {name for name in others if _is_signed(name, _head(folder / name))}
    stale |= {name for name in copied if name not in files and (folder / name).is_file()}
    return Changes(changed, sorted(stale), foreign, copied)


def unified_diff(name: str, present: bytes | None, wanted: bytes) -> str:
    before, after = (content.decode(errors="replace").splitlines() for content in (present or b"", wanted))
    return "\n".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm="", n=2))


def _is_signed(name: str, content: bytes) -> bool:
    return content.removeprefix(b"\xef\xbb\xbf").startswith(signature(name))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def _candidates(folder: Path) -> Iterator[str]:
    for prefix in ("", f"{RUNTIME}/", f"{USER_CODE}/"):
        if (folder / prefix).is_dir():
            with os.scandir(folder / prefix) as entries:
                names = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
            yield from (prefix + name for name in names if prefix or name.endswith(".py"))


def _copied_before(folder: Path) -> set[str]:
    listed = folder / COPIED_LIST
    lines = listed.read_text("utf-8", "surrogateescape").split("\n")[1:] if listed.is_file() else []
    # The list may come from a pull request, so it gets no say outside its own folder.
    inside = (folder / USER_CODE).resolve()
    paths = [line for line in lines if line and "\0" not in line and ".." not in PurePosixPath(line).parts]
    return {f"{USER_CODE}/{path}" for path in paths if (inside / path).resolve() == inside / path.lstrip("/")}
