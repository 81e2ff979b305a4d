"""`dagspec audit`, on real hand-written DAGs. A comment `#= CODE` marks each line that must get that diagnostic."""

import sys
import time
from pathlib import Path

import pytest

from tests.harness.hand_written import marks_in, places_of, said_at, with_airflow, write_dags
from tests.harness.projects import dagspec, write_files

ESTATE = {
    "upstreams.py": """
        from airflow.timetables.events import EventsTimetable
        for dag_id, cron in {"daily": "0 2 * * *", "hourly": "0 * * * *", "weekdays": "0 2 * * 1-5",
                             "monthly": "0 0 1 * *", "late": "0 20 * * *"}.items():
            with timed(dag_id, cron):
                with TaskGroup("load"):
                    work("rows")
                work("t")
                work("old", end_date=pendulum.datetime(2026, 3, 1))
        with timed("paris", "0 2 * * *", "Europe/Paris"):
            work("t")
        with timed("paris_noon", "0 12 * * *", "Europe/Paris"):
            work("t")
        with timed("ended", "0 2 * * *", end_date=pendulum.datetime(2026, 7, 1)):
            work("t")
        with DAG("by_hand", schedule=None):
            work("t")
        with timed("gated", "0 2 * * *"):
            ShortCircuitOperator(task_id="gate", python_callable=bool) >> work("first") >> work("t")
        days = [pendulum.datetime(2026, 1, 1, 2).add(days=number) for number in range(900)]
        with DAG("listed", schedule=EventsTimetable(days), start_date=days[0]):
            work("t")
    """,
    "sound.py": """
        class Patient(ExternalTaskSensor):
            def poke(self, context):
                return super().poke(context)
        with timed("sound", "0 6 * * *"):
            sensor("offset", "daily/t", 4)
            sensor("in_a_group", "daily/load.rows", 4)
            sensor("whole_run", "daily", 4)
            sensor("a_group", "daily", 4, external_task_group_id="load")
            sensor("subclass", "daily/t", 4, kind=Patient)
            sensor("a_day_of_hours", "hourly/t", execution_date_fn=lambda date: [date.add(hours=n) for n in range(24)])
            sensor("by_context", "hourly/load.rows",
                   execution_date_fn=lambda _, data_interval_end: data_interval_end.add(hours=-1))
            sensor("own_past", "sound/offset", 24)
            sensor("older", "late/t", 34)
            sensor("newer", "late/t", 10)
            sensor("on_a_list", "listed/t", -20)
            sensor("passes_a_skip", "gated/t", 4, allowed_states=["success", "skipped"])
            sensor("logical_day", "hourly", execution_date_fn=lambda date: [date.set(hour=n) for n in range(24)])
            # dagspec: ignore[stale-run]
            sensor("known", "monthly/t", execution_date_fn=lambda date: date.start_of("month").subtract(months=3))
    """,
    "faults.py": """
        class Shifted(ExternalTaskSensor):
            def _get_dttm_filter(self, context):
                return [context["logical_date"].add(minutes=1)]
        with timed("faults", "0 6 * * *"):
            sensor("never", "daily/t", 3)  #= sensor-misses
            sensor("weekends", "weekdays/t", 4)  #= sensor-misses
            sensor("summer", "paris/t", 5)  #= sensor-misses
            sensor("shifted", "daily/t", kind=Shifted)  #= sensor-misses
            sensor("after_the_end", "ended/t", 4)  #= sensor-misses
            sensor("off_the_list", "listed/t", 3)  #= sensor-misses
            sensor("no_prefix", "daily/rows", 4)  #= unknown-task
            sensor("no_group", "daily", 4, external_task_group_id="lode")  #= unknown-task
            sensor("hasty", "late/t", -14, timeout=3600)  #= gives-up-too-soon
            sensor("tomorrow", "daily/load.rows", -44)  #= long-wait
            sensor("stale", "hourly/t", 0)  #= stale-run
            sensor("elsewhere", "other_team/t", 4)  #= target-outside
            sensor("a_tuple", "daily/t", execution_date_fn=lambda date: (date,))  #= sensor-misses
            sensor("no_date", "daily/t", execution_date_fn=lambda date: [])  #= sensor-misses
            sensor("twice", "daily/t", execution_date_fn=lambda date: [date.add(hours=-4)] * 2)  #= sensor-misses
            sensor("retired", "daily/old", 4)  #= sensor-misses
            sensor("one_try", "late/load.rows", -14, execution_timeout=timedelta(hours=1))  #= gives-up-too-soon
            sensor("bare", "daily/t", execution_delta=4)  #= sensor-misses
            sensor("month_end", "hourly/t", execution_date_fn=lambda at: at.set(day=at.day + 1))  #= sensor-misses
            sensor("typo", "daily/t", execution_date_fn=lambda at: at - timedlta(hours=4))  #= sensor-misses
            sensor("behind_a_gate", "gated/t", 4)  #= sensor-may-hang
            sensor("old_days", "hourly", execution_date_fn=lambda at: [at.add(days=-n) for n in (2, 3)])  #= stale-run
        with timed("brief", "0 6 * * *", dagrun_timeout=timedelta(hours=1)):
            work("t") >> sensor("cut_off", "late/t", -14)  #= gives-up-too-soon
        with timed("evening", "0 18 * * *"):
            sensor("overnight", "daily/t", -8)  #= long-wait
        with timed("itself", "0 6 * * *"):
            sensor("own_run", "itself/t") >> work("t")  #= wait-cycle
        with timed("hen", "0 6 * * *"):
            sensor("for_egg", "egg/t") >> work("t")  #= wait-cycle
        with timed("egg", "0 6 * * *"):
            sensor("for_hen", "hen") >> work("t")
        with timed("ping", "0 6 * * *"):
            sensor("same_day", "pong/t") >> work("t")
        with timed("pong", "0 6 * * *"):
            sensor("day_before", "ping/t", 24) >> work("t")
        with timed("months", "0 0 1 * *"):
            sensor("thirty_days", "monthly/t", 30 * 24)  #= sensor-misses
        with timed("paris_evening", "0 18 * * *", "Europe/Paris"):
            sensor("yesterday", "paris_noon/t", 30)  #= sensor-misses
    """,
    "unknowable.py": """
        HOURS = int(os.environ.get("LAG", "4"))
        class Own(ExternalTaskSensor):
            def poke(self, context):
                return True
        def careful(date):
            try:
                return date.subtract(hours=int(Variable.get("lag")))
            except Exception:
                return date.subtract(hours=4)
        def last_good(date, prev_data_interval_start_success):
            return prev_data_interval_start_success
        with timed("unknowable", "0 6 * * *"):
            sensor("variable", "daily/t", execution_date_fn=careful)  #= not-evaluated
            sensor("parsed_offset", "daily/t", HOURS)  #= not-evaluated
            sensor("parsed", "daily/t", execution_date_fn=lambda date: date.add(hours=-HOURS))  #= not-evaluated
            sensor("xcom", "daily/t", execution_date_fn=lambda date, ti: ti.xcom_pull("x"))  #= not-evaluated
            sensor("raises", "daily/t", execution_date_fn=lambda date: 1 / 0)  #= not-evaluated
            sensor("last_good", "daily/t", execution_date_fn=last_good)  #= not-evaluated
            sensor("clock", "daily/t", execution_date_fn=lambda _: pendulum.now().start_of("day"))  #= not-evaluated
            sensor("chosen", "daily/t", 4 if os.getenv("DEPLOY") == "prod" else 3)  #= not-evaluated
            sensor("templated", "{{ params.dag }}/t", 4)  #= not-evaluated
            sensor("own_poke", "daily/t", 3, kind=Own)  #= not-evaluated
            sensor("manual", "by_hand/t")  #= not-evaluated
            gate = ShortCircuitOperator(task_id="gate", python_callable=bool)
            gate >> sensor("guarded", "weekdays/t", 4)  #= not-evaluated
            work("slow") >> sensor("after_work", "late/t", -14, timeout=3600)  #= not-evaluated
    """,
    "markers.py": """
        with timed("source", "0 2 * * *"):
            t = work("t")
            t >> marker("right", "sink/wait", "logical_date + macros.timedelta(hours=4)")
            t >> marker("nowhere", "sink/wait_2", "logical_date")  #= marker-misses
            t >> marker("next_day", "sink/wait_3", "logical_date.add(hours=28)")  #= marker-misses
            t >> marker("misspelt", "sink/wiat", "logical_date.add(hours=4)")  #= unknown-task
            t >> marker("reads", "sink/wait_4", "var.value.day")  #= not-evaluated
        with timed("frequent", "0 * * * *"):
            work("t") >> marker("some_runs", "sink/t", "logical_date")
        with timed("sink", "0 6 * * *"):
            [sensor(name, "source/t", 4) for name in ("wait", "wait_2", "wait_3", "wait_4")] >> work("t")
    """,
    "graphs.py": """
        with DAG("hides", schedule=None):
            load = work("load")  #= failure-ends-green
            work("extract") >> load >> work("clean_up", trigger_rule="all_done")
        with DAG("races", schedule=None):
            main = work("main")  #= failure-ends-green
            [main, sensor("optional", "by_hand/t", soft_fail=True)] >> work("publish")  #= not-evaluated
        with DAG("keeps_red", schedule=None):
            load = work("load")
            load >> [work("alert", trigger_rule="one_failed"), work("publish")]
            create = work("create")
            create >> work("use") >> work("drop").as_teardown(setups=create)
    """,
}


@pytest.fixture(scope="module")
def audited(version, tmp_path_factory):
    folder = write_dags(tmp_path_factory.mktemp("dags"), ESTATE)
    return folder, *with_airflow(version, "audit", folder)


def test_each_fault_is_reported_at_its_line_and_nothing_else_is(audited, version):
    folder, result, diagnostics = audited
    ignored = {("markers.py", line, "marker-ignored") for line in (4, 10) if version == 3}
    assert (result.code, places_of(diagnostics)) == (1, marks_in(folder) | ignored)
    assert "with 63 sensors and 6 markers" in result.err
    assert "16 of those could not be evaluated" in result.err


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("never", "the run of 2026-06-01 06:00 UTC asks 'daily' for one of 2026-06-01 03:00 UTC"),
        ("never", "write execution_delta=timedelta(hours=4)"),
        ("never", "waits_for: {dag: daily, task: t, run: same_day}"),
        ("weekends", "114 of 400 runs, on Saturdays and Sundays"),
        ("weekends", "no single execution_delta fits"),
        ("summer", "since the two zones change their clocks differently"),
        ("yesterday", "2 of 400 runs, at clock changes"),
        ("after_the_end", "'ended' ends on 2026-07-01"),
        ("no_prefix", "'load.rows'"),
        ("hasty", "gives up after 1h, but the schedules force the run of 2026-06-01 06:00 UTC to wait 14h"),
        ("stale", "write execution_delta=timedelta(hours=-23)"),
        ("bare", "its execution_delta is a number or a text"),
        ("month_end", "in the run of 2026-06-30 06:00 UTC"),
        ("cut_off", "times out after 1h, but the schedules force the run of 2026-06-01 06:00 UTC to wait 14h"),
        ("variable", "its date function reads the Variable 'lag'"),
        ("parsed_offset", "the environment variable 'LAG'"),
        ("nowhere", "leads to no run"),
        ("nowhere", "{{ (logical_date + macros.timedelta(hours=4)).isoformat() }}"),
        ("next_day", "leads to a run that does not wait for it"),
        ("main", "if 'optional' skips first"),
    ],
)
def test_a_message_works_the_date_and_says_what_to_write(audited, task, words):
    assert words in said_at(audited[2], f'("{task}"')


def test_airflow_does_what_the_audit_says_of_an_offset_and_of_a_hidden_failure(airflow):
    folder = write_dags(
        airflow.installation.dags / "audited",
        {
            "pair.py": """
                with timed("daily", "0 2 * * *"):
                    work("t")
                with timed("waits", "0 6 * * *"):
                    sensor("never", "daily/t", 3, mode="reschedule")
                    sensor("advised", "daily/t", 4, mode="reschedule")
                with timed("hides", "0 6 * * *"):
                    work("load", "false") >> work("clean_up", trigger_rule="all_done")
            """
        },
    )
    (folder / "pair.py").write_text(
        (folder / "shared.py").read_text() + (folder / "pair.py").read_text().partition("\n")[2]
    )
    assert airflow.ask("load", folder=str(folder), store=True)["errors"] == {}
    airflow.run("daily", "2026-06-01T02:00")
    assert airflow.run("waits", "2026-06-01T06:00").tasks == {"never": "up_for_reschedule", "advised": "success"}
    assert airflow.run("hides", "2026-06-01T06:00").state == "success"


def test_a_file_that_fails_hangs_or_exits_is_reported_and_the_rest_go_on(version, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t-t0ken")
    files = {
        "a_raises.py": "raise ValueError(os.environ['TOKEN'])  #= dag-file-failed",
        "b_syntax.py": "def broken(:  #= dag-file-failed",
        "c_exits.py": "import sys; sys.exit(3)  #= dag-file-failed",
        "d_import.py": "import not_installed  #= dag-file-failed",
        "e_dies.py": "os._exit(0)",
        "f_hangs.py": f"""
            import subprocess, time
            open({str(tmp_path / "pid")!r}, "w").write(str(subprocess.Popen(["sleep", "600"]).pid))
            time.sleep(600)
        """,
        "g_loud.py": """
            import sys
            print("{not json", sys.stdin.read())
            ExternalTaskSensor._get_dttm_filter = None
            with timed("loud", "0 2 * * *"):
                work("t")
        """,
        "h_cycle.py": """
            with timed("cycle", "0 2 * * *"):
                a, b = work("a"), work("b")  #= dag-file-failed
                a >> b >> a
        """,
        "i_twice.py": """
            with timed("loud", "0 2 * * *"):  #= duplicate-id
                work("t")
            with timed("last", "0 6 * * *"):
                sensor("wrong", "loud/t", execution_date_fn=lambda date: date)  #= sensor-misses
        """,
    }
    folder = write_dags(tmp_path / "dags", files)
    # The other files must load in this time too, even beside two busy schedulers.
    result, diagnostics = with_airflow(version, "audit", folder, "--timeout", "20s")
    without_a_line = {(name, 1, "dag-file-failed") for name in ("e_dies.py", "f_hangs.py")}
    assert places_of(diagnostics) == marks_in(folder) | without_a_line
    assert "s3cr3t" not in result.out
    time.sleep(0.1)
    status = Path("/proc", (tmp_path / "pid").read_text(), "stat")
    assert not status.exists() or ") Z " in status.read_text()


def test_specs_and_hand_written_dags_are_one_estate(version, tmp_path):
    dags = write_dags(
        tmp_path / "dags",
        {
            "old.py": """
                for dag_id in ("true", "other_time", "other_timetable", "fewer_tasks", "believed"):
                    with timed(dag_id, "0 2 * * *"):
                        work("t")
                with timed("marks", "0 2 * * *"):
                    t = work("t")
                    t >> marker("wrong", "new/marked", "logical_date.add(hours=28)")  #= marker-misses
                with timed("old", "0 9 * * *"):
                    sensor("right", "new/report", 3)
                    sensor("wrong", "new/report", 2)  #= sensor-misses
                with timed("both", "0 2 * * *"):  #= duplicate-id
                    work("t")
            """
        },
    )
    sensor_class = "airflow.sensors" if version == 2 else "airflow.providers.standard.sensors"
    specs = write_files(
        tmp_path / "specs",
        {
            "dagspec.yaml": f"""
                airflow: {version}
                ignore: [marker-ignored]
                external:
                  "true": {{schedule: "0 2 * * *", timetable: interval, tasks: [t]}}
                  marks: {{schedule: "0 2 * * *", timetable: interval}}
                  believed: {{schedule: "0 2 * * *", timetable: interval}}
                  other_time: {{schedule: "0 3 * * *"}}  #= external-differs
                  other_timetable: {{schedule: "0 2 * * *", timetable: trigger}}  #= external-differs
                  fewer_tasks: {{schedule: "0 2 * * *", tasks: [t, u]}}  #= unknown-task
                  gone: {{schedule: "0 2 * * *"}}  #= target-outside
            """,
            "both.yaml": "tasks: {t: }",
            "new.yaml": f"""
                schedule: "0 6 * * *"
                start: 2026-01-01
                tasks:
                  report:
                    waits_for:
                      - {{dag: marks, task: t, id: marked}}
                      - {{dag: believed, task: missing}}  #= unknown-task
                  kept:  #= sensor-misses
                    operator: {sensor_class}.external_task.ExternalTaskSensor
                    with: {{external_dag_id: believed}}
            """,
        },
    )
    assert dagspec("build", specs, "--out", dags / "generated").code == 0
    (dags / "generated" / "both.py").unlink()
    _, diagnostics = with_airflow(version, "audit", dags, "--specs", specs)
    assert places_of(diagnostics) == marks_in(dags, specs)
    assert 'write schedule: "0 2 * * *", timezone: UTC, timetable: interval' in said_at(diagnostics, "other_timetable:")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing"], "there is no 'missing'"),
        (["notes.txt"], "neither a folder nor a Python file"),
        ([".", "--python", sys.executable], "has no Airflow"),
        ([".", "--python", "no-such-python"], "cannot run"),
        ([".", "--timeout", "30"], "--timeout takes a duration"),
        ([".", "--at", "soon"], "'soon'"),
        ([".", "--airflow", "2"], "--specs"),
    ],
)
def test_a_wrong_call_gets_one_line(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(write_files(tmp_path, {"notes.txt": ""}))
    result = dagspec("audit", *words)
    assert (result.code, message in result.err, result.err.count("\n")) == (2, True, 1)
