"""Gathers the project's Python for the output: the modules that workflows name, and those that they import."""

from __future__ import annotations

import sys
from collections.abc import Container, Mapping

from dagspec.compiler.resolve.python_syntax import imported_modules, trigger_classes
from dagspec.compiler.resolve.settings import SharedFiles
from dagspec.diagnostics import Mistake, Note, Report, Span, quoted
from dagspec.language.source.folder import Folder, is_yaml
from dagspec.language.values import RUNTIME


def gather_code(
    named: Mapping[str, Span], shared: SharedFiles, dag_ids: Container[str], report: Report
) -> dict[str, str]:
    """Returns the name of each file to copy, by its path in the output. `named` has a place that names each module."""
    gathering = _Gathering(shared, report)
    for module, named_at in named.items():
        gathering.add(module, named_at)
    for name, (_, named_at) in gathering.modules.items():
        if name in dag_ids:
            message = f"the module {quoted(name)} has the name of a DAG, whose file could be imported in its place"
            report.add(named_at, "invalid-python", message, "rename the module")
    return gathering.files


def content_of(name: str, folder: Folder) -> bytes:
    """Returns a file as it goes into the output. Python loses its byte order mark, and gets plain line ends."""
    return folder.read(name).text.encode() if name.endswith(".py") else folder.read_bytes(name)


class _Gathering:
    """Collects modules, and follows their imports."""

    def __init__(self, shared: SharedFiles, report: Report) -> None:
        self._folder, self._python, self._report = shared.folder, shared.python, report
        # By its name, each top-level module's path and a place that names it.
        self.modules: dict[str, tuple[str, Span]] = {}
        self.files: dict[str, str] = {}

    def add(self, module: str, named_at: Span) -> None:
        """Adds a module or a package, once, with all of the project's that it imports."""
        name = module.rpartition("/")[2]
        if name in self.modules:
            first, first_at = self.modules[name]
            if first != module:
                message = f"{quoted(module)} and {quoted(first)} would both be the module {quoted(name)}"
                notes = (Note(first_at, "the other is used here"),)
                self._report.add(named_at, "invalid-python", message, "rename one", notes)
            return
        self.modules[name] = (module, named_at)
        for file in self._folder.files:
            if file == f"{module}.py" or (file.startswith(f"{module}/") and not is_yaml(file)):
                try:
                    self._add_file(file, module.removesuffix(name), named_at)
                except Mistake as mistake:
                    self._report.record(mistake)

    def _add_file(self, file: str, base: str, named_at: Span) -> None:
        # Reading it now reports a file that cannot be read, and records it as an input of the build.
        content_of(file, self._folder)
        self.files[file.removeprefix(base)] = file
        if not file.endswith(".py"):
            return
        tree = self._python.tree_of(file)
        for trigger in trigger_classes(tree):
            message = (
                f"Airflow's triggerer imports nothing from the DAGs folder, so it will not find {quoted(trigger.name)}"
            )
            advice = "install the module with Airflow, or put it into the plugins folder, and take it out of the specs"
            span = Span(self._folder.read(file), trigger.lineno, trigger.col_offset + 1, len(f"class {trigger.name}"))
            self._report.add(span, "own-trigger", message, advice, (Note(named_at, "its module is used here"),))
        for name in (name for name in imported_modules(tree) if name not in sys.stdlib_module_names):
            if name == RUNTIME:
                message = f"{quoted(file)} imports {RUNTIME}, which is for generated files only and has another name"
                self._report.add(named_at, "invalid-python", message, "import from Airflow itself")
            elif module := self._python.find_module(name, dict.fromkeys([base, ""]), named_at):
                self.add(module, named_at)
