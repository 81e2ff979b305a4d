"""Gives a glob one meaning for files and for the keys in a bucket.

A wildcard stays within one name, and `**` stands for any folders. As in a shell, both
leave out hidden names, such as that of an upload in progress.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

WILDCARD = re.compile(r"[*?\[]")


def file_exists(pattern: str) -> bool:
    """Tells whether a file or a folder matches.

    `glob` itself would take a folder that it cannot read for an empty one.
    """
    path = Path(pattern).expanduser().absolute()
    return _exists_below(Path(path.anchor), path.parts[1:])


def _exists_below(base: Path, parts: Sequence[str]) -> bool:
    try:
        if not parts:
            base.stat()
            return True
        part, rest = parts[0], parts[1:]
        if part != "**" and _exists_below(base / part, rest):
            return True
        entries = list(base.iterdir()) if WILDCARD.search(part) else []
    except (FileNotFoundError, NotADirectoryError):
        return False
    matching = [entry for entry in entries if _name_matches(entry.name, part)]
    if part != "**":
        return any(_exists_below(entry, rest) for entry in matching)
    if _exists_below(base, rest or ["*"]):
        return True
    return any(
        _exists_below(match, parts) for match in matching if not match.is_symlink()
    )


def key_matches(key: str, pattern: str) -> bool:
    """Tells whether an object, or a folder that it lies in, matches.

    A key that ends in `/` marks an empty folder.
    """
    return _begins_with(key.rstrip("/").split("/"), pattern.rstrip("/").split("/"))


def _begins_with(names: Sequence[str], parts: Sequence[str]) -> bool:
    if not (parts and names):
        return not parts
    name, part, rest = names[0], parts[0], parts[1:]
    if part != "**":
        is_same = name == part or _name_matches(name, part)
        return is_same and _begins_with(names[1:], rest)
    if _begins_with(names, rest or ["*"]):
        return True
    return _name_matches(name, part) and _begins_with(names[1:], parts)


def _name_matches(name: str, part: str) -> bool:
    is_hidden = name.startswith(".") and not part.startswith(".")
    return not is_hidden and fnmatchcase(name, part)
