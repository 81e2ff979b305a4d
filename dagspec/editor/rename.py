"""Renames a task wherever it is named, and refuses unless the project then means what it meant before."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from dagspec.compiler import Compilation
from dagspec.diagnostics import Edit, Mistake, Report, Source, Span, quoted
from dagspec.editor.positions import touches
from dagspec.editor.project import OpenProject
from dagspec.editor.references import Reference, references_in
from dagspec.language.source.folder import is_yaml
from dagspec.language.source.node import Node
from dagspec.language.source.yaml_reader import read_documents
from dagspec.language.spec.readers import is_id
from dagspec.tools.fix.plan import edited


class RenameError(Exception):
    """Says why a name cannot be changed."""


class Renaming(NamedTuple):
    edits: list[Edit]
    # The lines on which the old name still stands in quotes, and may mean the task.
    left_over: list[str]


def task_named_at(cursor: Span, project: OpenProject) -> Reference:
    """Returns the reference to a task at the cursor, or raises the reason why that cannot be renamed."""
    compilation = project.compilation
    if project.syntax_errors:
        raise RenameError(f"First correct the syntax of {min(project.syntax_errors)}.")
    if compilation.errors and not compilation.specs.is_complete:
        raise RenameError("Some file of the project cannot be read, and it may name this task. First correct that.")
    found = [reference for reference in project.references if reference.is_to_task and touches(reference.span, cursor)]
    if not found or "${{" in found[0].definition.text:
        raise RenameError("Only a task whose name is written out can be renamed.")
    if len({str(reference.definition) for reference in found}) > 1:
        raise RenameError("This name stands for another task in each place that uses it.")
    source, line, column, width = found[0].definition
    if not source.line(line)[column - 1 + width :].lstrip("\"' ").startswith(":"):
        raise RenameError("This is a member of a loop, so its name is also a value. Change it by hand.")
    return found[0]


def rename_task(cursor: Span, new_name: str, project: OpenProject) -> Renaming:
    """Returns the edits for a rename. It looks at every environment, since each may have other tasks."""
    definition = task_named_at(cursor, project).definition
    if not is_id(new_name):
        raise RenameError(f"{quoted(new_name)} is not valid as a task's name.")
    specs = _yaml_files_of(project.compilation)
    environments = [None, *(project.compilation.settings.environments or ())]
    before = {env: project.compilation if env == project.env else project.compile_with(env, {}) for env in environments}
    references = {env: project.references if env == project.env else references_in(before[env]) for env in before}
    in_disabled_tasks = references_in(project.compile_with(project.env, _with_all_enabled(specs)))
    names = {
        str(reference.span): reference.span
        for reference in chain(*references.values(), in_disabled_tasks)
        if reference.is_to_task and str(reference.definition) == str(definition)
    }
    by_file: dict[str, list[Edit]] = {}
    for span in names.values():
        file = project.compilation.name_of(span.source)
        by_file.setdefault(file, []).append(Edit(span._replace(source=specs.get(file, span.source)), new_name))
    texts = {file: edited(edits[0].span.source.text.encode(), edits) for file, edits in by_file.items()}
    for file in by_file.keys() & specs.keys():
        _refuse_shared_values(specs[file], by_file[file])
    for env, compilation in before.items():
        _refuse_other_changes(compilation, references[env], project.compile_with(env, texts), env)
    current = {file: source.text for file, source in specs.items()} | {file: texts[file].decode() for file in texts}
    return Renaming([edit for edits in by_file.values() for edit in edits], list(_lines_with(definition.text, current)))


def _yaml_files_of(compilation: Compilation) -> dict[str, Source]:
    folder, sources = compilation.shared.folder, {}
    for file in filter(is_yaml, folder.files):
        with suppress(Mistake):
            sources[file] = folder.read(file)
    return sources


def _with_all_enabled(specs: Mapping[str, Source]) -> dict[str, bytes]:
    """Hides each `enabled`, since the compiler does not look into what is disabled. No position moves."""
    return {
        file: re.sub(r"""\benabled(?=["']? *:)""", "x-abled", source.text).encode() for file, source in specs.items()
    }


def _refuse_shared_values(source: Source, edits: list[Edit]) -> None:
    """Refuses to edit a value that a YAML alias also uses under another key."""
    keys_by_place: dict[tuple[int, int], set[str]] = {}
    for document in read_documents(source, Report()) or ():
        for node, key in _scalars_in(document, ""):
            if any(touches(node.span, edit.span) for edit in edits) and not key.startswith("x-"):
                keys_by_place.setdefault((node.start.line, node.start.column), set()).add(key)
    for (line, _), keys in keys_by_place.items():
        if len(keys) > 1 and not keys <= {"", "needs", "teardown_for", "$output", "waits_for", "task"}:
            raise RenameError(f"An alias uses the value on line {line + 1} for something else too. Change it by hand.")


def _scalars_in(node: Node, key: str) -> Iterator[tuple[Node, str]]:
    """Yields each scalar with the key that it stands under. A key itself stands under ""."""
    if isinstance(node.value, dict):
        for name, inner in node.value.items():
            yield from [(inner.key, "")] if inner.key else ()
            yield from _scalars_in(inner, name)
    elif isinstance(node.value, list):
        for item in node.value:
            yield from _scalars_in(item, key)
    else:
        yield node, key


def _refuse_other_changes(
    before: Compilation, references: list[Reference], after: Compilation, env: str | None
) -> None:
    """Refuses a rename that adds an error, merges two tasks, or makes a name refer to another task."""
    if new_errors := _errors_of(after) - _errors_of(before):
        error = next(error for error in after.errors if (error.path, error.line, error.code) in new_errors)
        where = f"{after.name_of(error.span.source)}:{error.line}" + (f", with --env {env}" if env else "")
        hint = " The name comes from a ${{ }} there, so change it by hand." if "${{" in error.span.text else ""
        raise RenameError(f"That would give an error at {where}: {error.message}.{hint}")
    if _task_counts(before) != _task_counts(after):
        raise RenameError("Defaults or a '<<' merge this task with another of its name. Change both by hand.")
    if _links(references) - _links(references_in(after)):
        raise RenameError("Another task of that name would be mistaken for this one.")


def _errors_of(compilation: Compilation) -> Counter[tuple[str, int, str]]:
    return Counter((error.path, error.line, error.code) for error in compilation.errors)


def _task_counts(compilation: Compilation) -> list[int]:
    return [len(compilation.specs.workflow(dag_id).steps) for dag_id in compilation.dag_ids]


def _links(references: Iterable[Reference]) -> Counter[tuple[str, int, str, int]]:
    """Returns which line refers to which. A new name moves nothing to another line."""
    return Counter((span.source.path, span.line, to.source.path, to.line) for span, to, _ in references)


def _lines_with(name: str, texts: Mapping[str, str]) -> Iterator[str]:
    """Yields `FILE:LINE` for each Jinja expression or rule that has the name in quotes."""
    in_an_expression = re.compile(rf"""(\{{[{{%]|task_ids|task\.(id|name)).*['".]{re.escape(name)}\\?['"]""")
    for file, text in texts.items():
        lines = enumerate(text.split("\n"), start=1)
        yield from (f"{file}:{number}" for number, line in lines if in_an_expression.search(line))
