"""Other spellings of dates and numbers are accepted wherever they can mean only one thing."""

import json

import jsonschema
import pytest

from dagspec import compile_project
from dagspec.language.spec.json_schema import json_schema
from tests.harness.projects import codes, compiled, write_files


def starting(start):
    return {"flow": f"schedule: '@daily'\nstart: {start}\ntasks: {{a: {{}}}}"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *(
            (written, "2026-01-15T00:00:00")
            for written in [
                "2026/01/15",
                "2026.1.15",
                "20260115",
                "15 Jan 2026",
                "15-JAN-2026",
                "15th January 2026",
                "Jan. 15, 2026",
                "2026-Jan-15",
                "15.01.2026",
                "1/15/2026",
            ]
        ),
        ("02/02/2026", "2026-02-02T00:00:00"),
        ("1 Sept 2026, 6:30", "2026-09-01T06:30:00"),
        ("2026/01/15 06:30 +09:00", "2026-01-15T06:30:00+09:00"),
    ],
)
def test_a_date_with_one_meaning_is_read(tmp_path, written, meant):
    assert compiled(tmp_path, starting(written)).lowered.project.workflows["flow"].spec.start.isoformat() == meant


@pytest.mark.parametrize(
    "written", ["31 Feb 2026", "15 Janvier 2026", "15/01/26", "13/13/2026", "2026/15/01", "Jan 2026"]
)
def test_what_is_no_date_is_refused(tmp_path, written):
    assert codes(tmp_path, starting(written)) == ["invalid-date"]


def test_a_date_with_two_meanings_is_refused_with_both(tmp_path):
    (found,) = compile_project(write_files(tmp_path, starting("01/02/2026"))).diagnostics
    assert found.message == "'01/02/2026' is ambiguous: it could be 1 February or 2 January"
    assert found.help == "write the year first: 2026-02-01 or 2026-01-02"


def numbered(spell):
    wait = {"task": "a", "run": "previous", "count": spell(2), "back": spell(1)}
    return {
        "dagspec": {"format": spell(1), "airflow": spell(3)},
        "_templates/sized": {
            "inputs": {"n": "integer"},
            "tasks": {"t": {"python": "a.b", "args": {"n": "${{ inputs.n }}"}}},
        },
        "flow": {
            "schedule": "@daily",
            "start": "2026-01-01",
            "period": {"unit": "month", "back": spell(1)},
            "max_active_runs": spell(2),
            "max_active_tasks": spell(4),
            "tasks": {
                "a": {"bash": "x", "retries": spell(3), "priority": spell(-5), "waits_for": wait},
                "b": {"use": "sized", "inputs": {"n": spell(7)}},
            },
        },
    }


def test_a_whole_number_in_quotes_builds_the_same_and_fits_the_schema(tmp_path):
    assert compiled(tmp_path / "quoted", numbered(str)).files == compiled(tmp_path / "bare", numbered(int)).files
    for document in numbered(str).values():
        jsonschema.validate(document, json_schema())


@pytest.mark.parametrize(
    ("written", "code"), [("3.0", "wrong-type"), ("", "wrong-type"), ("³", "wrong-type"), ("-1", "invalid-value")]
)
def test_other_text_is_refused_by_the_build_and_by_the_schema(tmp_path, written, code):
    spec = {"tasks": {"a": {"bash": "x", "retries": written}}}
    assert codes(tmp_path, {"flow": json.dumps(spec)}) == [code]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec, json_schema())
