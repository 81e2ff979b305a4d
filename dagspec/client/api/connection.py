"""Sends HTTP requests to one Airflow: it logs in, retries while the server is down, and keeps secrets out of errors."""

from __future__ import annotations

import re
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from functools import partial
from ipaddress import ip_address
from typing import Any, NoReturn
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from dagspec.client.api import ApiError, UnclearAnswerError
from dagspec.client.api.credentials import EVERY_WAY, TOKEN, Credentials
from dagspec.diagnostics.render import printable

# What a proxy answers while the server behind it is down or overloaded.
_UNAVAILABLE = (429, 502, 503, 504)
# After these, the request has surely not been sent.
_NOT_CONNECTED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# An address that has never answered is more likely wrong than down, and a 500 is more likely a bug than bad luck.
_FEW_TRIES = 4
_LONGEST_PAUSE_SECONDS = 10
CA_FILE = "AIRFLOW_API_CA_FILE"
_TIMEOUT_SECONDS = 120


class _JsonObject(dict[str, Any]):
    """A JSON object from the server. A missing field raises an `ApiError`, since the URL is then probably wrong."""

    def __init__(self, origin: ApiError, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self._origin = origin

    def __missing__(self, key: str) -> NoReturn:
        raise ApiError(f"{self._origin} without {key!r}; is this the address of Airflow's API?")


class Connection:
    """Holds the login to one Airflow, whose credentials are in `environment`.

    If the server has answered before and then goes down, a request is retried for `patience` seconds. `notify` is given
    a line that says so.
    """

    def __init__(
        self,
        url: str,
        version: int,
        environment: Mapping[str, str],
        patience: float,
        notify: Callable[[str], None],
        allows_http: bool = False,
    ) -> None:
        self.version, self.notify = version, notify
        self.root = re.sub(r"(/api/v[12])?/*$", "", url, count=1)
        self._patience, self._has_answered = patience, False
        if not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", self.root):
            raise ApiError(f"--url must look like https://airflow.example.com; credentials go into {TOKEN}")
        self._client = _client_for(self.root, environment, allows_http)
        self._credentials = Credentials(environment, version, self._log_in)
        self._renew_credentials()

    def call(self, method: str, path: str, *, is_repeatable: bool = True, **options: Any) -> Mapping[str, Any]:
        """Makes one request of the API and returns its JSON answer. Any failure raises an `ApiError`.

        A request that is not repeatable raises an `UnclearAnswerError` where it may have been carried out.
        """
        url = f"{self.root}/api/v{self.version - 1}/{path}"
        response = self._send(method, url, options, is_repeatable)
        # A long backfill outlives a token. A proxy may then send the request to its login page.
        if (response.status_code in {401, 403} or response.is_redirect) and self._credentials.can_be_renewed:
            self._renew_credentials()
            response = self._send(method, url, options, is_repeatable)
        return {} if response.status_code == 204 else self._body_of(response)

    def _renew_credentials(self) -> None:
        for name in ("Authorization", "Cookie"):
            self._client.headers.pop(name, None)
        self._client.headers.update(self._credentials.headers())

    def _log_in(self, login: dict[str, str]) -> str:
        answer = self._body_of(self._send("POST", f"{self.root}/auth/token", {"json": login}, is_repeatable=True))
        return str(answer.get("access_token", ""))

    def _send(self, method: str, url: str, options: Mapping[str, Any], is_repeatable: bool) -> httpx.Response:
        began, pause, has_notified, tries = time.monotonic(), 0.5, False, 0
        while True:
            response, trouble = self._send_once(method, url, options, is_repeatable)
            tries += 1
            is_down = response is None or response.status_code in _UNAVAILABLE
            self._has_answered = self._has_answered or not is_down
            if response is not None and not is_down and response.status_code != 500:
                return response
            asked_pause = _retry_after(response)
            is_patient = is_down and self._has_answered
            is_late = time.monotonic() - began + asked_pause >= self._patience
            if is_late or (tries >= _FEW_TRIES and not is_patient):
                if response is None:
                    raise self._error(trouble)
                return response
            if is_patient and not has_notified:
                self.notify(f"{self._error(trouble)}; trying again for {self._patience:g}s")
                has_notified = True
            time.sleep(max(pause, asked_pause))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _send_once(
        self, method: str, url: str, options: Mapping[str, Any], is_repeatable: bool
    ) -> tuple[httpx.Response | None, str]:
        """Returns the response, or None if there was none, and the message to show if the caller gives up."""
        response = None
        try:
            response = self._client.request(method, url, **options)
            trouble, is_unclear = f"{self.root} answers {response.status_code}", response.is_server_error
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            trouble = f"cannot reach {self.root}: {error or type(error).__name__}"
            if "CERTIFICATE_VERIFY_FAILED" in trouble:
                raise self._error(f"{trouble}; for a private CA, name its PEM file in {CA_FILE}") from None
            is_unclear = not isinstance(error, _NOT_CONNECTED)
        if is_unclear and not is_repeatable:
            raise UnclearAnswerError(str(self._error(trouble)))
        return response, trouble

    def _body_of(self, response: httpx.Response) -> Mapping[str, Any]:
        status, request = response.status_code, response.request
        asked = f"{request.method} {request.url.copy_with(query=None)}"
        if status in {401, 403}:
            advice = f"check {EVERY_WAY}, and that user's permissions"
            raise self._error(f"Airflow refused the credentials ({status}) for {asked}; {advice}", status)
        if response.is_redirect:
            # The query of a login page's address may hold a secret of its own.
            target = re.split(r"[?#]", response.headers.get("location", ""))[0].rpartition("@")[2]
            advice = "redirects are not followed, so give that address as --url or, if it is a login page, credentials"
            raise self._error(f"{asked} leads to {target[:200]}; {advice}", status)
        try:
            body = response.json(object_hook=partial(_JsonObject, self._error(f"{asked} gave {status}, but")))
        except ValueError:
            body = None
        if response.is_success and isinstance(body, dict):
            return body
        detail: object = "not an answer of Airflow's API"
        if isinstance(body, dict) and not response.is_success:
            detail = body.get("detail") or body.get("title") or body.get("error")
        is_wrong_address = status in {404, 405} or response.is_success
        advice = f"; is this the address of Airflow {self.version}?" if is_wrong_address else ""
        raise self._error(
            f"{asked} gave {status}: {self._credentials.masked(str(detail))[:200].rstrip('.')}{advice}", status
        )

    def _error(self, message: str, status: int | None = None) -> ApiError:
        """Makes an error whose text is one printable line, with the credentials masked."""
        return ApiError(printable(" ".join(self._credentials.masked(message).split())), status)


def _retry_after(response: httpx.Response | None) -> float:
    """Returns the seconds to wait by the `Retry-After` header, which holds either a number or a date."""
    written = "" if response is None else response.headers.get("Retry-After", "")
    if re.fullmatch(r"[0-9]{1,9}", written):
        return int(written)
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(written) - datetime.now(timezone.utc)).total_seconds())
    return 0


def _client_for(url: str, environment: Mapping[str, str], allows_http: bool) -> httpx.Client:
    """Makes the HTTP client for an address, with the certificates and the proxy that the environment names."""
    try:
        address = urlsplit(url)
    except ValueError as error:
        raise ApiError(printable(f"--url is no address: {error}")) from None
    is_local = _is_loopback(address.hostname or "")
    if address.scheme == "http" and not (is_local or allows_http):
        raise ApiError("over http:// anyone on the way can read the credentials; write https://, or add --allow-http")
    # httpx would read the proxies itself, but fails on some forms of NO_PROXY that other programs take.
    proxies = {} if is_local or proxy_bypass(address.netloc) else getproxies()
    proxy, trusted = proxies.get(address.scheme) or proxies.get("all"), _ssl_context(environment)
    try:
        proxy = proxy if proxy is None or "://" in proxy else f"http://{proxy}"
        return httpx.Client(timeout=_TIMEOUT_SECONDS, verify=trusted, proxy=proxy, trust_env=False)
    except ImportError:
        raise ApiError(
            "a SOCKS proxy needs the package socksio; install it, or name Airflow's host in NO_PROXY"
        ) from None
    except (ValueError, httpx.InvalidURL):
        # The proxy's address may hold a password.
        raise ApiError(
            f"{address.scheme.upper()}_PROXY or ALL_PROXY is no address of an HTTP or SOCKS5 proxy"
        ) from None


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _ssl_context(environment: Mapping[str, str]) -> ssl.SSLContext:
    """Returns what to check the server's certificate against: the private CA, or else the usual ones."""
    path = environment.get(CA_FILE)
    try:
        return ssl.create_default_context(cafile=path) if path else httpx.create_ssl_context()
    except OSError as error:
        source = f"{path}, which {CA_FILE} names" if path else "the file that SSL_CERT_FILE names"
        raise ApiError(printable(f"cannot read certificates from {source}: {error}")) from None
