"""A subscription stays open, so it needs a real server."""

import re
import socket
from pathlib import Path

import httpx
import pytest

from tests.protocols.a2a.wire import PROCEED, RPC, TRIP, Wire, events, part, sign, state, unwrapped
from tests.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served"), Path(__file__).with_name("trip.py")) as server:
        yield server


def first_token(server, name):
    return re.search(rf"^  {name} .* (\S+)$", server.output, re.MULTILINE)[1]


@pytest.mark.parametrize("binding", ["1.0", "0.3", "rest"])
def test_a_subscriber_hears_of_a_signature_and_of_the_end(server, binding):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as http:
        agent = Wire(http, first_token(server, "agent"), binding)
        task = agent.send(PROCEED, taskId=agent.send(TRIP)["id"])
        stream = http.send(agent.request("subscribe", {"id": task["id"]}), stream=True)
        heard = map(unwrapped, events(stream.iter_lines()))
        assert state(next(heard)) == "auth-required"
        assert sign(http, first_token(server, "owner"), task).status_code == 200
        assert next(heard)["artifact"]["name"] == "cost"
        assert part(next(heard))["step"]["name"] == "receipt"
        agent.result("cancel", id=task["id"])
        assert [state(event) for event in heard] == ["canceled"]


def test_a_caller_that_hangs_up_leaves_no_traceback(server):
    token = first_token(server, "agent")
    head = f"POST {RPC} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: 9"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"{head}\r\n\r\n{{".encode())
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as http:
        assert state(Wire(http, token).send(TRIP)) == "input-required"
    assert "Traceback" not in server.output
