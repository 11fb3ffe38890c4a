import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

from stepsign import Process
from stepsign.auth.login_throttle import MAX_ADDRESSES, MAX_FAILURES, Throttle
from stepsign.cli import app
from tests.web.site import running, submit

pytestmark = pytest.mark.anyio


class Note(BaseModel):
    text: str


notes = Process("notes")
notes.ask("note", Note)


@pytest.fixture
def site(db):
    with running(notes, db=db) as site:
        site.token = site.add("boss", "person", "manager")
        yield site


@pytest.fixture
def cli(site, db):
    return lambda *args: CliRunner().invoke(app, [*args, "--db", db])


async def logged_in(site):
    browser = site.client()
    assert (await browser.get(site.link("boss"))).status_code == 303
    return browser


async def is_in(browser):
    return (await browser.get("/api/cases/none")).status_code == 404


async def has_session(browser):
    return "Log out" in (await browser.get("/login")).text


async def test_the_first_start_prints_a_link(db, capsys):
    with running(notes, db=db) as site:
        link = next(word for word in capsys.readouterr().out.split() if "link=" in word)
        assert (await site.client().get(link)).headers["location"] == "/ui"


async def test_a_link_works_once_and_head_does_not_use_it_up(site, cli):
    (link,) = cli("user", "link", "boss").stdout.splitlines()
    assert "set-cookie" not in (await site.client().head(link)).headers
    replies = await asyncio.gather(*(site.client().get(link) for _ in range(4)))
    assert sorted(reply.status_code for reply in replies) == [303, 401, 401, 401]


async def test_links_and_sessions_expire(site):
    link, browser = site.link("boss"), await logged_in(site)
    site.ahead = timedelta(minutes=61)
    assert "expired" in (await site.client().get(link)).text
    assert await has_session(browser)
    site.ahead = timedelta(hours=12, minutes=1)
    assert not await has_session(browser)


async def test_no_kind_of_token_stands_in_for_another(site):
    (session,) = (await logged_in(site)).cookies.values()
    for token in (session, site.link("boss").partition("=")[2]):
        assert not await is_in(site.client(token))
        assert (await site.client().post("/login", data={"token": token})).status_code == 401
    assert (await site.client().get("/login", params={"link": site.token})).status_code == 401


async def test_a_pasted_token_logs_in_and_leads_back(site):
    browser = site.client()
    form = await browser.get("/inbox?lang=de", follow_redirects=True)
    reply = await submit(browser, form, "token", token=f" {site.token}\n")
    assert reply.headers["location"] == "/inbox?lang=de"
    account = (await browser.get("/login")).text
    assert "boss" in account and "manager" in account


async def test_next_never_leaves_the_site(site):
    for wish in (
        "//a.example",
        "/\\a.example",
        "/\t/a.example",
        "https://a.example",
        "javascript:1",
    ):
        reply = await site.client().post("/login", data={"token": site.token, "next": wish})
        assert reply.headers["location"] == "/ui"


async def test_an_agent_gets_no_session_and_no_link(site, cli):
    token = site.add("bot", "agent", "manager", acts_for="boss")
    reply = await site.client().post("/login", data={"token": token})
    assert reply.status_code == 403 and "set-cookie" not in reply.headers
    assert "There is no person bot" in str(cli("user", "link", "bot").exception)


async def test_logging_out_ends_the_session_on_the_server(site):
    browser, copy = await logged_in(site), site.client()
    copy.cookies.update(browser.cookies)
    await submit(browser, await browser.get("/login"), "csrf")
    assert not browser.cookies and not await has_session(copy)


async def test_a_form_from_elsewhere_is_refused(site):
    browser, other = await logged_in(site), await logged_in(site)
    assert (await browser.post("/logout")).status_code == 403
    assert (await submit(browser, await other.get("/login"), "csrf")).status_code == 403
    own = await browser.get("/login")
    for header in ({"Origin": "http://localhost:1"}, {"Sec-Fetch-Site": "same-site"}):
        browser.headers = header
        assert (await submit(browser, own, "csrf")).status_code == 403
        assert (await browser.post("/login", data={"token": site.token})).status_code == 403
    assert await has_session(browser)


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_cookie_flags_and_headers(site, scheme):
    reply = await site.client().post(f"{scheme}://localhost/login", data={"token": site.token})
    flags = reply.headers["set-cookie"].lower().split("; ")
    assert {"httponly", "samesite=lax"} <= set(flags)
    assert ("secure" in flags) == (scheme == "https")
    policy = reply.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and reply.headers["cache-control"] == "no-store"


async def test_an_unknown_host_gets_no_page_and_spends_no_link(site):
    link = site.link("boss")
    assert (await site.client().get(link, headers={"Host": "a.example"})).status_code == 421
    assert (await site.client().get(link)).status_code == 303


async def test_failed_logins_slow_only_logins_from_that_address(site):
    browser, link = await logged_in(site), site.link("boss")
    tries = (site.client().post("/login", data={"token": "no"}) for _ in range(MAX_FAILURES + 5))
    statuses = sorted(reply.status_code for reply in await asyncio.gather(*tries))
    assert statuses == [401] * MAX_FAILURES + [429] * 5
    refused = await site.client().get(link)
    assert refused.status_code == 429 and 0 < int(refused.headers["retry-after"]) <= 60
    assert await has_session(browser) and await is_in(site.client(site.token))
    assert (await site.client(address="127.0.0.2").get(site.link("boss"))).status_code == 303
    site.ahead = timedelta(seconds=61)
    assert (await site.client().get(link)).status_code == 303


def test_the_throttle_groups_ipv6_and_forgets_the_oldest():
    throttle, now = Throttle(), datetime(2030, 1, 1, tzinfo=UTC)
    for n in range(MAX_FAILURES):
        throttle.failed(f"2001:db8::{n}", now)
    assert throttle.wait("2001:db8::ff", now) == 60
    for n in range(MAX_ADDRESSES):
        throttle.failed(f"address {n}", now)
    assert throttle.wait("2001:db8::ff", now) == 0


@pytest.mark.parametrize("command", ["rotate", "revoke"])
async def test_rotating_and_revoking_end_tokens_sessions_and_links(site, cli, command):
    browser, link = await logged_in(site), site.link("boss")
    agent = site.client(site.add("bot", "agent", acts_for="boss"))
    assert cli("user", command, "Boss").exit_code == 0
    assert not await is_in(site.client(site.token)) and not await has_session(browser)
    assert (await site.client().get(link)).status_code == 401
    assert await is_in(agent) == (command == "rotate")


async def test_a_revoked_person_stays_listed_and_can_return(site, cli):
    site.add("bot", "agent", acts_for="boss")
    assert cli("user", "revoke", "boss").stdout == "Revoked: boss, bot\n"
    assert "boss manager revoked" in " ".join(cli("user", "list").stdout.split())
    for words in ("user link boss", "agent rotate bot", "agent add other --for boss"):
        assert "boss is revoked" in str(cli(*words.split()).exception)
    for kind, name in (("user", "boss"), ("agent", "bot")):
        assert await is_in(site.client(cli(kind, "rotate", name).stdout.strip()))


async def test_new_roles_hold_at_once_for_sessions_and_agents(site, cli):
    browser = await logged_in(site)
    site.add("bot", "agent", "manager", "buyer", acts_for="boss")
    assert cli("agent", "roles", "bot").stdout == "manager\n"
    assert cli("user", "roles", "boss", "--role", "Buyer,auditor").stdout == "auditor buyer\n"
    assert cli("agent", "roles", "bot").stdout == "buyer\n"
    assert "auditor" in (await browser.get("/login")).text
    assert "lacks it: finance" in cli("agent", "roles", "bot", "--role", "finance").stderr
    assert cli("user", "roles", "boss", "--clear").stdout == "\n"
