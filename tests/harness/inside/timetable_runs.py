"""Asks Airflow's own timetables, and the generated sensors, for dates."""

import pendulum
from airflow.timetables.base import TimeRestriction


def runs_of(dag, until):
    """The runs, and those after which the timetable got stuck and had to be started afresh."""
    limits, last, runs, stalls = TimeRestriction(dag.start_date, pendulum.parse(until), catchup=True), None, [], []
    while True:
        try:
            info = dag.timetable.next_dagrun_info(last_automated_data_interval=last, restriction=limits)
        except ValueError:
            info = runs[-1]
        if info is None:
            return runs, stalls
        if last and info.logical_date <= last.start:
            stalls.append(last.start.timestamp())
            limits, last = limits._replace(earliest=last.end), None
        else:
            runs.append(info)
            last = info.data_interval


def main(request, dags, stored):
    found = {}
    for dag_id, until in request["until"].items():
        runs, stalls = runs_of(stored[dag_id], until)
        asked = runs[:: request["stride"][dag_id]]
        sensors = [task for task in dags[dag_id].tasks if hasattr(task, "execution_date_fn")]
        found[dag_id] = {
            "runs": [[run.logical_date.timestamp(), run.run_after.timestamp()] for run in runs],
            "stalls": stalls,
            "picks": {
                sensor.task_id: [
                    [date.timestamp() for date in sensor.execution_date_fn(run.logical_date)] for run in asked
                ]
                for sensor in sensors
            },
        }
    return found
