"""The steel-plate order over MCP, by every way in."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.end_to_end.current_client import connect
from tests.paths import ROOT
from tests.protocols.mcp.clients import Buyer, buyer, over_http, over_stdio
from tests.scenario import AGENT_ROLES, ENVIRONMENT, Signers, play, steel_plate, vendor_site
from tests.servers import STEPSIGN, Server

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mcp"), "procurement", env=ENVIRONMENT) as running:
        running.token = running.add_agent("buying-agent", *AGENT_ROLES)
        running.sign = Signers(running)
        yield running


@pytest.fixture
def moves():
    with vendor_site() as site:
        yield steel_plate(site)


@pytest.mark.parametrize("way", ["http", "stdio", "stdio to a server"])
def test_the_current_client_runs_the_order(server, moves, way):
    connection = {
        "http": lambda: over_http(server.url, server.token),
        "stdio": lambda: over_stdio("procurement", "--db", server.db, env=ENVIRONMENT),
        "stdio to a server": lambda: over_stdio(
            "--url", server.url, env={"STEPSIGN_TOKEN": server.token}
        ),
    }[way]()
    with buyer(connection) as client:
        assert len(play(moves, client, server.sign).results) == 16


@pytest.mark.parametrize("way", ["http", "stdio to a server"])
@pytest.mark.more
def test_an_old_client_runs_the_order(server, moves, way):
    python = ROOT / ".venv-frameworks" / "bin" / "python"
    if not python.exists():
        pytest.skip("Run: make frameworks")
    url = f"{server.url}/mcp"
    target = [url] if way == "http" else [*STEPSIGN, "mcp", "--url", url]
    command = [python, HERE / "old_client.py", server.token, *target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as old:

        def call(tool, arguments):
            print(json.dumps([tool, arguments]), file=old.stdin, flush=True)
            return json.loads(old.stdout.readline())

        assert len(play(moves, Buyer(call), server.sign).results) == 16
        old.stdin.close()
    assert old.returncode == 0


def test_a_case_begun_over_mcp_is_finished_over_a2a(server, moves):
    class Switching:
        sent = 0

        def send(self, case_id, answer):
            self.sent += 1
            return (mcp if self.sent <= len(moves) // 2 else a2a).send(case_id, answer)

        def get(self, case_id):
            return a2a.get(case_id)

    with buyer(over_http(server.url, server.token)) as mcp, connect(server, server.token) as a2a:
        last = play(moves, Switching(), server.sign)
        assert mcp.get(last.case_id) == last
    assert last.state == "completed"
