"""The official client, given only the server's address."""

from contextlib import asynccontextmanager
from datetime import timedelta
from urllib.parse import urlencode

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.auth.test_oauth import CHALLENGE, VERIFIER, fund
from tests.protocols.mcp.clients import buyer
from tests.scenario import AGENT_ROLES, ENVIRONMENT, Signers, play, steel_plate, vendor_site
from tests.servers import Server
from tests.web.browser import PHONE, check_page, press
from tests.web.site import running, submit


class Assistant:
    """The client's storage, and a person who logs in and consents the first time."""

    def __init__(self, url, token, roles, app=None):
        self.url, self.token, self.roles, self.app = url, token, list(roles), app
        self.tokens = self.client = self.back = None
        self.asked = 0

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client

    async def open_browser(self, url):
        self.asked += 1
        transport = self.app and httpx.ASGITransport(self.app)
        async with httpx.AsyncClient(transport=transport, timeout=60, trust_env=False) as browser:
            login = await browser.get(url, follow_redirects=True)
            page = await browser.send(
                (await submit(browser, login, "token", token=self.token)).next_request
            )
            decision = "allow" if self.asked == 1 else "deny"
            done = await submit(browser, page, "decision", decision=decision, role=self.roles)
        self.back = httpx.URL(done.headers["location"]).params

    async def called_back(self):
        return AuthorizationCodeResult(**{"code": ""} | dict(self.back))

    @asynccontextmanager
    async def connect(self):
        url, transport = f"{self.url}/mcp", self.app and httpx2.ASGITransport(self.app)
        about = OAuthClientMetadata(client_name="Helper", redirect_uris=["http://localhost/back"])
        auth = OAuthClientProvider(url, about, self, self.open_browser, self.called_back)
        async with (
            httpx2.AsyncClient(auth=auth, transport=transport, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            yield client


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("assistant"), "procurement", env=ENVIRONMENT) as running:
        yield running


def test_it_connects_runs_the_order_and_is_cut_off(server):
    assistant = Assistant(server.url, server.add_user("a-buyer", *AGENT_ROLES), AGENT_ROLES)
    with vendor_site() as site, buyer(assistant.connect()) as client:
        last = play(steel_plate(site), client, Signers(server))
    assert (len(last.results), assistant.asked) == (16, 1)
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as browser:
        browser.post("/login", data={"token": assistant.token})
        submit(browser, browser.get("/account"), "agent")
    no_code = pytest.RaisesExc(match="authorization code")
    with pytest.RaisesGroup(no_code, flatten_subgroups=True), buyer(assistant.connect()) as client:
        client.get(last.case_id)
    assert (assistant.asked, assistant.back["error"]) == (2, "access_denied")
    server.run("audit", "verify")


@pytest.mark.parametrize("public", [True, False])
def test_it_connects_under_a_prefix_and_refreshes(tmp_path, public):
    url = "http://localhost/work"
    with running(fund, db=tmp_path / "test.db", **{"public_url": url} if public else {}) as site:
        outer = Starlette(routes=[Mount("/work", site.app)])
        assistant = Assistant(url, site.add("a-clerk", "person", "clerk"), ["clerk"], outer)
        with buyer(assistant.connect()) as client:
            first, site.ahead = assistant.tokens, timedelta(hours=2)
            case = client._call("start_case", {"process": "fund", "answer": {"note": "yes"}})
    assert case["state"] == "auth-required"
    assert assistant.asked == 1
    assert assistant.tokens.refresh_token != first.refresh_token


def test_a_person_connects_and_disconnects_it_on_a_phone(server, log_in):
    page = log_in("another-buyer", "buyer", "manager", "admin", **PHONE)
    with vendor_site() as back:
        about = {"client_name": "Helper", "redirect_uris": [back]}
        client = page.request.post("/oauth/register", data=about).json()
        query = {"response_type": "code", "code_challenge": CHALLENGE}
        page.goto(f"/oauth/authorize?{urlencode(query | {'client_id': client['client_id']})}")
        expect(page.get_by_text("A program on this computer")).to_be_visible()
        check_page(page)
        with page.expect_request(f"{back}/**") as arrived:
            page.get_by_role("button", name="Allow", exact=True).click()
        page.wait_for_load_state()
    form = {name: client[name] for name in ("client_id", "client_secret")}
    form |= {"grant_type": "authorization_code", "code_verifier": VERIFIER}
    form["code"] = httpx.URL(arrived.value.url).params["code"]
    assert page.request.post("/oauth/token", form=form).ok
    page.goto("/account")
    check_page(page)
    press(page, "Disconnect")
    expect(page.get_by_text("Helper")).to_have_count(0)
