"""Defines the models of a template file, and binds its typed inputs to the values that one `use` gives."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from dagspec.diagnostics import Mistake, Note, Report, closest, quoted, suggest
from dagspec.language.source.enabled import comparable
from dagspec.language.source.node import Broken, Node
from dagspec.language.spec.arguments import VALUE
from dagspec.language.spec.model import Model, ParseContext, Reader, key, nested, schema_ref
from dagspec.language.spec.readers import PROSE, choice, items_of, items_or_mistake, list_of, mapping_of
from dagspec.language.spec.task import TASKS, Defaults

_INPUT_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str, int, float),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "duration": (str,),
    "list": (list,),
    "array": (list,),
    "mapping": (dict,),
    "object": (dict,),
    "any": (str, int, float, bool, list, dict, type(None)),
}


def _read_type(node: Node, context: ParseContext) -> str:
    if node.value is None:
        return "any"
    if node.text not in _INPUT_TYPES:
        advice = suggest(node.text, _INPUT_TYPES, "a default is written {type: string, default: ...}")
        raise Mistake(node.span, "invalid-value", f"{quoted(node.text)} is not a type of input", advice)
    return node.text


def _read_later(reader: Reader) -> Reader:
    """Makes a reader that keeps the node, for a key that may hold references and so is read where it is used."""
    return replace(reader, read=lambda node, context: node)


_TYPE = replace(choice(*_INPUT_TYPES), read=_read_type)


class InputSpec(Model):
    """Describes one input of a template. The name of a type alone stands for `{type: NAME}`."""

    noun = "an input"

    type: Annotated[str, _TYPE] = key(f"One of {', '.join(f'`{name}`' for name in _INPUT_TYPES)}.", "any")
    default: Annotated[Node | None, _read_later(VALUE)] = key(
        "Its value if `use` gives none. Without a default, it is required."
    )
    description: Annotated[Node | None, _read_later(PROSE)] = key("What it is for.")
    enum: Annotated[Node | None, _read_later(list_of(VALUE))] = key("The only values that it may have.")


_INPUT = Reader(InputSpec.read, "input", {"anyOf": [_TYPE.schema, schema_ref("Input")]})


class TemplateSpec(Model):
    """Describes a file under `_templates/`."""

    noun = "a template"
    required = ("tasks",)

    description: Annotated[Node | None, _read_later(PROSE)] = key("What it is for.")
    inputs: Annotated[Node | None, _read_later(mapping_of(_INPUT))] = key(
        "What a `use` gives. Each is read as `${{ inputs.NAME }}`. `NAME: integer` is short for its `type`."
    )
    defaults: Annotated[Node | None, _read_later(nested(Defaults))] = key("Settings for every task in the template.")
    tasks: Annotated[Node | None, _read_later(TASKS)] = key("The tasks of each group that uses it.")


def bind_inputs(declared: Node | None, given: Node | None, use: Node, report: Report) -> dict[str, Node]:
    """Returns the value of each declared input. One that has a mistake is reported and becomes a broken node."""
    declarations, values = _entries_of(declared), _entries_of(given)
    for name in [name for name in values if name not in declarations]:
        message = f"template {quoted(use.text)} has no input {quoted(name)}"
        report.add(values[name].key_span, "unknown-key", message, suggest(name, declarations))
        # The value stands in for the input that was probably meant, so that this is not reported as missing too.
        values.setdefault(closest(name, declarations) or name, values[name])
    bound = {}
    for name, declaration in declarations.items():
        try:
            bound[name] = _bind(name, declaration, values.get(name), use, report)
        except Mistake as mistake:
            report.record(mistake)
            bound[name] = declaration.broken()
    return bound


def _entries_of(inputs: Node | None) -> dict[str, Node]:
    return {} if inputs is None or inputs.value is Broken else dict(items_or_mistake(inputs))


def _bind(name: str, declaration: Node, given: Node | None, use: Node, report: Report) -> Node:
    """Returns one input's given value or else its default, after validating it against the declaration."""
    keys = declaration.value if isinstance(declaration.value, dict) else {"type": declaration}
    spec = InputSpec.read(declaration.with_value(keys), ParseContext(report))
    if not spec.is_sound:
        return declaration.broken()
    declared_here = (Note(declaration.key_span, "declared here"),)
    value = given or spec.default
    if value is None:
        message = f"template {quoted(use.text)} needs the input {quoted(name)}"
        raise Mistake(use.span, "missing-key", message, f"add inputs: {{{name}: ...}}", declared_here)
    if value.value is Broken or (value.value is None and given is None):
        return value
    value = _coerced(value, spec.type)
    is_special = isinstance(value.value, dict) and any(key.startswith("$") for key in value.value)
    if type(value.value) not in _INPUT_TYPES[spec.type] and not is_special:
        message = f"input {quoted(name)} must be of type {spec.type}, but is {value.describe()}"
        raise Mistake(value.span, "wrong-type", message, notes=declared_here)
    allowed = items_of(spec.enum) if spec.enum else None
    if allowed is not None and not any(_is_same(value, choice) for choice in allowed):
        choices = [choice.text for choice in allowed]
        message = f"input {quoted(name)} cannot be {value.describe()}"
        raise Mistake(value.span, "invalid-value", message, suggest(value.text, choices), declared_here)
    return value


def _is_same(value: Node, choice: Node) -> bool:
    # The `text` of a list or a mapping does not show what is in it.
    is_collection = isinstance(value.value, (list, dict)) or isinstance(choice.value, (list, dict))
    return comparable(value) == comparable(choice) if is_collection else value.text == choice.text


def _coerced(value: Node, kind: str) -> Node:
    """Converts a value to the declared type where the meaning is clear, such as `yes` to a boolean."""
    if kind == "boolean" and (word := value.as_boolean) is not None:
        return Node(word, value.source, value.start, value.end, str(word).lower(), value.key)
    if kind in {"integer", "number"} and isinstance(value.value, str) and value.as_whole_number is not None:
        return value.with_value(value.as_whole_number)
    if kind == "string" and value.is_scalar and not isinstance(value.value, bool) and value.plain:
        return value.with_value(value.text)
    if kind in {"list", "array"} and value.is_scalar:
        return value.with_value([value])
    return value
