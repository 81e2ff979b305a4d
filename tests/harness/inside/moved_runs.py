"""Steps Airflow's own timetables through a DAG's moves, as a scheduler does when each is deployed at its `until`."""

from datetime import timedelta

import pendulum
from airflow.timetables import interval, trigger
from airflow.timetables.base import TimeRestriction


def timetable_of(era):
    module, kind = (interval, "DataInterval") if era["timetable"] == "interval" else (trigger, "Trigger")
    if era["cron"]:
        return getattr(module, f"Cron{kind}Timetable")(era["cron"], timezone=era["timezone"])
    return getattr(module, f"Delta{kind}Timetable")(timedelta(seconds=era["every"]))


def runs_of(dag, eras):
    """The runs, but for the extra ones that are dated before their era. It ends where the timetable gets stuck."""
    limits, last, runs, first = TimeRestriction(dag.start_date, None, catchup=True), None, [], 0
    for era in eras:
        timetable, step, is_new = timetable_of(era), last, True
        while True:
            try:
                info = timetable.next_dagrun_info(last_automated_data_interval=step, restriction=limits)
            except ValueError:
                return runs
            if not is_new and info.logical_date <= step.start:
                return runs
            if info.logical_date.timestamp() >= era["until"]:
                break
            step, is_new = info.data_interval, False
            if info.logical_date.timestamp() >= first:
                runs.append([info.logical_date.timestamp(), info.run_after.timestamp()])
                last = step
        first = era["until"]
    return runs


def main(request, dags, stored):
    found = {}
    for dag_id, asked in request.items():
        sensors = [task for task in dags[dag_id].tasks if hasattr(task, "execution_date_fn")]
        dates = [pendulum.from_timestamp(date) for date in asked["dates"]]
        picks = [[its.timestamp() for its in sensor.execution_date_fn(date)] for sensor in sensors for date in dates]
        found[dag_id] = {"runs": runs_of(stored[dag_id], asked["eras"]), "picks": picks}
    return found
