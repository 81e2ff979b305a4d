"""Does the whole import: it drafts the specs, builds them, loads the result, compares, and only then saves.

A wait that the build refuses goes back to being an operator. A DAG that does not convert, build or load is left out,
and the waits on it become waits on an external DAG. Either starts a new draft, until all that is left works. Last, what
a spec repeats is folded into `defaults` and `for_each`, unless that changes its DAG.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from dagspec.client.dag_folder.model import LoadedDag
from dagspec.client.dag_folder.process import AirflowProcess
from dagspec.client.dag_folder.reading import load_dags, load_file
from dagspec.client.dag_folder.runs import Evaluator
from dagspec.client.launcher import write_dags
from dagspec.compiler import Compilation, compile_project
from dagspec.compiler.emit.files import emit_files
from dagspec.diagnostics import Diagnostic, Mistake, Note, Report, listing, quoted, suggest
from dagspec.language.source.folder import DiskFolder
from dagspec.runtime.schedules import OnceSchedule
from dagspec.support.progress import Progress
from dagspec.targets.versions import TARGETS, why_not_for
from dagspec.tools.importers.airflow.compare import differences
from dagspec.tools.importers.airflow.drafting import DraftSpecs, draft_files
from dagspec.tools.importers.airflow.external import CannotEditError, with_external
from dagspec.tools.importers.airflow.sensors import WaitFinder
from dagspec.tools.importers.airflow.verdicts import Verdict, refused, verdict_of
from dagspec.tools.importers.airflow.workflow import plain_timing
from dagspec.tools.importers.specs.dump import OneLine, dump_spec
from dagspec.tools.importers.specs.faults import refusals
from dagspec.tools.importers.specs.folder import (
    SETTINGS,
    file_name,
    refuse_to_overwrite,
    save_new,
    settings_file,
    spec_text,
)
from dagspec.tools.importers.specs.folding import folded
from dagspec.tools.importers.specs.waits import sensor_at


class CannotImportError(Exception):
    """Says why the import cannot begin, or cannot be saved."""


class Imported(NamedTuple):
    dag_ids: list[str]
    written: list[Path]
    # The DAGs that were passed over because they are specs already.
    already_there: list[str]
    # The existing `dagspec.yaml`, if its `external` was changed.
    edited_settings: Path | None
    verdicts: dict[str, Verdict]


def import_dags(
    airflow: AirflowProcess,
    path: Path,
    out: Path,
    only: Sequence[str],
    day: datetime,
    report: Report,
    progress: Progress,
) -> Imported:
    if airflow.minor_version not in TARGETS:
        raise CannotImportError(f"dagspec does not build for Airflow {airflow.version}")
    folder = DiskFolder(out, Report())
    existing = {name: folder.read_bytes(name) for name in folder.files} if out.is_dir() else {}
    before = compile_project(existing) if existing else None
    project = before.lowered.project if before else None
    if project and settings_file(out) and not project.target.runs_on_version(airflow.version):
        raise CannotImportError(why_not_for(project.target, airflow.version, airflow.python).partition(", or pass")[0])
    of_loading = Report()
    loaded = load_dags(airflow, path, of_loading, progress, in_detail=True)
    # If all the DAGs of --only have loaded, failures of other files do not matter.
    if not only or not loaded.keys() >= set(only):
        report.extend(of_loading.diagnostics())
    if (unknown := [dag_id for dag_id in only if dag_id not in loaded]) and not report.has_errors:
        raise CannotImportError(f"there is no DAG {quoted(unknown[0])}; {suggest(unknown[0], loaded)}")
    workflows, external = (project.workflows, project.external) if project else ({}, {})
    finder = WaitFinder(loaded, workflows, external, Evaluator(airflow, day))
    job = _Import(airflow, path if path.is_dir() else path.parent, out, existing, finder, report, progress)
    job.old_errors = {(error.path, error.line, error.code) for error in before.errors} if before else set()
    already_there = job.choose(only)
    written = job.save(job.settle())
    return Imported(list(job.chosen), written, already_there, job.edited_settings, job.verdicts)


@dataclass
class _Import:
    airflow: AirflowProcess
    dags_folder: Path
    out: Path
    existing: Mapping[str, bytes]
    finder: WaitFinder
    report: Report
    progress: Progress
    # The DAGs to import. One that is refused is removed.
    chosen: dict[str, LoadedDag] = field(default_factory=dict)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    edited_settings: Path | None = None
    # The path, line and code of each error that the existing specs had before the import.
    old_errors: set[tuple[str, int, str]] = field(default_factory=set)

    def choose(self, only: Sequence[str]) -> list[str]:
        """Fills `chosen`, and returns the DAGs that are passed over because they are specs already."""
        already_there = []
        parents = [dag for dag in self.finder.loaded.values() if dag.subdags]
        for dag in self.finder.loaded.values():
            if only and dag.id not in only:
                continue
            try:
                if dag.id not in self.finder.workflows and not dag.file.is_generated:
                    _refuse_subdags(dag, parents)
                    refuse_to_overwrite(dag.id, self.out, dag.span)
                    self.chosen[dag.id] = dag
                elif only:
                    message = f"{quoted(dag.id)} is a spec already, which is left as it is"
                    raise Mistake(dag.span, "import-failed", message)
                else:
                    already_there.append(dag.id)
            except Mistake as mistake:
                self._leave_out({dag.id: mistake})
        return already_there

    def settle(self) -> DraftSpecs:
        """Returns a draft whose DAGs all build and load, and reports how they differ from the originals."""
        while self.chosen:
            draft = draft_files(self.chosen, self.finder, self.existing, self.airflow.major)
            if self._leave_out(draft.failed):
                continue
            compilation = self._compile(draft, draft.files)
            if self._take_back(refusals(compilation, draft.files), draft):
                continue
            built, failed = self._load(self.chosen, compilation, draft, "Loading the specs' DAGs")
            if self._leave_out(failed):
                continue
            changes = {dag_id: differences(draft.dags[dag_id], dag) for dag_id, dag in built.items()}
            built |= self._fold(draft, changes)
            self.report.extend(draft.advice.diagnostics())
            for dag_id, drafted in draft.dags.items():
                drafted.report.extend(changes[dag_id])
                self.report.extend(drafted.report.diagnostics())
                self.verdicts[dag_id] = verdict_of(drafted, built[dag_id])
            return draft
        return DraftSpecs(self.existing)

    def _compile(self, draft: DraftSpecs, files: Mapping[str, str]) -> Compilation:
        return compile_project({**self.existing, **files, self._settings_name: self._settings(draft)})

    def _fold(self, draft: DraftSpecs, changes: Mapping[str, Sequence[Diagnostic]]) -> dict[str, LoadedDag]:
        """Folds each spec, and keeps the result if it differs from the original by the same `changes` as before.

        It returns the DAGs of the folded specs that it kept.
        """
        texts = {}
        for done, (dag_id, drafted) in enumerate(draft.dags.items()):
            self.progress("Folding what repeats", done, len(draft.dags))
            awaited = self.finder.awaited_in(self.chosen[dag_id])
            text = spec_text(dag_id, *folded(drafted.keys, drafted.steps, awaited))
            if text != draft.files[file_name(dag_id)]:
                texts[dag_id] = text
        while texts:
            compilation = self._compile(draft, draft.files | {file_name(dag_id): texts[dag_id] for dag_id in texts})
            new_errors = {error.path for error in refusals(compilation, draft.files) if self._is_new(error)}
            if not new_errors:
                break
            to_blame = [dag_id for dag_id in texts if file_name(dag_id) in new_errors] or list(texts)
            texts = {dag_id: text for dag_id, text in texts.items() if dag_id not in to_blame}
        built, _ = self._load(texts, compilation, draft, "Loading the folded specs") if texts else ({}, {})
        kept = {dag_id: dag for dag_id, dag in built.items() if differences(draft.dags[dag_id], dag) == changes[dag_id]}
        draft.files |= {file_name(dag_id): texts[dag_id] for dag_id in kept}
        return kept

    def _is_new(self, error: Diagnostic) -> bool:
        return (error.path, error.line, error.code) not in self.old_errors

    def save(self, draft: DraftSpecs) -> list[Path]:
        if not self.chosen:
            return []
        settings, path = self._settings(draft), settings_file(self.out)
        written = save_new(draft.files if path else {SETTINGS: settings, **draft.files}, self.out)
        if path and settings.encode() != self.existing[path.name]:
            # A rename is atomic, so the file is never left half written.
            staged = path.with_name(f".{path.name}.new")
            staged.write_bytes(settings.encode())
            staged.replace(path)
            self.edited_settings = path
        return written

    @property
    def _settings_name(self) -> str:
        return (settings_file(self.out) or Path(SETTINGS)).name

    def _settings(self, draft: DraftSpecs) -> str:
        """Returns the text of `dagspec.yaml`, with an `external` entry for each awaited DAG that is no spec."""
        declared = self.finder.external
        upstreams = {wait["dag"] for dag in draft.dags.values() for waits in dag.waits.values() for wait in waits}
        undeclared = upstreams.difference(self.chosen, self.finder.workflows, declared)
        added = {dag_id: self._external_entry(self.finder.loaded[dag_id]) for dag_id in sorted(undeclared)}
        removed = [dag_id for dag_id in declared if dag_id in self.chosen]
        fresh = f"format: 1\nairflow: {self.airflow.minor_version}\n"
        fresh += "markers: false\n" if self.airflow.major > 2 else ""
        text = self.existing[self._settings_name].decode(errors="replace") if settings_file(self.out) else fresh
        try:
            return with_external(text, added, removed)
        except CannotEditError:
            steps = [f"remove {listing(map(quoted, removed))}"] if removed else []
            steps += [f"add {dump_spec(OneLine(added)).strip()}"] if added else []
            message = f"'external' in {quoted(self.out / self._settings_name)} is not written one entry below another"
            raise CannotImportError(f"{message}; {' and '.join(steps)} by hand, and import again") from None

    def _external_entry(self, dag: LoadedDag) -> dict[str, object]:
        schedule = self.finder.evaluator.plain_schedule(dag)
        assert schedule
        timing = plain_timing(dag, schedule)
        return timing | {"timetable": schedule.timetable} if not isinstance(schedule, OnceSchedule) else timing

    def _leave_out(self, failed: Mapping[str, Mistake]) -> bool:
        """Reports these DAGs as refused, and tells whether there were any."""
        for dag_id, mistake in failed.items():
            self.report.record(mistake)
            self.verdicts[dag_id] = refused(mistake.diagnostic)
            self.chosen.pop(dag_id, None)
        return bool(failed)

    def _take_back(self, errors: Sequence[Diagnostic], draft: DraftSpecs) -> bool:
        """Marks the waits, or else the DAGs, that cause these errors. It tells whether a new draft is needed."""
        failed: dict[str, Mistake] = {}
        has_changed_waits = False
        for dag in self.chosen.values():
            drafted = draft.dags[dag.id]
            own = [error for error in errors if error.path in {file_name(dag.id), f"{drafted.module.name}.py"}]
            at_waits = [(error, sensor) for error in own if (sensor := sensor_at(error, drafted.waits))]
            for error, sensor in at_waits:
                has_changed_waits = True
                may_skip = error.code in {"skippable-target", "target-may-skip"}
                if may_skip and (dag.id, sensor) not in self.finder.on_skippable:
                    self.finder.on_skippable.add((dag.id, sensor))
                elif not may_skip or "if_skipped" in drafted.waits[sensor][0]:
                    self.finder.refused[dag.id, sensor] = f"as a wait, {error.message}"
            if own and not at_waits:
                message = f"the spec of {quoted(dag.id)} would not build: {own[0].message}"
                notes = (Note(own[0].span, f"this would be the place of error[{own[0].code}]"),)
                mistake = Mistake(dag.span, "import-failed", message, own[0].help, notes)
                failed[dag.id] = _left_out_cause(own[0].message, drafted.left_out) or mistake
        return self._leave_out(failed) or has_changed_waits or self._leave_out(self._breaking_others(errors))

    def _breaking_others(self, errors: Sequence[Diagnostic]) -> dict[str, Mistake]:
        """Returns the DAGs that, once they are specs, would keep earlier specs from building."""
        failed = {}
        for error in errors:
            if error.path == self._settings_name:
                raise CannotImportError(f"{self.out / error.path}:{error.line}: {error.message}")
            if self._is_new(error):
                words = re.findall(r"[\w.-]+", f"{error.message} {error.span.source.line(error.line)}")
                named = [dag for dag in self.chosen.values() if dag.id in words]
                for dag in named or self.chosen.values():
                    message = f"with {quoted(dag.id)} as a spec, an earlier spec would not build: {error.message}"
                    notes = (Note(error.span, "change this first, and then import again"),)
                    failed[dag.id] = Mistake(dag.span, "import-failed", message, error.help, notes)
        return failed

    def _load(
        self, dag_ids: Collection[str], compilation: Compilation, draft: DraftSpecs, work: str
    ) -> tuple[dict[str, LoadedDag], dict[str, Mistake]]:
        """Loads what the new specs build, and returns the DAGs that load and the mistakes of the others."""
        lowered, home = compilation.lowered, Path(mkdtemp(dir=self.airflow.home))
        dags = {dag_id: lowered.dags[dag_id] for dag_id in dag_ids if dag_id in lowered.dags}
        write_dags(emit_files(dags, lowered.project.code, lowered.project.target), home)
        built, failed = {}, {}
        for done, dag in enumerate(self.chosen[dag_id] for dag_id in dag_ids):
            self.progress(work, done, len(dag_ids))
            try:
                file = home / "dags" / f"{dag.id}.py"
                if dag.id not in dags:
                    raise Mistake(dag.span, "import-failed", "a file that it shares with the other specs has an error")
                loaded = load_file(self.airflow, file, file.parent, in_detail=True, beside=self.dags_folder)
                if len(loaded) != 1:
                    message = "the code that it uses makes other DAGs when it is imported"
                    raise Mistake(dag.span, "import-failed", message)
                built[dag.id] = loaded[0]
            except Mistake as mistake:
                reason = mistake.diagnostic.message.removeprefix("Airflow cannot load this file: ")
                refusal = Mistake(dag.span, "import-failed", f"the spec of {quoted(dag.id)} would not load: {reason}")
                failed[dag.id] = _left_out_cause(reason, draft.dags[dag.id].left_out) or refusal
        return built, failed


def _left_out_cause(complaint: str, left_out: Mapping[str, Note]) -> Mistake | None:
    """Returns why an argument was left out, if the build or Airflow complains that it is missing."""
    for name, note in left_out.items():
        if quoted(name) in complaint or (name == "params" and "no param" in complaint):
            advice = "write its value, or an expression that needs only the top of the file, into the call itself"
            return Mistake(note.span, "import-failed", f"{note.message}; without it, {complaint}", advice)
    return None


def _refuse_subdags(dag: LoadedDag, loaded: Iterable[LoadedDag]) -> None:
    """Raises a mistake if the DAG has a SubDAG or is one. As a spec, a SubDAG would run on a schedule of its own."""
    advice = "make a TaskGroup of the SubDAG, and import again"
    for parent in loaded:
        if dag.id in parent.subdags:
            message = f"{quoted(dag.id)} is a SubDAG, which runs only as a task of {quoted(parent.id)}"
            raise Mistake(dag.span, "import-failed", message, advice)
    for subdag, task_id in dag.subdags.items():
        message = f"{quoted(dag.id)} runs the SubDAG {quoted(subdag)}, which a spec cannot hold"
        raise Mistake(dag.tasks[task_id].span, "import-failed", message, advice)
