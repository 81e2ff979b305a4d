"""Looks up the workflows of a project by their DAG ids, and reports the ids that clash."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from dagspec.compiler.build.spec_files import SpecFiles
from dagspec.compiler.link.summary import Summary, WaitSummary
from dagspec.diagnostics import Note, Report, quoted
from dagspec.language.source.node import Node
from dagspec.model.ids import deadline_dag_id
from dagspec.model.interface import Interface, interface_of
from dagspec.model.project import Workflow
from dagspec.support.caches import digest
from dagspec.support.progress import Progress


class _SpecPosition(NamedTuple):
    file: str
    # Counts the workflows of the file.
    number: int


class Specs:
    """Holds the summary of every workflow, and gives a whole one on request. It is the project's `DagDirectory`."""

    def __init__(self, files: SpecFiles, report: Report, progress: Progress) -> None:
        self._files, self._report = files, report
        self._shared = shared = files.shared
        self.summaries: dict[str, Summary] = {}
        # By DAG id, a text that changes with anything that the workflow was made from.
        self.keys: dict[str, str] = {}
        self.disabled: dict[str, _SpecPosition] = {}
        self.is_complete = shared.is_complete
        self._places: dict[str, _SpecPosition] = {}
        self._ids_by_file: dict[str, list[str]] = {}
        self._interfaces = {dag_id: interface_of(dag) for dag_id, dag in shared.external.items()}
        self._ids_by_folded = {_folded(dag_id): dag_id for dag_id in shared.external}
        for done, file in enumerate(names := shared.documents.spec_files):
            progress("Reading specs", done, len(names))
            self._add(file)
        for dag_id in (summary.id for summary in self.summaries.values() if summary.has_deadlines):
            if other_id := self._ids_by_folded.get(_folded(deadline_dag_id(dag_id))):
                message = f"the DAG that watches this deadline needs the id {quoted(other_id)}, which is taken"
                report.add(self.workflow(dag_id).deadlines[0][1].where.key_span, "duplicate-id", message)

    @property
    def ids(self) -> Collection[str]:
        return [*self.summaries, *self._shared.external]

    def workflow(self, dag_id: str) -> Workflow:
        workflow = self._files.workflow(*self._places[dag_id]).workflow
        assert workflow
        return workflow

    def ids_in(self, file: str) -> list[str]:
        return self._ids_by_file.get(file, [])

    def interface(self, dag_id: str) -> Interface | None:
        if dag_id in self.summaries and dag_id not in self._interfaces:
            self._interfaces[dag_id] = interface_of(self.workflow(dag_id))
        return self._interfaces.get(dag_id)

    def disabled_by(self, dag_id: str) -> Node | None:
        disabled = self._files.workflow(*self.disabled[dag_id]).disabled if dag_id in self.disabled else None
        return disabled[1] if disabled else None

    def _add(self, file: str) -> None:
        record = self._files.record(file, self._report)
        key = digest(self._shared.key, file, record["inputs"])
        for index, entry in enumerate(record["entries"]):
            if entry["summary"]:
                summary = Summary(*entry["summary"])
                self._claim_id(
                    summary._replace(waits=[WaitSummary(*wait) for wait in summary.waits]),
                    _SpecPosition(file, index),
                    key,
                )
            elif entry["disabled"] is not None:
                self.disabled[entry["disabled"]] = _SpecPosition(file, index)
            else:
                self.is_complete = False

    def _claim_id(self, summary: Summary, place: _SpecPosition, key: str) -> None:
        """Takes the workflow into the project, unless its id clashes with an earlier one."""
        if (first_id := self._ids_by_folded.get(_folded(summary.id))) is None:
            self._ids_by_folded[_folded(summary.id)] = summary.id
            self.summaries[summary.id], self._places[summary.id], self.keys[summary.id] = summary, place, key
            self._ids_by_file.setdefault(place.file, []).append(summary.id)
            return
        workflow, external = self._files.workflow(*place).workflow, self._shared.external.get(first_id)
        assert workflow
        span = workflow.spec.where.at("id").with_value(workflow.id).span
        first = (
            external.spec.where.key_span
            if external
            else self.workflow(first_id).spec.where.at("id").with_value(first_id).span
        )
        message = f"the DAG id {quoted(workflow.id)} is already taken"
        if first_id != workflow.id:
            message = (
                f"the DAG ids {quoted(workflow.id)} and {quoted(first_id)} differ only by case, so their files clash"
            )
        if workflow.spec.for_each and str(first) == str(span):
            advice = "each member needs an id of its own, so put its name into 'id', or leave 'id' out"
            self._report.add(span, "duplicate-id", message, advice)
        else:
            self._report.add(
                span, "duplicate-id", message, "give one of them another 'id'", (Note(first, "the other one"),)
            )


def _folded(dag_id: str) -> str:
    """Returns the form in which ids are compared, since some file systems ignore case and Unicode composition."""
    return unicodedata.normalize("NFC", dag_id).casefold()
