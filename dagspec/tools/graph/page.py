"""Makes one HTML page with all that it needs inside, so that it works offline."""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from datetime import date
from pathlib import PurePath

from jinja2.utils import htmlsafe_json_dumps

from dagspec.compiler.lower.project import LoweredProject
from dagspec.diagnostics.wording import plural
from dagspec.runtime.periods import start_of_day
from dagspec.support.layouts import LAYOUTS, layout
from dagspec.support.zones import zone
from dagspec.tools.graph.dependencies import WHOLE_RUN, Dependencies, known_tasks
from dagspec.tools.graph.drawing import Box
from dagspec.tools.graph.project_view import distances_from, project_view
from dagspec.tools.graph.reach import reach_data
from dagspec.tools.graph.step_view import StepView, step_view
from dagspec.tools.graph.surroundings import Surroundings, Waiters
from dagspec.tools.graph.timeline import main_zone, timeline

_FILES = LAYOUTS / "graph"


def as_page(lowered: LoweredProject, specs: PurePath, day: date, opened: tuple[str, str] | None) -> str:
    """Returns a page that can show the project, every DAG, and the timeline around a day.

    It starts at `opened`, which is the name of one of the page's views and a DAG. Its paths are relative to `specs`.
    """
    project, waiters = project_view(lowered), Waiters(lowered)
    views = _dag_views(lowered, specs, day, waiters)
    boxes = {dag_id: view.boxes for dag_id, view in views.items()}
    dependencies = Dependencies(lowered)
    counts = {dag_id: len(distances_from(dag_id, project, dependencies, "downstream")) for dag_id in boxes}
    overview = {
        "boxes": [_dag_box(box, boxes[box.id], counts[box.id], waiters) for box in project.boxes],
        "arrows": project.arrows,
        "opened": opened,
        "day": day.isoformat(),
    }
    parts = {
        "dags": [(dag_id, view._asdict() | {"boxes": list(map(_plain, view.boxes))}) for dag_id, view in views.items()],
        "reach": reach_data(lowered, project, boxes, dependencies),
        "timeline": timeline(lowered, day),
    }
    texts = {name: json.dumps(part, separators=(",", ":")) for name, part in parts.items()}
    texts["elk-worker"] = (_FILES / "vendor/elkjs/elk-worker.min.js").read_text("utf-8")
    return layout("graph/page.html.jinja").render(
        overview=htmlsafe_json_dumps(overview, separators=(",", ":")),
        # The first view needs none of these, and a browser gets past them much sooner if they are compressed.
        packed={name: b64encode(zlib.compress(text.encode())).decode() for name, text in texts.items()},
        modules=_modules(),
        text_of=lambda name: (_FILES / name).read_text("utf-8"),
    )


def _dag_views(lowered: LoweredProject, specs: PurePath, day: date, waiters: Waiters) -> dict[str, StepView]:
    surroundings = Surroundings(lowered, start_of_day(day, zone(main_zone(lowered.project))))
    workflows = lowered.project.workflows
    views = {dag.id: step_view(workflows[dag.id], dag, surroundings, specs) for dag in lowered.dags.values()}
    for dag_id, task_ids in known_tasks(lowered).items():
        views[dag_id] = StepView(list(map(_external_box, task_ids)), written=[], generated=[])
    return {dag_id: view._replace(boxes=waiters.marked(dag_id, view.boxes)) for dag_id, view in views.items()}


def _dag_box(box: Box, boxes_inside: Sequence[Box], downstream_count: int, waiters: Waiters) -> dict[str, object]:
    """Returns a DAG's box with what only the page shows: its counts, and who waits for its whole run."""
    task_count = sum(inner.kind == "task" for inner in boxes_inside)
    note = plural(task_count, "known task" if box.kind == "external" else "task")
    box = box._replace(note=note, details=(*waiters.of_whole_run(box.id), *box.details))
    return _plain(box) | {"downstreamCount": downstream_count}


def _plain(box: Box) -> dict[str, object]:
    """Returns the box's fields that are not empty. Details and arrows go into the page as lists."""
    return {name: value for name, value in box._asdict().items() if value}


def _modules() -> dict[str, str]:
    """Returns each script as a URL that holds it, by the name under which the others import it."""
    scripts, urls = _FILES / "scripts", {}
    for path in sorted(scripts.rglob("*.js")):
        name = path.relative_to(scripts).as_posix()
        # The comment gives the module its name in stack traces.
        source = f"{path.read_text('utf-8')}//# sourceURL={name}"
        urls[name] = f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"
    return urls


def _external_box(task_id: str) -> Box:
    kind, title = ("run", "the whole run") if task_id == WHOLE_RUN else ("task", task_id)
    return Box(task_id, kind, title, "external", task_ids=(task_id,))
