"""Counts how often a project's sensors poke, in a day, before the run that they wait for is due.

    .venv/bin/python -m benchmarks.early_pokes SPECS

It follows each sensor through four weeks of its schedule with the runtime's own `pause_after`, and takes a sensor to
start when its run is due. Each poke is a new process on a worker, which parses the DAG.
"""

import argparse
from datetime import timedelta

from dagspec import compile_project
from dagspec.analysis.schedules.samples import later_start
from dagspec.runtime.runs import INSTANT
from dagspec.runtime.wait_rules import pause_after
from dagspec.support.caches import caching

DAYS = 28


def early_pokes(plan, pause):
    pairing, count = plan.pairing, 0
    first = later_start(pairing.own.schedule, pairing.upstream.schedule)
    for run in pairing.own.between(first, first + timedelta(days=DAYS) - INSTANT):
        awaited, moment = pairing.deciding_run(run), run.due
        while awaited and moment < awaited.due:
            count += 1
            moment += pause(moment, awaited.due, plan.wait.poll)
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("specs")
    with caching():
        compilation = compile_project(parser.parse_args().specs)
        assert compilation.ok, "the specs have errors"
        plans = [sensor.plan for sensors in compilation.lowered.sensors.values() for sensor in sensors]
        print(f"{len(plans)} sensors; early pokes a day:")
        for name, pause in (("as generated", pause_after), ("at a fixed interval", lambda moment, due, poll: poll)):
            print(f"  {name}: {sum(early_pokes(plan, pause) for plan in plans) / DAYS:,.0f}")


if __name__ == "__main__":
    main()
