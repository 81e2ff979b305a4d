"""Checks the operator calls of the providers' own example DAGs, as they are and with one seeded mistake in each.

    .venv/bin/python -m benchmarks.catalog_accuracy EXE

EXE is a Python with Airflow 3 and the providers of `constraints/catalog-providers.txt`. The examples come from those
providers' source distributions. They are only parsed.
"""

import ast
import json
import random
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from dagspec import compile_project
from scripts.shipped_catalog import pins_in
from tests.harness.projects import dagspec, write_files

CODES = {"unknown-operator", "not-an-operator", "unknown-argument", "missing-argument"}
# A spec says these with keys of its own.
NOT_UNDER_WITH = {"task_id", "dag", "task_group", "trigger_rule", "depends_on_past", "wait_for_downstream"}
# Which arguments a class needs is asked of the class itself, so that the seeded mistakes owe nothing to the catalog.
REQUIRED = """
import inspect, json, pkgutil, sys
answer = {}
for name in json.load(sys.stdin):
    try:
        parameters = list(inspect.signature(pkgutil.resolve_name(name).__init__).parameters.values())[1:]
    except Exception:
        parameters = []
    answer[name] = [one.name for one in parameters if one.default is one.empty and one.kind != one.VAR_KEYWORD]
print("\\n" + json.dumps(answer))
"""


def example_sources(folder):
    for pin in pins_in("catalog-providers"):
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder, pin]
        subprocess.run([*command, "--no-binary", pin.partition("==")[0]], check=True)
    for archive in sorted(folder.glob("*.tar.gz")):
        with tarfile.open(archive) as members:
            for member in members:
                if Path(member.name).match("example_*.py"):
                    yield member.name, members.extractfile(member).read()


def calls_in(source):
    """Each call of something imported from Airflow with a `task_id`: its name, arguments, and the file's defaults."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("airflow")]
    imported = {
        alias.asname or alias.name: f"{one.module}.{alias.name}" for one in reversed(imports) for alias in one.names
    }
    holders = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "default_args"]
    holders += [
        node.value
        for node in nodes
        if isinstance(node, ast.Assign) and "default_args" in ast.unparse(node.targets[0]).lower()
    ]
    defaults = [key.value for one in holders for key in getattr(one, "keys", ()) if isinstance(key, ast.Constant)]
    for call in (node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        keywords = [keyword.arg for keyword in call.keywords]
        if call.func.id in imported and call.func.id[0].isupper() and "task_id" in keywords and None not in keywords:
            yield imported[call.func.id], [name for name in keywords if name not in NOT_UNDER_WITH], defaults


def misspelt(word, rng):
    place = rng.randrange(1, len(word))
    slips = [
        word[:place] + word[place + 1 :],
        word[:place] + word[place] + word[place:],
        word[:place] + "q" + word[place + 1 :],
    ]
    return rng.choice([slip for slip in slips if slip != word])


def with_a_mistake(call, required, rng):
    name, arguments, defaults = call
    parts = name.split(".")
    droppable = [one for one in arguments if one in required[name] and one not in defaults]
    kind = rng.choice(["class", "module", *["argument"] * bool(arguments), *["missing"] * bool(droppable)])
    if kind in {"class", "module"}:
        place = len(parts) - 1 if kind == "class" else rng.randrange(len(parts) - 1)
        parts[place] = misspelt(parts[place], rng)
    else:
        chosen = rng.choice(droppable if kind == "missing" else arguments)
        arguments = [one for one in arguments if one != chosen] + [misspelt(chosen, rng)] * (kind == "argument")
    return kind, (".".join(parts), arguments, defaults)


def findings(calls, catalog):
    """The errors about operators, by the number of the call."""
    files = {"dagspec.catalog.json": catalog}
    for number, (name, arguments, defaults) in enumerate(calls):
        task = {"operator": name, "with": dict.fromkeys(arguments, "value")}
        shared = {"default_args": dict.fromkeys(set(defaults) - NOT_UNDER_WITH, "value")}
        files[f"call{number}.yaml"] = json.dumps({"with": shared, "tasks": {"t": task}})
    found = (one for one in compile_project(files).diagnostics if one.code in CODES and one.severity == "error")
    return {int(one.path.removeprefix("call").removesuffix(".yaml")): one.message for one in found}


def main(python):
    with tempfile.TemporaryDirectory() as scratch:
        placed = [(path, call) for path, text in example_sources(Path(scratch)) for call in calls_in(text)]
        specs = write_files(Path(scratch) / "specs", {"flow": "tasks: {t: {}}"})
        assert dagspec("catalog", specs, "--python", python).code == 0
        catalog = (specs / "dagspec.catalog.json").read_text()
        calls = [call for _, call in placed]
        names = json.dumps(sorted({name for name, _, _ in calls}))
        quiet = {"AIRFLOW_HOME": scratch, "HOME": scratch, "DO_NOT_TRACK": "true", "AWS_EC2_METADATA_DISABLED": "true"}
        answer = subprocess.check_output([python, "-c", REQUIRED], input=names, text=True, env=quiet, cwd=scratch)
    refused = findings(calls, catalog)
    print(f"{len(refused)} of {len(calls)} calls are refused as they are")
    for number, message in refused.items():
        print(f"  {placed[number][0]}: {message}")

    rng, required = random.Random(0), json.loads(answer.splitlines()[-1])
    seeded = [with_a_mistake(call, required, rng) for number, call in enumerate(calls) if number not in refused]
    found = findings([call for _, call in seeded], catalog)
    print(f"{len(found)} of {len(seeded)} seeded mistakes are found: {len(found) / len(seeded):.1%}")
    for kind, count in Counter(kind for kind, _ in seeded).items():
        missed = [call[0] for number, (its, call) in enumerate(seeded) if its == kind and number not in found]
        print(f"  {kind}: {count - len(missed)} of {count}", *missed[:8])


if __name__ == "__main__":
    main(sys.argv[1])
