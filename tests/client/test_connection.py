"""What stands between the commands and Airflow: proxies, certificates, redirects, and lists that change while read."""

import shutil
from datetime import datetime, timezone
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest

from dagspec.client.api import ApiError, UnclearAnswerError, connection
from dagspec.client.api.connection import CA_FILE, Connection
from dagspec.client.api.credentials import COOKIE, PASSWORD, TOKEN, TOKEN_COMMAND, USERNAME
from dagspec.client.api.rest_api import AirflowApi
from tests.harness.web import own_certificate, serving

SECRET = "s3cret-value"


@pytest.fixture(autouse=True)
def _without_waiting(monkeypatch):
    """Each look at the clock moves it on by a second."""
    clock = type("Clock", (), {"sleep": staticmethod(lambda _: None), "monotonic": staticmethod(count().__next__)})
    monkeypatch.setattr(connection, "time", clock)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def connect(url, notify=print, **environment):
    return Connection(url, 3, environment or {TOKEN: SECRET}, 60, notify)


def refusal(url, **environment):
    with pytest.raises(ApiError) as error:
        connect(url, **environment).call("GET", "dags")
    assert SECRET not in str(error.value)
    return str(error.value)


def test_a_server_that_has_answered_is_waited_for_but_not_for_ever():
    replies, notes = iter([(200, {}), None, (503, b"<html>"), (429, {}), (200, {"ok": 1})]), []
    with serving(lambda request: next(replies, (502, b""))) as url:
        client = connect(url, notes.append)
        assert [client.call("GET", "dags") for _ in range(2)] == [{}, {"ok": 1}]
        assert [note.endswith("trying again for 60s") for note in notes] == [True]
        with pytest.raises(ApiError, match="gave 502"):
            client.call("GET", "dags")


def test_a_first_request_gets_a_few_tries_however_slowly_they_fail():
    replies = iter([None, (502, b""), None, (200, {"ok": 1}), *[None] * 4, (200, {})])
    with serving(lambda request: next(replies)) as url:
        assert connect(url).call("GET", "dags") == {"ok": 1}
        assert "cannot reach" in refusal(url)


@pytest.mark.parametrize("environment", [{TOKEN: SECRET}, {COOKIE: SECRET}, {USERNAME: "me", PASSWORD: SECRET}])
def test_no_secret_follows_a_redirect_or_comes_back_in_an_error(environment):
    reached = []
    with (
        serving(reached.append) as elsewhere,
        serving(lambda request: (307, {}, ("Location", f"{elsewhere}/login?state=private"))) as url,
    ):
        message = refusal(url, **environment)
    assert (reached, f"leads to {elsewhere}/login;" in message) == ([], True)
    with serving(lambda request: (400, {"detail": f"{'x' * 195}{SECRET}\n\x1b[2J"})) as url:
        assert refusal(url, **environment).endswith("x*** \\x1b")


@pytest.mark.parametrize("written", [SECRET, f" _token={SECRET}\n"])
def test_a_cookie_is_given_by_its_value_or_whole(written):
    with serving(lambda request: (200, dict(request.headers))) as url:
        headers = connect(url, **{COOKIE: written}).call("GET", "dags")
    assert (headers["Cookie"], headers["Authorization"]) == (f"_token={SECRET}", f"Bearer {SECRET}")


@pytest.mark.parametrize(
    ("command", "message"),
    [("exit 3", "exited with 3"), ("true", "is empty"), (f"echo {SECRET} and more", "character")],
)
def test_a_token_command_that_gives_no_token(command, message):
    assert message in refusal("https://127.0.0.1:1", **{TOKEN_COMMAND: command})


def test_credentials_go_to_another_host_unencrypted_only_when_asked():
    with pytest.raises(ApiError, match="--allow-http"):
        connect("http://airflow.example.com")
    # None of these sends a request.
    assert Connection("http://airflow.example.com", 3, {TOKEN: SECRET}, 60, print, allows_http=True).root
    assert [connect(url).root for url in ("http://localhost:1", "http://[::1]:1")] == [
        "http://localhost:1",
        "http://[::1]:1",
    ]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("https_proxy", "socks5://127.0.0.1:1", "socksio"),
        ("https_proxy", f"socks4://me:{SECRET}@127.0.0.1:1", "is no address"),
        ("SSL_CERT_FILE", "/no/such.pem", "SSL_CERT_FILE"),
    ],
)
def test_settings_that_no_client_can_be_made_with(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(ApiError, match=message) as error:
        connect("https://airflow.example.com")
    assert SECRET not in str(error.value)


def test_a_proxy_is_used_beside_ipv6_addresses_in_no_proxy(monkeypatch):
    with serving(lambda request: (200, {"asked": request.path})) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "[::1],fd00::/8")
        client = Connection("http://airflow.invalid", 3, {TOKEN: SECRET}, 60, print, allows_http=True)
        assert client.call("GET", "dags") == {"asked": "http://airflow.invalid/api/v2/dags"}


def test_retry_after_is_honoured_and_an_unclear_write_is_not_repeated(monkeypatch):
    replies, pauses = iter([(200, {}), (429, {}, ("Retry-After", "17")), (504, b""), (200, {})]), []
    monkeypatch.setattr(connection.time, "sleep", pauses.append)
    with serving(lambda request: next(replies)) as url:
        client = connect(url)
        client.call("GET", "dags")
        with pytest.raises(UnclearAnswerError):
            client.call("POST", "clear", is_repeatable=False)
    assert (pauses, next(replies)) == ([17], (200, {}))


def test_an_expired_token_is_renewed():
    tokens = iter(["first-token", "second-token"])

    def answer(request):
        if request.path == "/auth/token":
            return 201, {"access_token": next(tokens)}
        return (200 if request.headers["Authorization"] == "Bearer second-token" else 401), {}

    with serving(answer) as url:
        assert connect(url, **{USERNAME: "me", PASSWORD: SECRET}).call("GET", "dags") == {}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_private_ca(tmp_path):
    certificate = own_certificate(tmp_path / "ca.pem")
    with serving(lambda request: (200, {}), certificate) as url:
        assert CA_FILE in refusal(url)
        assert "cannot read certificates" in refusal(url, **{TOKEN: SECRET, CA_FILE: str(tmp_path / "none.pem")})
        assert connect(url, **{TOKEN: SECRET, CA_FILE: str(certificate)}).call("GET", "dags") == {}


@pytest.mark.parametrize(("page_size", "leaving"), [(1, 0), (2, 1), (7, 0), (7, 1), (7, 5), (100, 20)])
def test_paging_loses_nothing_while_earlier_items_leave_the_list(page_size, leaving):
    fields = {"dag_id": "d", "logical_date": "2026-01-01T00:00:00Z", "state": "running", "run_type": "manual"}
    runs, received = [{"dag_run_id": str(number), **fields} for number in range(130)], []

    def answer(request):
        offset = int(parse_qs(urlsplit(request.path).query)["offset"][0])
        runs[:leaving] = [run for run in runs[:leaving] if int(run["dag_run_id"]) not in received]
        return 200, {"dag_runs": runs[offset : offset + page_size], "total_entries": len(runs)}

    with serving(answer) as url:
        for run in AirflowApi(connect(url)).runs_before("d", datetime.now(timezone.utc)):
            received.append(int(run.id))
    assert received == list(range(130))


@pytest.mark.parametrize("answer", [{}, {"status": "ok"}, {"dag_id": "d"}])
def test_json_that_is_not_airflows_is_said_to_be_so(answer):
    with serving(lambda request: (200, answer)) as url:
        api = AirflowApi(connect(url))
        for ask in (api.dag, api.active_runs, api.edges):
            with pytest.raises(ApiError, match="is this the address of Airflow's API"):
                ask("d")


def test_a_token_command_that_prints_more_than_the_token_is_refused():
    assert "printed several lines" in refusal("http://127.0.0.1:1", **{TOKEN_COMMAND: f"echo hello; echo {SECRET}"})
