"""Finds what a task gets from the workflow and the groups around it, which its own lines do not show."""

from __future__ import annotations

from collections.abc import Mapping

from dagspec.compiler.resolve.steps import merged
from dagspec.model.project import Step, Workflow, enclosing_steps
from dagspec.tools.diff.values import plain, written_keys

# On a group or a branch, these decide whether, when and how often its members run.
_KEYS_OVER_MEMBERS = ("needs", "waits_for", "done_if", "requires", "expand", "expand_kwargs", "if", "switch", "serial")


def keys_with_defaults(step: Step, workflow: Workflow) -> Mapping[str, object]:
    """Returns a task's own keys, laid over the `defaults` that reach it."""
    if step.is_group_or_branch:
        return written_keys(step.spec.where)
    groups = [group.spec.where for group in enclosing_steps(step, workflow.steps)]
    layers = [plain(node) or {} for where in (workflow.spec.where, *groups[::-1]) if (node := where.get("defaults"))]
    keys: dict[str, object] = {}
    for layer in (*layers, written_keys(step.spec.where)):
        keys = merged(keys, layer)
    return keys


def keys_over_members(group: Step) -> list[str]:
    return [key for key in _KEYS_OVER_MEMBERS if group.spec.where.get(key)]
