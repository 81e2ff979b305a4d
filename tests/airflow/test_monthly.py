"""The reference monthly workflow: its whole truth table, and a run of days."""

import pytest

from tests.harness.projects import SPECS

MONTHLY = (SPECS / "monthly_c.yaml").read_text().partition("tests:\n")[0]
MID_MONTH, LAST_OF_MARCH = "2026-03-09T06:00+09:00", "2026-03-30T06:00+09:00"
FETCH = "build_c__requires__b__fetch"


@pytest.fixture
def data(tmp_path):
    for name in ("a", "b", "c", "vendor"):
        (tmp_path / name).mkdir()
    return tmp_path


def deploy(airflow, data, present, spec=MONTHLY, **others):
    for name in present.split():
        (data / name / "2026-03").write_text(name)
    airflow.deploy({"dagspec": {"vars": {"data": str(data)}}, "monthly_c": spec, **others})


@pytest.mark.parametrize(
    ("present", "work", "end", "fetch"),
    [
        ("c", "skipped", "success", "skipped"),
        ("b vendor", "skipped", "skipped", "skipped"),
        ("a b", "success", "success", "skipped"),
        ("a", "skipped", "skipped", "skipped"),
        ("a vendor", "success", "success", "success"),
    ],
    ids=["C there", "A missing", "A and B there", "B missing and not fetchable", "B fetched"],
)
def test_days_without_an_error_are_green_with_no_failed_task(airflow, data, present, work, end, fetch):
    deploy(airflow, data, present)
    run = airflow.run("monthly_c", MID_MONTH)
    assert (run.state, run.tasks["build_c"], run.tasks["build_c__end"], run.tasks[FETCH]) == (
        "success",
        work,
        end,
        fetch,
    )
    assert set(run.tasks.values()) == {"success", "skipped"}
    assert (data / "c" / "2026-03").exists() == (end == "success")


@pytest.mark.parametrize(
    ("command", "failed", "cause"),
    [
        ("exit 3", FETCH, "exit code 3"),
        ("exit 99", FETCH, "exit code 99"),
        ("echo", FETCH + "ed", "although its fetch"),
    ],
)
def test_a_fetch_that_does_not_deliver_is_red(airflow, data, command, failed, cause):
    deploy(airflow, data, "a vendor", MONTHLY.replace("bash: cp ", f"bash: {command}; echo "))
    run = airflow.run("monthly_c", MID_MONTH)
    assert (run.state, run.having("failed"), run.tasks["build_c"]) == ("failed", {failed}, "upstream_failed")
    assert cause in run.log


@pytest.mark.parametrize(
    ("folder", "failed"),
    [("c", "done_if"), ("a", "requires__a"), ("b", "requires__b"), ("vendor", "requires__b__fetchable")],
)
def test_a_check_that_cannot_look_is_red_and_never_taken_for_absent(airflow, data, folder, failed):
    deploy(airflow, data, "" if folder == "a" else "a")
    # A link to itself is unreadable even for root, to whom permissions do not apply.
    (data / folder).rmdir()
    (data / folder).symlink_to(folder)
    run = airflow.run("monthly_c", MID_MONTH)
    assert (run.state, run.having("failed")) == ("failed", {f"build_c__{failed}"})
    assert run.tasks["build_c"] == run.tasks[FETCH] == "upstream_failed"
    assert "Too many levels of symbolic links" in run.log


@pytest.mark.parametrize(("present", "name"), [("b", "a"), ("a", "b")])
def test_the_last_run_of_the_month_fails_and_names_what_is_missing(airflow, data, present, name):
    deploy(airflow, data, present)
    assert airflow.run("monthly_c", "2026-03-29T06:00+09:00").state == "success"
    run = airflow.run("monthly_c", LAST_OF_MARCH)
    assert run.state == "failed"
    assert f"Requirement '{name}' is not met" in run.log
    assert "this is the last run of 2026-03" in run.log


def test_overdue_after_counts_from_the_runs_own_period_whatever_back_says(airflow, data):
    deploy(airflow, data, "", MONTHLY.replace("period: month", "period: {unit: month, back: 1, overdue_after: 10d}"))
    assert airflow.run("monthly_c", "2026-04-09T06:00+09:00").state == "success"
    run = airflow.run("monthly_c", "2026-04-10T06:00+09:00")
    assert run.state == "failed"
    assert f"{data}/a/2026-03" in run.log


def test_force_builds_although_c_is_there(airflow, data):
    deploy(airflow, data, "a b c")
    assert airflow.trigger("monthly_c", MID_MONTH, conf={"force": True}).tasks["build_c"] == "success"
    assert (data / "c" / "2026-03").read_text() == "ab"


def test_the_period_is_the_new_month_on_the_first_in_tokyo_while_utc_is_still_in_the_old(airflow, data):
    spec = (
        MONTHLY + '  show: {bash: "echo {{ period.start }} {{ period.end }} {{ period.key }} {{ data_interval_end }}"}'
    )
    deploy(airflow, data, "", spec)
    run = airflow.run("monthly_c", "2026-02-28T06:00+09:00")
    assert airflow.xcom(run, "show") == "2026-03-01 2026-04-01 2026-03 2026-02-28 21:00:00+00:00"


def test_over_a_run_of_days_each_thing_happens_once(airflow, data):
    later = f"""\
  build_d:
    needs: build_c
    done_if: {{file: {data}/d}}
    requires: {{e: {{file: {data}/e}}}}
    bash: touch {data}/d
  announce: {{needs: build_c, bash: echo}}
  wrap_up: {{needs: [build_c, build_d], bash: echo}}
"""
    report = """
        schedule: "0 7 1 * *"
        timezone: Asia/Tokyo
        timetable: trigger
        start: 2026-01-01
        tasks:
          report: {waits_for: {dag: monthly_c, task: build_c, run: same_period}, bash: echo}
    """
    deploy(airflow, data, "b", MONTHLY + later, report=report)
    waiting = airflow.run("report", "2026-03-01T07:00+09:00")
    worked, waited = {}, {}
    for day, arrives in enumerate([None, "a/2026-03", None, "e", None], start=1):
        if arrives:
            (data / arrives).touch()
        run = airflow.run("monthly_c", f"2026-03-0{day}T06:00+09:00")
        assert run.state == "success"
        worked[day] = {task for task in run.having("success") if "__" not in task}
        waited[day] = airflow.resume(waiting).state
    assert worked == {1: set(), 2: {"build_c", "announce"}, 3: set(), 4: {"build_d", "wrap_up"}, 5: set()}
    assert (waited[1], waited[2]) == ("running", "success")

    april = airflow.run("report", "2026-04-01T07:00+09:00")
    airflow.run("monthly_c", "2026-04-28T06:00+09:00")
    assert airflow.resume(april).state == "running"
    airflow.run("monthly_c", "2026-04-29T06:00+09:00")
    assert airflow.resume(april).sensor == "failed"


@pytest.mark.parametrize("timetable", ["interval", "trigger"])
def test_a_manual_run_satisfies_same_period_for_the_month_that_it_builds_and_no_other(airflow, timetable):
    build = {"done_if": {"expr": "false"}, "requires": {"forced": {"expr": "'force' in dag_run.conf"}}}
    up = {"schedule": "0 6 * * *", "timetable": timetable, "period": "month", "tasks": {"build": build}}
    wait = {"dag": "up", "task": "build", "run": "same_period", "back": 1, "if_failed": "wait"}
    down = {"schedule": "0 12 1 * *", "timetable": "trigger", "tasks": {"use": {"waits_for": wait}}}
    airflow.deploy({"_defaults": {"start": "2025-12-01"}, "up": up, "down": down})
    waiting = {month: airflow.run("down", f"2026-{month + 1:02}-01T12:00") for month in (1, 2, 3)}

    def months_built_after(date, conf, **options):
        airflow.trigger("up", date, conf=conf, **options)
        return [month for month, run in waiting.items() if airflow.resume(run).state == "success"]

    assert months_built_after("2026-01-20T15:00", {}) == []
    assert months_built_after("2026-01-01T05:00", {"force": True}) == []
    assert months_built_after("2026-02-01T07:00", {"force": True}) == [2]
    assert months_built_after("2026-02-01T05:00", {"force": True}) == [1, 2]
    if airflow.version == 3:
        assert months_built_after(None, {"force": True}, run_after="2026-04-01T07:00") == [1, 2]
        assert months_built_after(None, {"force": True}, run_after="2026-03-15T15:00") == [1, 2, 3]


def test_a_wait_that_failed_with_the_month_passes_once_that_is_repaired_by_hand(airflow, data):
    wait = {"dag": "monthly_c", "task": "build_c", "run": "same_period", "back": 1}
    report = {"schedule": "0 12 * * *", "timetable": "trigger", "start": "2026-01-01"}
    deploy(airflow, data, "b", report=report | {"tasks": {"t": {"waits_for": wait}}})
    airflow.run("monthly_c", LAST_OF_MARCH)
    assert airflow.run("report", "2026-04-01T12:00").sensor == "failed"
    (data / "a" / "2026-03").touch()
    airflow.trigger("monthly_c", "2026-03-31T15:00+09:00", conf={"force": True})
    assert airflow.run("report", "2026-04-02T12:00").sensor == "success"
