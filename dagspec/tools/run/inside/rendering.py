"""Renders the templated fields of each task in a run, for `--render`, and runs none of the tasks.

A task has exactly its real context only when it is started as a worker starts it. So each task is started, but
with its `execute` replaced by a function that records its rendered fields.
"""

from __future__ import annotations

from typing import Any

from airflow.utils.session import create_session

from .setting_up import Tell, load_dags, masked, own_log, start_run, with_members
from .stepping import key_of

_HOOKS = ("pre_execute", "post_execute")
_CALLBACKS = tuple(f"on_{event}_callback" for event in ("execute", "success", "failure", "retry", "skipped"))


def serve(request: dict[str, Any], tell: Tell) -> None:
    (wanted,) = request["runs"]
    dags = load_dags(tell)
    run = dags and start_run(dags, wanted, tell)
    if not (dags and run):
        return
    key, dag = (wanted["dag"], run.run_id), dags.parsed[wanted["dag"]]
    tell(
        "run-began", dag=key[0], run_id=key[1], number=0, logical_date=run.logical_date and run.logical_date.isoformat()
    )
    only = with_members(wanted["only"], dag)
    recorded: list[dict[str, Any]] = []
    for task in dag.tasks:
        _disarm(task, recorded)
    with create_session() as session:
        run = dags.run_of(*key, session)
        instances = [instance for instance in run.get_task_instances(session=session) if instance.task_id in only]
        instances.sort(key=lambda instance: (only.index(instance.task_id), instance.map_index))
        places = {key_of(instance): (instance.task_id, instance.map_index) for instance in instances}
        dags.schedule(run, instances, session)
    for name, (task_id, map_index) in places.items():
        task = dag.get_task(task_id)
        if (hasattr(task, "partial_kwargs") or task.get_closest_mapped_task_group()) and map_index < 0:
            tell("task-rendered", task=name, fields=None)
            continue
        with own_log() as log:
            dags.execute(*key, task_id, map_index)
        if recorded or not task.template_fields:
            tell("task-rendered", task=name, fields=masked(recorded.pop()) if recorded else {})
        else:
            tell("task-ended", dag=key[0], run_id=key[1], task=name, state="failed", log=log)


def _disarm(task: Any, recorded: list[dict[str, Any]]) -> None:
    """Makes a task note its fields in `recorded`, and do nothing else."""

    def look(self: Any, *_: Any, **__: Any) -> None:
        recorded.append({field: _plain(getattr(self, field, None)) for field in self.template_fields})

    is_mapped = hasattr(task, "partial_kwargs")
    kind = task.operator_class if is_mapped else type(task)
    kind.execute = look
    for hook in _HOOKS:
        setattr(kind, hook, lambda *_, **__: None)
    settings = task.partial_kwargs if is_mapped else vars(task)
    for name in (*_CALLBACKS, *_HOOKS, *(f"_{hook}_hook" for hook in _HOOKS), "email"):
        if settings.get(name):
            settings[name] = [] if isinstance(settings[name], list) else None
    for field in task.template_fields:
        if field in settings:
            settings[field] = _with_stand_ins(settings[field])


def _with_stand_ins(value: Any) -> Any:
    """Returns a value with words in place of each output, since no task has given one."""
    if isinstance(value, dict):
        return {key: _with_stand_ins(inner) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return [_with_stand_ins(inner) for inner in value]
    kinds = {kind.__name__ for kind in type(value).__mro__}
    if "OutputOf" in kinds:
        return f"<{value.key or 'output'} of {value.task_id}>"
    return f"<output of {value.operator.task_id}>" if "PlainXComArg" in kinds else value


def _plain(value: Any) -> Any:
    """Returns a value as JSON can hold it."""
    if isinstance(value, dict):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(inner) for inner in value]
    return value if value is None or isinstance(value, (str, int, float)) else str(value)
