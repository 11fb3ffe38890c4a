"""OAuth's routes, as a client and a person's browser use them."""

import base64
import hashlib
import re
import uuid
from datetime import timedelta

import anyio
import httpx
import pytest
from a2a.compat.v0_3.types import AgentCard as OldCard
from pydantic import BaseModel
from sqlalchemy import select

from stepsign import Process, Signer
from stepsign.audit.accounts import account_events, account_problems
from stepsign.auth import accounts
from stepsign.auth.oauth import grants
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.store.identity import oauth
from stepsign.store.identity.accounts import change as change_account
from stepsign.store.tables.system import metadata
from tests.web.site import URL, running, submit

pytestmark = pytest.mark.anyio

BACK = "https://assistant.example/back"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:-1]


class Note(BaseModel):
    note: str


fund = Process("fund")
fund.ask("grant", Note, signers=[Signer("manager")])
fund.ask("pay", Note, role="clerk")


class Flow:
    """A new person, and a client that they connect."""

    def __init__(self, site):
        self.site, self.name = site, f"p{uuid.uuid4().hex}"
        self.own_token = site.add(self.name, "person", "clerk", "manager", "admin", "fund:admin")
        self.browser, self.http = site.client(), site.client(address=self.name)
        self.client = {}

    async def register(self, **changes):
        asked = {"client_name": "Helper <b>", "redirect_uris": [BACK]} | changes
        reply = await self.http.post("/oauth/register", json=asked)
        self.client = {k: v for k, v in reply.json().items() if k in ("client_id", "client_secret")}
        return reply

    async def ask(self, **changes):
        if not self.client:
            await self.register()
        if not self.browser.cookies:
            await self.browser.post("/login", data={"token": self.own_token})
        query = {
            "client_id": self.client["client_id"],
            "response_type": "code",
            "redirect_uri": BACK,
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "state": "a&b",
            "resource": f"{URL}/mcp",
        } | changes
        given = {name: value for name, value in query.items() if value}
        return await self.browser.get("/oauth/authorize", params=given)

    async def allow(self, roles=("clerk",), decision="allow", **changes):
        page = await self.ask(**changes)
        return await submit(self.browser, page, "decision", decision=decision, role=list(roles))

    async def code(self, **changes):
        return httpx.URL((await self.allow(**changes)).headers["location"]).params["code"]

    async def redeem(self, code, **changes):
        form = {"code": code, "code_verifier": VERIFIER, "redirect_uri": BACK} | changes
        return await self.token(grant_type="authorization_code", **form)

    async def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return await self.token(**form | changes)

    async def token(self, **form):
        return (await self.http.post("/oauth/token", data=self.client | form)).json()

    async def connect(self, **changes):
        return await self.redeem(await self.code(**changes))

    async def caller(self, tokens):
        return await self.site.engine.auth.identify(tokens["access_token"])

    async def has_ended(self, tokens):
        refused = (await self.refresh(tokens)).get("error") == "invalid_grant"
        return refused and await self.caller(tokens) is None


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running(fund, db=tmp_path_factory.mktemp("oauth") / "test.db") as site:
        yield site


@pytest.fixture
def flow(site):
    yield Flow(site)
    site.ahead = timedelta()
    assert site.admin(account_problems) == []


async def test_a_client_finds_the_way_from_a_refusal_or_a_card(flow):
    flow.http = flow.browser
    challenge = (await flow.http.post("/mcp", json={})).headers["www-authenticate"]
    url = re.fullmatch(r'Bearer resource_metadata="(.+)"', challenge)[1]
    resource = (await flow.http.get(url)).json()
    assert (resource["resource"], resource["authorization_servers"]) == (f"{URL}/mcp", [URL])
    card = (await flow.http.get("/.well-known/agent-card.json")).json()
    scheme = card["securitySchemes"]["oauth"]["oauth2SecurityScheme"]
    server = (await flow.http.get(scheme["oauth2MetadataUrl"])).json()
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (URL, ["S256"])
    assert scheme["flows"]["authorizationCode"]["tokenUrl"] == server["token_endpoint"]
    old = OldCard.model_validate(card).security_schemes["oauth"].root
    assert old.flows.authorization_code.token_url == server["token_endpoint"]
    assert (await flow.http.get(url, headers={"Host": "other.example"})).status_code == 421


async def test_the_page_names_the_client_and_offers_no_admin(flow):
    page = await flow.ask()
    assert "Helper &lt;b&gt;" in page.text
    assert "<b>assistant.example</b>" in page.text
    offered = re.findall(r'name="role" value="(.*?)"( checked)?', page.text)
    assert offered == [("clerk", " checked"), ("manager", "")]
    for role in "admin", "fund:admin", "auditor", "clerk,admin":
        assert (await flow.allow([role])).status_code == 400
    assert (await flow.browser.post(page.url, data={"decision": "allow"})).status_code == 403
    denied = httpx.URL((await flow.allow(decision="deny")).headers["location"])
    assert dict(denied.params) == {"error": "access_denied", "state": "a&b", "iss": URL}


async def test_an_assistant_works_over_a2a_and_neither_it_nor_its_person_signs(flow, site):
    tokens = await flow.connect(roles=["clerk", "manager"], resource=None, scope="agent")
    agent, http = await flow.caller(tokens), site.client(tokens["access_token"])
    assert (agent.actor.kind, agent.actor.acts_for) == ("agent", flow.name)
    assert agent.roles == {"clerk", "manager"}
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"data": {"note": "yes"}}]}
    sent = await http.post(
        "/agents/fund/rest/message:send", json={"message": message}, headers={"A2A-Version": "1.0"}
    )
    case = f"/api/cases/{sent.json()['task']['id']}"
    [held] = (await http.get(case)).json()["open"]
    verdict = {"step": "grant", "digest": held["digest"], "decision": "approve"}
    signers = tokens["access_token"], flow.own_token, site.add("other", "person", "manager")
    signed = [await site.client(each).post(f"{case}/signatures", json=verdict) for each in signers]
    assert [reply.status_code for reply in signed] == [403, 403, 200]
    assert (await http.post("/login", data={"token": tokens["access_token"]})).status_code == 403
    site.admin(accounts.set_roles, flow.name, "person", ["manager"])
    assert (await flow.caller(tokens)).roles == {"manager"}


@pytest.mark.parametrize(
    "change",
    [
        {"code_challenge": None},
        {"code_challenge": "short"},
        {"code_challenge_method": "plain"},
        {"response_type": "token"},
        {"redirect_uri": "https://assistant.example/other"},
        {"redirect_uri": "https://assistant.example:8443/back"},
        {"resource": "https://other.example/mcp"},
        {"resource": f"{URL}/other-app"},
        {"resource": f"{URL}/agents/../other-app"},
        {"client_id": "unknown"},
    ],
)
async def test_a_wrong_request_is_explained_and_redirects_nowhere(flow, change):
    page = await flow.ask(**change)
    assert page.status_code == 400
    assert next(iter(change)) in page.text.lower().replace(" ", "_")


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        "http://assistant.example/back",
        "http://localhost.example/back",
        "https://assistant.example/#back",
        "https://trusted.example@assistant.example/",
    ],
)
async def test_an_unsafe_redirect_cannot_be_registered(flow, url):
    reply = await flow.register(redirect_uris=[BACK, url])
    assert (reply.status_code, reply.json()["error"]) == (400, "invalid_redirect_uri")


async def test_a_local_program_may_use_any_port(flow):
    await flow.register(redirect_uris=["http://127.0.0.1/back"], token_endpoint_auth_method="none")
    assert (await flow.ask(redirect_uri="http://127.0.0.1:5000/other")).status_code == 400
    back = {"redirect_uri": "http://127.0.0.1:5000/back"}
    assert await flow.caller(await flow.redeem(await flow.code(**back), **back))


async def test_registration_is_limited(flow, site, monkeypatch):
    tokens, in_use = await flow.connect(), flow.client
    monkeypatch.setattr(oauth, "MAX_UNUSED_CLIENTS", 3)
    assert (await flow.register(client_name="x" * 16_000)).status_code == 413
    assert [(await flow.register()).status_code for _ in range(30)] == [201] * 29 + [429]
    unused = select(oauth.clients).filter_by(used=False)
    assert site.admin(lambda db: len(db.execute(unused).all())) == 3
    flow.client = in_use
    assert await flow.caller(await flow.refresh(tokens))


async def test_a_code_needs_its_client_verifier_and_resource_and_works_once(flow, site):
    code, other = await flow.code(), Flow(site)
    await other.register()
    assert (await other.redeem(code))["error"] == "invalid_grant"
    for change, error in [
        ({"client_secret": "wrong"}, "invalid_client"),
        ({"client_secret": ""}, "invalid_client"),
        ({"client_id": "a\0b"}, "invalid_client"),
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"redirect_uri": f"{BACK}/other"}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ]:
        assert (await flow.redeem(code, **change))["error"] == error
    tokens = await flow.redeem(code)
    assert await flow.caller(tokens)
    assert (await flow.redeem(code))["error"] == "invalid_grant"
    assert await flow.has_ended(tokens)


async def test_a_secret_may_come_in_the_header_and_no_secret_is_stored(flow, site):
    await flow.register(token_endpoint_auth_method="client_secret_basic")
    code, (name, secret) = await flow.code(), sorted(flow.client.items())
    flow.client, flow.http.auth = {}, (name[1], "wrong")
    assert (await flow.redeem(code))["error"] == "invalid_client"
    flow.http.auth = name[1], secret[1]
    tokens = await flow.redeem(code)
    rows = site.admin(lambda db: [db.execute(select(t)).all() for t in metadata.sorted_tables])
    stored = str([tuple(row) for table in rows for row in table])
    for each in code, secret[1], tokens["access_token"], *tokens["refresh_token"].split("."):
        assert each not in stored


async def test_codes_and_tokens_run_out(flow, site):
    code, first = await flow.code(), await flow.connect()
    site.ahead = timedelta(seconds=first["expires_in"])
    assert (await flow.redeem(code))["error"] == "invalid_grant"
    assert await flow.caller(first) is None
    site.ahead += timedelta(days=29)
    second = await flow.refresh(first)
    assert await flow.caller(second)
    site.ahead += timedelta(days=30)
    assert await flow.has_ended(second)


async def test_an_assistant_does_not_outlast_a_company_login_for_ever(flow, site):
    tokens, login = await flow.connect(), {"group_roles_until": site.engine.clock()}
    site.admin(change_account, flow.name, login, "(login)", None)
    site.ahead = timedelta(days=29)
    tokens = await flow.refresh(tokens)
    site.ahead = timedelta(days=31)
    assert await flow.has_ended(tokens)


async def test_any_replaced_refresh_token_ends_the_grant(flow, site):
    first = await flow.connect()
    agent = (await flow.caller(first)).actor.name
    assert (await flow.refresh(first, resource="https://other.example"))["error"]
    assert await site.engine.auth.identify(first["refresh_token"]) is None
    second = await flow.refresh(first)
    third = await flow.refresh(second)
    assert [bool(await flow.caller(each)) for each in (first, second, third)] == [False, True, True]
    assert (await flow.refresh(first))["error"] == "invalid_grant"
    assert await flow.has_ended(third)
    entries = [e for e in site.admin(account_events) if e["account"] == agent]
    connected, ended = (e for e in entries if e["kind"].startswith("assistant"))
    assert (connected["by"], connected["data"]["redirect_uri"]) == (flow.name, BACK)
    assert ended["data"] == {"cause": "refresh token reused"}


@pytest.mark.parametrize("way", ["page", "access_token", "refresh_token", "agent"])
async def test_revoking_one_assistant_leaves_the_other(flow, site, way):
    tokens, kept, other = await flow.connect(), await flow.connect(), Flow(site)
    agent = (await flow.caller(tokens)).actor.name
    await submit(other.browser, await other.ask(), "decision")
    csrf = re.search(r'"csrf" value="(\w+)', (await other.browser.get("/account")).text)[1]
    await other.browser.post("/account/assistants/revoke", data={"csrf": csrf, "agent": agent})
    await other.http.post("/oauth/revoke", data=other.client | {"token": tokens["access_token"]})
    assert await flow.caller(tokens)
    if way == "page":
        await submit(flow.browser, await flow.browser.get("/account"), "agent")
    elif way == "agent":
        site.admin(accounts.revoke, agent, "agent")
    else:
        await flow.http.post("/oauth/revoke", data=flow.client | {"token": tokens[way]})
    assert await flow.has_ended(tokens)
    listed = re.findall(r'"agent" value="(.*?)"', (await flow.browser.get("/account")).text)
    assert listed == [(await flow.caller(kept)).actor.name]


@pytest.mark.parametrize("revoked", [True, False])
async def test_revoking_a_person_or_rotating_their_token_ends_their_grants(flow, site, revoked):
    tokens, code = await flow.connect(), await flow.code()
    if revoked:
        site.admin(accounts.revoke, flow.name, "person")
        assert await flow.has_ended(tokens)
    site.admin(accounts.rotate, flow.name, "person", site.engine.clock())
    assert await flow.has_ended(tokens)
    assert (await flow.redeem(code))["error"] == "invalid_grant"


async def test_a_person_has_only_so_many_assistants(flow, monkeypatch):
    monkeypatch.setattr(grants, "MAX_GRANTS", 1)
    await flow.connect()
    assert "Disconnect one" in (await flow.allow()).text


async def test_a_client_may_be_a_document_at_its_id(flow, site, monkeypatch):
    id, fetched = "https://assistant.example/client.json", []
    good = {"client_id": id, "client_name": "Helper", "redirect_uris": [BACK]}

    def publish(document, allowed=("127.0.0.1",)):
        async def resolver(_):
            return ["127.0.0.1"]

        def reply(request):
            fetched.append(request)
            return httpx.Response(200, json=document)

        http = SafeHttpClient(allowed, resolver=resolver, wire=httpx.MockTransport(reply))
        monkeypatch.setattr(site.engine.assistants, "http", http)

    flow.client = {"client_id": id}
    publish(good, allowed=())
    assert "not a public address" in (await flow.ask()).text
    publish(good)
    assert (await flow.http.get("/oauth/authorize", params=flow.client)).status_code == 303
    assert (await flow.redeem("any"))["error"] == "invalid_client"
    assert fetched == []
    for wrong in [
        {"client_id": "https://other.example/client.json"},
        {"client_secret": "known to all"},
        {"redirect_uris": [BACK, "javascript:alert(1)"]},
        {"redirect_uris": 1},
        {"client_name": "x" * 16_000},
    ]:
        publish(good | wrong)
        assert (await flow.ask()).status_code == 400, wrong
    publish(good)
    assert "Published by" in (await flow.ask()).text
    assert await flow.caller(await flow.refresh(await flow.connect()))


async def test_replicas_on_postgres_share_a_grant_and_one_wins_a_refresh(postgres_db):
    with running(fund, db=postgres_db) as one, running(fund, db=postgres_db) as two:
        flow, replies = Flow(one), []
        code = await flow.code()
        flow.http = two.client()
        tokens = await flow.redeem(code)
        assert await flow.caller(tokens)

        async def refresh(site):
            form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
            replies.append(await site.client().post("/oauth/token", data=flow.client | form))

        async with anyio.create_task_group() as group:
            group.start_soon(refresh, one)
            group.start_soon(refresh, two)
        won, lost = sorted(replies, key=lambda reply: reply.status_code)
        assert (won.status_code, lost.status_code) == (200, 400)
        assert await flow.has_ended(won.json())
        assert one.admin(account_problems) == []


@pytest.mark.parametrize(
    "change",
    [
        "code_sha256 = 'forged', agent = NULL, family_sha256 = NULL",
        "family_sha256 = 'forged'",
        "person = 'owner'",
        "terms = replace(terms, 'clerk', 'admin')",
    ],
)
async def test_a_grant_that_is_changed_by_sql_fails_the_audit(flow, site, change):
    await flow.connect()
    with site.engine.store.writing() as db, db.begin_nested() as trial:
        db.exec_driver_sql(f"UPDATE oauth_grants SET {change} WHERE person = ?", (flow.name,))
        assert "the grant to an assistant is not as" in "".join(account_problems(db))
        trial.rollback()
