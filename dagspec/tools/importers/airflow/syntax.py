"""Analyses a DAG file's source: which statements give each name its value, and which have side effects."""

from __future__ import annotations

import ast
import symtable
import warnings
from collections.abc import Iterable, Iterator
from functools import cache

from dagspec.client.dag_folder.model import LoadedFile
from dagspec.compiler.resolve.python_syntax import Function, parse_module
from dagspec.diagnostics import Mistake, Source
from dagspec.support.ordering import reachable

Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
# For each name of a scope, the statements that give it its value. None if they cannot run apart from the DAG.
Bindings = dict[str, list[ast.stmt] | None]

_BLOCKS = (ast.With, ast.If, ast.For, ast.While, ast.Try)
_CHANGING_METHODS = (
    *("add", "append", "clear", "discard", "extend", "insert", "load", "mount", "pop"),
    *("read", "register", "remove", "reverse", "set", "sort", "update"),
)
# These count as Airflow's even if they are imported from a module of the user's.
_AIRFLOWS_DECORATORS = ("task", "setup", "teardown", "asset")
_MAPPINGS_OF_ARGUMENTS = ("op_kwargs", "default_args")
_FROM_THE_CLOCK = {"now", "utcnow", "today", "yesterday", "days_ago"}
# These functions return the items of their arguments, and not copies of them.
_PASSING_ITEMS_ON = ("enumerate", "zip", "sorted", "reversed", "list", "tuple", "next", "iter")


class DagSyntax:
    """Holds one DAG file's syntax tree. The tree is empty if the file needs a newer Python than this one."""

    def __init__(self, file: LoadedFile) -> None:
        self.file = file
        try:
            self.tree = parse_module(file.source)
        except Mistake:
            self.tree = ast.parse("")
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self.bindings = cache(self._bindings)

    def scopes_around(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yields the functions that hold the node, innermost first, and then the module."""
        while node in self.parents:
            node = self.parents[node]
            if isinstance(node, (Function, ast.Module)):
                yield node

    def definitions(self, name: str, line: int | None) -> list[Definition | ast.Lambda]:
        """Returns the functions, lambdas or classes that could be the one of this name that begins on this line."""
        if name == "<lambda>":
            return [node for node in self.parents if isinstance(node, ast.Lambda) and node.lineno == line]
        named = [node for node in self.parents if isinstance(node, Definition)]
        if line is None:
            return [node for node in named if isinstance(node, ast.ClassDef) and node.name == name]
        return [node for node in named if min(part.lineno for part in [node, *node.decorator_list]) == line]

    def argument(self, name: str, line: int) -> ast.expr | None:
        """Returns the expression for a keyword argument of the call on this line, or of its function's decorator."""
        calls = [node for node in self.parents if isinstance(node, ast.Call)]
        here = [call for call in calls if call.lineno <= line <= (call.end_lineno or 0)]
        called = {_root_name(call) for call in here}
        decorators = [
            call for call in calls if isinstance(decorated := self.parents[call], Function) and decorated.name in called
        ]
        for candidates in (here, decorators):
            keywords = [keyword for call in candidates for keyword in call.keywords]
            written = [keyword.value for keyword in keywords if keyword.arg == name] or [
                value
                for keyword in keywords
                if keyword.arg in _MAPPINGS_OF_ARGUMENTS and isinstance(keyword.value, ast.Dict)
                for key, value in zip(keyword.value.keys, keyword.value.values, strict=True)
                if isinstance(key, ast.Constant) and key.value == name
            ]
            if written:
                return written[0] if len(written) == 1 else None
        return None

    def text_of(self, node: ast.stmt | ast.expr, indent: int = 0) -> str:
        """Returns the node's source at a new indent. The lines of a string keep theirs, which is part of its value."""
        strings = (part for part in ast.walk(node) if isinstance(part, (ast.Constant, ast.JoinedStr)))
        values = (part for part in strings if not isinstance(self.parents.get(part), ast.Expr))
        in_strings = {line for part in values for line in range(part.lineno + 1, (part.end_lineno or 0) + 1)}
        first_line = self.file.source.text.split("\n")[node.lineno - 1]
        margin = first_line[: len(first_line) - len(first_line.lstrip())]
        lines = (ast.get_source_segment(self.file.source.text, node) or "").split("\n")
        return "\n".join(
            line if number in in_strings or not line.strip() else " " * indent + line.removeprefix(margin)
            for number, line in enumerate(lines, start=node.lineno)
        )

    def is_airflows(self, decorator: ast.expr) -> bool:
        name = _root_name(decorator)
        statements = (self.bindings(scope).get(name) for scope in self.scopes_around(decorator))
        return name in _AIRFLOWS_DECORATORS or any(
            "airflow" in ast.unparse(statement) for statement in next(filter(None, statements), [])
        )

    def registers(self, decorator: ast.expr) -> bool:
        """Tells whether a decorator stores its function in a variable of the file, as `@registry.add` does."""
        bindings = self.bindings(self.tree)
        changed = _changed_through_calls(ast.Expr(ast.Call(decorator, [], [])), bindings)
        return any(_is_a_value(bindings.get(name)) for name in changed)

    def calls_of_the_clock(self) -> Iterator[ast.Call]:
        """Yields the calls such as `datetime.now()` that give an argument, a constant or a default its value."""
        for node in self.parents:
            if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _FROM_THE_CLOCK:
                scope = next(self.scopes_around(node))
                if isinstance(scope, ast.Module) or self._constructs(scope):
                    yield node

    def side_effects(self) -> Iterator[ast.stmt]:
        """Yields the statements such as `load_dotenv()` or `os.environ[KEY] = ...` that run at each parse."""
        bindings = self.bindings(self.tree)
        makers = (node for node in self.parents if isinstance(node, Function) and self._constructs(node))
        for scope in (self.tree, *makers):
            for statement, _ in self._statements(scope.body, is_certain=True):
                # Among the statements that make tasks, a call is more likely to wire them than to do something else.
                for name in _changed_names(statement, by_any_call=statement in self.tree.body):
                    first = next(iter(bindings.get(name) or ()), None)
                    is_foreign = isinstance(first, Import) and "airflow" not in ast.unparse(first)
                    if (is_foreign or isinstance(first, Function)) and not self._constructs(statement):
                        yield statement

    def _constructs(self, node: ast.AST) -> bool:
        """Tells whether this code constructed a DAG, a group or a task when the file was loaded."""
        lines = range(getattr(node, "lineno", 0), (getattr(node, "end_lineno", None) or 0) + 1)
        return not self.file.constructor_lines.isdisjoint(lines)

    def _bindings(self, scope: ast.AST) -> Bindings:
        assert isinstance(scope, (Function, ast.Module))
        bindings: Bindings = {}
        if isinstance(scope, Function):
            bindings = {node.arg: None for node in ast.walk(scope.args) if isinstance(node, ast.arg)}
        aliases = _Aliases()
        for statement, can_move in self._statements(scope.body, is_certain=True):
            bound = list(bound_names(statement))
            if not self._constructs(statement):
                aliases.learn(_outside_of_scopes(statement))
            touched = aliases.with_sources([*_changed_names(statement), *_changed_through_calls(statement, bindings)])
            changed = [name for name in touched if _is_a_value(bindings.get(name))]
            for name in dict.fromkeys([*bound, *changed]):
                earlier = bindings.get(name, [])
                bindings[name] = [*earlier, statement] if can_move and earlier is not None else None
        return bindings

    def _statements(self, body: list[ast.stmt], is_certain: bool) -> Iterator[tuple[ast.stmt, bool]]:
        """Yields the statements of a scope, each with whether it can be moved to another module.

        It looks into the blocks that construct tasks. In those, only a `with` is certain to run its body once.
        """
        for statement in body:
            if isinstance(statement, _BLOCKS) and self._constructs(statement):
                heads = [item.optional_vars for item in getattr(statement, "items", ())]
                targets = list(filter(None, [*heads, getattr(statement, "target", None)]))
                yield ast.Assign(targets, getattr(statement, "iter", ast.Constant(None))), False
                blocks = [statement, *getattr(statement, "handlers", ())]
                inner = [
                    child for block in blocks for child in ast.iter_child_nodes(block) if isinstance(child, ast.stmt)
                ]
                yield from self._statements(inner, is_certain and isinstance(statement, ast.With))
            elif isinstance(statement, (Definition, Import)):
                # `@asset` makes a DAG of the function below it.
                yield statement, not any(map(self._constructs, getattr(statement, "decorator_list", ())))
            else:
                yield statement, is_certain and not self._constructs(statement)


def _is_a_value(statements: list[ast.stmt] | None) -> bool:
    """Tells whether these statements bind a variable, and not a function, a class or an import."""
    return statements is not None and bool(statements) and not isinstance(statements[0], (Definition, Import))


def _changed_through_calls(statement: ast.stmt, bindings: Bindings) -> Iterator[str]:
    """Yields the names that a statement may change by calling, or being decorated with, the file's functions."""
    decorators = getattr(statement, "decorator_list", [])
    calls = [node for node in _outside_of_scopes(statement) if isinstance(node, ast.Call)]
    # `@registry.add` changes `registry`.
    yield from map(_root_name, decorators)

    def functions(callers: Iterable[ast.expr]) -> list[Function]:
        bound = (binding for caller in callers for binding in bindings.get(_root_name(caller)) or ())
        return [binding for binding in bound if isinstance(binding, Function)]

    def called_by(function: Function) -> list[Function]:
        return functions(node for node in ast.walk(function) if isinstance(node, ast.Call))

    arguments = [part for call in calls for part in [*call.args, *(keyword.value for keyword in call.keywords)]]
    for function in reachable(functions([*decorators, *calls]), called_by):
        parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        aliases = _Aliases()
        aliases.learn(ast.walk(function))
        for inner in (node for node in ast.walk(function) if isinstance(node, ast.stmt)):
            for name in aliases.with_sources(inner.names if isinstance(inner, ast.Global) else _changed_names(inner)):
                # A function that changes its parameter changes what it was called with.
                yield from map(_root_name, arguments) if name in parameters else [name]


def _outside_of_scopes(node: ast.AST) -> Iterator[ast.AST]:
    """Walks a tree without entering functions, classes and comprehensions."""
    yield node
    if not isinstance(node, (Definition, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)):
        for child in ast.iter_child_nodes(node):
            yield from _outside_of_scopes(child)


def bound_names(statement: ast.stmt) -> Iterator[str]:
    for node in _outside_of_scopes(statement):
        if isinstance(node, Definition):
            yield node.name
        elif isinstance(node, ast.alias):
            yield (node.asname or node.name).partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _changed_names(statement: ast.stmt, by_any_call: bool = False) -> Iterator[str]:
    """Yields the names whose value the statement may change in place, as `NAME[key] = 1` and `NAME.append(1)` do."""
    for node in _outside_of_scopes(statement):
        if isinstance(node, (ast.Subscript, ast.Attribute)) and not isinstance(node.ctx, ast.Load):
            yield _root_name(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            method = getattr(node.value.func, "attr", "")
            if by_any_call or method.startswith(_CHANGING_METHODS):
                yield _root_name(node.value)


def with_name_for_file(source: str, name: str) -> str:
    """Returns a statement with this name in the place of `__file__`, which means another file once the code moves."""
    tree = parse_module(Source("", source))
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "__file__"]
    # Columns count bytes.
    lines = source.encode().split(b"\n")
    for use in sorted(uses, key=lambda node: node.col_offset, reverse=True):
        line = lines[use.lineno - 1]
        lines[use.lineno - 1] = line[: use.col_offset] + line[use.col_offset :].replace(b"__file__", name.encode(), 1)
    return b"\n".join(lines).decode()


def free_names(source: str) -> list[str]:
    """Returns the names that a piece of code takes from around it. It raises a SyntaxError if it cannot stand alone."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tables = [symtable.symtable(source, "<moved>", "exec")]
    names = []
    for table in tables:
        tables += table.get_children()
        names += [symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced()]
    return list(dict.fromkeys(names))


class _Aliases:
    """Tracks aliases: after `db = CONF["db"]`, or in `for db in CONF.values()`, changing `db` may change `CONF`."""

    def __init__(self) -> None:
        self._sources: dict[str, list[str]] = {}

    def learn(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            if isinstance(node, ast.Assign):
                self._add(node.targets, node.value)
            elif isinstance(node, (ast.AnnAssign, ast.NamedExpr)) and node.value:
                self._add([node.target], node.value)
            elif isinstance(node, ast.For):
                self._add([node.target], node.iter)

    def with_sources(self, names: Iterable[str]) -> list[str]:
        return reachable(list(names), lambda name: self._sources.get(name, ()))

    def _add(self, targets: Iterable[ast.expr], value: ast.expr) -> None:
        for part in (part for target in targets for part in ast.walk(target)):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                self._sources.setdefault(part.id, []).extend(_sources_of(value))


def _sources_of(value: ast.expr) -> Iterator[str]:
    """Yields the names whose value, or a part of which, the expression may give."""
    if isinstance(value, (ast.Tuple, ast.List)):
        parts = value.elts
    elif isinstance(value, ast.IfExp):
        parts = [value.body, value.orelse]
    elif isinstance(value, ast.BoolOp):
        parts = value.values
    elif isinstance(value, ast.Call) and ast.unparse(value.func) in _PASSING_ITEMS_ON:
        parts = value.args
    else:
        yield _root_name(value)
        return
    for part in parts:
        yield from _sources_of(part)


def _root_name(node: ast.expr) -> str:
    """Returns the name that an expression such as `a.b[0].c()` begins with, or "" if it begins with none."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
