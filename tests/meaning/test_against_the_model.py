"""The lowered graphs of random projects do what the manual says, in every order in which their tasks can finish."""

import os
import random
from itertools import islice

import pytest

from tests.meaning.graph_model import observe_model
from tests.meaning.scenario import random_scenarios

pytestmark = pytest.mark.usefixtures("with_shared_caches")
PROJECTS = int(os.environ.get("DAGSPEC_MODEL_PROJECTS", "600"))
IN_THE_QUICK_LANE = 15


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= IN_THE_QUICK_LANE)) for seed in range(PROJECTS)]
)
def test_the_model_agrees_with_the_interpreter(tmp_path, seed):
    rng = random.Random(seed)
    for scenario in islice(random_scenarios(seed, tmp_path, airflow=3 - seed % 2), 6):
        for variant in (scenario, scenario.with_one_task_late(rng)):
            assert variant.disagreements(observe_model(variant)) == [], str(variant)
