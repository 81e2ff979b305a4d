"""`for_each` on workflows and tasks, the names under `as`, and the values that come from files."""

import json

import pytest

from dagspec import compile_project
from dagspec.support import limits
from tests.harness.marked import assert_as_marked
from tests.harness.projects import codes, compiled, write_files


def commands(compilation):
    tasks = ((dag, task) for dag in compilation.lowered.dags.values() for task in dag.tasks.values())
    return {f"{dag.id}/{task.id}": task.program for dag, task in tasks if task.program}


def test_a_workflow_per_member_is_the_same_as_a_file_for_each(tmp_path):
    def workflow(chain, hour):
        return {"schedule": f"0 {hour} * * *", "start": "2026-01-01", "tasks": {"t": {"bash": f"parse {chain}"}}}

    loop = {"for_each": {"eth": {"hour": 1}, "btc": {"hour": 2}}, "as": ["chain", "settings"]}
    looped = compiled(tmp_path / "a", {"parse": loop | workflow("${{ chain }}", "${{ settings.hour }}")}).files
    apart = compiled(tmp_path / "b", {"parse_eth": workflow("eth", 1), "parse_btc": workflow("btc", 2)}).files
    assert looped == {name: text.replace(f"{name[:-3]}.yaml".encode(), b"parse.yaml") for name, text in apart.items()}


def test_names_reach_into_inner_loops_and_each_is_the_nearest(tmp_path):
    spec = """
        for_each: [eth]
        as: chain
        id: d_${{ each }}
        tasks:
          layers:
            for_each: {raw: {days: 7}, 2: }
            as: [layer, settings]
            tasks:
              t: {for_each: [x], bash: "${{ chain }} ${{ layer }} ${{ each }}"}
          days: {for_each: {raw: {days: 7}}, as: settings, bash: "${{ settings.days }} ${{ each.days }}"}
    """
    expected = {"d_eth/layers.raw.t.x": "eth raw x", "d_eth/layers.2.t.x": "eth 2 x", "d_eth/days.raw": "7 7"}
    assert commands(compiled(tmp_path, {"flow": spec})) == expected


def test_a_defaults_file_can_repeat_a_folder(tmp_path):
    files = {
        "_defaults": {"for_each": {"eu": 1, "us": 2}, "as": "number"},
        "a": {"tasks": {"t": {"bash": "${{ number }}"}}},
        "b": {"for_each": {"jp": 3}, "tasks": {"t": {"bash": "${{ number }}"}}},
    }
    assert commands(compiled(tmp_path, files)) == {"a_eu/t": "1", "a_us/t": "2", "b_jp/t": "3"}


def test_members_wait_for_each_other(tmp_path):
    spec = """
        for_each: {a: {first: true}, b: {first: false, after: a}}
        schedule: "@daily"
        start: 2026-01-01
        tasks:
          wait: {enabled: {not: "${{ each.first }}"}, waits_for: "flow_${{ each.after }}/t"}
          t: {needs: wait, bash: x}
    """
    plans = compiled(tmp_path, {"flow": spec}).lowered.plans
    assert {dag_id: [plan.name for plan in some] for dag_id, some in plans.items()} == {
        "flow_a": [],
        "flow_b": ["flow_a/t"],
    }


def test_a_diagnostic_names_its_members_and_a_shared_one_stands_once(tmp_path):
    files = {
        "flow": """
            for_each: {a: {n: 1}, b: {n: many}, c: {n: many}, d: {n: 0}}
            as: [name, settings]
            tasks:
              t: {bash: x, retries: "${{ settings.n }}"} #= wrong-type
              u: {needs: "gone_${{ name }}"} #= unknown-task
              v: {use: part}
        """,
        "_templates/part": "tasks: {w: {bsah: x}} #= unknown-key",
    }
    notes = [found.notes[-1].message for found in assert_as_marked(tmp_path, files)]
    shared = "this is for 'a', and all 4 members have it"
    assert notes == [shared, "this is for 'b' and 'c'", shared]


def test_a_key_that_some_member_uses_is_not_idle(tmp_path):
    spec = """
        for_each: {a: 0, b: 1}
        catchup: true #= no-effect
        tasks:
          t: {bash: x, retries: "${{ each }}", retry_delay: 1m}
    """
    assert_as_marked(tmp_path, spec)


@pytest.mark.parametrize(
    "spec",
    [
        "for_each: [a, b, c]\nid: same #= duplicate-id\ntasks: {t: {}}",
        "for_each: [] #= invalid-value\ntasks: {t: {}}",
        "for_each: [a b] #= invalid-id\ntasks: {t: {}}",
        "for_each: [a]\nas: vars #= duplicate-key\ntasks: {t: {}}",
        "for_each: [a]\nas: [x, y, z] #= invalid-value\ntasks: {t: {}}",
        "for_each: [a]\nas: [x, x] #= duplicate-key\ntasks: {t: {}}",
        "for_each: [a]\nas: x\ntasks:\n  t: {for_each: [b], as: x} #= duplicate-key",
        "for_each: [a]\nas: chain\ntasks:\n  t: {bash: '${{ chian }}'} #= invalid-reference",
        "for_each: [a]\nas: chain\ntasks:\n  t: {bash: '{{ chain }}'} #= jinja-undefined",
        "as: x #= conflicting-keys\ntasks: {t: {}}",
        "tasks:\n  t: {as: x} #= conflicting-keys",
        "tasks:\n  t: {for_each: [a, b], id: same} #= duplicate-id",
    ],
)
def test_mistakes_in_a_loop(tmp_path, spec):
    assert_as_marked(tmp_path, spec)


def test_members_share_a_limit_so_that_the_first_shows_an_excess(tmp_path):
    members = [f"m{number}" for number in range(limits.FOR_EACH_MEMBERS)]
    spec = {"for_each": members, "tasks": {"t": {"for_each": members, "bash": "x"}}}
    (found,) = compile_project(write_files(tmp_path, {"flow": spec})).diagnostics
    assert (found.code, "its share as one of 5,000 members" in found.message) == ("limit", True)


def test_files_are_sorted_and_read_from_wherever_their_path_is_used(tmp_path):
    files = {
        "dagspec": {"vars": {"shared": {"$files": "common/*.sql"}}},
        "common/grant.sql": "grant",
        **{f"team [a]/sql/{name}.sql": name for name in ("b", "a-2", "a", "deep/0", ".hidden", "cafe\u0301")},
        "team [a]/sql/b.sql.bak": "old",
        "_templates/run": {"inputs": {"path": "string"}, "tasks": {"t": {"bash": {"$file": "${{ inputs.path }}"}}}},
        "team [a]/flow": """
            tasks:
              own: {for_each: {$files: "sql/**/*.sql"}, use: run, inputs: {path: "${{ each }}"}}
              shared: {for_each: "${{ vars.shared }}", bash: {$file: "${{ each }}"}}
              up: {for_each: {$files: ..\\common\\*}, bash: "ls ${{ each }}"}
        """,
    }
    assert list(commands(compiled(tmp_path, files)).items()) == [
        *((f"flow/own.{name}.t", name) for name in ("a", "a-2", "b")),
        ("flow/own.caf\xe9.t", "cafe\u0301"),
        ("flow/own.0.t", "deep/0"),
        ("flow/shared.grant", "grant"),
        ("flow/up.grant", "ls ../common/grant.sql"),
    ]


def test_numbers_in_the_names_of_files_go_by_their_value(tmp_path):
    names = ["1_create", "2_fill", "10_publish", "v1.2", "v1.10", "z/9/a", "z/010/b"]
    flow = "tasks: {m: {for_each: {$files: 'steps/**/*.sh'}, serial: true, bash: {$file: '${{ each }}'}}}"
    files = {f"steps/{name}.sh": name for name in sorted(names)}
    assert list(commands(compiled(tmp_path, {"flow": flow, **files})).values()) == names


@pytest.mark.parametrize(
    ("glob", "code"),
    [
        ("*.txt", "unknown-file"),
        ("**/a.sql", "duplicate-key"),
        ("../*", "outside-project"),
        ("/etc/*", "outside-project"),
    ],
)
def test_a_glob_that_cannot_serve(tmp_path, glob, code):
    spec = {"tasks": {"t": {"for_each": {"$files": glob}}}}
    assert codes(tmp_path, {"flow": spec, "a.sql": "", "x/a.sql": ""}) == [code]


def test_json_is_data_however_it_is_saved(tmp_path):
    data = {
        "$ref": "#/a",
        "deep": [{"$output": "x", "$file": "y"}],
        "on": "no",
        "v": 1.10,
        "\U0001f600": None,
        "b": "${{ each }}",
    }
    spec = {"for_each": {"$json": "names.json"}, "tasks": {"t": {"python": "a.b", "args": {"$json": "data.json"}}}}
    saved = b"\xef\xbb\xbf" + json.dumps(data, indent="\t").replace("\n", "\r\n").encode()
    compilation = compiled(tmp_path, {"flow": spec, "data.json": saved, "names.json": ["x"]})
    assert compilation.diagnostics == ()
    assert compilation.lowered.dags["flow_x"].tasks["t"].arguments["op_kwargs"] == data | {"b": "x"}


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ('{"a": 1,\n}', "invalid-value", 2),
        ("", "invalid-value", 1),
        ("[1,\nNaN]", "invalid-value", 2),
        ('{"a": 1, "a": 2}', "duplicate-key", 1),
        ("[" * 100_000, "limit", 1),
        ("9" * 10_000, "limit", 1),
    ],
    ids=range(6),
)
def test_a_mistake_in_json_is_reported_in_that_file(tmp_path, text, code, line):
    files = {"flow": {"tasks": {"t": {"python": "a.b", "args": {"x": {"$json": "x.json"}}}}}, "x.json": text}
    (found,) = compile_project(write_files(tmp_path, files)).diagnostics
    assert (found.path, found.line, found.code) == (f"{tmp_path}/x.json", line, code)


@pytest.mark.parametrize("task", [{"use": "part"}, {"for_each": ["a"], "bash": "x"}])
def test_a_task_from_json_cannot_be_repeated_silently(tmp_path, task):
    files = {"flow": {"tasks": {"$json": "tasks.json"}}, "tasks.json": {"plain": {"bash": "x"}, "t": task}}
    assert codes(tmp_path, files) == ["conflicting-keys"]


def test_a_product_of_lists_that_no_run_could_hold_is_refused(tmp_path):
    lists = {name: list(range(100)) for name in "abcde"}
    assert codes(tmp_path, {"flow": {"tasks": {"t": {"python": "ext.f", "expand": lists}}}}) == ["limit"]


def test_a_list_of_mappings_names_its_members_by_name_or_by_the_first_key(tmp_path):
    spec = """
        tasks:
          load:
            for_each: [{table: orders, key: id}, {key: email, table: users}]
            bash: load ${{ each.table }} ${{ each.key }}
          send:
            for_each: [{to: "a@b.example", name: finance}]
            as: mail
            bash: send ${{ mail.to }}
    """
    tasks = compiled(tmp_path, {"flow": spec}).lowered.dags["flow"].tasks
    commands = {task.id: task.program for task in tasks.values() if task.program}
    assert commands == {
        "load.orders": "load orders id",
        "load.users": "load users email",
        "send.finance": "send a@b.example",
    }


@pytest.mark.parametrize(
    ("members", "code"),
    [
        ("[{table: a, day: 1}, {table: a, day: 2}]", "duplicate-key"),
        ("[{table: a}, b]", "wrong-type"),
        ("[a, {table: b}]", "wrong-type"),
        ("[{table: a}, {view: b}]", "wrong-type"),
        ("[{columns: [a]}]", "wrong-type"),
        ("[{}]", "wrong-type"),
        ("[{path: a/b}]", "invalid-id"),
    ],
)
def test_a_list_of_mappings_without_a_name_for_each_is_refused(tmp_path, members, code):
    assert codes(tmp_path, {"flow": f"tasks: {{t: {{for_each: {members}, bash: x}}}}"}) == [code]


def test_a_wait_on_its_own_dag_finds_the_task_beside_it(tmp_path):
    spec = """
        schedule: "@daily"
        start: 2026-01-01
        catchup: true
        tasks:
          top: {bash: x}
          chain:
            for_each: [eu, us]
            tasks:
              total: {bash: x, waits_for: {task: total, run: previous}}
              top: {bash: x, waits_for: [{task: /top, run: previous}, {task: /chain.eu.total, run: previous}]}
    """
    plans = compiled(tmp_path, {"flow": spec}).lowered.plans["flow"]
    assert [(plan.step.id, plan.task) for plan in plans][3:] == [
        ("chain.us.total", "chain.us.total"),
        ("chain.us.top", "top"),
        ("chain.us.top", "chain.eu.total"),
    ]
    assert codes(tmp_path, {"flow": spec.replace("/top", "top")}) == ["invalid-wait"] * 2


@pytest.mark.parametrize("members", ["[{name: a, columns: id,total}]", "{a: {columns: id,total}}"])
@pytest.mark.parametrize(
    "spec",
    ["tasks: {t: {for_each: MEMBERS, bash: x}}", "{for_each: MEMBERS, id: '${{ each.columns }}', tasks: {t: {}}}"],
)
def test_a_members_value_that_a_comma_cuts_is_refused(tmp_path, members, spec):
    assert codes(tmp_path, {"flow": spec.replace("MEMBERS", members)}) == ["split-at-comma"]


@pytest.mark.parametrize(("given", "errors"), [("[a, b]", []), ("[c]", ["invalid-value"])])
def test_an_inputs_enum_compares_lists_by_their_items(given, errors):
    files = {
        "_templates/step.yaml": "inputs: {v: {type: list, enum: [[a], [a, b]]}}\ntasks: {t: {}}",
        "flow.yaml": f"tasks: {{g: {{use: step, inputs: {{v: {given}}}}}}}",
    }
    assert [error.code for error in compile_project(files).errors] == errors
