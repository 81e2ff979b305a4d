"""Works out the page's answers to "what is upstream and downstream of this?", for each DAG and each box in one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import is_chain
from dagspec.tools.graph.dependencies import WHOLE_RUN, Dependencies, Point
from dagspec.tools.graph.drawing import Box, Drawing, contents_of
from dagspec.tools.graph.project_view import distances_from

# A set of tasks, as the first and the last number of each stretch of them: [0, 2, 7, 7] holds 0, 1, 2 and 7.
Stretches = list[int]


def reach_data(
    lowered: LoweredProject, project: Drawing, boxes: Mapping[str, Sequence[Box]], dependencies: Dependencies
) -> dict[str, object]:
    """Returns the authors' tasks, whose places in that list are their numbers, and what each DAG and box reaches."""
    listed = [(dag_id, box) for dag_id in sorted(boxes) for box in boxes[dag_id] if box.kind in ("task", "run")]
    numbers = {Point(dag_id, box.task_ids[0]): number for number, (dag_id, box) in enumerate(listed)}
    deadlines = {
        Point(workflow.id, step.sensed_id if step else WHOLE_RUN): (workflow.id, step.id if step else "")
        for workflow in lowered.project.workflows.values()
        for step, _ in workflow.deadlines
    }

    def others(reached: Iterable[Point], own: set[Point]) -> Stretches:
        return _as_stretches(numbers[point] for point in reached if point in numbers and point not in own)

    def tasks_around(dag_id: str, held_boxes: Iterable[Box]) -> dict[str, object]:
        own = {Point(dag_id, task_id) for box in held_boxes for task_id in box.task_ids}
        downstream = dependencies.downstream_of(own)
        return {
            "upstream": others(dependencies.upstream_of(own), own),
            # An external DAG's own run is no further task.
            "downstream": others(downstream, {*own, Point(dag_id, WHOLE_RUN)}),
            "deadlines": sorted(deadlines[point] for point in downstream if point in deadlines),
        }

    def of_dag(dag_id: str) -> dict[str, object]:
        contents = contents_of(boxes[dag_id])
        return {
            "dags": {
                "upstream": list(distances_from(dag_id, project, dependencies, "upstream").items()),
                "downstream": list(distances_from(dag_id, project, dependencies, "downstream").items()),
            },
            "laterRuns": _about_later_runs(dag_id, lowered),
            "tasks": tasks_around(dag_id, boxes[dag_id]),
            "boxes": [(box.id, tasks_around(dag_id, contents[box.id])) for box in boxes[dag_id] if box.has_reach],
        }

    return {
        "tasks": [(dag_id, box.id) for dag_id, box in listed],
        "dags": [(dag_id, of_dag(dag_id)) for dag_id in boxes],
    }


def _about_later_runs(dag_id: str, lowered: LoweredProject) -> str:
    """Says why a late run holds up the DAG's next runs, if the spec gives a reason."""
    if not (dag := lowered.dags.get(dag_id)):
        return ""
    if is_chain(dag, lowered.plans[dag_id]):
        return "Runs of this DAG wait for earlier ones, so its later runs can be held up too."
    if limit := dag.arguments.get("max_active_runs"):
        return f"With max_active_runs: {limit}, its later runs can be held up too. The count leaves that out."
    return ""


def _as_stretches(numbers: Iterable[int]) -> Stretches:
    stretches: Stretches = []
    for number in sorted(numbers):
        if stretches and stretches[-1] == number - 1:
            stretches[-1] = number
        else:
            stretches += [number, number]
    return stretches
