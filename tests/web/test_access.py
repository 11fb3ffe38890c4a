"""Every route, as every kind of caller."""

import hashlib
import re
import uuid
from dataclasses import dataclass, field

import httpx
import pytest
from pydantic import BaseModel

from stepsign import Chart, Document, File, Process, Report, Signer
from stepsign.auth import accounts
from stepsign.auth.did.keys import fingerprint
from stepsign.auth.oauth.grants import consent, redeem
from stepsign.core.files import file_of
from stepsign.engine.messages import Message
from stepsign.store.identity.oauth import Terms
from tests.web.site import URL, running

pytestmark = pytest.mark.anyio

SECRET = "the-secret-purpose"
SCAN = SECRET.encode()


class Wish(BaseModel):
    purpose: str
    scan: File


class Grant(BaseModel):
    note: str


def grants() -> list[Grant]:
    return [Grant(note=SECRET)]


fund = Process("fund")
fund.report(Report(grants, "Grants", description=SECRET))
fund.report(lambda db, text, timezone: [Chart(SECRET, [])])
fund.ask("wish", Wish, documents=lambda case: [Document("copy", "text/plain", lambda: SCAN)])
fund.ask("grant", Grant, role="clerk", signers=[Signer("manager")])
fund.event("paid", Grant, role="clerk", key=lambda case: case.id)

PEOPLE = {
    "stranger": [],
    "admin": ["admin"],
    "elsewhere": ["other:manager", "other:clerk"],
    "opener": ["manager"],
    "clerk": ["clerk"],
    "manager": ["fund:manager"],
    "auditor": ["auditor"],
    "revoked": ["clerk", "manager"],
}
# Each has every role, and is limited by the person that it acts for.
AGENTS = {"agent": None, "agent of stranger": "stranger", "agent of revoked": "revoked"}
AGENTS["assistant"] = None  # of the clerk, by OAuth
EVERYONE = {"none", *PEOPLE, *AGENTS}
OUT = {"none", "revoked", "agent of revoked"}
READERS = {"admin", "opener", "clerk", "manager", "auditor", "agent", "assistant"}
WORKERS = {"clerk", "agent", "assistant"}


@dataclass
class Rule:
    """Those who are not named in `shows` learn nothing; those not in `moves` change nothing."""

    shows: set | None = field(default_factory=set)  # None: some readers may
    moves: set = field(default_factory=set)
    out: set = field(default_factory=lambda: OUT)  # are asked to authenticate
    hides: bool = False  # 404 for all others who are not readers
    absent: bool = False  # 404 for readers too
    json: dict | None = None
    form: dict | None = None
    held: bool = False  # the case waits for a signature
    kept: set = field(default_factory=set)  # whose event is kept for the case


ANSWER = {
    "message": {
        "messageId": "m",
        "role": "ROLE_USER",
        "taskId": "{case}",
        "parts": [{"data": {"step": "grant", "note": "yes"}}],
    }
}
VERDICT = {"step": "grant", "digest": "{digest}", "decision": "approve"}
HAND_OVER = {"leaver": "opener", "successor": "auditor"}
PUBLIC = Rule(out=set())
NO_LINK = Rule(out=set(), hides=True, absent=True)
READ = Rule(READERS, hides=True)
RPC = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": ANSWER}
TOOL = {"name": "answer_step", "arguments": {"case_id": "{case}", "answer": {"note": "yes"}}}
REST = "/agents/fund/rest"
PUSH = f"{REST}/tasks/{{id}}/pushNotificationConfigs"
NO_SESSION = OUT | AGENTS.keys()

TABLE = {
    "GET /": PUBLIC,
    "GET /healthz": PUBLIC,
    "GET /metrics": Rule(),
    "GET /static": PUBLIC,
    "GET /.well-known/agent-card.json": PUBLIC,
    "GET /.well-known/agent.json": PUBLIC,
    "GET /.well-known/did.json": PUBLIC,
    "GET /e1_{thumbprint}/did.json": PUBLIC,
    "GET /agents/fund/.well-known/agent-card.json": PUBLIC,
    "GET /agents/fund/.well-known/agent.json": PUBLIC,
    "POST /": Rule(READERS, WORKERS, json=RPC),
    "POST /agents/fund/a2a": Rule(READERS, WORKERS, json=RPC),
    "POST /agents/fund/a2a/": Rule(READERS, WORKERS, json=RPC),
    f"POST {REST}/message:send": Rule(READERS, WORKERS, hides=True, json=ANSWER),
    f"POST {REST}/message:stream": Rule(READERS, WORKERS, hides=True, json=ANSWER),
    f"GET {REST}/tasks": Rule(READERS),
    f"GET {REST}/tasks/{{id}}": READ,
    f"GET {REST}/tasks/{{id}}:subscribe": READ,
    f"POST {REST}/tasks/{{id}}:subscribe": READ,
    f"POST {REST}/tasks/{{id}}:cancel": Rule(None, {"opener", "admin"}, hides=True),
    f"GET {REST}/extendedAgentCard": Rule(),
    f"GET {PUSH}": Rule(hides=True),
    f"POST {PUSH}": Rule(hides=True, json={}),
    f"GET {PUSH}/{{push_id}}": Rule(hides=True, absent=True),
    f"DELETE {PUSH}/{{push_id}}": Rule(hides=True),
    "POST /mcp": Rule(READERS, WORKERS, json=RPC | {"method": "tools/call", "params": TOOL}),
    "GET /.well-known/agent-descriptions": PUBLIC,
    "GET /agents/fund/ad.json": PUBLIC,
    "POST /agents/fund/anp": Rule(
        READERS, WORKERS, json=RPC | {"method": TOOL["name"], "params": TOOL["arguments"]}
    ),
    "POST /events/{process}/{step}/{key:any_text}": Rule(json={"note": "yes"}, kept=WORKERS),
    "GET /api/cases": Rule(READERS),
    "GET /api/cases/{case}": READ,
    "GET /api/cases/{case}/files/{sha256}": READ,
    "GET /api/cases/{case}/documents/{step}/{name:path}": READ,
    "GET /api/cases/{case}/bundle": Rule({"auditor"}, hides=True),
    "POST /api/cases/{case}/signatures": Rule(
        None, {"manager"}, hides=True, json=VERDICT, held=True
    ),
    "GET /ui": Rule(READERS),
    "GET /ui/cases/{case}/pictures/{sha256}": Rule(hides=True),
    "GET /ui/events": Rule(READERS),
    "GET /ui/cases.csv": Rule(READERS),
    "GET /inbox.csv": Rule(None),
    "GET /ui/overview": Rule(None),
    "GET /ui/overview/events": Rule(None),
    "GET /ui/reports/{process}": READ,
    "GET /ui/reports/{process}/{report}": READ,
    "GET /api/reports": Rule(READERS),
    "GET /api/reports/{process}/{report}": READ,
    "GET /ui/cases/{case}": READ,
    "GET /ui/cases/{case}/events": READ,
    "GET /api/registers/{process}": Rule(hides=True, absent=True),
    "POST /api/registers/{process}/import": Rule(hides=True, absent=True, json={}),
    "GET /ui/registers": Rule(),
    "GET /ui/registers/{process}": Rule(hides=True, absent=True),
    "GET /ui/registers/{process}/record": Rule(hides=True, absent=True),
    "GET /inbox": Rule(None),
    "GET /inbox/new/{process}": Rule(),
    "GET /inbox/templates/{process}/{step}/{field}": Rule(hides=True, absent=True),
    "POST /inbox/new/{process}": Rule(out=NO_SESSION, form={"step": "wish", "_message": "m"}),
    "GET /inbox/{case}/{step}": Rule(READERS, hides=True, held=True),
    "POST /inbox/{case}/{step} answering": Rule(
        None, {"clerk"}, NO_SESSION, hides=True, form={"note": "yes", "round": "1", "_message": "m"}
    ),
    "POST /inbox/{case}/{step} signing": Rule(
        None, {"manager"}, NO_SESSION, hides=True, form=VERDICT | {"_action": "sign"}, held=True
    ),
    "GET /reply/{case}/{letter}/{secret}": NO_LINK,
    "POST /reply/{case}/{letter}/{secret}": NO_LINK,
    "POST /ui/cases/{case}/letters/{letter:int}": Rule(out=NO_SESSION, hides=True, form={}),
    "GET /deputy": Rule(),
    "POST /deputy": Rule(out=NO_SESSION, form={"end": "yes"}),
    "GET /api/deputy": Rule(),
    "PUT /api/deputy": Rule(json={"deputy": "clerk", "last_day": "2000-01-01"}),
    "DELETE /api/deputy": Rule(),
    "GET /hand-over": Rule(),
    "POST /hand-over": Rule(None, {"admin"}, NO_SESSION, form=HAND_OVER),
    "POST /api/hand-overs": Rule(None, {"admin"}, json=HAND_OVER),
    "GET /account": Rule(),
    "POST /account": Rule(out=NO_SESSION, form={"language": "en"}),
    "GET /.well-known/oauth-protected-resource": PUBLIC,
    "GET /.well-known/oauth-protected-resource/mcp": PUBLIC,
    "GET /.well-known/oauth-protected-resource/agents/{path:path}": PUBLIC,
    "GET /.well-known/oauth-authorization-server": PUBLIC,
    "GET /.well-known/openid-configuration": PUBLIC,
    "POST /oauth/register": Rule(out=set(), json={}),
    "GET /oauth/authorize": Rule(out=NO_SESSION),
    "POST /oauth/authorize": Rule(out=NO_SESSION, form={"decision": "allow"}),
    "POST /oauth/token": Rule(out=EVERYONE, form={"refresh_token": "{token}"}),
    "POST /oauth/revoke": Rule(out=EVERYONE, form={"token": "{token}"}),
    "POST /account/assistants/revoke": Rule(out=NO_SESSION, form={"agent": "agent"}),
    "POST /account/passkeys": Rule(out=NO_SESSION, form={"credential": "none"}),
    "POST /account/passkeys/confirm": Rule(out=NO_SESSION, form={"id": "none"}),
    "POST /account/passkeys/remove": Rule(out=NO_SESSION, form={"id": "none"}),
    "GET /admin": Rule(),
    "POST /admin": Rule(out=NO_SESSION, form={}),
    "GET /admin/accounts/{account}": Rule(),
    "POST /admin/accounts/{account}": Rule(out=NO_SESSION, form={}),
    "GET /login/company": NO_LINK,
    "GET /login/callback": NO_LINK,
    "POST /login/mail": NO_LINK,
    "GET /login/mailed": Rule(out=EVERYONE),
    "POST /login/mailed": Rule(out=EVERYONE, form={"token": "{token}"}),
    "GET /login": PUBLIC,
    "POST /login": Rule(out=NO_SESSION, form={"token": "{token}"}),
    "POST /logout": Rule(out=NO_SESSION, form={}),
}


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    with running(fund, db=tmp_path_factory.mktemp("access") / "test.db") as site:
        site.tokens = {name: site.add(name, "person", *roles) for name, roles in PEOPLE.items()}
        site.tokens["agent"] = site.admin(accounts.rotate, "agent", "agent", site.engine.clock())
        site.admin(accounts.set_roles, "agent", "agent", ["clerk", "manager"])
        for name, person in AGENTS.items():
            if person:
                site.tokens[name] = site.add(name, "agent", "clerk", "manager", acts_for=person)
        clerk, now = await site.engine.auth.identify(site.tokens["clerk"]), site.engine.clock()
        terms = Terms("Helper", URL, True, "challenge", URL, [], ["clerk"])
        code = site.admin(consent, clerk, "client", terms, now)
        site.tokens["assistant"] = site.admin(redeem, code, now).access
        site.old_session = await log_in(site, "revoked")
        site.admin(accounts.revoke, "revoked", "person")
        yield site


async def log_in(site, name):
    """A browser's cookies, and the value that its forms carry."""
    browser = site.client()
    await browser.post("/login", data={"token": site.tokens[name]})
    return browser.cookies, re.search(r'"csrf" value="(\w+)', (await browser.get("/login")).text)[1]


async def new_case(site, held):
    async def send(name, case, data, files):
        caller = await site.engine.auth.identify(site.tokens[name])
        message = Message("fund", str(uuid.uuid4()), case, data, files=files)
        outcome = await site.engine.commands.send(caller, message)
        assert not outcome.problems
        return outcome.case

    scan = {file_of("scan.txt", "text/plain", SCAN): SCAN}
    case = await send("opener", None, {"purpose": SECRET, "scan": "scan.txt"}, scan)
    return await send("clerk", case.id, {"note": SECRET}, {}) if held else case


def ending_streams(app):
    """The app, for a client that hangs up after a stream's first event."""

    async def cut(scope, receive, send):
        streaming = ended = False

        async def relay(message):
            nonlocal streaming, ended
            kind = dict(message.get("headers", [])).get(b"content-type", b"")
            streaming |= kind.startswith(b"text/event-stream")
            if not ended:
                ended = streaming and bool(message.get("body"))
                await send(message | {"more_body": False} if ended else message)

        await app(scope, receive, relay)

    return cut


def filled(value, names):
    if isinstance(value, dict):
        return {key: filled(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, names) for item in value]
    return value.format_map(names) if isinstance(value, str) else value


async def attempt(site, route, name, case):
    """Tries a route with all that this caller holds: a token, and a session for a person."""
    rule, (method, path) = TABLE[route], route.split()[:2]
    cookies, csrf = None, ""
    if name in PEOPLE:
        cookies, csrf = site.old_session if name == "revoked" else await log_in(site, name)
    proposal = case.position.open["grant"].proposal
    names = {
        "id": case.id,
        "case": case.id,
        "step": "wish" if "/documents/" in path else "paid" if rule.kept else "grant",
        "key": case.id,
        "name": "copy",
        "path": "fund/a2a",
        "process": "fund",
        "field": "file",
        "report": "grants",
        "account": (await site.engine.auth.account("stranger")).id,
        "push_id": "1",
        "letter": "1",
        "secret": "guessed",
        "thumbprint": fingerprint(site.engine.key.public_key()).removeprefix("e1_"),
        "sha256": hashlib.sha256(SCAN).hexdigest(),
        "digest": proposal and proposal.digest,
        "token": site.tokens.get(name, ""),
    }
    headers = {"A2A-Version": "1.0"}
    if name != "none" and not (cookies and path.startswith(("/ui", "/inbox", "/log"))):
        headers["Authorization"] = f"Bearer {site.tokens[name]}"
    site.calls = getattr(site, "calls", 0) + 1  # its own address, to stay under the login limit
    transport = httpx.ASGITransport(ending_streams(site.app), client=(f"caller{site.calls}", 1))
    async with httpx.AsyncClient(transport=transport, base_url=URL, cookies=cookies) as client:
        return await client.request(
            method,
            "/static/base.css" if path == "/static" else filled(re.sub(r":\w+}", "}", path), names),
            headers=headers,
            json=filled(rule.json, names),
            data=None if rule.form is None else filled(rule.form, names) | {"csrf": csrf},
        )


def is_turned_away(route, reply):
    if route == "POST /logout":
        return "set-cookie" not in reply.headers
    if route == "POST /login":
        return reply.status_code in (401, 403)
    return reply.status_code == 401 or reply.headers.get("location", "").startswith("/login")


async def test_every_route_is_in_the_table(site):
    routes = {
        f"{method} {route.path}"
        for route in site.router.routes
        for method in getattr(route, "methods", None) or ["GET"]
        if method != "HEAD"
    }
    assert routes == {" ".join(route.split()[:2]) for route in TABLE}


@pytest.mark.parametrize("route", TABLE)
async def test_each_caller_gets_what_the_table_says(site, route):
    rule, opener = TABLE[route], await site.engine.auth.identify(site.tokens["opener"])
    out, shown, moved, hidden, kept = set(), set(), set(), set(), set()
    case = await new_case(site, rule.held)
    for name in sorted(EVERYONE):
        reply = await attempt(site, route, name, case)
        assert reply.status_code < 500, name
        listed = "{" not in route and rule.json is None and case.id in reply.text
        if SECRET in reply.text or listed:
            shown.add(name)
        if is_turned_away(route, reply):
            out.add(name)
        if reply.status_code == 202:
            kept.add(name)
        if reply.status_code == 404:
            hidden.add(name)
        if (await site.engine.queries.get(opener, case.id)).case.position != case.position:
            moved.add(name)
            case = await new_case(site, rule.held)
    assert out == rule.out
    assert moved == rule.moves
    assert kept == rule.kept
    assert shown <= READERS if rule.shows is None else shown == rule.shows
    finders = set() if rule.absent else READERS
    assert hidden == (EVERYONE - finders - rule.out if rule.hides else set())
