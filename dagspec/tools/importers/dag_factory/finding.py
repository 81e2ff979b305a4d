"""Finds the YAML files that dag-factory's loader would read, in the order in which it reads them.

It reads `.airflowignore` as that loader does, which differs in details from Airflow and from git.
"""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from dagspec.diagnostics import Mistake, Report, Source, Span, quoted
from dagspec.language.source.folder import YAML_SUFFIXES, DiskFolder, decode

_IGNORE_FILE = ".airflowignore"
_ANY_DEPTH = "**"
# An escaped character, a set in brackets, or the beginning of either that has no end.
_SPECIAL = re.compile(r"\\(?P<escaped>.)|\[(?P<negated>[!^]?)(?P<members>\]?[^]]*)\]|(?P<unfinished>[\\[])")


def folders_down_to(path: Path) -> list[Path]:
    """Returns the folders from Airflow's DAGs folder down to `path`, or to the folder of that file.

    The DAGs folder is taken to be the nearest that is named `dags` or is a repository's top. If there is none,
    nothing above counts. Links are not resolved: to the loader, a file is where the link to it stands.
    """
    folder = path if path.is_dir() else path.parent
    absolute = Path(os.path.abspath(folder))  # noqa: PTH100 - `resolve` would follow links
    folders = []
    for depth, above in enumerate((absolute, *absolute.parents)):
        folders.append(Path(os.path.normpath(folder.joinpath(*[".."] * depth))) if depth else folder)
        if above.name == "dags" or os.path.lexists(above / ".git"):
            return folders[::-1]
    return [folder]


def yaml_files(path: Path, syntax: str, report: Report) -> list[Path]:
    """Returns the files under a folder, or the one file that is named, which no `.airflowignore` can hide.

    It raises a Mistake for an `.airflowignore` that cannot be read, as nobody can then tell which DAGs are retired.
    """
    if not path.is_dir():
        return [path]
    files: list[Path] = []
    hidden: dict[Span, list[str]] = {}
    seen: set[str] = set()
    pending = [(path, *_from_above(path, syntax, report))]
    while pending:
        folder, prefix, inherited = pending.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        rules = inherited + _read_rules(folder, prefix, syntax, report)
        below = []
        for entry in _entries(folder, report):
            is_folder = os.path.isdir(entry)  # noqa: PTH112 - `is_dir` raises where it may not look
            name = prefix + entry.name + ("/" if is_folder else "")
            if rule := _hiding_rule(rules, name):
                if _holds_yaml(entry):
                    hidden.setdefault(rule.span, []).append(name)
            elif is_folder:
                below.append((entry, name, rules))
            elif entry.name.endswith(YAML_SUFFIXES):
                files.append(entry)
        pending += reversed(below)
    for span, names in hidden.items():
        _report_hidden(span, names, report)
    return files


def _from_above(path: Path, syntax: str, report: Report) -> tuple[str, list[_IgnoreRule]]:
    """Returns a folder's path from the DAGs folder, and the ignore rules of the folders above it."""
    folders = folders_down_to(path)
    names = Path(os.path.abspath(path)).parts  # noqa: PTH100 - `resolve` would follow links
    prefix, rules = "", []
    for above, name in zip(folders[:-1], names[len(names) - len(folders) + 1 :], strict=True):
        rules += _read_rules(above, prefix, syntax, report)
        prefix += f"{name}/"
        if _hiding_rule(rules, prefix):
            # Only a loader that is pointed at this very folder gets here, and it reads no file above.
            return "", []
    return prefix, rules


def _entries(folder: Path, report: Report) -> list[Path]:
    try:
        return sorted(folder.iterdir(), key=lambda entry: entry.name)
    except OSError as error:
        report.add(Span(Source(folder.as_posix())), "unreadable-file", f"cannot read this folder: {error.strerror}")
        return []


def _holds_yaml(path: Path) -> bool:
    inside = (name for _, _, names in os.walk(path) for name in names)
    return path.name.endswith(YAML_SUFFIXES) or any(name.endswith(YAML_SUFFIXES) for name in inside)


def _report_hidden(span: Span, names: list[str], report: Report) -> None:
    """Says what a line hides, since a loader that names its files one by one would still run them."""
    what = quoted(names[0]) + (f" and {len(names) - 1:,} more" if names[1:] else "")
    message = f"this line hides {what} from dag-factory's search, and so from the import"
    report.add(span, "not-carried-over", message, "to import a hidden file all the same, name it as PATH")


class _IgnoreRule(NamedTuple):
    """One line of an `.airflowignore`.

    `matches` takes a path from the top of the search, in which a folder ends with a slash. `hides` is false for a
    line with `!`, which brings back what an earlier line hid.
    """

    span: Span
    matches: Callable[[str], object]
    hides: bool = True


def _hiding_rule(rules: Sequence[_IgnoreRule], path: str) -> _IgnoreRule | None:
    """Returns the rule that hides a path, if one does. The last rule that matches decides."""
    last = next((rule for rule in reversed(rules) if rule.matches(path)), None)
    return last if last and last.hides else None


def _read_rules(folder: Path, prefix: str, syntax: str, report: Report) -> list[_IgnoreRule]:
    """Returns the rules of a folder's own file. `prefix` is the folder's path from the top of the search."""
    if not os.path.lexists(folder / _IGNORE_FILE) or (folder / _IGNORE_FILE).is_dir():
        return []
    disk = DiskFolder(folder, report)
    content = disk.read_bytes(_IGNORE_FILE)
    source = decode(content, disk.shown(_IGNORE_FILE))
    rules = []
    for number, line in enumerate(source.text.split("\n"), 1):
        if not (pattern := line.partition("#")[0].strip()):
            continue
        span = Span(source, number, line.index(pattern) + 1, len(pattern))
        if number == 1 and content.startswith(codecs.BOM_UTF8):
            message = "this line does not work as written: dag-factory takes the file's byte order mark for part of it"
            report.add(span, "not-carried-over", message, "to make it count, save the file as UTF-8 without a BOM")
            pattern = codecs.BOM_UTF8.decode() + line.partition("#")[0].rstrip()
        if rule := _regexp(pattern, span, report) if syntax == "regexp" else _glob(pattern, prefix, span):
            rules.append(rule)
    return rules


def _regexp(pattern: str, span: Span, report: Report) -> _IgnoreRule | None:
    try:
        return _IgnoreRule(span, re.compile(pattern).search)
    except (re.error, OverflowError, RecursionError):
        message = f"{quoted(pattern)} is no regular expression, so it hides nothing, as in dag-factory"
        advice = "if your Airflow reads globs, set AIRFLOW__CORE__DAG_IGNORE_FILE_SYNTAX=glob"
        report.add(span, "not-carried-over", message, advice)
        return None


def _glob(pattern: str, prefix: str, span: Span) -> _IgnoreRule | None:
    body = pattern.removeprefix("!")
    written = body.removeprefix("/").removesuffix("/").split("/")
    unfinished = [match["unfinished"] for name in written for match in _SPECIAL.finditer(name) if match["unfinished"]]
    if "[" in unfinished or body == "/":
        return None
    if unfinished or not body:
        message = f"{quoted(pattern)} is no valid glob, and dag-factory's loader fails on it"
        raise Mistake(span, "import-failed", message, "correct the line or remove it")
    names = [_SPECIAL.sub(_for_fnmatch, name) for name in written]
    if "/" not in body.removesuffix("/"):
        names.insert(0, _ANY_DEPTH)
    if body.endswith("/"):
        names += ["*", _ANY_DEPTH] if set(names) == {_ANY_DEPTH} else [_ANY_DEPTH]
    return _IgnoreRule(
        span, lambda path: _begins_with(path.removeprefix(prefix).split("/"), names), hides=body == pattern
    )


def _for_fnmatch(match: re.Match[str]) -> str:
    """Respells an escape or a set, since `fnmatch` knows neither a backslash nor `[^`."""
    if character := match["escaped"]:
        return f"[{character}]" if character in "*?[" else character
    return f"[{'!' if match['negated'] else ''}{match['members']}]"


def _begins_with(parts: Sequence[str], names: Sequence[str]) -> bool:
    """Tells whether a glob's names match the first parts of a path. A folder's last part is empty."""
    if not names or not parts:
        return not names
    if names[0] == _ANY_DEPTH:
        return any(_begins_with(parts[skipped:], names[1:]) for skipped in range(len(parts)))
    return bool(parts[0]) and fnmatchcase(parts[0], names[0]) and _begins_with(parts[1:], names[1:])
