"""Whatever is changed at random, `dagspec diff` names each DAG whose file changes, and its `id` lines keep the ids."""

import ast
import json
import os
import random
from dataclasses import replace
from itertools import count

import pytest

from dagspec import compile_project
from dagspec.compiler.emit.dag_file import DagFile
from dagspec.model.ids import Role
from tests.harness.diffs import changes, diff
from tests.harness.mutation import PROJECTS, mutated_project
from tests.harness.projects import write_files
from tests.meaning.random_specs import files_of, random_project

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_shared_caches")]
SEEDS = range(int(os.environ.get("DAGSPEC_DIFF_SEEDS", "40")))


def dag_code(compilation):
    """Each DAG file's syntax tree, without the markers, which belong to the waits of other DAGs."""
    code = {}
    for dag in compilation.lowered.dags.values():
        tasks = [task for task in dag.tasks.values() if task.role is not Role.MARKER]
        own = {task.id: task._replace(upstream=tuple(filter(is_no_marker, task.upstream))) for task in tasks}
        code[dag.id] = ast.dump(ast.parse(DagFile(replace(dag, tasks=own), compilation.lowered.project.target).text))
    return code


def is_no_marker(task_id):
    return not task_id.startswith("marker__")


@pytest.mark.parametrize("seed", SEEDS)
def test_no_dag_changes_without_a_word(seed):
    rng = random.Random(seed)
    # Most changes at random are mistakes. The first is compared all the same, and then the first that builds.
    for attempt in count():
        new = mutated_project(rng)
        old, after = next(files for files in PROJECTS if files.keys() == new.keys()), compile_project(new)
        if attempt == 0:
            assert (diff(old, new).code, diff(new, old).code) == (0 if after.ok else 1, 0)
        if after.ok:
            break
    found = changes(old, new)
    named = {place.partition("/")[0] for change in found for place in change["places"]}
    named.update(dag_id for change in found for dag_id in change.get("waiting_dags", ()))
    before, now = dag_code(compile_project(old)), dag_code(after)
    assert {dag_id for dag_id in now if before.get(dag_id) != now[dag_id]} <= named


def steps_in(holder, prefix=""):
    """The steps that are written once, outside loops, by their dotted names."""
    arms = [holder.get("tasks"), holder.get("then"), holder.get("else"), *holder.get("cases", {}).values()]
    for name, step in (item for arm in arms if arm for item in arm.items()):
        if "for_each" not in step:
            yield prefix + name, step
            yield from steps_in(step, f"{prefix}{name}.")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_advice_keeps_the_ids_of_random_projects(tmp_path, seed):
    rng = random.Random(seed)
    old, dags = random_project(rng, tmp_path / "old", airflow=3)
    new = json.loads(json.dumps(old))
    steps = {f"{dag_id}/{name}": step for dag_id, spec in new.items() for name, step in steps_in(spec)}
    for number, step in enumerate(rng.sample(list(steps.values()), min(3, len(steps)))):
        as_it_was = dict(step)
        step["id"] = f"other_{number}"
        if not compile_project(write_files(tmp_path / "new", files_of(new))).ok:
            step.clear()
            step.update(as_it_was)
    for change in changes(files_of(old), files_of(new), kind="task-id"):
        steps[change["places"][0]]["id"] = change["keep"].removeprefix("id: ")
    fixed = compile_project(write_files(tmp_path / "fixed", files_of(new)))
    assert {name: set(dag.tasks) for name, dag in fixed.lowered.dags.items()} == {
        name: set(dag.tasks) for name, dag in dags.items()
    }
