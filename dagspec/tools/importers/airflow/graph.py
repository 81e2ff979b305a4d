"""Converts a loaded DAG's tasks, groups and edges into the table of steps."""

from __future__ import annotations

from collections.abc import Container

from dagspec.client.dag_folder.model import Json, LoadedDag, LoadedTask, plain
from dagspec.diagnostics import Mistake, quoted
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.tools.importers.airflow.tasks import SaveFile, convert_sensor, convert_task, expansion_of, take_defaults
from dagspec.tools.importers.airflow.tasks_module import CannotCarryError
from dagspec.tools.importers.airflow.values import Converter, Holder, as_prose
from dagspec.tools.importers.specs.dump import Data, literal
from dagspec.tools.importers.specs.names import unused
from dagspec.tools.importers.specs.steps import ImportedStep, Link, StepPath, Steps

NOT_FOR_GENERATED_TASKS = ("outlets", "soft_fail", "never_fail", "wait_for_downstream")


def step_paths(dag: LoadedDag, awaited: Container[str]) -> dict[str, StepPath]:
    """Returns the path in the spec of each task and group, by its id.

    Existing specs name the `awaited` tasks by their ids. So if such a task's path would not spell its id, it leaves its
    group and stands at the top.
    """
    paths: dict[str, StepPath] = {}
    taken: dict[StepPath, set[str]] = {}

    def place(step_id: str, group: str | None) -> StepPath:
        if step_id not in paths:
            around = place(group, plain(dag.groups[group]["parent"])) if group else ()
            name = unused(step_id.removeprefix(f"{group}.") if group else step_id, taken.setdefault(around, set()))
            taken[around].add(name)
            paths[step_id] = (*around, name)
        return paths[step_id]

    for task in dag.tasks.values():
        if ".".join(place(task.id, task.group)) != task.id and task.id in awaited:
            del paths[task.id]
            place(task.id, None)
    return paths


def groups_around(task: LoadedTask) -> list[str]:
    """Returns the ids of the groups that hold the task, outermost first."""
    groups: list[str] = []
    group = task.group
    while group:
        groups.insert(0, group)
        group = plain(task.dag.groups[group]["parent"])
    return groups


def convert_graph(converter: Converter, save_file: SaveFile, sensors: Container[str]) -> Steps:
    """Returns the steps. Those of `sensors`, which are to become waits, have the keys of a wait."""
    dag, paths = converter.dag, converter.paths
    order = {task_id: index for index, task_id in enumerate(dag.tasks)}
    steps: Steps = {}
    for task in dag.tasks.values():
        inherited: Json = _default_args_for_each_task(dag)
        is_in_its_group = len(paths[task.id]) > 1
        for group in groups_around(task):
            if is_in_its_group:
                steps.setdefault(paths[group], ImportedStep(paths[group], group, is_group=True))
            inherited |= dag.groups[group]["default_args"]
        # Settings go into the group's `defaults`. Any other argument is written on the tasks that take it.
        takes = set(task.facts["takes"]).difference(SETTING_ARGUMENTS.values() if is_in_its_group else (), ["params"])
        inherited = {name: value for name, value in inherited.items() if name in takes}
        if task.id in sensors:
            body = convert_sensor(task, inherited, converter)
        else:
            body = convert_task(task, inherited, converter, save_file)
        upstream = sorted(task.upstream, key=order.__getitem__)
        setups = [parent for parent in upstream if parent in task.setups]
        steps[paths[task.id]] = ImportedStep(
            path=paths[task.id],
            id=task.id,
            body=_rule(task, [Link(paths[setup]) for setup in setups]) | body,
            needs=[paths[parent] for parent in upstream if parent not in setups],
            needs_direct_edges=task.has("is_setup") or task.has("skips_others"),
        )
    for step in steps.values():
        if step.is_group:
            step.body = _group(step.id, converter, but=arguments_under_with(steps))
    return steps


def _default_args_for_each_task(dag: LoadedDag) -> Data:
    """Returns the `default_args` that are written on each task, since in a spec they would reach generated ones too."""
    shared, own = dag.facts["default_args"], dag.facts["arguments"]
    # Unless the DAG has another date of its own, the one here is the spec's `start` or `end`.
    dates = [name for name in ("start_date", "end_date") if own.get(name) not in (None, shared.get(name))]
    return {name: shared[name] for name in (*NOT_FOR_GENERATED_TASKS, *dates) if shared.get(name)}


def arguments_under_with(steps: Steps) -> set[str]:
    """Returns the arguments that some task has under `with`. The same setting under `defaults` would conflict."""
    return {name for step in steps.values() for name in step.body.get("with", ())}


def _rule(task: LoadedTask, setups: list[Link]) -> Data:
    if setups:
        return {"teardown_for": setups[0] if len(setups) == 1 else setups}
    rule = "all_done" if task.has("is_teardown") else task.trigger_rule
    # Without parents a rule has nothing to look at.
    return {"trigger_rule": rule} if rule != "all_success" and task.upstream else {}


def _group(group_id: str, converter: Converter, but: set[str]) -> Data:
    facts = converter.dag.groups[group_id]
    holder = Holder(group_id, converter.dag.file.span(plain(facts["line"])))
    try:
        body = expansion_of(facts, holder, converter)
    except CannotCarryError as error:
        raise Mistake(holder.span, "import-failed", f"{quoted(group_id)} cannot be converted: {error}") from None
    if isinstance(tooltip := facts["settings"]["tooltip"], str) and tooltip.strip():
        body["doc"] = as_prose(literal(tooltip))
    shared = {name: value for name, value in facts["default_args"].items() if name in SETTING_ARGUMENTS.values()}
    defaults = take_defaults(converter.arguments(shared, holder), but)
    return body | {"defaults": defaults} if defaults else body
