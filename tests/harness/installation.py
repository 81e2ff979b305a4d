"""An Airflow environment under `.envs/`, with a home of its own. Its database is SQLite unless the settings differ."""

import contextlib
import os
import sqlite3
import subprocess

from tests.harness.projects import REPOSITORY

STARTUP = REPOSITORY / "tests" / "harness" / "inside" / "startup"


def python_of(environment):
    python = REPOSITORY / ".envs" / f"airflow-{environment}" / "bin" / "python"
    assert python.exists(), f"{python} is missing: run `make envs`, or `make quick` for the tests that need no Airflow"
    return python


class Installation:
    def __init__(self, environment, home, settings=None):
        self.version = int(str(environment)[0])
        # What to build for: "2" or "3", or a minor version.
        self.target = str(environment).removesuffix("-providers")
        self.python = python_of(environment)
        self.home = home
        self.dags = home / "dags"
        self.database = home / "airflow.db"
        self.dags.mkdir(parents=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "PYTHON"))}
        self.env = {
            **inherited,
            "PATH": f"{self.python.parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(STARTUP),
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
            "AWS_EC2_METADATA_DISABLED": "true",
            "DO_NOT_TRACK": "true",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            **(settings or {}),
        }

    def command(self, *arguments):
        return [str(self.python.with_name("airflow")), *arguments]

    def airflow(self, *arguments):
        result = subprocess.run(self.command(*arguments), env=self.env, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    def migrate(self):
        self.airflow("db", "migrate")
        self.query("pragma journal_mode = wal")

    def query(self, sql, *parameters):
        with contextlib.closing(sqlite3.connect(self.database, timeout=60, isolation_level=None)) as connection:
            return connection.execute(sql, parameters).fetchall()
