"""Reports commands and statements that name a file which no worker will have."""

from __future__ import annotations

import posixpath
import re

from dagspec.diagnostics import Mistake, Report, quoted
from dagspec.language.source.edits import rewriting
from dagspec.language.source.folder import Folder, is_yaml
from dagspec.language.source.node import Node
from dagspec.language.source.sql_files import is_sql_file_name
from dagspec.language.spec.readers import items_of
from dagspec.language.spec.walk import Entry, Holds
from dagspec.model.project import Step, Workflow
from dagspec.support.caches import cached

# A relative path that a command runs or reads: as the program, after an interpreter, or after `-f` or `<`.
_FILE_IN_USE = re.compile(
    r"(?:^|[\n;&|<]|\s-f|\s--file=?)[ \t]*(?:(?:bash|sh|source|\.|python[\d.]*) +(?:-[a-z] +)*)?"
    r"(?P<path>[\w.][\w./-]*)(?![^\s;&|])"
)
_PATH_WITH_JINJA = re.compile(r"(?:[\w./-]|\{\{[^{}]*\}\})+\.[sh]ql")
_GOES_ELSEWHERE = re.compile(r"\b(cd|pushd|ssh|docker|kubectl|git)\s")


def report_named_files(workflow: Workflow, folder: Folder, report: Report) -> None:
    """Reports each `sql` that names a file which is not there, and each `bash` that runs or reads a project's file."""
    for statement in (node for _, entry in workflow.entries(Holds.SQL) for node in items_of(entry.node)):
        if is_sql_file_name(statement):
            message = f"there is no file {quoted(statement.text)}, so the database would get this name"
            report.add(statement.span, "file-not-read", message, _where_the_file_is(statement, folder, folder.files))
        elif _is_odd_file_name(statement, folder.files):
            message = f"the database would get the name {quoted(statement.text)}, and not a file's statement"
            advice = "write sql: {$file: PATH}; the build reads it, so the path can hold ${{ }} but no Jinja"
            report.add(statement.span, "file-not-read", message, advice)
    if files := _non_yaml_files(folder):
        for step, entry in workflow.entries(Holds.SHELL):
            if entry.node.is_scalar and not _has_working_folder(entry, step, workflow):
                _report_files_in_command(entry.node, folder, files, report)


@cached
def _non_yaml_files(folder: Folder) -> frozenset[str]:
    return frozenset(name for name in folder.files if not is_yaml(name))


def _is_odd_file_name(statement: Node, files: list[str]) -> bool:
    """Tells whether it is a path with Jinja, with a space or with another ending, which `sql` does not read itself."""
    text = statement.text.strip()
    is_one_word = _PATH_WITH_JINJA.fullmatch(text) is not None
    return is_one_word or (text.endswith(".sql") and any(f"/{name}".endswith(f"/{text}") for name in files))


def _where_the_file_is(path: Node, folder: Folder, files: list[str]) -> str:
    beside = posixpath.dirname(folder.name_of(path.source))
    if found := next((name for name in files if posixpath.basename(name) == posixpath.basename(path.text)), None):
        return f"the path is relative to this file: write {posixpath.relpath(f'/{found}', f'/{beside}')}"
    return "put the file under the specs folder, and give its path relative to this file"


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
            is_just_the_script = re.fullmatch(rf"(bash +)?(\./)?{re.escape(path)}", command.text.strip())
            is_sure = is_just_the_script and path.endswith(".sh") and _runs_alike_inline(folder, name)
            fix = rewriting(command, f"{{$file: {relative}}}") if is_sure else []
            report.add(command.span_of(path), "file-not-read", message, advice, fix=fix)


def _runs_alike_inline(folder: Folder, script: str) -> bool:
    """Tells whether a script has neither what Jinja would render, nor a first line that asks for more than bash."""
    try:
        return not re.search(r"\{[{%#]|\A#!(?!.*\b(ba)?sh\n)", folder.read(script).text)
    except Mistake:
        return False
