"""What reviewers and their tools read: the formats, `explain`, `diff`, `graph`, the schema and the starter."""

import json
import re
import shutil
import subprocess

import jsonschema
import pytest
import yaml

from tests.harness.projects import EXAMPLES, REPOSITORY, SPECS, dagspec, read_files, write_files

HOSTILE = '</script><img src=x> `a` | *b* ::error::x %0A " \\ \x1b[31m\nnext'


def daily(hour, **tasks):
    return {"schedule": f"0 {hour} * * *", "start": "2026-01-01", "tasks": tasks or {"t": {"bash": "x"}}}


@pytest.fixture
def mistaken(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(
        tmp_path / "specs", {"a,b": {"id": "a", HOSTILE[:60]: 1, "tasks": {"t": {"bash": "x {{ dag_run.conf.x }}"}}}}
    )


def test_json_has_standard_output_to_itself(mistaken):
    result = dagspec("build", "specs", "--format", "json")
    error, warning = json.loads(result.out)["diagnostics"]
    assert list(error) == ["path", "line", "column", "severity", "code", "message"]
    assert (result.code, *list(error.values())[:5], warning["severity"]) == (
        1,
        "specs/a,b.yaml",
        3,
        2,
        "error",
        "unknown-key",
        "warning",
    )
    assert json.loads(dagspec("lint", SPECS, "--format", "json").out) == {"diagnostics": []}


def test_users_text_cannot_start_an_annotation_or_steer_a_terminal(mistaken):
    first, second = dagspec("lint", "specs", "--format", "github").out.splitlines()
    assert first.startswith("::error file=specs/a%2Cb.yaml,line=3,col=2,")
    assert (second.startswith("::warning "), "%250A" in first) == (True, True)
    assert "\x1b" not in dagspec("lint", "specs").err


def test_sarif_names_each_rule_and_place(mistaken):
    (run,) = json.loads(dagspec("lint", "specs", "--format", "sarif").out)["runs"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == sorted(
        result["ruleId"] for result in run["results"]
    )
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("specs/a%2Cb.yaml", 3)


@pytest.mark.parametrize(
    ("folder", "dag_id"),
    [(SPECS, "monthly_c"), (SPECS, "child"), (EXAMPLES / "features", "branches"), (EXAMPLES / "features", "monthly")],
    ids=lambda one: getattr(one, "name", one),
)
def test_explain(folder, dag_id, text_snapshot):
    assert dagspec("explain", folder, dag_id, "--at", "2026-03-07", "--runs", "2").out == text_snapshot


def test_a_wrong_dag_task_or_date_is_one_line():
    calls = [
        ["explain", SPECS, "chil"],
        ["explain", SPECS, "child", "--at", "soon"],
        ["graph", SPECS, "chil"],
        ["diff", SPECS],
    ]
    assert {(result.code, result.err.count("\n"), result.out) for result in (dagspec(*call) for call in calls)} == {
        (2, 1, "")
    }


def test_diff(tmp_path, text_snapshot):
    same_day, latest = {"waits_for": "up/t"}, {"waits_for": {"dag": "up", "task": "t", "run": "latest"}}
    shared = {"early": daily(2, t=same_day), "late": daily(9, t=same_day), "newest": daily(3, t=latest)}
    shared["offset"] = daily(4, t={"waits_for": {"dag": "up", "task": "t", "delta": "3h"}})
    old = {
        "up": daily(1),
        "was": daily(1, a={"bash": "a"}),
        "gone": daily(1, b={}),
        "edit": daily(1, a={"bash": "a"}, b={"needs": "a"}, c={"bash": "c"}),
    }
    new = {"up": daily(5), "now": daily(1, a={"bash": "a"}), "fresh": daily(1, c={})}
    new["edit"] = daily(1, z={"bash": "a"}, b={"needs": ["z", "d"], "retries": 1}, d={}) | {"owner": HOSTILE[:50]}
    result = dagspec("diff", write_files(tmp_path / "old", shared | old), write_files(tmp_path / "new", shared | new))
    assert (result.code, result.out) == (1, text_snapshot)


def test_diff_against_a_commit(tmp_path):
    def git(*words):
        subprocess.run(
            ["git", "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@example.com", *words],
            check=True,
            capture_output=True,
        )

    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    specs = write_files(tmp_path / "team" / "specs", {"flow": daily(1)})
    assert "`flow` is added" in dagspec("diff", "--base", "HEAD", specs).out
    git("add", ".")
    git("commit", "-m", "Add")
    write_files(specs, {"flow": "# Only the form differs.\n" + yaml.safe_dump(daily(1))})
    assert "Nothing: every DAG runs as before" in dagspec("diff", "--base", "HEAD", specs).out
    assert dagspec("diff", "--base", "no-such-ref", specs).code == 2


@pytest.mark.parametrize("style", ["mermaid", "dot"])
@pytest.mark.parametrize("dag_id", ["project", "child"])
def test_graph(style, dag_id, text_snapshot):
    assert dagspec("graph", SPECS, *[dag_id] * (dag_id != "project"), "--format", style).out == text_snapshot


def test_the_page_is_self_contained_and_keeps_users_text_as_data(tmp_path):
    files = {"flow": {"description": HOSTILE, "tasks": {"t": {"bash": HOSTILE, "produces": '"><b>'}}}}
    write_files(tmp_path, files | {"next": {"schedule": {"assets": '"><b>'}, "tasks": {"t": {}}}})
    page = dagspec("graph", tmp_path, "--format", "html").out
    data = json.loads(re.search(r'id="data" type="application/json">(.*?)</script>', page)[1])
    assert ["Description", HOSTILE, "", ""] in data["project"]["boxes"][0]["details"]
    assert (page.count("</script>"), "<img" in page, re.findall(r"<[^>]* (?:src|href)=", page)) == (3, False, [])
    assert "Permission is hereby granted" in page
    assert "<b>" not in dagspec("graph", tmp_path).out


def test_the_schema_accepts_every_spec_in_the_repository_and_refuses_a_misspelt_key(tmp_path):
    validator = jsonschema.Draft7Validator(json.loads(dagspec("schema").out))
    validator.check_schema(validator.schema)
    dagspec("init", tmp_path)
    for path in [path for folder in (SPECS, EXAMPLES, tmp_path) for path in folder.rglob("*.yaml")]:
        for document in yaml.safe_load_all(path.read_text()):
            validator.validate(json.loads(json.dumps(document, default=str)))
    wrong = [
        {"tasks": {"t": {"bsah": "x"}}},
        {"tasks": {"t": {"retries": "x"}}},
        {"tasks": {"t": {"waits_for": {"run": "x"}}}},
    ]
    assert not any(map(validator.is_valid, wrong))


def test_the_starter_builds_and_a_second_init_overwrites_nothing(tmp_path):
    assert [dagspec("init", tmp_path).code, dagspec("build", tmp_path / "specs", "--strict").code] == [0, 0]
    before = read_files(write_files(tmp_path, {"specs/orders": "# mine"}))
    assert (dagspec("init", tmp_path).code, read_files(tmp_path)) == (1, before)


def test_the_pre_commit_hooks_command_notices_stale_output(tmp_path, monkeypatch):
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    shutil.copytree(SPECS, tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    command = [*hook["entry"].split()[1:], *hook["args"]]
    assert [dagspec(*call).code for call in (command, ["build", "specs"], command)] == [1, 0, 0]
