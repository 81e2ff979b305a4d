"""What needs the large providers: dbt's models as a group from astronomer-cosmos, and the `gcs` check."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.harness.installation import python_of
from tests.harness.projects import REPOSITORY, dagspec, write_files

PAGES = [["in/2026-01-01.csv", "in/2026-01-01.csv.tmp"], ["in/late.parquet", "in/tmp/0.json", "out/"]]
CHECKS = {
    "success": ["lake/in/2026-01-01.csv", "lake/in/**/*.parquet", "lake/in/"],
    "skipped": ["lake/in/2026", "lake/in/*.json", "lake/out/*"],
    "failed": ["pond/x"],
}


class Storage(BaseHTTPRequestHandler):
    """Answers the listing of Google's JSON API for the one bucket `lake`, in two pages."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        page = int(query.get("pageToken", 0))
        names = [{"name": name} for name in PAGES[page] if name.startswith(query.get("prefix", ""))]
        self.send_response(200 if url.path.endswith("/b/lake/o") else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"items": names, **({} if page else {"nextPageToken": "1"})}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def storage(monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Storage)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    connection = {"conn_type": "google_cloud_platform", "extra": {"is_anonymous": True, "project": "test"}}
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(connection))
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield
    server.shutdown()


def dbt_models(folder):
    output = {"type": "duckdb", "path": str(folder / "shop.duckdb")}
    files = {
        "dbt_project.yml": {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}},
        "profiles.yml": {"shop": {"target": "dev", "outputs": {"dev": output}}},
        "models/orders.sql": "select 1 as amount",
        "models/totals.sql": "select sum(nonsense) as total from {{ ref('orders') }}",
    }
    write_files(folder, files)
    dbt = {
        "dbt_executable_path": str(REPOSITORY / ".envs" / "dbt" / "bin" / "dbt"),
        "invocation_mode": {"$ref": "cosmos.constants.InvocationMode.SUBPROCESS"},
    }
    profile = {"profile_name": "shop", "target_name": "dev", "profiles_yml_filepath": str(folder / "profiles.yml")}
    return {
        "group": "cosmos.DbtTaskGroup",
        "with": {
            "project_config": {"$object": "cosmos.ProjectConfig", "args": [str(folder)]},
            "profile_config": {"$object": "cosmos.ProfileConfig", "with": profile},
            "execution_config": {"$object": "cosmos.ExecutionConfig", "with": dbt},
            "render_config": {"$object": "cosmos.RenderConfig", "with": {**dbt, "emit_datasets": False}},
        },
    }


@pytest.mark.xdist_group("providers")
def test_dbt_models_and_gcs_checks(version, storage, tmp_path, monkeypatch):
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    checks = {f"{state}{number}": uri for state, uris in CHECKS.items() for number, uri in enumerate(uris)}
    tasks = {
        "extract": {"bash": "true"},
        "models": {"needs": "extract", **dbt_models(tmp_path / "shop")},
        "publish": {"needs": "models"},
        "alert": {"needs": "models", "trigger_rule": "one_failed"},
        **{name: {"requires": {"it": {"gcs": f"gs://{uri}", "conn": "lake"}}} for name, uri in checks.items()},
    }
    specs = write_files(tmp_path / "specs", {"shop": {"tasks": tasks}})
    options = ["--airflow", version, "--python", python_of(f"{version}-providers"), "--format", "json"]
    result = dagspec("run", specs, "shop", *options)
    assert result.out, result.err
    states = json.loads(result.out)["runs"][0]["tasks"]
    assert {name: states[f"{name}__requires__it"] for name in checks} == {name: name[:-1] for name in checks}, (
        result.err
    )
    ends = [states[task] for task in ("models.orders_run", "models.totals_run", "publish", "alert")]
    assert ends == ["success", "failed", "upstream_failed", "success"], result.err
    assert "nonsense" in result.err
