"""Adds operators to the language's schema, so that an editor completes a class's name and then its arguments.

It forbids nothing, since a catalog may lack a class or be behind. Finding mistakes is left to the build.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping

from dagspec.language.spec.json_schema import json_schema
from dagspec.language.spec.model import Schema, schema_ref
from dagspec.language.spec.task_settings import SETTING_ARGUMENTS
from dagspec.targets.catalog.facts import Operator
from dagspec.targets.catalog.lookup import Catalog

# Each key that names a class, with the definitions that have it.
_HOLDERS = {"operator": ("Task", "Fetch"), "sensor": ("Check", "Requirement")}
# These have keys of their own, or are dagspec's to set.
_NOT_OFFERED = {*SETTING_ARGUMENTS.values(), "task_id", "dag", "task_group", "trigger_rule", "wait_for_downstream"}
_MODULES_PER_BATCH = 30


def schema_text(kind: str | None, catalog: Catalog, own_names: Iterable[str] = ()) -> str:
    """Returns the schema as JSON. `own_names` are the classes of the project's own Python to offer as well."""
    schema = json_schema(kind)
    of_operators = _add_operators(schema["definitions"], catalog, own_names) if kind != "settings" else {}
    text = json.dumps(schema, indent=2, ensure_ascii=False)
    # Indented, these would be many times the size. The definitions are the schema's last key.
    lines = "".join(
        f',\n    "{name}": {json.dumps(part, separators=(",", ":"))}' for name, part in of_operators.items()
    )
    return text.removesuffix("\n  }\n}") + lines + "\n  }\n}\n"


def _add_operators(definitions: Schema, catalog: Catalog, own_names: Iterable[str]) -> dict[str, Schema]:
    """Makes the definitions refer to the operators, and returns the further definitions that this needs."""
    known = {name: operator for file in catalog.files() for name, operator in file.operators.items()}
    known |= {name: operator for name in own_names if (operator := catalog.operator(name))}
    operators = {name: known[name] for name in sorted(known) if not known[name].is_deprecated}
    sensors = {name: operator for name, operator in operators.items() if operator.is_sensor}
    base = catalog.base_arguments
    added = {
        "BaseArguments": _arguments(name for name in base.operator if name not in _NOT_OFFERED),
        "SensorArguments": _arguments(base.sensor),
    }
    definitions["Workflow"]["properties"]["with"]["allOf"] = [_arguments(base.dag)]
    for holder in ("Task", "Fetch", "Defaults", "Wait"):
        definitions[holder]["properties"]["with"]["allOf"] = [schema_ref("BaseArguments")]
    for key, classes in (("operator", operators), ("sensor", sensors)):
        added[f"{key}_names"] = {"enum": list(classes)}
        added |= _arguments_by_class(key, classes)
        for holder in _HOLDERS[key]:
            definitions[holder]["properties"][key]["anyOf"].insert(0, schema_ref(f"{key}_names"))
            definitions[holder]["allOf"] = [_when(key, {}, schema_ref(f"{key}_arguments"))]
    return added


def _arguments_by_class(key: str, classes: Mapping[str, Operator]) -> dict[str, Schema]:
    """Returns the definitions that give each class its arguments.

    Their `if`s test for a batch of modules, then the module, then the class, so that an editor evaluates few of them.
    """
    by_module: dict[str, list[Schema]] = {}
    for name, operator in classes.items():
        by_module.setdefault(name.rpartition(".")[0], []).append(_of_class(key, name, operator))
    definitions: dict[str, Schema] = {f"{key}_arguments": {"allOf": []}}
    modules = list(by_module)
    for start in range(0, len(modules), _MODULES_PER_BATCH):
        some = modules[start : start + _MODULES_PER_BATCH]
        name = f"{key}_arguments_{start // _MODULES_PER_BATCH + 1}"
        definitions[f"{key}_arguments"]["allOf"].append(_when(key, _in_modules(some), schema_ref(name)))
        definitions[name] = {
            "allOf": [_when(key, _in_modules([module]), {"allOf": by_module[module]}) for module in some]
        }
    return definitions


def _in_modules(modules: list[str]) -> Schema:
    return {"pattern": f"^({'|'.join(map(re.escape, modules))})[.][^.]*$"}


def _of_class(key: str, name: str, operator: Operator) -> Schema:
    arguments = _arguments(operator.arguments, operator.required)
    if operator.is_sensor:
        arguments["allOf"] = [schema_ref("SensorArguments")]
    return _when(key, {"pattern": f"[.]{name.rpartition('.')[2]}$"}, {"properties": {"with": arguments}})


def _when(key: str, value: Schema, then: Schema) -> Schema:
    return {"if": {"required": [key], "properties": {key: value}}, "then": then}


def _arguments(names: Iterable[str], required: tuple[str, ...] = ()) -> Schema:
    return {"properties": {name: {"description": "Required."} if name in required else {} for name in names}}
