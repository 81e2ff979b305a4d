import gc
import os
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from dagspec.support.caches import caching
from tests.harness.installation import Installation
from tests.harness.stepper import Stepper

# At the default of 700, a worker would keep walking through the objects of all its tests.
gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "version" in item.fixturenames:
            item.add_marker(pytest.mark.airflow)
        if "editor" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        if "stack" in item.fixturenames:
            item.add_marker(pytest.mark.scheduler)
            # xdist joins this with the version's group, so each stack has a worker, and others compute while it waits.
            item.add_marker(pytest.mark.xdist_group("stack"))


@pytest.fixture(
    scope="session", params=[pytest.param(n, id=f"airflow{n}", marks=pytest.mark.xdist_group(str(n))) for n in (2, 3)]
)
def version(request):
    """A version's tests share one worker, and so one Airflow. Those with the fixture `stack` share another."""
    return request.param


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """What `dagspec run` keeps between runs stays out of the real cache folder. uv keeps its own."""
    with pytest.MonkeyPatch.context() as patch:
        usual = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        patch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR") or f"{usual}/uv")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _without_own_airflow_settings(tmp_path_factory):
    """`audit` and `import` would read those of whoever runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AIRFLOW__", "AIRFLOW_CONFIG"))]:
            patch.delenv(name)
        patch.setenv("AIRFLOW_HOME", str(tmp_path_factory.mktemp("airflow_home")))
        yield


@pytest.fixture(scope="session")
def _stepper(version, tmp_path_factory):
    stepper = Stepper(Installation(version, tmp_path_factory.mktemp("stepper")))
    yield stepper
    stepper.close()


@pytest.fixture
def airflow(_stepper):
    """Airflow with an empty database, whose runs a test makes and advances itself."""
    _stepper.reset()
    return _stepper


class TextFile(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.fixture
def text_snapshot(snapshot):
    """One plain file per snapshot, to be read before it is accepted."""
    return snapshot.use_extension(TextFile)


@pytest.fixture
def with_caches():
    """For a test that works on schedules itself, as a command does. Without caches that is a hundred times slower."""
    with caching():
        yield


@pytest.fixture(scope="module")
def with_shared_caches():
    """For a module that compiles hundreds of projects with the same few schedules, which are then worked out once."""
    with caching():
        yield
