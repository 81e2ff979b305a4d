"""Feeds mutated specs to the compiler, and mutated dag-factory files to the importer, and reports crashes.

.venv/bin/python -m benchmarks.fuzz SECONDS [FIRST_SEED]
"""

import ast
import itertools
import random
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import yaml

from tests.harness.mutation import change_at_random, mutated_project
from tests.harness.projects import EXAMPLES, dagspec, read_files, write_files

FACTORY_FILES = [text for name, text in read_files(EXAMPLES / "dag-factory").items() if "defaults" not in name]
TOO_LONG_SECONDS = 20


def try_one(rng, folder):
    if rng.random() < 0.25:
        documents = [yaml.safe_load(rng.choice(FACTORY_FILES))]
        for _ in range(rng.randint(1, 3)):
            change_at_random(rng, documents)
        write_files(folder, {"dags/all.yml": yaml.safe_dump(documents[0]).encode()})
        dagspec("import", "dag-factory", folder / "dags", "--out", folder / "specs")
        return
    specs = write_files(folder / "specs", mutated_project(rng))
    if dagspec("build", specs, "--out", folder / "out", "--airflow", rng.choice("23")).code == 0:
        files = sorted((folder / "out").glob("*.py"))
        for path in files:
            ast.parse(path.read_bytes())
        other = rng.choice([["graph", specs, "--format", "html"], ["explain", specs, rng.choice(files).stem]])
        dagspec(*other)


def give_up(*_):
    raise RuntimeError(f"this took more than {TOO_LONG_SECONDS} seconds")


def main(seconds, first_seed=0):
    signal.signal(signal.SIGALRM, give_up)
    deadline, crashes = time.monotonic() + seconds, set()
    for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first_seed)):
        signal.alarm(TOO_LONG_SECONDS)
        try:
            with tempfile.TemporaryDirectory() as folder:
                try_one(random.Random(seed), Path(folder))
        except Exception as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename
            ]
            place = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[:-4:-1])
            if place not in crashes:
                crashes.add(place)
                print(f"seed {seed}: {error!r:.120} at {place}", flush=True)
    signal.alarm(0)
    print(f"{seed + 1 - first_seed:,} inputs, {len(crashes)} kinds of crash")
    return bool(crashes)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
