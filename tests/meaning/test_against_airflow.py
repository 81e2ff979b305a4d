"""Random projects run in real Airflow as the manual and `dagspec test` say, in whatever order their tasks finish."""

import os
import random
from itertools import islice

import pytest

from tests.harness.projects import dagspec
from tests.meaning.as_tests import project_with_tests
from tests.meaning.random_specs import files_of
from tests.meaning.real_runs import RealRuns, failures_first, skips_first
from tests.meaning.scenario import random_scenarios

PROJECTS = int(os.environ.get("DAGSPEC_REAL_PROJECTS", "20"))


@pytest.mark.parametrize("seed", range(PROJECTS))
def test_airflow_agrees_with_the_interpreter(airflow, tmp_path, seed):
    scenarios = islice(random_scenarios(seed, tmp_path / "specs", airflow.version), 8)
    scenario = max(scenarios, key=lambda one: one.chances_of_a_race)
    airflow.deploy(files_of(scenario.workflows))
    airflow.ask("remember")

    # One of the two orders begins with a task that is late.
    with_a_late_task = (skips_first, failures_first)[seed % 2]
    for order in (skips_first, failures_first):
        runs = RealRuns(airflow, scenario, tmp_path / order.__name__)
        if order is with_a_late_task:
            late = scenario.with_one_task_late(random.Random(seed))
            assert late.disagreements(runs.advance(late, order)) == [], f"while one task is late\n{late}"
        assert scenario.disagreements(runs.advance(scenario, order)) == [], f"{order.__name__}\n{scenario}"
        assert list(runs.wrong_views_from_outside(scenario)) == [], f"{order.__name__}\n{scenario}"
        specs, count = project_with_tests(scenario, runs.latest, tmp_path / "tested", airflow.version)
        played = dagspec("test", specs, "--airflow", airflow.version)
        assert (played.code, played.out.startswith(f"{count} test" if count else "No tests")) == (0, True), played.err
        airflow.ask("rewind")
