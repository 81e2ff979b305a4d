"""The scripts in which bash ignores a failure. Each verdict is checked against bash itself."""

import json
import subprocess

import pytest

from dagspec import compile_project
from dagspec.language.spec.shell import strict
from tests.harness.marked import assert_as_marked

COMMANDS = "broken() { return 3; }; broken_at_1() { [ $1 != 1 ]; }; work() { :; }; "


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def messages(script):
    compilation = compile_project({"flow.yaml": json.dumps({"tasks": {"t": {"bash": script}}})})
    return [found.message for found in compilation.diagnostics if found.code == "ignored-failure"]


def exit_code(script):
    return subprocess.run(["bash", "-c", COMMANDS + strict(script)], capture_output=True, check=False).returncode


@pytest.mark.parametrize(
    "script",
    [
        "broken && work\nwork",
        "broken && work; work",
        "[ -d / ] && broken && work\nwork",
        "broken &&\n  work\nwork",
        "broken \\\n  && work  # it's done\nwork",
        "for x in a b; do broken && work; done; work",
        "if true; then\n  broken && work\n  work\nfi",
        "cat <<EOF\nit's text\nEOF\nbroken && work\nwork",
        "if true; then\n  broken && work\nelse\n  work\nfi\nwork",
        "for x in a b; do\n  broken && work\ndone\nwork",
        "case a in\n  a|b) broken && work;;\n  *) work;;\nesac\nwork",
        "{ broken && work; }\nwork",
        "broken && work\nset +e\nwork",
        "# never set +e\nbroken && work\nwork",
        "set +e\nwork && work\nset -e\nbroken && work\nwork",
        "N=$((1 << 2))\nbroken && work\nwork",
        "export DAY=$(broken)\nwork",
        'export A=1 URL="pg://u:$(broken)@h" || exit 1\nwork',
        "export N=$(echo x | broken)\nwork",
        "export N=`broken`\nwork",
        "f() { local day=$(broken); work; }\nf",
        'export DAY="$(broken now)" && work',
        "f() {\n  local day=$(broken)\n}\nf",
        "work --day $(broken)",
        'work "a $(echo "it\'s $(broken)") b"',
        "DAY=$(broken) work",
        "NAME=$(broken)-$(date)",
        "DAY=$(work $(broken))",
        "DAY=$(broken; echo 1)",
        "DAY=$(broken && work\necho 1)",
        "echo $(broken) | cat",
        "for day in $(broken); do work; done",
        "while read -r day; do work; done < <(broken)",
        'if [ "$(broken)" = full ]; then work; fi',
        "if [[ $(broken) == full ]]; then work; fi",
        "cat <<SQL | cat\nselect '$(broken)';\nSQL\nwork",
        "(\n  broken && work\n  work\n)",
        "broken | grep -v x > out && work\nwork",
        "broken & sleep 0 &\nwait",
        "broken & wait || exit 1",
        "broken & if ! wait; then exit 1; fi",
        'for n in 1 2; do broken_at_1 $n & PIDS="$PIDS $!"; done; wait $PIDS',
        "declare -a FILES=($(broken))",
        "if (( $(broken) + 0 > 0 )); then exit 1; fi",
        "work $(( $(broken) + 1 ))",
        "uri() {\n  broken\n  echo gs://out\n}\nURI=$(uri)",
        'for n in 1 2; do\n  echo "$n,$(broken)"\ndone > counts.csv',
        'printf -v DAY %s "$(broken)"',
        "work $(broken || exit 1)",
        "broken & true & wait $!",
        "clean() { set +e; work; }; trap clean EXIT; broken && work; work",
        'broken && work; echo "exit code $?"',
        "DAY=$(set -e; broken; echo 1) || exit 1",
        "for n in 1 2; do broken & done; wait",
        'broken & A=$!; true & B=$!; wait "$A" "$B"',
    ],
)
def test_a_script_that_would_end_green_after_a_failure_is_refused(script):
    assert exit_code(script) == 0
    (message,) = messages(script)
    assert message.startswith("if 'broken")


@pytest.mark.parametrize("command", ["sed -i s/a/b/ absent", "awk 1 absent", "echo x > absent/file"])
def test_a_command_that_hardly_fails_does_so_on_a_file(command):
    assert exit_code(f"{command} && work\nwork") == 0
    assert messages(f"{command} && work\nwork") == [f"if '{command}' fails here, bash carries on"]


@pytest.mark.parametrize(
    "script",
    [
        "broken && work",
        "work\nbroken && work\n# The end.\n",
        "(broken && work)\nwork",
        "x=$(broken && work)\nwork",
        "broken && work || exit 1\nwork",
        "broken && work\nexit $?",
        "if true; then broken && work; fi",
        "f() {\n  broken && work\n}\nf\nwork",
        "case a in\n  a) broken && work;;\n  b) work;;\nesac",
        "bash -c 'broken && work'\nwork",
        "DAY=$(broken)\nexport DAY",
        "broken && work\nexit",
        "{ broken && work; } | cat\nwork",
        "DAY=$(set -e; broken; echo 1)",
        "DAY=$(broken && echo 1) || exit 1",
        "shopt -s inherit_errexit\nDAY=$(broken; echo 1)",
        "uri() { broken && echo gs://out; }\nURI=$(uri)",
        'test "$(broken)" = 0',
        '[ "$(broken)" = 0 ] || exit 1',
        'for n in 1 2; do broken_at_1 $n & pids+=($!); done; for pid in "${pids[@]}"; do wait "$pid"; done',
        "for n in 1 2; do (broken || touch failed) & done; wait; [ ! -f failed ]",
        'DAY="$(date)-$(broken)"',
        'broken & PID=$!; work; wait "$PID"',
        "if ! DAY=$(broken); then exit 1; fi",
    ],
)
def test_a_script_that_fails_builds(script):
    assert exit_code(script) != 0
    assert messages(script) == []


@pytest.mark.parametrize(
    "script",
    [
        "[ -f old ] && rm old\nwork",
        "[[ -f a && -f b ]] && work\nwork",
        "work | grep -q x && work\nwork",
        "(( n > 1 )) && work\nwork",
        "{{ params.full | lower }} && work\nwork",
        "for n in 1 2 3; do work && break; sleep 5; done",
        "work && found=1\nwork",
        "if work && work; then work; fi\nwork",
        "proxy &\nwork 2>&1 &> log",
        "(work; work) || true",
        "proxy & PID=$!; work; kill $PID; wait || true",
        "work \"$(cat <<'SQL'\nselect (1)\nSQL\n)\"",
        'now() { date +%F; }; work "gs://b/$(now)" $(jobs -p) $(env TZ=UTC date)',
        'log() { echo "$1"; }; log "rows: $(wc -l < rows)"',
        "KIND=$(case a in a) echo 1;; esac)\nwork",
        "work $(work || true) $((1 << n)) $(seq 3) $(echo a | tr a b) '$(work)' \\$HOME",
        'echo "Loaded $(wc -l < rows) rows"',
        'if [ -z "$(ls -A out)" ]; then exit 99; fi',
        'until [ "$(status)" = done ]; do sleep 5; done',
        "work $(ps | grep work)",
        "cat <<'EOF'\n$(work) `work`\nEOF",
        "NAMES=(a\n b)\nwork > >(tee log) && work",
        "cat <<'EOF' > script\nwork && work\nwork\nEOF\nwork",
        "# work && work\nwork",
        "set +eo pipefail; work && work\nwork",
        "{% if ds %}\nwork && work\n{% else %}\nwork\n{% endif %}",
        "export DAY=$(date +%F)\nwork",
        'export DIR="$(cd "$(dirname "$0")" && pwd)"\nwork',
        "hdfs dfs -test -d /out && hdfs dfs -rm -r /out\nwork",
        "echo start && A=1 && work\nwork",
        "for n in 1 2; do\n  work && { echo done; exit 0; }\n  sleep 5\ndone",
        "{# work && work #}\nwork",
        "export N={{ ds | length }} M=$(date)\nwork",
        "export DAY=$(work || echo none)\nwork",
    ],
)
def test_a_failure_that_the_script_expects_builds(script):
    assert messages(script) == []


def test_it_is_reported_at_its_line_also_in_a_file(tmp_path):
    flow = """
        tasks:
          a: {bash: {$file: load.sh}}
          c:
            bash: |
              vault login
              export KEY=$(vault read key)  #= ignored-failure
              {% for table in ["a", "b"] %}
              load {% if table %}--all{% endif %} <<SQL && work  #= ignored-failure
              select 1 && 2;
              SQL
              {% endfor %}
          d: {bash: 'echo "rows: $(count)"'}  #= ignored-failure
          e: {bash: 'echo "rows: $(count)"', env: {ROWS: {$output: d}}}
          b:
            bash: |  # dagspec: ignore[ignored-failure]
              mount /data && work
              work
    """
    assert_as_marked(tmp_path, {"flow": flow, "load.sh": "cd /data\ncd /data && work  #= ignored-failure\nwork\n"})


@pytest.mark.parametrize(
    "part",
    ["$(", "$(a ", "(", "\"$('", "a && ", "a | ", "a & wait;", "x $(a) ", "cat <<E\n", "A=1 ", "f() { echo $(f);"],
)
def test_a_script_of_any_depth_and_length_gives_no_traceback(part):
    assert len(messages(part * 5000 + "work $(work)" + ")" * 5000)) <= 50
