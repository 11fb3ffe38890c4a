"""A real browser logs in through a real OpenID provider. `make js-client` installs that."""

import json
import shutil
import socket
import subprocess
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect
from starlette.testclient import TestClient

from stepsign.audit.accounts import account_problems
from stepsign.store.identity.accounts import by_token
from tests.engine.test_people import grant
from tests.web.browser import PHONE, check_page, press, serving
from tests.web.site import running

pytestmark = pytest.mark.more

JS = Path(__file__).with_name("js")
ROLES = {"Plant managers": "manager", "IT": ["admin"], "Staff": []}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not (shutil.which("node") and (JS / "node_modules/oidc-provider").exists()):
        pytest.skip("oidc-provider is not installed. With Node 20 or later, run: make js-client")
    folder, listening = tmp_path_factory.mktemp("company"), socket.create_server(("127.0.0.1", 0))
    url = f"http://localhost:{listening.getsockname()[1]}"  # another site than the provider's
    command = ["node", JS / "provider.js", url, folder / "people.json"]
    with listening, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as provider:
        try:
            issuer = next(line for line in provider.stdout if line.startswith("http")).strip()
            login = {"issuer": issuer, "client_id": "stepsign", "client_secret": "secret"}
            login |= {"roles": ROLES, "require_group": True}
            with (
                running(grant, db=folder / "test.db", login=login, public_url=url) as site,
                serving(site.app, listening),
            ):
                site.url, site.people = url, folder / "people.json"
                yield site
                assert site.admin(account_problems) == []
        finally:
            provider.terminate()


@pytest.fixture(scope="module")
def tab(site, browser):
    return browser.new_page(base_url=site.url, locale="en-US", **PHONE)


@pytest.fixture
def arrive(site, tab):
    """Gives the page on which someone ends up, who wanted `path` and then logged in."""

    def page_of(subject, *groups, path="/account", only_in="userinfo", **claims):
        person = {"groups": groups, "only_in": only_in, **claims}
        site.people.write_text(json.dumps({subject: person}))
        tab.context.clear_cookies()
        tab.goto(path)
        tab.get_by_role("link", name="Log in with your company account").click()
        tab.locator("[name=who]").fill(subject)
        press(tab, "Sign in")
        return tab

    yield page_of
    site.ahead = timedelta()


def roles_of(site, token):
    return site.admin(by_token, token, "bearer", site.engine.clock()).roles


@pytest.mark.parametrize("only_in", ["id_token", "userinfo"])
def test_one_lands_where_one_was_going_with_the_roles_of_ones_groups(site, arrive, only_in):
    claims = {"preferred_username": only_in, "name": "廠長 <b>", "locale": "zh-TW"}
    page = arrive(
        only_in, "Plant managers", "Choir", path="/account?a=1", only_in=only_in, **claims
    )
    expect(page).to_have_url(f"{site.url}/account?a=1")
    expect(page.locator("h1")).to_have_text("廠長 <b>")
    expect(page.locator("dd code")).to_have_text(["manager"])
    expect(page.locator("html")).to_have_attribute("lang", "zh-TW")


def test_an_agent_loses_its_persons_role_in_time_or_at_their_next_login(site, arrive):
    arrive("s-1", "Plant managers", preferred_username="mei")
    agent = site.add("helper", "agent", "manager", acts_for="mei")
    site.ahead = timedelta(hours=11)
    assert roles_of(site, agent) == {"manager"}
    site.ahead = timedelta(hours=12)
    assert roles_of(site, agent) == set()
    arrive("s-1", "Plant managers", preferred_username="renamed")
    assert roles_of(site, agent) == {"manager"}
    expect(arrive("s-1").get_by_role("alert")).to_contain_text("in no group")
    assert roles_of(site, agent) == set()


def test_a_name_leads_to_no_account_until_an_admin_links_it(site, arrive):
    site.add("ann", "person", "finance")
    refused = arrive("s-2", "Staff", preferred_username="Ann")
    expect(refused.get_by_role("alert")).to_contain_text("this id: s-2")
    admin = arrive("s-3", "IT", path="/admin")
    check_page(admin)
    admin.get_by_role("link", name="ann", exact=True).click()
    with admin.expect_navigation():
        admin.get_by_label("Id at the company login").fill("s-2")
        admin.keyboard.press("Enter")
    check_page(admin)
    expect(arrive("s-2", "Staff").locator("dd code")).to_have_text(["finance"])
    namesake = arrive("s-4", "Staff", preferred_username="ann")
    expect(namesake.locator("h1")).to_have_text("ann-2")


def test_a_login_that_is_canceled_or_not_ones_own_lets_no_one_in(site, arrive):
    page = arrive("", path="/deputy")
    expect(page.get_by_role("alert")).to_contain_text("canceled or refused")
    again = page.get_by_role("link", name="Log in with your company account")
    expect(again).to_have_attribute("href", "/login/company?next=%2Fdeputy")
    with httpx.Client(base_url=site.url) as client:
        asked = httpx.URL(client.get("/login/company").headers["location"]).params
        assert asked["code_challenge_method"] == "S256"
        back = {"state": asked["state"], "code": "wrong"}
        assert "began elsewhere" in httpx.get(f"{site.url}/login/callback", params=back).text
        assert "login failed" in client.get("/login/callback", params=back).text
        assert not client.cookies


def test_a_provider_that_names_another_issuer_is_not_used(site, tmp_path, caplog):
    issuer = site.engine.settings.login.issuer
    login = {"issuer": issuer.replace("127.0.0.1", "localhost"), "client_id": "stepsign"}
    with running(grant, db=tmp_path / "test.db", login=login) as other:
        reply = TestClient(other.app, "http://localhost").get("/login/company")
    assert reply.status_code == 502
    assert issuer in caplog.text
