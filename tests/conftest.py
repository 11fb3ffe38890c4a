import os

import pytest
from hypothesis import settings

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


@pytest.fixture
def db(tmp_path):
    """The address of an empty database."""
    return str(tmp_path / "test.db")
