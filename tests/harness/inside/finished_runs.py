"""Copies a finished run to later dates, where making each for real would take minutes."""

import uuid
from datetime import timedelta

from airflow.models import DagRun, TaskInstance
from airflow.utils.session import create_session


def main(request, dags, stored):
    runs, tasks = DagRun.__table__, TaskInstance.__table__
    date = "execution_date" if "execution_date" in runs.c else "logical_date"
    with create_session() as session:
        run = dict(session.execute(runs.select().where(runs.c.run_id == request["like"])).mappings().one())
        originals = session.execute(tasks.select().where(tasks.c.run_id == request["like"])).mappings().all()
        del run["id"]
        step, numbers = timedelta(minutes=request["minutes"]), range(1, request["count"] + 1)
        session.execute(runs.insert(), [run | {"run_id": f"copy{n}", date: run[date] + n * step} for n in numbers])
        copies = [{**task, "run_id": f"copy{n}"} for n in numbers for task in originals]
        session.execute(tasks.insert(), [copy | ({"id": uuid.uuid4()} if "id" in copy else {}) for copy in copies])
