"""Tools, resources, prompts and elicitation, on an app that is given no lifespan."""

import asyncio
import json
from base64 import b64encode
from contextlib import asynccontextmanager

import pytest
from jsonschema import Draft202012Validator
from mcp import MCPError, types
from starlette.applications import Starlette
from starlette.routing import Mount

from stepsign.protocols import operations
from tests.protocols.mcp.clients import call, over_http
from tests.protocols.mcp.loan import loan
from tests.web.site import URL, running

pytestmark = pytest.mark.anyio

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@asynccontextmanager
async def serving(db, **settings):
    with running(loan, db=db, **settings) as site:
        try:
            yield site
        finally:
            if site.app._serving:
                await site.app._serving.aclose()


@pytest.fixture
async def site(db):
    async with serving(db, mcp_step_tools=True) as site:
        site.token = site.add("bot", "agent")
        site.connect = lambda token=site.token, **more: over_http(URL, token, site.app, **more)
        yield site


async def opened(client):
    return (await call(client, "start_loan", amount="5 USD"))["case_id"]


def codes(case):
    return [error["code"] for error in case.get("errors", ())]


def user(asked, action="accept", **content):
    async def fill(context, params):
        asked.append(params.requested_schema)
        return types.ElicitResult(action=action, content=content or None)

    return fill


async def test_schemas_are_described_and_hold_only_what_providers_take(site):
    async with site.connect() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    typed = {"start_loan", "loan_wish", "loan_terms", "loan_booking"}
    unserved = {"list_records", "get_report"}
    assert tools.keys() == {*operations.OPERATIONS, "ask_user", *typed} - unserved
    for name, tool in tools.items():
        Draft202012Validator.check_schema(tool.input_schema)
        for unfit in ('"$ref"', '"format"', '"const"', '"additionalProperties": false'):
            assert unfit not in json.dumps(tool.input_schema)
        assert name in typed or all(
            p["description"] for p in tool.input_schema["properties"].values()
        )
    assert tools["loan_terms"].input_schema["required"] == ["case_id", "months"]


async def test_typed_tools_run_a_case_with_a_file_and_wait_for_its_effect(site):
    files = [{"name": "單.txt", "base64": b64encode(b"hello").decode()}]
    async with site.connect() as client:
        case = await call(client, "start_loan", amount="5 USD", key="field", _key="k", files=files)
        wish, case_id = case["results"]["wish"], case["case_id"]
        assert (wish["key"], wish["scan"]["name"], wish["scan"]["size"]) == ("field", "單.txt", 5)
        await call(client, "loan_terms", case_id=case_id, months=3)
        done = await call(client, "loan_booking", case_id=case_id, proceed=True)
        assert (done["state"], done["results"]["booking"]) == ("completed", {"entry": "B-1"})
        late = await call(client, "answer_step", case_id=case_id, answer={"proceed": True})
        assert codes(late) == ["wrong_step"]


async def test_a_long_effect_is_reported_as_working(site, monkeypatch):
    async with site.connect() as client:
        case_id = await opened(client)
        await call(client, "loan_terms", case_id=case_id, months=3)
        with monkeypatch.context() as patch:
            patch.setattr(operations, "WAIT_SECONDS", 0)
            case = await call(client, "loan_booking", case_id=case_id, proceed=True)
        assert case["state"] == "working"
        assert (await call(client, "get_case", case_id=case_id, wait=True))["state"] == "completed"


async def test_a_call_learns_of_an_effect_that_another_program_ran(site, db):
    site.engine.worker.handlers.clear()
    async with serving(db) as other, site.connect() as client:
        await other.client().get("/healthz")
        case_id = await opened(client)
        await call(client, "loan_terms", case_id=case_id, months=3)
        case = await call(client, "loan_booking", case_id=case_id, proceed=True)
    assert case["state"] == "completed"


async def test_a_key_makes_a_repeat_count_once(site):
    start = {"process": "loan", "answer": '{"amount": "5 USD"}'}
    async with site.connect() as client:
        twice = [call(client, "start_case", **start, key="k") for _ in range(2)]
        first, second = await asyncio.gather(*twice)
        assert first == second
        answer = {"case_id": first["case_id"], "answer": {"step": "terms", "months": 3}}
        moved = await call(client, "answer_step", **answer, key="a")
        assert await call(client, "answer_step", **answer, key="a") == moved
        assert codes(await call(client, "answer_step", **answer)) == ["wrong_step"]
        for _ in range(2):
            await call(client, "start_case", **start)
        stray = await call(client, "start_case", process="loan", answer={"proceed": True})
        assert (stray["case_id"], codes(stray)) == (None, ["wrong_step"])
        assert await call(client, "count_cases", process="loan") == {"count": 3}


async def test_cases_are_listed_counted_read_and_canceled_only_by_who_sees_them(site):
    async with site.connect() as client, site.connect(site.add("other", "agent")) as other:
        ids = [await opened(client) for _ in range(2)]
        first = await call(client, "list_cases", limit=1)
        second = await call(client, "list_cases", page=first["next_page"])
        assert [case["case_id"] for case in second["cases"] + first["cases"]] == ids
        uri = f"stepsign://cases/{ids[0]}"
        assert uri in [each.uri for each in (await client.list_resources()).resources]
        read = json.loads((await client.read_resource(uri)).contents[0].text)
        assert read == await call(client, "get_case", case_id=ids[0])

        assert await call(other, "count_cases") == {"count": 0}
        (process,) = (await other.list_resources()).resources
        assert "months" in (await other.read_resource(process.uri)).contents[0].text
        assert (await other.call_tool("cancel_case", {"case_id": ids[0]})).is_error
        with pytest.raises(MCPError, match="no such case"):
            await other.read_resource(uri)

        assert (await call(client, "cancel_case", case_id=ids[0], reason="no"))["reason"] == "no"
        assert await call(client, "count_cases", state="canceled") == {"count": 1}


async def test_a_bad_call_names_the_argument(site):
    async with site.connect() as client:
        for tool, arguments, named in [
            ("start_case", {"process": "lone"}, "process: choose from loan"),
            ("start_loan", {"files": [{"name": "a", "base64": "é"}]}, "files.0.base64"),
            ("count_cases", {"state": "done"}, "state: choose from"),
            ("count_cases", {"status": "completed"}, "status: Extra"),
            ("answer_step", {"answer": {}}, "case_id: Field required"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error and named in result.content[0].text
        refused = await client.call_tool("start_loan", {"amount": "some"})
        assert not refused.is_error and codes(refused.structured_content) == ["invalid"]
        assert refused.structured_content["case_id"] in refused.content[0].text


async def test_the_prompt_teaches_the_process(site):
    async with site.connect() as client:
        (prompt,) = (await client.list_prompts()).prompts
        (message,) = (await client.get_prompt(prompt.name, {"request": "買鋼板"})).messages
    assert all(word in message.content.text for word in ("2. terms", "manager", "買鋼板"))


async def test_an_elicited_answer_is_the_callers_and_no_signature(site):
    asked = []
    async with site.connect(elicitation_callback=user(asked, months=24)) as client:
        case_id = await opened(client)
        (held,) = (await call(client, "ask_user", case_id=case_id))["open"]
        assert codes(await call(client, "ask_user", case_id=case_id)) == ["wrong_step"]
    assert [list(schema["properties"]) for schema in asked] == [["months"]]
    assert (held["proposed_by"]["kind"], held["signed_by"]) == ("agent", [])
    assert held["url"] == f"{URL}/inbox/{case_id}/terms"


async def test_a_form_that_is_declined_or_cannot_be_shown_moves_nothing(site):
    declining = {"elicitation_callback": user([], "decline")}
    for options, code in [(declining, "declined"), ({}, "unsupported")]:
        async with site.connect(**options) as client:
            case = await call(client, "ask_user", case_id=await opened(client))
        assert (codes(case), list(case["results"])) == ([code], ["wish"])


async def test_elicitation_does_not_pass_people_only(db):
    asked = []
    async with serving(db, people_only=["terms"]) as site:
        options = {"elicitation_callback": user(asked, months=3)}
        async with over_http(URL, site.add("bot", "agent"), site.app, **options) as client:
            case = await call(client, "ask_user", case_id=await opened(client))
            assert "loan_terms" not in [tool.name for tool in (await client.list_tools()).tools]
    assert (codes(case), asked) == (["forbidden"], [])


async def test_a_form_is_answered_on_another_replica_and_counts_once(site, db):
    replies = []

    async def balancer(scope, receive, send):
        body = (await receive())["body"]
        if b"requestState" in body:
            replies.append((body, scope["headers"]))
        messages = iter([{"type": "http.request", "body": body}])

        async def again():
            return next(messages, None) or await receive()

        await (replica if replies else site).app(scope, again, send)

    async with serving(db) as replica:
        options = {"elicitation_callback": user([], months=3)}
        async with over_http(URL, site.token, balancer, **options) as client:
            case = await call(client, "ask_user", case_id=await opened(client))
        body, headers = replies[0]
        repeat = await site.client().post("/mcp", content=body, headers=headers)
    assert case["results"]["terms"] == {"months": 3}
    assert repeat.json()["result"]["structuredContent"] == case


async def test_mounted_behind_a_proxy_links_name_the_public_host(site):
    outer, url = Starlette(routes=[Mount("/work", site.app)]), "https://erp.example/work"
    async with over_http(url, site.token, outer, mode="legacy") as client:
        case = await call(client, "loan_terms", case_id=await opened(client), months=24)
    assert case["open"][0]["url"].startswith(f"{url}/inbox/")


async def test_the_door(site):
    client = site.client(site.token)
    unknown = await site.client().post("/mcp", json=PING)
    assert unknown.status_code == 401
    assert unknown.headers["www-authenticate"].startswith("Bearer resource_metadata=")
    for status, request in [
        (200, {"json": PING, "headers": {"Origin": URL}}),
        (403, {"json": PING, "headers": {"Origin": "https://other.example"}}),
        (403, {"json": PING, "headers": {"Origin": "http://a.example", "Host": "a.example"}}),
        (400, {"content": b"{"}),
        (400, {"content": b"[" * 50 + b"]" * 50}),
        (400, {"json": PING | {"params": {"name": "\0"}}}),
        (413, {"content": b" " * (10 * 2**20 + 1)}),
    ]:
        reply = await client.post("/mcp", **request)
        assert (reply.status_code, reply.json()["jsonrpc"]) == (status, "2.0")
