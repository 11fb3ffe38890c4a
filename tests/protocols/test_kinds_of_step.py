"""Items, events, waits, child cases and registers, as each protocol's official client sees them."""

import asyncio
import json
import socket
import uuid
from contextlib import asynccontextmanager, closing

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.helpers import new_data_part
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict
from mcp import types

from tests.paths import ROOT
from tests.protocols.a2a.wire import results, state
from tests.protocols.anp.test_official_sdk import Supplier, certify
from tests.protocols.mcp.clients import call, over_http
from tests.servers import Server

pytestmark = [pytest.mark.anyio, pytest.mark.more]

ODD = "郵件/50% a+b?#"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    authority, tls = certify(folder)
    env = {"SSL_CERT_FILE": authority, "STEPSIGN_ALLOW_HOSTS": "localhost"}
    processes = ROOT / "tests/protocols/joining.py"
    with Server(folder, processes, "--mcp-step-tools", "true", env=env) as server:
        server.token, server.tls = server.add_agent("bot", "it"), tls
        yield server


def http_of(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    return httpx.AsyncClient(headers=headers, timeout=60, trust_env=False)


def operation(process, case_id, answer):
    if case_id is None:
        return "start_case", {"process": process, "answer": answer}
    if answer is None:
        return "get_case", {"case_id": case_id}
    return "answer_step", {"case_id": case_id, "answer": answer}


@asynccontextmanager
async def a2a(server):
    async def ask(process, case_id, answer=None):
        config = ClientConfig(streaming=False, httpx_client=http)
        client = await create_client(f"{server.url}/agents/{process}", config)
        if answer is None:
            task = await client.get_task(pb.GetTaskRequest(id=case_id))
        else:
            message = pb.Message(message_id=str(uuid.uuid4()), role=pb.ROLE_USER, task_id=case_id)
            message.parts.append(new_data_part(answer))
            request = pb.SendMessageRequest(message=message)
            (task,) = [reply.task async for reply in client.send_message(request)]
        task = MessageToDict(task)
        parts = [part["data"] for part in task["status"]["message"]["parts"][1:]]
        return {
            "case_id": task["id"],
            "state": state(task),
            "open": parts,
            "results": results(task),
        }

    async with http_of(server) as http:
        yield ask


@asynccontextmanager
async def mcp(server):
    async def ask(process, case_id, answer=None):
        name, arguments = operation(process, case_id, answer)
        return await call(client, name, **arguments)

    async with over_http(server.url, server.token) as client:
        yield ask


@asynccontextmanager
async def anp(server):
    async def ask(process, case_id, answer=None):
        supplier.sdk.clear_tool_interfaces()
        supplier.sdk.clear_cache()
        await supplier.sdk.fetch_text(f"{server.url}/agents/{process}/ad.json")
        name, arguments = operation(process, case_id, answer)
        return await supplier.call(name, **arguments)

    theirs = socket.create_server(("127.0.0.1", 0))
    supplier = Supplier(server.folder, theirs.getsockname()[1])
    server.run("agent", "add", "supplier", "--role=it", "--did", supplier.document["id"])
    with closing(await asyncio.start_server(supplier.serve, sock=theirs, ssl=server.tls)):
        yield ask


@pytest.mark.parametrize("protocol", [a2a, mcp, anp])
async def test_an_agent_follows_items_events_a_child_and_a_wait(server, protocol):
    async with protocol(server) as ask, http_of(server) as http:
        case = await ask("joining", None, {"systems": ["ERP", ODD]})
        case_id = case["case_id"]
        assert [(p["step"]["round"], p["item"], p["trigger"]) for p in case["open"]] == [
            (1, {"number": 1, "value": "ERP"}, "agent"),
            (2, {"number": 2, "value": ODD}, "agent"),
        ]
        case = await ask("joining", case_id, {"name": "Which?"})
        assert case["open"][0]["errors"][0]["field"] == "round"
        case = await ask("joining", case_id, {"round": 2, "name": ""})
        assert ["errors" in part for part in case["open"]] == [False, True]

        case = await ask("joining", case_id, {"round": 2, "name": "mail-7"})
        assert case["state"] == "input-required"
        assert [part["type"] for part in case["open"]] == ["form", "working"]
        case = await ask("joining", case_id, {"name": "erp-7"})
        assert case["state"] == "working"
        for part in case["open"]:
            assert (await http.post(part["event"]["url"], json={"name": "ok"})).status_code == 200

        for _ in range(300):
            if "child" in (part := (await ask("joining", case_id))["open"][0]):
                break
            await asyncio.sleep(0.1)
        child = await ask(part["child"]["process"], part["child"]["case_id"])
        assert (child["state"], child["open"][0]["until"][:10]) == ("working", "2999-01-01")

        record = await ask("systems", None, {"name": protocol.__name__})
        assert (record["state"], record["results"]["record"]["version"]) == ("completed", 1)


async def test_tools_and_texts_say_what_an_agent_is_to_do(server):
    async def fill(context, params):
        return types.ElicitResult(action="accept", content={"name": "x"})

    async with over_http(server.url, server.token, elicitation_callback=fill) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert not tools.keys() & {"joining_granted", "joining_badge", "badge_printed"}
        assert "round" in tools["joining_access"].input_schema["properties"]
        assert "Decide this yourself" in tools["joining_access"].description
        listed = {p["name"]: p for p in (await call(client, "list_processes"))["processes"]}
        triggers = [step["trigger"] for step in listed["joining"]["steps"]]
        assert triggers == ["human", "agent", "none", "none"]

        case_id = (await call(client, "start_joining", systems=["ERP", "Mail"]))["case_id"]
        asked = await call(client, "ask_user", case_id=case_id, round=2)
        assert "not the user's to fill" in asked["errors"][0]["message"]
        reply = await client.call_tool(
            "joining_access", {"case_id": case_id, "round": 2, "name": "m"}
        )
        text = reply.content[0].text
        assert 'Item 1, in round 1: "ERP"' in text
        assert '{"step": "access", "name": "...", "round": 1}' in text
        assert "Send nothing to this step" in text
        assert "Ask the person" not in text
        assert reply.structured_content["items"] == {
            "access": [{"round": 2, "result": {"name": "m"}}]
        }


@pytest.mark.parametrize(
    ("path", "body", "status", "says"),
    [
        ("joining/granted/early", '{"name": "ok"}', 202, "kept"),
        ("joining/granted/a%0Ab", '{"name": "ok"}', 202, "kept"),
        ("joining/granted/k", '{"nome": "ok"}', 400, '"field":"name"'),
        ("joining/granted/k", "[]", 400, "one JSON object"),
        ("joining/granted/k", "{", 400, "not valid JSON"),
        ("joining/granted/k", "[" * 40 + "]" * 40, 400, "nested"),
        ("joining/granted/k", json.dumps({"name": "x" * 300_000}), 413, "256 kB"),
        ("joining/granted/", "{}", 400, "key"),
        (f"joining/granted/{'k' * 201}", "{}", 400, "200 characters"),
        ("joining/granted/a%00b", "{}", 400, "NUL"),
        ("joining/access/k", "{}", 404, "No such step takes events"),
    ],
    ids=range(11),
)
async def test_the_sender_of_an_event_is_told_what_is_wrong(server, path, body, status, says):
    async with http_of(server) as http:
        reply = await http.post(f"{server.url}/events/{path}", content=body)
    assert (reply.status_code, says in reply.text) == (status, True)
