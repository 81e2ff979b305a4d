"""Makes and keeps a Python environment with Airflow, for a user who has none."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from dagspec.diagnostics import listing
from dagspec.language.spec.conditions import Check
from dagspec.language.spec.walk import Holds
from dagspec.model.project import Project
from dagspec.support.caches import cache_folder
from dagspec.support.layouts import CONSTRAINTS
from dagspec.targets.catalog.lookup import PROVIDERS, shipped_providers

# The test environment of each version, whose pins in `constraints/` are known to work.
ENVIRONMENTS = {"2.10": "2.10", "2.11": "2", "3.0": "3.0", "3.1": "3.1", "3.2": "3.2", "3.3": "3", "3.4": "3.4"}
_PARTS_OF_AIRFLOW = ("apache-airflow==", "apache-airflow-core==", "apache-airflow-task-sdk==")
# With these, the user's settings for uv could replace a pin.
_CHANGE_VERSIONS = ("UV_OVERRIDE", "UV_CONSTRAINT")
_LINES_OF_AN_ERROR = 12
# The versions that do not install on Python 3.13.
_NEED_OLDER_PYTHON = ("2.10", "2.11", "3.0")
# Under these, a provider's name has two parts.
_FAMILIES = "apache|atlassian|cncf|common|dbt|microsoft"
_PROVIDER = re.compile(rf"\b{re.escape(PROVIDERS)}\.((?:(?:{_FAMILIES})\.)?[a-z0-9_]+)")
# A connection is written as a URI or as JSON.
_CONNECTION_TYPE = re.compile(r'(\w+)://|.*"conn_type":\s*"(\w+)"', re.DOTALL)
_OF_CHECKS = {"s3": "amazon", "gcs": "google", "http": "http"}
_OF_CONNECTION_TYPES = {"postgresql": "postgres", "aws": "amazon", "mssql": "microsoft.mssql", "https": "http"}


class InstallError(Exception):
    """Says that the environment could not be made."""


def providers_used(project: Project) -> list[str]:
    """Returns the distributions of the providers that the specs, their Python and the given connections need."""
    names = {*_named_in_specs(project), *_of_connections()}
    for path, content in project.code.items():
        if path.endswith(".py"):
            names.update(_PROVIDER.findall(content.decode()))
    return sorted(f"apache-airflow-providers-{re.sub('[._]', '-', name)}" for name in names)


def _named_in_specs(project: Project) -> Iterator[str]:
    for workflow in project.workflows.values():
        for ref in workflow.refs:
            yield from _PROVIDER.findall(project.catalog.home_of(ref.name))
        if workflow.entries(Holds.SQL):
            yield "common.sql"
        for _, entry in workflow.entries(Holds.JINJA):
            if isinstance(entry.holder, Check) and entry.key in _OF_CHECKS:
                yield _OF_CHECKS[entry.key]


def _of_connections() -> Iterator[str]:
    """Yields the provider of each `AIRFLOW_CONN_*` variable, since a spec does not give a connection's type."""
    for name, value in os.environ.items():
        if name.startswith("AIRFLOW_CONN_") and (found := _CONNECTION_TYPE.match(value)):
            kind = found[1] or found[2]
            provider = _OF_CONNECTION_TYPES.get(kind, kind)
            if f"{PROVIDERS}.{provider}" in shipped_providers():
                yield provider


def own_python(project: Project, say: Callable[[str], object]) -> str:
    """Returns the Python of the environment for this project, which it first makes if there is none yet."""
    minor, providers = project.target.catalog, providers_used(project)
    name = hashlib.sha256(repr([sys.version_info[:2], pins_of(minor), providers]).encode()).hexdigest()[:12]
    folder = cache_folder() / f"airflow-{minor}-{name}"
    python, ready = folder / "bin" / "python", folder / ".ready"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (ready.exists() and python.exists()):
                with_them = f" with {listing(providers)}" if providers else ""
                say(f"This Python has no Airflow, so Airflow {minor}{with_them} is installed into {folder}.")
                say("That is done once, and takes a minute or two. To use an Airflow of your own, pass --python.")
                _install(minor, providers, folder)
                ready.touch()
    except OSError as error:
        raise InstallError(f"cannot make an environment in {folder.parent}: {error.strerror}") from None
    return str(python)


def pins_of(minor: str) -> list[str]:
    """Returns the pin of every package that the tests have with this version of Airflow."""
    return (CONSTRAINTS / f"airflow-{ENVIRONMENTS[minor]}.txt").read_text("utf-8").split()


def parts_of_airflow(minor: str) -> list[str]:
    return [pin for pin in pins_of(minor) if pin.startswith(_PARTS_OF_AIRFLOW)]


def _install(minor: str, providers: list[str], folder: Path) -> None:
    """Installs Airflow as it is tested, and then the providers, which may need other versions of its libraries."""
    # The pins need Python 3.11.
    fits = (3, 11) <= sys.version_info < ((3, 13) if minor in _NEED_OLDER_PYTHON else (3, 14))
    _uv(folder.parent, "venv", "--clear", "--python", sys.executable if fits else "3.12", str(folder))
    own, others = folder / "airflow.txt", folder / "pins.txt"
    own.write_text("\n".join(parts_of_airflow(minor)), "utf-8")
    others.write_text("\n".join(pins_of(minor)), "utf-8")
    install = ["pip", "install", "--compile-bytecode", "--python", str(folder), "--override", str(own)]
    _uv(folder, *install, "--constraint", str(others), "--requirement", str(own))
    if providers:
        _uv(folder, *install, *providers)
    installed = _uv(folder, "pip", "freeze", "--python", str(folder)).split()
    if lacking := [pin for pin in parts_of_airflow(minor) if pin not in installed]:
        raise InstallError(f"uv did not install {lacking[0]}; make an environment yourself, and name it with --python")


def _uv(folder: Path, *arguments: str) -> str:
    """Calls uv in a folder that is no project, so that the user's own settings hold and no `[tool.uv]` does."""
    # Behind a company's proxy only the system's certificates will do.
    environment = {"UV_SYSTEM_CERTS": "1", **os.environ}
    environment = {name: value for name, value in environment.items() if name not in _CHANGE_VERSIONS}
    command = [sys.executable, "-m", "uv", *arguments]
    result = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if result.returncode and arguments[0] == "venv":
        raise InstallError(f"this Airflow needs Python {arguments[3]}, which uv cannot find or download; install it")
    if result.returncode:
        reason = "\n".join(result.stderr.splitlines()[-_LINES_OF_AN_ERROR:])
        advice = "make an environment yourself, and name it with --python"
        raise InstallError(f"Airflow could not be installed; {advice}. uv says:\n{reason}")
    return result.stdout
