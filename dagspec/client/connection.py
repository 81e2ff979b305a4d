"""Sends requests to one Airflow: it logs in, tries again while the server is away, and keeps secrets out of errors."""

from __future__ import annotations

import re
import ssl
import time
from collections.abc import Callable, Mapping
from typing import Any

import httpx

from dagspec.diagnostics.render import printable

TOKEN, USERNAME, PASSWORD = "AIRFLOW_API_TOKEN", "AIRFLOW_API_USERNAME", "AIRFLOW_API_PASSWORD"
COOKIE, CA_FILE = "AIRFLOW_API_COOKIE", "AIRFLOW_API_CA_FILE"
_TIMEOUT_SECONDS = 120
# What a proxy answers while the server behind it is away or overloaded.
_AWAY = (429, 502, 503, 504)
# An address that has never answered is more likely wrong than away, and a 500 is more likely a bug than bad luck.
_BRIEF_PATIENCE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 10
_SHORTEST_SECRET_TO_MASK = 6


class ApiError(Exception):
    """Says that the API could not be used. Its text is one line, and never holds a credential."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    """Holds the login to one Airflow, whose credentials are in `environment`.

    Once the server has answered, a request is repeated for `patience` seconds while it is away. `notify` is told so.
    """

    def __init__(
        self, url: str, version: int, environment: Mapping[str, str], patience: float, notify: Callable[[str], None]
    ) -> None:
        self.version = version
        self.root = re.sub(r"(/api/v[12])?/*$", "", url, count=1)
        self._patience, self._notify, self._has_answered = patience, notify, False
        token, cookie = (environment.get(name, "").strip() for name in (TOKEN, COOKIE))
        self._login = {"username": environment.get(USERNAME, ""), "password": environment.get(PASSWORD, "")}
        self._secrets = [token, cookie, *re.findall(r"=([^;]+)", cookie), self._login["password"].strip()]
        if not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", self.root):
            raise ApiError(f"--url must look like https://airflow.example.com; credentials go into {TOKEN}")
        self._client = httpx.Client(timeout=_TIMEOUT_SECONDS, verify=_trusted(environment), follow_redirects=False)
        self._renews_token = False
        if token:
            self._use_token(token)
        elif cookie:
            self._use_cookie(cookie)
        elif not self._login["username"]:
            raise ApiError(f"no credentials: set {TOKEN}, or {USERNAME} and {PASSWORD}, or {COOKIE}")
        elif version == 2:
            self._client.auth = (self._login["username"], self._login["password"])
        else:
            self._log_in()
            self._renews_token = True

    def call(self, method: str, path: str, **options: Any) -> Mapping[str, Any]:
        """Makes one request of the API and returns its JSON answer. Any failure raises an `ApiError`."""
        url = f"{self.root}/api/v{self.version - 1}/{path}"
        response = self._send(method, url, options)
        if response.status_code in {401, 403} and self._renews_token:
            # A long backfill outlives a token.
            self._log_in()
            response = self._send(method, url, options)
        return self._body_of(response)

    def _log_in(self) -> None:
        self._client.headers.pop("Authorization", None)
        answer = self._body_of(self._send("POST", f"{self.root}/auth/token", {"json": self._login}))
        self._use_token(str(answer.get("access_token", "")))

    def _use_token(self, token: str) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise ApiError(f"the token is empty or holds a character that no token has; check {TOKEN}")
        self._secrets.append(token)
        self._client.headers["Authorization"] = f"Bearer {token}"

    def _use_cookie(self, cookie: str) -> None:
        if not re.fullmatch(r"[ -~]+", cookie):
            raise ApiError(f"the cookie holds a character that no cookie has; check {COOKIE}")
        name = "session" if self.version == 2 else "_token"
        self._client.headers["Cookie"] = cookie if "=" in cookie.rstrip("=") else f"{name}={cookie}"

    def _send(self, method: str, url: str, options: Mapping[str, Any]) -> httpx.Response:
        began, pause, has_notified = time.monotonic(), 0.5, False
        while True:
            patience = self._patience if self._has_answered else _BRIEF_PATIENCE_SECONDS
            try:
                response = self._client.request(method, url, **options)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                trouble = f"cannot reach {self.root}: {error or type(error).__name__}"
                if "CERTIFICATE_VERIFY_FAILED" in trouble:
                    raise self._error(f"{trouble}; for a private CA, name its PEM file in {CA_FILE}") from None
                if time.monotonic() - began >= patience:
                    raise self._error(trouble) from None
            else:
                if response.status_code not in _AWAY:
                    self._has_answered = True
                    patience = _BRIEF_PATIENCE_SECONDS if response.status_code == 500 else 0
                if time.monotonic() - began >= patience:
                    return response
                trouble = f"{self.root} answers {response.status_code}"
            if patience > _BRIEF_PATIENCE_SECONDS and not has_notified:
                self._notify(f"{self._error(trouble)}; trying again for {patience:g}s")
                has_notified = True
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _body_of(self, response: httpx.Response) -> Mapping[str, Any]:
        status, request = response.status_code, response.request
        asked = f"{request.method} {request.url.copy_with(query=None)}"
        if status in {401, 403}:
            advice = f"check {TOKEN}, {COOKIE}, or {USERNAME} and {PASSWORD}, and that user's permissions"
            raise self._error(f"Airflow refused the credentials ({status}) for {asked}; {advice}", status)
        if response.is_redirect:
            # The query of a login page's address may hold a secret of its own.
            target = re.split(r"[?#]", response.headers.get("location", ""))[0].rpartition("@")[2]
            advice = "redirects are not followed, so give that address as --url or, if it is a login page, credentials"
            raise self._error(f"{asked} leads to {target[:200]}; {advice}", status)
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.is_success and isinstance(body, dict):
            return body
        detail: object = "not an answer of Airflow's API"
        if isinstance(body, dict):
            detail = body.get("detail") or body.get("title") or body.get("error")
        is_wrong_address = status in {404, 405} or response.is_success
        advice = f"; is this the address of Airflow {self.version}?" if is_wrong_address else ""
        raise self._error(f"{asked} gave {status}: {self._masked(str(detail))[:200].rstrip('.')}{advice}", status)

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_SECRET_TO_MASK:
                text = text.replace(secret, "***")
        return text

    def _error(self, message: str, status: int | None = None) -> ApiError:
        """Makes an error whose text is one printable line, with the credentials masked."""
        return ApiError(printable(" ".join(self._masked(message).split())), status)


def _trusted(environment: Mapping[str, str]) -> ssl.SSLContext | bool:
    """Returns what to check the server's certificate against: the private CA, or else the usual ones."""
    if not (path := environment.get(CA_FILE)):
        return True
    try:
        return ssl.create_default_context(cafile=path)
    except OSError as error:
        raise ApiError(printable(f"cannot read certificates from {path}, which {CA_FILE} names: {error}")) from None
