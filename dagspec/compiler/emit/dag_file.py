"""One DAG as the text of its file."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import groupby

from dagspec.compiler.emit.literals import Printer, escaped
from dagspec.compiler.emit.names import WIDTH, Names
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import USER_CODE, Call, Code, Symbol, Value, airflow
from dagspec.model.graph import Dag, Task
from dagspec.support.layouts import layout
from dagspec.targets.versions import Target

_BODY = "    "
_TASK_GROUP = airflow("TaskGroup")


class DagFile:
    """`statements` pairs each piece of the body with the id of the task or group that it makes."""

    def __init__(self, dag: Dag, target: Target) -> None:
        self._dag = dag
        self._names = Names(target)
        self._printer = printer = Printer(self._names, target)
        self._groups: dict[str, Code] = {}
        opening = printer.statement("with ", Call(dag.constructor, (), dag.arguments), "", " as dag:", spread=True)
        self.statements = [(group_id, self._group(group_id)) for group_id in dag.groups]
        self.statements += [(task.id, self._task(task)) for task in dag.tasks.values()]
        edges = list(self._edges())
        constants = [printer.statement(f"{name} = ", constant.value, "") for constant, name in printer.constants]
        self.uses_runtime = self._names.uses_runtime
        if self.uses_runtime:
            self._names.of(Symbol("", "sys"))
            self._names.of(Symbol("pathlib", "Path"))
        standard, packages, support = self._names.import_lines()
        self.text: str = layout("dag.py.jinja").render(
            file_name=f"{dag.id}.py",
            spec_file=escaped(dag.spec_file).rstrip(),
            standard_imports=standard,
            package_imports=packages,
            support_imports=support,
            user_code=USER_CODE if dag.uses_user_code else None,
            constants=constants,
            opening=opening,
            paragraphs=[*_paragraphs([text for _, text in self.statements]), *(["\n".join(edges)] if edges else [])],
        )

    def _placed(self, group_id: str, argument: str) -> dict[str, Value]:
        return {argument: self._groups[group_id]} if group_id else {}

    def _group(self, group_id: str) -> str:
        outer, _, name = group_id.rpartition(".")
        arguments = {"group_id": name, **self._placed(outer, "parent_group"), **self._dag.groups[group_id].arguments}
        self._groups[group_id] = variable = Code(self._names.variable(f"{group_id}_group"))
        return self._printer.statement(f"{variable.text} = ", Call(_TASK_GROUP, (), arguments), _BODY)

    def _task(self, task: Task) -> str:
        printer = self._printer
        arguments: dict[str, Value] = {"task_id": task.id[len(task.group) + 1 :] if task.group else task.id}
        if task.group:
            arguments |= self._placed(task.group, "task_group")
        arguments.update(task.arguments)
        if task.written_trigger_rule not in (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS):
            arguments["trigger_rule"] = task.written_trigger_rule.value
        variable = printer.variables[task.id] = self._names.variable(task.id)
        if task.expand is None:
            text = printer.statement(f"{variable} = ", Call(task.operator, (), arguments), _BODY)
        else:
            partial = Call(Code(f"{printer.name_of(task.operator)}.partial"), (), arguments)
            text = printer.statement(f"{variable} = ", partial, _BODY, spread=True).removesuffix(f"{_BODY})")
            text += printer.statement("", Call(Code(").expand"), (), task.expand), _BODY)
        if task.comment:
            lines = textwrap.wrap(
                escaped(task.comment), WIDTH - len(_BODY) - 2, break_long_words=False, break_on_hyphens=False
            )
            return "".join(f"{_BODY}# {line}\n" for line in lines) + text
        return text

    def _edges(self) -> Iterator[str]:
        variables, chain, last = self._printer.variables, "", None
        for task in self._dag.tasks.values():
            name = variables[task.id]
            upstream = [variables[one] for one in task.upstream if one not in task.setups]
            if upstream == [last] and len(chain) + len(name) + 4 <= WIDTH:
                chain, last = f"{chain} >> {name}", name
                continue
            if upstream and chain:
                yield chain
            if upstream:
                lines = [f"{_BODY}{one} >> {name}" for one in upstream]
                together = f"{_BODY}[{', '.join(upstream)}] >> {name}"
                *others, chain = [together] if len(upstream) > 1 and len(together) <= WIDTH else lines
                last = name
                yield from others
        if chain:
            yield chain
        for task in self._dag.tasks.values():
            if task.setups:
                setups = [Code(variables[one]) for one in task.setups]
                yield self._printer.statement(
                    "", Call(Code(f"{variables[task.id]}.as_teardown"), (), {"setups": setups}), _BODY
                )


def _paragraphs(statements: list[str]) -> Iterator[str]:
    """Statements of one line stand together, and each longer one by itself."""
    for is_long, some in groupby(statements, lambda text: "\n" in text):
        yield ("\n\n" if is_long else "\n").join(some)
