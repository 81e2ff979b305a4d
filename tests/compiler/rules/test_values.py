"""Values whose types do not fit, and text from outside the spec that would run as code."""

import json

import pytest

from dagspec.language.spec.shell import STRICT, strict
from tests.harness.marked import DAILY, assert_as_marked
from tests.harness.projects import codes, compiled

PARAMS = r"""
params:
  name: {type: string, default: a}
  days: {type: integer, default: 3}
  region: {enum: [eu, us], default: eu}
  since: {type: string, format: date, default: "2026-01-01"}
  table: {type: string, pattern: '^[a-z_]+$', default: a}
  month: {type: string, pattern: '^\d{4}-(0[1-9]|1[0-2])$', default: 2026-01}
  half: {type: string, pattern: '^a|b$', default: a}
  optional: {type: [string, 'null'], default: null}
  loose: {type: string, pattern: '^[ -z]+$', default: a}
  tables: {type: array, items: {type: string}, default: []}
  ids: {type: array, items: {type: integer}, default: []}
  items: {type: integer, default: 1}
"""
JOBS = """
    def count() -> int: ...
    def word() -> str: ...
    def words() -> list[str]: ...
    def take(days: int = 0, full: bool | None = None, names: list = (), anything=None): ...
"""
SLACK = "airflow.providers.slack.notifications.slack"


def flow_with(task, mark):
    sources = "  count: {python: jobs.count}\n  word: {python: jobs.word}\n  line: {bash: x}\n"
    flow = f"{DAILY}{PARAMS}tasks:\n{sources}  t: {{needs: [count, word, line], {task}}} {mark and '#= ' + mark}"
    return {"flow": flow, "jobs.py": JOBS}


@pytest.mark.parametrize(
    ("jinja", "code"),
    [
        ("{{ dag_run.execution_date }}", "jinja-attribute"),
        ("{{ ds.strftime('%Y') }}", "jinja-attribute"),
        ("{{ dag_run.run_after.in_timezone('UTC') }}", "jinja-attribute"),
        ("{{ var.stage }}", "jinja-attribute"),
        ("{{ conn.db.hots }}", "jinja-attribute"),
        ("{{ macros.ds_ad(ds, 1) }}", "jinja-attribute"),
        ("{% set day = ds %}{{ day.year }}", "jinja-attribute"),
        ("{% for t in params.tables %}{{ t.year }}{% endfor %}", "jinja-attribute"),
        ("{{ ds | ds_nodash }}", "jinja-type"),
        ("{{ ds - macros.timedelta(days=1) }}", "jinja-type"),
        ("{{ logical_date.add(day=1) }}", "jinja-type"),
        ("{{ macros.ds_add(ds_nodash, 1) }}", "jinja-type"),
        ("{{ macros.ds_add(ds, var.value.days) }}", "jinja-type"),
        ("{{ ti.xcom_pull(task_id='count') }}", "jinja-type"),
        ("{{ ti.xcom_pull('line') + 1 }}", "jinja-type"),
        ("{{ params.items }}", "jinja-type"),
        ("{{ dag_run.conf.get('order').values }}", "jinja-type"),
        ("{{ dag_run.conf['days'] or 1 }}", "jinja-attribute"),
        ("{{ params.optional.upper() }}", "jinja-attribute"),
        ("{{ prev_start_date_success.year }}", "jinja-attribute"),
        ("{{ logical_date.in_timezone('Europe/Pariss') }}", "date-format"),
        ("{{ logical_date.start_of('quarter') }}", "date-format"),
        ("{{ params.optional and params.optional.upper() or '' }}", ""),
        ("{{ ti.xcom_pull('count', key='rows') }}", "unknown-xcom-task"),
        ("{{ dag_run.conf.days if dag_run.conf else 1 }}", ""),
        ("{{ logical_date.isoformat }}", "jinja-type"),
        ("{% for n in params.days %}{% endfor %}", "jinja-type"),
        ("{{ logical_date.format('%Y-%m-%d') }}", "date-format"),
        ("{{ logical_date.format('yyyy-MM-dd') }}", "date-format"),
        ("{{ logical_date.strftime('YYYY-MM-DD') }}", "date-format"),
        ("{{ logical_date.strftime('%Y-%M-%d') }}", "date-format"),
        ("{{ macros.ds_format(ds, '%Y%m%d', '%d') }}", "date-format"),
        ("{{ dag_run.execution_date | default(ds) }}", ""),
        ("{{ dag_run.execution_date if dag_run.execution_date is defined else ds }}", ""),
        ("{% set x = ds %}{% if params.days %}{% set x = logical_date %}{% endif %}{{ x.year }}", ""),
        ("{% set x = logical_date %}{% if params.days %}{% set x = ds %}{% else %}{{ x.year }}{% endif %}", ""),
        ("{% macro year(ds) %}{{ ds.year }}{% endmacro %}{{ year(logical_date) }}", ""),
        ("{% with ds = logical_date %}{{ ds.year }}{% endwith %}", ""),
        ("{% set ds %}1{% endset %}{% set a, b = 1, 2 %}{{ a + b }}{% filter upper %}x{% endfilter %}", ""),
        (
            "{{ macros.plugin.anything(1) }} {{ task.anything }} {{ (prev_start_date_success or logical_date).year }}",
            "",
        ),
        ("{{ params['items'] + params.get('days') }} {{ dag_run.conf.items() | list }}", ""),
        ("{{ logical_date.format('[%d] YYYY') }} {{ logical_date.strftime('ADDED_%Y') }} {{ '%d' % 1 }}", ""),
        ("{{ ti.xcom_pull('count') + 1 }} {{ var.value.get('a', 1) + 1 }} {{ var.json.a.b }}", ""),
    ],
)
def test_jinja_is_checked_against_the_types_of_its_values(tmp_path, jinja, code):
    assert_as_marked(tmp_path, flow_with(f'bash: x, env: {{V: "{jinja}"}}', code))


def test_each_airflow_has_its_own_attributes(tmp_path):
    jinja = "{{ dag_run.execution_date }} {{ dag_run.run_after }}"
    (found,) = assert_as_marked(tmp_path, flow_with(f'bash: "{jinja}"', "jinja-attribute"), airflow=2)
    assert "'run_after'" in found.message


@pytest.mark.parametrize(("key", "code"), [("bash", "shell-injection"), ("conn: db, sql", "sql-injection")])
@pytest.mark.parametrize(
    ("jinja", "is_unsafe"),
    [
        ("{{ params.name }}", True),
        ("{{ params.loose }}", True),
        ("{{ params.half }}", True),
        ("{% set l = [] %}{% for t in params.tables %}{% do l.append(t) %}{% endfor %}{{ l | join }}", True),
        ("{{ params.name | int(params.name) }}", True),
        ("{{ macros.ds_add(params.name, params.days) }}", True),
        ("{{ macros.ds_add(params.name, -1) }} {{ params.month }}", False),
        ("{{ dag_run.conf['a'] | default('x') | upper }}", True),
        ("{{ ti.xcom_pull('line') }}", True),
        ("{{ ti.xcom_pull('word').strip() }}", True),
        ("{% set a = 'x' ~ params.name %}{{ a }}", True),
        ("{% for t in params.tables %}{{ t }}{% endfor %}", True),
        ("{% macro m(x) %}{{ x }}{% endmacro %}{{ m(params.name) }}", True),
        ("{{ logical_date.strftime(params.name) }}", True),
        ("{{ params.days }} {{ params.region }} {{ params.since }} {{ params.table }}", False),
        ("{{ params.ids | join(',') }} {{ ti.xcom_pull('count') }} {{ dag_run.conf.get('n') | int }}", False),
        ("{{ 'a' if params.name else 'b' }} {{ params.name == 'a' }} {{ var.value.x }}", False),
    ],
)
def test_outside_text_is_not_pasted_into_a_program(tmp_path, key, code, jinja, is_unsafe):
    assert_as_marked(tmp_path, flow_with(f'{key}: "x {jinja}"', code * is_unsafe))


def test_pasting_is_refused_in_checks_fetches_and_operators_and_for_items_that_a_task_gives(tmp_path):
    spec = """
    params: {name: a}
    tasks:
      names: {python: os.listdir}
      a:
        done_if: {sql: "select {{ params.name }}", conn: db} #= sql-injection
        requires: {r: {file: x, fetch: {bash: "get {{ params.name }}"}}} #= shell-injection
        operator: a.Operator
        with: {sql: ["select {{ params.own }}"], params: {own: 1}} #= sql-injection
      written:
        expand: {table: [orders, users]}
        tasks: {t: {bash: "copy {{ item.table }}"}}
      passed_on:
        expand: {table: ["{{ params.name }}"]}
        tasks: {t: {bash: "copy {{ item.table }}"}} #= shell-injection
      given:
        expand: {table: {$output: names}}
        tasks: {t: {bash: "copy {{ item.table }}"}} #= shell-injection
    """
    assert_as_marked(tmp_path, spec)


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("python: jobs.take, args: {days: '3'}", "mismatched-value"),
        ("python: jobs.take, args: {full: '{{ var.value.full }}'}", "mismatched-value"),
        ("python: jobs.take, args: {days: {$output: line}}", "mismatched-value"),
        ("python: jobs.take, args: {names: '{{ params.days }}'}", "mismatched-value"),
        ("python: jobs.take, expand: {days: [1, two]}", "mismatched-value"),
        ("python: jobs.take, expand: {anything: {$output: line}}", "mismatched-value"),
        ("python: jobs.take, expand: {anything: {$output: count}}", "mismatched-value"),
        ("python: jobs.take, args: {anything: {$output: line, key: a}}", "mismatched-value"),
        ("python: jobs.take, args: {days: {$output: count}, full: '{{ params.days > 1 }}', names: null}", ""),
        ("bash: x, with: {params: {day: '{{ ds }}'}}", "jinja-not-rendered"),
        ("""sql: "select ':a'", conn: db, args: {a: 1}""", "wrong-arguments"),
        ("sql: 'select :a', conn: db, args: {a: 1, b: 2}", "wrong-arguments"),
        ("sql: 'select %(a)s, %(b)s', conn: db, args: {a: 1}", "wrong-arguments"),
        ("operator: a.Sensor, with: {timeout: soon}", "invalid-duration"),
        ("bash: x, with: {execution_timeout: 60}", "invalid-duration"),
        ("operator: a.Operator, with: {timeout: soon, max_retry_delay: 60}", ""),
        ("wait_until: {http: 'https://example.com/a', conn: x}", "conflicting-keys"),
        ("operator: airflow.providers.common.sql.operators.sql.SQLCheckOperator, with: {sql: a.sql}", "file-not-read"),
        ("python: jobs.take, args: {anything: {$object: pathlib.Path, args: ['{{ ds }}']}}", "jinja-not-rendered"),
        (
            "python: jobs.take, args: {anything: {$object: pathlib.Path, args: [{$output: word}]}}",
            "output-not-rendered",
        ),
        ("python: jobs.take, args: {anything: {$object: builtins.dict, with: {a: '{{ ds.x }}'}}}", "jinja-attribute"),
    ],
)
def test_a_value_must_fit_where_it_goes(tmp_path, task, code):
    assert_as_marked(tmp_path, flow_with(task, code))


@pytest.mark.parametrize(
    ("conf", "code"),
    [
        ("n: '{{ params.name }}'", "wrong-arguments"),
        ("n: 'last {{ params.days }}'", "wrong-arguments"),
        ("n: '{{ logical_date }}'", "wrong-arguments"),
        ("n: {$output: line}", "wrong-arguments"),
        ("text: {$output: count}", "wrong-arguments"),
        ("text: far too long", "wrong-arguments"),
        ("day: '{{ logical_date }}'", "wrong-arguments"),
        ("day: '{{ ds }}'", ""),
        ("n: '{{ params.days }}', text: '{{ params.days }}'", ""),
        ("n: '{{ var.json.n }}', text: {$output: line}", ""),
    ],
)
def test_a_childs_conf_must_fit_its_params(tmp_path, conf, code):
    kid = """
    params:
      n: {type: integer, default: 1}
      text: {type: string, maxLength: 5, default: a}
      day: {type: [string, "null"], format: date, default: null}
    tasks: {t: {}}
    """
    assert_as_marked(tmp_path, flow_with(f"trigger: {{dag: kid, conf: {{{conf}}}}}", code) | {"kid": kid})


@pytest.mark.parametrize(
    ("param", "is_refused"),
    [
        ("type: string, format: date, default: ''", True),
        ("type: string, format: date-time, default: soon", True),
        ("type: string, pattern: '^a', default: b", True),
        ("type: string, pattern: '(', default: b", True),
        ("type: string, minLength: -1, default: b", True),
        ("type: array, items: {type: strin}, default: []", True),
        ("type: array, items: {type: integer}, default: [a]", True),
        ("type: object, required: [a], default: {}", True),
        ("type: [string, 'null'], format: date, default: null", False),
        ("type: string, format: multiline, default: a", False),
    ],
)
def test_a_default_must_keep_to_its_schema(tmp_path, param, is_refused):
    assert_as_marked(tmp_path, f"params:\n  p: {{{param}}} {'#= invalid-value' * is_refused}\ntasks: {{t: {{}}}}")


@pytest.mark.parametrize("airflow", [2, 3])
def test_an_xcom_is_pulled_from_a_task_that_comes_before(tmp_path, airflow):
    spec = """
    tasks:
      g: {tasks: {first: {bash: x}}}
      second: {needs: g}
      after: {needs: second, bash: x, env: {V: "{{ ti.xcom_pull('g.first') }}"}}
      checked: {needs: g, done_if: {expr: "ti.xcom_pull('g.first') == 'a'"}, bash: x}
      beside: {bash: x, env: {V: "{{ ti.xcom_pull(task_ids=['g.first']) }}"}} #= xcom-not-upstream
      itself: {bash: x, env: {V: "{{ ti.xcom_pull('itself') }}"}} #= xcom-not-upstream
      silent: {bash: x, with: {do_xcom_push: false}}
      reader: {bash: x, env: {V: {$output: silent}}} #= mismatched-value
      earlier: {bash: x, env: {V: "{{ ti.xcom_pull('earlier', include_prior_dates=True) }}"}}
      unnamed: {needs: g, bash: x, env: {V: "{{ ti.xcom_pull(key='rows') }}"}} MARK
    """
    assert_as_marked(tmp_path, spec.replace("MARK", "#= unknown-xcom-task" * (airflow == 3)), airflow)


@pytest.mark.parametrize(
    ("awaited", "is_refused"),
    [("orders_1", False), ("order_1", True), ("Orders_1", True), ("odrers_1", True), ("orders_2", False), ("x", False)],
)
def test_an_asset_that_is_one_letter_off(tmp_path, awaited, is_refused):
    report = f"schedule: {{assets: [s3://lake/{awaited}]}} {'#= misspelt-asset' * is_refused}\ntasks: {{t: {{}}}}"
    assert_as_marked(tmp_path, {"load": "tasks: {t: {bash: x, produces: s3://lake/orders_1}}", "report": report})


@pytest.mark.parametrize(
    ("notifier", "code"),
    [
        (f"{SLACK}.SlakNotifier, with: {{text: a}}", "unknown-operator"),
        (f"{SLACK}s.SlackNotifier, with: {{text: a}}", "unknown-operator"),
        (f"{SLACK}.SlackNotifier, with: {{chanel: a}}", "unknown-argument"),
        (f"{SLACK}.send_slack_notification, with: {{text: '{{{{ ti.task_idd }}}}'}}", "jinja-attribute"),
        (f"{SLACK}.SlackNotifier, with: {{text: '{{{{ ti.log_url }}}} {{{{ exception }}}} {{{{ channel }}}}'}}", ""),
        ("alerts.Alert, with: {text: '{{ execution_date }}'}", "not-in-this-airflow"),
        ("alerts.Alert, with: {text: a, to: '{{ ds }}'}", "jinja-not-rendered"),
        ("alerts.Alert, with: {text: a, urgent: true}", "unknown-argument"),
        ("alerts.Alert", "missing-argument"),
    ],
)
def test_a_notifier_is_checked_like_an_operator(tmp_path, notifier, code):
    alerts = """
        from airflow.sdk import BaseNotifier

        class Alert(BaseNotifier):
            template_fields = ("text",)

            def __init__(self, text, to="ops"):
                super().__init__()
                self.text = text
                self.to = to
    """
    assert_as_marked(tmp_path, flow_with(f"bash: x, on_failure: {{$object: {notifier}}}", code) | {"alerts.py": alerts})


@pytest.mark.parametrize(
    "command", ["load a", "load a\n", "a && b || c", "echo 'a | b; c' \"d;\"", "load {{ ds | upper }}", "load \\\n  a"]
)
def test_a_command_in_which_nothing_can_fail_unnoticed_is_emitted_as_it_is(tmp_path, command):
    dag = compiled(tmp_path, {"flow": DAILY + f"tasks: {{t: {{bash: {json.dumps(command)}}}}}"}).lowered.dags["flow"]
    assert dag.tasks["t"].arguments["bash_command"] == command


@pytest.mark.parametrize(
    "command", ["a\nb", "a; b", "a | b", "a |& b", "{{ var.value.script }}", 'X="$(a | b)" && c', "# it's\na\nb '"]
)
def test_any_other_is_made_strict(command):
    assert strict(command) == STRICT + command


def test_a_comment_lifts_only_its_own_line_among_alike_texts(tmp_path):
    spec = """
    params: {name: a}
    tasks:
      a: {bash: "a {{ params.name }}"} # dagspec: ignore[shell-injection]
      b: {bash: "b {{ params.name }}"} #= shell-injection
      c: {bash: c, env: {NAME: "{{ params.name }}"}}
    """
    assert_as_marked(tmp_path, spec)


def test_jinja_that_is_nested_too_deeply_gives_no_traceback(tmp_path):
    for depth in (150, 400, 3000):
        for text in ("ds" + " | upper" * depth, "dag_run.conf" + ".a" * depth, "1" + " + 1" * depth):
            spec = {"tasks": {"t": {"python": "a.b", "args": {"x": f"{{{{ {text} }}}}"}}}}
            assert set(codes(tmp_path, {"flow": spec}, airflow=2)) <= {"limit", "jinja-syntax"}


@pytest.mark.parametrize(
    ("task", "mark"),
    [
        ("bash: x, expand: {env: [a, b]}", "mismatched-value"),
        ("bash: x, expand: {env: {$output: words}}", "mismatched-value"),
        ("bash: x, expand: {env: [{A: a}]}", ""),
        ("fan_out: {dag: kid, over: {$output: words}, as: number}", "wrong-arguments"),
        ("fan_out: {dag: kid, over: {$output: words}, as: text}", ""),
    ],
)
def test_the_items_of_a_list_must_fit_where_they_go(tmp_path, task, mark):
    kid = {"params": {"number": {"type": "integer", "default": 1}, "text": {"type": "string", "default": ""}}}
    flow = f"tasks:\n  words: {{python: jobs.words}}\n  t: {{{task}}}"
    files = {"flow": flow, "kid": kid | {"tasks": {"t": {}}}, "jobs.py": JOBS}
    assert codes(tmp_path, files) == ([mark] if mark else [])


@pytest.mark.parametrize(
    ("second", "found"), [("insert into t values (%(day)s)", []), ("select 1", ["wrong-arguments"])]
)
def test_one_file_of_a_loop_is_enough_to_use_a_bound_parameter(tmp_path, second, found):
    task = {"for_each": {"$files": "*.sql"}, "sql": {"$file": "${{ each }}"}, "args": {"day": "x"}, "conn": "c"}
    files = {"flow": {"tasks": {"t": task}}, "1.sql": "create table t (day date)", "2.sql": second}
    assert codes(tmp_path, files) == found


@pytest.mark.parametrize(
    ("hour", "date", "found"),
    [
        (4, "logical_date", ["ds-not-local-day"]),
        (4, "logical_date.in_timezone('Asia/Tokyo')", []),
        (12, "logical_date", []),
    ],
)
def test_a_weekday_in_utc_is_refused_where_it_is_not_the_local_one(tmp_path, hour, date, found):
    branch = {"if": {"expr": f"{date}.weekday() == 6"}, "then": {"t": {}}}
    flow = {"schedule": f"0 {hour} * * *", "timezone": "Asia/Tokyo", "start": "2026-01-01", "tasks": {"b": branch}}
    assert codes(tmp_path, {"flow": flow}) == found


def test_a_workflows_own_asset_is_no_misspelling_of_those_that_start_it(tmp_path):
    flow = {"schedule": {"assets": ["s3://lake/a"]}, "tasks": {"t": {"produces": "s3://lake/c"}}}
    assert codes(tmp_path, {"flow": flow}) == []


def test_rows_have_no_key(tmp_path):
    tasks = {
        "rows": {"sql": "select 1", "conn": "c"},
        "t": {"bash": "x", "env": {"N": {"$output": "rows", "key": "n"}}},
    }
    assert codes(tmp_path, {"flow": {"tasks": tasks}}) == ["mismatched-value"]


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("#!/bin/bash", False),
        ("#!/usr/bin/env bash", False),
        ("#! /bin/sh -ex", False),
        ("#!/bin/bash -eu", True),
        ("#!/usr/bin/env python3", True),
        ("#!/usr/bin/env -S zsh -f", True),
    ],
)
def test_a_script_that_asks_for_more_than_bash(tmp_path, line, is_refused):
    script = f"{line}{' #= not-bash' * is_refused}\nwork\n"
    assert_as_marked(tmp_path, {"flow": "tasks: {t: {bash: {$file: run.sh}}}", "run.sh": script})
