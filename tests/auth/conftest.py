from pathlib import Path

import pytest

from tests.auth.peers import maker
from tests.web.site import running


@pytest.fixture
def site(tmp_path: Path):
    with running(maker, db=tmp_path / "site.db") as site:
        yield site
