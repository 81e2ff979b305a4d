"""Compares the old specs with the new in each environment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from dagspec.analysis.schedules.describe import describe_schedule
from dagspec.compiler import Compilation
from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics import plural
from dagspec.model.assets import asset_uses
from dagspec.model.project import Project
from dagspec.tools.diff.changes import Change, ChangeKind, DiffReport, Environment, Place, merged
from dagspec.tools.diff.generated import GeneratedChange, generated_changes, unexplained
from dagspec.tools.diff.ids import id_changes
from dagspec.tools.diff.markdown import code, codes
from dagspec.tools.diff.matching import WorkflowPair, pair_workflows
from dagspec.tools.diff.schedules import calendar_changes, runs_to_catch_up, timing_changes
from dagspec.tools.diff.user_code import code_changes
from dagspec.tools.diff.values import differences, value_change
from dagspec.tools.diff.waits import deadline_changes, wait_changes
from dagspec.tools.diff.workflows import written_changes

Compiler = Callable[[Environment], Compilation]


def compare(old: Compiler, new: Compiler, chosen: str | None, now: datetime) -> DiffReport:
    """Compares the `chosen` environment, or all, for a deployment at `now`."""
    before, after = old(chosen), new(chosen)
    had, has = (list(side.settings.environments or ()) for side in (before, after))

    def changes_in(name: str, compiled: Compilation) -> list[Change]:
        if name in had:
            return _changes(before if name == chosen else old(name), compiled, now)
        if not before.dag_ids:
            return _changes(before, compiled, now)
        return list(_errors(compiled) if compiled.errors else _added_environment(name, compiled, now))

    if chosen is not None:
        return merged({chosen: changes_in(chosen, after)})
    found: dict[Environment, list[Change]] = {}
    # Where only the environments define some variable, nobody builds without --env.
    if not has or before.ok or after.ok:
        found[None] = _changes(before, after, now)
    for name in has:
        found[name] = changes_in(name, new(name))
    # While the settings cannot be read, their environments only seem to be gone.
    for name in had if after.specs.is_complete else ():
        if name not in has:
            found[name] = [Change(ChangeKind.ENVIRONMENT_REMOVED, [], f"The environment {code(name)} is removed.")]
    return merged(found)


def _added_environment(name: str, new: Compilation, now: datetime) -> Iterator[Change]:
    text = f"The environment {code(name)} is added, with {plural(len(new.dag_ids), 'DAG')}."
    yield Change(ChangeKind.ENVIRONMENT_ADDED, [], text)
    for workflow in new.lowered.project.workflows.values():
        yield from runs_to_catch_up(None, workflow, now)


def _changes(old: Compilation, new: Compilation, now: datetime) -> list[Change]:
    before, after = old.lowered, new.lowered
    pairs, waiting = pair_workflows(before, after), _waiting_dags(after.project)
    changes = [
        *_errors(new),
        *_asset_changes(pairs, before.project, after.project),
        *wait_changes(pairs, after),
        *calendar_changes(before.project, after.project, waiting, now),
        *deadline_changes(pairs, before, after),
        *_settings_changes(before.project, after.project),
        *_added_dags(pairs, before.project, after.project, now),
        *_removed_dags(pairs, before, after.project),
        *id_changes(pairs, before, after),
    ]
    if not new.ok:
        # The markers of a DAG with mistakes only seem to be gone.
        changes = [change for change in changes if change.kind is not ChangeKind.MARKER_REMOVED]
    if any(error.code not in ("no-specs", "unknown-environment") for error in old.errors):
        changes.append(Change(ChangeKind.INCOMPLETE, [], "The old specs have errors, so this may be incomplete."))
    for name, external in after.project.external.items():
        if was := before.project.dag(name):
            changes += timing_changes(was, external, waiting.get(name, ()), now)
    generated: list[GeneratedChange] = []
    for pair in pairs:
        changes += timing_changes(pair.old, pair.new, waiting.get(pair.new.id, ()), now)
        if (old_dag := before.dags.get(pair.old.id)) and (new_dag := after.dags.get(pair.new.id)):
            generated += (found := list(generated_changes(old_dag, new_dag)))
            has_deadlines = pair.old.deadlines or pair.new.deadlines
            if not (found or has_deadlines) and old_dag.tasks.keys() <= new_dag.tasks.keys():
                # Its spec may be written differently, but Airflow gets the same.
                continue
        changes += written_changes(pair, new.name_of)
    return [*changes, *unexplained(generated, changes, after), *code_changes(before, after)]


def _asset_changes(pairs: Sequence[WorkflowPair], old: Project, new: Project) -> Iterator[Change]:
    """Yields a change for each asset in a DAG's schedule that has other producers than before, or has none."""
    before, after = asset_uses(old), asset_uses(new)
    new_ids = {pair.old.id: pair.new.id for pair in pairs}
    for pair in pairs if new.is_complete else ():
        for name in after.starting[pair.new.id]:
            was = sorted({new_ids.get(dag_id, dag_id) for dag_id, _ in before.producers.get(name, ())})
            now = sorted({dag_id for dag_id, _ in after.producers.get(name, ())})
            if was != now or not (now or name in before.starting[pair.old.id]):
                updated = f"is now updated by {codes(now)}" if now else "**is updated by nothing in the project**"
                text = f"{code(name)}, which starts it, {updated}{f'; it was by {codes(was)}' if was else ''}."
                yield Change(ChangeKind.ASSET, [Place(pair.new.id)], text, facts={"key": name, "old": was, "new": now})


def _waiting_dags(project: Project) -> dict[str, list[str]]:
    """Returns the ids of the DAGs that wait for each DAG, also by a wait that no longer builds."""
    waiting: dict[str, set[str]] = {}
    for workflow in project.workflows.values():
        for wait in (wait for step in workflow.steps.values() for wait in step.spec.waits_for):
            waiting.setdefault(wait.dag or workflow.id, set()).add(workflow.id)
    return {dag_id: sorted(names) for dag_id, names in waiting.items()}


def _added_dags(pairs: Sequence[WorkflowPair], old: Project, new: Project, now: datetime) -> Iterator[Change]:
    # Under a new id, a DAG has no runs to go on from.
    for workflow in (pair.new for pair in pairs if pair.old.id != pair.new.id):
        yield from runs_to_catch_up(None, workflow, now)
    kept = {pair.new.id for pair in pairs}
    for workflow in (workflow for workflow in new.workflows.values() if workflow.id not in kept):
        state = "switched on" if workflow.id in old.disabled else "added"
        task_count = sum(step.arms is None for step in workflow.steps.values())
        text = f"{plural(task_count, 'task')}, {code(describe_schedule(workflow.spec))}."
        yield Change(ChangeKind.DAG_ADDED, [Place(workflow.id)], text, state)
        yield from runs_to_catch_up(None, workflow, now)


def _removed_dags(pairs: Sequence[WorkflowPair], old: LoweredProject, new: Project) -> Iterator[Change]:
    # While a file cannot be read, its workflows only seem to be gone.
    if not new.is_complete:
        return
    for name in sorted(old.project.workflows.keys() - {pair.old.id for pair in pairs}):
        task_ids = old.dags[name].tasks if name in old.dags else sorted(old.project.workflows[name].task_ids)
        lists = {"lost_ids": [str(Place(name, task_id)) for task_id in task_ids]}
        state = "switched off" if name in new.disabled else "removed"
        yield Change(ChangeKind.DAG_REMOVED, [Place(name)], "", state, lists=lists)


def _settings_changes(old: Project, new: Project) -> Iterator[Change]:
    if not old.workflows or not new.is_complete:
        return
    for difference in differences(_settings(old), _settings(new)):
        change = value_change(ChangeKind.SETTING, [], difference)
        yield Change(ChangeKind.SETTING, [], f"In `dagspec.yaml`, {change.text}", facts=change.facts)
    for name in old.external.keys() ^ new.external.keys():
        state = "now listed under `external`" if name in new.external else "no longer listed under `external`"
        yield Change(ChangeKind.SETTING, [Place(name)], "", state)


def _settings(project: Project) -> dict[str, object]:
    written = project.settings
    return {"airflow": project.target.name, "markers": written.markers, "out": written.out, "ignore": [*written.ignore]}


def _errors(new: Compilation) -> Iterator[Change]:
    """Yields one change for each kind of error in the new specs."""
    workflows = new.lowered.project.workflows.values()
    per_file = Counter(workflow.spec.where.source.path for workflow in workflows)
    names = {path: workflow.id for workflow in workflows if per_file[path := workflow.spec.where.source.path] == 1}
    for kind in dict.fromkeys(error.code for error in new.errors):
        alike = [error for error in new.errors if error.code == kind]
        places = dict.fromkeys(names.get(error.path) or new.name_of(error.span.source) for error in alike)
        first = alike[0]
        at = f"{new.name_of(first.span.source)}:{first.line}"
        lead = f"The first of {len(alike):,}, at" if len(alike) > 1 else "At"
        text = f"{code(kind)} in {codes(places, most=100)}. {lead} {code(at)}: {code(first.message)}"
        yield Change(ChangeKind.ERROR, [], text, facts={"code": kind, "errors": len(alike)})
