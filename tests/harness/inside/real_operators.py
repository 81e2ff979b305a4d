"""Runs in Airflow's Python, imports the classes that a catalog lists, and says where they differ from its entries."""

import inspect
import json
import pkgutil
import sys
import warnings
from pathlib import Path

warnings.simplefilter("ignore")

from airflow import __version__  # noqa: E402

IS_2 = __version__.startswith("2.")
DAG = pkgutil.resolve_name("airflow.DAG" if IS_2 else "airflow.sdk.DAG")
OPERATOR = pkgutil.resolve_name("airflow.models.BaseOperator" if IS_2 else "airflow.sdk.BaseOperator")
SENSOR = pkgutil.resolve_name(f"airflow.{'sensors.base' if IS_2 else 'sdk'}.BaseSensorOperator")


def parameters_of(kind):
    """Whether each argument of the class's own constructor is required."""
    found = list(inspect.signature(kind.__init__).parameters.values())[1:]
    named = [one for one in found if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
    return {one.name: one.default is one.empty for one in named if not one.name.startswith("_airflow_")}


def differences(kind, entry):
    if not (isinstance(kind, type) and issubclass(kind, OPERATOR)):
        yield "is no operator"
        return
    if issubclass(kind, SENSOR) != entry.get("is_sensor", False):
        yield "differs in being a sensor"
    line = [one for one in kind.__mro__[: kind.__mro__.index(OPERATOR)] if one is not SENSOR]
    constructors = [parameters_of(one) for one in line if "__init__" in vars(one)]
    real = {name for one in constructors for name in one}
    arguments, required = set(entry.get("arguments", ())), set(entry.get("required", ()))
    if lacking := real - arguments - set(entry.get("fixed", ())):
        yield f"also takes {sorted(lacking)}"
    # A constructor may also take an argument out of its `**kwargs`.
    sources = "".join(inspect.getsource(one.__init__) for one in line if arguments - real and "__init__" in vars(one))
    if invented := {name for name in arguments - real if f'"{name}"' not in sources}:
        yield f"does not take {sorted(invented)}"
    nearest = {name: is_required for one in reversed(constructors) for name, is_required in one.items()}
    if optional := {name for name in required if not nearest.get(name)}:
        yield f"does not need {sorted(optional)}"
    own = {name for name, is_required in (constructors[0] if constructors else {}).items() if is_required}
    if needed := own - required:
        yield f"also needs {sorted(needed)}"
    if (rendered := entry.get("rendered", ())) is not None:
        if missed := (set(kind.template_fields) & arguments) - set(rendered):
            yield f"also renders {sorted(missed)}"
        if rendered and not kind.template_fields:
            yield "renders nothing"
    branches = any(one.__name__ in ("BranchMixIn", "BaseBranchOperator", "ShortCircuitOperator") for one in line)
    if branches and not entry.get("skips"):
        yield "skips others"


def main(answer_file, *catalog_files):
    answer = {"compared": 0, "not_imported": [], "differences": {}}
    for catalog in (json.loads(Path(name).read_text()) for name in catalog_files):
        for base, kind in {"operator": OPERATOR, "sensor": SENSOR, "dag": DAG}.items():
            if "base_arguments" in catalog and (
                other := set(catalog["base_arguments"][base]) ^ set(parameters_of(kind))
            ):
                answer["differences"][base] = sorted(other)
        for name, entry in catalog.get("operators", {}).items():
            try:
                kind = pkgutil.resolve_name(name)
            except Exception:
                # Its module needs an optional package.
                answer["not_imported"].append(name)
                continue
            answer["compared"] += 1
            if found := list(differences(kind, entry)):
                answer["differences"][name] = found
    Path(answer_file).write_text(json.dumps(answer))


main(*sys.argv[1:])
