"""One server for all of these tests: each opens an order of its own."""

import pytest

from tests.scenario import AGENT_ROLES, ENVIRONMENT, Signers, steel_plate, vendor_site
from tests.servers import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "procurement", env=ENVIRONMENT) as running:
        yield running


@pytest.fixture(scope="session")
def token(server):
    return server.add_agent("buying-agent", *AGENT_ROLES)


@pytest.fixture(scope="session")
def sign(server):
    return Signers(server)


@pytest.fixture
def moves():
    with vendor_site() as site:
        yield steel_plate(site)
