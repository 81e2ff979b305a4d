"""What stands between the commands and Airflow: proxies, certificates, redirects, and lists that change while read."""

import shutil
from datetime import datetime, timezone
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest

from dagspec.client import connection
from dagspec.client.connection import CA_FILE, COOKIE, PASSWORD, TOKEN, USERNAME, ApiError, Connection
from dagspec.client.rest_api import AirflowApi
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
    with serving(lambda request: (200, {"cookie": request.headers["Cookie"]})) as url:
        assert connect(url, **{COOKIE: written}).call("GET", "dags") == {"cookie": f"_token={SECRET}"}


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
