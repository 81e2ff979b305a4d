"""Converts one dag-factory task: to `bash`, `python` or `sql` where they mean the same, and otherwise to `operator`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from dagspec.diagnostics import Mistake
from dagspec.language.source.node import Node
from dagspec.tools.importers.dag_factory.schedules import asset_list
from dagspec.tools.importers.dag_factory.shell import keep_variables
from dagspec.tools.importers.dag_factory.values import Keys, take_settings, take_the_rest, text_of
from dagspec.tools.importers.specs.arguments import BASE_OPERATOR_ARGUMENTS, bash_action, sql_action
from dagspec.tools.importers.specs.dump import Data, is_special
from dagspec.tools.importers.specs.steps import Link

# From a task's name in dag-factory to a link to it, if there is such a task.
LinkTo = Callable[[str], Link | None]

_TASKFLOW_OUTPUT = re.compile(r"\+([\w.-]+)(?:\[['\"](.*)['\"]\])?")
_OPERATOR_OUTPUT = re.compile(r"([\w.-]+)\.output|XcomArg\(([\w.-]+)\)")
_MODELS = "kubernetes.client.models"
# For each argument of a pod operator, the class of its items, or of the argument itself.
_POD_LISTS = {
    "volumes": f"{_MODELS}.V1Volume",
    "volume_mounts": f"{_MODELS}.V1VolumeMount",
    "ports": f"{_MODELS}.V1ContainerPort",
    "env_vars": f"{_MODELS}.V1EnvVar",
    "pod_runtime_info_envs": f"{_MODELS}.V1EnvVar",
    "env_from": f"{_MODELS}.V1EnvFromSource",
    "image_pull_secrets": f"{_MODELS}.V1LocalObjectReference",
    "tolerations": f"{_MODELS}.V1Toleration",
    "init_containers": f"{_MODELS}.V1Container",
    "host_aliases": f"{_MODELS}.V1HostAlias",
    "secrets": "airflow.providers.cncf.kubernetes.secret.Secret",
}
_POD_MAPPINGS = {
    "affinity": f"{_MODELS}.V1Affinity",
    "security_context": f"{_MODELS}.V1PodSecurityContext",
    "container_security_context": f"{_MODELS}.V1SecurityContext",
    "container_resources": f"{_MODELS}.V1ResourceRequirements",
    "dns_config": f"{_MODELS}.V1PodDNSConfig",
    "full_pod_spec": f"{_MODELS}.V1Pod",
}


def convert_task(node: Node, keys: Keys, link_to: LinkTo, default_args: Node | None) -> Data:
    """Takes all the task's keys that are left, and returns the step that they become."""
    operator, decorator = keys.take("operator"), keys.take("decorator")
    if not (runner := operator or decorator):
        raise Mistake(node.span, "import-failed", "this task has neither 'operator' nor 'decorator'")
    settings = take_settings(keys)
    if outlets := keys.take("outlets"):
        settings["produces"] = asset_list(outlets, keys)
    inlets, expand = keys.take("inlets"), keys.take("expand")
    keys.left |= Keys(keys.take("partial"), keys.report).left
    command = keys.left.get("bash_command")
    arguments = take_the_rest(keys)
    if command and isinstance(command.value, str):
        keep_variables(command, arguments, default_args, keys.report)
    if inlets:
        arguments["inlets"] = [
            {"$object": "airflow.datasets.Dataset", "args": [asset]} if isinstance(asset, str) else asset
            for asset in asset_list(inlets, keys)
        ]
    mapped = {name: _output(value, link_to) for name, value in take_the_rest(Keys(expand, keys.report)).items()}
    step = _operator(runner, arguments, mapped, keys) if operator else _taskflow(runner, arguments, link_to)
    if mapped:
        step["expand"] = mapped
    return step | settings | ({"with": arguments} if arguments else {})


def _output(value: Any, link_to: LinkTo, taskflow_only: bool = False) -> Any:
    """Returns an `$output` if the value names another task's output, and otherwise the value itself.

    dag-factory writes one as `+task`, or as `task.output` or `XcomArg(task)`. `taskflow_only` knows only the first.
    """
    if not isinstance(value, str):
        return value
    if (match := _TASKFLOW_OUTPUT.fullmatch(value)) and (name := link_to(match[1])):
        return {"$output": name, "key": match[2]} if match[2] else {"$output": name}
    if not taskflow_only and (match := _OPERATOR_OUTPUT.fullmatch(value)) and (name := link_to(match[1] or match[2])):
        return {"$output": name}
    return value


def _names_a_function(arguments: Data) -> bool:
    function = arguments.get("python_callable")
    return isinstance(function, dict) and "$ref" in function


def _taskflow(decorator: Node, arguments: Data, link_to: LinkTo) -> Data:
    """Takes the function and its arguments out of a `@task`'s `arguments`, and returns them as a `python` task."""
    is_plain_task = decorator.text.startswith("airflow.") and decorator.text.endswith(".task")
    if not is_plain_task or not _names_a_function(arguments):
        advice = "only Airflow's plain @task with a function converts; write this one with 'operator' by hand"
        raise Mistake(decorator.span, "import-failed", "this decorator has no equal in a spec", advice)
    function = arguments.pop("python_callable")["$ref"]
    own = [name for name in arguments if name not in BASE_OPERATOR_ARGUMENTS]
    args = {name: _output(arguments.pop(name), link_to, taskflow_only=True) for name in own}
    return _python(function, args)


def _python(function: str, args: Any) -> Data:
    return {"python": function, "args": args} if args else {"python": function}


def _operator(operator: Node, arguments: Data, mapped: Data, keys: Keys) -> Data:
    """Returns the `bash`, `python`, `sql` or `operator` keys of a task. It takes what they cover out of `arguments`."""
    name = text_of(operator)
    kind = name.rpartition(".")[2] if name.startswith("airflow.") else ""
    if kind in {"EmptyOperator", "DummyOperator"} and not mapped:
        return {}
    if kind == "PythonOperator" and _names_a_function(arguments) and list(mapped) == ["op_kwargs"]:
        return _python(arguments.pop("python_callable")["$ref"], None) | {"expand_kwargs": mapped.pop("op_kwargs")}
    if kind == "PythonOperator" and _names_a_function(arguments) and not mapped:
        return _python(arguments.pop("python_callable")["$ref"], arguments.pop("op_kwargs", None))
    if name.endswith("PodOperator"):
        _make_pod_objects(arguments)
    if kind in {"HttpOperator", "SimpleHttpOperator"}:
        _encode_json_body(arguments)
    text = arguments.get("bash_command" if kind == "BashOperator" else "sql")
    texts = text if isinstance(text, list) and kind != "BashOperator" else [text]
    are_texts = bool(texts) and all(isinstance(text, str) for text in texts)
    if file := next((text for text in texts if str(text).endswith((".sh", ".bash", ".sql"))), None):
        message = f"{file!r} names a template file, which is not copied to the output"
        keys.report.add(operator.span, "not-carried-over", message, "put it beside the spec, and write {$file: PATH}")
    elif kind == "BashOperator" and are_texts:
        return bash_action(arguments)
    elif kind == "SQLExecuteQueryOperator" and are_texts and "conn_id" in arguments:
        return sql_action(arguments)
    return {"operator": name}


def _encode_json_body(arguments: Data) -> None:
    """Turns the `data` of an HTTP task into JSON text, if its headers say that it is JSON."""
    headers = arguments.get("headers")
    is_json = isinstance(headers, dict) and "application/json" in str(headers.get("Content-Type")).lower()
    if is_json and isinstance(arguments.get("data"), (dict, list)):
        arguments["data"] = json.dumps(arguments["data"])


def _make_pod_objects(arguments: Data) -> None:
    """Turns a pod operator's mappings into Kubernetes objects, as dag-factory 0.x did."""
    for name, value in arguments.items():
        if name in _POD_LISTS and isinstance(value, list):
            arguments[name] = [_pod_object(_POD_LISTS[name], item) for item in value]
        elif name in _POD_MAPPINGS:
            arguments[name] = _pod_object(_POD_MAPPINGS[name], value)


def _pod_object(kind: str, value: Any) -> Any:
    if not isinstance(value, dict) or is_special(value):
        return value
    fields = dict(value)
    # A volume has its source under `configs`, with Kubernetes' camelCase names.
    if isinstance(fields.get("configs"), dict):
        fields |= fields.pop("configs")
    arguments = {re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower(): inner for key, inner in fields.items()}
    return {"$object": kind, "with": arguments}
