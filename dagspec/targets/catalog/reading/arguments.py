"""Works out which arguments a class takes, from the constructors that hand `**kwargs` up its ancestry."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from dagspec.targets.catalog.facts import Operator
from dagspec.targets.catalog.reading.modules import texts_in

_HARMLESS_DECORATORS = ("apply_defaults", "provide_session")
_READS_ONLY = {"get", "items", "keys", "values", "copy"}


@dataclass
class Constructor:
    """Describes one `__init__`: what it takes, and what it does about its parent's."""

    arguments: list[str]
    required: list[str]
    # The keywords that it passes to its parent always, and those that it may provide in some way.
    fixes: set[str] = field(default_factory=set)
    supplies: set[str] = field(default_factory=set)
    # How many arguments it passes by position.
    positions: int = 0
    # Whether it may add arguments for its parent that its source does not name.
    supplies_any: bool = False
    # Whether it may keep arguments for itself that its source does not name.
    takes_any: bool = False


def constructor_of(function: ast.FunctionDef, owner: ast.ClassDef) -> Constructor:
    signature = function.args
    positional = [argument.arg for argument in (*signature.posonlyargs, *signature.args)][1:]
    by_keyword = dict(zip((argument.arg for argument in signature.kwonlyargs), signature.kw_defaults, strict=True))
    required = positional[: max(0, len(positional) - len(signature.defaults))]
    required += [name for name, default in by_keyword.items() if default is None]
    constructor = Constructor([*positional, *by_keyword], required)
    if any(not ast.unparse(decorator).endswith(_HARMLESS_DECORATORS) for decorator in function.decorator_list):
        constructor.required, constructor.takes_any, constructor.supplies_any = [], True, True
    rest = signature.kwarg.arg if signature.kwarg else ""
    _follow_parent_calls(function, rest, constructor)
    _follow_uses_of_rest(function, rest, constructor)
    # A call that passes over the next ancestor leaves out whatever that one needs.
    direct = ["super()", f"super({owner.name}, self)", *map(ast.unparse, owner.bases[:1])]
    called = {ast.unparse(call.func).removesuffix(".__init__") for call in parent_calls(function)}
    constructor.supplies_any |= not called.issubset(direct)
    return constructor


def constructor_of_known(operator: Operator) -> Constructor:
    """Makes one constructor that stands for a catalog's operator together with its ancestors."""
    fixed = set(operator.fixed)
    return Constructor([*operator.arguments], [*operator.required], fixed, fixed, takes_any=operator.takes_any)


def parent_calls(function: ast.FunctionDef) -> list[ast.Call]:
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    return [call for call in calls if isinstance(call.func, ast.Attribute) and call.func.attr == "__init__"]


def _follow_parent_calls(function: ast.FunctionDef, rest: str, constructor: Constructor) -> None:
    """Notes what the calls of a parent's `__init__` pass. `rest` is the name behind `**`."""
    calls = parent_calls(function)
    by_name = [call for call in calls if not ast.unparse(call.func).startswith("super(")]
    if not calls or len(by_name) > 1:
        constructor.takes_any = constructor.supplies_any = True
        return
    keywords = [{keyword.arg for keyword in call.keywords if keyword.arg} for call in calls]
    constructor.fixes, constructor.supplies = set.intersection(*keywords), set.union(*keywords)
    for call in calls:
        given = [value for value in call.args if not isinstance(value, ast.Starred)]
        constructor.positions = max(constructor.positions, len(given) - (call in by_name))
        spread = [ast.unparse(keyword.value) for keyword in call.keywords if not keyword.arg]
        constructor.takes_any |= rest not in spread
        constructor.supplies_any |= spread != [rest]


def _follow_uses_of_rest(function: ast.FunctionDef, rest: str, constructor: Constructor) -> None:
    """Notes what the constructor takes out of its `**kwargs`, or puts in."""
    parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
    for use in (node for node in parents if isinstance(node, ast.Name) and node.id == rest):
        match parents[use], parents[parents[use]]:
            case ast.Attribute(attr="pop"), ast.Call(args=[ast.Constant(value=str(name)), *_]):
                constructor.arguments.append(name)
            case ast.Attribute(attr="setdefault"), ast.Call(args=[ast.Constant(value=str(name)), *_]):
                constructor.supplies.add(name)
            case ast.Subscript(slice=ast.Constant(value=str(name)), ctx=ast.Store()), _:
                constructor.supplies.add(name)
            case ast.Attribute(attr=method), _ if method in _READS_ONLY:
                pass
            case (ast.keyword(arg=None) | ast.Compare() | ast.Subscript(ctx=ast.Load()) | ast.If(), _):
                pass
            case ast.Assign(targets=[ast.Attribute()]), _:
                pass
            case _:
                constructor.takes_any = constructor.supplies_any = True


def combined(constructors: Iterable[Constructor]) -> Operator:
    """Returns the arguments of a class whose constructors call each other in this order."""
    arguments: set[str] = set()
    required: set[str] = set()
    fixed: set[str] = set()
    supplied: set[str] = set()
    takes_any = supplies_any = False
    positions = 0
    for constructor in constructors:
        fixed.update(constructor.arguments[:positions])
        if not supplies_any:
            required |= set(constructor.required) - arguments - fixed - supplied
        arguments |= set(constructor.arguments) - fixed
        # What it takes itself it no longer hands on.
        fixed |= constructor.fixes
        supplied |= constructor.supplies
        positions = constructor.positions
        takes_any |= constructor.takes_any
        supplies_any |= constructor.supplies_any
    return Operator(
        arguments=public(arguments), required=public(required), fixed=public(fixed - arguments), takes_any=takes_any
    )


def attrs_arguments(node: ast.ClassDef) -> list[str]:
    """Returns the arguments of a class whose constructor attrs writes, as it does for Airflow 3's `DAG`."""
    names = []
    for statement in node.body:
        if isinstance(statement, ast.AnnAssign) and "ClassVar" not in ast.unparse(statement.annotation):
            keywords = statement.value.keywords if isinstance(statement.value, ast.Call) else []
            options = {keyword.arg: keyword.value for keyword in keywords}
            if "init" not in options or ast.unparse(options["init"]) != "False":
                names += texts_in(options["alias"]) if "alias" in options else [ast.unparse(statement.target)]
    return names


def public(names: Iterable[str]) -> tuple[str, ...]:
    """Returns the names in order, without Airflow's own internal ones."""
    return tuple(sorted({name for name in names if not name.startswith("_airflow_")}))
