"""Makes one HTML page with all that it needs inside, so that it works offline."""

from __future__ import annotations

from jinja2.utils import htmlsafe_json_dumps

from dagspec.compiler.lower.project import LoweredProject
from dagspec.support.layouts import LAYOUTS, layout
from dagspec.tools.graph.views import View, dag_view, project_view

_PARTS = {"style": "page.css", "script": "page.js", "dagre": "dagre/dagre.min.js", "dagre_licence": "dagre/LICENSE"}


def as_page(lowered: LoweredProject, opened: str | None) -> str:
    """Returns a page that can show the project and every DAG. It starts at the DAG `opened`, if one is given."""

    def plain(view: View) -> dict[str, object]:
        return {"boxes": [box._asdict() for box in view.boxes], "arrows": [arrow._asdict() for arrow in view.arrows]}

    dags = [[dag_id, plain(dag_view(lowered, dag_id))] for dag_id in lowered.dags]
    data = htmlsafe_json_dumps({"project": plain(project_view(lowered)), "dags": dags, "opened": opened})
    parts = {name: (LAYOUTS / "graph" / file).read_text("utf-8") for name, file in _PARTS.items()}
    return layout("graph/page.html.jinja").render(data=data, **parts)
