"""Makes the tasks of a loaded DAG do what a test gives. Generated operators stay as they are, and ask another check."""

from importlib import import_module

import airflow
import pendulum

EXCEPTIONS = import_module("airflow.exceptions" if airflow.__version__.startswith("2.") else "airflow.sdk.exceptions")
CHECKS = {"yes": "true", "no": "false", "error": "1 / 0"}


def doing(word):
    def execute(*_, **__):
        if word != "succeeds":
            raise (EXCEPTIONS.AirflowFailException if word == "fails" else EXCEPTIONS.AirflowSkipException)("as given")

    return execute


def main(argument, dags, stored):
    """Returns the logical dates that each sensor takes."""
    taken = {}
    for task_id, word in argument["words"].items():
        task = dags[argument["dag"]].get_task(task_id)
        if hasattr(task, "awaited") and argument["date"]:
            taken[task_id] = [date.isoformat() for date in task.execution_date_fn(pendulum.parse(argument["date"]))]
        if word in CHECKS:
            task.check = {"expr": CHECKS[word]}
        # A sensor with no run to take decides by itself.
        elif taken.get(task_id) != []:
            task.execute = doing(word)
    return taken
