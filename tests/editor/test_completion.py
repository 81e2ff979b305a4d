"""What the editor suggests on a line that is half typed."""

import pytest

from tests.harness.projects import write_files

TWO = "tasks:\n  first: {}\n  group: {tasks: {inner: {}}}\n  t:\n"
S3 = "airflow.providers.amazon.aws.sensors.s3.S3KeySensor"


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        ("sched‸", "schedule", "bash"),
        ("owner: me\n‸\ntasks: {}", "schedule", "owner"),
        (TWO + "    bash: x\n    re‸\n    doc: y", "retries", "bash"),
        (TWO + "    ‸", "bash", "schedule"),
        (TWO + '    {doc: "🎉", ne‸', "needs", "doc"),
        (TWO + "    needs: ‸", "first", "t"),
        (TWO + "    needs: [first, gr‸\n    bash: x", "group", "inner"),
        (TWO + "    needs:\n      - ‸", "first", "bash"),
        (TWO + "    needs: [\n      first,\n      ‸", "group", "t"),
        (TWO + "    tasks:\n      a: {}\n      b: {needs: [‸", "a first", "b t"),
        (TWO + "    args: {n: {$output: ‸", "first", "t"),
        (TWO + "    trigger_rule: one_‸", "one_failed", "first"),
        (TWO + "    allow_failure: ‸", "true", "on"),
        (TWO + "    waits_for: or‸", "orders report", "load"),
        (TWO + '    waits_for: ["orders/‸', "orders/load orders/clean.check", "report"),
        (TWO + "    waits_for:\n      - ‸", "orders dag", "bash"),
        (TWO + "    waits_for:\n      - dag: orders\n        task: ‸", "load publish.run", "first"),
        (TWO + "    waits_for: {task: ‸, dag: orders}", "load", "first"),
        (TWO + "    waits_for: {task: ‸", "first t", "load"),
        (TWO + "    waits_for: {dag: orders, run: ‸", "latest", "load"),
        (TWO + "    use: ‸", "copy", "first"),
        (TWO + "    use: copy\n    inputs: {to: x, ‸", "mode", "to"),
        (TWO + '    bash: "echo ${{ vars.‸', "lake region", "bucket"),
        (TWO + "    bash: echo ${{ vars.lake.b‸ }}", "bucket", "region"),
        (TWO + "    python: jo‸", "jobs.load", "jobs._helper jobs.os"),
        (TWO + "    on_failure: ‸", "jobs.load", "first"),
        (TWO + "    python: jobs.load\n    args:\n      ‸", "table limit", "bash"),
        (TWO + "    operator: S3Key‸", S3, "jobs.load"),
        (TWO + f"    operator: {S3}\n    with:\n      bucket_key: k\n      bu‸", "bucket_name", "bucket_key task_id"),
        (TWO + "    trigger: {dag: report, conf: {‸", "full", "dag"),
        (TWO + "    env: {needs: ‸", "", "first"),
        (TWO + "    # needs: ‸", "", "first"),
        (TWO + "    bash: x\n    ‸", "env", "python sql"),
        (TWO + "    needs: [first, ‸", "group", "first"),
        (TWO + "    bash: {$file: ‸", "dedupe.sh", "orders.yaml"),
        ("schedule: {calendar: ‸", "bank", "orders"),
        ("timezone: Europe/‸", "Europe/Paris", "bank"),
        ("owner: [oops\ntasks:\n  t:\n    re‸\n  u: {{", "retries", "owner"),
    ],
    ids=lambda value: value.removeprefix(TWO)[:40],
)
def test_in_a_spec(editor, text, offered, not_offered):
    labels = {item.label for item in editor.complete("new.yaml", text)}
    assert (set(offered.split()) - labels, set(not_offered.split()) & labels) == (set(), set())


@pytest.mark.parametrize(
    ("name", "text", "offered"),
    [
        ("dagspec.yaml", "rules:\n  mine:\n    each: ‸", "wait"),
        ("_templates/copy.yaml", "cp ${{ inputs.‸to", "mode"),
        ("_templates/copy.yaml", "inputs:\n  to: {type: ‸", "duration"),
        ("orders.yaml", "given: {‸load", "clean.check"),
        ("orders.yaml", "needs: [‸clean.check", "clean.dedupe"),
    ],
)
def test_in_other_files(editor, name, text, offered):
    assert offered in [item.label for item in editor.complete(name, text)]


@pytest.mark.parametrize(
    ("text", "label", "replaced", "inserted"),
    [
        ('tasks: {t: {doc: "🎉", ret‸', "retries", "ret", "retries: "),
        ("tasks: {t: {ret‸x: 1}}", "retries", "retx", "retries"),
        ("schedule: @d‸", "@daily", "@d", '"@daily"'),
    ],
)
def test_a_suggestion_replaces_the_word(editor, text, label, replaced, inserted):
    (edit,) = (item.text_edit for item in editor.complete("new.yaml", text) if item.label == label)
    assert (editor.text_in("new.yaml", edit.range), edit.new_text) == (replaced, inserted)


def test_a_spec_with_its_suffix_in_capitals_is_not_offered_as_a_file(editor):
    write_files(editor.folder, {"LOUD.YAML": "tasks: {t: {}}"})
    labels = {item.label for item in editor.complete("new.yaml", TWO + "    bash: {$file: ‸")}
    assert ("dedupe.sh" in labels, "LOUD.YAML" in labels) == (True, False)
