"""Compares what the page's panel says with what Python says, for as many tasks and runs as it is given."""

from datetime import timedelta
from urllib.parse import quote, unquote

from dagspec.analysis.schedules.clock import clock_of
from dagspec.model.ids import Role
from dagspec.support.durations import show_duration, show_moment
from dagspec.tools.graph.dependencies import Dependencies, Point
from dagspec.tools.graph.timeline import runs_due_from

_PANEL_AT = """async (address) => {
  await new Promise((done) => { addEventListener("hashchange", done, { once: true }); location.hash = address; });
  while (document.body.ariaBusy === "true") await new Promise((done) => setTimeout(done));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const links = (section) => all(`#details .${section} a`).map((link) => link.hash).join(" ");
  return {
    upstream: links("upstream"),
    downstream: links("downstream"),
    answer: document.querySelector(".answer")?.textContent ?? "",
    waiters: all("#details .waiters .of-dag").flatMap((group) =>
      [...group.querySelectorAll("li")].map((item) => [group.firstChild.textContent, item.firstChild.textContent])),
  };
}"""


def authors_tasks(lowered):
    """Gives each of the authors' tasks as `(DAG, step)`, by its place in Airflow."""
    tasks = ((dag.id, task) for dag in lowered.dags.values() for task in dag.tasks.values() if task.role is Role.WORK)
    return {Point(dag_id, task.id): (dag_id, task.step) for dag_id, task in tasks}


def wrong_tasks(tab, lowered, points):
    """Yields the tasks whose panels list other tasks upstream or downstream than Python finds."""
    dependencies, steps = Dependencies(lowered), authors_tasks(lowered)
    for point in points:
        panel = tab.evaluate(_PANEL_AT, f"#tasks/{point.dag}/{quote(steps[point][1])}?open=*")
        for direction, find in [("upstream", dependencies.upstream_of), ("downstream", dependencies.downstream_of)]:
            listed = [tuple(unquote(link.partition("?")[0]).split("/", 2)[1:]) for link in panel[direction].split()]
            expected = [steps[other] for other in find([point]) if other in steps and other != point]
            if sorted(listed) != sorted(expected):
                yield point, direction


def first_runs(lowered, moment):
    """Gives each scheduled DAG's first run in the month from the moment on."""
    schedules = {dag_id: workflow.timing.schedule for dag_id, workflow in lowered.project.workflows.items()}
    runs = {dag_id: next(runs_due_from(clock_of(each), moment), None) for dag_id, each in schedules.items() if each}
    return {dag_id: run for dag_id, run in runs.items() if run and run.due < moment + timedelta(days=31)}


def wrong_runs(tab, lowered, runs):
    """Yields the DAGs whose run has another wait, or other runs waiting for it, than the sensors' own pairings give."""
    all_plans = [plan for plans in lowered.plans.values() for plan in plans]
    for dag_id, run in runs.items():
        address = f"#timeline/{run.due:%Y-%m-%d}/{dag_id}?only={dag_id}&run={run.logical:%Y-%m-%dT%H:%M:%SZ}"
        panel = tab.evaluate(_PANEL_AT, address)
        deciding = [plan.pairing.deciding_run(run) for plan in lowered.plans[dag_id] if plan.pairing.awaited_by(run)]
        held = max([run.due, *(taken.due for taken in deciding)]) - run.due
        if panel["answer"].partition(" for ")[0] != (f"It has to wait at least {show_duration(held)}" if held else ""):
            yield dag_id, "wait"
        waiting = {
            (waiting_id, f"logical date {show_moment(waiter.logical, pairing.own.zone)}")
            for waiting_id, pairing in {
                (plan.workflow.id, plan.pairing) for plan in all_plans if plan.upstream.id == dag_id
            }
            for waiter in pairing.runs_waiting_for(run, run.logical + timedelta(days=366))
        }
        if {(heading.partition(" ")[0], text) for heading, text in panel["waiters"]} != waiting:
            yield dag_id, "waiters"
