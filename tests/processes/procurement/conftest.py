from contextlib import ExitStack

import pytest

from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import Purchase


class Office:
    def __init__(self, harness):
        self.harness = harness
        self.agent = harness.agent("bot", "buyer", "warehouse")
        self.boss = harness.person("boss", "manager", "finance")

    def buy(self, *lines, **requisition):
        return Purchase(self, *lines, **requisition)


@pytest.fixture
def open_office():
    with ExitStack() as stack:
        yield lambda *others, **settings: Office(
            stack.enter_context(
                Harness(procurement, *others, **{"allow_hosts": [LOOPBACK]} | settings)
            )
        )


@pytest.fixture
def office(open_office):
    return open_office()
