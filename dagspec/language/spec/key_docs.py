"""Describes each key of the language, for the reference and for editors."""

from __future__ import annotations

from datetime import timedelta
from typing import NamedTuple

from pydantic.fields import FieldInfo

from dagspec.language.spec.model import Model, Reader, keys_of
from dagspec.support.durations import show_duration


class KeyDoc(NamedTuple):
    """Holds what the docs say about one key. `default` is Markdown, and is empty if nothing happens without the key."""

    key: str
    description: str
    reader: Reader
    default: str
    is_required: bool


def key_docs(model: type[Model]) -> list[KeyDoc]:
    """Returns the documentation of each of a model's keys, in the order declared."""
    # Rebuilding resolves the annotations that name a class which is defined after the model.
    model.model_rebuild()
    docs = []
    for key, name in keys_of(model).items():
        field = model.model_fields[name]
        (reader,) = (item for item in field.metadata if isinstance(item, Reader))
        docs.append(KeyDoc(key, field.description or "", reader, _default_of(field), key in model.required))
    return docs


def _default_of(field: FieldInfo) -> str:
    """Returns, as Markdown, what holds when the key is left out."""
    if isinstance(field.json_schema_extra, dict) and field.json_schema_extra["if_omitted"]:
        return str(field.json_schema_extra["if_omitted"])
    if isinstance(field.default, timedelta):
        return f"`{show_duration(field.default)}`"
    if isinstance(field.default, bool):
        return f"`{str(field.default).lower()}`"
    return "" if field.default in (None, ()) else f"`{field.default}`"
