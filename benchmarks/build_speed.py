"""Times `dagspec build` beside its baselines, on one machine, and prints the ratios.

    .venv/bin/python -m benchmarks.build_speed [--dagfactory-python EXE [--estate SPECS]]

EXE is a Python with Airflow 3 and dag-factory. Each time is the median of several runs of a whole new process.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.harness.installation import python_of
from tests.harness.projects import build, write_files

DAGSPEC = Path(sys.executable).with_name("dagspec")
BASH = "airflow.providers.standard.operators.bash"
LOAD_YAML = """
import pathlib, sys, time, yaml
began = time.perf_counter()
for path in pathlib.Path(sys.argv[1]).iterdir():
    yaml.load(path.read_bytes(), yaml.CSafeLoader)
print(time.perf_counter() - began)
"""
# What any build that compiles a spec has to load, with none of dagspec's own code.
LOAD_LIBRARIES = """
import argparse, croniter, hashlib, jinja2, json, os, pydantic, yaml
class Model(pydantic.BaseModel):
    key: int = pydantic.Field(1)
jinja2.Template("{{ key }}")
os._exit(0)
"""
COMPILE = """
import sys, time
from dagspec import compile_project
began = time.perf_counter()
assert compile_project(sys.argv[1]).files
print(time.perf_counter() - began)
"""
CHECK_AGAIN = """
import pathlib, statistics, sys, time
from dagspec.compiler import Workspace
specs = pathlib.Path(sys.argv[1])
workspace = Workspace(specs)

def check():
    began = time.perf_counter()
    assert workspace.check().ok
    return time.perf_counter() - began

def edited(file):
    workspace.edit(file.name, file.read_text().replace("\\ntasks:\\n", "\\ntasks:\\n  added: {bash: x}\\n"))
    return check()

cold = check()
print(cold if sys.argv[2] == "cold" else statistics.median(map(edited, sorted(specs.glob("[!_d]*.yaml"))[::10])))
"""
# As the DAG processor does it: each file is loaded and serialized in a fork of a process that has Airflow imported.
PARSE_DAGS = """
import gc, os, pathlib, sys, time
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.serialized_objects import DagSerialization

def parse(path):
    (dag,) = DagBag(path).dags.values()
    DagSerialization.to_dict(dag)

parse(sys.argv[2])
gc.freeze()
began = time.perf_counter()
for path in sorted(pathlib.Path(sys.argv[1]).glob("flow*.py")):
    if os.fork() == 0:
        parse(path)
        os._exit(0)
    assert os.wait()[1] == 0
print(time.perf_counter() - began)
"""
BY_HAND = f"""
import pendulum
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable
from {BASH} import BashOperator

schedule = CronDataIntervalTimetable("0 2 * * *", timezone="UTC")
with DAG("flowNUMBER", schedule=schedule, start_date=pendulum.datetime(2026, 1, 1), catchup=False) as dag:
"""
WAIT_BY_HAND = """
    from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor

    ExternalTaskSensor(task_id="wait", external_dag_id="up", external_task_id="t", mode="reschedule") >> t0
    t19 >> ExternalTaskMarker(task_id="marker", external_dag_id="down", external_task_id="wait")
"""


def spec(number, tasks=20, cron="0 2 * * *", rich=False):
    lines = [f'schedule: "{cron}"', "start: 2026-01-01", "tasks:"]
    for index in range(tasks):
        lines += [f"  task_{index}:", f"    bash: echo flow {number} step {index}{' {{ ds }}' * rich}"]
        lines += [f"    needs: [task_{index - 1}]"] * (index > 0)
        if rich and number > 0 and index == 0:
            lines.append(f"    waits_for: flow{number - 1}/task_{tasks - 1}")
    return "\n".join(lines) + "\n"


def by_hand(number, rich):
    """The same DAG with stock operators only."""
    text = BY_HAND.replace("NUMBER", str(number))
    for n in range(20):
        text += f'    t{n} = BashOperator(task_id="task_{n}", bash_command="echo flow {number} step {n}")\n'
    return text + f"    {' >> '.join(f't{n}' for n in range(20))}\n" + WAIT_BY_HAND * rich


def for_dag_factory():
    lines = ["flow:", '  schedule: "0 2 * * *"', "  start_date: 2026-01-01", "  tasks:"]
    for n in range(20):
        lines += [
            f"    - task_id: task_{n}",
            f"      operator: {BASH}.BashOperator",
            f"      bash_command: echo step {n}",
        ]
        lines += [f"      dependencies: [task_{n - 1}]"] * (n > 0)
    return "\n".join(lines) + "\n"


def serial_teardowns(members):
    tasks = {
        "create": {"bash": "create"},
        "work": {"needs": "create", "bash": "work"},
        "drop": {"teardown_for": "create", "bash": "drop"},
    }
    each = {"for_each": [f"member_{n}" for n in range(members)], "serial": True, "tasks": tasks}
    return {"flow": {"tasks": {"each": each}}}


def dense_waits(zones):
    """Sixty workflows that each take every run of one that runs every 1 to 15 minutes, in the next of the zones."""
    files = {}
    for n in range(60):
        often = ["*/5 * * * *", "*/10 * * * *", "*/15 * * * *", "* * * * *"][n % 4]
        seldom = [f"{n} * * * *", f"{n} {n % 24} * * *", f"{n} */6 * * *"][n // 3 % 3]
        wait = {"dag": f"up{n}", "task": "t", "run": "latest", "count": "all"}
        up = {"schedule": often, "timezone": zones[n % 3], "catchup": True, "tasks": {"t": {"bash": "x"}}}
        down = {"schedule": seldom, "timezone": zones[(n + 1) % 3], "tasks": {"t": {"bash": "x", "waits_for": wait}}}
        files |= {f"up{n}": {"start": "2026-01-01", **up}, f"down{n}": {"start": "2026-01-01", **down}}
    return files


class Bench:
    """`process`, `build` and `inside` each return a function that takes one measurement, in seconds."""

    def __init__(self, scratch, repeats):
        self.scratch, self.repeats, self.peak_megabytes = scratch, repeats, 0
        quiet = {"DO_NOT_TRACK": "true", "AIRFLOW__DAG_FACTORY__ENABLE_TELEMETRY": "False"}
        folders = {"AIRFLOW_HOME": str(scratch / "home"), "XDG_CACHE_HOME": str(scratch / "cache")}
        self.env = os.environ | quiet | folders | {"PYTHONDONTWRITEBYTECODE": ""}

    def specs(self, name, count, **options):
        # A cache is not kept in the folder around the specs.
        return write_files(self.scratch / name / "specs", {f"flow{n}": spec(n, **options) for n in range(count)})

    def process(self, *command, prepare=None):
        def start_cold():
            for folder in ("out", "cache/dagspec/builds"):
                shutil.rmtree(self.scratch / folder, ignore_errors=True)

        def measure():
            (prepare or start_cold)()
            began = time.perf_counter()
            process = subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0, command
            self.peak_megabytes = max(self.peak_megabytes, usage.ru_maxrss // 1024)
            return time.perf_counter() - began

        return measure

    def build(self, specs, prepare=None):
        return self.process(DAGSPEC, "build", specs, "--out", self.scratch / "out", prepare=prepare)

    def inside(self, python, script, *arguments):
        """For a script that times its own work."""
        return lambda: float(subprocess.check_output([python, "-c", script, *arguments], env=self.env).split()[-1])

    def row(self, what, ours, baseline_name, theirs, digits=2):
        # In turns, so that a slow spell of the machine hits both.
        pairs = [(ours(), theirs()) for _ in range(self.repeats)]
        seconds, baseline = map(statistics.median, zip(*pairs, strict=True))
        times = f"{seconds:.{digits}f} s | {baseline_name}: {baseline:.{digits}f} s"
        print(f"| {what} | {times} | {seconds / baseline:.2f} |", flush=True)


def against_yaml(bench):
    plain, rich = bench.specs("plain", 1000), bench.specs("rich", 1000, rich=True)
    for what, specs in (("1,000 specs", plain), ("1,000 specs with Jinja and waits", rich)):
        loading = bench.inside(sys.executable, LOAD_YAML, specs)
        bench.row(what, bench.build(specs), "PyYAML's C loader", loading)
        on_one = bench.process("taskset", "--cpu-list", "0", DAGSPEC, "build", specs, "--out", bench.scratch / "out")
        bench.row("The same on one processor", on_one, "PyYAML's C loader", loading)
        rebuild = bench.build(specs, prepare=partial(change_a_command, specs / "flow500.yaml"))
        bench.row("The same again, with one file changed", rebuild, "PyYAML's C loader", loading)
    libraries = bench.process(sys.executable, "-c", LOAD_LIBRARIES)
    loading = bench.inside(sys.executable, LOAD_YAML, plain)
    bench.row("Only starting Python with dagspec's libraries", libraries, "PyYAML's C loader", loading)


def change_a_command(file):
    file.write_text(file.read_text().replace("echo", "echo again", 1))


def editing(bench, estate):
    """Adds a task to every tenth spec in turn. A check is timed inside the process, as an editor would see it."""
    cold, again = (bench.inside(sys.executable, CHECK_AGAIN, estate, which) for which in ("cold", "again"))
    bench.row("A `Workspace` checks the estate after an edit", again, "its first check", cold, digits=3)


def memory(bench):
    members = f"for_each: {list(range(2000))}\nid: flow${{{{ each }}}}\n"
    looped = write_files(bench.scratch / "huge" / "specs", {"flows": members + spec("${{ each }}", tasks=200)})
    bench.peak_megabytes = 0
    print(f"| One spec of 2,000 DAGs of 200 tasks | {bench.build(looped)():.0f} s, {bench.peak_megabytes} MB | | |")


def against_dag_factory(bench, python, estate):
    factory_file = write_files(bench.scratch, {"factory.yml": for_dag_factory()}) / "factory.yml"
    lint = bench.process(python.with_name("dagfactory"), "lint", factory_file)
    bench.row("One spec", bench.build(bench.specs("one", 1)), "`dagfactory lint`, one file", lint)
    if estate:
        bench.row("The estate", bench.build(estate), "`dagfactory lint`, one file", lint)


def growth(bench):
    thousand = bench.build(bench.specs("plain", 1000))
    bench.row("10,000 specs", bench.build(bench.specs("large", 10_000)), "1,000 specs", thousand)
    bench.row("One spec of 5,000 tasks", bench.build(bench.specs("long", 1, tasks=5000)), "1,000 specs", thousand)
    few, many = (write_files(bench.scratch / f"serial{n}", serial_teardowns(n)) for n in (100, 500))
    for command, *words in (["lint"], ["explain", "flow"]):
        longer, shorter = (bench.process(DAGSPEC, command, specs, *words) for specs in (many, few))
        bench.row(f"`{command}` of 500 serial members with teardowns", longer, "100 members", shorter)


def one_spec_of_many(bench):
    members = f"for_each: {list(range(250))}\nid: flow${{{{ each }}}}\n"
    looped = write_files(bench.scratch / "looped", {"flows": members + spec("${{ each }}")})
    bench.row("One spec of 250 DAGs", bench.build(looped), "250 files", bench.build(bench.specs("apart", 250)))


def dense_schedules(bench):
    daily, minutely = (
        bench.build(bench.specs(name, 10, cron=cron, rich=True))
        for name, cron in (("daily", "@daily"), ("minutely", "* * * * *"))
    )
    bench.row("10 minutely specs with waits", minutely, "the same, daily", daily)
    zoned, in_utc = (
        bench.build(write_files(bench.scratch / name, dense_waits(zones)))
        for name, zones in (("zoned", ["America/New_York", "Europe/London", "Australia/Sydney"]), ("utc", ["UTC"] * 3))
    )
    bench.row("60 dense `count: all` waits across three zones", zoned, "the same in UTC", in_utc)


def parsing(bench):
    for waits, what in ((False, "Parsing 100 generated DAGs"), (True, "Parsing 100 generated DAGs, each with a wait")):
        written = write_files(bench.scratch / f"hand{waits}", {f"flow{n}.py": by_hand(n, waits) for n in range(100)})
        generated = build(bench.specs(f"parse{waits}", 100, rich=waits), bench.scratch / f"generated{waits}")
        ours, theirs = (
            bench.inside(python_of(3), PARSE_DAGS, folder, written / "flow0.py") for folder in (generated, written)
        )
        bench.row(what, ours, "the same by hand", theirs)


def operators(bench):
    """The times leave out Python's start and the first imports, which vary by more than the catalog costs."""
    classes = ["google.cloud.operators.gcs.GCSListObjectsOperator", "amazon.aws.operators.s3.S3ListOperator"]
    tasks = [(name, {"bucket": "b"}) for name in classes] + [
        ("cncf.kubernetes.operators.pod.KubernetesPodOperator", {})
    ]

    flow = {f"t{n}": {"operator": f"airflow.providers.{path}", "with": given} for n, (path, given) in enumerate(tasks)}
    shipped, own = (write_files(bench.scratch / name, {"flow": {"tasks": flow}}) for name in ("shipped", "own"))
    subprocess.run([DAGSPEC, "catalog", own, "--python", python_of("3-providers")], check=True, capture_output=True)
    commands = write_files(bench.scratch / "bash", {"flow": {"tasks": {name: {"bash": "x"} for name in flow}}})
    plain = bench.inside(sys.executable, COMPILE, commands)
    for what, specs in (("the shipped catalog", shipped), ("its own catalog", own)):
        ours = bench.inside(sys.executable, COMPILE, specs)
        bench.row(f"Operators of three providers, with {what}", ours, "three `bash` tasks", plain, digits=3)


def trying(bench):
    starter = bench.scratch / "starter"
    subprocess.run([DAGSPEC, "init", starter], check=True, capture_output=True)
    airflow = python_of(3).with_name("airflow")
    build(starter / "specs", bench.scratch / "home" / "dags")
    bench.env |= {"AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
    ours = bench.process(DAGSPEC, "run", starter / "specs", "orders", "--python", python_of(3))
    for warm_up in (bench.process(airflow, "db", "migrate"), ours):
        warm_up()
    bench.row("`run` of the starter", ours, "`airflow dags test`", bench.process(airflow, "dags", "test", "orders"))

    tests = "".join(
        f"  test {n}:\n    given: {{task_{n}: fails}}\n    expect: {{tasks: {{task_19: upstream_failed}}}}\n"
        for n in range(10)
    )
    specs = write_files(
        bench.scratch / "tested", {f"flow{n}": f"{spec(n, rich=True)}tests:\n{tests}" for n in range(100)}
    )
    bench.row(
        "`test` of 1,000 scenarios in 100 specs", bench.process(DAGSPEC, "test", specs), "`build`", bench.build(specs)
    )


PARTS = {
    part.__name__: part
    for part in (against_yaml, growth, one_spec_of_many, dense_schedules, parsing, operators, trying, memory)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone; it may be repeated")
    parser.add_argument("--dagfactory-python", type=Path)
    parser.add_argument("--estate", type=Path, help="a large real project, to time beside dag-factory")
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats)
        print("| Workload | Time | Baseline | Ratio |\n|---|---|---|---|")
        for name in arguments.only or PARTS:
            PARTS[name](bench)
        if arguments.dagfactory_python:
            against_dag_factory(bench, arguments.dagfactory_python, arguments.estate)
        if arguments.estate:
            editing(bench, arguments.estate)


if __name__ == "__main__":
    main()
