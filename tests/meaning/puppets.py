"""The Python of the random specs. Every task and check does what the run's conf says, and notes that it ran."""

import json
from pathlib import Path

from dagspec_runtime.compat import AirflowSkipException


def _note(dag_run, name, got=None):
    """Returns what the script says, and what had run before."""
    ledger = Path(dag_run.conf["ledger"])
    earlier = [json.loads(line)[0] for line in ledger.read_text().splitlines()]
    with ledger.open("a") as file:
        print(json.dumps([name, got]), file=file)
    does = dag_run.conf["script"].get(name, "ok")
    if does == "fail" or (does == "fail once" and name not in earlier):
        raise RuntimeError("as told")
    if does == "skip":
        raise AirflowSkipException("as told")
    return does, earlier


def work(name, dag_run, ti, item=None, got=None, keyed=False):
    if item is not None:
        name = f"{name}[{ti.map_index}]"
    _note(dag_run, name, [item, got])
    if item is not None:
        return f"{name} of {item}"
    items = dag_run.conf["script"][f"{name} gives"]
    return {"items": items} if keyed else items


def fetch(name, dag_run):
    _note(dag_run, name)


def ask(name, dag_run):
    answer, earlier = _note(dag_run, name)
    if f"{name}/fetch" in earlier:
        return dag_run.conf["script"][f"{name}/fetch"] == "ok"
    return answer
