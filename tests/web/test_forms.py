"""Forms that start from what the server knows, in a real Chromium."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel, Field

from stepsign import Input, Option, Process, Signer
from stepsign.app import App
from stepsign.processes.procurement import procurement
from stepsign.processes.travel import travel
from stepsign.settings.model import load_settings
from stepsign.testing import Client, Harness
from stepsign.web.forms.tree import with_unit
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, VENDORS, Purchase, line, quote
from tests.web.browser import PHONE, check_page, serving

EMPTY = '<input type="file" name="file" hidden>'
BOLTS, CABLE = line("500 piece", item="Bolt M8"), line("200 m", item="Copper cable")


class Visit(BaseModel):
    guest: str
    room: str | None = None
    agenda: str | None = None
    drinks: list[str] = ["Tea", "Water"]
    badges: list[str] = Field(default_factory=lambda: ["Lobby"])


class Remark(BaseModel):
    remark: str


visits = Process("visits")
visit = visits.ask(
    "visit",
    Visit,
    prefill=lambda case: {
        "room": Input("r2", options=[Option("r1", "Board room"), Option("r2", "<b>Lab</b>")]),
        "agenda": Input(long=True),
    },
)
with visits.for_each(lambda case: case[visit].drinks) as drink:
    visits.ask("order", Remark)
visits.ask("review", Remark, signers=[Signer("manager")])


class InThread:
    """Playwright has this thread's event loop, so a harness is called from another."""

    def __init__(self, inner, thread):
        self.inner, self.thread = inner, thread

    def __getattr__(self, name):
        def call(*args, **more):
            given = self.thread.submit(found, *args, **more).result()
            return InThread(given, self.thread) if isinstance(given, Client) else given

        return call if callable(found := getattr(self.inner, name)) else found


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    processes = [procurement, visits, travel]
    settings = {"db": tmp_path_factory.mktemp("forms") / "test.db", "allow_hosts": [LOOPBACK]}
    with ThreadPoolExecutor(1) as thread:
        harness = InThread(Harness(*processes, **settings), thread)
        agent = harness.agent("bot", "buyer", "warehouse")
        boss = harness.person("boss", "manager", "finance")
        for name in ("buyer", "warehouse"):
            harness.person(name, name)
        with serving(App(processes, load_settings(processes, settings, ambient=False))) as served:
            served.office = SimpleNamespace(harness=harness, agent=agent, boss=boss)
            yield served
        harness.__exit__()


def quoted(server):
    return Purchase(server.office, BOLTS, CABLE).quoted(
        quote("3.80 EUR/piece"),
        quote("4.70 EUR/piece", "Beta"),
        quote("66 EUR/m", line=2),
        quote("69 EUR/m", "Beta", 2),
        quote("75 EUR/m", "Gamma", 2),
    )


def send(page):
    with page.expect_navigation():
        page.locator("form:has([name=step]) button.primary").click()


def stored(purchase):
    return purchase.office.agent.get(purchase.id)


def awards(purchase):
    rows = stored(purchase).open[0]["proposal"]["awards"]
    return [(row["line"], row["vendor"], row["quantity"]) for row in rows]


def go_back(client, case_id, step):
    client.send(case_id, {"send_back": step, "comment": "A change"}).accepted()


def test_a_full_delivery_takes_only_the_number_of_its_note(server, log_in):
    purchase, page = quoted(server).awarded(), log_in("warehouse", **PHONE)
    page.goto(f"/inbox/{purchase.id}/s13_receipt")
    expect(page.locator(".offered")).to_contain_text("200 m of 200 m still due")
    check_page(page)
    page.get_by_label("Delivery note", exact=True).fill("DN-20417")
    send(page)
    page.goto(f"/inbox/{purchase.id}/s14_inspection")
    check_page(page)
    send(page)
    done = stored(purchase).results["s14_inspection"]
    assert (done["vendor"], done["delivery_note"]) == ("Alpha", "DN-20417")
    assert [row["accepted"] for row in done["lines"]] == ["500 piece", "200 m"]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_part_delivery_of_one_vendor_takes_bare_numbers(server, log_in, scripts):
    shares = [{"line": 2, "vendor": name, "quantity": "100 m"} for name in ("Alpha", "Beta")]
    purchase = quoted(server).awarded({"line": 1, "vendor": "Alpha"}, *shares, reason="Risk")
    page = log_in("warehouse", java_script_enabled=scripts, **PHONE)
    page.goto(f"/inbox/{purchase.id}/s13_receipt")
    page.get_by_role("radio", name="Beta").check()
    expect(page.locator(".offered > li:visible")).to_have_count(1 if scripts else 3)
    page.fill("[name=delivery_note]", "B-1")
    cable = page.locator('[name="lines.2.quantity"]')
    cable.fill("400")
    send(page)
    expect(cable).to_have_value("400")
    expect(page.locator("[aria-invalid]")).to_have_attribute("name", "lines.2.quantity")
    expect(page.get_by_role("alert")).to_contain_text("Copper cable › Quantity")
    cable.fill("４０")
    send(page)
    booked = stored(purchase).results["s13_receipt"]
    assert (booked["vendor"], [row["quantity"] for row in booked["lines"]]) == ("Beta", ["40 m"])


def test_the_award_starts_from_the_cheapest_and_asks_why_not(server, log_in):
    purchase, page = quoted(server), log_in("buyer")
    page.goto(f"/inbox/{purchase.id}/s09_award")
    reason = page.locator("[name=reason]")
    expect(page.get_by_role("radio", name="Copper cable: Alpha")).to_be_checked()
    expect(reason).to_be_hidden()
    page.get_by_role("radio", name="Copper cable: Beta").check()
    expect(page.locator(".why")).to_have_text(
        "Why not the cheapest for Copper cable? It costs 600.00 EUR more."
    )
    check_page(page)
    page.get_by_label("Split: Bolt M8").check()
    page.get_by_label("Quantity, Bolt M8, Alpha").fill("300")
    page.get_by_label("Quantity, Bolt M8, Beta").fill("200")
    send(page)
    expect(reason).to_have_attribute("aria-invalid", "true")
    reason.fill("Alpha cannot deliver before March.")
    send(page)
    expected = [(1, "Alpha", "300 piece"), (1, "Beta", "200 piece"), (2, "Beta", "200 m")]
    assert awards(purchase) == expected

    go_back(server.office.agent, purchase.id, "s08_negotiation")  # which voids the proposal
    page.goto(f"/inbox/{purchase.id}/s08_negotiation")
    page.get_by_label("Unit price, Copper cable, Beta").fill("65")
    send(page)
    page.goto(f"/inbox/{purchase.id}/s09_award")
    expect(page.locator(".option:has(:checked)").last).to_contain_text("65.00 EUR/m · cheapest")
    send(page)
    assert awards(purchase) == expected


def test_quotes_are_typed_in_a_grid_and_outlive_a_new_vendor(server, log_in):
    purchase, page = Purchase(server.office, BOLTS, CABLE).shortlisted(), log_in("buyer")
    words = "Bolt M8 3.80 EUR/piece, copper cable 66 EUR/m"
    page.goto(f"/inbox/{purchase.id}/s04_quotes")
    page.get_by_label("Unit price, Bolt M8, Beta").fill("3.80")
    page.get_by_label("Unit price, Copper cable, Beta").fill("66 EUR")
    beta = page.locator('[data-column="Beta"]')
    beta.locator("[type=file]").set_input_files(
        {"name": "beta.txt", "mimeType": "text/plain", "buffer": f"Beta: {words}".encode()}
    )
    send(page)
    expect(page.get_by_role("alert").locator("li")).to_have_count(1)
    check_page(page)
    beta.get_by_label("Excerpt").fill(words)
    send(page)

    def quotes():
        rows = stored(purchase).results["s04_quotes"]["quotes"]
        return [(row["vendor"], row["price"], row["attachment"]["name"]) for row in rows]

    expected = [("Beta", "3.80 EUR/piece", "beta.txt"), ("Beta", "66.00 EUR/m", "beta.txt")]
    assert quotes() == expected
    go_back(server.office.agent, purchase.id, "s03_vendors")
    more = [{"name": name, "source": "Trade fair"} for name in ("Delta", *VENDORS)]
    purchase.send({"vendors": more})
    page.goto(f"/inbox/{purchase.id}/s04_quotes")
    expect(page.get_by_label("Unit price, Bolt M8, Beta")).to_have_value("3.80")
    expect(page.get_by_label("Unit price, Bolt M8, Delta")).to_have_value("")
    send(page)
    assert quotes() == expected


def test_an_invoice_takes_its_units_and_may_be_left_out(server, log_in):
    purchase, page = quoted(server).awarded().delivered("100 piece"), log_in("buyer")
    page.goto(f"/inbox/{purchase.id}/s15_payment")
    check_page(page)
    send(page)
    assert stored(purchase).open[0]["proposal"]["invoice"] is None
    go_back(server.office.agent, purchase.id, "s15_payment")
    page.goto(f"/inbox/{purchase.id}/s15_payment")
    typed = {"number": "I-1", "date": str(purchase.today), "total": "380", "lines.0.price": "3.8"}
    for name, value in typed.items():
        page.fill(f'[name="invoice.{name}"]', value)
    send(page)
    invoice = stored(purchase).open[0]["proposal"]["invoice"]
    assert invoice["total"] == "380.00 EUR"
    assert [(row["line"], row["price"]) for row in invoice["lines"]] == [(1, "3.80 EUR/piece")]


def test_500_lines_are_quoted_awarded_and_received(server, log_in):
    lines = [line("10 piece", item=f"Part {n}") for n in range(500)]
    purchase, page = (
        Purchase(server.office, *lines).shortlisted(),
        log_in("clerk", "buyer", "warehouse"),
    )
    page.set_default_timeout(120_000)
    offer = quote("2 EUR/piece")
    page.goto(f"/inbox/{purchase.id}/s04_quotes")
    page.eval_on_selector_all(
        '[data-cell="Alpha"] [type=text]', "boxes => boxes.forEach(box => box.value = '2')"
    )
    page.eval_on_selector(  # as if each quote had a file of its own to show
        "[name=step]", "(at, input) => at.insertAdjacentHTML('afterend', input.repeat(1100))", EMPTY
    )
    page.click('[data-column="Alpha"] > summary')
    for name in ("source", "excerpt"):
        page.fill(f'[name="quotes._shared.0.{name}"]', offer[name])
    send(page)
    purchase.send(GO, GO, {"attendees": ["Works"], "conclusion": "As asked"}, {"offers": []})
    page.goto(f"/inbox/{purchase.id}/s09_award")
    send(page)
    purchase.reply = stored(purchase)
    purchase.sign().send(GO, {"needed": False}, GO)
    page.goto(f"/inbox/{purchase.id}/s13_receipt")
    page.fill("[name=delivery_note]", "DN-1")
    send(page)
    assert len(stored(purchase).results["s13_receipt"]["lines"]) == 500


def test_an_offer_is_a_card_to_click(server, log_in):
    guest = server.office.harness.person("guest", "guest")
    day = server.office.harness.now.date() + timedelta(30)
    trip = {"traveller": "Guest", "origin": "TPE", "destination": "NRT", "nights": 0}
    case_id = guest.open(trip | {"date": str(day)}, process=travel).case_id
    page = log_in("guest", **PHONE)
    cards = page.get_by_role("radio", name="Sandbox Air")
    for _ in range(100):  # the server's own worker may have taken the search
        page.goto(f"/inbox/{case_id}/flight")
        if cards.count():
            break
    expect(cards.first).to_be_checked()
    check_page(page)
    page.get_by_text("Sandbox Air 2").first.click()
    send(page)
    sent = server.office.harness.sql(
        "select payload from ledger where case_id = :id order by seq desc", id=case_id
    )
    assert "TPE-NRT-2" in next(row["payload"] for row in sent if '"answer"' in row["payload"])


def test_labels_long_text_and_the_default_of_a_list(server, log_in):
    page = log_in("buyer")
    page.goto("/inbox/new/visits")
    expect(page.locator("[name=room] :checked")).to_have_text("<b>Lab</b>")
    page.locator("textarea[name=agenda]").fill("One\nTwo")
    expect(page.locator('[name="drinks.1"]')).to_have_value("Water")
    expect(page.locator('[name="badges.0"]')).to_have_value("Lobby")
    for _ in range(2):
        page.locator("#at-drinks [data-remove]").first.click()
    send(page)  # with no guest
    expect(page.locator("#at-drinks .rows > li")).to_have_count(0)
    page.fill("[name=guest]", "Emptied")
    send(page)
    harness = server.office.harness
    case_id = harness.sql("select id from cases where headline = 'Emptied'")[0]["id"]
    kept = harness.person("auditor", "auditor").get(case_id).results["visit"]
    assert kept == {
        "guest": "Emptied",
        "room": "r2",
        "agenda": "One\nTwo",
        "drinks": [],
        "badges": ["Lobby"],
    }


def test_an_item_starts_from_its_own_earlier_answer(server, log_in):
    host = server.office.harness.person("host", "host")
    case_id = host.open({"guest": "Guest"}, process=visits).case_id
    for round, remark in ((1, "Green"), (2, "Still")):
        host.send(case_id, {"step": "order", "round": round, "remark": remark}).accepted()
    go_back(host, case_id, "visit")
    host.send(case_id, {"guest": "Guest", "drinks": ["Water", "Juice"]}).accepted()
    page = log_in("host")
    for round, remark in ((3, "Still"), (4, "")):
        page.goto(f"/inbox/{case_id}/order.{round}")
        expect(page.locator("[name=remark]")).to_have_value(remark)


@pytest.mark.parametrize(
    ("typed", "unit", "meant"),
    [
        (" 1,5 ", "kg", "1,5 kg"),
        ("3萬", "piece", "3萬 piece"),
        ("2 t", "kg", "2 t"),
        ("NT$5,900", "TWD/sheet", "NT$5,900/sheet"),
        ("42/kg", "TWD/sheet", "42 TWD/kg"),
        ("5 USD/kg", "TWD/sheet", "5 USD/kg"),
        ("free", "TWD/sheet", "free"),
    ],
)
def test_only_what_is_missing_is_added_to_a_number(typed, unit, meant):
    assert with_unit(typed, unit) == meant
