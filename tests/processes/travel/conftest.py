from contextlib import ExitStack

import pytest

from stepsign.processes.travel import travel
from stepsign.testing import Harness


@pytest.fixture
def office():
    """Gives a harness and an agent. Keyword arguments are the process's settings."""
    with ExitStack() as stack:

        def start(process=travel, server=None, **settings):
            harness = Harness(process, **(server or {}), **{process.name: settings})
            return stack.enter_context(harness), harness.agent("bot")

        yield start
