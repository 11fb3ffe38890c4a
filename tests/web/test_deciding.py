"""A signer's page, in a browser."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from PIL import Image
from playwright.sync_api import expect
from pydantic import BaseModel
from reportlab.pdfgen.canvas import Canvas

from stepsign import Case, File, LiveCase, Process, Signer
from stepsign.app import App
from stepsign.processes.procurement import procurement
from stepsign.settings.model import load_settings
from stepsign.testing import Harness
from stepsign.values import Money
from tests.ops.waiting import eventually
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, Purchase, line, quote, shortlist
from tests.web.browser import PHONE, check_page, press, serving

APPROVE = re.compile("^Approve")
VENDORS = ("Alpha", "Beta", "Gamma", "Delta")


class Cost(BaseModel):
    item: str
    amount: Money


class Claim(BaseModel):
    purpose: str = "Client dinner"
    merchant: str = "Harbour Grill"
    total: Money
    costs: list[Cost] = []
    receipts: list[File] = []


class Booking(BaseModel):
    price: Money


def check_claim(case: Case, claim: Claim) -> None:
    if claim.purpose == "Party":
        case.warn("It is a weekend.")
        case.warn(case.text("The tip is {tip}.", tip=Money.parse("20 EUR")))
        case.warn("It may be claimed twice.", acknowledge="twice")
    if claim.purpose in broken:
        raise RuntimeError("A fault in the process")


broken, cancelled = set(), []
claims = Process("claims")
claims.ask("claim", Claim, check=check_claim, signers=[Signer("manager"), Signer("finance")])


async def cancel(case: LiveCase, key: str, result: Booking | None) -> None:
    cancelled.append(case.id)


trips = Process("trips")
trips.ask("wish", Claim)


@trips.effect("flight", undo=cancel)
async def flight(case: LiveCase, key: str) -> Booking:
    return Booking(price="420 EUR")


trips.ask("taxi", Booking, signers=[Signer("manager")])


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """An agent beside the server. It has its own thread, as Playwright has this one's loop."""
    processes = [procurement, claims, trips]
    settings = {"db": tmp_path_factory.mktemp("deciding") / "test.db", "allow_hosts": [LOOPBACK]}
    with ThreadPoolExecutor(1) as thread:

        def run(work, *arguments, **options):
            return thread.submit(work, *arguments, **options).result()

        harness = run(Harness, *processes, **settings)
        office = SimpleNamespace(harness=harness, run=run, ahead=timedelta())
        loaded = load_settings(processes, settings, ambient=False)
        office.app = App(processes, loaded, lambda: harness.now + office.ahead)
        office.agent = harness.agent("bot", "buyer")
        harness.person("ann", "manager")
        harness.person("bob", "finance")
        yield office
        run(harness.__exit__)


@pytest.fixture(scope="module")
def server(office):
    with serving(office.app) as served:
        yield served


def claim(office, files=None, **values):
    answer = {"total": "150 EUR"} | values
    return office.run(office.agent.open, answer, files=files, process=claims).accepted().case_id


def replace_claim(office, case_id, **values):
    office.run(office.agent.send, case_id, {"step": "claim"} | values).accepted()


def state(office, case_id):
    return office.run(office.agent.get, case_id).state


def award(office, lines, **terms):
    """Of four vendors. The dearer Beta gets the first line."""
    numbers = range(1, lines + 1)
    purchase = Purchase(office, *(line("10 piece", item=f"Bolt M{n}") for n in numbers))
    quotes = [
        quote(f"{10 + n + extra} EUR/piece", vendor, n, **terms)
        for n in numbers
        for extra, vendor in enumerate(VENDORS)
    ]
    awards = [{"line": n, "vendor": "Beta" if n == 1 else "Alpha"} for n in numbers]
    purchase.send(GO, shortlist(*VENDORS)).requoted(*quotes)
    return purchase.send({"awards": awards, "reason": "Beta delivers first."}).id


def test_a_large_award_is_decided_on_a_phones_first_screen(office, log_in):
    case_id, page = office.run(award, office, 20), log_in("ann", **PHONE)
    page.goto(f"/inbox/{case_id}/s09_award")
    approve = page.get_by_role("button", name="Approve 4,110.00 EUR")
    amount, warning = page.locator("h1 .amount"), page.locator(".checks > li").first
    expect(amount).to_have_text("4,110.00 EUR")
    expect(warning).to_contain_text("dearer")
    for element in amount, warning, approve:
        expect(element).to_be_in_viewport(ratio=1)
    box = warning.bounding_box()
    assert box["y"] + box["height"] < approve.bounding_box()["y"]
    page.mouse.wheel(0, 2000)
    expect(amount).not_to_be_in_viewport()
    expect(approve).to_be_in_viewport(ratio=1)
    press(page, APPROVE)
    assert state(office, case_id) == "input-required"


def test_an_expired_quote_shows_before_approve_is_tried(office, log_in, monkeypatch):
    monkeypatch.setattr("stepsign.auth.accounts.SESSION_LIFETIME", timedelta(days=3))
    today = office.harness.now.date()
    case_id = office.run(award, office, 1, valid_until=str(today))
    page, address = log_in("ann"), f"/inbox/{case_id}/s09_award"
    page.goto(address)
    expect(page.locator(".obstacle")).to_have_count(0)
    monkeypatch.setattr(office, "ahead", timedelta(days=1))
    count = "SELECT COUNT(*) FROM ledger WHERE case_id = :id"
    before = office.harness.sql(count, id=case_id)
    page.reload()
    foretold = page.locator(".obstacle p").first.inner_text()
    assert "Beta" in foretold
    assert office.harness.sql(count, id=case_id) == before
    check_page(page)
    press(page, APPROVE)
    expect(page.get_by_role("alert")).to_contain_text(foretold)


@pytest.mark.parametrize("how", ["Send back", "Reject…", "long comment", "Approve", "reload"])
def test_a_replaced_proposal_is_announced_whatever_shows_the_page_again(office, log_in, how):
    case_id, page = claim(office), log_in("ann", **PHONE)
    page.goto(f"/inbox/{case_id}/claim")
    expect(page.locator("h1")).to_have_text("150.00 EUR · Harbour Grill Client dinner")
    for _ in range(2):  # the second must not hide what the first changed
        replace_claim(office, case_id, total="1500 EUR")
    if how == "reload":
        page.reload()
    else:
        page.get_by_label("Comment").fill("x" * 5000 if how == "long comment" else "")
        press(page, how if how in ("Send back", "Reject…") else APPROVE)
        expect(page.get_by_role("alert")).to_contain_text("This changed after you opened")
        expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator(".replaced")).to_contain_text("This replaces an earlier proposal.")
    expect(page.locator(".amounts")).to_have_text("150.00 EUR → 1,500.00 EUR")
    expect(page.locator(".amounts")).to_be_in_viewport()
    expect(page.get_by_role("button", name=APPROVE)).to_have_text("Approve 1,500.00 EUR")
    expect(page.locator(".signed")).to_have_count(0)


def test_what_changed_stands_beside_the_comment_that_sent_it_back(office, log_in):
    food, wine = {"item": "Food", "amount": "90 EUR"}, {"item": "Wine", "amount": "60 EUR"}
    case_id, page = claim(office, costs=[wine, food]), log_in("ann")
    page.goto(f"/inbox/{case_id}/claim")
    expect(page.locator(".signatures li")).to_have_text(
        ["You, as Manager", "Still needed: Finance"]
    )
    press(page, "Send back")
    expect(page.get_by_label("Comment")).to_be_focused()
    page.get_by_label("Comment").fill("We pay for <b>no</b> wine.")
    press(page, "Send back")
    replace_claim(office, case_id, total="90 EUR", costs=[food])
    page.goto(f"/inbox/{case_id}/claim")
    revision = page.locator(".revision")
    expect(revision).to_contain_text("Sent back by ann: We pay for <b>no</b> wine.")
    expect(revision.locator(".change > strong")).to_have_text(["Total", "Costs › 1. Wine"])
    old, new = (revision.locator(f".change {tag}").first.bounding_box() for tag in ("del", "ins"))
    assert old["y"] == new["y"] and old["x"] < new["x"]
    check_page(page)


def test_warnings_are_ranked_and_one_that_needs_care_must_be_ticked(office, log_in):
    case_id, page = claim(office, purpose="Party"), log_in("ann", **PHONE)
    page.goto(f"/inbox/{case_id}/claim")
    expect(page.locator(".checks > li")).to_contain_text(["twice", "tip", "weekend"])
    expect(page.locator(".checks > .care")).to_contain_text(["twice"])
    check_page(page)
    page.get_by_role("button", name=APPROVE).click()
    tick = page.get_by_label("I acknowledge this")
    expect(tick).to_be_focused()
    tick.check()
    with page.expect_navigation():
        tick.press("Enter")
    expect(page.locator(".signed")).to_have_count(0)
    press(page, APPROVE)
    other = log_in("bob")
    other.goto(f"/inbox/{case_id}/claim")
    expect(other.locator(".signatures li")).to_contain_text(["ann", "You, as Finance"])


def test_a_proposal_whose_checks_crash_can_be_sent_back(office, log_in):
    case_id, page = claim(office, purpose="Crash"), log_in("ann")
    broken.add("Crash")
    page.goto(f"/inbox/{case_id}/claim")
    expect(page.locator(".obstacle")).to_contain_text("failed to run")
    page.get_by_label("Comment").fill("Again, please.")
    press(page, "Send back")
    assert state(office, case_id) == "input-required"


@pytest.mark.parametrize(
    ("first", "second", "ending"),
    [
        ("Reject…", "Reject and end the case", "rejected"),
        ("Send back", "Send back and undo", "input-required"),
    ],
)
def test_what_undoes_a_booking_names_it_and_asks_once_more(office, log_in, first, second, ending):
    run, agent, page = office.run, office.agent, log_in("ann", **PHONE)
    case_id = run(agent.open, {"total": "500 EUR"}, process=trips).case_id
    run(agent.send, case_id, GO)
    eventually(lambda: run(agent.get, case_id).step == "taxi")
    run(agent.send, case_id, {"price": "35 EUR"}).accepted()
    page.goto(f"/inbox/{case_id}/taxi")
    page.get_by_label("Comment").fill("Take the train.")
    for answer in "Back to the proposal", second:
        page.select_option("#to", "wish")
        press(page, first)
        expect(page.locator(".notice.red li")).to_have_text(["Flight · 420.00 EUR"])
        assert (state(office, case_id), case_id in cancelled) == ("auth-required", False)
        if answer == second:
            check_page(page)
        press(page, answer)
    eventually(lambda: case_id in cancelled)
    assert state(office, case_id) == ending


def test_photos_and_pdfs_show_in_place_as_plain_pictures(office, log_in):
    photo, pdf, turned = io.BytesIO(), io.BytesIO(), Image.Exif()
    turned[0x0112] = 6  # as a phone that is held upright stores it
    Image.new("RGB", (400, 300), "red").save(photo, "JPEG", exif=turned)
    canvas = Canvas(pdf, (600, 300))
    for _ in range(6):
        canvas.rect(0, 0, 300, 300, fill=True)
        canvas.showPage()
    canvas.save()
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    files = {"a.jpg": photo.getvalue(), "b.pdf": pdf.getvalue(), "c.png": svg, "d.svg": svg + b" "}
    case_id, page = claim(office, files, receipts=list(files)), log_in("ann")
    page.goto(f"/inbox/{case_id}/claim")
    addresses = [each.get_attribute("src") for each in page.locator(".picture img").all()]
    upright, pages, disguised = map(page.request.get, addresses)
    assert Image.open(io.BytesIO(upright.body())).size == (300, 400)
    drawn = Image.open(io.BytesIO(pages.body()))
    assert (drawn.format, drawn.size) == ("JPEG", (1200, 4 * 644))
    assert (drawn.getpixel((100, 100)), drawn.getpixel((900, 100))) == ((0, 0, 0), (255, 255, 255))
    assert disguised.status == 422 and b"alert" not in disguised.body()
    expect(page.get_by_alt_text("Preview of a.jpg")).to_have_js_property("naturalWidth", 300)
