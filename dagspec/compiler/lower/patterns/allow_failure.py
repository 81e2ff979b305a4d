"""`allow_failure`: tasks that turn a task's own failure into a success, and leave every other ending as it is."""

from __future__ import annotations

from dagspec.compiler.lower.patterns.site import Site
from dagspec.model.graph import Task
from dagspec.model.ids import Role

_RAN = "Succeeds once the task has run, whether or not it failed."


def after_a_plain_task(site: Site, upstream: tuple[str, ...]) -> list[Task]:
    """The last task is the one for others to need. `upstream` is what has to succeed for the author's task to run."""
    if not upstream:
        return [site.placeholder(Role.END, [site.step.id], "one_done", _RAN)]
    ran = site.placeholder(Role.RAN, [site.step.id], "one_done", _RAN)
    # `one_done` takes upstream_failed for a skip. The edges from further up make it a failure again.
    return [ran, site.placeholder(Role.END, [ran.id, *upstream])]


def after_an_expanded_task(site: Site, end: str, upstream: tuple[str, ...]) -> list[Task]:
    """The same below the `end` of an expanded task, which keeps the members' true state for waits to see."""
    ran = site.placeholder(Role.RAN, [site.step.id], "all_done", "Succeeds once every member is over.")
    unskipped = site.placeholder(Role.UNSKIPPED, [end], "none_skipped")
    # These two rules also forgive a failure from further up. The edges from there bring it back.
    return [ran, unskipped, site.placeholder(Role.PASSED, [ran.id, unskipped.id, *upstream])]
