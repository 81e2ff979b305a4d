import pytest

from tests.harness.stack import Stack


@pytest.fixture(scope="package")
def stack(version, tmp_path_factory):
    """A running scheduler with its REST API. Tests share it, so their DAG ids must differ."""
    with Stack(version, tmp_path_factory.mktemp("stack")) as running:
        yield running
