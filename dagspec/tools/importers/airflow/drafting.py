"""Converts loaded DAGs into specs, modules and template files, all in memory."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from dagspec.client.dag_folder.model import LoadedDag, LoadedFile, Read, in_words, reads_in
from dagspec.compiler.resolve.python_syntax import imported_modules, parse_module
from dagspec.diagnostics import Mistake, Report, Source, listing, quoted
from dagspec.tools.importers.airflow.graph import convert_graph
from dagspec.tools.importers.airflow.portability import has_local_path, local_path_mistake, refuse_sys_path_modules
from dagspec.tools.importers.airflow.sensors import WaitFinder
from dagspec.tools.importers.airflow.syntax import DagSyntax
from dagspec.tools.importers.airflow.tasks_module import WHERE_THE_FILE_LAY, TasksModule
from dagspec.tools.importers.airflow.values import Converter
from dagspec.tools.importers.airflow.workflow import convert_workflow, refuse_outside_structure
from dagspec.tools.importers.specs.dump import Data, literal
from dagspec.tools.importers.specs.faults import report_new_reds
from dagspec.tools.importers.specs.folder import file_name, spec_text
from dagspec.tools.importers.specs.names import identifier, unused
from dagspec.tools.importers.specs.steps import Steps
from dagspec.tools.importers.specs.waits import replace_sensor

_OTHER_TEMPLATES = re.compile(r"\{%-?\s*(include|import|extends|from)\b")


@dataclass
class DraftedDag(Converter):
    """Holds one DAG and the spec that it becomes. `report` has the messages about what the spec does differently."""

    # By the id of each sensor that is a wait now, its waits.
    waits: dict[str, list[Data]] = field(default_factory=dict)
    # The DAGs that its other sensors wait for, and that are neither in the folder nor among the specs.
    unknown_upstreams: list[str] = field(default_factory=list)
    # The spec's keys except `tasks`, and its steps.
    keys: Data = field(default_factory=dict)
    steps: Steps = field(default_factory=dict)


@dataclass
class DraftSpecs:
    """Holds the new files by their names, and the DAGs by their ids."""

    # The files that the specs folder has already.
    existing: Mapping[str, bytes]
    files: dict[str, str] = field(default_factory=dict)
    dags: dict[str, DraftedDag] = field(default_factory=dict)
    # The DAGs that could not be converted, each with its mistake.
    failed: dict[str, Mistake] = field(default_factory=dict)
    # What the user has to know or to do, although the specs do what the originals did.
    advice: Report = field(default_factory=Report)


def draft_files(
    dags: Mapping[str, LoadedDag], finder: WaitFinder, existing: Mapping[str, bytes], major: int
) -> DraftSpecs:
    """Converts the DAGs. `existing` has the files of the specs folder, whose names are taken."""
    draft = DraftSpecs(existing)
    modules: dict[LoadedFile, TasksModule] = {}
    taken = {PurePosixPath(name).stem for name in existing} | set(finder.loaded)
    taken |= {dag.file.path.stem for dag in finder.loaded.values()}
    for dag in dags.values():
        if dag.file not in modules:
            name = unused(f"{identifier(dag.file.path.stem)}_tasks", taken)
            taken.add(name)
            modules[dag.file] = TasksModule(DagSyntax(dag.file), name)
        module = modules[dag.file]
        drafted = draft.dags[dag.id] = DraftedDag(dag, module, finder.paths_in(dag), major, Report())
        # What an earlier DAG of the file brought into the module is no fault of this one. That DAG is left out, and
        # the next draft shows whether this one needs the same.
        earlier = _sys_path_modules_of(module)
        try:
            draft.files[file_name(dag.id)] = _spec_of(drafted, dags, finder, draft)
            refuse_sys_path_modules(dag, drafted.modules | (_sys_path_modules_of(module) - earlier))
        except Mistake as mistake:
            draft.failed[dag.id] = mistake
    for file, module in modules.items():
        if text := module.text():
            draft.files[f"{module.name}.py"] = text
        in_file = [dag for dag in dags.values() if dag.file is file]
        left_behind = Report()
        _report_left_behind(module, reads_in([dag.facts for dag in in_file]), left_behind)
        _report_moved_file(module, draft.advice)
        for dag in in_file:
            draft.dags[dag.id].report.extend(left_behind.diagnostics())
    _report_helpers(draft)
    return draft


def _sys_path_modules_of(module: TasksModule) -> set[str]:
    """Returns what the module imports that is found only because the DAG file changes `sys.path`."""
    candidates = module.syntax.file.sys_path_modules
    # The build reports a syntax error.
    with suppress(Mistake):
        if candidates:
            return candidates.keys() & imported_modules(parse_module(Source("", module.text())))
    return set()


def _spec_of(drafted: DraftedDag, dags: Mapping[str, LoadedDag], finder: WaitFinder, draft: DraftSpecs) -> str:
    dag = drafted.dag
    if not dag.tasks:
        raise Mistake(dag.span, "import-failed", f"{quoted(dag.id)} has no task, and a spec needs one")
    refuse_outside_structure(drafted)
    drafted.waits, drafted.unknown_upstreams = finder.waits_of(dag, dags, draft.advice)
    steps = drafted.steps = convert_graph(drafted, partial(_save_template, drafted, draft), sensors=drafted.waits)
    for sensor_id, waits in drafted.waits.items():
        sensor = steps[drafted.paths[sensor_id]]
        tuning = {key: value for key, value in sensor.body.items() if key not in {"trigger_rule", "produces"}}
        replace_sensor(sensor, [wait | tuning for wait in waits], steps)
    drafted.keys = convert_workflow(drafted, finder.evaluator.plain_schedule(dag), steps)
    text = spec_text(dag.id, drafted.keys, steps)
    if has_local_path(text, dag.file):
        raise local_path_mistake(f"the spec of {quoted(dag.id)}", dag.span)
    report_new_reds(dag.graph(), lambda task_id: dag.tasks[task_id].span, drafted.report)
    if _OTHER_TEMPLATES.search(text):
        _report_includes(f"a text of {quoted(dag.id)}", drafted)
    return text


def _save_template(drafted: DraftedDag, draft: DraftSpecs, name: str, text: str) -> str:
    """Adds a template file to the draft, under its own name if that is free, and returns the name."""
    path, text = PurePosixPath(*(part for part in PurePosixPath(name).parts if part not in {"/", ".."})), literal(text)
    # Any YAML in the specs folder would be read as a spec.
    suffix = f"{path.suffix}.txt" if path.suffix in {".yaml", ".yml"} else path.suffix
    files = {name: data.decode(errors="replace") for name, data in draft.existing.items() if name.endswith(suffix)}
    others = {name.removesuffix(suffix) for name, content in (files | draft.files).items() if content != text}
    own = unused(str(path.with_suffix("")), others) + suffix
    if own not in draft.existing:
        draft.files[own] = text
    if _OTHER_TEMPLATES.search(text):
        _report_includes(quoted(name), drafted)
    return own


def _report_includes(template: str, drafted: DraftedDag) -> None:
    message = f"{template} includes other templates, which the output folder does not have"
    advice = "give their folder as 'template_searchpath' under 'with'"
    drafted.report.add(drafted.dag.span, "not-carried-over", message, advice)


def _report_helpers(draft: DraftSpecs) -> None:
    if users := [drafted for drafted in draft.dags.values() if drafted.helpers]:
        helpers = sorted({helper for drafted in users for helper in drafted.helpers})
        message = f"the specs use {listing(map(quoted, helpers))} of the DAGs folder"
        advice = "leave it there and give 'dagspec run' that folder on PYTHONPATH, or move it beside the specs"
        draft.advice.add(users[0].dag.span, "not-carried-over", message, advice)


def _report_left_behind(module: TasksModule, traced: list[Read], report: Report) -> None:
    """Reports what the DAG file does at each parse and a spec does not: clock readings, side effects and reads.

    `traced` are the reads whose effect on the DAGs is known, and was reported with the values that they reach.
    """
    syntax, file, module_text = module.syntax, module.syntax.file, module.text()
    for call in syntax.calls_of_the_clock():
        message = "a reading of the clock moved with every parse; where a spec has its value, that is now fixed"
        report.add(file.span(call.lineno), "not-carried-over", message)
    for statement in filter(module.lacks, syntax.side_effects()):
        code = ast.unparse(statement)
        # Airflow has set logging up before it parses a file, so this call did nothing.
        if code.startswith("logging.basicConfig(") and "force=" not in code:
            continue
        name = "this block" if hasattr(statement, "body") else quoted(code.partition("(")[0].partition(" ")[0])
        message = f"{name} ran whenever the DAG file was parsed, and now does not"
        report.add(file.span(statement.lineno), "not-carried-over", message, "a task that relies on it will differ")
    advice = "import with the value that production has; to vary the specs, use ${{ vars.NAME }} and --env"
    for read in file.deciding_reads:
        message = f"with another value of {read}, this file makes other DAGs or tasks, and the specs have those of here"
        report.add(file.span(read.line), "not-carried-over", message, advice)
    unexplained: dict[int, list[Read]] = {}
    for read in file.reads:
        if read not in {*file.deciding_reads, *traced} and read.name not in module_text:
            unexplained.setdefault(read.line, []).append(read)
    for line, reads in unexplained.items():
        message = f"no spec reads {in_words(reads)}; whatever that chooses in this file is now fixed as it is here"
        report.add(file.span(line), "not-carried-over", message, advice)


def _report_moved_file(module: TasksModule, report: Report) -> None:
    if WHERE_THE_FILE_LAY in module.text():
        source = module.syntax.file.source
        message = "code that uses __file__ has moved, and takes that to be the DAG file's old place in the dags_folder"
        advice = "keep the files that it leads to where they are, or change DAG_FILE in the module that has it now"
        report.add(source.span_at(source.text.index("__file__"), len("__file__")), "not-carried-over", message, advice)
