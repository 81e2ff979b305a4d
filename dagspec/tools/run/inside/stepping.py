"""Does what a scheduler does, one step at a time and with Airflow's own code, on each supported version."""

from __future__ import annotations

import os
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

import pendulum
from airflow import __version__
from airflow.models import DagRun, TaskInstance
from airflow.timetables.base import TimeRestriction
from airflow.utils.session import create_session
from airflow.utils.types import DagRunType
from sqlalchemy import select

VERSION = tuple(map(int, __version__.split(".")[:2]))
IS_2 = VERSION < (3, 0)
HOME = Path(os.environ["AIRFLOW_HOME"])
WAITING = ["up_for_reschedule", "up_for_retry"]
_BUNDLE = "dags-folder"

_bags: Any = import_module("airflow.dag_processing.dagbag" if VERSION >= (3, 2) else "airflow.models.dagbag")
_serialized: Any = import_module("airflow.serialization.serialized_objects")
Serialization = getattr(_serialized, "DagSerialization", None) or _serialized.SerializedDAG


def key_of(instance: Any) -> str:
    """Names a task instance within its run: `task`, or `task[2]` for a member of a mapped one."""
    return str(instance.task_id if instance.map_index < 0 else f"{instance.task_id}[{instance.map_index}]")


class Dags:
    """Holds the DAGs that are loaded, both as `parsed`, which workers run, and as `stored`, which schedulers read."""

    def __init__(self) -> None:
        self.parsed: dict[str, Any] = {}
        self.stored: dict[str, Any] = {}

    def load(self, folder: str, store: bool = True) -> Any:
        """Parses a folder and returns its `DagBag`. With `store`, its DAGs go into the database too."""
        bag = _bags.DagBag(folder) if IS_2 else _bags.DagBag(folder, bundle_path=HOME / "dags")
        self.parsed |= bag.dags
        self.stored |= {name: Serialization.from_dict(Serialization.to_dict(dag)) for name, dag in bag.dags.items()}
        if store and IS_2:
            bag.sync_to_db()
        elif store:
            import_module("airflow.dag_processing.bundles.manager").DagBundlesManager().sync_bundles_to_db()
            if VERSION < (3, 1):
                bag.sync_to_db(_BUNDLE, None)
            else:
                _bags.sync_bag_to_db(bag, _BUNDLE, None)
        return bag

    def for_scheduler(self, dag_id: str) -> Any:
        return self.parsed[dag_id] if IS_2 else self.stored[dag_id]

    def start_scheduled(self, dag_id: str, earliest: Any, conf: dict[str, Any]) -> Any:
        """Makes the first run that the timetable gives from `earliest` on, or without that the latest that is due."""
        dag = self.for_scheduler(dag_id)
        limits = TimeRestriction(earliest or dag.start_date, None, catchup=earliest is not None)
        info = dag.timetable.next_dagrun_info(last_automated_data_interval=None, restriction=limits)
        if info is None:
            raise LookupError(f"its timetable gives no run from {earliest or 'now'} on")
        date = {"logical_date": info.logical_date} if IS_2 else {"run_after": info.run_after}
        run_id = dag.timetable.generate_run_id(run_type=DagRunType.SCHEDULED, data_interval=info.data_interval, **date)
        options = {"run_id": run_id, "run_type": DagRunType.SCHEDULED, "data_interval": info.data_interval}
        return _create_run(dag, info.logical_date, info.run_after, conf=conf, **options)

    def start_manual(self, dag_id: str, logical: Any, conf: dict[str, Any], run_after: Any = None) -> Any:
        """Makes a run as a person would. Without a logical date it has none on Airflow 3, and the present on 2."""
        dag, now = self.for_scheduler(dag_id), pendulum.now("UTC")
        logical = logical or (now if IS_2 else None)
        interval = logical and dag.timetable.infer_manual_data_interval(run_after=logical)
        options = {"run_id": f"manual__{(logical or now).isoformat()}", "run_type": DagRunType.MANUAL}
        return _create_run(dag, logical, run_after or now, conf=conf, data_interval=interval, **options)

    def run_of(self, dag_id: str, run_id: str, session: Any) -> Any:
        run = session.scalars(select(DagRun).filter_by(dag_id=dag_id, run_id=run_id)).one()
        run.dag = self.for_scheduler(dag_id)
        return run

    def ready(self, run: Any, session: Any) -> dict[str, Any]:
        """Applies the trigger rules, and returns the instances that may run, with those that wait to run again."""
        if run.state == "queued":
            run.state, run.start_date = "running", pendulum.now("UTC")
        instances = run.update_state(session=session, execute_callbacks=False)[0]
        instances = [*instances, *run.get_task_instances(state=WAITING, session=session)]
        session.commit()
        return {key_of(instance): instance for instance in instances}

    def schedule(self, run: Any, instances: list[Any], session: Any) -> None:
        """Begins the next try of each instance. This is also what marks an empty task as done without running it."""
        for instance in instances:
            instance.task = run.dag.get_task(instance.task_id)
        run.schedule_tis(instances, session=session)

    def execute(self, dag_id: str, run_id: str, task_id: str, map_index: int) -> None:
        """Runs a scheduled instance in this process, and its trigger too if it defers. The database gets its state."""
        with create_session() as session:
            identity = {"dag_id": dag_id, "run_id": run_id, "task_id": task_id, "map_index": map_index}
            instance = session.scalars(select(TaskInstance).filter_by(**identity)).one()
            if instance.state == "success":
                return
            task = self.parsed[dag_id].get_task(task_id)
            instance.task = task if VERSION < (3, 1) else self.stored[dag_id].get_task(task_id)
            try:
                if IS_2:
                    import_module("airflow.models.dag")._run_task(ti=instance, inline_trigger=True, session=session)
                else:
                    options = {"task": task} if VERSION >= (3, 1) else {}
                    import_module("airflow.sdk.definitions.dag")._run_task(ti=instance, run_triggerer=True, **options)
            except BaseException:
                traceback.print_exc()


def _create_run(dag: Any, logical: Any, run_after: Any, **options: Any) -> Any:
    options |= {"state": "running", "start_date": pendulum.now("UTC")}
    if IS_2:
        is_manual = options["run_type"] == DagRunType.MANUAL
        return dag.create_dagrun(execution_date=logical, external_trigger=is_manual, **options)
    by = import_module("airflow.utils.types").DagRunTriggeredByType.TEST
    return dag.create_dagrun(logical_date=logical, run_after=run_after, triggered_by=by, **options)


def states_of(dag_id: str, run_id: str) -> dict[str, str | None]:
    """Returns the state of each of a run's task instances."""
    columns = (TaskInstance.task_id, TaskInstance.map_index.label("map_index"), TaskInstance.state)
    with create_session() as session:
        rows = session.execute(select(*columns).where(TaskInstance.dag_id == dag_id, TaskInstance.run_id == run_id))
        return {key_of(row): row.state for row in rows}
