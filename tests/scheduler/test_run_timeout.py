"""Why a run timeout on a `depends_on_past` chain is refused for Airflow 3 alone."""

from tests.harness.projects import write_files

# Written by hand, since the compiler refuses it.
CHAIN = """
    from datetime import timedelta

    import pendulum
    from airflow import DAG
    from airflow.operators.bash import BashOperator
    from airflow.timetables.interval import CronDataIntervalTimetable

    with DAG(
        "timed_chain",
        schedule=CronDataIntervalTimetable("@daily", timezone="UTC"),
        start_date=pendulum.datetime(2026, 1, 1),
        end_date=pendulum.datetime(2026, 1, 2),
        catchup=True,
        max_active_runs=1,
        dagrun_timeout=timedelta(seconds=15),
    ):
        BashOperator(task_id="t", bash_command="exit 1", depends_on_past=True)
"""


def test_a_timeout_skips_the_blocked_task_on_3_and_leaves_it_blocking_on_2(stack):
    write_files(stack.installation.dags, {"timed_chain.py": CHAIN})
    stack.wait_until_parsed(["timed_chain"])
    stack.unpause("timed_chain")
    _, blocked = stack.finished("timed_chain", 2)
    assert stack.tasks("timed_chain", blocked) == {"t": "skipped" if stack.version == 3 else None}
