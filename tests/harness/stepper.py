"""Real Airflow without a scheduler's waiting: runs are made for chosen dates and advanced step by step."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from dagspec.client.launcher import MODULE_INSIDE
from dagspec.tools.run import start
from tests.harness.projects import build, write_files

INSIDE = Path(__file__).with_name("inside")


class Run(NamedTuple):
    dag_id: str
    run_id: str
    state: str
    tasks: dict
    log: str
    # The tasks that were held back although they were ready.
    held: list

    def having(self, state):
        return {task for task, its in self.tasks.items() if its == state}

    @property
    def sensor(self):
        """The state of its one generated sensor."""
        (state,) = (state for task, state in self.tasks.items() if task.startswith("wait__"))
        return state


class Stepper:
    def __init__(self, installation):
        self.installation = installation
        self.version = installation.version
        self._numbers = itertools.count()
        installation.migrate()
        shutil.copytree(start.INSIDE, installation.home / "code" / MODULE_INSIDE)
        self._log = installation.home / "driver.log"
        path = os.pathsep.join([installation.env["PYTHONPATH"], str(installation.home / "code")])
        # The driver keeps its connections in a pool, from which a trigger's thread may take one.
        database = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{installation.database}?check_same_thread=false"}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [installation.python, INSIDE / "driver.py"],
                env=installation.env | database | {"PYTHONUNBUFFERED": "1", "PYTHONSAFEPATH": "1", "PYTHONPATH": path},
                cwd=installation.home,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def close(self):
        self._process.kill()
        self._process.communicate()

    def ask(self, do, **arguments):
        print(json.dumps({"do": do, **arguments}), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, self._log.read_text()[-5000:]
        answer = json.loads(line)
        assert "error" not in answer, answer["error"]
        return answer["value"]

    def reset(self):
        self.ask("reset")

    def deploy(self, files, *options, store=True):
        """Builds specs, given as a folder or by name, into a nested folder, and loads that without a complaint."""
        number = next(self._numbers)
        specs = self.installation.home / f"specs{number}"
        shutil.copytree(files, specs) if isinstance(files, Path) else write_files(specs, files)
        self.folder = build(
            specs, self.installation.dags / f"team{number}" / "generated", self.installation.target, *options
        )
        self._share_bytecode()
        return self.load(self.folder, store)

    def _share_bytecode(self):
        """Lets all outputs use one compiled runtime. Python checks bytecode by the time and the size of its source."""
        for runtime in self.folder.glob("dagspec_runtime_*"):
            for module in runtime.iterdir():
                os.utime(module, (0, 0))
            shared = self.installation.home / "bytecode" / runtime.name
            shared.mkdir(parents=True, exist_ok=True)
            (runtime / "__pycache__").symlink_to(shared)

    def load(self, folder, store=True):
        loaded = self.ask("load", folder=str(folder), store=store)
        assert (loaded["errors"], loaded["warnings"]) == ({}, [])
        return loaded

    def evaluate(self, expression):
        """With the parsed `dags`, their `stored` forms, and `serialized(dag_id)`, which gives the JSON of that."""
        return self.ask("evaluate", expression=expression)

    def script(self, name, argument):
        return self.ask("script", path=str(INSIDE / name), argument=argument)

    def start(self, dag_id, date="2026-01-01", *, conf=None, manual=False, run_after=None):
        return self.ask("start", dag_id=dag_id, date=date, conf=conf or {}, manual=manual, run_after=run_after)

    def advance(self, dag_id, run_id, seed=0, last=(), held=()):
        """The tasks in `last` run only when nothing else can move, and those in `held` not at all."""
        logged = self._log.stat().st_size
        result = self.ask("advance", dag_id=dag_id, run_id=run_id, seed=seed, last=list(last), held=list(held))
        with self._log.open(errors="replace") as log:
            log.seek(logged)
            return Run(dag_id, run_id, result["state"], result["tasks"], log.read(), result["held"])

    def resume(self, run):
        return self.advance(run.dag_id, run.run_id)

    def run(self, dag_id, date="2026-01-01", *, seed=0, last=(), held=(), **options):
        """A scheduled run of that logical date."""
        return self.advance(dag_id, self.start(dag_id, date, **options), seed, last, held)

    def trigger(self, dag_id, date="2026-01-01", **options):
        return self.run(dag_id, date, manual=True, **options)

    def xcom(self, run, task_id, key="return_value"):
        sql = "select cast(value as text) from xcom where (dag_id, run_id, task_id, key) = (?, ?, ?, ?)"
        rows = self.installation.query(f"{sql} order by map_index", *run[:2], task_id, key)
        values = [json.loads(value) for (value,) in rows]
        return values[0] if len(values) == 1 else values
