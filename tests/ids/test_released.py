"""What built with the first release of format 1 still builds, with every id that it had."""

import json
import os
import random
import subprocess
import sys

import pytest

from dagspec import compile_project
from tests.harness.projects import EXAMPLES, REPOSITORY, SPECS, write_files
from tests.meaning.random_specs import files_of, random_workflows

FORMAT_1 = "5c6c0a1"
PROJECTS = int(os.environ.get("DAGSPEC_RELEASED_PROJECTS", "300"))
IDS_OF_EACH_FOLDER = """
import json, sys
from dagspec import compile_project
results = {folder: compile_project(folder, airflow=3) for folder in json.load(sys.stdin)}
built = {folder: result.lowered.dags for folder, result in results.items() if result.ok}
print(json.dumps({folder: {name: list(dag.tasks) for name, dag in dags.items()} for folder, dags in built.items()}))
"""


def released_ids(folders, checkout):
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=REPOSITORY, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs git, and a clone that has the commit {FORMAT_1}")
    checkout.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=checkout, check=True)
    command, asked = [sys.executable, "-c", IDS_OF_EACH_FOLDER], json.dumps(list(map(str, folders)))
    return json.loads(subprocess.check_output(command, input=asked, cwd=checkout, text=True))


@pytest.mark.slow
def test_no_id_is_lost_and_only_what_cannot_run_is_newly_refused(tmp_path):
    folders = [SPECS, *EXAMPLES.iterdir()]
    for seed in range(PROJECTS):
        folders.append(write_files(tmp_path / str(seed), files_of(random_workflows(random.Random(seed), 3))))
    released = released_ids(folders, tmp_path / "released")
    assert len(released) > PROJECTS / 4

    lost, refused = {}, {}
    for folder, dags in released.items():
        now = compile_project(folder, airflow=3)
        if errors := {found.code for found in now.diagnostics if found.severity == "error"} - {"never-runs"}:
            refused[folder] = errors
        elif now.ok:
            lost[folder] = [task for name in dags for task in dags[name] if task not in now.lowered.dags[name].tasks]
    assert (refused, {folder: tasks for folder, tasks in lost.items() if tasks}) == ({}, {})
