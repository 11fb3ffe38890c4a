"""Brief replies: their size for a whole order, and that nothing which is needed is left out."""

import httpx
import pytest
from pydantic import BaseModel

from benchmarks.order_bytes import order, size
from stepsign import Process, Signer
from stepsign.processes.procurement.importers.extract_text import read
from stepsign.processes.procurement.importers.text_search import Passages
from stepsign.protocols.mcp.stdio_proxy import endpoint
from stepsign.values import Conventions, UnitPrice
from tests.scenario import AGENT_ROLES, ENVIRONMENT, Signers
from tests.servers import Server
from tests.web.site import running

LIMIT = 40_000
ACCEPT = {"Accept": "application/json, text/event-stream"}


class Plan(BaseModel):
    names: list[str]


class Entry(BaseModel):
    count: int
    last: bool = False


stock = Process("stock")
plan = stock.ask("plan", Plan)
with stock.for_each(lambda case: case[plan].names):
    stock.ask("shelf", Entry)
with stock.repeat(until=lambda case: case[tally].last):
    tally = stock.ask("tally", Entry, signers=[Signer("manager", when=lambda case, e: e.last)])


@pytest.fixture
async def http(db):
    with running(stock, db=db) as site:
        async with site.app.lifespan(), site.client(site.add("bot", "agent")) as client:
            yield client


async def tool(http, name, query="?detail=brief", **arguments):
    params = {"name": name, "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return (await http.post(f"/mcp{query}", json=request, headers=ACCEPT)).json()["result"]


async def opened(http, *names):
    reply = await tool(http, "start_case", process="stock", answer={"names": names})
    return reply["structuredContent"]


def test_a_whole_order_with_its_refusals_fits_and_each_form_comes_once(tmp_path):
    with Server(tmp_path, env=ENVIRONMENT) as server:
        token = server.add_agent("bot", *AGENT_ROLES)
        reader = order(server, token, Signers(server), "brief", mistakes=True)
        headers = {"Authorization": f"Bearer {token}"}
        wrong = httpx.post(f"{server.url}/mcp?detail=x", json={}, headers=headers, trust_env=False)
    assert max(reader.sizes.text, reader.sizes.structured) <= LIMIT, reader.sizes
    assert not any("procurement" in each["name"] for each in reader.start[1]["tools"])
    assert (wrong.status_code, "full, brief" in wrong.text) == (400, True)
    forms = []
    for reply in reader.replies:
        case, text = reply["structuredContent"], reply["content"][0]["text"]
        assert len(case["results"]) <= 1
        assert all(error["message"] in text for error in case.get("errors", ()))
        for part in case["open"]:
            assert part.get("url", "") in text
            if "form" in part:
                forms.append(part["step"]["name"])
                assert part["instructions"] in text
                assert all(name in text for name in part["form"]["properties"])
    assert [name[:3] for name in forms] == [f"s{n:02}" for n in range(1, 17)]


def test_a_row_is_excerpted_as_the_form_shows():
    page = b"<table><tr><th>Item<th>Size<th>EUR/piece<tr><td>Bolt<td>M8<td>0.12</table>"
    text = Passages(read(page, "text/html").text, Conventions("EUR"))
    assert text.states("Bolt | M8 | 0.12", UnitPrice.parse("0.12 EUR/piece"))


@pytest.mark.anyio
async def test_a_reply_grows_with_neither_items_nor_rounds(http):
    case = await opened(http, *"abcdefghijkl")
    assert ["form" in part for part in case["open"]] == [True, False, False]
    assert case["open"][-1]["more"] == 9
    sizes, values = {"shelf": [], "tally": []}, ""
    for _ in range(24):
        part = case["open"][0]
        values += part.get("item", {}).get("value", "")
        answer = {"step": part["step"]["name"], "round": part["step"]["round"], "count": 1}
        reply = await tool(http, "answer_step", case_id=case["case_id"], answer=answer)
        case = reply["structuredContent"]
        sizes[answer["step"]].append(size(reply))
    assert values == "abcdefghijkl"
    assert all(max(each) <= each[0] + 20 for each in sizes.values()), sizes


@pytest.mark.anyio
async def test_a_retry_gets_the_form_again_and_get_case_gives_everything(http):
    id = (await opened(http, "a"))["case_id"]
    first, again = [
        await tool(http, "answer_step", case_id=id, answer={"count": 1}, key="k") for _ in range(2)
    ]
    assert again["structuredContent"] == first["structuredContent"]
    whole = await tool(http, "get_case", case_id=id)
    assert whole == await tool(http, "get_case", "", case_id=id)
    assert list(whole["structuredContent"]["results"]) == ["plan", "shelf"]
    text = await tool(http, "get_case", "?detail=brief&content=text", case_id=id, detail="brief")
    assert "structuredContent" not in text
    assert "Fields: {count(integer), last?(boolean)}" in text["content"][0]["text"]


@pytest.mark.anyio
async def test_over_a2a_a_message_asks_in_its_metadata(http):
    id = (await opened(http, "a"))["case_id"]

    async def send(count, **more):
        message = {"messageId": str(count), "role": "ROLE_USER", "taskId": id, **more}
        params = {"message": message | {"parts": [{"data": {"count": count}}]}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
        task = (await http.post("/agents/stock/a2a", json=request)).json()["result"]["task"]
        names = [artifact["name"] for artifact in task.get("artifacts", ())]
        return names, task["status"]["message"]["parts"][1]["data"]

    names, part = await send("many", metadata={"detail": "brief"})
    assert (names, "form" in part, part["errors"][0]["field"]) == ([], False, "count")
    names, part = await send(1, metadata={"detail": "brief"})
    assert (names, part["form"]["required"]) == (["shelf"], ["count"])
    names, part = await send(2)
    assert (names, "field_order" in part) == (["plan", "shelf", "tally"], True)


@pytest.mark.parametrize(
    ("given", "brief"), [("/mcp?detail=brief", False), ("/?detail=brief", True), ("", True)]
)
def test_the_stdio_proxy_reaches_the_brief_address(given, brief):
    assert endpoint(f"http://localhost{given}", brief) == "http://localhost/mcp?detail=brief"
