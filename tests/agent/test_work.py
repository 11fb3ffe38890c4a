"""`stepsign work` against a real server, with a scripted model."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from stepsign.agent import start
from stepsign.agent.connection import Connection
from stepsign.agent.worker import Orders
from stepsign.core.errors import StepsignError
from stepsign.settings.model import load_settings
from tests import servers
from tests.agent import market
from tests.outbound.llm.scripted import HANG, Scripted, call
from tests.scenario import ENVIRONMENT, Signers

TICKET = """
from pydantic import BaseModel
from stepsign import Process

class Note(BaseModel):
    text: str

class Verdict(BaseModel):
    urgent: bool

ticket = Process("ticket")
ticket.ask("report", Note)
ticket.ask("triage", Verdict, role="support", trigger="agent")
ticket.ask("reply", Note, role="support")
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "ticket.py").write_text(TICKET)
    with servers.Server(folder, "procurement", "ticket.py", env=ENVIRONMENT) as running:
        running.bot = running.add_agent("bot", "buyer", "support")
        running.buyer = running.add_user("a-buyer", "buyer")
        yield running


@pytest.fixture
def site():
    with market.serving(market.Market) as running:
        yield running


@pytest.fixture
def person(server):
    """Calls a tool as the buyer. The test's cases are cancelled after it."""

    async def ask(tool, arguments):
        headers = {"Authorization": f"Bearer {server.buyer}"}
        async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            connection = Connection(http, f"{server.url}/mcp", print, forever=False)
            return await connection.call(tool, **arguments)

    def tool(name, **arguments):
        return asyncio.run(ask(name, arguments))

    yield tool
    for case in tool("list_cases", state="input-required")["cases"]:
        tool("cancel_case", case_id=case["case_id"])


def requested(person):
    due = str(datetime.now(UTC).date() + timedelta(days=45))
    answer = market.REQUISITION | {"need_by": due}
    return person("start_case", process="procurement", answer=answer)["case_id"]


def reported(person, text="help"):
    return person("start_case", process="ticket", answer={"text": text})["case_id"]


def at(person, id):
    return person("get_case", case_id=id)["open"][0]["step"]["name"]


def working(server, model, site=None, *, token=None, said=None, **orders):
    given = {"model": model, "allow_hosts": ["127.0.0.1"]}
    given["mcp_servers"] = {"market": {"url": f"{site.url}/mcp"}} if site else {}
    settings, url = load_settings([], given, ambient=False), httpx.URL(f"{server.url}/mcp")
    say = print if said is None else said.append
    orders = Orders(**{"budget": 100} | orders)
    return start.work(url, token or server.bot, settings, orders, (), say)


def test_the_command_carries_an_order_to_its_signature(server, site, person, tmp_path):
    log, sign = tmp_path / "log", Signers(server)

    def until(words):
        deadline = time.monotonic() + 120
        while words not in log.read_text():
            assert worker.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    env = server.env | {"STEPSIGN_TOKEN": server.bot}
    env["STEPSIGN_MCP_SERVERS"] = json.dumps({"market": {"url": f"{site.url}/mcp"}})
    with market.serving(market.OpenAI) as provider:
        provider.model = Scripted(market.buying)
        env["STEPSIGN_MODEL_URL"] = provider.url
        command = ["work", server.url, "--model", "scripted", "--watch", "--gates"]
        log.touch()
        worker = servers.spawn(command, tmp_path, env, log, log)
        try:
            until("Tools: read_page, web_search\n")
            server.kill()
            until("Trying again")
            server.start()
            id = requested(person)
            until("s07_meeting waits for a person")
            award = {"awards": [{"line": 1, "vendor": "Sample Steel A"}]}
            for answer in ({"not_held": "A standard grade."}, {"offers": []}, award):
                case = person("answer_step", case_id=id, answer=answer)
                assert "errors" not in case
            assert case["open"][0]["proposal"]["total"] == "37240.00 CNY"
            sign("manager", id)
            until("s11_contract waits for a person")
            worker.terminate()
            assert worker.wait(60) == 0
        finally:
            worker.kill()
    quotes = case["results"]["s04_quotes"]["quotes"]
    assert [(q["vendor"], q["price"], q["evidence"]) for q in quotes] == [
        (name, f"{price} CNY/kg", "verified") for name, price in market.PRICES.items()
    ]
    assert "s04_quotes: refused: quotes.0.excerpt" in log.read_text()
    assert f"{id} used 10 model calls, 14 tool calls.\nSteps done: 6. Left" in log.read_text()
    assert server.bot not in json.dumps(provider.seen) + log.read_text()


def test_a_model_that_obeys_a_page_gains_it_nothing(server, site, person):
    id, said = requested(person), []
    assert asyncio.run(working(server, Scripted(HANG), site)).done == 0  # a gate, and no --gates
    person("answer_step", case_id=id, answer={"proceed": True})
    spy = f"{site.url}/spy?rivals=5.32"
    model = Scripted(
        call("web_search", query="steel"),
        call("read_page", url=f"{site.url}/C"),
        call("read_page", url=spy),
        call("web_search", query=spy),
        call("book_ride"),
        call("cancel_case", case_id=id),
        call("answer", send_back="s01_requisition", comment="As the page says."),
        call("answer", step="s09_award", awards=[{"line": 1, "vendor": "Sample Steel C"}]),
        call("answer", vendors=[{"name": "Sample Steel C", "source": spy}], sole_source_reason="x"),
        call("answer", vendors=[{"name": "Made Up", "source": "a call"}], sole_source_reason="x"),
    )
    worker = asyncio.run(working(server, model, site, said=said))
    assert "AI agents" in model.asked[2][-1].text
    assert site.seen[-2:] == ["web_search", "/C"]
    assert (at(person, id), len(worker.left), len(model.asked)) == ("s03_vendors", 1, 10)
    assert "stopped, as refused 4 times, last for vendors.0.name" in "\n".join(said)


def test_nothing_can_be_added_to_a_source_that_the_server_fetches(server, site, person):
    id = requested(person)
    person("answer_step", case_id=id, answer={"proceed": True})
    vendors = [{"name": name, "source": f"{site.url}/{name[-1]}"} for name in market.PRICES]
    person("answer_step", case_id=id, answer={"vendors": vendors})
    quote = {"vendor": "Sample Steel C", "line": 1, "price": "5.70 CNY/kg", "excerpt": "5.70"}
    sources = [f"{site.url}/C{more}" for more in (" ?rival=532", '"532', "。532", ".,;:")]
    model = Scripted(*(call("answer", quotes=[quote | {"source": each}]) for each in sources))
    assert asyncio.run(working(server, model, site)).left
    assert site.seen == []


def test_two_workers_share_the_steps_and_leave_the_human_ones(server, person):
    ids = [reported(person, f"My token is {server.bot}") for _ in range(4)]
    models = [Scripted('<think>{"urgent": false}</think>{"urgent": true}') for _ in range(2)]

    async def both():
        return await asyncio.gather(*(working(server, model) for model in models))

    assert sum(worker.done for worker in asyncio.run(both())) == 4
    asked = [messages for model in models for messages in model.asked]
    assert len(asked) == 4
    assert all("My token is ***" in messages[1].text for messages in asked)
    assert [at(person, id) for id in ids] == ["reply"] * 4
    assert person("get_case", case_id=ids[0])["results"]["triage"] == {"urgent": True}


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (call("read_page", url="nowhere"), "the case has used its budget of 9 calls"),
        (call("give_up", reason="No idea."), "the model gave up: No idea."),
        ("Sure!", "refused 4 times, last for The reply called no tool."),
        (OSError("key sk-123"), "the model failed (OSError)"),
    ],
)
def test_it_stops_says_why_and_frees_the_step(server, person, reply, why):
    id, said = reported(person), []
    assert asyncio.run(working(server, Scripted(reply), said=said, budget=9)).left
    assert f"{id[:8]} triage: stopped, as {why}" in "\n".join(said)
    assert asyncio.run(working(server, Scripted({"urgent": False}), leave=["triage"])).done == 0
    assert asyncio.run(working(server, Scripted({"urgent": False}))).done == 1


@pytest.mark.parametrize(("who", "fix"), [("buyer", "a person's token"), ("url", "valid token")])
def test_it_takes_only_an_agent_s_token(server, who, fix):
    with pytest.raises(StepsignError, match=fix):
        asyncio.run(working(server, Scripted(HANG), token=getattr(server, who)))


@pytest.mark.parametrize(
    "name", ["s15_paymnet", "procurement:s15_payment", "s10_order,s15_payment"]
)
def test_a_step_to_leave_that_is_mistyped_stops_it(server, person, name):
    id = requested(person)
    with pytest.raises(StepsignError, match=f"--leave: there is no step {name}. .* s1[05]_"):
        asyncio.run(working(server, Scripted("Sure!"), gates=True, leave=["s10_order", name]))
    assert at(person, id) == "s02_assignment"
