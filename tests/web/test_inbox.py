import re
from datetime import UTC, datetime
from html import unescape
from typing import Literal

import pytest
from pydantic import BaseModel
from starlette.testclient import TestClient

from stepsign import File, Process, Signer, create_app
from stepsign.auth import sessions
from stepsign.auth.accounts import add_caller
from stepsign.store.identity import accounts


class Line(BaseModel):
    count: int
    tags: list[str] = []


class Claim(BaseModel):
    title: str
    lines: list[Line]
    kind: Literal["meal", "taxi"] = "meal"
    extra: Line | None = None
    scan: File | None = None


claims = Process("claims")
claims.ask(
    "claim",
    Claim,
    signers=[Signer("manager")],
    check=lambda case, _: case.warn("It is late.", acknowledge="late"),
)
claims.ask("payout", Line, role="clerk", assignee=lambda case: "clerk")

NEW = "/inbox/new/claims"
CLAIM = {"title": "<b>Lunch</b>", "lines.0.count": "2"}
APPROVE = {"decision": "approve", "acknowledge": "late"}


@pytest.fixture
def person(db):
    app = create_app(claims, db=db)
    engine, _ = app.open()

    def log_in(name, *roles):
        client, now = TestClient(app, base_url="http://127.0.0.1"), datetime.now(UTC)
        with engine.store.writing() as connection:
            add_caller(connection, name, "person", roles, now, None)
            token = accounts.issue(connection, name, "session", now)
        client.cookies[sessions._cookie_name(client.build_request("GET", "/"))] = token
        return client

    yield log_in
    engine.store.close()


def send(client, page, values, files=None):
    """Submits the page's first form."""
    form = page.text.partition("<main>")[2].partition("</form>")[0]
    hidden = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form)
    return client.post(page.url, data={k: unescape(v) for k, v in hidden} | values, files=files)


def waiting(client, address="/inbox"):
    return re.findall(r'<a href="(/inbox/[0-9a-f-]{36}/\w+)"', client.get(address).text)


def test_a_refusal_keeps_values_and_files_and_a_repeat_sends_once(person):
    opener, boss = person("opener"), person("boss", "manager")
    typed = CLAIM | {"lines.0.count": "", "lines.4.count": "two", "lines.4.tags.7": "rush"}
    refused = send(opener, opener.get(NEW), typed, {"scan": ("bill.txt", b"12.00")})
    assert refused.status_code == 422
    assert re.search(r'name="lines.0.count"[^>]*aria-invalid[^>]*value="two"', refused.text)
    assert re.search(r'name="lines.0.tags.0"[^>]*value="rush"', refused.text)
    for _ in range(2):
        assert "Submitted" in send(opener, refused, CLAIM | {"scan": "bill.txt"}).text
    (address,) = waiting(boss)
    shown = boss.get(address).text
    assert "bill.txt</a>" in shown
    assert "&lt;b&gt;Lunch" in shown
    assert waiting(opener) == []


def test_signing_and_who_gets_the_next_step(person):
    opener, boss = person("opener", "manager"), person("boss", "manager")
    clerk, other = person("clerk", "clerk"), person("other", "clerk")
    send(opener, opener.get(NEW), CLAIM)
    (address,) = waiting(boss)
    assert waiting(opener) == []
    assert "You opened this case" in opener.get(address).text
    assert person("stranger").get(address).status_code == 404
    page = boss.get(address)
    assert send(boss, page, {"decision": "approve"}).status_code == 422
    assert send(boss, page, {"decision": "reject"}).status_code == 422
    for _ in range(2):
        assert "Approved" in send(boss, page, APPROVE).text
    assert (len(waiting(clerk)), waiting(other)) == (1, [])


def test_stale_pages_neither_sign_nor_answer_a_later_round(person):
    opener, boss = person("opener"), person("boss", "manager")
    send(opener, opener.get(NEW), CLAIM)
    (address,) = waiting(boss)
    old_proposal = boss.get(address)
    send(boss, old_proposal, {"decision": "send_back", "comment": "Which day?"})
    old_form = opener.get(address)
    assert "Which day?" in old_form.text
    send(opener, old_form, CLAIM | {"title": "Monday"})
    stale = send(boss, old_proposal, APPROVE)
    assert (stale.status_code, "Monday" in stale.text) == (409, True)
    back = send(opener, opener.get(address), {"back_to": "claim", "back_comment": "A slip"})
    assert 'value="Monday"' in back.text
    late = send(opener, old_form, CLAIM | {"title": "Friday"})
    assert (late.status_code, "Friday" in late.text, waiting(boss)) == (409, True, [])


def test_pages_cover_every_case_once(person, monkeypatch):
    opener, boss = person("opener"), person("boss", "manager")
    for _ in range(3):
        send(opener, opener.get(NEW), CLAIM)
    everything = waiting(boss)
    monkeypatch.setattr("stepsign.engine.search.inbox.PAGE_SIZE", 2)
    more = re.search(r'rel="next" href="(.*?)"', boss.get("/inbox").text)[1]
    assert len(everything) == 3
    assert waiting(boss) + waiting(boss, more) == everything
