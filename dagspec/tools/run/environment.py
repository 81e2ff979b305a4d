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
from dagspec.targets.catalog.lookup import PROVIDERS, shipped_providers

# What installs each version so that it works. `constraints/` says why the further limits are needed.
REQUIREMENTS = {
    "2.10": ("apache-airflow==2.10.5", "cryptography<47"),
    "2.11": ("apache-airflow==2.11.2", "cryptography<47"),
    "3.0": ("apache-airflow==3.0.6", "pyjwt<2.11", "fastapi<0.118"),
    "3.1": ("apache-airflow==3.1.8",),
    "3.2": ("apache-airflow==3.2.*",),
    "3.3": ("apache-airflow==3.3.2",),
    "3.4": ("apache-airflow-core==3.4.0", "apache-airflow-task-sdk==1.4.0", "apache-airflow-providers-standard"),
}
# The versions that do not install on Python 3.13.
_NEED_OLDER_PYTHON = ("2.10", "2.11", "3.0")
# Under these, a provider's name has two parts.
_FAMILIES = "apache|atlassian|cncf|common|dbt|microsoft"
_PROVIDER = re.compile(rf"\b{re.escape(PROVIDERS)}\.((?:(?:{_FAMILIES})\.)?[a-z0-9_]+)")
_OF_CHECKS = {"s3": "amazon", "gcs": "google", "http": "http"}
_OF_CONNECTION_TYPES = {"postgresql": "postgres", "aws": "amazon", "mssql": "microsoft.mssql", "https": "http"}


class InstallError(Exception):
    """Says that the environment could not be made."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "dagspec"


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
    """Yields the provider of each connection in the environment, since a spec does not say of what type one is."""
    for name, value in os.environ.items():
        found = (
            re.match(r'(\w+)://|.*"conn_type":\s*"(\w+)"', value, re.DOTALL)
            if name.startswith("AIRFLOW_CONN_")
            else None
        )
        if found:
            kind = found[1] or found[2]
            provider = _OF_CONNECTION_TYPES.get(kind, kind)
            if f"{PROVIDERS}.{provider}" in shipped_providers():
                yield provider


def own_python(project: Project, say: Callable[[str], object]) -> str:
    """Returns the Python of the environment for this project, which it first makes if there is none yet."""
    minor, providers = project.target.catalog, providers_used(project)
    requirements = [*REQUIREMENTS[minor], *providers]
    name = hashlib.sha256(repr([sys.version_info[:2], requirements]).encode()).hexdigest()[:12]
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
                needs_older = minor in _NEED_OLDER_PYTHON and sys.version_info >= (3, 13)
                _uv("venv", "--quiet", "--clear", "--python", "3.12" if needs_older else sys.executable, str(folder))
                _uv("pip", "install", "--compile-bytecode", "--python", str(python), *requirements)
                ready.touch()
    except OSError as error:
        raise InstallError(f"cannot make an environment in {folder.parent}: {error.strerror}") from None
    return str(python)


def _uv(*arguments: str) -> None:
    """Calls uv, which shows its progress on a terminal. Elsewhere it would list every package, so there it is quiet."""
    quiet = [] if sys.stderr.isatty() else ["--quiet"]
    # Behind a company's proxy only the system's certificates will do.
    environment = {"UV_SYSTEM_CERTS": "1", **os.environ}
    command = [sys.executable, "-m", "uv", *quiet, *arguments]
    if subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=2, check=False).returncode:
        raise InstallError("Airflow could not be installed; make an environment yourself, and name it with --python")
