"""A real scheduler with its REST API and PostgreSQL, on loopback, with authentication on."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import httpx
import pytest

from tests.harness.installation import Installation
from tests.harness.ports import free_port
from tests.harness.postgresql import PostgreSQL
from tests.harness.projects import DAGSPEC, REPOSITORY, build, write_files

FINISHED = ("success", "failed")
only_on_2, only_on_3 = (
    pytest.mark.parametrize(
        "version", [pytest.param(n, id=f"airflow{n}", marks=pytest.mark.xdist_group(str(n)))], indirect=True
    )
    for n in (2, 3)
)
NGINX = shutil.which("nginx") or shutil.which("nginx", path=REPOSITORY / ".envs" / "nginx" / "sbin")
# Every limit on requests is nginx's default. The rest keeps it in one process, and inside Airflow's home.
NGINX_SETTINGS = """
daemon off;
master_process off;
user root root;  # Ignored unless root starts it, and then the default group, nobody, may not exist.
pid nginx.pid;
events {{}}
http {{
    log_format brief '$status $request_uri';
    access_log requests.log brief;
    client_body_temp_path nginx-body;
    proxy_temp_path nginx-proxy;
    fastcgi_temp_path nginx-fastcgi;
    uwsgi_temp_path nginx-uwsgi;
    scgi_temp_path nginx-scgi;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass http://127.0.0.1:{api_port}; }}
    }}
}}
"""


def _settings(version, port, execution_port, parallelism, database):
    shared = {
        "DATABASE__SQL_ALCHEMY_CONN": f"postgresql+psycopg2://{database.address}",
        "CORE__EXECUTOR": "LocalExecutor",
        "CORE__PARALLELISM": str(parallelism),
        "CORE__DEFAULT_TASK_RETRY_DELAY": "1",
        "CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
        "CORE__MIN_SERIALIZED_DAG_FETCH_INTERVAL": "1",
    }
    on_2 = {
        "API__AUTH_BACKENDS": "airflow.api.auth.backend.basic_auth,airflow.api.auth.backend.session",
        "API__MAXIMUM_PAGE_LIMIT": "7",
        "SCHEDULER__DAG_DIR_LIST_INTERVAL": "3",
        "SCHEDULER__MIN_FILE_PROCESS_INTERVAL": "3600",
        # Of two processes that store the same new dataset one fails, and its file would wait an hour to be parsed.
        "SCHEDULER__PARSING_PROCESSES": "1",
        "SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": "False",
        "WEBSERVER__WORKER_REFRESH_BATCH_SIZE": "0",
    }
    on_3 = {
        "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{execution_port}/execution/",
        "CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin",
        # A worker may report a look's end this long after it. If the next look has begun by then, the scheduler takes
        # the report for that one and fails it, so this has to stay well below the tests' polls.
        "WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
        "API_AUTH__JWT_SECRET": secrets.token_hex(32),
        "API__BASE_URL": f"http://127.0.0.1:{port}",
        "API__MAXIMUM_PAGE_LIMIT": "7",
        "DAG_PROCESSOR__REFRESH_INTERVAL": "3",
        "DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL": "1",
        "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
    }
    return {f"AIRFLOW__{name}": value for name, value in (shared | (on_2 if version == 2 else on_3)).items()}


def _quick_hash(password):
    """Airflow 2 checks a password anew for each request, and its own hash is slow on purpose."""
    return f"pbkdf2:sha256:1$salt${hashlib.pbkdf2_hmac('sha256', password.encode(), b'salt', 1).hex()}"


def _with_descendants(pid):
    found = {pid}
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found = found.union(*(_with_descendants(int(child)) for child in listing.read_text().split()))
    return found


def _signal_all(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Stack:
    def __init__(self, environment, home, parallelism=4, settings=None):
        self.version = int(str(environment)[0])
        self.port = free_port()
        # A task on Airflow 2 connects dozens of times, and a new process of PostgreSQL for each is a third of its cost.
        self._database = PostgreSQL(pooled=self.version == 2)
        # Tasks on Airflow 3 call the API through nginx, as they often do in production, if it is installed.
        self._proxy_port = free_port() if NGINX and self.version == 3 else None
        self.url = f"http://127.0.0.1:{self.port}"
        self.password = secrets.token_hex(8)
        self.installation = Installation(
            environment,
            home,
            _settings(self.version, self.port, self._proxy_port or self.port, parallelism, self._database)
            | (settings or {}),
        )
        self.query = self._database.query
        self._date = "execution_date" if self.version == 2 else "logical_date"
        self._numbers = itertools.count()
        self._processes = {}
        # A build takes over standard output, so threads must take turns.
        self._building = threading.Lock()

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self._processes.values():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        for process in self._processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._database.stop()

    def _start(self):
        installation, port = self.installation, str(self.port)
        self._database.start()
        installation.airflow("db", "migrate")
        if self.version == 2:
            names = ["--firstname", "a", "--lastname", "a", "--email", "admin@example.com"]
            installation.airflow("users", "create", "-u", "admin", "-p", self.password, "-r", "Admin", *names)
            self.query("update ab_user set password = %s", _quick_hash(self.password))
            self._spawn("webserver", "--hostname", "127.0.0.1", "--port", port, "--workers", "1")
        else:
            passwords = installation.home / "simple_auth_manager_passwords.json.generated"
            passwords.write_text(json.dumps({"admin": self.password}))
            self._spawn("api-server", "--host", "127.0.0.1", "--port", port, "--workers", "1")
            if self._proxy_port:
                self._spawn_proxy()
            self._spawn("dag-processor")
        self.start_scheduler()
        self.client = httpx.Client(base_url=f"{self.url}/api/v{self.version - 1}", timeout=120, trust_env=False)
        self.wait_until(self._logs_in, "the API to answer")

    def start_scheduler(self, settings=None):
        self._start_process("scheduler", self.installation.command("scheduler", "--skip-serve-logs"), settings)

    def kill_scheduler_and_workers(self):
        """As when their machine is lost: none of them gets to say anything."""
        scheduler = self._processes.pop("scheduler")
        # They are stopped first, so that none can start another process or see that one has gone.
        stopped = set()
        while running := _with_descendants(scheduler.pid) - stopped:
            _signal_all(running, signal.SIGSTOP)
            stopped |= running
        _signal_all(stopped, signal.SIGKILL)
        scheduler.wait()

    def _spawn(self, *arguments):
        self._start_process(arguments[0], self.installation.command(*arguments))

    def _spawn_proxy(self):
        home = self.installation.home
        (home / "nginx.conf").write_text(NGINX_SETTINGS.format(port=self._proxy_port, api_port=self.port))
        self._start_process("nginx", [NGINX, "-p", home, "-c", "nginx.conf", "-e", "stderr"])

    def _start_process(self, name, command, settings=None):
        with (self.installation.home / f"{name}.log").open("a") as log:
            env = self.installation.env | (settings or {})
            self._processes[name] = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)

    def proxied_requests(self):
        """The status and the URL of each request that tasks have made through nginx."""
        lines = (self.installation.home / "requests.log").read_text().splitlines()
        return [(int(status), url) for status, _, url in (line.partition(" ") for line in lines)]

    def _logs_in(self):
        with contextlib.suppress(httpx.TransportError):
            if self.version == 2:
                self.client.auth = ("admin", self.password)
            else:
                login = self.client.post(
                    f"{self.url}/auth/token", json={"username": "admin", "password": self.password}
                )
                self.token = login.json()["access_token"]
                self.client.headers["Authorization"] = f"Bearer {self.token}"
            return self.client.get("/dags").is_success

    def wait_until(self, condition, what, seconds=400, pause=0.25):
        """The limit only keeps a broken test from hanging."""
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert all(process.poll() is None for process in self._processes.values()), (
                f"Airflow stopped; see {self.installation.home}"
            )
            unfinished = "select dag_id, run_id, task_id, state from task_instance where state is distinct from %s"
            assert time.monotonic() < deadline, f"gave up waiting for {what}: {self.query(unfinished, 'success')[:40]}"
            time.sleep(pause)
        return result

    def side_by_side(self, *scenarios):
        """Runs functions of this stack at once. Most of a scenario's time is spent waiting for polls."""
        with ThreadPoolExecutor(len(scenarios)) as pool:
            for outcome in [pool.submit(scenario, self) for scenario in scenarios]:
                outcome.result()

    def api(self, method, path, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def deploy(self, files, zipped=False):
        """Builds the specs into the DAGs folder, waits until all are parsed, and returns the specs folder."""
        number, home = next(self._numbers), self.installation.home
        specs = files if isinstance(files, Path) else write_files(home / f"specs{number}", files)
        with self._building:
            built = build(specs, home / f"built{number}", self.installation.target)
        wanted = {path.stem for path in built.glob("*.py")}
        if zipped:
            built = Path(shutil.make_archive(built, "zip", built))
        built.rename(self.installation.dags / f"team{number}{built.suffix}")
        self.wait_until_parsed(wanted)
        return specs

    def wait_until_parsed(self, dag_ids):
        def parsed():
            assert self.query("select stacktrace from import_error") == []
            # Airflow 2 fills the two tables one after the other, and its API needs both.
            known = self.query("select dag_id from serialized_dag join dag using (dag_id)")
            return set(dag_ids) <= {dag_id for (dag_id,) in known}

        self.wait_until(parsed, f"{dag_ids} to be parsed")

    def redeploy(self, specs, files):
        """Rewrites some files of specs that `deploy` wrote, and waits until Airflow has those DAGs anew."""
        newest = "select dag_id from serialized_dag where last_updated > %s"
        ((before,),) = self.query("select now()")
        folder = self.installation.dags / specs.name.replace("specs", "team")
        with self._building:
            build(write_files(specs, files), folder, self.installation.target)

        def parsed():
            behind = set(files) - {dag_id for (dag_id,) in self.query(newest, before)}
            # Airflow overlooks a change that is made while it parses the file, as it does for each callback.
            for dag_id in behind:
                (folder / f"{dag_id}.py").touch()
            return not behind

        self.wait_until(parsed, f"{[*files]} to be parsed", pause=1)

    def command(self, *words, url=None, credentials=None, background=False):
        """Runs a dagspec command against this Airflow."""
        command = [*DAGSPEC, *map(str, words), "--airflow", self.installation.target, "--url", url or self.url]
        env = os.environ | {"no_proxy": "127.0.0.1"} | (credentials or self.session)
        if background:
            return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False, timeout=1200)

    def follow(self, advice):
        """Runs the command at the end of a line of advice."""
        return self.command(*shlex.split(advice.partition(": dagspec ")[2]))

    def unpause(self, *dag_ids, paused=False):
        for dag_id in dag_ids:
            self.api("PATCH", f"/dags/{dag_id}", is_paused=paused)

    def trigger(self, dag_id, logical_date=None, conf=None):
        self.unpause(dag_id)
        date = {"logical_date": logical_date} if logical_date or self.version == 3 else {}
        return self.api("POST", f"/dags/{dag_id}/dagRuns", conf=conf or {}, **date)["dag_run_id"]

    def clear(self, dag_id, run_id, task_id, **options):
        body = {"dag_run_id": run_id, "task_ids": [task_id], "dry_run": False, "only_failed": False}
        body |= {"reset_dag_runs": True, "include_downstream": True, **options}
        return self.api("POST", f"/dags/{dag_id}/clearTaskInstances", **body)["task_instances"]

    def runs(self, dag_id):
        """Each run's state by its id, oldest first."""
        return dict(
            self.query(f"select run_id, state from dag_run where dag_id = %s order by {self._date}, id", dag_id)
        )

    def tasks(self, dag_id, run_id):
        return dict(
            self.query("select task_id, state from task_instance where dag_id = %s and run_id = %s", dag_id, run_id)
        )

    def finished(self, dag_id, count):
        """Waits until the DAG has so many runs and all are over."""

        def over():
            runs = self.runs(dag_id)
            return len(runs) >= count and all(state in FINISHED for state in runs.values()) and runs

        return self.wait_until(over, f"{count} finished runs of {dag_id}")

    def xcoms(self, dag_id, task_id):
        since_3_4 = self.query("select 1 from pg_tables where tablename = 'xcom_v2'")
        table = "xcom_v2 join task_instance on task_instance.id = task_instance_id" if since_3_4 else "xcom"
        sql = f"select value from {table} where dag_id = %s and task_id = %s and key = 'return_value'"
        # Airflow 2 keeps the JSON as bytes.
        return [json.loads(value) if self.version == 2 else value for (value,) in self.query(sql, dag_id, task_id)]

    def xcom(self, dag_id, task_id):
        (value,) = self.xcoms(dag_id, task_id)
        return value

    def kill_task(self, dag_id, task_id):
        ((pid,),) = self.query("select pid from task_instance where dag_id = %s and task_id = %s", dag_id, task_id)
        assert pid in _with_descendants(self._processes["scheduler"].pid), "that process is not one of this stack's"
        os.kill(pid, signal.SIGKILL)

    def times(self, dag_id, task_id):
        """When the task began and ended in each run, oldest run first."""
        sql = f"""select task.start_date, task.end_date from task_instance task join dag_run using (dag_id, run_id)
            where dag_id = %s and task_id = %s order by dag_run.{self._date}"""
        return self.query(sql, dag_id, task_id)

    def tries(self, *dag_ids):
        """How often each of the authors' tasks has run, by DAG, logical date to the minute, and task."""
        sql = f"""select dag_id, left(dag_run.{self._date}::text, 16), task_id, try_number
            from task_instance join dag_run using (dag_id, run_id) where strpos(task_id, '__') = 0"""
        return {row[:3]: row[3] for row in self.query(sql) if row[0] in dag_ids}

    @property
    def credentials(self):
        return {"AIRFLOW_API_USERNAME": "admin", "AIRFLOW_API_PASSWORD": self.password}

    @cached_property
    def session(self):
        """On Airflow 2 the cookie of a login, and on 3 a token."""
        if self.version == 3:
            return {"AIRFLOW_API_TOKEN": self.token}
        with httpx.Client(base_url=self.url, timeout=120, trust_env=False) as browser:
            csrf = re.search(r'name="csrf_token"[^>]* value="([^"]+)"', browser.get("/login/").text)[1]
            browser.post("/login/", data={"username": "admin", "password": self.password, "csrf_token": csrf})
            return {"AIRFLOW_API_COOKIE": browser.cookies["session"]}

    def log(self, dag_id, task_id):
        paths = sorted(self.installation.home.glob(f"logs/dag_id={dag_id}/*/task_id={task_id}/*.log"))
        return "".join(path.read_text() for path in paths)
