"""A PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.harness.ports import free_port
from tests.harness.projects import REPOSITORY

# Debian keeps the server's programs off the path.
_PLACES = [os.environ["PATH"], *Path("/usr/lib/postgresql").glob("*/bin"), REPOSITORY / ".envs" / "postgresql" / "bin"]
INITDB = shutil.which("initdb", path=os.pathsep.join(map(str, _PLACES)))
# The data is thrown away, so it need not survive a crash.
SETTINGS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c max_connections=200"


class PostgreSQL:
    def __init__(self):
        if not INITDB:
            pytest.skip("needs PostgreSQL")
        self._port, self._password = free_port(), secrets.token_hex(8)
        self.address = f"airflow:{self._password}@127.0.0.1:{self._port}/postgres"
        self._folder = self._connection = None

    def start(self):
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="dagspec-postgresql-"))
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
        login = ["--username=airflow", "--pwfile=password", "--auth=password"]
        self._run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options=-p {self._port} {SETTINGS}")
        self._connection = psycopg.connect(f"postgresql://{self.address}", autocommit=True, options="-c timezone=UTC")

    def stop(self):
        if self._connection:
            self._connection.close()
        if self._folder:
            if (self._folder / "data" / "postmaster.pid").exists():
                self._run("pg_ctl", "stop", "--wait", "--mode=immediate")
            shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [Path(INITDB).resolve().with_name(program), "--pgdata=data", *arguments]
        result = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    def query(self, sql, *parameters):
        cursor = self._connection.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else []
