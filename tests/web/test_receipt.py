"""What a person is told after they act, and what they download, in a real browser."""

import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import BaseModel

from stepsign import Case, Document, Failed, Problem, Process, Refused, Signer
from stepsign.app import App
from stepsign.audit.bundle import bundle_problems, read_bundle
from stepsign.auth.accounts import add_caller
from stepsign.settings.model import load_settings
from tests.web.browser import PHONE, check_page, serving


class Wish(BaseModel):
    purpose: str


def no_paper():
    raise Failed("The printer has no font.")


trip = Process("trip")
wish = trip.ask(
    "wish",
    Wish,
    signers=[Signer("manager", when=lambda case, wish: wish.purpose == "Later")],
    documents=lambda case: [Document("plan.pdf", "application/pdf", no_paper)],
)


def is_plain(case, _):
    return case[wish].purpose != "Later"


@trip.effect(
    "booking",
    gate=False,
    signers=[Signer("manager", when=is_plain), Signer("finance", when=is_plain)],
)
async def book(case: Case, key: str) -> Wish:
    if case[wish].purpose in ("Never", "Later"):
        raise Failed("No such flight.")
    if case[wish].purpose == "Full":
        raise Refused(Problem("", "invalid", "Sold out."))
    return case[wish]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    given = {"db": str(tmp_path_factory.mktemp("receipt") / "test.db")}
    with serving(App([trip], load_settings([trip], given, ambient=False))) as running:
        with running.engine.store.writing() as db:
            now = running.engine.clock()
            token = add_caller(db, "bot", "agent", [], now)
            for role in ("manager", "finance", "auditor"):
                add_caller(db, role, "person", [role], now)
        headers = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}
        with httpx.Client(base_url=running.url, headers=headers, timeout=60) as running.agent:
            yield running


def call(server, method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return server.agent.post("/agents/trip/anp", json=request).json()["result"]


def start(server, purpose):
    return call(server, "start_case", process="trip", answer={"purpose": purpose})["case_id"]


def decide(page, case, decision="approve", comment="", step="booking", **more):
    """Posts what the signer's page posts, and gives the receipt."""
    page.goto(f"/inbox/{case}/{step}")
    form = {
        name: page.locator(f'[name="{name}"]').first.input_value() for name in ("csrf", "digest")
    }
    form |= {"_action": "sign", "decision": decision, "comment": comment} | more
    page.goto(page.request.post(page.url, form=form).url)
    return page.locator(".outcome")


def test_approved_shows_only_once_the_record_says_so(server, log_in):
    case = start(server, "Fair")
    manager, finance = log_in("manager", **PHONE), log_in("finance")
    manager.goto(f"/inbox?done=approve&case={case}")
    expect(manager.locator("main")).not_to_contain_text("Approved")

    receipt = decide(manager, case, comment="Economy, please")
    expect(receipt).to_contain_text(re.compile(r"Signed.*waits for a signature by: Finance", re.S))
    expect(manager.locator("main")).not_to_contain_text("Approved")
    check_page(manager)
    said = {"by": "manager", "comment": "Economy, please"}
    assert call(server, "get_case", case_id=case)["open"][0]["approvals"] == [said]

    expect(decide(finance, case)).to_contain_text("Approved")
    manager.reload()
    expect(receipt).to_contain_text("Approved")
    manager.goto(f"/inbox/{case}/booking")
    expect(manager.locator(".acts li")).to_have_text(
        [re.compile(each, re.S) for each in ("Submitted", "manager.*Economy", "Signed.*finance")]
    )
    check_page(manager)

    approvals = call(server, "get_case", case_id=case)["approvals"]
    assert approvals == [{"step": "booking", "round": 1} | said]
    task = server.agent.get(f"/agents/trip/rest/tasks/{case}").json()
    assert task["artifacts"][-1]["metadata"] == {"approvals": [said]}
    assert "Economy, please" in task["status"]["message"]["parts"][0]["text"]


@pytest.mark.parametrize(
    ("purpose", "why"),
    [("Never", "No such flight."), ("Full", "Sold out."), ("Later", "No such flight.")],
)
def test_a_booking_that_failed_is_not_called_approved(server, log_in, purpose, why):
    case, page = start(server, purpose), log_in("manager")
    if purpose == "Later":  # the booking follows the signed step
        receipt = decide(page, case, step="wish")
    else:
        decide(log_in("finance"), case)
        receipt = decide(page, case)
    expect(receipt).to_contain_text(why)
    expect(receipt).to_have_class(re.compile("red"))
    expect(page.locator("main")).not_to_contain_text("Approved")


@pytest.mark.parametrize(("decision", "word"), [("send_back", "Sent back"), ("reject", "Rejected")])
def test_a_closed_step_says_who_decided_what_and_why(server, log_in, decision, word):
    case, manager, finance = start(server, "Fair"), log_in("manager"), log_in("finance")
    first = decide(manager, case, comment="Fine by me")
    more = {"to": "wish", "confirmed": "yes"}
    expect(decide(finance, case, decision, "Too <dear>", **more)).to_contain_text(word)
    manager.reload()
    expect(first).to_contain_text(re.compile("no longer counts|Rejected: Too <dear>"))
    manager.goto(f"/inbox/{case}/booking")
    acts = manager.locator(".acts li")
    expect(acts.nth(1)).to_contain_text(re.compile("manager.*no longer counts.*Fine by me", re.S))
    expect(acts.last).to_contain_text(re.compile(f"{word}.*finance.*Too <dear>", re.S))
    assert "approvals" not in call(server, "get_case", case_id=case)


def test_an_auditor_downloads_the_bundle(server, log_in):
    case, page = start(server, "Fair"), log_in("auditor", **PHONE)
    page.goto(f"/ui/cases/{case}")
    check_page(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the audit bundle").click()
    bundle = read_bundle(Path(download.value.path()).read_bytes())
    assert (bundle.case_id, bundle_problems(bundle, None)) == (case, [])
    assert server.agent.get(f"/api/cases/{case}/bundle").status_code == 403

    with server.engine.store.writing() as db:
        db.exec_driver_sql("UPDATE trip_wish SET purpose = 'Spa' WHERE case_id = ?", (case,))
    assert page.goto(f"/api/cases/{case}/bundle").status == 409
    expect(page.locator("main")).to_contain_text("The case's record has faults.")


def test_a_download_that_fails_gives_a_browser_a_page(server, log_in):
    case, page = start(server, "Fair"), log_in("manager", **PHONE)
    plan = f"/api/cases/{case}/documents/wish/plan.pdf"
    for path, status, words in [
        (plan, 503, "The printer has no font."),
        (f"{plan}x", 404, "no such document"),
        (f"/api/cases/{case}/files/00", 404, "Not found"),
    ]:
        assert page.goto(path).status == status
        expect(page.locator("main")).to_contain_text(words)
        reply = server.agent.get(path, headers={"Accept": "text/html, */*"})
        assert (reply.status_code, list(reply.json())) == (status, ["errors"])
    check_page(page)
    page.context.clear_cookies()
    page.goto(plan)
    expect(page).to_have_url(re.compile(r"/login\?next=.*plan\.pdf"))


def test_a_receipt_names_its_step_and_whose_turn_it_is(server, log_in):
    case, page = start(server, "Fair"), log_in("manager")
    expect(decide(page, case)).to_contain_text("Signed · Booking · Fair")
    receipt = decide(log_in("finance"), case, "send_back", "Why?", to="wish", confirmed="yes")
    expect(receipt).to_contain_text(re.compile("Sent back · Fair.*Wish waits for: bot", re.S))
