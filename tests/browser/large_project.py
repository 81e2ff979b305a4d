"""A project of a production estate's size and shape: 214 DAGs, about 1,900 tasks and 600 waits, with the examples."""

import random
import shutil

from tests.harness.hostile import HOSTILE
from tests.harness.projects import SPECS, write_files

HUB, LARGEST, DEEP = "copy_raw", "app_usage", "subscriptions"
AWAITED = "copy_all"


def daily(hour, tasks, **keys):
    return {"schedule": f"0 {hour} * * *", "start": "2026-01-01", "tasks": tasks, **keys}


def wait_for(dag, task):
    return {"dag": dag, "task": task, "run": "same_day"}


def long_name(middle):
    """Such names differ only where a shortened label would have its ellipsis."""
    return f"checks__org_example_telemetry_{middle}_derived__baseline_clients_first_seen__v1"


def largest():
    """341 tasks, whose groups are only in their dotted names, as in a DAG that was ported."""
    tasks = {"summary": {"bash": "x", "needs": f"app_0.{long_name(9)}"}}
    for app in range(34):
        for number in range(10):
            task = tasks[f"app_{app}.{long_name(number)}"] = {"bash": "echo {{ ds }}"}
            if number % 3 == 0:
                task["waits_for"] = wait_for(HUB, AWAITED)
            if number % 5:
                task["needs"] = f"app_{app}.{long_name(number - 1)}"
    return daily(2, tasks)


def tangle(rng, size, upstream):
    """Tasks that each need up to two earlier ones. The first ones wait for `upstream`."""
    tasks = {}
    for number in range(size):
        needs = rng.sample(list(tasks)[-8:], min(len(tasks), rng.randint(0, 2)))
        task = tasks[f"table_{number}"] = {"bash": "echo {{ ds }}", "needs": needs}
        if upstream and number < 2 * len(upstream):
            dag = upstream[number % len(upstream)]
            task["waits_for"] = wait_for(dag, AWAITED if dag == HUB else f"table_{number // len(upstream)}")
    return tasks


def write_large_project(folder):
    rng = random.Random(0)
    files = {
        HUB: daily(1, {AWAITED: {"bash": "copy"}}),
        LARGEST: largest(),
        DEEP: daily(6, tangle(rng, 70, [HUB])),
        "noon": daily(12, {"load": {"bash": "x"}}),
        "too_early": daily(2, {"report": {"bash": "x", "waits_for": wait_for("noon", "load")}}),
        "moved": daily(5, {"load": {"bash": "x"}}, was=[{"schedule": "0 3 * * *", "until": "2026-03-05"}]),
        "after_moved": daily(4, {"report": {"bash": "x", "waits_for": wait_for("moved", "load")}}),
        "hostile": {
            "description": HOSTILE,
            "tasks": {"constructor": {"bash": f"set +e; {HOSTILE}", "produces": '"><b>'}},
        },
    }
    linked = []
    for number in range(194):
        direct, indirect = number < 67, 67 <= number < 102
        upstream = [HUB] * direct + rng.sample(linked[:30], min(len(linked), 2 if indirect else direct * (number % 2)))
        files[f"etl_{number}"] = daily(rng.randint(2, 8), tangle(rng, rng.randint(4, 11), upstream))
        linked += [f"etl_{number}"] * bool(upstream)
    # The DAGs wait for each other in a circle, though their tasks do not.
    files["etl_0"]["tasks"]["last"] = {"bash": "x", "waits_for": wait_for("etl_1", "table_0")}
    shutil.copytree(SPECS, folder)
    return write_files(folder, files)
