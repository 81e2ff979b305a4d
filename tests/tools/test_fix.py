"""`lint --fix` corrects what has one right answer, and touches nothing else."""

import json
import random
import subprocess

import pytest

from dagspec import compile_project
from dagspec.tools.fix.plan import edited
from tests.harness.marked import DAILY
from tests.harness.mutation import mutated_project
from tests.harness.projects import dagspec, read_files, write_files

SENSOR = "operator: airflow.providers.standard.sensors.filesystem.FileSensor"
# The lines of a task, with what to write in place of what.
FIXES = [
    ("needs: g, first", "g, first", "[g, first]"),
    ("bash: {{ ds }} --now", "{{ ds }} --now", '"{{ ds }} --now"'),
    ('bash: echo "a #b"', 'echo "a #b"', "'echo \"a #b\"'"),
    ("bash: x {{ execution_date }} {{ execution_date.year }}", "execution_date", "logical_date"),
    ("bash: |\n  x\n  y {{ yesterday_ds }}", "yesterday_ds", "macros.ds_add(ds, -1)"),
    ("bash: run.sh", "run.sh", "{$file: run.sh}"),
    ('bash: echo "Status: ok"', 'echo "Status: ok"', "'echo \"Status: ok\"'"),
    ("needs: g\nbash: x\nenv: {A: \"{{ ti.xcom_pull('inner') }}\"}", "'inner'", "'g.inner'"),
    ("wait_until: {file: /x}\npoll: 1s", "1s", "10s"),
    (SENSOR + "\nwith: {filepath: x, mode: reschedule, poke_interval: 2}", "2}", "10}"),
    (
        "operator: airflow.operators.bash.BashOperator\nwith: {bash_command: x}",
        "operators.",
        "providers.standard.operators.",
    ),
    ("bash:\u00a0x\ndoc: y", "\u00a0", " "),
]
START = DAILY + "tasks:\n  first: {}\n  g: {tasks: {inner: {bash: x}}}\n"


def task(name, lines):
    return f"  # About 🎉.\n  {name}:   \n" + "".join(f"    {line}\n" for line in lines.split("\n"))


@pytest.mark.parametrize("seed", range(25))
def test_fixes_leave_no_diagnostic_change_no_other_byte_and_happen_once(tmp_path, seed):
    rng = random.Random(seed)
    chosen = [FIXES[seed]] if seed < len(FIXES) else rng.choices(FIXES, k=5)
    mark, line_end, last = rng.choice(["", "\ufeff"]), rng.choice(["\n", "\r\n", "\r"]), rng.choice([None, -1])
    before, after = (
        (mark + START + "".join(tasks))[:last].replace("\n", line_end).encode()
        for tasks in (
            [task(f"t{number}", lines) for number, (lines, _, _) in enumerate(chosen)],
            [task(f"t{number}", lines.replace(old, new)) for number, (lines, old, new) in enumerate(chosen)],
        )
    )
    spec = write_files(tmp_path, {"flow": before, "run.sh": "work"}) / "flow.yaml"
    assert (dagspec("lint", tmp_path, "--diff").code, spec.read_bytes()) == (1, before)
    assert (dagspec("lint", tmp_path, "--fix", "--strict").code, spec.read_bytes()) == (0, after)
    assert ("Fixed" in dagspec("lint", tmp_path, "--fix").err, spec.read_bytes()) == (False, after)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.usefixtures("with_caches")
def test_among_other_mistakes_a_fix_removes_its_own_and_adds_no_error(seed):
    rng, tried = random.Random(seed), 0
    for _ in range(25):
        # A fix for a file that cannot be read may uncover the mistakes that were in it already.
        lines = rng.choice(
            [lines for lines, old, _ in FIXES if old not in ("\u00a0", "{{ ds }} --now", 'echo "Status: ok"')]
        )
        files = mutated_project(rng) | {"extra.yaml": (START + task("t", lines)).encode(), "run.sh": b"work"}
        before = compile_project(files).diagnostics
        for found in (found for found in before if found.fix and found.code not in ("needs-quotes", "yaml-syntax")):
            path, tried = found.fix[0].span.source.path, tried + 1
            after = compile_project(files | {path: edited(files[path], found.fix)}).diagnostics
            left, were = ({(each.path, each.line, each.code) for each in listed} for listed in (after, before))
            assert left <= were - {(found.path, found.line, found.code)}
    assert tried


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ignore: [cut-at-comment, long-wait]", "ignore: [long-wait]"),
        (
            "ignore:\n  - long-wait\n  - cut-at-comment\n  - day-or-weekday # Why.\n",
            "ignore:\n  - long-wait\n  # Why.\n",
        ),
        ("ignore: cut-at-comment", "ignore: []"),
    ],
)
def test_codes_that_have_become_errors_leave_the_projects_ignore(tmp_path, before, after):
    write_files(tmp_path, {"dagspec": before, "flow": START})
    assert (dagspec("lint", tmp_path, "--fix", "--strict").code, (tmp_path / "dagspec.yaml").read_text()) == (0, after)


@pytest.mark.parametrize(
    "lines",
    [
        "bsah: x",
        "needs: frist",
        "python: a.b\nargs: {mode: 0644}",
        "bash: x {{ next_ds }}",
        "bash: x {% set logical_date = 1 %}{{ execution_date }}",
        "wait_until: {file: /x}\npoll: 1s\ngive_up_after: 5s",
        "bash: python.sh",
        "bash: retries: 2",
    ],
)
def test_a_guess_is_never_applied(tmp_path, lines):
    before = read_files(write_files(tmp_path, {"flow": START + task("t", lines), "python.sh": "#!/bin/python\n"}))
    assert (dagspec("lint", tmp_path, "--fix", "--strict").code, read_files(tmp_path)) == (1, before)


def test_a_fix_that_would_break_another_environment_is_left_out(tmp_path):
    flow = START + task("t", "operator: airflow.operators.empty.EmptyOperator")
    before = read_files(write_files(tmp_path, {"dagspec": "environments: {old: {airflow: 2}}", "flow": flow}))
    assert "would break --env old" in dagspec("lint", tmp_path, "--fix").err
    assert read_files(tmp_path) == before


def test_the_diff_is_a_patch_and_a_linked_file_keeps_its_link_and_its_mode(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"my specs/real.txt": START + task("t", FIXES[0][0]).rstrip()}))
    real, link = tmp_path / "my specs/real.txt", tmp_path / "my specs/flow.yaml"
    link.symlink_to("real.txt")
    real.chmod(0o640)
    patch, before = dagspec("lint", "my specs", "--diff").out, real.read_bytes()
    assert dagspec("lint", "my specs", "--fix").code == 0
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(read_files(tmp_path))) == (True, 0o640, 2)
    subprocess.run(
        ["git", "apply", "-p0", "--reverse"], input=patch.replace("flow.yaml", "real.txt").encode(), check=True
    )
    assert real.read_bytes() == before


def test_json_and_sarif_carry_the_fix(tmp_path):
    write_files(tmp_path, {"flow": "tasks:\n  t: {wait_until: {file: /x}, poll: 1s}"})
    (edit,) = json.loads(dagspec("lint", tmp_path, "--format", "json").out)["diagnostics"][0]["fix"]
    assert list(edit.values())[1:] == [2, 37, 2, 39, "10s"]
    (result,) = json.loads(dagspec("lint", tmp_path, "--format", "sarif").out)["runs"][0]["results"]
    region = {"startLine": 2, "startColumn": 37, "endLine": 2, "endColumn": 39}
    assert result["fixes"][0]["artifactChanges"][0]["replacements"] == [
        {"deletedRegion": region, "insertedContent": {"text": "10s"}}
    ]
