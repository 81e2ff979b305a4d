"""Takes a project through the compiler's stages, one workflow at a time.

| Stage              | Takes                                     | Gives                                         |
|--------------------|-------------------------------------------|-----------------------------------------------|
| `compile_workflow` | a spec, and the files that it includes    | a `Workflow`, its `Interface`, its `Summary`  |
| `link`             | every summary                             | who waits for and starts whom, and the cycles |
| `draft_workflow`   | a workflow, and the interfaces it names   | its tasks, and the markers that it asks for   |
| `finish_workflow`  | that draft, and the markers asked of it   | its `Dag`                                     |
| `run_lint_rules`   | one lowered workflow                      | diagnostics                                   |
| `emit_dag`         | one `Dag`                                 | its file                                      |

Each result is cached under a key that stands for what the stage takes, so an edit redoes only what it reaches.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from dagspec.analysis.outcomes.races import Seen
from dagspec.compiler.build.cache import are_current, as_records, from_records, has_only_warnings, states_of
from dagspec.compiler.build.spec_files import SpecFiles
from dagspec.compiler.build.specs import Specs
from dagspec.compiler.emit.files import DagText, emit_dag, output_files
from dagspec.compiler.link.asset_names import report_misspelt_assets
from dagspec.compiler.link.child_cycles import report_child_cycles
from dagspec.compiler.link.code import content_of, gather_code
from dagspec.compiler.link.deadlines import report_impossible_deadlines
from dagspec.compiler.link.links import link
from dagspec.compiler.link.skippable_targets import (
    report_skippable_deadlines,
    report_skippable_targets,
    skippable_steps,
)
from dagspec.compiler.link.wait_cycles import report_wait_cycles
from dagspec.compiler.lower.patterns.marker import Marker
from dagspec.compiler.lower.project import LoweredProject, LoweredWorkflow
from dagspec.compiler.lower.workflow import DraftedWorkflow, draft_workflow, finish_workflow
from dagspec.compiler.resolve.project_catalog import project_catalog
from dagspec.compiler.rules import run_lint_rules
from dagspec.compiler.rules.keys.settings import lacks_timetable, lint_settings, report_unstated_timetable
from dagspec.diagnostics import Diagnostic, Report
from dagspec.diagnostics.silence import unsilenced
from dagspec.model.interface import ProjectView
from dagspec.model.project import Project
from dagspec.support.caches import digest
from dagspec.support.ordering import reachable
from dagspec.support.prefixes import top_level_modules
from dagspec.support.progress import Progress
from dagspec.targets.catalog.facts import PROJECT_CATALOG
from dagspec.targets.catalog.lookup import Catalog

if TYPE_CHECKING:
    from dagspec.compiler.team_rules.check import TeamRules


class Build:
    """Compiles the project as its folder is now. `report` already has the diagnostics of the shared files."""

    def __init__(self, files: SpecFiles, report: Report, progress: Progress) -> None:
        self.shared = shared = files.shared
        self._cache, self._report, self._progress = files.cache, report, progress
        self.specs = Specs(files, report, progress)
        self._links = link(self.specs.summaries)
        self._in_cycles = {dag_id for cycle in self._links.cycles for dag_id in cycle}
        self._code = self._gather_code()
        self._module_names = top_level_modules(self._code)
        self._catalog_file = project_catalog(shared.folder, shared.target, report)
        self._catalog_key = self._catalog_file and shared.folder.state_of("content", PROJECT_CATALOG)
        self._catalogs = {True: Catalog(shared.target, self._catalog_file, self._code)}
        self._catalogs[False] = Catalog(shared.target, self._catalog_file, {})
        self._code_key = digest(self._code)
        self._drafts: dict[str, DraftedWorkflow] = {}
        self._lowered: dict[str, tuple[LoweredWorkflow, Report]] = {}
        self._texts: dict[str, list[DagText]] = {}

    def check(self, *, emit: bool, keep_dags: bool) -> tuple[Diagnostic, ...]:
        """Returns all the project's diagnostics.

        With `emit`, each DAG's file is written while the DAG is at hand. Without `keep_dags`, the DAG is dropped then.
        """
        report, summaries = self._report, self.specs.summaries
        if not (summaries or self.specs.disabled or report.has_errors):
            advice = "name the folder that holds the specs; 'dagspec init' makes a starter"
            report.add(self.shared.folder.span(), "no-specs", "this folder holds no workflow", advice)
        lint_settings(self.shared.settings, report)
        if self._team_rules:
            self._team_rules.report_unused_exceptions(self.specs, self.specs.disabled, report)
        skippable = {}
        for done, dag_id in enumerate(summaries):
            self._progress("Checking DAGs", done, len(summaries))
            skippable[dag_id] = self.check_workflow(dag_id, emit=emit, keep_dag=keep_dags)
        for cycle in self._links.cycles:
            self._cached(digest("cycle", *map(self._key_of_dag, cycle)), partial(self._check_cycle, cycle))
        for dag_id in (dag_id for dag_id, summary in summaries.items() if summary.has_deadlines and summary.waits):
            self._check_deadlines(dag_id)
        self._check_waits(skippable)
        report_misspelt_assets(summaries, self.specs.workflow, report)
        to_show = Report()
        to_show.extend(self._unsilenced(report))
        return to_show.diagnostics()

    @property
    def catalog(self) -> Catalog:
        return self._catalogs[True]

    def files(self) -> dict[str, bytes]:
        """Returns the output folder of a project without errors."""
        texts = (self._texts.get(dag_id) or self._emit(dag_id) for dag_id in self.specs.summaries)
        return output_files(list(chain.from_iterable(texts)), self._code)

    @cached_property
    def lowered_project(self) -> LoweredProject:
        shared, workflows = self.shared, {dag_id: self.lower(dag_id) for dag_id in self.specs.summaries}
        project = Project(
            settings=shared.settings,
            target=shared.target,
            workflows={dag_id: lowered.workflow for dag_id, lowered in workflows.items()},
            external=shared.external,
            disabled=self.specs.disabled,
            code=self._code,
            catalog=self.catalog,
            is_complete=self.specs.is_complete,
        )
        return LoweredProject(project, workflows)

    def _unsilenced(self, report: Report) -> list[Diagnostic]:
        return unsilenced(report.as_found(), self.shared.settings.ignore)

    def _cached(self, key: str, work: Callable[[Report], Any]) -> Any:
        """Returns the JSON that `work` gives and reports what it finds, both from the cache if that has them."""
        if record := self._cache.get(key):
            self._report.extend(from_records(record["warnings"], self.shared.folder))
            return record["result"]
        result = work(report := Report())
        self._report.extend(found := self._unsilenced(report))
        if has_only_warnings(found):
            self._cache.put(key, {"result": result, "warnings": as_records(found, self.shared.folder)})
        return result

    def _gather_code(self) -> dict[str, bytes]:
        folder, specs = self.shared.folder, self.specs
        first_users: dict[str, str] = {}
        for summary in specs.summaries.values():
            first_users |= {module: summary.id for module in summary.modules if module not in first_users}
        key = digest("code", self.shared.key, list(first_users), list(specs.summaries) if first_users else ())
        record = self._cache.get(key)
        if not (record and are_current(record["inputs"], folder)):
            named = {module: specs.workflow(dag_id).modules[module] for module, dag_id in first_users.items()}
            with folder.recording() as inputs:
                files = gather_code(named, self.shared, specs.summaries, report := Report())
            record = {"files": files, "inputs": states_of(inputs, folder)}
            self._report.extend(found := self._unsilenced(report))
            if not found:
                self._cache.put(key, record)
        return {path: content_of(file, folder) for path, file in record["files"].items()}

    def _names_code(self, dag_id: str) -> bool:
        return not self._module_names.isdisjoint(self.specs.summaries[dag_id].packages)

    def _key_of_draft(self, dag_id: str) -> str:
        """Returns a text that changes with anything that `_draft` reads."""
        summaries, summary = self.specs.summaries, self.specs.summaries[dag_id]
        named = dict.fromkeys([*(wait.dag for wait in summary.waits), *summary.children])
        interfaces = [
            summaries[name].interface_key if name in summaries else name in self.shared.external for name in named
        ]
        is_unknown_an_error = self.specs.is_complete, [name in self.specs.disabled for name in named]
        return digest(
            (dag_id, self.specs.keys[dag_id], self._catalog_key, self._names_code(dag_id) and self._code_key),
            (interfaces, all(interfaces) or is_unknown_an_error),
            (self._links.waits_on.get(dag_id), dag_id in self._links.children),
        )

    def _key_of_dag(self, dag_id: str) -> str:
        return digest(self._key_of_draft(dag_id), self._markers.get(dag_id))

    def _draft(self, dag_id: str) -> DraftedWorkflow:
        workflow, names_code = self.specs.workflow(dag_id), self._names_code(dag_id)
        view = ProjectView(
            target=self.shared.target,
            dags=self.specs,
            is_child=dag_id in self._links.children,
            code=self._code if names_code else {},
            functions=workflow.functions,
            catalog=self._catalogs[names_code],
        )
        sensed: dict[str, Seen] = {}
        for wait in self._links.waits_on.get(dag_id, ()):
            if (step := workflow.steps.get(wait.task or "")) and not step.per_item:
                sensed[step.sensed_id] = max(Seen(wait.seen), sensed.get(step.sensed_id, Seen.NOTHING))
        return draft_workflow(workflow, view, sensed)

    def markers_from(self, dag_id: str) -> list[Marker]:
        """Returns the markers that a workflow's waits put into other DAGs."""
        summaries = self.specs.summaries
        has_markers = self.shared.settings.markers and self.shared.target.can_have_markers
        if not (has_markers and any(wait.dag in summaries for wait in summaries[dag_id].waits)):
            return []
        key = digest("markers", self._key_of_draft(dag_id))
        if (markers := self._cache.get(key)) is None:
            self._drafts[dag_id] = self._draft(dag_id)
            self._cache.put(key, markers := self._drafts[dag_id].markers())
        return [Marker(*fields) for fields in markers]

    @cached_property
    def _markers(self) -> dict[str, list[Marker]]:
        """Gives the markers that each DAG gets from the workflows that wait for it."""
        placed: dict[str, list[Marker]] = {}
        for dag_id in sorted(self.specs.summaries):
            for marker in self.markers_from(dag_id):
                placed.setdefault(marker.upstream_dag, []).append(marker)
        return placed

    def lower(self, dag_id: str, report: Report | None = None) -> LoweredWorkflow:
        """Returns the lowered workflow, and adds what lowering has found to `report`."""
        if dag_id not in self._lowered:
            drafted = self._drafts.pop(dag_id, None) or self._draft(dag_id)
            self._lowered[dag_id] = finish_workflow(drafted, self._markers.get(dag_id, ())), drafted.report
        lowered, of_lowering = self._lowered[dag_id]
        if report:
            report.extend(of_lowering.as_found())
        return lowered

    def _emit(self, dag_id: str) -> list[DagText]:
        lowered = self.lower(dag_id)
        return [emit_dag(dag, self.shared.target) for dag in (lowered.dag, lowered.deadline_dag) if dag]

    def check_workflow(self, dag_id: str, *, emit: bool, keep_dag: bool) -> list[str]:
        """Lowers and lints one workflow, and returns those of its awaited steps that may be skipped."""

        def check(report: Report) -> list[str]:
            lowered = self.lower(dag_id, report)
            run_lint_rules(lowered, report)
            report_skippable_deadlines(lowered, report)
            waits = self._links.waits_on.get(dag_id, ())
            return list(
                skippable_steps(lowered, [wait.task for wait in waits if wait.task and wait.is_silent_on_skips])
            )

        key = self._key_of_dag(dag_id)
        skippable: list[str] = self._cached(f"check {key}", check)
        # A `lint` leaves the files of an earlier `build` in the cache.
        texts = self._cache.get(f"file {key}")
        if emit and not texts and not self._report.has_errors:
            self._cache.put(f"file {key}", texts := self._emit(dag_id))
        if texts:
            self._texts[dag_id] = [DagText(*text) for text in texts]
        if self._team_rules:
            self._check_team_rules(self._team_rules, dag_id)
        if not (keep_dag or dag_id in self._in_cycles):
            self._lowered.pop(dag_id, None)
        return skippable

    @cached_property
    def _team_rules(self) -> TeamRules | None:
        if not self.shared.settings.rules:
            return None
        from dagspec.compiler.team_rules.check import TeamRules  # Imported late: a project without rules starts sooner.

        specs, external = self.specs, self.shared.external
        return TeamRules(
            self.shared.settings.rules, lambda name: external.get(name) or specs.workflow(name), self._report
        )

    def _check_team_rules(self, rules: TeamRules, dag_id: str) -> None:
        """A rule about waits sees more of an upstream than its interface, so this is cached apart from the lint."""
        waits = self.specs.summaries[dag_id].waits if rules.look_upstream else ()
        key = digest("rules", self._key_of_draft(dag_id), [self.specs.keys.get(wait.dag) for wait in waits])
        self._cached(key, lambda report: rules.check(self.lower(dag_id), report))

    def _check_cycle(self, dag_ids: list[str], report: Report) -> None:
        with_dags = {dag_id: lowered for dag_id in dag_ids if (lowered := self.lower(dag_id)).dag}
        report_wait_cycles(with_dags, report)
        report_child_cycles([lowered.workflow for lowered in with_dags.values()], report)

    def _check_deadlines(self, dag_id: str) -> None:
        summaries = self.specs.summaries
        upstream = reachable(
            [dag_id], lambda name: [wait.dag for wait in summaries[name].waits if wait.dag in summaries]
        )

        def check(report: Report) -> None:
            report_impossible_deadlines(
                self.lower(dag_id), lambda name: self.lower(name) if name in summaries else None, report
            )

        self._cached(digest("deadlines", *map(self._key_of_dag, upstream)), check)

    def _check_waits(self, skippable: Mapping[str, list[str]]) -> None:
        """Reports the waits that leave open what the summaries show to matter: a skip, or an external timetable."""
        unstated = {
            dag.id: dag
            for dag in self.shared.external.values()
            if self.shared.target.major > 2 and lacks_timetable(dag)
        }
        for summary in self.specs.summaries.values():
            on_skippable = (
                wait for wait in summary.waits if wait.is_silent_on_skips and wait.task in skippable.get(wait.dag, ())
            )
            for upstream in dict.fromkeys(wait.dag for wait in on_skippable):
                report_skippable_targets(self.lower(summary.id), self.lower(upstream), self._report)
            for plan in self.lower(summary.id).plans if any(wait.dag in unstated for wait in summary.waits) else ():
                if external := unstated.pop(plan.upstream.id, None):
                    report_unstated_timetable(external, plan.wait.where.span, self._report)
