"""The generated files themselves: snapshots, style, and the committed copy."""

import random
import subprocess
import sys
from functools import cache

import pytest

from dagspec import compile_project
from tests.harness.projects import EXAMPLES, REPOSITORY, SPECS, compiled, dagspec, write_files
from tests.harness.workflows import random_workflow

FOLDERS = [SPECS, EXAMPLES / "features", EXAMPLES / "providers"]


@cache
def files_for(airflow):
    return {
        name: content for folder in FOLDERS for name, content in compile_project(folder, airflow=airflow).files.items()
    }


def ruff(folder, *command):
    result = subprocess.run(
        [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", folder],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("airflow", [2, 3], ids=["airflow2", "airflow3"])
@pytest.mark.parametrize("dag_id", [name.removesuffix(".py") for name in files_for(3) if "/" not in name])
def test_dag(dag_id, airflow, text_snapshot):
    assert files_for(airflow)[f"{dag_id}.py"].decode() == text_snapshot


@pytest.mark.parametrize("airflow", [2, 3])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_examples_are_clean_under_strict_and_their_output_passes_ruff(tmp_path, folder, airflow):
    assert dagspec("build", folder, "--out", tmp_path, "--airflow", airflow, "--strict").code == 0
    ruff(tmp_path, "check", *(["--extend-select", "AIR3"] if airflow == 3 else []))
    ruff(tmp_path, "format", "--diff")


def test_output_is_formatted_whatever_the_lengths_and_names(tmp_path):
    rng = random.Random(0)

    def text():
        return "".join(rng.choice(["a", "word ", "日本", "'", '"', "\n", "\\", "é"]) for _ in range(rng.randrange(45)))

    def value(depth):
        kinds = [
            text,
            lambda: rng.choice([1, 1e-7, 1e22, None, {"$duration": "1d2h"}, {"$ref": "a.b.c"}, {"$ref": "z.B2"}]),
        ]
        if depth:
            kinds += [lambda: [value(depth - 1) for _ in range(rng.randrange(3))], lambda: {text(): value(depth - 1)}]
            kinds += [lambda: {"$object": rng.choice(["z.B10", "y.B2", "z.lower"]), "args": [value(depth - 1)]}]
        return rng.choice(kinds)()

    names = [
        "class",
        "list",
        "dag",
        "1st",
        "sys",
        "timedelta",
        "load",
        "読む",
        "a-b",
        "a_b",
        *("x" * n for n in range(30, 90, 7)),
    ]
    files = {}
    for number in range(40):
        tasks = {name: {"operator": "z.Op", "with": {"k": value(3), "not-a-name": 1}} for name in rng.sample(names, 6)}
        for index, task in enumerate(tasks.values()):
            task |= {
                "needs": rng.sample(list(tasks)[:index], min(index, 2)),
                **({"expand": {"e": [value(1)]}} if index == 3 else {}),
            }
        for name in rng.sample(["g", "outer_group", "x" * 25, "a.b", "c.d.e"], number % 5):
            tasks = {name: {"doc": text() or None, "tasks": tasks}}
        files[f"flow{number}"] = {"description": text(), "tasks": tasks}
    out = write_files(
        tmp_path / "out", {k: v for k, v in compiled(tmp_path / "specs", files).files.items() if "/" not in k}
    )
    for number in range(20):
        specs, _ = random_workflow(rng, tmp_path / "random", 3)
        write_files(out, {f"random{number}.py": compiled(tmp_path / "random", specs).files["flow.py"]})
    ruff(out, "format", "--diff")
    ruff(out, "check")


def test_the_committed_output_is_current():
    result = dagspec("build", SPECS, "--check")
    assert (result.code, result.out) == (0, f"{REPOSITORY / 'generated'} is up to date: 12 DAGs\n"), result.err
