"""The outcome checker's predictions against Airflow's own results, on random graphs finished in random orders."""

import os
import random

import pytest

from dagspec.analysis.outcomes.simulate import simulate
from tests.harness.workflows import random_situation, random_workflow

GRAPHS = int(os.environ.get("DAGSPEC_OUTCOME_GRAPHS", "25"))


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_the_prediction_holds(airflow, tmp_path, seed):
    rng = random.Random(seed)
    files, dag = random_workflow(rng, tmp_path, airflow.version)
    situation, conf = random_situation(rng, dag)
    airflow.deploy(files)
    run, predicted = airflow.trigger("flow", conf=conf, seed=seed), simulate(dag, situation)

    surprises = {
        task: (state, predicted.states[task])
        for task, state in run.tasks.items()
        if state not in predicted.states[task]
    }
    assert surprises == {}, (files["flow"], conf)
    assert predicted.can_be_red if run.state == "failed" else predicted.can_be_green
    if any(not dag.tasks[task].behaviour.failure_allowed for task in run.having("failed")):
        assert run.state == "failed"
