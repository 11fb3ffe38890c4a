"""What `visible_to` hides, on every way out, at every stage, for every kind of caller."""

import hashlib
import uuid

import httpx
import pytest
from pydantic import BaseModel

from stepsign import Chart, Document, File, Problem, Process, Signer
from stepsign.core.commands.sign import Sign
from stepsign.core.files import file_of
from stepsign.engine.messages import Message
from tests.outbound.fakes import Internet
from tests.web.site import URL, running
from tests.web.test_access import ending_streams, log_in

pytestmark = pytest.mark.anyio

SCAN = b"secret-bytes"
SHA256 = hashlib.sha256(SCAN).hexdigest()


class Hire(BaseModel):
    name: str


class Pay(BaseModel):
    note: str
    scan: File


hiring = Process("hiring")
hiring.ask("hire", Hire)


def judged(case, pay):
    case.warn("secret-warning")
    if pay.note == "secret-refused":
        yield Problem("note", "invalid", "secret-refusal")


pay = hiring.ask(
    "pay",
    Pay,
    role="payroll",
    visible_to=["hr"],
    check=judged,
    signers=[Signer("manager"), Signer("director")],
    hint=lambda case: "secret-hint",
    documents=lambda case: [Document("secret-name", "text/plain", lambda: b"secret-document")],
    charts=lambda case: [Chart("secret-chart", [])],
)
hiring.ask("desk", Hire, role="it", show=[pay])

PEOPLE = {
    "opener": [],
    "other role": ["it"],
    "admin": ["admin"],
    "auditor": ["auditor"],
    "holder": ["hr"],
    "answerer": ["payroll"],
    "colleague": ["payroll"],
    "signer": ["manager"],
    "last signer": ["director"],
    "stranger": [],
}
AGENT = "opener's agent"
ALWAYS = {"auditor", "holder"}
SIGNERS = {"signer", "last signer"}


def account(name):
    return name.replace("'", "").replace(" ", "-")


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    with running(hiring, db=tmp_path_factory.mktemp("hidden") / "test.db") as site:
        site.tokens = {n: site.add(account(n), "person", *roles) for n, roles in PEOPLE.items()}
        site.tokens[AGENT] = site.add(account(AGENT), "agent", acts_for="opener")
        site.cookies = {name: (await log_in(site, name))[0] for name in PEOPLE}
        site.internet = Internet()
        site.engine.outbound.http = site.internet.client()
        yield site


class Hiring:
    def __init__(self, site):
        self.site, self.id = site, None

    async def caller(self, name):
        return await self.site.engine.auth.identify(self.site.tokens[name])

    async def send(self, name, data, files=None):
        message = Message("hiring", str(uuid.uuid4()), self.id, data, files=files or {})
        outcome = await self.site.engine.commands.send(await self.caller(name), message)
        self.id = outcome.case.id
        return [problem.code for problem in outcome.problems]

    async def pay(self, note):
        scan = {file_of("secret-file.txt", "text/plain", SCAN): SCAN}
        return await self.send("answerer", {"note": note, "scan": "secret-file.txt"}, scan)

    async def sign(self, name, decision, comment):
        caller, engine = await self.caller(name), self.site.engine
        digest = (
            (await engine.queries.get(caller, self.id)).case.position.open["pay"].proposal.digest
        )
        verdict = Sign(step="pay", digest=digest, decision=decision, comment=comment)
        assert not (await engine.commands.sign(caller, self.id, verdict)).problems

    async def refuse(self):
        assert await self.pay("secret-refused") == ["invalid"]

    async def propose(self):
        assert not await self.pay("secret-answer")
        await self.sign("signer", "approve", "secret-comment")

    async def approve(self):
        await self.sign("last signer", "approve", "secret-comment")
        # Too late, and so filed under the step that is open by now.
        assert await self.pay("secret-late")

    async def send_back(self):
        await self.sign("last signer", "send_back", "secret-reason")

    async def reject(self):
        await self.sign("last signer", "reject", "secret-reason")

    async def complete(self):
        assert not await self.send("other role", {"name": f"The desk of {SHA256[:8]}"})

    async def cancel(self):
        assert not (
            await self.site.engine.commands.cancel(await self.caller(AGENT), self.id)
        ).problems


def ways_out(case):
    def rpc(path, method, **params):
        return "POST", path, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    a2a, anp, rest = "/agents/hiring/a2a", "/agents/hiring/anp", "/agents/hiring/rest"
    # It is refused, and the reply tells of the case.
    wrong = {"step": "hire", "name": "x"}
    sent = {"messageId": "m", "role": "ROLE_USER", "taskId": case, "parts": [{"data": wrong}]}
    return {
        "a2a get": rpc(a2a, "GetTask", id=case, historyLength=100),
        "a2a 0.3": rpc(a2a, "tasks/get", id=case),
        "a2a list": ("GET", f"{rest}/tasks?includeArtifacts=true&pageSize=1", None),
        "a2a send": rpc(a2a, "SendMessage", message=sent),
        "a2a stream": rpc(a2a, "SendStreamingMessage", message=sent),
        "a2a subscribe": rpc(a2a, "SubscribeToTask", id=case),
        "mcp tool": rpc("/mcp", "tools/call", name="get_case", arguments={"case_id": case}),
        "mcp form": rpc("/mcp", "tools/call", name="ask_user", arguments={"case_id": case}),
        "mcp resource": rpc("/mcp", "resources/read", uri=f"stepsign://cases/{case}"),
        "mcp resources": rpc("/mcp", "resources/list"),
        "anp get": rpc(anp, "get_case", case_id=case),
        "anp answer": rpc(anp, "answer_step", case_id=case, answer=wrong),
        "anp list": rpc(anp, "list_cases"),
        "api list": ("GET", "/api/cases", None),
        "api case": ("GET", f"/api/cases/{case}", None),
        "file": ("GET", f"/api/cases/{case}/files/{SHA256}", None),
        "document": ("GET", f"/api/cases/{case}/documents/pay/secret-name", None),
        "page list": ("GET", "/ui", None),
        "page case": ("GET", f"/ui/cases/{case}?all=1", None),
        "page stream": ("GET", f"/ui/cases/{case}/events", None),
        "page inbox": ("GET", "/inbox", None),
        "page step": ("GET", f"/inbox/{case}/pay", None),
        "page later step": ("GET", f"/inbox/{case}/desk", None),
    }


def client_of(site, name, app):
    headers = {"A2A-Version": "1.0", "Authorization": f"Bearer {site.tokens[name]}"}
    transport, cookies = httpx.ASGITransport(app), site.cookies.get(name)
    return httpx.AsyncClient(transport=transport, base_url=URL, headers=headers, cookies=cookies)


async def all_that_is_told(site, name, case):
    told = {}
    for way, (method, path, body) in ways_out(case).items():
        endless = way in ("a2a subscribe", "page stream")
        async with client_of(site, name, ending_streams(site.app) if endless else site.app) as http:
            if way == "a2a 0.3":
                del http.headers["A2A-Version"]
            reply = await http.request(method, path, json=body)
        assert reply.status_code < 500, (name, way)
        assert "-32603" not in reply.text, (name, way)
        told[way] = reply.text
    return told


PROPOSAL = ["answer", "file", "bytes", "warning", "comment"]
RESULT = [*PROPOSAL, "name", "document", "chart"]
# The moves, who sees the step beside ALWAYS, and the markers that each of them finds.
STAGES = {
    "open": ("refuse", {"answerer", "colleague"}, ["hint"]),
    "waiting for signature": ("refuse propose", {"answerer", *SIGNERS}, PROPOSAL),
    "finished": ("refuse propose approve", {"answerer", *SIGNERS}, RESULT),
    "sent back": ("propose send_back", {"answerer", "colleague", *SIGNERS}, ["answer"]),
    "rejected": ("refuse propose reject", {"answerer", *SIGNERS}, [*PROPOSAL, "reason"]),
    "completed": ("propose approve complete", {"answerer", *SIGNERS}, RESULT),
    "canceled": ("propose cancel", {"answerer", "signer"}, PROPOSAL),
}


@pytest.mark.more
@pytest.mark.parametrize("stage", STAGES)
async def test_a_hidden_step_shows_to_those_who_may_see_it_and_no_others(site, stage):
    moves, involved, markers = STAGES[stage]
    case = Hiring(site)
    await case.send(AGENT, {"name": "A welder"})
    for move in moves.split():
        await getattr(case, move)()
    for name in site.tokens:
        told = await all_that_is_told(site, name, case.id)
        assert ("A welder" in told["api case"]) == (name != "stranger")
        if name in ALWAYS | involved:
            everything = "".join(told.values())
            assert [m for m in markers if f"secret-{m}" not in everything] == [], name
        else:
            leaks = [way for way, text in told.items() if "secret-" in text or SHA256 in text]
            assert leaks == [], name


async def test_each_webhook_is_told_what_its_owner_may_see(site):
    case = Hiring(site)
    await case.send(AGENT, {"name": "A welder"})
    listeners = site.tokens.keys() - {"stranger"}
    for name in listeners:
        path = f"/agents/hiring/rest/tasks/{case.id}/pushNotificationConfigs"
        async with client_of(site, name, site.app) as http:
            hook = {"url": f"https://shop.test/{account(name)}"}
            (await http.post(path, json=hook)).raise_for_status()
    await case.propose()
    await case.reject()
    await site.engine.worker.drain()
    posts = [(request.url.path[1:], request.content) for request in site.internet.requests]
    assert {name for name, _ in posts} == set(map(account, listeners))
    for marker in (b"secret-answer", b"secret-reason"):
        told = {name for name, body in posts if marker in body}
        assert told == set(map(account, ALWAYS | SIGNERS | {"answerer"}))


async def test_no_search_and_no_written_hash_confirms_a_hidden_value(site):
    case = Hiring(site)
    await case.send(AGENT, {"name": SHA256})
    await case.propose()
    await case.approve()
    await case.send(AGENT, {"step": "hire", "sha256": SHA256, "media_type": "text/plain"})
    async with client_of(site, AGENT, site.app) as http:
        assert (await http.get("/api/cases?q=secret")).json()["cases"] == []
        assert (await http.get(f"/api/cases/{case.id}/files/{SHA256}")).status_code == 404


async def test_a_colleague_cannot_reopen_a_hidden_step_to_read_it(site):
    case, back = Hiring(site), {"send_back": "pay", "comment": "Let me see"}
    await case.send(AGENT, {"name": "A welder"})
    await case.propose()
    assert await case.send("colleague", back) == ["forbidden"]
    await case.approve()
    assert await case.send("colleague", back) == ["forbidden"]
    assert await case.send("answerer", back) == []
