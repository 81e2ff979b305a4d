"""Times `dagspec build` beside its baselines, on one machine, and prints the ratios.

    .venv/bin/python -m benchmarks.build_speed --dagfactory-python EXE [--estate SPECS]

EXE is a Python with Airflow 3 and dag-factory. Each time is the best of several runs of a whole new process.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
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
# Each file is parsed in a fork of a process that has Airflow loaded, as the DAG processor does it.
PARSE_DAGS = f"""
import os, pathlib, runpy, sys, time
import airflow.sdk, airflow.timetables.interval, {BASH}, airflow.providers.standard.sensors.external_task
runpy.run_path(sys.argv[2])
began = time.perf_counter()
for path in sorted(pathlib.Path(sys.argv[1]).glob("flow*.py")):
    if os.fork() == 0:
        os._exit(0 if runpy.run_path(str(path))["dag"].tasks else 1)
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
        lines += [f"    waits_for: flow{number - 1}/task_{tasks - 1}"] * (rich and number > 0 and index == 0)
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


class Bench:
    def __init__(self, scratch, repeats):
        self.scratch, self.repeats = scratch, repeats
        quiet = {"DO_NOT_TRACK": "true", "AIRFLOW__DAG_FACTORY__ENABLE_TELEMETRY": "False"}
        self.env = os.environ | quiet | {"AIRFLOW_HOME": str(scratch / "home"), "PYTHONDONTWRITEBYTECODE": ""}

    def specs(self, name, count, **options):
        return write_files(self.scratch / name, {f"flow{n}": spec(n, **options) for n in range(count)})

    def process(self, *command):
        """Seconds, and peak memory in MB."""
        results = []
        for _ in range(self.repeats):
            shutil.rmtree(self.scratch / "out", ignore_errors=True)
            began = time.perf_counter()
            process = subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0, command
            results.append((time.perf_counter() - began, usage.ru_maxrss / 1024))
        return min(results)

    def build(self, specs):
        return self.process(DAGSPEC, "build", specs, "--out", self.scratch / "out")

    def inside(self, python, script, *arguments):
        """The seconds that a script reports for its own work."""
        command = [python, "-c", script, *arguments]
        return min(float(subprocess.check_output(command, env=self.env).split()[-1]) for _ in range(self.repeats))


def row(what, seconds, baseline_name, baseline):
    print(f"| {what} | {seconds:.2f} s | {baseline_name}: {baseline:.2f} s | {seconds / baseline:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dagfactory-python", type=Path, required=True)
    parser.add_argument("--estate", type=Path, help="a large real project, to time as well")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats)
        print("| Workload | Time | Baseline | Ratio |\n|---|---|---|---|")
        plain, rich = bench.specs("plain", 1000), bench.specs("rich", 1000, rich=True)
        thousand, _ = bench.build(plain)
        row("1,000 specs", thousand, "PyYAML's C loader", bench.inside(sys.executable, LOAD_YAML, plain))
        row(
            "1,000 specs with Jinja and waits",
            bench.build(rich)[0],
            "PyYAML's C loader",
            bench.inside(sys.executable, LOAD_YAML, rich),
        )
        factory_file = write_files(bench.scratch, {"factory.yml": for_dag_factory()}) / "factory.yml"
        lint, _ = bench.process(arguments.dagfactory_python.with_name("dagfactory"), "lint", factory_file)
        row("One spec", bench.build(bench.specs("one", 1))[0], "`dagfactory lint`, one file", lint)
        if arguments.estate:
            row("The estate", bench.build(arguments.estate)[0], "`dagfactory lint`, one file", lint)
        seconds, megabytes = bench.build(bench.specs("large", 10_000))
        row(f"10,000 specs ({megabytes:.0f} MB)", seconds, "1,000 specs", thousand)
        row("One spec of 5,000 tasks", bench.build(bench.specs("long", 1, tasks=5000))[0], "1,000 specs", thousand)
        daily, minutely = (
            bench.build(bench.specs(name, 10, cron=cron, rich=True))[0]
            for name, cron in (("d", "@daily"), ("m", "* * * * *"))
        )
        row("10 minutely specs with waits", minutely, "the same, daily", daily)
        for rich in (False, True):
            written = write_files(bench.scratch / f"hand{rich}", {f"flow{n}.py": by_hand(n, rich) for n in range(100)})
            generated = build(bench.specs(f"parse{rich}", 100, rich=rich), bench.scratch / f"generated{rich}")
            ours, theirs = (
                bench.inside(python_of(3), PARSE_DAGS, one, written / "flow0.py") for one in (generated, written)
            )
            row(f"Parsing 100 generated DAGs{', each with a wait' * rich}", ours, "the same by hand", theirs)


if __name__ == "__main__":
    main()
