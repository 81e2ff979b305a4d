"""Holds what the generated DAGs need beyond Airflow's own operators.

`schedules`, `runs`, `picking`, `periods` and `verdicts` import nothing from Airflow, so
that the compiler and the tools can use them too.
"""

import sys
from importlib.machinery import PathFinder

# A DAG file of dagspec's first release puts its folder last on the path, and imports by
# this name. It gets here if this output lies at the top of the DAGs folder.
if __name__ == "dagspec_runtime" and (
    _its := PathFinder.find_spec(__name__, sys.path[-1:])
):
    __path__ = [*(_its.submodule_search_locations or __path__)]
