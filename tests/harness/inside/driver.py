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
from pathlib import Path

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import airflow  # noqa: E402
import pendulum  # noqa: E402
from airflow import settings  # noqa: E402
from airflow.models import DagModel, DagRun  # noqa: E402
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

dags, stored = {}, {}
empty_database = sqlite3.connect(":memory:")
sqlite3.connect(HOME / "airflow.db").backup(empty_database)


def reset():
    settings.Session.remove()
    empty_database.backup(sqlite3.connect(HOME / "airflow.db"))
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(f"{HOME}/dags/")]
    for name, module in list(sys.modules.items()):
        if "dagspec_code" in str(vars(module).get("__spec__")):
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
    return eval(expression, {"dags": dags, "stored": stored, "pendulum": pendulum})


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


def advance(dag_id, run_id, seed):
    """Runs tasks, in a seeded order, until none is ready. Each sensor gets one look."""
    order, looked = random.Random(seed), set()
    while True:
        with create_session() as session:
            run = session.scalars(select(DagRun).filter_by(dag_id=dag_id, run_id=run_id)).one()
            run.dag = dags[dag_id] if IS_2 else stored[dag_id]
            if run.state == "queued":
                run.state, run.start_date = "running", pendulum.now()
            before = _states(run, session)
            ready, _ = run.update_state(session=session, execute_callbacks=False)
            waiting = run.get_task_instances(state=["up_for_reschedule", "up_for_retry"], session=session)
            ready = {(ti.task_id, ti.map_index): ti for ti in [*waiting, *ready]}
            chosen = order.choice(sorted(ready.keys() - looked) or [None])
            if chosen is None and _states(run, session) == before:
                return {"state": run.state, "tasks": before}
            if chosen is not None:
                _run(run, ready[chosen], session)
                if _states(run, session)[_key(ready[chosen])] == "up_for_reschedule":
                    looked.add(chosen)


def _key(ti):
    return ti.task_id if ti.map_index < 0 else f"{ti.task_id}[{ti.map_index}]"


def _states(run, session):
    session.commit()
    session.expire_all()
    return {_key(ti): ti.state for ti in run.get_task_instances(session=session)}


def _run(run, ti, session):
    ti.task = run.dag.get_task(ti.task_id)
    # This is what marks an empty task as done without running it.
    run.schedule_tis([ti], session=session)
    session.commit()
    session.refresh(ti)
    if ti.state == "success":
        return
    try:
        if IS_2:
            ti._run_raw_task(session=session)
        else:
            _run_task(ti=ti, task=dags[ti.dag_id].get_task(ti.task_id))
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
