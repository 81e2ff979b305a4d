"""Runs in Airflow's Python and does what a scheduler does, one step at a time, with Airflow's own code.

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
from collections import namedtuple
from pathlib import Path

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import airflow  # noqa: E402
import pendulum  # noqa: E402
from airflow import settings  # noqa: E402
from airflow.models import DagModel, DagRun, TaskInstance  # noqa: E402
from airflow.timetables.base import TimeRestriction  # noqa: E402
from airflow.utils.session import create_session  # noqa: E402
from airflow.utils.types import DagRunType  # noqa: E402
from sqlalchemy import select, update  # noqa: E402

IS_2 = airflow.__version__.startswith("2.")
HOME = Path(os.environ["AIRFLOW_HOME"])
if IS_2:
    from airflow.models import DagBag
    from airflow.serialization.serialized_objects import SerializedDAG as Serialization
else:
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.dagbag import DagBag, sync_bag_to_db
    from airflow.sdk.definitions.dag import _run_task
    from airflow.serialization.serialized_objects import DagSerialization as Serialization
    from airflow.utils.types import DagRunTriggeredByType

WAITING = ["up_for_reschedule", "up_for_retry"]
Instance = namedtuple("Instance", "task_id map_index")

dags, stored = {}, {}
database = sqlite3.connect(HOME / "airflow.db", timeout=60)
empty_database, remembered_database = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
database.backup(empty_database)


def reset():
    settings.Session.remove()
    empty_database.backup(database)
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(f"{HOME}/dags/")]
    sys.meta_path[:] = [hook for hook in sys.meta_path if not type(hook).__module__.startswith("dagspec_runtime")]
    for name, module in list(sys.modules.items()):
        if name.startswith("dagspec_runtime") or "dagspec_code" in str(vars(module).get("__spec__")):
            del sys.modules[name]
    dags.clear()


def load(folder, store):
    """Parses and serializes a folder. With `store`, its DAGs go into the database too."""
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        bag = DagBag(folder, include_examples=False) if IS_2 else DagBag(folder, bundle_path=HOME / "dags")
    dags.update(bag.dags)
    stored.update({name: Serialization.from_dict(Serialization.to_dict(dag)) for name, dag in bag.dags.items()})
    if store and IS_2:
        bag.sync_to_db()
    elif store:
        DagBundlesManager().sync_bundles_to_db()
        sync_bag_to_db(bag, "dags-folder", None)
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
    dag = dags[dag_id] if IS_2 else stored[dag_id]
    logical = date and pendulum.parse(date).in_timezone("UTC")
    if manual:
        interval = logical and dag.timetable.infer_manual_data_interval(run_after=logical)
    else:
        limits = TimeRestriction(logical, None, catchup=True)
        interval = dag.timetable.next_dagrun_info(last_automated_data_interval=None, restriction=limits).data_interval
        assert interval.start == logical, f"{dag_id} has no run of {logical}"
    kind = DagRunType.MANUAL if manual else DagRunType.SCHEDULED
    run_id = f"{kind.value}__{(logical or pendulum.now()).isoformat()}"
    options = {"run_id": run_id, "run_type": kind, "data_interval": interval, "conf": conf, "state": "running"}
    if IS_2:
        dag.create_dagrun(execution_date=logical, start_date=pendulum.now(), external_trigger=manual, **options)
    else:
        due = pendulum.parse(run_after) if run_after else pendulum.now() if manual else interval.end
        by = DagRunTriggeredByType.TEST
        dag.create_dagrun(logical_date=logical, run_after=due, start_date=pendulum.now(), triggered_by=by, **options)
    return run_id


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
            run = session.scalars(select(DagRun).filter_by(dag_id=dag_id, run_id=run_id)).one()
            run.dag = dags[dag_id] if IS_2 else stored[dag_id]
            if run.state == "queued":
                run.state, run.start_date = "running", pendulum.now()
            ready = {_key(ti): ti for ti in run.update_state(session=session, execute_callbacks=False)[0]}
            if any(state in WAITING for state in states.values()):
                ready |= {_key(ti): ti for ti in run.get_task_instances(state=WAITING, session=session)}
            session.commit()
            before, states = states, _states(dag_id, run_id)
            keys = sorted(ready.keys() - looked)
            order.shuffle(keys)
            chosen = [key for key in keys if key not in last] or (keys[:1] if states == before else [])
            if not chosen and states == before:
                return {"state": run.state, "tasks": states, "held": sorted(ready.keys() & held)}
            for key in chosen:
                ready[key].task = run.dag.get_task(ready[key].task_id)
            # This is what marks an empty task as done without running it.
            run.schedule_tis([ready[key] for key in chosen], session=session)
            instances = {key: (ready[key].task_id, ready[key].map_index) for key in chosen}
        states = _states(dag_id, run_id)
        for key, (task_id, map_index) in instances.items():
            if states[key] != "success":
                _run(dag_id=dag_id, run_id=run_id, task_id=task_id, map_index=map_index)
        states = _states(dag_id, run_id)
        looked.update(key for key in chosen if states[key] == "up_for_reschedule")


def _key(ti):
    return ti.task_id if ti.map_index < 0 else f"{ti.task_id}[{ti.map_index}]"


def _states(dag_id, run_id):
    sql = "select task_id, map_index, state from task_instance where dag_id = ? and run_id = ?"
    return {_key(Instance(*row[:2])): row[2] for row in database.execute(sql, (dag_id, run_id)).fetchall()}


def _run(**identity):
    with create_session() as session:
        ti = session.scalars(select(TaskInstance).filter_by(**identity)).one()
        task = dags[ti.dag_id].get_task(ti.task_id)
        ti.task = task if IS_2 else stored[ti.dag_id].get_task(ti.task_id)
        try:
            if IS_2:
                ti._run_raw_task(session=session)
            else:
                _run_task(ti=ti, task=task)
        except BaseException:
            traceback.print_exc()


for line in sys.stdin:
    request = json.loads(line)
    try:
        answer = {"value": globals()[request.pop("do")](**request)}
    except Exception:
        answer = {"error": traceback.format_exc()}
    sys.stdout.flush()
    print(json.dumps(answer, default=str), file=answers, flush=True)
