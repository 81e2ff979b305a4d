"""A CHECK as the plain mapping that the runtime's operators take, and in words."""

from __future__ import annotations

from dagspec.compiler.lower.patterns.context import ValueTranslator
from dagspec.language.spec.conditions import Check
from dagspec.language.values import Ref, Value


def check_value(check: Check, values: ValueTranslator) -> dict[str, Value]:
    if check.not_:
        return {"not": check_value(check.not_, values)}
    head = getattr(check, check.kind)
    parts = {"conn": check.conn, "env": check.env, "args": check.args, "with": check.with_}
    return {check.kind: head.name if isinstance(head, Ref) else head} | {k: values(v) for k, v in parts.items() if v}
