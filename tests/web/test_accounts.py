"""An admin's pages, a host application's login, mail, and secrets at rest."""

import re
from dataclasses import replace
from datetime import timedelta
from html import unescape

import anyio
import pytest
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.routing import Mount
from starlette.testclient import TestClient
from typer.testing import CliRunner

from stepsign import Identity, Process, Signer, create_app
from stepsign.audit.accounts import account_events, account_problems
from stepsign.auth import accounts, profiles
from stepsign.cli.identity.accounts import user
from stepsign.core.errors import StepsignError
from stepsign.engine.messages import Message
from stepsign.engine.webhooks import Webhook
from stepsign.store.identity.secrets import public_hex
from stepsign.store.tables.system import outbox
from stepsign.values import Money
from tests.processes.procurement.mailbox import receiving, text_of
from tests.web.site import running, submit

pytestmark = pytest.mark.anyio


class Wish(BaseModel):
    amount: Money


fund = Process("fund")
fund.ask("wish", Wish, signers=[Signer("manager")])
payroll = Process("payroll")
payroll.ask("wish", Wish, signers=[Signer("manager")], visible_to=["hr"])


async def browser_of(site, token=None):
    browser = site.client()
    browser.follow_redirects = True
    if token:
        await browser.post("/login", data={"token": token})
    return browser


async def wish(site, token, process="fund"):
    message = Message(process, "1", data={"amount": "1234.50 EUR"})
    return (await site.engine.commands.send(await site.engine.auth.identify(token), message)).case


def person(site, name, *roles, **profile):
    token = site.add(name, "person", *roles)
    site.admin(profiles.edit, name, profile, "test", site.engine.clock())
    return token


def secret_in(page):
    return unescape(re.search(r'class="secret">([^<]+)', page.text)[1])


async def test_an_admin_manages_an_account_and_each_act_is_in_the_ledger(db):
    with running(fund, db=db) as site:
        root, identify = (
            await browser_of(site, person(site, "root", "admin")),
            site.engine.auth.identify,
        )
        listed = await root.get("/admin")
        for wrong in ({"name": "Owner"}, {"name": "<b>"}, {"roles": "a/b"}, {"days": "0"}):
            refused = await submit(root, listed, "kind", **{"name": "mei"} | wrong)
            assert re.search(f'name="{next(iter(wrong))}"[^>]*aria-invalid', refused.text)
        page = await submit(root, listed, "kind", name="mei", roles="Manager，clerc", days="2")
        assert "No process has these roles: clerc" in page.text
        token = secret_in(page)
        assert (await identify(token)).roles == {"manager", "clerc"}
        case = await wish(site, token)

        async def act(act, **values):
            return await submit(root, page, "roles", act=act, **values)

        assert (await act("profile", email="a@example.com\nBcc: b@example.com")).status_code == 400
        assert "美玲" in (await act("profile", display_name="美玲", language="de")).text
        verdict = {"step": "wish", "decision": "approve"}
        verdict["digest"] = case.position.open["wish"].proposal.digest
        own = await site.client(token).post(f"/api/cases/{case.id}/signatures", json=verdict)
        assert own.status_code == 403
        day = str(site.engine.people.today + timedelta(3))
        assert "owner is the deputy" in (await act("deputy", deputy="owner", last_day=day)).text
        assert "is the deputy" not in (await act("end_deputy")).text
        await act("roles", roles="auditor")
        assert (await identify(token)).roles == {"auditor"}
        assert (
            'lang="de"'
            in (await (await browser_of(site)).get(secret_in(await act("link")))).text[:50]
        )
        site.ahead = timedelta(days=2)
        assert await identify(token) is None
        site.ahead = timedelta()
        await act("revoke")
        assert await identify(token) is None
        await submit(root, await root.get("/hand-over"), "leaver", leaver="mei", successor="root")
        assert await identify(secret_in(await act("token")))
        assert site.admin(account_problems) == []
        assert {e["kind"] for e in site.admin(account_events) if e["by"] == "root"} == {
            *("added", "changed", "token_issued", "access_ended"),
            *("deputy_named", "deputy_ended", "handed_over"),
        }


async def test_only_an_admin_of_everything_manages_accounts_and_not_their_own(tmp_path):
    with running(fund, db=tmp_path / "test.db") as site:
        root = await browser_of(site, person(site, "root", "admin"))
        path = f"/admin/accounts/{(await site.engine.auth.account('root')).id}"
        bot = site.client(site.add("bot", "agent", "admin"))
        local = await browser_of(site, person(site, "local", "fund:admin"))
        csrf = re.search(r'"csrf" value="(\w+)', (await local.get("/account")).text)[1]
        for each in ("/admin", path):
            assert (await bot.get(each)).status_code == (await local.get(each)).status_code == 403
            sent = {"csrf": csrf, "name": "x", "act": "token"}
            assert (await local.post(each, data=sent)).status_code == 403
        for act in ("roles", "token", "link", "revoke"):
            assert (
                "Another admin" in (await submit(root, await root.get(path), "roles", act=act)).text
            )


async def test_a_host_applications_login_is_followed_on_every_request(tmp_path):
    there = [None]

    async def authenticate(request):
        return there[0]

    with running(fund, db=tmp_path / "test.db", authenticate=authenticate) as site:
        browser = await browser_of(site)
        assert (await browser.get("/admin")).url.path == "/login"
        there[0] = mei = Identity("7", name="mei", roles=["admin"])
        assert (await browser.get("/admin?find=x")).url == "http://localhost/admin?find=x"
        there[0] = replace(mei, roles=[])
        assert (await browser.get("/admin")).status_code == 403
        there[0] = Identity("8", name="mei")
        assert "mei-2" in (await browser.get("/account")).text
        there[0] = None
        assert (await browser.get("/account")).url.path == "/login"
        there[0] = Identity("9", name="owner")
        assert "this id: 9" in (await browser.get("/account")).text
        there[0] = mei
        site.admin(accounts.revoke, "mei", "person")
        assert "has been revoked" in (await browser.get("/account")).text
        assert site.admin(account_problems) == []


async def test_a_mailed_link_is_used_up_by_its_button_alone(tmp_path):
    with receiving() as box, running(fund, db=tmp_path / "test.db", smtp=box.smtp) as site:
        person(site, "mei", email="mei@example.com", language="zh-TW")
        person(site, "linked", email="linked@example.com")
        site.admin(accounts.link, "linked", "host", "1", "test", site.engine.clock())
        browser = await browser_of(site)
        login = await browser.get("/deputy")
        asked = ["no@example.com", "linked@example.com", *[" Mei@Example.com"] * 4]
        assert len({(await submit(browser, login, "email", email=e)).text for e in asked}) == 1
        assert [mail["Subject"] for mail in box.mails] == ["您的登入連結"] * 3
        link, unused, _ = (re.search(r"/login\S+", text_of(mail))[0] for mail in box.mails)
        await site.client().get(link)
        assert (await browser.get(link.replace("/mailed?token", "?link"))).status_code == 401
        assert (await submit(browser, await browser.get(link), "token")).url.path == "/deputy"
        assert (await site.client().get(link)).status_code == 401
        site.admin(profiles.edit, "mei", {"email": "new@example.com"}, "test", site.engine.clock())
        assert (await site.client().get(unused)).status_code == 401
        assert site.admin(account_problems) == []


@pytest.mark.parametrize("process", [fund, payroll])
async def test_signers_get_mail_in_their_language_with_the_amount(tmp_path, process):
    with receiving() as box, running(process, db=tmp_path / "test.db", smtp=box.smtp) as site:
        for name, language in {"de": "de", "tw": "zh-TW"}.items():
            person(site, name, "manager", email=f"{name}@example.com", language=language)
        person(site, "manager", "clerk", email="clerk@example.com")
        proposer = person(site, "own", "manager", email="own@example.com")
        case = await wish(site, proposer, process.name)
        async with site.engine.serving():
            with anyio.fail_after(60):
                mails = outbox.select().filter_by(kind="signer mail")
                while await site.engine.store.read(lambda db: db.execute(mails).all()):  # noqa: ASYNC110
                    await anyio.sleep(0.02)
    assert len(box.mails) == 2
    [german], [chinese] = box.to("de@example.com"), box.to("tw@example.com")
    assert "簽" in chinese["Subject"]
    assert f"/inbox/{case.id}/wish" in text_of(german)
    assert ("Betrag: 1.234,50" in text_of(german)) == (process is fund)
    assert ("1,234.50" in str(chinese["Subject"]) + text_of(chinese)) == (process is fund)


async def test_secrets_are_encrypted_under_a_key_that_can_change(tmp_path):
    path, one, two = tmp_path / "test.db", "1" * 32, "2" * 32
    with running(fund, db=path) as site:
        case, key = await wish(site, person(site, "mei")), site.engine.key
        given = "https://shop.test/hush", "stepsign-fernet:hush", "Bearer", "hush", "1.0", ""
        await site.engine.webhooks.keep(hook := Webhook(case.id, "mei", "1", *given), case)
    for new, old in [(one, None), (two, one), (two, None), (None, two), (None, None)]:
        with running(fund, db=path, encryption_key=new, old_encryption_key=old) as site:
            assert public_hex(site.engine.key) == public_hex(key)
            assert await site.engine.webhooks.owned(case.id, "mei") == {"1": hook}
            await site.engine.webhooks.keep(hook, case)
        stored = b"".join(each.read_bytes() for each in tmp_path.glob("test.db*"))
        for secret in (b"hush", key.private_bytes_raw().hex().encode()):
            assert (secret in stored) == (new is None)
        if new:
            with pytest.raises(StepsignError, match="ENCRYPTION_KEY"), running(fund, db=path):
                pass


def test_the_command_line_edits_a_person_and_makes_tokens_expire(tmp_path):
    def run(*words):
        return CliRunner().invoke(user, [*words, "--db", str(tmp_path / "test.db")])

    run("add", "mei", "--days", "1")
    assert "The token of mei is valid until" in run("list").output
    assert "--email: Give one address" in str(run("edit", "mei", "--email", "mei").exception)
    assert (
        run("edit", "Mei", "--language", "zh-tw", "--subject", "7", "--issuer", "host").exit_code
        == 0
    )
    with running(fund, db=tmp_path / "test.db") as site:
        changes = [e["data"] for e in site.admin(account_events) if e["kind"] == "changed"]
        now = site.engine.clock()
        site.admin(accounts.rotate, "mei", "person", now - timedelta(days=1), expires_at=now)
    assert "The token of mei expired at" in run("list").output
    assert changes == [{"language": "zh-TW"}, {"issuer": "host", "subject": "7"}]


async def test_a_case_shows_display_names_and_a_renamed_person_is_still_one(tmp_path):
    with running(fund, db=tmp_path / "test.db") as site:
        person(site, "mei", "manager", display_name="美玲")
        boss = person(site, "b", "manager")
        case = await wish(site, site.add("helper", "agent", acts_for="mei"))
        browser, path = await browser_of(site, boss), f"/inbox/{case.id}/wish"
        assert "an agent for 美玲 (mei)" in (await browser.get(path)).text
        for name, shown in {"mei": "b", "b": "<Boss>"}.items():
            site.admin(profiles.edit, name, {"display_name": shown}, "test", site.engine.clock())
        site.admin(accounts.revoke, "mei", "person")
        with pytest.raises(StepsignError, match="is taken"):
            site.add("ＭＥＩ", "person", "manager")
        mei = site.admin(accounts.rotate, "mei", "person", site.engine.clock())
        verdict = {"step": "wish", "decision": "approve"}
        verdict["digest"] = case.position.open["wish"].proposal.digest
        signed = await site.client(mei).post(f"/api/cases/{case.id}/signatures", json=verdict)
        assert "or your agent did" in signed.text
        await submit(browser, await browser.get(path), "digest", decision="approve")
        page = (await browser.get(f"/ui/cases/{case.id}")).text
        assert "agent for b (mei)" in page
        assert "Signed by &lt;Boss&gt; (b)" in page


async def test_a_new_subject_with_a_known_address_gets_no_second_account(tmp_path):
    there = [Identity("7", name="mei", email="mei@example.com")]
    with running(fund, db=tmp_path / "test.db", authenticate=lambda _: there[0]) as site:
        browser = await browser_of(site)
        await browser.get("/account")
        site.admin(accounts.revoke, "mei", "person")
        there[0] = Identity("8", name="mei.lin", email="Mei@example.com")
        assert "this id: 8" in (await browser.get("/account")).text
        assert await site.engine.auth.account("mei.lin") is None


def test_a_mounted_app_takes_the_login_of_the_app_around_it(tmp_path):
    class Backend:
        async def authenticate(self, request):
            return None, request.cookies.get("user")

    def authenticate(request):
        return request.user and Identity(request.user, roles=["admin"])

    url = "http://localhost/work"
    app = create_app(fund, authenticate=authenticate, db=tmp_path / "test.db", public_url=url)
    outer = Starlette(
        routes=[Mount("/work", app)],
        middleware=[Middleware(AuthenticationMiddleware, Backend())],
        lifespan=app.lifespan,
    )
    with TestClient(outer, "http://localhost") as browser:
        assert browser.get("/work/admin").url.path == "/work/login"
        browser.cookies["user"] = "mei"
        assert (page := browser.get("/work/admin?find=x")).url == f"{url}/admin?find=x"
        assert secret_in(submit(browser, page, "kind", name="bo")).startswith("ss_")
        del browser.cookies["user"]
        assert submit(browser, page, "kind", name="cy").url.path == "/work/login"
