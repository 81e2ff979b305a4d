"""Works out what each file holds once all its fixes are applied. It writes nothing."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from dagspec.compiler import Compilation, Workspace
from dagspec.diagnostics import Edit

# One fix can uncover the next, as when a file can be read only once a value in it has its quotes.
_MOST_ROUNDS = 100
# Airflow 3 comes with this provider. On Airflow 2 it is optional, so naming it is no error, but it may be missing.
_STANDARD_PROVIDER = b"airflow.providers.standard."
# The ends of lines as `Source` counts them.
_LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


class FixedFile(NamedTuple):
    before: bytes
    after: bytes
    fix_count: int

    @property
    def adds_provider(self) -> bool:
        return _STANDARD_PROVIDER in self.after and _STANDARD_PROVIDER not in self.before


class FixPlan(NamedTuple):
    # By the files' names in the specs folder.
    files: Mapping[str, FixedFile]
    # The files whose fixes are left out, each with the environment that they would break.
    held_back: Mapping[str, str | None]


def plan_fixes(specs: Path, workspace_for: Callable[[str | None], Workspace], env: str | None) -> FixPlan:
    """Fixes what one environment shows, except in a file where that would give any environment a new error."""
    workspace, files = workspace_for(env), dict[str, FixedFile]()
    for _ in range(_MOST_ROUNDS):
        compilation = workspace.check()
        fixes = _fixes_by_file(compilation)
        if not fixes:
            break
        for name, of_file in fixes.items():
            before, now, count = files.get(name) or (content := (specs / name).read_bytes(), content, 0)
            files[name] = FixedFile(before, edited(now, chain(*of_file)), count + len(of_file))
            workspace.edit(name, files[name].after)
    environments = [None, *(compilation.settings.environments or ())] if files else []
    held_back = {name: other for other in environments for name in _newly_broken(workspace_for(other), files)}
    return FixPlan({name: file for name, file in files.items() if name not in held_back}, held_back)


def _fixes_by_file(compilation: Compilation) -> dict[str, list[tuple[Edit, ...]]]:
    """Returns fixes that do not overlap. A template's line that two workflows would fix differently is left."""
    wanted: dict[tuple[str, int, int], set[tuple[tuple[int, int, int, str], ...]]] = {}
    fixes = [diagnostic.fix for diagnostic in compilation.diagnostics if diagnostic.fix]
    for fix in fixes:
        wanted.setdefault(_start_of(fix[0]), set()).add(tuple((*edit.span[1:], edit.text) for edit in fix))
    chosen: dict[str, list[tuple[Edit, ...]]] = {}
    taken_lines: set[tuple[str, int]] = set()
    for fix in fixes:
        lines = {_start_of(edit)[:2] for edit in fix}
        if len(wanted[_start_of(fix[0])]) == 1 and taken_lines.isdisjoint(lines):
            taken_lines |= lines
            chosen.setdefault(compilation.name_of(fix[0].span.source), []).append(fix)
    return chosen


def _start_of(edit: Edit) -> tuple[str, int, int]:
    return edit.span.source.path, edit.span.line, edit.span.column


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Returns a file with the edits made, and every other byte as it was."""
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    text = content.decode("utf-8-sig")
    starts = [0, *(line_end.end() for line_end in _LINE_END.finditer(text))]
    for edit in sorted(edits, key=_start_of, reverse=True):
        (end_line, end_column), start = edit.end, starts[edit.span.line - 1] + edit.span.column - 1
        text = text[:start] + edit.text + text[starts[end_line - 1] + end_column - 1 :]
    return mark + text.encode()


def _newly_broken(workspace: Workspace, files: Mapping[str, FixedFile]) -> Sequence[str]:
    """Returns the files to which the fixes add an error, or the name of a provider that this Airflow may lack."""
    before = workspace.check()
    needing_provider = [name for name in files if before.shared.target.major == 2 and files[name].adds_provider]
    for name, file in files.items():
        workspace.edit(name, file.after)
    # The fix of an error may uncover others, in this environment as in any.
    uncovering = {before.name_of(error.span.source) for error in before.errors if error.fix}
    with_new_errors = {name for name, _ in _errors_of(workspace.check()) - _errors_of(before)}
    return [*needing_provider, *(with_new_errors - uncovering).intersection(files)]


def _errors_of(compilation: Compilation) -> Counter[tuple[str, str]]:
    return Counter((compilation.name_of(error.span.source), error.code) for error in compilation.errors)
