"""Draws the project, or one DAG with the tasks that the compiler added, to standard output. The format html is one
page that works offline, with every DAG, a search and a timeline.

examples:
  dagspec graph specs
  dagspec graph specs monthly_c --format dot | dot -Tsvg > monthly_c.svg
  dagspec graph specs parent_a --downstream
  dagspec graph specs --format html --at 2026-03-09 > graph.html
"""

from __future__ import annotations

import argparse
from datetime import date, datetime, timezone

from dagspec.cli import CommandError
from dagspec.cli.common import (
    add_optional_dag_argument,
    add_project_arguments,
    find_workflow,
    optional_dag,
    project_without_errors,
    read_date,
)
from dagspec.model.project import Project
from dagspec.runtime.periods import local_day
from dagspec.support.zones import zone
from dagspec.tools.graph.dag_view import dag_view
from dagspec.tools.graph.drawing import as_dot, as_mermaid
from dagspec.tools.graph.page import as_page
from dagspec.tools.graph.project_view import project_view, reach_of
from dagspec.tools.graph.timeline import main_zone

# The page's view of a DAG, by whether --upstream and --downstream are given.
_VIEWS = {(False, False): "tasks", (True, False): "upstream", (False, True): "downstream", (True, True): "around"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    add_optional_dag_argument(parser)
    parser.add_argument("--format", choices=("mermaid", "dot", "html"), default="mermaid", help="(default: mermaid)")
    parser.add_argument("--upstream", action="store_true", help="draw all DAGs that lead to DAG, not its tasks")
    parser.add_argument("--downstream", action="store_true", help="draw all DAGs that follow from DAG, not its tasks")
    parser.add_argument(
        "--at",
        metavar="DATE",
        help="for html: the timeline covers the three months around this day (default: today)",
    )


def run(arguments: argparse.Namespace) -> int:
    dag_id = optional_dag(arguments)
    wants_reach = arguments.upstream or arguments.downstream
    if wants_reach and not dag_id:
        raise CommandError("--upstream and --downstream need a DAG")
    if arguments.at and arguments.format != "html":
        raise CommandError("--at is for the timeline, which only --format html has")
    lowered = project_without_errors(arguments)
    # An external DAG has no tasks to draw, but it has a reach.
    if dag_id and not (wants_reach and dag_id in lowered.project.external):
        find_workflow(lowered, dag_id, arguments)
    if arguments.format == "html":
        opened = (_VIEWS[arguments.upstream, arguments.downstream], dag_id) if dag_id else None
        print(as_page(lowered, arguments.specs, _day(arguments.at, lowered.project), opened), end="")
        return 0
    if not dag_id:
        view = project_view(lowered)
    elif wants_reach:
        view = reach_of(dag_id, lowered, upstream=arguments.upstream, downstream=arguments.downstream)
    else:
        view = dag_view(lowered, dag_id)
    print(as_dot(view) if arguments.format == "dot" else as_mermaid(view), end="")
    return 0


def _day(written: str | None, project: Project) -> date:
    zone_name = main_zone(project)
    return local_day(read_date(written, zone_name) if written else datetime.now(timezone.utc), zone(zone_name))
