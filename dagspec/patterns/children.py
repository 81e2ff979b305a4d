"""`trigger` and `fan_out`. Each is one task, so that clearing it both reruns the failed children and waits again."""

from __future__ import annotations

from dagspec.durations import seconds
from dagspec.patterns.site import Site
from dagspec.spec.children import FanOut, Trigger
from dagspec.values import Symbol, Value, runtime


def child_runs(spec: Trigger | FanOut, site: Site) -> tuple[Symbol, dict[str, Value]]:
    child, settings = site.project.dag(spec.dag), site.step.settings
    arguments: dict[str, Value] = {"child": spec.dag}
    if isinstance(spec, FanOut):
        arguments |= {"over": site.values(spec.over), "param": spec.as_}
    if spec.conf:
        arguments["conf"] = site.values(spec.conf)
    if child and (child.spec.schedule.is_timed or child.spec.schedule.timetable):
        arguments["dated"] = True
    if isinstance(spec, Trigger) and not spec.wait:
        return runtime("children", "ChildRuns"), arguments | {"wait": False}
    arguments |= {"poll": [seconds(pause) for pause in spec.poll] or [60], "timeout": seconds(spec.give_up_after)}
    if isinstance(spec, FanOut) and spec.max_failed:
        arguments["max_failed"] = spec.max_failed
    if settings.get("retries"):
        arguments["retry_failed"] = True
    elif "retries" not in settings and "retries" not in (settings.get("with_") or ()):
        # For a scheduler that loses the task. Failed children do not use it up.
        arguments["retries"] = 1
    return runtime("children", "FanOut" if isinstance(spec, FanOut) else "ChildRuns"), arguments
