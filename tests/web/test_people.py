"""The pages on which people name a deputy, and an admin hands cases over."""

from datetime import timedelta

import pytest

from stepsign.auth import accounts
from stepsign.core.commands.sign import Sign
from stepsign.engine.messages import Message
from tests.engine.test_people import grant
from tests.web.site import running, submit

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(db):
    with running(grant, db=db, timezone="UTC") as site:
        roles = {"ann": "manager", "bo": "manager", "fay": "finance", "root": "admin"}
        site.tokens = {name: site.add(name, "person", role) for name, role in roles.items()}
        site.tokens["bot"] = site.add("bot", "agent", "manager", acts_for="ann")
        site.day = str(site.engine.clock().date() + timedelta(days=3))
        yield site


async def browser_of(site, name):
    browser = site.client()
    browser.follow_redirects = True
    await browser.post("/login", data={"token": site.tokens[name]})
    return browser


async def test_a_deputy_is_named_seen_and_ended(site):
    ann, bo = await browser_of(site, "ann"), await browser_of(site, "bo")
    page = await ann.get("/deputy")
    assert '<option value="bo">' in page.text
    assert '<option value="fay">' not in page.text
    wrong = await submit(ann, page, "deputy", deputy="<b>", last_day=site.day)
    assert wrong.status_code == 400
    assert "no active person named &lt;b&gt;" in wrong.text
    assert f'value="{site.day}"' in wrong.text
    assert (await submit(ann, page, "deputy", deputy="bo", last_day="")).status_code == 400
    lacking = await submit(ann, page, "deputy", deputy="fay", last_day=site.day)
    assert "fay cannot answer or sign as: manager" in lacking.text
    page = await submit(ann, page, "deputy", deputy="bo", last_day=site.day)
    assert "You are the deputy of ann" in (await bo.get("/deputy")).text
    assert "bo is your deputy" in page.text
    assert "is your deputy" not in (await submit(ann, page, "end", end="yes")).text
    await submit(ann, page, "deputy", deputy="bo", last_day=site.day)
    for language, words in {"de": "bo vertritt Sie", "zh-TW": "職務", "zh-CN": "工作"}.items():
        assert words in (await ann.get(f"/deputy?lang={language}")).text


async def test_an_agent_cannot_touch_its_persons_deputy(site):
    ann, bot = site.client(site.tokens["ann"]), site.client(site.tokens["bot"])
    named = {"deputy": "bo", "last_day": site.day}
    assert (await bot.put("/api/deputy", json=named)).status_code == 403
    for body in ([], {}, named | {"person": "bo"}, named | {"deputy": "b\0"}):
        assert (await ann.put("/api/deputy", json=body)).status_code == 400
    await ann.put("/api/deputy", json=named)
    assert (await bot.delete("/api/deputy")).status_code == 403
    assert (await ann.get("/api/deputy")).json()["mine"]["last_day"] == site.day


async def test_an_admin_sees_who_has_left_and_hands_over(site):
    fay = await site.engine.auth.identify(site.tokens["fay"])
    sent = await site.engine.commands.send(fay, Message("grant", "1", data={"manager": "ann"}))
    site.admin(accounts.revoke, "ann", "person")
    root, bo = await browser_of(site, "root"), await browser_of(site, "bo")
    assert (await bo.get("/hand-over")).status_code == 403
    assert "/hand-over" not in (await bo.get("/inbox")).text
    page = await root.get("/hand-over")
    assert 'href="/hand-over?leaver=ann"' in page.text
    left = await submit(root, page, "leaver", leaver="ann", successor="root")
    assert "Not handed over. root lacks the role manager." in left.text
    page = await root.get(f"/hand-over?leaver=ann&case={sent.case.id}")
    done = await submit(root, page, "leaver", leaver="ann", successor="bo")
    assert "1 case was handed over." in done.text
    assert sent.case.id in (await bo.get("/inbox")).text


async def test_the_pages_say_who_cannot_answer_and_who_answered_for_whom(site):
    site.tokens["di"] = site.add("di", "person", "clerk")
    fay, ann, di, root = [
        await site.engine.auth.identify(site.tokens[name]) for name in ("fay", "ann", "di", "root")
    ]
    wish = {"manager": "ann", "clerk": "Cyy"}
    case = (await site.engine.commands.send(fay, Message("grant", "1", data=wish))).case
    digest = case.position.open["wish"].proposal.digest
    await site.engine.commands.sign(
        ann, case.id, Sign(step="wish", digest=digest, decision="approve")
    )
    browser = await browser_of(site, "di")
    page = await browser.get(f"/inbox/{case.id}/work?lang=de")
    assert "keine aktive Person namens Cyy. Ein Admin" in page.text
    await site.engine.people.hand_over(root, "Cyy", "di")
    await site.engine.commands.send(di, Message("grant", "2", case.id, {"note": "done"}))
    assert "Answered by di for Cyy" in (await browser.get(f"/ui/cases/{case.id}?lang=en")).text
