"""Converts a `@task.bash`. Its operator class is private to Airflow, so a spec cannot name it."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dagspec.client.dag_folder.model import Json, plain
from dagspec.tools.importers.airflow.tasks_module import TasksModule

DECORATED_BASH = "_BashDecoratedOperator"
FROM_FUNCTION = "BashFromFunction"
# The decorator's arguments for calling the function.
OF_THE_CALL = ("python_callable", "op_args", "op_kwargs", "multiple_outputs")

_SCRIPTS = (".sh", ".bash")
_BASH_MODULES = {2: "airflow.operators.bash", 3: "airflow.providers.standard.operators.bash"}
_CLASS = '''class BashFromFunction(BashOperator):
    """Runs the command that a function returns, as @task.bash does."""

    template_fields = ("op_args", "op_kwargs", *BashOperator.template_fields)

    def __init__(self, *, python_callable, op_args=(), op_kwargs=None, **kwargs):
        super().__init__(bash_command="", **kwargs)
        self.python_callable, self.op_args, self.op_kwargs = python_callable, op_args, op_kwargs or {}

    def execute(self, context):
        parameters = list(inspect.signature(self.python_callable).parameters.values())
        names = [parameter.name for parameter in parameters]
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        wanted = [name for name in context if (takes_all or name in names) and name not in names[: len(self.op_args)]]
        command = self.python_callable(*self.op_args, **{name: context[name] for name in wanted} | self.op_kwargs)
        if not (isinstance(command, str) and command.strip()):
            raise TypeError(f"{self.python_callable.__name__} returned no command")
        self.bash_command = self.render_template(command, context)
        return super().execute(context)'''
_MAPPED_CLASS = '''class {name}(BashFromFunction):
    """Lets Airflow expand over arguments of the function."""

    def __init__(self, *, {names}, op_kwargs=None, **kwargs):
        super().__init__(op_kwargs=dict(op_kwargs or {{}}, {passed}), **kwargs)'''


def _function_of(given: Json, module: TasksModule) -> ast.FunctionDef | None:
    function = given.get("python_callable")
    if not isinstance(function, dict) or "$local" not in function:
        return None
    candidates = module.syntax.definitions(plain(function["$local"]), plain(function["line"]))
    return candidates[0] if len(candidates) == 1 and isinstance(candidates[0], ast.FunctionDef) else None


def fixed_command(given: Json, module: TasksModule) -> str | None:
    """Returns the command of a function that is given nothing and only returns one text."""
    function = _function_of(given, module)
    if not function or given.get("op_args") or given.get("op_kwargs") or plain(given["python_callable"]["is_wrapped"]):
        return None
    match function.body[1 if ast.get_docstring(function) else 0 :]:
        case [ast.Return(ast.Constant(str(command)))] if not command.endswith(_SCRIPTS):
            return command
        case _:
            return None


def returns_a_script(given: Json, module: TasksModule) -> bool:
    """Tells whether the function may return the name of a script, which Airflow looks for beside the DAG file."""
    function = _function_of(given, module)
    texts = (node.value for node in ast.walk(function) if isinstance(node, ast.Constant)) if function else ()
    return any(isinstance(text, str) and text.endswith(_SCRIPTS) for text in texts)


def operator_for_functions(mapped: Sequence[str], module: TasksModule, major: int) -> str:
    """Writes a class that does what the decorator does into the module, and returns its dotted name."""
    imports = ["import inspect", f"from {_BASH_MODULES[major]} import BashOperator"]
    plain_name = module.add_class(FROM_FUNCTION, _CLASS, imports)
    if not mapped:
        return plain_name
    name, passed = f"{FROM_FUNCTION}_over_{'_'.join(mapped)}", ", ".join(f"{name}={name}" for name in mapped)
    return module.add_class(name, _MAPPED_CLASS.format(name=name, names=", ".join(mapped), passed=passed), [])
