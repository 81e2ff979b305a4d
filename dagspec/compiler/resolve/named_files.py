"""Warns of commands and statements that name a file of the project, which no worker will have."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from dagspec.diagnostics import Report, quoted
from dagspec.language.source.folder import YAML_SUFFIXES, Folder
from dagspec.language.source.node import Node
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Entry, Holds
from dagspec.model.project import Step, Workflow

_SQL_FILE = re.compile(r"(?i)[\w./\\-]+\.sql")
# A relative path that a command runs or reads: as the program, after an interpreter, or after `-f` or `<`.
_FILE_IN_USE = re.compile(
    r"(?:^|[\n;&|<]|\s-f|\s--file=?)[ \t]*(?:(?:bash|sh|source|\.|python[\d.]*) +(?:-[a-z] +)*)?"
    r"(?P<path>[\w.][\w./-]*)(?![^\s;&|])"
)
_GOES_ELSEWHERE = re.compile(r"\b(cd|pushd|ssh|docker|kubectl|git)\s")


def report_named_files(workflows: Iterable[Workflow], folder: Folder, files: list[str], report: Report) -> None:
    """Warns of each `sql` that is only a file's name, and of each `bash` that runs or reads one of `files`."""
    non_yaml_files = frozenset(name for name in files if not name.endswith(YAML_SUFFIXES))
    for workflow in workflows:
        for statement in (node for _, entry in workflow.entries(Holds.SQL) for node in items_of(entry.node)):
            if statement.is_scalar and _SQL_FILE.fullmatch(name := statement.text.strip()):
                message = f"the database would get the name {quoted(name)}, not the statement in that file"
                report.add(statement.span, "file-not-read", message, f"write sql: {{$file: {name}}}")
        for step, entry in workflow.entries(Holds.SHELL):
            if non_yaml_files and entry.node.is_scalar and not _has_working_folder(entry, step, workflow):
                _report_files_in_command(entry.node, folder, non_yaml_files, report)


def _has_working_folder(command: Entry, step: Step | None, workflow: Workflow) -> bool:
    """Tells whether the command gets a `cwd`, under which a relative path may well exist on the worker."""
    shared = (workflow.spec.with_ or {}).get("default_args")
    given = (getattr(command.holder, "with_", None), step.defaults.get("with_") if step else None, shared)
    return any(isinstance(arguments, dict) and "cwd" in arguments for arguments in given)


def _report_files_in_command(command: Node, folder: Folder, files: frozenset[str], report: Report) -> None:
    if _GOES_ELSEWHERE.search(command.text):
        return
    beside = posixpath.dirname(folder.name_of(command.source))
    for path in (match["path"] for match in _FILE_IN_USE.finditer(command.text) if "." in match["path"]):
        candidates = (posixpath.normpath(posixpath.join(base, path)) for base in (beside, ""))
        if name := next((name for name in candidates if name in files), None):
            relative = posixpath.relpath(f"/{name}", f"/{beside}")
            key = "sql" if path.endswith(".sql") else "bash"
            instead = "python: MODULE.FUNCTION" if path.endswith(".py") else f"{key}: {{$file: {relative}}}"
            message = f"a command does not run in the specs folder, so the worker will not find {quoted(path)}"
            advice = f"write {instead}, or give the path that the file has on the worker"
            report.add(command.span_of(path), "file-not-read", message, advice)
