"""Reads the credentials for an Airflow from the environment, and turns them into headers."""

from __future__ import annotations

import re
import subprocess
from base64 import b64encode
from collections.abc import Callable, Mapping

from dagspec.client.api import ApiError

TOKEN, TOKEN_COMMAND = "AIRFLOW_API_TOKEN", "AIRFLOW_API_TOKEN_COMMAND"
USERNAME, PASSWORD, COOKIE = "AIRFLOW_API_USERNAME", "AIRFLOW_API_PASSWORD", "AIRFLOW_API_COOKIE"
# The first of these that is set is used.
WAYS = (TOKEN, TOKEN_COMMAND, COOKIE, USERNAME)
EVERY_WAY = f"{TOKEN}, {TOKEN_COMMAND}, {COOKIE}, or {USERNAME} and {PASSWORD}"
_SECONDS_FOR_THE_COMMAND = 120
_SHORTEST_SECRET_TO_MASK = 6
# A token may end in `=`, but has none before that.
_NAME_AND_VALUE = re.compile(r"[^=]+=[^=]")


class Credentials:
    """Logs in with the first of `WAYS` that is set. `log_in` gets a token from Airflow 3 for a password."""

    def __init__(self, environment: Mapping[str, str], version: int, log_in: Callable[[dict[str, str]], str]) -> None:
        self._version, self._log_in = version, log_in
        self._way = next((name for name in WAYS if environment.get(name, "").strip()), "")
        if not self._way:
            raise ApiError(f"no credentials: set {EVERY_WAY}")
        self._given, self._password = environment[self._way].strip(), environment.get(PASSWORD, "")
        self._secrets = [self._password.strip()]

    @property
    def can_be_renewed(self) -> bool:
        return self._way == TOKEN_COMMAND or (self._way == USERNAME and self._version > 2)

    def headers(self) -> dict[str, str]:
        """Returns the headers that log a request in, with a new token where there is a way to get one."""
        if self._way == TOKEN_COMMAND:
            printed = _printed_by(self._given)
            if "\n" in printed:
                raise ApiError(f"{TOKEN_COMMAND} printed several lines; it must print the token and nothing else")
            return self._cookie(printed) if _NAME_AND_VALUE.match(printed) else self._bearer(printed)
        if self._way != USERNAME:
            return self._cookie(self._given) if self._way == COOKIE else self._bearer(self._given)
        if self._version > 2:
            return self._bearer(self._log_in({"username": self._given, "password": self._password}))
        self._secrets.append(b64encode(f"{self._given}:{self._password}".encode(errors="replace")).decode())
        return {"Authorization": f"Basic {self._secrets[-1]}"}

    def masked(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_SECRET_TO_MASK:
                text = text.replace(secret, "***")
        return text

    def _bearer(self, token: str) -> dict[str, str]:
        if not re.fullmatch(r"[!-~]+", token):
            raise ApiError(f"the token is empty or holds a character that no token has; check {self._way}")
        self._secrets.append(token)
        return {"Authorization": f"Bearer {token}"}

    def _cookie(self, cookie: str) -> dict[str, str]:
        if not re.fullmatch(r"[ -~]+", cookie):
            raise ApiError(f"the cookie holds a character that no cookie has; check {self._way}")
        if not _NAME_AND_VALUE.match(cookie):
            cookie = f"{'session' if self._version == 2 else '_token'}={cookie}"
        self._secrets += re.findall(r"=([^;]+)", cookie)
        # Airflow 3's cookie holds its token, which 3.0 reads only from this header.
        token = re.search(r"(?:^|; *)_token=([^;]+)", cookie)
        return {"Cookie": cookie} | (self._bearer(token[1]) if token else {})


def _printed_by(command: str) -> str:
    """Runs the user's command in a shell. What it says on standard error, such as a hint to log in, is shown."""
    try:
        result = subprocess.run(
            ["sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=_SECONDS_FOR_THE_COMMAND,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ApiError(f"{TOKEN_COMMAND} has not ended after {_SECONDS_FOR_THE_COMMAND}s") from None
    if result.returncode:
        raise ApiError(f"{TOKEN_COMMAND} exited with {result.returncode}")
    return result.stdout.decode(errors="replace").strip()
