"""A PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

from tests.harness.ports import free_port, is_listening
from tests.harness.projects import REPOSITORY

# Debian keeps the server's programs off the path.
_PLACES = [os.environ["PATH"], *Path("/usr/lib/postgresql").glob("*/bin"), REPOSITORY / ".envs" / "postgresql" / "bin"]
INITDB = shutil.which("initdb", path=os.pathsep.join(map(str, _PLACES)))
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "max_connections": 200,
    # The data is thrown away, so it need not survive a crash.
    "fsync": "off",
    "synchronous_commit": "off",
    "full_page_writes": "off",
    # The tables are so small that compiling a query, or sharing it out, costs more than running it.
    "jit": "off",
    "max_parallel_workers_per_gather": 0,
}
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
# A client has its connection to itself until it leaves, so locks and transactions are as without a pool.
PGBOUNCER_SETTINGS = """
[databases]
postgres = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = md5
auth_file = users
pool_mode = session
default_pool_size = 150
max_client_conn = 150
log_connections = 0
log_disconnections = 0
"""


class PostgreSQL:
    """With `pooled`, `address` is that of a PgBouncer in front of the server, if one is installed."""

    def __init__(self, pooled):
        if not INITDB:
            pytest.skip("needs PostgreSQL")
        self._port, self._password = free_port(), secrets.token_hex(8)
        self._pool_port = free_port() if pooled and PGBOUNCER else None
        self.address = f"airflow:{self._password}@127.0.0.1:{self._pool_port or self._port}/postgres"
        self._folder = self._connection = self._pool = None

    def start(self):
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="dagspec-postgresql-"))
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
        # The default hash of a password is slow on purpose.
        login = ["--username=airflow", "--pwfile=password", "--auth=md5"]
        self._run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        options = " ".join(f"-c {name}={value}" for name, value in SETTINGS.items())
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options=-p {self._port} {options}")
        url = f"postgresql://{self.address}"
        self._connection = psycopg.connect(url, port=self._port, autocommit=True, options="-c timezone=UTC")
        if self._pool_port:
            self._start_pool()

    def _start_pool(self):
        settings = PGBOUNCER_SETTINGS.format(port=self._pool_port, server_port=self._port)
        (self._folder / "pool.ini").write_text(settings)
        (self._folder / "users").write_text(f'"airflow" "{self._password}"\n')
        command = [PGBOUNCER, "pool.ini"]
        self._pool = subprocess.Popen(command, cwd=self._folder, user=self._user, stderr=subprocess.DEVNULL)
        while not is_listening(self._pool_port):
            assert self._pool.poll() is None, "PgBouncer did not start"
            time.sleep(0.05)

    def stop(self):
        if self._pool:
            self._pool.kill()
            self._pool.wait()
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
