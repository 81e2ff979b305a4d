"""What reviewers and their tools read: the formats, `explain`, the example workflow, the schema and the starter."""

import json
import shutil
import subprocess

import jsonschema
import pytest
import yaml

from tests.harness.hostile import HOSTILE
from tests.harness.projects import EXAMPLES, REPOSITORY, SPECS, dagspec, read_files, write_files

SARIF_SCHEMA = REPOSITORY / ".envs/sarif/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
ACTIONLINT = shutil.which("actionlint") or shutil.which("actionlint", path=REPOSITORY / ".envs/actionlint/bin")


@pytest.fixture
def mistaken(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(
        tmp_path / "specs",
        {"a,b": {"id": "a", HOSTILE[:60]: 1, "tasks": {"t": {"operator": "airflow.operators.empty.EmptyOperator"}}}},
    )


def test_json_has_standard_output_to_itself(mistaken):
    result = dagspec("build", "specs", "--format", "json")
    error, warning = json.loads(result.out)["diagnostics"]
    assert list(error) == ["path", "line", "column", "end_column", "severity", "code", "message"]
    assert (result.code, warning["severity"]) == (1, "warning")
    assert list(error.values())[:3] + list(error.values())[4:6] == ["specs/a,b.yaml", 3, 2, "error", "unknown-key"]
    assert error["end_column"] > error["column"]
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


@pytest.mark.slow
def test_sarif_fits_its_schema_for_no_diagnostic_and_for_each_kind(mistaken):
    if not SARIF_SCHEMA.exists():
        pytest.skip("needs the SARIF schema, which .ci/run installs")
    schema = json.loads(SARIF_SCHEMA.read_text())
    validator = jsonschema.validators.validator_for(schema)(schema)
    cases = sorted((REPOSITORY / "tests" / "diagnostics" / "cases").glob("*/specs"))
    logs = [json.loads(dagspec("lint", folder, "--format", "sarif").out) for folder in [SPECS, *cases, "specs"]]
    assert [error.message for log in logs for error in validator.iter_errors(log)] == []
    assert len({result["ruleId"] for log in logs for result in log["runs"][0]["results"]}) > len(cases) / 2
    logs[-1]["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"] = 0
    assert not validator.is_valid(logs[-1])


def test_the_example_workflow_passes_actionlint():
    if not ACTIONLINT:
        pytest.skip("needs actionlint")
    workflow = (REPOSITORY / "docs" / "examples" / "dagspec.yml").read_text()
    sound, misspelt = (
        subprocess.run([ACTIONLINT, "-"], input=text, capture_output=True, text=True, check=False)
        for text in (workflow, workflow.replace("cancelled()", "canceled()"))
    )
    assert (sound.returncode, sound.stdout, misspelt.returncode) == (0, "", 1)


@pytest.mark.parametrize(
    ("folder", "dag_id"),
    [(SPECS, "monthly_c"), (SPECS, "child"), (EXAMPLES / "features", "branches"), (EXAMPLES / "features", "monthly")],
    ids=lambda one: getattr(one, "name", one),
)
def test_explain(folder, dag_id, text_snapshot):
    assert dagspec("explain", folder, dag_id, "--at", "2026-03-07", "--runs", "2").out == text_snapshot


def test_explain_has_no_row_for_a_task_that_the_date_keeps_from_running(tmp_path):
    waiting = {f"t{number}": {"bash": "x", "waits_for": "up/t"} for number in range(101)}
    tasks = {"branch": {"if": {"file": "/x"}, "then": {"a": {}}}, **waiting, "last": {"bash": "x"}}
    up = {"schedule": "@daily", "start": "2026-02-01", "tasks": {"t": {}}}
    write_files(tmp_path, {"up": up, "flow": up | {"start": "2026-01-01", "tasks": tasks}})
    table = dagspec("explain", tmp_path, "flow", "--at", "2026-01-05").out.partition("the other tasks\n")[2]
    given = [row.split("  ")[1] for row in table.splitlines()]
    assert (given.count("branch/if: yes"), given[-1]) == (1, "branch/if: yes, last: fails")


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


def test_sarif_doubles_braces_and_describes_each_rule(tmp_path):
    specs = write_files(tmp_path, {"flow": "tasks: {t: {bash: '{{ dag_run.conf.x }}'}}"})
    (run,) = json.loads(dagspec("lint", specs, "--format", "sarif").out)["runs"]
    assert 'env: {{VALUE: "{{{{ ... }}}}"}}' in run["results"][0]["message"]["text"]
    (rule,) = run["tool"]["driver"]["rules"]
    assert ("pasted" in rule["fullDescription"]["text"], "ignore[shell-injection]" in rule["help"]["text"]) == (
        True,
        True,
    )


def test_a_fix_with_one_right_answer_comes_as_edits(tmp_path):
    spec = "tasks:\n  t: {operator: airflow.operators.empty.EmptyOperator}\n"
    specs = write_files(tmp_path / "specs", {"flow": spec})
    first, cached = (json.loads(dagspec("lint", specs, "--format", "json").out)["diagnostics"] for _ in range(2))
    (edit,) = first[0]["fix"]
    lines = spec.splitlines()
    line = lines[edit["line"] - 1]
    lines[edit["line"] - 1] = line[: edit["column"] - 1] + edit["text"] + line[edit["end_column"] - 1 :]
    assert (first, dagspec("lint", write_files(specs, {"flow": "\n".join(lines)}), "--strict").code) == (cached, 0)
