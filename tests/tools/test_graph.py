"""`dagspec graph`: the text formats, a DAG's reach, and what the page holds. `tests/browser/` uses the page."""

import json
import re
import zlib
from base64 import b64decode

import pytest

from tests.harness.hostile import HOSTILE
from tests.harness.projects import SPECS, dagspec, write_files

DAILY = {"schedule": "0 1 * * *", "start": "2026-01-01"}


def overview_of(page):
    return json.loads(re.search(r'id="overview" type="application/json">(.*?)</script>', page)[1])


def packed_in(page, name):
    return zlib.decompress(b64decode(re.search(rf'id="packed-{name}" type="text/plain">(.*?)<', page)[1])).decode()


def drawn(*call):
    """The ids of the boxes and of the arrows' ends, read from DOT."""
    result = dagspec("graph", *call, "--format", "dot")
    assert result.code == 0, result.err
    boxes = re.findall(r'(?m)^  "([^"]*)" \[', result.out)
    return set(boxes), set(re.findall(r'"([^"]*)" -> "([^"]*)"', result.out))


@pytest.mark.parametrize("style", ["mermaid", "dot"])
@pytest.mark.parametrize("dag_id", ["project", "child"])
def test_graph(style, dag_id, text_snapshot):
    assert dagspec("graph", SPECS, *[dag_id] * (dag_id != "project"), "--format", style).out == text_snapshot


@pytest.fixture
def linked(tmp_path):
    """legacy -> source -> middle -> child -> reader, by a wait, a wait, a trigger and an asset. `side` is beside it."""
    return write_files(
        tmp_path,
        {
            "dagspec": {"external": {"legacy": DAILY | {"timetable": "interval"}}},
            "source": DAILY | {"tasks": {"t": {"waits_for": "legacy/t"}}},
            "side": DAILY | {"tasks": {"t": {"waits_for": "source/t"}}},
            "middle": DAILY | {"tasks": {"t": {"waits_for": "source/t", "trigger": "child", "id": "start_child"}}},
            "child": {"tasks": {"t": {"bash": "x", "produces": "s3://a"}}},
            "reader": {"schedule": {"assets": "s3://a"}, "tasks": {"t": {}}},
        },
    )


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("middle --downstream", "middle child reader"),
        ("middle --upstream", "middle source legacy"),
        ("middle --upstream --downstream", "legacy source middle child reader"),
        ("legacy --downstream", "legacy source side middle child reader"),
        ("reader --downstream", "reader"),
    ],
)
def test_a_reach_follows_waits_child_runs_and_assets(linked, call, expected):
    boxes, arrows = drawn(linked, *call.split())
    assert boxes == set(expected.split())
    assert arrows == {arrow for arrow in drawn(linked)[1] if boxes.issuperset(arrow)}


def test_a_task_with_an_id_of_its_own_is_drawn_under_that(linked):
    boxes, arrows = drawn(linked, "middle")
    assert ("start_child", "child/child runs") in arrows
    assert boxes.issuperset(end for arrow in arrows for end in arrow)


@pytest.mark.parametrize(
    "call", ["--upstream", "--at 2026-03-01", "--format html --at soon", "legacy", "sid --upstream"]
)
def test_a_wrong_call_is_one_line(linked, call):
    result = dagspec("graph", linked, *call.split())
    assert (result.code, result.err.count("\n"), result.out) == (2, 1, "")


def test_the_page_is_self_contained_and_keeps_users_text_as_data(tmp_path):
    files = {"flow": {"description": HOSTILE, "tasks": {"t": {"bash": f"set +e; {HOSTILE}", "produces": '"><b>'}}}}
    write_files(tmp_path, files | {"next": {"schedule": {"assets": '"><b>'}, "tasks": {"t": {}}}})
    page = dagspec("graph", tmp_path, "--format", "html").out
    assert ["Description", HOSTILE, "", ""] in overview_of(page)["boxes"][0]["details"]
    markup = re.sub(r"(?s)<script.*?</script>", "", page)
    assert ("<img" in markup, re.findall(r'<[^>]* (?:src|href)="[^#]', markup)) == (False, [])
    assert ("Eclipse Public License" in page, "Mike Bostock" in page) == (True, True)
    assert "<b>" not in dagspec("graph", tmp_path).out


def test_the_page_is_the_same_wherever_the_specs_are(monkeypatch):
    call = ["--format", "html", "--at", "2026-03-09"]
    page = dagspec("graph", SPECS, *call).out
    monkeypatch.chdir(SPECS)
    assert page == dagspec("graph", ".", *call).out == dagspec("graph", "../specs/", *call).out
    assert '"Written in","_templates/staged_table.yaml:' in packed_in(page, "dags")


def test_a_dag_with_too_many_runs_for_the_timeline_says_so(tmp_path):
    write_files(tmp_path, {"busy": DAILY | {"schedule": "* * * * *", "tasks": {"t": {}}}})
    page = dagspec("graph", tmp_path, "--format", "html", "--at", "2026-03-09").out
    (lane,) = json.loads(packed_in(page, "timeline"))["lanes"]
    assert (lane["runs"], lane["whyNot"]) == ([], "has more than 30,000 runs in these three months")
