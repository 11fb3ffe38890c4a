import gc
import os

import pytest
from hypothesis import settings

from stepsign.server import GC_ALLOCATIONS
from tests import postgres

# Tests in these folders that use `db` run on both databases.
ON_BOTH = {"audit", "engine", "store", "upgrade"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def no_ambient_settings(tmp_path_factory):
    """A developer's own variables and stepsign.toml must not reach the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.copy():
            if name.startswith("STEPSIGN_") or name in ("HOST", "PORT"):
                patch.delenv(name)
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


def pytest_collection_finish():
    """As in the server: searching every imported library for garbage slows each test."""
    gc.freeze()
    gc.set_threshold(GC_ALLOCATIONS)


def pytest_generate_tests(metafunc):
    if "db" in metafunc.fixturenames and metafunc.definition.path.parent.name in ON_BOTH:
        metafunc.parametrize("db", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def cluster():
    """One PostgreSQL server for each test process."""
    if not postgres.binaries():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed.")
    with postgres.Cluster() as running:
        yield running


@pytest.fixture
def postgres_db(cluster):
    """The address of an empty PostgreSQL database."""
    url = cluster.create_database()
    yield url
    cluster.drop_database(url)


@pytest.fixture
def db(request, tmp_path):
    """The address of an empty database."""
    if getattr(request, "param", None) == "postgres":
        return request.getfixturevalue("postgres_db")
    return str(tmp_path / "test.db")
