"""Works out the page's answers to "what is upstream and downstream of this?", for each DAG and each box in one."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from dagspec.compiler.lower.project import LoweredProject
from dagspec.compiler.waits.plan import is_chain
from dagspec.support.ordering import in_order
from dagspec.tools.graph.dependencies import WHOLE_RUN, Dependencies, Point, launch_of
from dagspec.tools.graph.drawing import Box, Drawing, contents_of
from dagspec.tools.graph.project_view import distances_from

# A set of numbers, as the start and the stop of each range in it: [(0, 3), (7, 8)] holds 0, 1, 2 and 7.
_Ranges = list[tuple[int, int]]


def reach_data(
    lowered: LoweredProject, project: Drawing, boxes: Mapping[str, Sequence[Box]], dependencies: Dependencies
) -> dict[str, object]:
    """Returns the list of the authors' tasks, and what each DAG and box reaches, as indexes into that list."""
    listed = [(dag_id, box) for dag_id in sorted(boxes) for box in boxes[dag_id] if box.kind in ("task", "run")]
    numbers = {Point(dag_id, box.task_ids[0]): number for number, (dag_id, box) in enumerate(listed)}
    deadlines = sorted(
        ((workflow.id, step.id if step else ""), Point(workflow.id, step.sensed_id if step else WHOLE_RUN))
        for workflow in lowered.project.workflows.values()
        for step, _ in workflow.deadlines
    )
    upstream = _reach_of_each(numbers, dependencies.upstream_stages)
    downstream = _reach_of_each(numbers, dependencies.downstream_stages)
    deadline_numbers = {point: number for number, (_, point) in enumerate(deadlines)}
    at_risk = _reach_of_each(deadline_numbers, dependencies.downstream_stages)

    def others(reached: _Ranges, own: Iterable[Point]) -> list[int]:
        return _for_the_page(reached, without={numbers[point] for point in own if point in numbers})

    def tasks_around(dag_id: str, held_boxes: Iterable[Box]) -> dict[str, object]:
        own = [Point(dag_id, task_id) for box in held_boxes for task_id in box.task_ids]
        launches = list(map(launch_of, own))
        return {
            "upstream": others(_union(own, upstream), own),
            # The box for an external DAG's whole run does not count as downstream of its own tasks.
            "downstream": others(_union(launches, downstream), [*own, Point(dag_id, WHOLE_RUN)]),
            "deadlines": [name for start, stop in _union(launches, at_risk) for name, _ in deadlines[start:stop]],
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


def _reach_of_each(numbers: Mapping[Point, int], stages: Sequence[Mapping[Point, list[Point]]]) -> dict[Point, _Ranges]:
    """Returns, for every point, the numbers of the tasks that it leads to.

    A point gets the union of what its successors have. A search from each point would be quadratic in a long chain.
    """
    reach = {point: [(number, number + 1)] for task, number in numbers.items() for point in (task, launch_of(task))}
    for links in reversed(stages) if numbers else ():
        successors_first, cycles = in_order(links, defaultdict(list, links).__getitem__)
        # Without a cycle, one pass is enough.
        before = None
        while before is None or (cycles and reach != before):
            before = dict(reach)
            for point in successors_first:
                reach[point] = _union([point, *links.get(point, ())], reach)
    return reach


def _union(points: Iterable[Point], reach: Mapping[Point, _Ranges]) -> _Ranges:
    union: _Ranges = []
    for start, stop in sorted({found for point in points for found in reach.get(point, ())}):
        if union and start <= union[-1][1]:
            union[-1] = (union[-1][0], max(stop, union[-1][1]))
        else:
            union.append((start, stop))
    return union


def _for_the_page(ranges: _Ranges, without: Iterable[int]) -> list[int]:
    """Returns the first and the last number of each range: [0, 2, 7, 7] holds 0, 1, 2 and 7."""
    bounds = list(chain.from_iterable(ranges))
    kept = set(bounds)
    for number in without:
        # A number is in a range if an odd count of bounds lie at or before it.
        if bisect_right(bounds, number) % 2:
            kept ^= {number, number + 1}
    return [bound - index % 2 for index, bound in enumerate(sorted(kept))]
