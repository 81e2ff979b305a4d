from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.stack import Stack


@pytest.fixture(scope="package")
def stack(version, tmp_path_factory):
    """A running scheduler with its REST API. Tests share it, so their DAG ids must differ."""
    with Stack(version, tmp_path_factory.mktemp("stack")) as running:
        yield running


@pytest.fixture(scope="package")
def under_way(stack, request, tmp_path_factory):
    """Queues every selected situation. Their modules are named alike, so that no other test comes between them."""
    calls = [item.callspec.params for item in request.session.items if hasattr(item, "callspec")]
    situations = [call["situation"] for call in calls if "situation" in call and call["version"] == stack.version]
    # More at once would not end sooner, since the polls of those that wait would slow the others.
    with ThreadPoolExecutor(6) as pool:
        yield {play: pool.submit(play, stack, tmp_path_factory.mktemp("situation")) for play in situations}
