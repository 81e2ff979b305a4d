"""Draws one DAG for the page: the author's steps in their groups, with the generated tasks to show on request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import NamedTuple

from dagspec.language.source.node import Node
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.model.graph import Dag, Task
from dagspec.model.ids import Role
from dagspec.model.project import Step, Workflow
from dagspec.tools.graph.dag_view import edges_of, marker_view, task_box, work_by_step
from dagspec.tools.graph.drawing import Arrow, Box, Detail
from dagspec.tools.graph.surroundings import Surroundings

_LONGEST_DETAIL = 2000
_PLAIN_ACTIONS = ("bash", "python", "sql", "wait_until", "trigger", "fan_out", "if", "switch", "group")
# These keys change how a step runs, so its box names them.
_NOTABLE_KEYS = ("done_if", "requires", "expand", "expand_kwargs", "teardown_for", "deadline")
_KEYS_IN_DETAILS = ("if", "switch", "wait_until", "trigger", "fan_out", "group", *_NOTABLE_KEYS)
_NOTABLE_SETTINGS = ("allow_failure", "depends_on_past")


class StepView(NamedTuple):
    """Holds every box of a DAG, and two sets of arrows between them."""

    boxes: list[Box]
    # The needs as the author wrote them, which leave out the generated boxes.
    written: list[Arrow]
    # The edges that Airflow has.
    generated: list[Arrow]


def step_view(workflow: Workflow, dag: Dag, surroundings: Surroundings, specs: PurePath) -> StepView:
    boxes = _Boxes(workflow, dag, surroundings, specs)
    markers, outside = marker_view(dag), surroundings.around(workflow, dag)
    needs = [Arrow(need.id, step.id) for step in workflow.steps.values() for need in step.needs]
    return StepView(
        boxes=[*boxes.of_steps(), *boxes.of_generated_tasks(), *markers.boxes, *outside.boxes],
        written=needs + outside.to_steps,
        generated=[
            arrow._replace(source=boxes.id_for(arrow.source), target=boxes.id_for(arrow.target))
            for arrow in (*edges_of(dag), *markers.arrows, *outside.to_tasks)
        ],
    )


class _Boxes:
    """Makes the boxes of one DAG. A step's box has the step's id, and stands for its own Airflow task too."""

    def __init__(self, workflow: Workflow, dag: Dag, surroundings: Surroundings, specs: PurePath) -> None:
        self._steps = workflow.steps
        self._dag = dag
        self._surroundings = surroundings
        self._specs = specs
        self._work = work_by_step(dag)
        self._prefixes = _shared_prefixes(workflow.steps)
        self._generated = [task for task in dag.tasks.values() if task.role not in (Role.WORK, Role.MARKER)]
        self._generated_by_step: dict[str, list[Task]] = {}
        for task in self._generated:
            self._generated_by_step.setdefault(task.step, []).append(task)

    def id_for(self, task_id: str) -> str:
        """Returns the id of the box that shows an Airflow task. The id of a box from outside the DAG stays."""
        task = self._dag.tasks.get(task_id)
        if task and task.role is Role.WORK:
            return task.step
        # A step with an `id` of its own may have the name of a generated task.
        return f"generated/{task_id}" if task_id in self._steps else task_id

    def of_steps(self) -> Iterator[Box]:
        """Yields a box for each step, and one around the steps of each arm and each shared prefix."""
        holders: dict[str, Box] = {}
        for step in self._steps.values():
            parent, prefix = self._parent_of(step), self._prefixes.get(step.id, step.parent)
            if step.arm:
                holders[parent] = Box(id=parent, kind="arm", title=step.arm, subtitle="", parent=step.parent or "")
            elif step.id in self._prefixes:
                holders[parent] = Box(id=parent, kind="group", title=parent, subtitle="")
            yield self._step_box(step, step.id.removeprefix(f"{prefix}.") if prefix else step.id, parent)
        yield from holders.values()

    def of_generated_tasks(self) -> Iterator[Box]:
        for task in self._generated:
            step = self._steps.get(task.step)
            details = [Detail("Belongs to", task.step, self._dag.id, task.step)] if step else []
            details += self._facts(task, task.origin)
            # Those of a group or a branch are drawn inside it, and those of a task beside it.
            parent = self._parent_of(step) if step and step.arms is None else task.step
            yield task_box(task)._replace(id=self.id_for(task.id), parent=parent, details=tuple(details))

    def _parent_of(self, step: Step) -> str:
        if step.arm:
            return f"{step.parent}/{step.arm}"
        return f"{self._prefixes[step.id]}.*" if step.id in self._prefixes else step.parent or ""

    def _step_box(self, step: Step, title: str, parent: str) -> Box:
        work = self._work.get(step.id)
        details = [Detail("Id in Airflow", work.id)] if work and work.id != step.id else []
        details += [Detail("Doc", step.spec.doc)] if step.spec.doc else []
        details += self._surroundings.details_of(self._dag.id, step.id)
        for key in filter(step.spec.where.get, _KEYS_IN_DETAILS):
            details.append(Detail(key, _cut(_in_one_line(step.spec.where.at(key)))))
        details += self._facts(work, step.spec.where)
        for task in self._generated_by_step.get(step.id, ()):
            details.append(Detail("Generated tasks", task.id, self._dag.id, self.id_for(task.id)))
        is_branch = step.spec.if_ or step.spec.switch
        return Box(
            id=step.id,
            kind="task" if step.arms is None else "branch" if is_branch else "group",
            title=title,
            subtitle=_summary(step),
            parent=parent,
            details=tuple(details),
            task_ids=(work.id,) if work else (),
        )

    def _facts(self, task: Task | None, origin: Node) -> Iterator[Detail]:
        if task and isinstance(task.program, str):
            yield Detail("Runs", _cut(task.program))
        if task and task.comment:
            yield Detail("Note", task.comment)
        span = origin.key_span
        yield Detail("Written in", f"{PurePath(span.source.path).relative_to(self._specs).as_posix()}:{span.line}")


def _shared_prefixes(steps: Mapping[str, Step]) -> dict[str, str]:
    """Returns the prefix `load` for top-level steps named `load.a` and `load.b`, which are drawn as a group.

    DAGs that were ported from hand-written ones keep their groups only in such names.
    """
    prefixes = {step.id: step.id.partition(".")[0] for step in steps.values() if not step.parent and "." in step.id}
    counts = Counter(prefixes.values())
    return {step_id: prefix for step_id, prefix in prefixes.items() if counts[prefix] > 1}


def _summary(step: Step) -> str:
    """Returns the line under a step's name, such as "bash, done_if"."""
    spec = step.spec
    words = [spec.operator.name.rpartition(".")[2]] if spec.operator else []
    words += filter(spec.where.get, (*_PLAIN_ACTIONS, *_NOTABLE_KEYS))
    words += filter(step.settings.get, _NOTABLE_SETTINGS if step.arms is None else ())
    if step.trigger_rule != TriggerRule.ALL_SUCCESS:
        words.append(str(step.trigger_rule))
    return ", ".join(words)


def _in_one_line(node: Node) -> str:
    """Returns a value much as it would be written in YAML's flow style."""
    if isinstance(node.value, dict):
        return "{" + ", ".join(f"{key}: {_in_one_line(inner)}" for key, inner in node.value.items()) + "}"
    return f"[{', '.join(map(_in_one_line, node.value))}]" if isinstance(node.value, list) else node.text


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_DETAIL else f"{text[:_LONGEST_DETAIL]}…"
