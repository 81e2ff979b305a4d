"""Compiles a spec file when it has changed or is asked for, and keeps the summaries of its workflows in the cache."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from dagspec.compiler.build.cache import Cache, are_current, as_records, from_records, has_only_warnings, states_of
from dagspec.compiler.link.summary import summary_of
from dagspec.compiler.resolve.settings import SharedFiles
from dagspec.compiler.resolve.workflow import CompiledWorkflow, compile_workflow
from dagspec.diagnostics import Diagnostic, Report
from dagspec.diagnostics.silence import unsilenced
from dagspec.language.documents import Document
from dagspec.model.interface import interface_of

# A step takes about 4 KB. Past this many in one spec, the members of its loop are compiled again when they are needed.
_MOST_STEPS_KEPT = 50_000


class CompiledSpec(NamedTuple):
    """Holds the workflows of one spec file, and the states of the inputs that they were made from."""

    # Each gives one workflow, from memory or by compiling it again.
    workflows: list[Callable[[], CompiledWorkflow]]
    # For each workflow, its summary or else the id under which it is disabled, as the cache keeps them.
    entries: list[dict[str, Any]]
    diagnostics: list[Diagnostic]
    inputs: list[list[str]]


class SpecFiles:
    """Gives what the project's spec files hold. `compiled` has those in memory, first those of an earlier build."""

    def __init__(self, shared: SharedFiles, cache: Cache, compiled: dict[str, CompiledSpec]) -> None:
        self.shared, self.cache = shared, cache
        self.compiled = {file: spec for file, spec in compiled.items() if are_current(spec.inputs, shared.folder)}

    def workflow(self, file: str, number: int) -> CompiledWorkflow:
        return self._spec(file).workflows[number]()

    def cached_record(self, file: str) -> Any:
        """Returns the cache's record of the file, or None if there is none or its inputs have changed."""
        record = self.cache.get(self._key_of(file))
        return record if record and are_current(record["inputs"], self.shared.folder) else None

    def record(self, file: str, report: Report) -> Any:
        """Returns a file's `inputs` and the `entries` of its workflows, and reports its diagnostics."""
        folder = self.shared.folder
        if record := self.cached_record(file):
            report.extend(from_records(record["warnings"], folder))
            return record
        spec = self._spec(file)
        report.extend(spec.diagnostics)
        record = {"inputs": spec.inputs, "entries": spec.entries}
        if has_only_warnings(spec.diagnostics):
            self.cache.put(self._key_of(file), record | {"warnings": as_records(spec.diagnostics, folder)})
        return record

    def _key_of(self, file: str) -> str:
        return f"spec {self.shared.key} {file}"

    def _spec(self, file: str) -> CompiledSpec:
        if file not in self.compiled:
            self.compiled[file] = self._compile(file)
        return self.compiled[file]

    def _compile(self, file: str) -> CompiledSpec:
        shared, report, step_count = self.shared, Report(), 0
        workflows: list[Callable[[], CompiledWorkflow]] = []
        entries, found = [], list[Diagnostic]()
        with shared.folder.recording() as inputs:
            for document in shared.documents.workflows_in(file, shared.variables, report):
                compiled = workflow, diagnostics, disabled = compile_workflow(document, shared)
                found += diagnostics
                summary = workflow and summary_of(workflow, interface_of(workflow))
                entries.append({"summary": summary, "disabled": disabled and disabled[0]})
                step_count += len(workflow.steps) if workflow else 0
                again = document.again if step_count > _MOST_STEPS_KEPT else None
                workflows.append(partial(_compile_again, again, shared) if again else partial(_same, compiled))
        found = unsilenced([*report.as_found(), *found], shared.settings.ignore)
        return CompiledSpec(workflows, entries, found, states_of(inputs, shared.folder))


def _same(compiled: CompiledWorkflow) -> CompiledWorkflow:
    return compiled


def _compile_again(expand: Callable[[], Document], shared: SharedFiles) -> CompiledWorkflow:
    return compile_workflow(expand(), shared)
