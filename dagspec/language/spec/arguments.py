"""Reads values whose type only Airflow knows, among them `$output`, `$item`, `$duration`, `$ref` and `$object`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any

from dagspec.diagnostics import Mistake, quoted, suggest
from dagspec.language.source.node import Broken, Data, Node
from dagspec.language.spec.misreads import refuse_bare_boolean_word, report_lost_digits, report_split_values
from dagspec.language.spec.model import AlreadyReported, Model, ParseContext, Reader, key, schema_ref
from dagspec.language.spec.readers import DOTTED_NAME, TEXT, duration, items_or_mistake, list_of, read_text, wrong_type
from dagspec.language.spec.walk import Holds
from dagspec.language.values import Arguments, Call, Item, Output, Ref, Value, parts_of

_GUESSED_KEYS = {"$output": ("key",), "$duration": (), "$ref": (), "$object": ("with", "args"), "$file": ()}
# A key that only looks like `$item`, such as `$items`, may be an operator's own.
SPECIAL_KEYS = {**_GUESSED_KEYS, "$item": ("key",)}
_ANY_DURATION = duration(least=None)
_ENVIRONMENT_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def read_value(node: Node, context: ParseContext) -> Value:
    """Reads an argument of any type, with the special `$` values in it."""
    value = node.value
    if value is Broken:
        raise AlreadyReported
    if isinstance(value, list):
        return [context.attempt(read_value, item) for item in value]
    if isinstance(value, dict):
        special = next((name for name in value if name.startswith("$") and _is_special(name)), None)
        if special and not isinstance(node, Data):
            return _read_special(special, node, context)
        report_split_values(node, context.report)
        return {name: context.attempt(read_value, inner) for name, inner in value.items()}
    refuse_bare_boolean_word(node)
    report_lost_digits(node, context.report)
    return value


def _is_special(name: str) -> bool:
    """Tells whether a key is a special `$` key, or a misspelling of one.

    Other keys with a dollar, such as MongoDB's `$match`, are the operator's business.
    """
    return name in SPECIAL_KEYS or bool(get_close_matches(name[:20], _GUESSED_KEYS, cutoff=0.8))


def _read_special(kind: str, node: Node, context: ParseContext) -> Value:
    """Reads a mapping that has the special key `kind`, such as `$output`."""
    if kind not in SPECIAL_KEYS or kind == "$file":
        message = f"there is no special value {quoted(kind)} here"
        raise Mistake(node.value[kind].key_span, "unknown-key", message, suggest(kind, SPECIAL_KEYS))
    for name, inner in node.value.items():
        if name != kind and name not in SPECIAL_KEYS[kind]:
            advice = "its arguments go under 'with'" if kind == "$object" else suggest(name, SPECIAL_KEYS[kind])
            raise Mistake(inner.key_span, "unknown-key", f"{quoted(kind)} has no key {quoted(name)}", advice)
    head = node.value[kind]
    if kind == "$duration":
        return _ANY_DURATION(head, context)
    if kind in {"$output", "$item"}:
        part = TEXT(node.value["key"], context) if node.get("key") else None
        return (Output if kind == "$output" else Item)(TEXT(head, context), part, head)
    if kind == "$ref":
        return REF(head, context)
    args = list_of(VALUE)(node.value["args"], context) if node.get("args") else ()
    call = Call(REF(head, context), args, ARGUMENTS(node.value["with"], context) if node.get("with") else {})
    for item in (part for part in parts_of(call) if isinstance(part, Item)):
        message = "an '$object' is made when the DAG is parsed, before there is any item"
        raise Mistake(item.where.span, "not-per-item", message, "pass the item itself, and make the object in the task")
    return call


def _read_mapping(node: Node, context: ParseContext) -> dict[str, Value]:
    for name, inner in items_or_mistake(node):
        if name in SPECIAL_KEYS and not isinstance(node, Data):
            raise Mistake(inner.key_span, "wrong-type", f"a mapping of names to values goes here, not {quoted(name)}")
    report_split_values(node, context.report)
    return {name: context.attempt(read_value, inner) for name, inner in items_or_mistake(node)}


def read_fixed_value(node: Node, context: ParseContext) -> Value:
    """Reads a value that is needed before any task has run, and so cannot hold an `$output`."""
    return without_outputs(read_value(node, context))


def without_outputs(value: Any) -> Any:
    """Returns the value, or raises a mistake if it holds an `$output` or an `$item`."""
    for part in parts_of(value):
        if isinstance(part, Item):
            message = "'$item' can be used only in one task's own arguments"
            raise Mistake(
                part.where.span,
                "not-per-item",
                message,
                f"'defaults' takes {{{{ item.{part.name} }}}}, and a callback neither",
            )
        if isinstance(part, Output):
            raise Mistake(part.where.span, "invalid-output", "'$output' can be used only in one task's own arguments")
    return value


def is_known_at_run_time(node: Node) -> bool:
    """Tells whether the node is an `$output` or an `$item`."""
    return bool(node.get("$output") or node.get("$item"))


def _read_environment(node: Node, context: ParseContext) -> dict[str, Value]:
    def read(inner: Node, context: ParseContext) -> Value:
        if not _ENVIRONMENT_NAME.fullmatch(name):
            raise Mistake(inner.key_span, "invalid-value", f"{quoted(name)} is not a name that a shell can read")
        return read_value(inner, context) if is_known_at_run_time(inner) else read_text(inner, context)

    environment = {}
    for name, inner in items_or_mistake(node):
        environment[name] = context.attempt(read, inner)
    return environment


def read_object(node: Node, context: ParseContext) -> Value:
    """Reads a value that must be an `$object` or a `$ref`."""
    if not (node.get("$object") or node.get("$ref")):
        raise wrong_type(node, "text or an {$object: ...}")
    return read_fixed_value(node, context)


def _read_ref(node: Node, context: ParseContext) -> Ref:
    """Reads a dotted name, and notes it so that it is later looked up in the project's Python."""
    context.refs.append(Ref(DOTTED_NAME(node, context), node))
    return context.refs[-1]


VALUE = Reader(read_value, "value", {})
REF = Reader(_read_ref, DOTTED_NAME.type_name, DOTTED_NAME.schema)
ARGUMENTS = Reader(_read_mapping, "mapping", {"type": ["object", "null"]})
FIXED_ARGUMENTS = Reader(
    lambda node, context: without_outputs(_read_mapping(node, context)), ARGUMENTS.type_name, ARGUMENTS.schema
)
ENVIRONMENT = Reader(_read_environment, "mapping of names to text", {"type": ["object", "null"]})
OBJECT_SCHEMA = {"type": "object", "anyOf": [{"required": ["$object"]}, {"required": ["$ref"]}]}


class FunctionCallback(Model):
    """Describes a callback that is written as `{python, args}`."""

    noun = "a callback"
    required = ("python",)

    python: Annotated[Ref, REF] = key("The function. It gets Airflow's context, then `args`.")
    args: Annotated[Arguments | None, FIXED_ARGUMENTS, Holds.UNRENDERED] = key("Keyword arguments for the function.")


@dataclass(frozen=True)
class Callback:
    """Holds either a function to import when it is called, or a ready object such as a notifier."""

    function: Ref | None = None
    args: Arguments | None = None
    notifier: Value = None


def _read_callback(node: Node, context: ParseContext) -> Callback:
    if not isinstance(node.value, dict):
        return Callback(REF(node, context))
    if node.get("$object") or node.get("$ref"):
        return Callback(notifier=read_object(node, context))
    written = FunctionCallback.read(node, context)
    return Callback(written.python, written.args)


CALLBACKS = list_of(
    Reader(_read_callback, "callback", {"anyOf": [{"type": "string"}, schema_ref("FunctionCallback"), OBJECT_SCHEMA]})
)
