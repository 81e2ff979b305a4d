"""Holds what the generated DAGs need beyond Airflow's own operators.

Dates      schedules, calendars, periods, runs, moves; with Airflow: timetables
Waits      waits, wait_poke, wait_rules, timeouts, idle_runs
Deadlines  deadlines, deadline_causes
Children   children, child_launch, child_ids
Checks     conditions, checks, check_globs, check_redirects
Tasks      functions, shell, sql; loading imports the project's own Python
Groups     items, foreign_groups; gates, guards and skips add to the trigger rules
Jinja      macros, calendar_macros, period_macro, values, outputs
Airflow    compat has its imports, and metadata and metadata_* read its runs and tasks

The compiler and the tools import the modules about dates, `wait_rules`,
`deadline_causes` and `child_ids`. So those must not import Airflow.

In an output folder, this package's name ends in a hash of its code, and it has only the
modules that the DAGs there use. So if two outputs have packages of one name, either may
lack some modules, and Python has to look in both.

Airflow 3.4 executes by itself each file of a zip that may hold a DAG. That is why some
modules set `__package__`, without which their relative imports would then fail.
"""

from collections.abc import Iterator
from pkgutil import extend_path


class _FoldersOfAllOutputs:
    """Lists this package's folder in each output that has been on the import path."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def __iter__(self) -> Iterator[str]:
        self._folders = extend_path(self._folders, __name__)
        return iter(self._folders)

    def __len__(self) -> int:
        return len(self._folders)

    def __getitem__(self, index: int) -> str:
        return self._folders[index]


if __package__ == __name__ and "." not in __name__:
    __path__ = _FoldersOfAllOutputs(list(__path__))  # type: ignore[assignment]
