"""Access that ends while a request is on its way, and decisions that are sent twice."""

import json
import re
from urllib.parse import urlencode

import pytest

from stepsign.auth import accounts
from stepsign.engine.messages import Message
from stepsign.processes.sales import sales
from tests.engine.test_authority import NOTE, fund
from tests.web.site import running

pytestmark = pytest.mark.anyio

RPC = {"jsonrpc": "2.0", "id": 1}
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def site(db):
    with running(fund, db=db) as site:
        site.token = site.add("boss", "person", "manager", "clerk")
        site.bot = site.add("bot", "agent", "clerk")
        yield site


async def new_case(site, held):
    bot, case = await site.engine.auth.identify(site.bot), None
    for n in range(1 + held):
        message = Message("fund", str(n), case and case.id, NOTE)
        case = (await site.engine.commands.send(bot, message)).case
    return case


async def now(site, case):
    bot = await site.engine.auth.identify(site.bot)
    return (await site.engine.queries.get(bot, case.id)).case


async def log_in(site, token):
    browser = site.client()
    await browser.post("/login", data={"token": token})
    return browser, re.search(r'"csrf" value="(\w+)', (await browser.get("/login")).text)[1]


def verdict(case, decision="approve"):
    digest = case.position.open["grant"].proposal.digest
    return {"step": "grant", "digest": digest, "decision": decision, "comment": "So."}


def call(channel, case, answer=NOTE):
    message = {"messageId": "m", "role": "ROLE_USER", "taskId": case.id}
    params = {"message": message | {"parts": [{"data": answer}]}}
    arguments = {"case_id": case.id, "answer": answer, "key": "k"}
    tool = {"name": "answer_step", "arguments": arguments}
    return {
        "a2a": ("/agents/fund/a2a", RPC | {"method": "SendMessage", "params": params}),
        "stream": ("/agents/fund/a2a", RPC | {"method": "SendStreamingMessage", "params": params}),
        "get": ("/agents/fund/a2a", RPC | {"method": "GetTask", "params": {"id": case.id}}),
        "rest": ("/agents/fund/rest/message:send", params),
        "mcp": ("/mcp", RPC | {"method": "tools/call", "params": tool}),
        "anp": ("/agents/fund/anp", RPC | {"method": "answer_step", "params": arguments}),
    }[channel]


async def slowly(body, meanwhile):
    yield body[:-1].encode()
    await meanwhile()
    yield body[-1:].encode()


@pytest.mark.parametrize("how", ["revoke", "rotate", "roles", "logout"])
async def test_access_that_ends_before_the_last_byte(site, how):
    async def end():
        if how == "logout":
            await browser.post("/logout", data={"csrf": csrf})
        else:
            command = accounts.set_roles if how == "roles" else getattr(accounts, how)
            more = {"roles": [["auditor"]], "rotate": [site.engine.clock()]}.get(how, [])
            site.admin(command, "boss", "person", *more)

    async def let_in():
        site.admin(accounts.set_roles, "boss", "person", ["manager", "clerk"])
        return site.admin(accounts.rotate, "boss", "person", site.engine.clock())

    case = await new_case(site, held=False)
    headers = JSON | {"A2A-Version": "1.0"}
    for channel in [] if how == "logout" else ["a2a", "stream", "get", "rest", "mcp", "anp"]:
        path, body = call(channel, case)
        client = site.client(await let_in())
        reply = await client.post(path, content=slowly(json.dumps(body), end), headers=headers)
        assert reply.status_code == (200 if how == "roles" else 401), channel
        assert (await now(site, case)).seq == case.seq, channel

    case = await new_case(site, held=True)
    if how != "logout":
        client, body = site.client(await let_in()), slowly(json.dumps(verdict(case)), end)
        reply = await client.post(f"/api/cases/{case.id}/signatures", content=body, headers=JSON)
        assert reply.status_code == (403 if how == "roles" else 401)
    browser, csrf = await log_in(site, await let_in())
    body = slowly(urlencode(verdict(case) | {"_action": "sign", "csrf": csrf}), end)
    reply = await browser.post(f"/inbox/{case.id}/grant", content=body, headers=FORM)
    assert reply.status_code == 403 if how == "roles" else reply.headers["location"] == "/login"
    assert (await now(site, case)).seq == case.seq


@pytest.mark.parametrize("decision", ["approve", "reject", "send_back"])
async def test_a_resent_decision_gets_the_first_ones_answer(site, decision):
    case, (browser, csrf) = await new_case(site, held=True), await log_in(site, site.token)
    address, sent = f"/api/cases/{case.id}/signatures", verdict(case, decision)
    first = await site.client(site.token).post(address, json=sent)
    seq = (await now(site, case)).seq
    again = await site.client(site.token).post(address, json=sent)
    assert (first.status_code, again.status_code, again.json()) == (200, 200, first.json())
    form = sent | {"_action": "sign", "csrf": csrf, "to": "grant"}
    for _ in range(2):
        reply = await browser.post(f"/inbox/{case.id}/grant", data=form)
        assert reply.headers["location"] == f"/inbox?done={decision}&case={case.id}"
    assert (await now(site, case)).seq == seq


@pytest.mark.parametrize("channel", ["a2a", "mcp", "anp"])
async def test_an_agents_resent_send_back_gets_the_first_ones_answer(site, channel):
    case = await new_case(site, held=True)
    path, body = call(channel, case, {"send_back": "wish", "comment": "Wrong."})
    client, headers = site.client(site.bot), JSON | {"A2A-Version": "1.0"}
    first, again = [await client.post(path, json=body, headers=headers) for _ in range(2)]
    assert first.json() == again.json()
    case = await now(site, case)
    assert case.position.open["wish"].round == 2


async def test_an_admin_cancels_from_the_case_page(site):
    case = await new_case(site, held=True)
    browser, csrf = await log_in(site, site.add("root", "person", "admin"))
    address = f"/inbox/{case.id}/grant"
    assert address in (await browser.get(f"/ui/cases/{case.id}")).text
    assert "cancel_reason" in (await browser.get(address)).text
    await browser.post(address, data={"_action": "cancel", "csrf": csrf, "cancel_reason": "Old"})
    assert (await now(site, case)).position.ending == "canceled"


async def test_the_timeline_tells_of_a_voided_signature(site):
    case = await new_case(site, held=True)
    await site.client(site.token).post(f"/api/cases/{case.id}/signatures", json=verdict(case))
    site.admin(accounts.revoke, "boss", "person")
    await site.engine.worker.drain()
    page = (await site.client(site.bot).get(f"/ui/cases/{case.id}")).text
    assert "Signature voided" in page and "boss may no longer sign this." in page


async def test_the_first_owner_sees_the_first_agents_sales(db):
    with running(sales, db=db) as site:
        owner, agent = (
            site.admin(accounts.rotate, name, kind, site.engine.clock())
            for name, kind in [("owner", "person"), ("agent", "agent")]
        )
        caller = await site.engine.auth.identify(agent)
        case = (await site.engine.commands.send(caller, Message("sales", "m", text="Hi"))).case
        assert case.id in (await site.client(owner).get("/api/cases")).text
        assert (await site.client(owner).get(f"/ui/cases/{case.id}")).status_code == 200
