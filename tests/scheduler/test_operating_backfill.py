"""`dagspec backfill` under a real scheduler."""

import json
from itertools import count as counter
from itertools import pairwise

import httpx

from tests.harness.situations import all_green, dates, days, side_by_side, waiting
from tests.harness.web import serving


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
            "bf_hours": {
                # Eight a day are more than the API gives on one page here.
                **days(1, 3, "0 */3 * * *", max_active_runs=3, catchup=False),
                "tasks": {"t": {"depends_on_past": True}},
            },
            "bf_days": {
                **days(1, 3, max_active_runs=1),
                "tasks": {"t": report | waiting("bf_hours", run="latest", count="all")},
            },
        }
    )
    call = ["backfill", specs, "bf_days", "--from", "2026-03-01", "--to", "2026-03-03", "--upstream", "--apply"]
    refused = stack.command(*call)
    assert (refused.returncode, "unpause bf_hours and bf_days" in refused.stderr) == (1, True)
    with stack.command(*call, "--unpause", background=True) as killed:
        assert any("bf_hours 2026-03-02T12:00:00+00:00: created" in line for line in killed.stderr)
        killed.kill()
    rest = json.loads(stack.command(*call[:-1], "--format", "json").stdout)["runs"]
    assert sum(row["dag"] == "bf_hours" for row in rest) in range(6, 13)
    with serving(unreliable_proxy(stack)) as proxy:
        finished = stack.command(*call, url=proxy)
    assert (finished.returncode, "trying again" in finished.stderr) == (0, True), finished.stderr
    all_green(stack, "bf_hours", 24)
    all_green(stack, "bf_days", 3)
    assert stack.query("select max(clear_number) from dag_run where dag_id = any(%s)", ["bf_hours", "bf_days"]) == [
        (0,)
    ]
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(stack.times("bf_hours", "t")))
    midnights = [f"2026-03-0{day} 00:00:00+00:00" for day in range(1, 5)]
    assert (folder / "ledger").read_text().splitlines() == [" ".join(pair) for pair in pairwise(midnights)]
    assert "0 runs to do" in stack.command(*call).stdout


def a_backfill_names_what_failed_and_later_does_only_the_rest(stack, folder):
    fails_once = f"test {{{{ ds }}}}-{{{{ ti.map_index }}}} != 2026-03-02-1 || test -e {folder}/ok"
    steps = {
        "first": {"bash": "true"},
        "create": {"needs": "first", "bash": "true"},
        "t": {"needs": "create", "expand": {"env": [{"N": "a"}, {"N": "b"}]}, "bash": fails_once},
        "drop": {"teardown_for": "create", "needs": "t"},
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
    again = """select substr(run_id, 17, 2), task_id, map_index from task_instance
        where dag_id = 'bf_source' and try_number > 1 and operator = 'BashOperator' order by task_id"""
    assert stack.query(again) == [("02", "create", -1), ("02", "t", 1)]


def a_backfill_leaves_a_chain_with_catchup_to_the_scheduler(stack, folder):
    specs = stack.deploy({"bf_eager": {**days(1, 4, catchup=True), "tasks": {"t": {"depends_on_past": True}}}})
    call = ["backfill", specs, "bf_eager", "--from", "2026-03-01", "--to", "2026-03-04", "--unpause", "--apply"]
    assert stack.command(*call).returncode == 0
    assert [(run.partition("__")[0], state) for run, state in stack.runs("bf_eager").items()] == [
        ("scheduled", "success")
    ] * 4


def runs_that_wait_for_each_others_tasks_are_started_together(stack, folder):
    there_and_back = {"first": {}, "t": {"needs": "first", **waiting("bf_pong")}}
    specs = stack.deploy(
        {
            "bf_ping": {**days(1, 1), "tasks": there_and_back},
            "bf_pong": {**days(1, 1), "tasks": {"t": waiting("bf_ping", "first")}},
        }
    )
    call = ["backfill", specs, "bf_ping", "--from", "2026-03-01", "--to", "2026-03-01", "--upstream", "--unpause"]
    assert stack.command(*call, "--apply").returncode == 0
    assert [list(stack.runs(dag_id).values()) for dag_id in ("bf_ping", "bf_pong")] == [["success"]] * 2


test_backfill = side_by_side(
    runs_that_wait_for_each_others_tasks_are_started_together,
    three_days_from_nothing_and_killed_half_way,
    a_backfill_names_what_failed_and_later_does_only_the_rest,
    a_backfill_leaves_a_chain_with_catchup_to_the_scheduler,
)
