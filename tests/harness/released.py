"""The first release of format 1, taken from git."""

import subprocess

import pytest

from tests.harness.projects import REPOSITORY

FORMAT_1 = "5c6c0a1"


def check_out_first_release(folder):
    """A Python that is started in the returned folder imports that release."""
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=REPOSITORY, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs git, and a clone that has the commit {FORMAT_1}")
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder
