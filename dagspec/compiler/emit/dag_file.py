"""Writes one DAG as the text of its file."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import groupby

from dagspec.compiler.emit.blocks import Block, as_blocks
from dagspec.compiler.emit.edges import edge_lines
from dagspec.compiler.emit.literals import Printer, escaped
from dagspec.compiler.emit.names import INDENT, WIDTH, Names
from dagspec.language.spec.expansion import KWARGS
from dagspec.language.spec.trigger_rules import TriggerRule
from dagspec.language.values import Arguments, Call, Code, Output, Symbol, airflow, runtime
from dagspec.model.graph import Dag, Task, Tasks
from dagspec.model.group_names import GroupNames
from dagspec.model.ids import RUN_END, Role
from dagspec.support.layouts import layout
from dagspec.targets.versions import Target

_TASK_GROUP = airflow("TaskGroup")
_RULES_THAT_NEED_NO_ARGUMENT = (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS)
_GUARD = runtime("guards", "skip_if_upstream_skipped")
_WHY_GUARDS = (
    "These tasks act as under all_success, but a skip cannot hide a later failure: "
    "each waits for all its upstream tasks, and then skips itself if one was skipped."
)
_WHY_WATCHED = "An operator that is in no catalog may be one that skips the tasks below it."
_WHY_MARKERS = "Each marker leads to a sensor that waits for this run."
_MARKERS_ARE_FOLLOWED = f"{_WHY_MARKERS} A clear with Downstream and Recursive follows them."
_MARKERS_ARE_IDLE = (
    f"{_WHY_MARKERS} Airflow 3 does not follow them on a clear, so use `dagspec clear`. "
    "`markers: false` in dagspec.yaml leaves them out."
)


class DagFile:
    """Writes the Python file of one DAG into `text`.

    `statements` pairs each task's or group's id with the code that makes it.
    """

    def __init__(self, dag: Dag, target: Target) -> None:
        self._dag = dag
        self._names = Names(target)
        self._group_names = GroupNames(dag, target)
        self._foreign_groups = [task.id for task in dag.tasks.values() if task.is_foreign_group]
        self._printer = printer = Printer(self._names, target)
        self.statements: list[tuple[str, str]] = []
        opening = printer.statement("with ", Call(dag.constructor, (), dag.arguments), "", " as dag:", spread=True)
        body = self._body(_MARKERS_ARE_FOLLOWED if target.follows_markers else _MARKERS_ARE_IDLE)
        constants = [printer.statement(f"{name} = ", constant.value, "") for constant, name in printer.constants]
        self.runtime_modules = self._names.runtime_modules
        if self.runtime_modules or dag.uses_project_code:
            self._names.of(Symbol("", "sys"))
            self._names.of(Symbol("pathlib", "Path"))
        standard, packages, support = self._names.import_lines()
        self.text: str = layout("dag.py.jinja").render(
            file_name=f"{dag.id}.py",
            target=target,
            spec_file=escaped(dag.spec_file).rstrip(),
            standard_imports=standard,
            package_imports=packages,
            runtime_imports=support,
            uses_project_code=dag.uses_project_code,
            constants=constants,
            opening=opening,
            body=body,
        )

    def _body(self, marker_comment: str) -> str:
        """Writes the tasks, then the edges, and last the markers, which a reviewer can pass over."""
        dag = self._dag
        # Nothing refers to a marker that is a leaf below one task, so it needs no variable.
        unnamed = {
            task.id: task
            for task in dag.tasks.values()
            if task.role is Role.MARKER and len(task.upstream) == 1 and not dag.downstream[task.id]
        }
        named = {task.id: task for task in dag.tasks.values() if task.id not in unnamed}
        self._printer.variables = self._names.variables({task.id: task.labels or [task.id] for task in named.values()})
        blocks = as_blocks(named, dag.groups)
        parts = [
            self._block(blocks, INDENT) if blocks else self._without_blocks(named),
            "\n".join(
                [
                    *edge_lines(map(self._without_foreign_parents, named.values()), self._printer.variables),
                    *self._after_foreign_groups(),
                    *self._teardowns(),
                ]
            ),
            self._guards(),
            self._watch_on_skips(),
        ]
        if unnamed:
            markers = [self._unnamed_marker(marker) for marker in unnamed.values()]
            parts.append(_comment(marker_comment, INDENT) + "\n\n".join(markers))
        return "\n\n".join(filter(None, parts))

    def _block(self, block: Block, indent: str) -> str:
        """Writes the members of a block, with each inner group as a `with TaskGroup(...)` statement."""
        statements = []
        for member in block.members:
            if isinstance(member, Block):
                opening = self._printer.statement("with ", self._group(member.group_id, {}, is_block=True), indent, ":")
                self.statements.append((member.group_id, opening))
                statements.append(f"{opening}\n{self._block(member, indent + INDENT)}")
            else:
                statements.append(self._task(member, {}, indent))
        return _in_paragraphs(statements)

    def _without_blocks(self, tasks: Tasks) -> str:
        """Writes the groups as variables, and has each task name its group."""
        variables = self._names.variables({group_id: [f"{group_id} group"] for group_id in self._dag.groups})

        def placement(argument: str, group_id: str) -> Arguments:
            return {argument: Code(variables[group_id])} if group_id else {}

        statements: list[str] = []
        unwritten = set(variables)

        def write_group(group_id: str) -> None:
            if group_id in unwritten:
                unwritten.remove(group_id)
                parent = self._dag.groups[group_id].parent
                write_group(parent)
                call = self._group(group_id, placement("parent_group", parent), is_block=False)
                statements.append(self._printer.statement(f"{variables[group_id]} = ", call, INDENT))
                self.statements.append((group_id, statements[-1]))

        # An expanded group has to follow the tasks that give its lists.
        for group_id in () if self._dag.item_tasks else variables:
            write_group(group_id)
        for task in tasks.values():
            write_group(task.group)
            argument = "parent_group" if task.is_foreign_group else "task_group"
            statements.append(self._task(task, placement(argument, task.group), INDENT))
        return _in_paragraphs(statements)

    def _group(self, group_id: str, placement: Arguments, is_block: bool) -> Call:
        """Makes the `TaskGroup(...)` call. `placement` names the group around it where no `with` block does."""
        naming = self._group_names.arguments_of(group_id)
        arguments = {**naming, **placement, **self._dag.groups[group_id].arguments}
        if item := self._dag.item_tasks.get(group_id):
            return Call(
                runtime("items", "expanded_group" if is_block else "make_expanded_group"),
                (Code("dag"),),
                arguments | _expansion(item),
            )
        return Call(_TASK_GROUP, (), arguments)

    def _task(self, task: Task, placement: Arguments, indent: str) -> str:
        """Writes the statement that makes a task and assigns it to its variable, below the task's comment."""
        printer = self._printer
        name = self._group_names.name_of(task.id, task.group)
        arguments = {"group_id" if task.is_foreign_group else "task_id": name, **placement, **task.arguments}
        if task.written_trigger_rule not in _RULES_THAT_NEED_NO_ARGUMENT:
            arguments["trigger_rule"] = task.written_trigger_rule.value
        assignment = f"{printer.variables[task.id]} = "
        if task.is_foreign_group:
            made_by = (Code("dag"), Code(printer.name_of(task.operator)))
            text = printer.statement(
                assignment, Call(runtime("foreign_groups", "make_group"), made_by, arguments), indent
            )
        elif task.expand is None or task.role is Role.ITEM:
            text = printer.statement(assignment, Call(task.operator, (), arguments), indent)
        else:
            partial = Call(Code(f"{printer.name_of(task.operator)}.partial"), (), arguments)
            text = printer.statement(assignment, partial, indent, spread=True).removesuffix(f"{indent})")
            expansion = Call(Code(").expand"), (), task.expand)
            if task.expands_kwargs:
                expansion = Call(Code(").expand_kwargs"), tuple(task.expand.values()))
            text += printer.statement("", expansion, indent)
            if task.expands_kwargs and isinstance(task.expand.get(KWARGS), Output):
                call = Call(runtime("values", "keep_returned_kwargs"), (Code(printer.variables[task.id]),))
                text += "\n" + printer.statement("", call, indent)
        self.statements.append((task.id, text))
        return _comment(task.comment, indent) + text

    def _unnamed_marker(self, marker: Task) -> str:
        """Writes a marker and its one edge as a single statement, without a variable."""
        edge = f"{self._printer.variables[marker.upstream[0]]} >> "
        call = Call(marker.operator, (), {"task_id": marker.id, **marker.arguments})
        text = self._printer.statement(edge, call, INDENT, spread=True)
        self.statements.append((marker.id, text))
        return text

    def _without_foreign_parents(self, task: Task) -> Task:
        if not self._foreign_groups:
            return task
        return task._replace(upstream=tuple(parent for parent in task.upstream if parent not in self._foreign_groups))

    def _after_foreign_groups(self) -> Iterator[str]:
        """Yields what ties all the tasks of each foreign group in. `>>` reaches only its first and last tasks."""
        variables = self._printer.variables
        for group_id in self._foreign_groups:
            (begin,) = self._dag.tasks[group_id].upstream
            if self._dag.tasks[begin].upstream:
                ends = (Code(variables[group_id]), Code(variables[begin]))
                yield self._printer.statement("", Call(runtime("foreign_groups", "run_only_after"), ends), INDENT)
            for child in self._dag.downstream[group_id]:
                ends = (Code(variables[group_id]), Code(variables[child]))
                yield self._printer.statement("", Call(runtime("foreign_groups", "put_before"), ends), INDENT)

    def _guards(self) -> str:
        """Writes the call that gives its guard to each task that needs one."""
        guarded = (Code(self._printer.variables[task.id]) for task in self._dag.tasks.values() if task.has_guard)
        calls = [self._printer.statement("", Call(_GUARD, (variable,)), INDENT) for variable in guarded]
        return _comment(_WHY_GUARDS, INDENT) + "\n".join(calls) if calls else ""

    def _watch_on_skips(self) -> str:
        """Writes the call that watches the operators of which nothing is known, if one could do harm by skipping."""
        dag = self._dag
        unknown = [task for task in dag.tasks.values() if task.behaviour.may_skip_others]
        below = (dag.tasks[child] for task in unknown for child in dag.downstream[task.id])
        is_risky = any(task.per_item for task in unknown) or any(map(dag.first_work_behind, below))
        if not (is_risky or (unknown and RUN_END in dag.tasks)):
            return ""
        call = Call(runtime("skips", "watch_skips"), (Code("dag"),))
        return _comment(_WHY_WATCHED, INDENT) + self._printer.statement("", call, INDENT)

    def _teardowns(self) -> Iterator[str]:
        """Yields the `as_teardown` call of each teardown."""
        variables = self._printer.variables
        for task in self._dag.tasks.values():
            if task.setups:
                setups = [Code(variables[setup]) for setup in task.setups]
                call = Call(Code(f"{variables[task.id]}.as_teardown"), (), {"setups": setups})
                yield self._printer.statement("", call, INDENT)


def _expansion(item: Task) -> dict[str, object]:
    """Returns the argument of `expanded_group(...)` that has the lists."""
    lists = dict(item.expand or {})
    return {"expand_kwargs": lists[KWARGS]} if item.expands_kwargs else {"expand": lists}


def _comment(text: str, indent: str) -> str:
    if not text:
        return ""
    lines = textwrap.wrap(escaped(text), WIDTH - len(indent) - 2, break_long_words=False, break_on_hyphens=False)
    return "".join(f"{indent}# {line}\n" for line in lines)


def _in_paragraphs(statements: list[str]) -> str:
    """Joins statements so that those of one line stand together, and each longer one between blank lines."""
    stretches = groupby(statements, lambda text: "\n" in text)
    return "\n\n".join(("\n\n" if is_long else "\n").join(texts) for is_long, texts in stretches)
