"""Jinja that renders without an error, but not to what its author meant."""

import pytest

from tests.harness.marked import DAILY, assert_as_marked

PARAMS = """
params:
  region: {type: [string, 'null'], default: eu}
  untyped: null
  choice: {enum: [a, null], default: a}
  name: {type: string, default: a}
"""
JOBS = """
    from typing import Optional
    def maybe() -> str | None: ...
    def optional() -> Optional[int]: ...
    def some() -> list[str | None]: ...
"""


def mark(code, is_refused):
    return f"#= {code}" if is_refused else ""


@pytest.mark.parametrize(
    ("jinja", "is_refused"),
    [
        ("{{ params.region }}", True),
        ("out/{{ params['untyped'] }}.csv", True),
        ("{{ 'in ' ~ params.get('choice') }}", True),
        ("{{ params.get('region', 'eu') }}", True),
        ("{{ params.get('other') }}", True),
        ("{{ params.get('other', '') }}", False),
        ("{{ params.region | default('eu') | lower }}", True),
        ("{{ params.region and params.region.upper() }}", True),
        ("{{ params.name or params.region }}", True),
        ("{{ dag_run.conf.get('day') }}", True),
        ("{{ prev_start_date_success | ds }}", True),
        ("{{ ti.xcom_pull('maybe') }}", True),
        ("{{ ti.xcom_pull(task_ids='optional') }}", True),
        ("{{ params.name }} {{ ds }} {{ ti.xcom_pull('some') }} {{ conn.db.host }}", False),
        ("{{ params.region or '' }} {{ params.region | default('', true) }} {{ params.region | tojson }}", False),
        ("{{ '' if params.region is none else params.region }} {{ dag_run.conf.get('day', '') }}", False),
        ("{% if params.region %}--region {{ params.region }}{% endif %}", False),
        ("{% set params = {'region': 'eu'} %}{{ params.region }}", False),
    ],
)
def test_a_variable_must_not_be_the_text_none(tmp_path, jinja, is_refused):
    sources = "".join(f"  {name}: {{python: jobs.{name}}}\n" for name in ("maybe", "optional", "some"))
    task = f'  t: {{needs: [maybe, optional, some], bash: x, env: {{V: "{jinja}"}}}} {mark("null-as-text", is_refused)}'
    assert_as_marked(tmp_path, {"flow": f"{DAILY}{PARAMS}tasks:\n{sources}{task}", "jobs.py": JOBS})


def test_every_env_is_checked_for_null_and_nothing_else(tmp_path):
    spec = """
    params: {day: null}
    defaults: {env: {A: "{{ params.day }}"}} #= null-as-text
    tasks:
      check: {done_if: {bash: x, env: {A: "{{ params.day }}"}}} #= null-as-text
      members: {bash: x, expand: {env: [{B: "{{ params.day }}"}]}} #= null-as-text
      items:
        expand: {a: [x, null], b: [x, y]}
        tasks:
          a: {bash: x, env: {A: "{{ item.a }}"}} #= null-as-text
          b: {bash: x, env: {A: {$item: a}, B: "{{ item.b }}"}}
      nested:
        expand: {row: [{a: null, b: x}]}
        tasks:
          a: {bash: x, env: {A: "{{ item.row.a }}"}} #= null-as-text
          b: {bash: x, env: {A: "{{ item.row.b }}"}}
      pod: {operator: acme.Pod, with: {env_vars: {A: "{{ params.day }}"}}} #= null-as-text
      typed: {python: os.getenv, args: {key: "{{ params.day }}"}}
      aware: {bash: '[ "$A" = None ] || x', env: {A: "{{ params.day }}"}}
    """
    assert_as_marked(tmp_path, spec)


def test_a_condition_may_rule_null_out(tmp_path):
    spec = """
    params: {day: null}
    tasks:
      given:
        if: {expr: params.day}
        then: {t: {bash: x, env: {A: "{{ params.day }}"}}}
      beside: {bash: x, env: {A: "{{ params.day }}"}} #= null-as-text
    """
    assert_as_marked(tmp_path, spec)


@pytest.mark.parametrize(
    ("source", "rule", "is_refused"),
    [
        ("bash: x", "all_done", True),
        ("bash: x, allow_failure: true", "all_success", True),
        ("bash: x, done_if: {file: /done}", "all_success", False),
        ("bash: x || exit 99", "none_failed", True),
        ("bash: x", "none_failed", False),
        ("bash: x || exit 99", "all_success", False),
    ],
)
def test_a_task_that_need_not_have_succeeded_has_no_output(tmp_path, source, rule, is_refused):
    spec = f"""
    tasks:
      source: {{{source}}}
      t:
        needs: source
        trigger_rule: {rule}
        bash: x
        env: {{V: "{{{{ ti.xcom_pull('source') }}}}"}} {mark("null-as-text", is_refused)}
    """
    assert_as_marked(tmp_path, spec)


def test_jinja_cannot_choose_a_sql_file(tmp_path):
    spec = """
    params: {file: {enum: [a.sql, b.sql], default: a.sql}}
    defaults: {conn: db}
    tasks:
      chosen: {sql: "{{ params.file }}"} #= file-not-read
      each:
        expand: {name: [a.sql], text: [{$file: a.sql}, select 2]}
        tasks:
          whole: {sql: "{{ item.name }}"} #= file-not-read
          in_a_folder: {sql: [select 1, "sql/{{ item['name'] }}"]} #= file-not-read
          of_an_operator: {operator: a.Operator, with: {sql: "{{ item.name }}"}} #= file-not-read
          read: {sql: "{{ item.text }}"}
          logged: {sql: "insert into done values ('{{ item.name }}')"}
      mappings:
        expand_kwargs: [{name: select 1}, {name: b.sql}]
        tasks: {t: {sql: "{{ item.name }}"}} #= file-not-read
    """
    assert_as_marked(tmp_path, {"flow": spec, "a.sql": "select 1"})


@pytest.mark.parametrize(
    ("keys", "is_refused"),
    [
        ("bash: load --day { ds }", True),
        ("bash: load { macros.ds_add(ds, -1) }", True),
        ("bash: load { data_interval_start | ds }", True),
        ("bash: load {% raw %}{ ds }{% endraw %}", False),
        ("bash: load 'a b' out/{ params.name }.csv", True),
        ("sql: select 1 where day = '{ ds }'\n    conn: db", True),
        ('env: {OUT: "out/{ ds_nodash }.csv"}\n    bash: x', True),
        ('args: {key: "{ ds }"}\n    python: os.getenv', True),
        ("args: {key: {ds}}\n    python: os.getenv", True),
        ("args: {key: {ds: null}}\n    python: os.getenv", False),
        ('args: {key: "out/{ds}.csv", default: "const { ds } = row"}\n    python: os.getenv', False),
        ("bash: load {{ ds }} ${ds} ${ ds } --pattern {ds}.csv; { ds; }", False),
        ("""bash: awk '{ ds }' a | jq "{ ds }" """, False),
        ("""bash: python -c "print(f'{ ds }', '{ds}'.format(ds=1))" """, False),
        ('bash: echo "Got $(jq "{ ds }" a)"', False),
        ('bash: "node <<END\\nconst { ds } = row\\nEND"', False),
        ("""sql: select js("const { ds } = row") where tags = '{ds}'\n    conn: db""", False),
    ],
)
def test_single_braces_are_refused_where_they_can_mean_nothing_else(tmp_path, keys, is_refused):
    first, _, rest = keys.partition("\n")
    assert_as_marked(tmp_path, f"{DAILY}{PARAMS}tasks:\n  t:\n    {first} {mark('single-braces', is_refused)}\n{rest}")
