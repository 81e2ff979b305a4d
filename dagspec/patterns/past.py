"""Keeps a `depends_on_past` chain whole across skips.

To Airflow a skipped task is a fine predecessor, and its scheduler skips a task without looking at its past, even with
`wait_for_past_depends_before_skipping`. So after failed, skipped, the third run would go ahead. The task added here
has no parent and so is never skipped; it passes only once its own past and the task below it are through.
"""

from __future__ import annotations

from dagspec.graph import Task
from dagspec.patterns.site import Site

PAST_ROLE = "past"


def past_gate(site: Site) -> Task:
    comment = f"Holds {site.step.id} back until every earlier run of it has succeeded or been skipped."
    gate = site.placeholder(PAST_ROLE, (), comment=comment)
    return gate._replace(arguments={"depends_on_past": True, "wait_for_downstream": True})
