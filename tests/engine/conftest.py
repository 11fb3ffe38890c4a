from contextlib import ExitStack

import pytest

from stepsign.testing import Harness


@pytest.fixture
def run(db):
    """Starts a process on the test's database."""
    with ExitStack() as stack:
        yield lambda process, **settings: stack.enter_context(Harness(process, db=db, **settings))
