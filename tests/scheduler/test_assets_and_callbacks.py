"""What only a scheduler does: starting runs on assets, and calling a run's callbacks."""

NOTE = """
    from pathlib import Path

    def note(context, path):
        Path(path).touch()
"""


def test_any_starts_on_one_asset_and_all_waits_for_both(stack):
    producers = {f"make_{name}": {"tasks": {"t": {"produces": f"test://shelf/{name}"}}} for name in "ab"}
    both = ["test://shelf/a", "test://shelf/b"]
    work = {"period": "day", "tasks": {"t": {"bash": "echo {{ period.key }}"}}}
    stack.deploy(
        producers
        | {"on_any": {"schedule": {"assets": {"any": both}}, **work}, "on_all": {"schedule": {"assets": both}, **work}}
    )
    stack.unpause("on_any", "on_all")
    stack.trigger("make_a")
    assert (list(stack.finished("on_any", 1).values()), stack.runs("on_all")) == (["success"], {})
    stack.trigger("make_b")
    assert list(stack.finished("on_all", 1).values()) == ["success"]


def test_a_runs_callbacks(stack, tmp_path):
    callbacks = {
        key: {"python": "run_notes.note", "args": {"path": str(tmp_path / key)}} for key in ("on_success", "on_failure")
    }
    task = {"bash": 'exit "$CODE"', "env": {"CODE": "{{ dag_run.conf.code }}"}}
    stack.deploy({"noted": {**callbacks, "tasks": {"t": task}}, "run_notes.py": NOTE})
    for code, expected in ((0, {"on_success"}), (1, {"on_success", "on_failure"})):
        stack.trigger("noted", conf={"code": code})
        stack.wait_until(
            lambda expected=expected: {path.name for path in tmp_path.iterdir()} == expected, "the callback"
        )
