"""Holds the pass that decides how each `$output` reaches its task.

Airflow's own reference, `task.output`, adds an edge from the task that returned the value. That edge could override a
trigger rule, an allowed failure or a `done_if`, so the reference is used only where it changes nothing. Elsewhere an
argument gets an `OutputOf`, which adds no edge, and `expand` gets a task of its own that returns the list.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from dagspec.analysis.outcomes.ancestry import Ancestry
from dagspec.compiler.lower.patterns.context import StepContext
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Call, Output, Value, runtime, with_outputs_replaced
from dagspec.model.graph import Behaviour, Task, Tasks
from dagspec.model.ids import Role
from dagspec.model.project import Step


def wire_outputs(tasks: Tasks, context_of: Callable[[str], StepContext]) -> Iterator[Task]:
    """Yields the tasks with each `$output` in its final form, and any tasks that have to be added for that."""
    ancestry = Ancestry(tasks)
    for task in tasks.values():
        if not (task.step and (context := context_of(task.step)).step.outputs):
            yield task
            continue
        sources = [context.workflow.steps[source] for source in context.step.outputs.values()]
        # Where the source has succeeded anyway, an edge from it changes nothing.
        sure_to_have_succeeded = {
            source.task_id
            for source in sources
            if task.trigger_rule == context.step.trigger_rule == TriggerRule.ALL_SUCCESS
            and not (task.per_item or source.per_item)
            and ancestry.runs_only_after(task.id, source.task_id)
        }
        # Airflow's own reference would give an expanded task's results as a lazy sequence, and not as a list.
        unexpanded_parents = {source.task_id for source in sources if not source.spec.lists}.intersection(task.upstream)
        task = _with_references(task, context, sure_to_have_succeeded & unexpanded_parents)
        lists = _lists_from_outputs(task, context).values()
        if all(output.task in sure_to_have_succeeded and not output.key for output in lists):
            yield task._replace(upstream=tuple(dict.fromkeys([*task.upstream, *(output.task for output in lists)])))
        else:
            yield from _behind_items_tasks(task, context)


def with_lists_from_tasks(task: Task, context: StepContext) -> list[Task]:
    """Returns the task, after one that returns the list for each `$output` that it is expanded over."""
    if not _lists_from_outputs(task, context):
        return [task]
    return _behind_items_tasks(_with_references(task, context, set()), context)


def _with_references(task: Task, context: StepContext, direct: set[str]) -> Task:
    """Keeps Airflow's own reference only for the sources in `direct`, and for whole lists to expand over."""

    def without_edge(output: Output) -> Value:
        return _output_without_edge(context.source_of(output), output.key, context.step)

    def reference(output: Output) -> Value:
        return output if output.task in direct and not output.key else without_edge(output)

    arguments = {name: with_outputs_replaced(value, reference) for name, value in task.arguments.items()}
    # Even among written items, Airflow's own reference would fail a source that does not return a list.
    lists = task.expand
    if lists:
        lists = {
            name: items if isinstance(items, Output) else with_outputs_replaced(items, without_edge)
            for name, items in lists.items()
        }
    return task._replace(arguments=arguments, expand=lists)


def _lists_from_outputs(task: Task, context: StepContext) -> dict[str, Output]:
    """Returns the outputs that the task expands over, by the names that the spec gives these arguments."""
    lists = zip(context.step.spec.lists, (task.expand or {}).values(), strict=False)
    return {name: items for name, items in lists if isinstance(items, Output)}


def _behind_items_tasks(task: Task, context: StepContext) -> list[Task]:
    """Puts tasks that return the lists between the task and its parents. They take over its trigger rule."""
    outputs = _lists_from_outputs(task, context)
    added: list[Task] = []
    # The gate of a `depends_on_past` chain looks at its own children.
    staying = [context.id_of(Role.PAST)]
    upstream = [parent for parent in task.upstream if parent not in staying]
    trigger_rule = task.trigger_rule
    source_ids = list(dict.fromkeys(output.task for output in outputs.values()))
    if _may_start_before(outputs.values(), context):
        if trigger_rule != TriggerRule.ALL_SUCCESS:
            start = context.placeholder(Role.START, upstream, trigger_rule)
            added.append(start)
            upstream, trigger_rule = [start.id], TriggerRule.ALL_SUCCESS
        comment = "The trigger rule may fire before the lists to expand over are there."
        sources_over = context.placeholder(Role.SOURCES, source_ids, TriggerRule.ALL_DONE, comment)
        added.append(sources_over)
        upstream.append(sources_over.id)
    items_tasks = {name: _items_task(context, name, output, upstream, trigger_rule) for name, output in outputs.items()}
    lists = {
        argument: Output(items_tasks[name].id, None, items_tasks[name].origin) if name in items_tasks else items
        for name, (argument, items) in zip(context.step.spec.lists, (task.expand or {}).items(), strict=True)
    }
    parents = (
        *(parent.id for parent in items_tasks.values()),
        *(parent for parent in task.upstream if parent in staying),
    )
    expanded = task._replace(upstream=parents, trigger_rule=TriggerRule.ALL_SUCCESS, expand=lists)
    return [*added, *items_tasks.values(), expanded]


def _may_start_before(outputs: Iterable[Output], context: StepContext) -> bool:
    """Tells whether the step's trigger rule can be met while the source of one of these outputs is still running."""
    trigger_rule = context.step.trigger_rule
    if trigger_rule in {TriggerRule.ALL_FAILED, TriggerRule.NONE_SKIPPED, TriggerRule.ALL_DONE_MIN_ONE_SUCCESS}:
        # An expanded task counts as failed as soon as one member has failed.
        return any(context.source_of(output).has_many_outputs for output in outputs)
    return trigger_rule.can_start_early


def _output_without_edge(source: Step, key: str | None, reader: Step) -> Call:
    """Makes the `OutputOf(...)` call by which `reader` gets what `source` returned. It adds no edge."""
    options: dict[str, Value] = {}
    if source.per_item and source.per_item == reader.per_item:
        options["of_same_item"] = True
    elif source.has_many_outputs:
        options["expanded"] = True
    return Call(runtime("outputs", "OutputOf"), (source.task_id, key) if key else (source.task_id,), options)


def _items_task(
    context: StepContext, argument: str, output: Output, upstream: Iterable[str], trigger_rule: TriggerRule
) -> Task:
    """Makes a task that returns the list to expand over.

    Airflow can expand a task only over the whole output of a direct parent.
    """
    source = _output_without_edge(context.source_of(output), output.key, context.step)
    arguments = {"source": source, **context.inherited()}
    origin = context.step.spec.list_node(argument)
    operator = runtime("outputs", "ItemsOf")
    return context.task(
        Role.OVER,
        operator,
        arguments,
        upstream=upstream,
        origin=origin,
        behaviour=Behaviour(),
        name=argument,
        trigger_rule=trigger_rule,
    )
