"""Makes one HTML page with all that it needs inside, so that it works offline."""

from __future__ import annotations

from datetime import date
from pathlib import PurePath

from jinja2.utils import htmlsafe_json_dumps

from dagspec.compiler.lower.project import LoweredProject
from dagspec.runtime.periods import start_of_day
from dagspec.support.layouts import LAYOUTS, layout
from dagspec.support.zones import zone
from dagspec.tools.graph.project_view import project_view
from dagspec.tools.graph.step_view import step_view
from dagspec.tools.graph.surroundings import Surroundings
from dagspec.tools.graph.timeline import main_zone, timeline
from dagspec.tools.graph.views import Box


def as_page(lowered: LoweredProject, specs: PurePath, day: date, opened: tuple[str, str] | None) -> str:
    """Returns a page that can show the project, every DAG, and the timeline around a day.

    It starts at `opened`, which is the name of one of the page's views and a DAG. Its paths are relative to `specs`.
    """
    surroundings = Surroundings(lowered, start_of_day(day, zone(main_zone(lowered.project))))
    dags = []
    for dag in lowered.dags.values():
        view = step_view(lowered.project.workflows[dag.id], dag, surroundings, specs)
        dags.append((dag.id, view._asdict() | {"boxes": list(map(_plain, view.boxes))}))
    project = project_view(lowered)
    data = {
        "project": {"boxes": list(map(_plain, project.boxes)), "arrows": project.arrows},
        "dags": dags,
        "timeline": timeline(lowered, day),
        "opened": opened,
    }
    return layout("graph/page.html.jinja").render(
        data=htmlsafe_json_dumps(data, separators=(",", ":")),
        text_of=lambda name: (LAYOUTS / "graph" / name).read_text("utf-8"),
    )


def _plain(box: Box) -> dict[str, object]:
    """Returns the box's fields that are not empty. Details and arrows go into the page as lists."""
    return {name: value for name, value in box._asdict().items() if value}
