"""What a build says of random Jinja, against what Airflow does with it. DAGSPEC_JINJA_TEXTS sets how many."""

import json
import os

from dagspec import compile_project
from tests.harness.stepper import INSIDE

TEXTS = int(os.environ.get("DAGSPEC_JINJA_TEXTS", "1000"))
HEAD = """
schedule: "@daily"
start: 2026-01-01
params:
  days: {type: integer, default: 3}
  table: {type: string, default: orders}
  full: {type: boolean, default: false}
  tables: {type: array, items: {type: string}, default: [orders, users]}
  options: {type: object, default: {mode: fast}}
tasks:
"""


def test_what_is_refused_fails_and_nearly_all_that_fails_is_refused(airflow, tmp_path):
    result = tmp_path / "fails.json"
    task = {"python": "random_jinja.grow", "args": {"path": str(result), "seed": 1, "count": TEXTS}}
    variables = {"AIRFLOW_VAR_STAGE": "dev", "AIRFLOW_CONN_PROBE": "generic://me:secret@127.0.0.1:1/main"}
    airflow.ask("set_environment", variables=variables)
    code = (INSIDE / "random_jinja.py").read_text()
    airflow.deploy({"flow": f"{HEAD}  grow: {json.dumps(task)}", "random_jinja.py": code})
    run = airflow.run("flow", "2026-01-15")
    assert run.state == "success", run.log
    fails = json.loads(result.read_text())

    lines = [f'  t{number}: {{bash: run, env: {{V: "{{{{ {text} }}}}"}}}}' for number, text in enumerate(fails)]
    found = compile_project({"flow.yaml": HEAD + "\n".join(lines)}, airflow=airflow.version).diagnostics
    texts = list(fails)
    # A format in the wrong dialect, or a null, fails nothing: it prints nonsense.
    refused = {
        texts[one.line - HEAD.count("\n") - 1] for one in found if one.code not in {"date-format", "null-as-text"}
    }
    failing = {text for text in texts if fails[text]}
    print(f"{len(failing)} of {len(texts)} fail, and {len(refused & failing)} of those are refused")
    assert len(texts) / 4 < len(failing) < len(texts) * 3 / 4
    assert sorted(refused - failing) == []
    assert len(refused) >= 0.95 * len(failing), "\n".join(sorted(failing - refused))
