"""`backfill`, schedules that move, and the clears that need more than a plan, under a real scheduler."""

import json
import shlex
import signal
from itertools import count as counter
from itertools import pairwise

import httpx

from tests.harness.situations import days, side_by_side, waiting
from tests.harness.web import serving


def dates(stack, dag_id):
    column = "execution_date" if stack.version == 2 else "logical_date"
    sql = f"select to_char({column}, 'DD HH24') from dag_run where dag_id = %s order by {column}"
    return [date for (date,) in stack.query(sql, dag_id)]


def all_green(stack, dag_id, count):
    assert list(stack.finished(dag_id, count).values()) == ["success"] * count


def unreliable_proxy(stack):
    """Passes requests on. It loses the answer to the third run that is made, and then the server is away for a bit."""
    made, away = counter(1), []

    def answer(request):
        if away:
            return away.pop(), b""
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        reply = proxy.request(request.command, request.path, content=request.body, headers=headers)
        if request.command == "POST" and request.path.endswith("/dagRuns") and next(made) == 3:
            away.extend([502, 503])
            return None
        return reply.status_code, reply.content

    proxy = httpx.Client(base_url=stack.url, timeout=120, trust_env=False)
    return answer


def three_days_from_nothing_and_killed_half_way(stack, folder):
    report = {"bash": f"echo {{{{ data_interval_start }}}} {{{{ data_interval_end }}}} >> {folder}/ledger"}
    specs = stack.deploy(
        {
            "dagspec": {"ignore": ["count-without-catchup"]},
            "bf_hours": {**days(1, 3, "@hourly", max_active_runs=3), "tasks": {"t": {"depends_on_past": True}}},
            "bf_days": {
                **days(1, 3, max_active_runs=1),
                "tasks": {"t": report | waiting("bf_hours", run="latest", count="all")},
            },
        }
    )
    call = ["backfill", specs, "bf_days", "--from", "2026-03-01", "--to", "2026-03-03", "--upstream", "--apply"]
    refused = stack.command(*call)
    assert (refused.returncode, "unpause bf_hours and bf_days" in refused.stderr) == (1, True)
    with stack.command(*call, "--unpause", credentials=stack.session(), background=True) as killed:
        assert any("bf_hours 2026-03-02T12:00:00+00:00: created" in line for line in killed.stderr)
        killed.kill()
    rest = json.loads(stack.command(*call[:-1], "--format", "json").stdout)["runs"]
    assert sum(row["dag"] == "bf_hours" for row in rest) in range(30, 37)
    with serving(unreliable_proxy(stack)) as proxy:
        finished = stack.command(*call, url=proxy, credentials=stack.session())
    assert (finished.returncode, "trying again" in finished.stderr) == (0, True), finished.stderr
    all_green(stack, "bf_hours", 72)
    all_green(stack, "bf_days", 3)
    assert stack.query("select max(clear_number) from dag_run where dag_id = any(%s)", ["bf_hours", "bf_days"]) == [
        (0,)
    ]
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(stack.times("bf_hours", "t")))
    midnights = [f"2026-03-0{day} 00:00:00+00:00" for day in range(1, 5)]
    assert (folder / "ledger").read_text().splitlines() == [" ".join(pair) for pair in pairwise(midnights)]
    assert "0 runs to do" in stack.command(*call).stdout


def a_backfill_names_what_failed_and_later_does_only_the_rest(stack, folder):
    steps = {
        "first": {"bash": "true"},
        "t": {"needs": "first", "bash": f"test {{{{ ds }}}} != 2026-03-02 || test -e {folder}/ok"},
    }
    specs = stack.deploy(
        {"bf_source": {**days(1, 2), "tasks": steps}, "bf_sink": {**days(1, 2), "tasks": {"t": waiting("bf_source")}}}
    )
    stack.unpause("bf_source", "bf_sink")
    range_of_dates = ["--from", "2026-03-01", "--to", "2026-03-02", "--apply"]
    alone = stack.command("backfill", specs, "bf_sink", *range_of_dates)
    assert (alone.returncode, "--upstream adds" in alone.stderr, stack.runs("bf_sink")) == (1, True, {})
    failed = stack.command("backfill", specs, "bf_source", "--downstream", *range_of_dates)
    assert (failed.returncode, dates(stack, "bf_sink")) == (1, ["01 00"])
    assert "Failed: bf_source 2026-03-02T00:00:00+00:00\nNot started: bf_sink 2026-03-02" in failed.stderr
    (folder / "ok").touch()
    assert stack.command("backfill", specs, "bf_source", "--downstream", *range_of_dates).returncode == 0
    all_green(stack, "bf_sink", 2)
    assert {task for task, tries in stack.tries("bf_source").items() if tries > 1} == {
        ("bf_source", "2026-03-02 00:00", "t")
    }


def a_backfill_leaves_a_chain_with_catchup_to_the_scheduler(stack, folder):
    specs = stack.deploy({"bf_eager": {**days(1, 4, catchup=True), "tasks": {"t": {"depends_on_past": True}}}})
    call = ["backfill", specs, "bf_eager", "--from", "2026-03-01", "--to", "2026-03-04", "--unpause", "--apply"]
    assert stack.command(*call).returncode == 0
    assert [(run.partition("__")[0], state) for run, state in stack.runs("bf_eager").items()] == [
        ("scheduled", "success")
    ] * 4


def moving(stack, folder, name, old, new, held_on):
    """Runs `NAME_up` at the hour `old` until its run of the day `held_on`, and then deploys it at the hour `new`."""
    gate = {"wait_until": {"bash": f"test {{{{ ds }}}} != 2026-03-{held_on} || test -e {folder}/moved"}, "poll": "10s"}

    def up(hour, **keys):
        return {**days(8, 10, f"0 {hour} * * *", catchup=True, max_active_runs=1, **keys), "tasks": {"t": gate}}

    down = {**days(8, 10, "0 6 * * *", catchup=True), "tasks": {"t": waiting(f"{name}_up", poll="15s")}}
    specs = stack.deploy({f"{name}_up": up(old), f"{name}_down": down})
    stack.unpause(f"{name}_up", f"{name}_down")
    poked = "select 1 from task_instance where dag_id = any(%s) and state = 'up_for_reschedule'"
    waiting_runs = 11 - int(held_on)
    stack.wait_until(lambda: len(stack.query(poked, [f"{name}_up", f"{name}_down"])) > waiting_runs, "runs to wait")
    was = [{"schedule": f"0 {old} * * *", "until": "2026-03-10"}]
    stack.redeploy(specs, {f"{name}_up": up(new, was=was), f"{name}_down": down | {"description": "Moved."}})
    (folder / "moved").touch()
    all_green(stack, f"{name}_down", 3)
    return specs


def a_schedule_moves_while_its_downstream_runs_and_an_old_date_reruns(stack, folder):
    specs = moving(stack, folder, "later", old=3, new=5, held_on="09")
    all_green(stack, "later_up", 4)
    # The run of the 9th at 05:00 is Airflow's extra one.
    assert dates(stack, "later_up") == ["08 03", "09 03", "09 05", "10 05"]
    before = stack.times("later_down", "t")
    assert stack.command("clear", specs, "later_up/t", "--at", "2026-03-08", "--apply").returncode == 0
    all_green(stack, "later_down", 3)
    after = stack.times("later_down", "t")
    assert (after[0][0] >= stack.times("later_up", "t")[0][1] > before[0][1], after[1:]) == (True, before[1:])
    if stack.version == 2:
        followed = stack.clear("later_up", list(stack.runs("later_up"))[1], "t", include_subdags=True, dry_run=True)
        assert {task["execution_date"][:13] for task in followed} == {"2026-03-09T03", "2026-03-09T06"}


def no_wait_hangs_on_a_move_that_was_deployed_a_day_before_until(stack, folder):
    moving(stack, folder, "sooner", old=5, new=3, held_on="08")
    assert dates(stack, "sooner_up") == ["08 05", "09 03", "10 03"]
    assert "Airflow did not move at `until`" in stack.log("sooner_down", "wait__*")


def a_clear_frees_the_slots_of_a_chain_with_a_teardown(stack, folder):
    tasks = {
        "create": {},
        "total": {"needs": "create", "depends_on_past": True, "bash": f"test -e {folder}/mended"},
        "drop": {"teardown_for": "create", "needs": "total"},
    }
    specs = stack.deploy({"tidy": {**days(1, 3, catchup=True, max_active_runs=2), "tasks": tasks}})
    stack.unpause("tidy")
    stack.wait_until(lambda: list(stack.runs("tidy").values()) == ["failed", "running", "running"], "the slots to fill")
    (folder / "mended").touch()
    with stack.command("clear", specs, "tidy/total", "--at", "2026-03-01", "--apply", background=True) as cut_off:
        assert "stopping it" in cut_off.stderr.readline()
        cut_off.send_signal(signal.SIGTERM)
        assert ("half applied" in cut_off.stderr.read(), cut_off.wait()) == (True, 130)
    assert stack.command("clear", specs, "tidy/total", "--at", "2026-03-01", "--apply").returncode == 0
    all_green(stack, "tidy", 3)
    assert [stack.tasks("tidy", run)["total"] for run in stack.runs("tidy")] == ["success"] * 3
    assert stack.query("select 1 from dag_run_note where content like '%%dagspec clear%%'") == []


def a_clear_reaches_child_runs_and_asset_runs_after_their_data(stack, folder):
    def noting(name, **keys):
        return {"bash": f"echo {name} >> {folder}/ledger", **keys}

    tasks = {
        "other": noting("other", produces="s3://started/b"),
        "load": noting("load", needs="other", produces="s3://started/a"),
        "start": {"needs": "load", "trigger": {"dag": "st_child", "wait": True, "poll": "5s"}},
    }
    specs = stack.deploy(
        {
            "st_source": {**days(9, 9, catchup=True), "tasks": tasks},
            "st_child": {"tasks": {"t": noting("child")}},
            "st_either": {"schedule": {"assets": ["s3://started/a"]}, "tasks": {"t": noting("either")}},
            "st_both": {"schedule": {"assets": ["s3://started/a", "s3://started/b"]}, "tasks": {"t": noting("both")}},
        }
    )
    stack.unpause("st_either", "st_both", "st_source")
    for dag_id in ("st_source", "st_either", "st_both"):
        all_green(stack, dag_id, 1)
    (folder / "ledger").unlink()
    result = stack.command("clear", specs, "st_source/load", "--at", "2026-03-09", "--apply", "--format", "json")
    how = {row["dag"]: row["how"] for row in json.loads(result.stdout)["started"]}
    assert (result.returncode, how) == (0, {"st_child": "by_parent", "st_either": "new_run", "st_both": "after_asset"})
    for dag_id, count in {"st_source": 1, "st_child": 1, "st_either": 2, "st_both": 1}.items():
        all_green(stack, dag_id, count)
    first, *others = (folder / "ledger").read_text().split()
    assert (first, sorted(others)) == ("load", ["both", "child", "either"])


def a_clear_of_runs_that_airflows_own_backfill_made(stack, folder):
    specs = stack.deploy({"filled": {**days(1, 2), "tasks": {"t": {"bash": "true"}}}})
    stack.unpause("filled")
    if stack.version == 2:
        stack.installation.airflow("dags", "backfill", "-s", "2026-03-01", "-e", "2026-03-02", "filled")
    else:
        stack.api("POST", "/backfills", dag_id="filled", from_date="2026-03-01T00:00Z", to_date="2026-03-02T00:00Z")
    all_green(stack, "filled", 2)
    result = stack.command("clear", specs, "filled", "--from", "2026-03-01", "--to", "2026-03-02", "--apply")
    commands = [line.partition("run it with: airflow ")[2] for line in result.stderr.splitlines() if "run it" in line]
    assert (result.returncode, len(commands)) == ((1, 1) if stack.version == 2 else (0, 0))
    for command in commands:
        assert "stays queued" in stack.command("why", specs, "filled").stdout
        stack.installation.airflow(*shlex.split(command))
    all_green(stack, "filled", 2)
    assert list(stack.tries("filled").values()) == [2, 2]


under_way, test_situation = side_by_side(
    three_days_from_nothing_and_killed_half_way,
    a_backfill_names_what_failed_and_later_does_only_the_rest,
    a_backfill_leaves_a_chain_with_catchup_to_the_scheduler,
    a_schedule_moves_while_its_downstream_runs_and_an_old_date_reruns,
    no_wait_hangs_on_a_move_that_was_deployed_a_day_before_until,
    a_clear_frees_the_slots_of_a_chain_with_a_teardown,
    a_clear_reaches_child_runs_and_asset_runs_after_their_data,
    a_clear_of_runs_that_airflows_own_backfill_made,
)
