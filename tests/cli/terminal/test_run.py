"""`stepsign run` with piped input, against a real server and a plain agent on the SDK."""

import re
import socket
import threading

import httpx
import pytest
import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import a2a_pb2 as pb
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from typer.testing import CliRunner

from stepsign.cli import app
from stepsign.cli.terminal import conversation
from tests.paths import ROOT
from tests.servers import Server

TRIP = ROOT / "tests/protocols/a2a/trip.py"


def run(url, lines, *args):
    typed = "".join(f"{line}\n" for line in lines)
    return CliRunner().invoke(app, ["run", url, *args], typed, env={"STEPSIGN_TOKEN": None})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("run"), TRIP, "procurement", "expense") as server:
        server.token = server.add_agent("bot", "clerk", "buyer")
        yield server


def test_a_case_is_mended_resumed_signed_and_finished(server, tmp_path, monkeypatch):
    typed = ["", "台北", "two", "2", "lots", "80 EUR", "n"]
    first = run(server.url, typed, "--token", server.token)
    assert first.output.count("City") == 1, first.output
    assert "Per night [lots]" in first.output
    assert first.output.count("Request\n") == 1  # with no instructions, the title is not repeated
    case = re.search(r"--case (\S+)", first.output)[1]

    headers = {"Authorization": f"Bearer {server.add_user('manager', 'manager')}"}

    def sign(_):
        address = f"{server.url}/api/cases/{case}"
        digest = httpx.get(address, headers=headers).json()["open"][0]["digest"]
        verdict = {"step": "cost", "digest": digest, "decision": "approve"}
        httpx.post(f"{address}/signatures", headers=headers, json=verdict).raise_for_status()

    monkeypatch.setattr(conversation, "time", type("Clock", (), {"sleep": sign}))
    (tmp_path / "bill.txt").write_text("160")
    typed = ["y", tmp_path / "absent", tmp_path / "bill.txt"]
    second = run(server.url, typed, "--token", server.token, "--case", case)
    assert second.exit_code == 0, second.output
    for shown in (f"/inbox/{case}/cost", "160.00 EUR", "No file can be read", "is completed"):
        assert shown in second.output


def test_a_fault_inside_a_list_asks_for_that_field_alone(server):
    line = ["熱軋鋼板", "", "many", "", "", ""]
    typed = ["", "", "鋼板", "工務", "CNY", "2099-01-01", "y", *line, "n", "", "", "50 張"]
    done = run(f"{server.url}/agents/procurement/a2a", typed, "--token", server.token)
    assert "Lines 1, Quantity [many]" in done.output, done.output
    assert "50 sheet" in done.output


def test_a_sentence_stands_for_a_form(server):
    typed = ["", "I spent 20 USD on a taxi yesterday"]
    done = run(f"{server.url}/agents/expense", typed, "--token", server.token)
    assert done.exit_code == 0, done.output
    assert "20.00 USD" in done.output


def test_a_lost_reply_opens_no_second_case(server, monkeypatch):
    send, bodies = httpx.AsyncClient.send, []

    async def lossy(client, request, **options):
        response = await send(client, request, **options)
        if request.method == "POST":
            bodies.append(await response.aread())
            if len(bodies) == 1:
                raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.AsyncClient, "send", lossy)
    done = run(server.url, [""], "--token", server.token)
    assert "Trying again" in done.output
    assert re.search(r"--case (\S+)", done.output)[1] in bodies[0].decode()


def test_mistakes_get_one_line(server):
    for url, args, words in [
        ("localhost", [], "whole URL"),
        (f"{server.url}/agents/none", [], "no agent card"),
        (server.url, [], "needs a token"),
        (server.url, ["--token", "wrong"], "refused the token"),
        (server.url, ["--token", server.token, "--case", "none"], "no such case"),
    ]:
        error = str(run(url, [""], *args).exception)
        assert words in error
        assert "\n" not in error


class Echo(AgentExecutor):
    async def execute(self, context, queue):
        part = pb.Part(text=f"[bold]\x1b[2J heard {context.get_user_input()}")
        await queue.enqueue_event(pb.Message(message_id="m", role=pb.ROLE_AGENT, parts=[part]))

    async def cancel(self, context, queue):
        raise NotImplementedError


def test_a_plain_old_agent_is_a_chat_and_its_other_origin_gets_no_token():
    home, other = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
    home_url, other_url = (f"http://127.0.0.1:{s.getsockname()[1]}" for s in (home, other))
    card = {"name": "Echo", "url": f"{other_url}/", "protocolVersion": "0.3.0"}
    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), pb.AgentCard(name="Echo"))
    routes = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True)
    agent = Starlette(
        routes=[*routes, Route("/.well-known/agent.json", lambda _: JSONResponse(card))]
    )
    tokens = {}

    async def watched(scope, receive, send):
        tokens[scope["method"]] = dict(scope["headers"]).get(b"authorization")
        await agent(scope, receive, send)

    served = uvicorn.Server(uvicorn.Config(watched, lifespan="off", log_config=None))
    thread = threading.Thread(target=served.run, args=([home, other],))
    thread.start()
    try:
        done = run(home_url, ["one", "two"], "--token", "secret")
    finally:
        served.should_exit = True
        thread.join()
    assert done.exit_code == 0, done.exception
    assert "[bold]\ufffd[2J heard two" in done.output
    assert tokens == {"GET": b"Bearer secret", "POST": None}
