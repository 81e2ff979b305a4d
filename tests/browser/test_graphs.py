"""What the page's graphs show."""

import os
import random
import re
from itertools import product

import pytest

from dagspec import compile_project
from dagspec.model.ids import Role
from tests.browser.large_project import AWAITED, DEEP, HUB, LARGEST, long_name
from tests.browser.reader import IN_A_BROWSER
from tests.harness.hostile import HOSTILE
from tests.harness.projects import EXAMPLES, dagspec, write_files
from tests.meaning.random_specs import random_project

pytestmark = IN_A_BROWSER


def reach_as_text(project, dag_id, direction):
    dot = dagspec("graph", project, dag_id, f"--{direction}", "--format", "dot").out
    return set(re.findall(r'(?m)^  "([^"]*)" \[', dot)) - {dag_id}


def test_a_click_on_a_dag_counts_lists_and_marks_all_that_it_reaches(visit, large_project):
    reader = visit()
    assert (len(reader.boxes()), reader.arrows_behind_boxes()) == (214, 0)
    reader.click_box(HUB)
    downstream = reach_as_text(large_project, HUB, "downstream")
    assert len(downstream) == 104 > sum(source == HUB for source, _ in reader.arrows())
    assert reader.text("details.downstream > summary") == "Downstream DAGs (104)"
    assert set(reader.contents("details.downstream a")) == set(reader.boxes("downstream")) == downstream
    reader.click("text=Show 104 downstream")
    reader.click("#all-steps")
    reader.click("details.downstream .more > summary")
    assert {name for name, box in reader.boxes().items() if box["isOnScreen"]} == downstream | {HUB}
    reader.click("details.downstream a:text-is('etl_100')")
    upstream = reach_as_text(large_project, "etl_100", "upstream")
    assert set(reader.contents("details.upstream a")) == upstream > {HUB}
    reader.click(f"text=Show {len(upstream)} upstream")
    assert set(reader.boxes()) == upstream | {"etl_100"}


def test_a_large_dag_opens_on_its_tasks(visit):
    boxes = visit(f"#tasks/{DEEP}").boxes("task")
    assert len(boxes) == 70
    assert sum(box["isOnScreen"] for box in boxes.values()) >= 5


def test_the_largest_dag_is_readable_folded_and_open(visit):
    reader = visit(f"#tasks/{LARGEST}")
    groups = reader.boxes("group")
    assert (len(groups), list(reader.boxes("task")), reader.boxes("generated")) == (34, ["summary"], {})
    assert sum(box["isOnScreen"] for box in groups.values()) >= 10
    assert reader.arrows_behind_boxes() == 0
    reader.click("text=Open all groups")
    tasks = reader.boxes("task")
    assert (len(tasks), reader.arrows_behind_boxes()) == (341, 0)
    assert all(box["title"] == name.rpartition(".")[2] and box["holdsItsText"] for name, box in tasks.items())


def test_a_group_opens_where_it_is(visit):
    reader = visit(f"#tasks/{LARGEST}/app_3.*")
    handle = reader.tab.locator(".chosen .handle")
    before = handle.bounding_box()
    reader.toggle("app_3.*")
    assert handle.bounding_box() == pytest.approx(before, abs=1)
    assert len(reader.boxes("member")) == 10
    reader.toggle("app_3.*")
    assert (reader.boxes("member"), handle.bounding_box()) == ({}, pytest.approx(before, abs=1))


def test_a_click_gives_details_and_moves_nothing(visit):
    reader = visit("#tasks/child")
    before = {name: pytest.approx(box["middle"], abs=0.01) for name, box in reader.boxes().items()}
    reader.click_box("merge")
    assert {name: box["middle"] for name, box in reader.boxes().items()} == before
    assert re.search(r"Written in\s+two_parents.yaml:\d+", reader.text("#details"))


def test_each_selection_marks_its_own_arrows(visit):
    reader = visit("#tasks/child/merge")
    assert (reader.tab.locator(".arrow.upstream").count(), reader.tab.locator(".arrow.downstream").count()) == (2, 2)
    assert "wait__parent_a__load__latest" in reader.texts("#details a")
    reader.click_box("announce")
    reader.click("#to-timeline")
    assert reader.text("h2") == "child"
    reader.back()
    assert (reader.tab.locator(".arrow.upstream").count(), reader.tab.locator(".arrow.downstream").count()) == (3, 1)


def test_a_wait_shows_its_worked_date_and_leads_to_the_awaited_task(visit):
    reader = visit("#tasks/too_early")
    ((name, box),) = reader.boxes("other").items()
    assert (
        "starts up to 10h later Logical date 2026-03-08 02:00 UTC takes logical date 2026-03-08 12:00 UTC"
        in box["text"]
    )
    reader.click_box(name)
    name, box = reader.chosen()
    assert (reader.text("h1"), name, box["isOnScreen"]) == ("noon: 1 task", "load", True)
    reader.go_to(f"#tasks/{HUB}/{AWAITED}")
    reader.click(f".waiters summary:has-text('{LARGEST}')")
    reader.click(f".waiters a:text-is('app_30.{long_name(9)}')")
    name, box = reader.chosen()
    assert (name, box["isOnScreen"]) == (f"app_30.{long_name(9)}", True)


def test_a_dag_shows_the_assets_that_start_it_and_that_it_updates(visit):
    reader = visit("#tasks/warehouse_marts")
    assets = {box["title"]: name for name, box in reader.boxes("asset").items()}
    assert assets.keys() == {f"warehouse://{name}" for name in ("staging/orders", "staging/customers", "marts/revenue")}
    reader.click_box(assets["warehouse://marts/revenue"])
    reader.click("#details a:text-is('warehouse_publish')")
    assert reader.text("h1").startswith("warehouse_publish")


def test_users_text_is_shown_as_text(visit):
    reader = visit("#tasks/hostile/constructor")
    assert reader.tab.text_content("#details pre") == f"set +e; {HOSTILE}"
    assert (reader.tab.locator("img, main b").count(), reader.search('"><b')[0]) == (0, "1 hit")


NEW_KEYS = {
    "for_each": ["eth", "btc"],
    "as": "chain",
    "id": "parse_${{ chain }}",
    "tasks": {
        "tables": {"python": "installed.tables", "id": "list_${{ chain }}", "done_if": {"file": "/x"}},
        "off": {"enabled": False, "needs": "tables"},
        "per_table": {
            "needs": "off",
            "expand": {"table": {"$output": "tables"}},
            "tasks": {"copy": {"python": "installed.copy", "args": {"table": {"$item": "table"}}}},
        },
        "models": {"needs": "per_table", "group": "installed.Models"},
        "each": {"needs": "models", "python": "installed.job", "expand_kwargs": [{"n": 1}, {"n": 2}]},
    },
}


def test_loops_own_ids_and_groups_that_airflow_makes(visit, make_page, tmp_path):
    reader = visit(page=make_page(write_files(tmp_path, {"chains": NEW_KEYS}), "parse_btc"))
    assert {name: box["text"] for name, box in reader.boxes().items()} == {
        "tables": "tables python, done_if",
        "per_table": "per_table 1 task, expand",
        "models": "models group",
        "each": "each python, expand_kwargs",
    }
    assert reader.arrows() == {("tables", "per_table"), ("per_table", "models"), ("models", "each")}
    assert reader.search("list_eth")[1][0] == ("list_eth", "task in parse_eth")
    reader.press("Enter")
    assert (reader.chosen()[0], "Id in Airflow\n\nlist_eth" in reader.text("#details")) == ("tables", True)
    assert reader.texts("#details pre") == ["{file: /x}", "installed.tables"]
    reader.click("#generated")
    assert ("list_eth__todo", "tables") in reader.arrows()


def test_with_generated_tasks_each_example_has_the_edges_that_airflow_gets(visit, make_page):
    project = EXAMPLES / "features"
    reader = visit(page=make_page(project))
    for dag in compile_project(project).lowered.dags.values():
        reader.go_to(f"#tasks/{dag.id}?generated=1&open=*")
        tasks = [task for task in dag.tasks.values() if task.role is not Role.MARKER]
        names = {task.id: task.step if task.role is Role.WORK else task.id for task in tasks}
        drawn = {arrow for arrow in reader.arrows() if set(arrow) <= set(names.values())}
        assert drawn == {(names[parent], names[task.id]) for task in tasks for parent in task.upstream}
        assert (reader.arrows_behind_boxes(), all(box["holdsItsText"] for box in reader.boxes().values())) == (0, True)


def test_random_projects_are_drawn_with_every_box(visit, make_page, tmp_path):
    """Groups, branches and handlers in each other are what a layout engine stumbles over."""
    reader = visit("#timeline")
    for seed in range(int(os.environ.get("DAGSPEC_BROWSER_PROJECTS", "2"))):
        _, dags = random_project(random.Random(seed), tmp_path / str(seed), airflow=3)
        reader.open(make_page(tmp_path / str(seed)).as_uri())
        for dag, options in product(dags.values(), ["", "open=*", "generated=1", "generated=1&open=*"]):
            reader.go_to(f"#tasks/{dag.id}?{options}")
            assert (reader.notice(), reader.arrows_behind_boxes()) == ("", 0), (seed, options)
            assert all(box["holdsItsText"] for box in reader.boxes().values()), (seed, options)
            if "open" in options:
                assert set(reader.boxes("task")) == {task.step for task in dag.tasks.values() if task.role is Role.WORK}
