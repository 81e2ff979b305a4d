"""Writes a production estate as hand-written Python, audits it, seeds wrong offsets into it, and imports it.

.venv/bin/python -m benchmarks.hand_written_estate ESTATE {2,3} [--seed 1] [--steps audit seeded import]

ESTATE is a folder with `estate.json` (DAGs, tasks and edges), `waits.csv` (the offset of each wait in production) and
`check.py`, which compares a folder of generated DAGs with those offsets.
"""

import argparse
import csv
import json
import random
import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.harness.installation import python_of
from tests.harness.projects import DAGSPEC

SEEDED = 50
HOUR, DAY = 3600, 86_400
# The slips that people make, each from the right offset in seconds to the wrong one.
SLIPS = {
    "sign flipped": lambda seconds: -seconds,
    "left out": lambda seconds: 0,
    "an hour early": lambda seconds: seconds + HOUR,
    "an hour late": lambda seconds: seconds - HOUR,
    "half an hour off": lambda seconds: seconds + HOUR // 2,
    "a day early": lambda seconds: seconds + DAY,
    "a day late": lambda seconds: seconds - DAY,
}
HEADS = {
    2: """from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
""",
    3: """from airflow.sdk import DAG
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
from airflow.timetables.interval import CronDataIntervalTimetable
""",
}


def sensor_id(upstream, task):
    return f"wait_for_{upstream}__{task}"[:250]


def schedule_of(dag, version):
    schedule = dag["schedule"]
    if schedule and schedule.startswith("every "):
        amount, unit = re.fullmatch(r"every (\d+)(\w)", schedule).groups()
        return f"timedelta({ {'s': 'seconds', 'm': 'minutes', 'h': 'hours', 'd': 'days'}[unit] }={amount})"
    # The offsets are those of the interval timetable, which a bare cron means only on Airflow 2.
    is_bare = version == 2 or schedule in {None, "@once"}
    return repr(schedule) if is_bare else f"CronDataIntervalTimetable({schedule!r}, timezone='UTC')"


def dag_file(dag, version, offsets, right_offsets):
    """The sensors have `offsets`, and the markers that lead to them the right ones."""
    start = ", ".join(str(int(part)) for part in dag["start"][:10].split("-"))
    lines = [
        f"with DAG({dag['id']!r}, schedule={schedule_of(dag, version)}, start_date=datetime({start}), catchup=False):"
    ]
    lines += [
        "t = {}",
        *(f"t[{task['id']!r}] = BashOperator(task_id={task['id']!r}, bash_command='true')" for task in dag["tasks"]),
    ]
    for (waiting, upstream, target), seconds in offsets.items():
        name = sensor_id(upstream, target)
        if waiting == dag["id"]:
            lines.append(
                f"t[{name!r}] = ExternalTaskSensor(task_id={name!r}, external_dag_id={upstream!r}, "
                f"external_task_id={target!r}, execution_delta=timedelta(seconds={seconds}), mode='reschedule', "
                "failed_states=['failed', 'upstream_failed', 'skipped'])"
            )
        if upstream == dag["id"] and version == 2 and (right := right_offsets[waiting, upstream, target]) is not None:
            date = f"{{{{ (logical_date + macros.timedelta(seconds={right})).isoformat() }}}}"
            lines.append(
                f"t[{target!r}] >> ExternalTaskMarker(task_id={f'{waiting}__{name}'[:250]!r}, "
                f"external_dag_id={waiting!r}, external_task_id={name!r}, execution_date={date!r})"
            )
    for task in dag["tasks"]:
        parents = [*task["after"], *(sensor_id(wait["dag"], wait["task"]) for wait in task["waits"])]
        lines += [f"t[{parent!r}] >> t[{task['id']!r}]" for parent in parents]
    return f"from datetime import datetime, timedelta\n{HEADS[version]}\n" + "\n    ".join(lines) + "\n"


def write_estate(dags, version, offsets, right_offsets, folder):
    folder.mkdir()
    for dag in dags:
        (folder / f"{dag['id']}.py").write_text(dag_file(dag, version, offsets, right_offsets))
    return folder


def timed(*words):
    """Runs dagspec with JSON for its format, prints its summary and its times, and returns its diagnostics."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run(
        [*DAGSPEC, *map(str, words), "--format", "json"], capture_output=True, text=True, check=False
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    assert result.stdout, result.stderr
    diagnostics = json.loads(result.stdout)["diagnostics"]
    print(f"{result.stderr.splitlines()[-1]}\n  {time.perf_counter() - began:.0f} s, {cpu:.0f} s of CPU")
    print(f"  {dict(Counter(found['code'] for found in diagnostics))}")
    return diagnostics


def at_sensors(diagnostics):
    """The diagnostics by the DAG and the id of the sensor on their line."""
    by_sensor = {}
    for found in diagnostics:
        line = Path(found["path"]).read_text().splitlines()[found["line"] - 1]
        if name := re.search(r"ExternalTaskSensor\(task_id='(.*?)'", line):
            by_sensor.setdefault((Path(found["path"]).stem, name[1]), []).append(found)
    return by_sensor


def seed_slips(offsets, rng):
    slips = {}
    for key in rng.sample(sorted(key for key, seconds in offsets.items() if seconds is not None), SEEDED):
        slips[key] = rng.choice([slip for slip, wrong in SLIPS.items() if wrong(offsets[key]) != offsets[key]])
    return slips


def report_slips(slips, sound, seeded):
    """A slip counts as found if its sensor has a message that it did not have in the sound estate."""
    before, after = at_sensors(sound), at_sensors(seeded)
    found = Counter()
    for (dag, upstream, target), slip in slips.items():
        key = dag, sensor_id(upstream, target)
        old = [one["message"] for one in before.get(key, ())]
        new = [one for one in after.get(key, ()) if one["message"] not in old]
        found[f"{new[0]['severity']} {new[0]['code']}" if new else "not found"] += 1
        if not new:
            print(f"  not found: {slip} in {dag}, on {upstream}/{target}")
    print(f"  {SEEDED - found['not found']} of {SEEDED} seeded offsets found at their sensor: {dict(found)}")
    others = after.keys() - before.keys() - {(dag, sensor_id(*target)) for dag, *target in slips}
    print(f"  {len(others)} other sensors got a message")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("estate", type=Path)
    parser.add_argument("version", type=int, choices=(2, 3))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", nargs="+", default=["audit", "seeded", "import"])
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    dags = json.loads((options.estate / "estate.json").read_text())["dags"]
    with (options.estate / "waits.csv").open() as rows:
        right = {
            (row["dag"], row["upstream_dag"], row["upstream_task"]): int(row["expected_seconds"])
            if row["expected_seconds"]
            else None
            for row in csv.DictReader(rows)
        }
    starts = {dag["id"]: time.mktime(time.strptime(dag["start"][:10], "%Y-%m-%d")) for dag in dags}
    # The one wait between two `@once` DAGs has no offset in production. It gets the one between their starts.
    offsets = {
        key: round(starts[key[0]] - starts[key[1]]) if seconds is None else seconds for key, seconds in right.items()
    }
    python = python_of(options.version)
    loading = ("--python", python, "--at", "2026-09-01")
    with tempfile.TemporaryDirectory() as scratch:
        work = options.keep or Path(scratch)
        work.mkdir(exist_ok=True)
        folder = write_estate(dags, options.version, offsets, right, work / "dags")
        if {"audit", "seeded"} & set(options.steps):
            sound = timed("audit", folder, *loading)
            for found in sound:
                if found["severity"] == "error":
                    print(f"  {Path(found['path']).name}: {found['message'].splitlines()[0]}")
        if "seeded" in options.steps:
            slips = seed_slips(right, random.Random(options.seed))
            wrong = offsets | {key: SLIPS[slip](offsets[key]) for key, slip in slips.items()}
            report_slips(
                slips,
                sound,
                timed("audit", write_estate(dags, options.version, wrong, right, work / "seeded"), *loading),
            )
        if "import" in options.steps:
            timed("import", "airflow", folder, "--out", work / "specs", *loading)
            subprocess.run(
                [*DAGSPEC, "build", work / "specs", "--out", work / "built"], capture_output=True, check=True
            )
            environment = {"AIRFLOW_HOME": str(work / "home")}
            subprocess.run([python, options.estate / "check.py", work / "built"], env=environment, check=False)


if __name__ == "__main__":
    main()
