"""What tests need to build specs and to run the output in real Airflow."""

import pytest

pytest.register_assert_rewrite("tests.harness.stepper", "tests.harness.stack", "tests.harness.projects")
