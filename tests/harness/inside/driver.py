"""Runs in Airflow's Python, and lets tests take the steps of `dagspec run` one at a time and in any order.

It reads one JSON request a line, and answers on a copy of standard output; Airflow's logging gets the original.
"""

import json
import os
import random
import runpy
import sqlite3
import sys
import traceback
import warnings
from pathlib import Path

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import pendulum  # noqa: E402
from airflow import settings  # noqa: E402
from airflow.models import DagModel  # noqa: E402
from airflow.utils.session import create_session  # noqa: E402
from dagspec_inside.stepping import HOME, IS_2, Dags, Serialization  # noqa: E402
from sqlalchemy import event, update  # noqa: E402
from sqlalchemy.pool import QueuePool  # noqa: E402

if IS_2:
    # Airflow 3 has this pool anyway. Without it, half the time goes to opening SQLite anew for each transaction.
    settings.reconfigure_orm(pool_class=QueuePool)
# The data is thrown away, so it need not survive a crash.
event.listen(settings.engine, "connect", lambda connection, _: connection.execute("pragma synchronous = off"))

at_the_start = set(sys.modules)
loaded = Dags()
dags, stored = loaded.parsed, loaded.stored
database = sqlite3.connect(HOME / "airflow.db", timeout=60)
empty_database, remembered_database = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
database.backup(empty_database)


def reset():
    settings.Session.remove()
    empty_database.backup(database)
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(f"{HOME}/dags/")]
    for name, module in list(sys.modules.items()):
        if name.startswith("dagspec_runtime") or (
            name not in at_the_start and "dagspec_code" in str(vars(module).get("__spec__"))
        ):
            del sys.modules[name]
    dags.clear()


def load(folder, store):
    """Parses and serializes a folder. With `store`, its DAGs go into the database too."""
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        bag = loaded.load(folder, store)
    return {
        "dags": sorted(bag.dags),
        "files": sorted(Path(stat.file).name for stat in bag.dagbag_stats),
        "errors": bag.import_errors,
        "warnings": [
            warning for some in bag.captured_warnings.values() for warning in some if "ResourceWarning" not in warning
        ],
    }


def evaluate(expression):
    def serialized(dag_id):
        return Serialization.to_dict(dags[dag_id])["dag"]

    return eval(expression, {"dags": dags, "stored": stored, "serialized": serialized, "pendulum": pendulum})


def script(path, argument):
    return runpy.run_path(path)["main"](argument, dags, stored)


def set_environment(variables):
    os.environ.update(variables)


def pause(dag_id, paused):
    with create_session() as session:
        session.execute(update(DagModel).where(DagModel.dag_id == dag_id).values(is_paused=paused))


def start(dag_id, date, conf, manual, run_after):
    logical = date and pendulum.parse(date).in_timezone("UTC")
    if manual:
        return loaded.start_manual(dag_id, logical, conf, run_after and pendulum.parse(run_after)).run_id
    run = loaded.start_scheduled(dag_id, logical, conf)
    assert run.logical_date == logical, f"{dag_id} has no run of {logical}"
    return run.run_id


def remember():
    """Keeps the database as it is now, for `rewind`."""
    database.backup(remembered_database)


def rewind():
    settings.Session.remove()
    remembered_database.backup(database)


def advance(dag_id, run_id, seed, last, held):
    """Runs tasks, in a seeded order, until none is ready. Each sensor gets one poke.

    The tasks in `last` run only when nothing else can move, and those in `held` not at all.
    """
    order, looked = random.Random(seed), set(held)
    states = _states(dag_id, run_id)
    while True:
        with create_session() as session:
            run = loaded.run_of(dag_id, run_id, session)
            ready = loaded.ready(run, session)
            before, states = states, _states(dag_id, run_id)
            keys = sorted(ready.keys() - looked)
            order.shuffle(keys)
            chosen = [key for key in keys if key not in last] or (keys[:1] if states == before else [])
            if not chosen and states == before:
                return {"state": run.state, "tasks": states, "held": sorted(ready.keys() & held)}
            loaded.schedule(run, [ready[key] for key in chosen], session)
            places = [(ready[key].task_id, ready[key].map_index) for key in chosen]
        for place in places:
            loaded.execute(dag_id, run_id, *place)
        states = _states(dag_id, run_id)
        looked.update(key for key in chosen if states[key] == "up_for_reschedule")


def _states(dag_id, run_id):
    """It reads past Airflow's session, which may be open."""
    sql = "select task_id, map_index, state from task_instance where dag_id = ? and run_id = ?"
    rows = database.execute(sql, (dag_id, run_id)).fetchall()
    return {task_id if index < 0 else f"{task_id}[{index}]": state for task_id, index, state in rows}


for line in sys.stdin:
    request = json.loads(line)
    try:
        answer = {"value": globals()[request.pop("do")](**request)}
    except Exception:
        answer = {"error": traceback.format_exc()}
    sys.stdout.flush()
    print(json.dumps(answer, default=str), file=answers, flush=True)
