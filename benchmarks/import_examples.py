"""Imports all of Airflow's own example DAGs, and runs those that are purely local both as written and as specs.

.venv/bin/python -m benchmarks.import_examples {2,3} [--run]

A DAG counts as imported if its spec builds and loads. With --run, each DAG of LOCAL is run as it is written, by the
tests' stepper, and as a spec by `dagspec run`. The states of the run and of the original's tasks must be the same.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from dagspec import compile_project
from tests.harness.installation import Installation, python_of
from tests.harness.projects import DAGSPEC
from tests.harness.stepper import Stepper

# The others need a network, a cluster, a plugin, a virtualenv or a person, wait for the clock or other DAGs, or
# choose at random.
LOCAL = """
    example_bash_decorator example_bash_operator example_branch_labels example_branch_dop_operator_v3 example_complex
    example_weekday_branch_operator example_display_name example_dynamic_task_mapping example_task_group_mapping
    example_dynamic_task_mapping_with_no_taskflow_operators example_nested_branch_dag example_params_trigger_ui
    example_params_ui_tutorial example_setup_teardown example_setup_teardown_taskflow example_short_circuit_decorator
    example_short_circuit_operator example_skip_dag example_task_group example_task_group_decorator example_xcom
    example_xcom_args example_xcom_args_with_operators example_sensor_decorator example_simplest_dag example_failed_dag
    example_branch_datetime_operator_3 example_task_mapping_second_order latest_only
    latest_only_with_trigger tutorial tutorial_dag tutorial_taskflow_api tutorial_taskflow_templates
    dataset_produces_1 dataset_produces_2 asset_produces_1 asset_produces_2 dataset_with_extra_by_yield
    dataset_with_extra_by_context dataset_with_extra_from_classic_operator asset_with_extra_by_yield
    asset_with_extra_by_context asset_with_extra_from_classic_operator
""".split()  # noqa: SIM905
# Airflow makes no run of this one without a value for its param.
CONF = {"example_params_ui_tutorial": {"required_field": "long enough"}}
# One example sleeps for an hour at weekends, and reads the logical date, which a run on Airflow 3 has only if given.
WEEKDAY = "2026-01-01"


def example_folders(version):
    (package,) = python_of(version).parents[1].glob("lib/*/site-packages/airflow")
    return [
        folder for folder in (package / "example_dags", package / "providers/standard/example_dags") if folder.is_dir()
    ]


def import_folder(folder, out, version):
    """Returns how many DAGs were imported, and the reason of each that was not."""
    words = ["import", "airflow", folder, "--out", out, "--python", python_of(version), "--format", "json"]
    result = subprocess.run([*DAGSPEC, *words], capture_output=True, text=True, check=False)
    assert result.stdout, result.stderr
    errors = [found for found in json.loads(result.stdout)["diagnostics"] if found["severity"] == "error"]
    assert compile_project(out).ok
    blocked = [f"{Path(found['path']).name}: {found['message'].splitlines()[0]}" for found in errors]
    return int(re.search(r"Imported (\d+)", result.stderr)[1]), blocked


def load_original(dag_id, folder, stepper):
    """Loads just the DAG's own file, since some of the others need plugins."""
    names = re.compile(rf"(DAG\(\s*|dag_id=)\"{dag_id}\"|def {dag_id}\(")
    for file in folder.glob("*.py"):
        if file.stem == dag_id or names.search(file.read_text()):
            copy = stepper.installation.dags / file.stem
            if not copy.exists():
                copy.mkdir()
                shutil.copy(file, copy)
                if (folder / "sql").is_dir():
                    shutil.copytree(folder / "sql", copy / "sql")
                stepper.ask("load", folder=str(copy), store=True)


def run_both(dag_id, specs, stepper):
    """Returns how the spec's run differs from the original's."""
    words = ["run", specs, dag_id, "--python", stepper.installation.python, "--format", "json"]
    spec = compile_project(specs).lowered.project.workflows[dag_id].spec
    words += ["--conf", json.dumps(CONF.get(dag_id, {})), *([] if spec.schedule.is_timed else ["--at", WEEKDAY])]
    result = subprocess.run([*DAGSPEC, *words], capture_output=True, text=True, check=False, timeout=600)
    if not result.stdout:
        return [result.stderr.splitlines()[-1]]
    run = json.loads(result.stdout)["runs"][-1]
    original = stepper.run(dag_id, run["logical_date"], manual=not spec.schedule.is_timed, conf=CONF.get(dag_id))
    states = {**run["tasks"], "the run": run["state"]}
    expected = {**original.tasks, "the run": original.state}
    return [
        f"{name} is {states.get(name)}, not {state}" for name, state in expected.items() if states.get(name) != state
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("version", type=int, choices=(2, 3))
    parser.add_argument("--run", nargs="*", metavar="DAG", help="run these, or else all that are local")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        specs = {
            folder: Path(scratch, f"specs{number}") for number, folder in enumerate(example_folders(options.version))
        }
        results = [import_folder(folder, out, options.version) for folder, out in specs.items()]
        imported, blocked = sum(count for count, _ in results), [line for _, lines in results for line in lines]
        total = imported + len(blocked)
        print(
            f"{imported} of {total} DAGs ({imported / total:.0%}) import, build and load",
            *blocked,
            sep="\n  ",
            flush=True,
        )
        if options.run is None:
            return
        stepper, differences = Stepper(Installation(options.version, Path(scratch, "home"))), {}
        try:
            for folder, out in specs.items():
                for dag_id in (one for one in options.run or LOCAL if (out / f"{one}.yaml").exists()):
                    load_original(dag_id, folder, stepper)
                    differences[dag_id] = run_both(dag_id, out, stepper)
                    print(f"  {dag_id}: {'; '.join(differences[dag_id]) or 'the same'}", flush=True)
        finally:
            stepper.close()
        alike = sum(not found for found in differences.values())
        print(f"{alike} of {len(differences)} local DAGs end as their originals do")


if __name__ == "__main__":
    main()
