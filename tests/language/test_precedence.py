"""Which of two templates, or of two `defaults`, wins."""

from tests.harness.projects import compiled


def test_the_nearer_template_beats_the_outer_in_its_own_folder_only(tmp_path):
    flow = {"tasks": {"group": {"use": "steps"}}}
    files = {
        "_templates/steps": {"tasks": {"outer": {}}},
        "team/_templates/steps": {"tasks": {"nearer": {}}},
        "team/deep/inside": flow,
        "other/outside": flow,
    }
    workflows = compiled(tmp_path, files).lowered.project.workflows
    members = {dag_id: workflow.steps["group"].members for dag_id, workflow in workflows.items()}
    assert members == {"inside": ["group.nearer"], "outside": ["group.outer"]}


def test_the_callers_defaults_beat_a_templates_and_the_rest_of_those_stay(tmp_path):
    files = {
        "_templates/steps": {"defaults": {"retries": 1, "pool": "of_template"}, "tasks": {"t": {"bash": "true"}}},
        "flow": {"tasks": {"group": {"use": "steps", "defaults": {"retries": 5}}}},
    }
    arguments = compiled(tmp_path, files).lowered.dags["flow"].tasks["group.t"].arguments
    assert (arguments["retries"], arguments["pool"]) == (5, "of_template")
