"""Finds the differences between a hand-written DAG and the one that its spec builds, both as Airflow loads them.

What dagspec adds to get the same result does not count: helper tasks, its operator classes, and the groups of loops.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Container, Iterable, Iterator
from datetime import timedelta

from dagspec.client.dag_folder.model import Json, LoadedDag, LoadedTask, plain, reads_in
from dagspec.diagnostics import Diagnostic, Report, Span, listing, plural, quoted
from dagspec.language.spec.cron import PRESETS
from dagspec.language.spec.shell import LENIENT
from dagspec.support.durations import show_duration
from dagspec.support.ordering import reachable
from dagspec.tools.importers.airflow.bash_functions import DECORATED_BASH, FROM_FUNCTION
from dagspec.tools.importers.airflow.drafting import DraftedDag
from dagspec.tools.importers.airflow.graph import groups_around
from dagspec.tools.importers.airflow.tasks import REPLACED_BY_A_WAIT, bound_arguments
from dagspec.tools.importers.specs.arguments import as_text
from dagspec.tools.importers.specs.dump import is_special, map_scalars

_LONGEST_SHOWN = 60
_DOCS = ("doc_md", "tooltip")
# The arguments that only dagspec's own operators have.
_OF_THE_RUNTIME = {"rule", "own", "upstream", "if_failed", "if_skipped", "cross_holes", "provide_context"}
# dagspec replaces these methods, to guard a task or to limit what it skips.
_OF_THE_RUNTIME |= {"render_template_fields", "skip", "skip_all_except"}
_EQUAL_CLASSES = ({"PythonOperator", "PythonTask"}, {"BashOperator", "BashTask", DECORATED_BASH, FROM_FUNCTION})
# A generated task has one of these rules if it checks its parents' states itself.
_RULES_THAT_ONLY_WAIT = {"none_failed_min_one_success", "none_failed", "all_done"}
# dagspec sets this callback so that Airflow runs an `EmptyOperator` that has a guard.
_NO_CALLBACK = ["_no_callback"]
_ANY_FUNCTION = "<lambda>"


def differences(drafted: DraftedDag, built: LoadedDag) -> tuple[Diagnostic, ...]:
    """Compares the original with the DAG that was built, except for the arguments that were reported already."""
    original, waits, report = drafted.dag, drafted.waits, Report()

    def skipped(holder_id: str) -> set[str]:
        # What `default_args` lacks, every task lacks.
        return {name for holder, name in drafted.reported if holder in {holder_id, ""}}

    def add(span: Span, subject: str, changes: Iterable[str]) -> None:
        if words := "; ".join(changes):
            report.add(span, "import-differs", f"in {subject}, {words}")

    add(original.span, quoted(original.id), _dag_changes(original, built, skipped("")))
    for group_id, group in original.groups.items():
        changes = _group_changes(group, built.groups.get(group_id), built)
        add(original.file.span(plain(group["line"])), f"the group {quoted(group_id)}", changes)
    moved_dates = {f"{name}_date" for name in ("start", "end") if original.date(name) != built.date(name)}
    # Many tasks differ in the same way, and get one message.
    alike: dict[tuple[str, ...], list[LoadedTask]] = {}
    for task in original.tasks.values():
        if not (now := built.tasks.get(task.id)):
            report.add(task.span, "import-differs", f"the task {quoted(task.id)} is gone")
            continue
        without = skipped(task.id) | moved_dates | (REPLACED_BY_A_WAIT - {"deferrable"} if task.id in waits else set())
        of_task = (*_task_changes(task, now, without, task.id in waits), *_graph_changes(task, now))
        alike.setdefault(of_task, []).append(task)
    for of_task, tasks in alike.items():
        add(tasks[0].span, listing((quoted(task.id) for task in tasks), most=4), of_task)
    return report.diagnostics()


def _dag_changes(original: LoadedDag, built: LoadedDag, without: set[str]) -> Iterator[str]:
    def timing(dag: LoadedDag) -> Json:
        kind = plain(dag.facts["schedule"])["kind"]
        facts = {name: dag.facts[name] for name in ("schedule", "timezone", "assets")}
        facts |= {name: date.isoformat() for name in ("start", "end") if (date := dag.date(name))}
        facts["catchup"] = kind not in {"none", "assets"} and dag.facts["catchup"]
        return facts | {"timetable": dag.facts["timetable"]} if kind == "other" else facts

    parts_of_schedule = {"assets", "timetable"} if "schedule" in without else set()
    yield from _changes(timing(original), timing(built), without | parts_of_schedule)
    yield from _changes(original.facts["settings"], built.facts["settings"], without)
    if kind := original.facts["class"]:
        yield f"the class {kind} is now Airflow's own DAG"
    if labelled := plain(original.facts["labelled_edges"]):
        yield f"the labels of {plural(len(labelled), 'edge')} are gone"


def _group_changes(original: Json, built: Json, dag: LoadedDag) -> Iterator[str]:
    if built is None:
        yield "its id is gone from Airflow's view, and its tasks keep theirs"
        return
    yield from _changes(original["settings"], built["settings"])
    yield from _changes(_expansion(original), _through_helpers(_expansion(built), dag))
    if kind := original["class"]:
        yield f"the class {kind} is now a plain group with the tasks that it made"


def _expansion(facts: Json) -> Json:
    return {key: facts.get(key) for key in ("expand", "expand_kwargs")}


def _through_helpers(value: Json, dag: LoadedDag) -> Json:
    """Returns a group's expansion with the output of each helper task replaced by the list that it passes on."""
    if not isinstance(value, dict):
        return value
    source = dag.tasks.get(value.get("$output", ""))
    if source and "items_of" in source.facts:
        return source.facts["items_of"]
    return {key: _through_helpers(inner, dag) for key, inner in value.items()}


def _task_changes(original: LoadedTask, built: LoadedTask, without: set[str], is_a_wait: bool) -> Iterator[str]:
    was, now = (_normal(task.facts["plain_class"]) for task in (original, built))
    if is_a_wait:
        if plain(built.facts["settings"]).get("cross_holes"):
            yield "where a run was never made, it takes the one before"
    elif was == now and not original.has("is_decorated"):
        fields = [{"template_fields": sorted(plain(task.facts["templated"]))} for task in (original, built)]
        yield from _changes(fields[0], fields[1])
    elif was != now and not any({was, now.partition("_over_")[0]} <= equal for equal in _EQUAL_CLASSES):
        yield f"the class {was} is now {now}"
    flags = [
        {flag: task.has(flag) for flag in ("is_setup", "is_teardown")}
        | as_text(_with_files_read(_expansion(task.facts), task))
        for task in (original, built)
    ]
    yield from _changes(flags[0], flags[1])
    yield from _changes(_settings(original), _settings(built), without | _OF_THE_RUNTIME)


def _graph_changes(task: LoadedTask, now: LoadedTask) -> Iterator[str]:
    """Compares a task's group, trigger rule and parents, looking through the tasks and groups that dagspec added."""
    original, built = task.dag, now.dag
    kept_groups = [group for group in groups_around(now) if group in original.groups]
    yield from _changes({"group": task.group}, {"group": kept_groups[-1] if kept_groups else None})
    above = reachable(now.parents, lambda parent: () if parent.id in original.tasks else parent.parents)
    # The rule may be on a helper task before this one, or the task may apply it itself.
    rules = {now.trigger_rule, *(helper.trigger_rule for helper in above if helper.id not in original.tasks)}
    if task.upstream and task.trigger_rule not in rules and now.trigger_rule not in _RULES_THAT_ONLY_WAIT:
        yield f"its trigger rule was {task.trigger_rule} and is {now.trigger_rule}"
    parents = {parent.id for parent in above if parent.id in original.tasks}
    gained, lost = parents.difference(task.upstream), set(task.upstream) - parents
    if (gained or lost) and task.trigger_rule == "all_success":
        # Under the default rule, an edge from a task that is above it anyway changes nothing.
        gained.difference_update(reachable(task.upstream, lambda task_id: original.tasks[task_id].upstream))
        lost.difference_update(reachable(parents, lambda task_id: built.tasks[task_id].upstream))
    if gained:
        yield f"it now starts after {listing(map(quoted, sorted(gained)), most=4)}"
    if lost:
        yield f"it no longer comes after {listing(map(quoted, sorted(lost)), most=4)}"


def _settings(task: LoadedTask) -> Json:
    """Returns a task's settings with its template files read, and its function's arguments by name."""
    settings = dict(task.facts["settings"])
    if "python_callable" in settings:
        settings["op_args"], settings["op_kwargs"] = bound_arguments(settings, plain(task.facts["signature"]))
    for name, default in {"if_none": "fail", "if_timed_out": "fail", "fails_if_overdue": False}.items():
        if settings.get(name) == default:
            del settings[name]
    if isinstance(seconds := settings.get("timeout"), (int, float)) and "poke_interval" in settings:
        settings["timeout"] = {"$seconds": seconds}
    for name in settings.keys() & set(task.facts["templated"]):
        settings[name] = _with_files_read(settings[name], task)
    # What the importer adds so that a task behaves as it did is no difference.
    if isinstance(command := settings.get("bash_command"), str):
        settings["bash_command"] = command.removeprefix(LENIENT)
    if isinstance(settings.get("sql"), list):
        settings.pop("return_last", None)
    return settings | {"op_kwargs": as_text(settings["op_kwargs"])} if "op_kwargs" in settings else settings


def _with_files_read(value: Json, task: LoadedTask) -> Json:
    files = plain(task.facts["files"])
    return map_scalars(value, lambda name: files.get(name, name) if isinstance(name, str) else name)


def _changes(original: Json, built: Json, without: Container[str] = ()) -> Iterator[str]:
    """Yields a sentence for each key in which two mappings differ."""
    for name in dict.fromkeys([*original, *built]):
        was, now = original.get(name), built.get(name)
        if name in without or _are_equal(_normal(was, name), _normal(now, name)):
            continue
        if _is_data(was) and _is_data(now) and (inner := list(_changes(was, now))):
            yield f"under {quoted(name)}, {', and '.join(inner)}"
        elif reads_in([was, now]):
            yield f"{quoted(name)}, which depends on what is read while parsing, differs"
        else:
            yield f"{quoted(name)} was {_shown(_normal(was, name))} and is {_shown(_normal(now, name))}"


def _is_data(value: Json) -> bool:
    return isinstance(value, dict) and not is_special(value)


def _normal(value: Json, name: str = "") -> Json:
    """Returns a canonical form of a value, so that values which mean the same are equal."""
    value = plain(value)
    if name in _DOCS and isinstance(value, str):
        return " ".join(value.split()) or None
    if name == "schedule" and isinstance(value, dict) and isinstance(cron := value.get("cron"), str):
        value = value | {"cron": PRESETS.get(cron, " ".join(cron.split()))}
    if name.endswith("_callback") and isinstance(value, dict):
        value = [value]
    if name.endswith("_callback") and _normal(value) == _NO_CALLBACK:
        return None
    if name and (value is False or value in ([], {}, "")):
        return None
    if isinstance(value, list):
        return [_normal(inner) for inner in value]
    return _normal_mapping(value) if isinstance(value, dict) else value


def _normal_mapping(value: Json) -> Json:
    if dotted := value.get("$ref") or value.get("$local") or ("$opaque" in value and value.get("name")):
        # A function that moved has another module, and may have got a number.
        return re.sub(r"_\d+$", "", dotted.rpartition(".")[2])
    if "$object" in value and _normal(value["$object"]) == "ValueOf":
        return as_text(f"{{{{ {value['with']['expression']} }}}}")
    if "$seconds" in value:
        return show_duration(timedelta(seconds=value["$seconds"]))
    if "$object" in value and _normal(value["$object"]).endswith(("All", "Any")) and len(value.get("args", ())) == 1:
        return _normal(value["args"][0])
    return {key: _normal(inner) for key, inner in value.items()}


def _are_equal(was: Json, now: Json) -> bool:
    """Like `==`, except that NaN equals NaN, and a lambda equals the named function that it became."""
    if isinstance(was, dict) and isinstance(now, dict):
        return was.keys() == now.keys() and all(_are_equal(was[key], now[key]) for key in was)
    if isinstance(was, list) and isinstance(now, list):
        return len(was) == len(now) and all(map(_are_equal, was, now))
    if isinstance(was, float) and isinstance(now, float) and math.isnan(was):
        return math.isnan(now)
    return bool(was == now or (was == _ANY_FUNCTION and isinstance(now, str)))


def _shown(value: Json) -> str:
    text = "unset" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."
