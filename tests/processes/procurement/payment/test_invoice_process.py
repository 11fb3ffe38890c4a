"""Invoices and credit notes that arrive by themselves."""

import random
from datetime import timedelta

import pytest

from stepsign.processes.invoice import invoice
from stepsign.processes.procurement.books.order_book import order_book
from stepsign.processes.procurement.books.payables import payables
from stepsign.processes.vendors import vendors
from tests.processes.procurement.importers.test_invoice_files import pdf
from tests.processes.procurement.importers.test_invoices import ubl
from tests.processes.procurement.payment.test_postings import LATER, entries, parts
from tests.processes.procurement.purchase import GO, codes
from tests.processes.summaries import Seen

FIRST, SECOND = "PO-000001", "PO-000002"
BOLTS = {"item": "Bolt", "quantity": "10 piece", "price": "10 EUR/piece", "tax_rate": "10"}
IBAN = "DE89370400440532013000"


class Desk:
    """Ten bolts cost 110 EUR with tax."""

    def __init__(self, office):
        self.office, self.agent, self.boss = office, office.agent, office.boss
        self.today = office.harness.now.date()
        self.count = 0

    def register(self, **record):
        reply = self.agent.open({"code": "A", "name": "Alpha", **record}, process=vendors)
        if reply.accepted().state == "auth-required":
            self.boss.sign(reply.case_id).accepted()

    def order(self, *lines, currency="EUR", **award):
        lines = lines or [BOLTS]
        purchase = self.office.buy(*lines, route="direct", vendor="Alpha", currency=currency)
        awards = [{"line": n + 1, "vendor": "Alpha"} for n in range(len(lines))]
        return purchase.send(GO, {"awards": awards, **award}).sign().send(GO)

    def enter(self, total, *orders, **more):
        self.count += 1
        paper = {"vendor": "Alpha", "number": f"R-{self.count}", "date": str(self.today)}
        paper |= {"total": total, "order_numbers": list(orders), **more}
        return self.agent.open(paper, process=invoice)

    def match(self, total, *orders, **more):
        return self.agent.send(self.enter(total, *orders, **more).accepted().case_id, GO)

    def sign(self, reply, **options):
        done = self.boss.sign(reply.accepted().case_id, **options).accepted()
        assert done.state == "completed"
        return done.results["match"]

    def pay(self, total, *orders, **more):
        return self.sign(self.match(total, *orders, **more))["payable"]

    def booked(self):
        found = map(parts, entries(self.office.harness, payables))
        return sorted(found, key=lambda each: -each.get("goods", 0))

    def moved(self, kind):
        found = entries(self.office.harness, order_book, f"kind = '{kind}'")
        return [(entry.line, entry.quantity.amount, entry.net.amount) for entry in found]


@pytest.fixture
def open_desk(open_office):
    def opened(limit="100000 EUR", **settings):
        return Desk(open_office(invoice, vendors, procurement={"direct_limit": limit, **settings}))

    return opened


@pytest.fixture
def desk(open_desk):
    return open_desk()


def test_a_monthly_invoice_bills_two_orders_and_a_sheet_goes_back(open_desk):
    desk = open_desk("1000000 TWD", pay_by="run", currency_units={"TWD": 1})
    desk.register(terms="end of month + 60", invoicing="separately")
    sheets = {"item": "Sheet", "price": "5800 TWD/piece", "tax_rate": "5"}
    first = desk.order(sheets | {"quantity": "50 piece"}, currency="TWD").delivered("20 piece")
    assert first.delivered("30 piece").send(GO).reply.state == "completed"
    desk.order(sheets | {"quantity": "10 piece"}, currency="TWD").delivered("10 piece")
    result = desk.sign(desk.match("365400 TWD", FIRST, "po 2"))
    month_end = (desk.today.replace(day=28) + timedelta(4)).replace(day=1) - timedelta(1)
    assert (result["payable"], result["instruction"]) == ("365400.00 TWD", None)
    assert result["due"] == str(month_end + timedelta(60))
    assert codes(desk.enter("1 TWD", number="r 1")) == {("number", "duplicate")}
    assert codes(desk.match("60900 TWD", SECOND)) == {("total", "invoice_mismatch")}
    back = [{"line": 1, "quantity": "1 piece"}]
    assert desk.pay("-6090 TWD", FIRST, lines=back) == "-6090.00 TWD"
    assert desk.booked() == [{"goods": 348000, "tax": 17400}, {"goods": -5800, "tax": -290}]
    assert desk.moved("returned") == [(1, 1, 5800)]
    assert codes(desk.match("-300000 TWD", FIRST)) == {("total", "invoice_mismatch")}


def test_one_before_its_goods_waits_and_step_15_pays_nothing_again(desk):
    purchase = desk.order()
    early = desk.match("110 EUR")
    assert (early.step, codes(early)) == ("match", {("", "awaiting_goods")})
    purchase.delivered("4 piece").send(LATER)
    assert ("", "awaiting_goods") in codes(desk.agent.send(early.case_id, GO))
    purchase.delivered("6 piece")
    result = desk.sign(desk.agent.send(early.case_id, GO))
    assert result["instruction"]["amount"] == "110.00 EUR"
    assert purchase.refused(purchase.invoice("66 EUR", "R-1")) == {("invoice.number", "duplicate")}
    assert {code for _, code in purchase.refused(purchase.invoice("66 EUR"))} == {
        "invoice_mismatch"
    }
    assert purchase.pay() == "0.00 EUR"
    assert desk.booked() == [{"goods": 100, "tax": 10}]


@pytest.mark.parametrize("first", ["invoice", "step 15"])
def test_of_two_proposals_for_the_same_goods_one_pays(desk, first):
    purchase = desk.order().delivered("10 piece").send(GO)
    cases = [desk.match("110 EUR", FIRST).accepted().case_id, purchase.id]
    winner, loser = cases if first == "invoice" else cases[::-1]
    desk.boss.sign(winner).accepted()
    assert codes(desk.boss.sign(loser)) == {("digest", "stale")}
    desk.boss.sign(loser).accepted()
    assert desk.booked() == [{"goods": 100, "tax": 10}]


def test_parts_of_a_delivery_add_up_to_it(desk):
    nuts = BOLTS | {"item": "Nut", "price": "1 EUR/piece"}
    lines = [{"line": n, "quantity": "10 piece"} for n in (1, 2)]
    desk.order(BOLTS, nuts).send(
        {"delivery_note": "DN-1", "lines": lines},
        {"lines": [{"line": n, "accepted": "10 piece"} for n in (1, 2)]},
        LATER,
    )
    assert desk.pay("11 EUR", FIRST, lines=lines[1:]) == "11.00 EUR"
    assert desk.moved("invoiced") == [(2, 10, 10)]
    assert [desk.pay(total, FIRST) for total in ("44 EUR", "63 EUR", "3 EUR")] == [
        "44.00 EUR",
        "63.00 EUR",
        "3.00 EUR",
    ]
    assert sum(net for *_, net in desk.moved("invoiced")) == 110
    assert codes(desk.match("1 EUR", FIRST)) == {("total", "invoice_mismatch")}


@pytest.mark.parametrize("way", ["invoice", "step 15"])
@pytest.mark.parametrize("final", [("77 EUR", "33 EUR"), ("77 EUR", None), ("110 EUR", None)])
def test_a_deposit_is_paid_once_and_deducted(desk, way, final):
    desk.register(terms="net 30")
    purchase, (total, prepaid) = desk.order(deposit=30), final
    deposit = desk.sign(desk.match("33 EUR", FIRST))
    assert (deposit["payable"], deposit["due"]) == ("33.00 EUR", str(desk.today))
    assert codes(desk.match("33 EUR", FIRST)) == {("total", "invoice_mismatch")}
    purchase.delivered("10 piece")
    if way == "invoice":
        result = desk.sign(desk.match(total, FIRST, prepaid=prepaid))
    else:
        result = (
            purchase.send(purchase.invoice(total, prepaid=prepaid)).sign().result("s15_payment")
        )
    assert (result["payable"], result["due"]) == ("77.00 EUR", str(desk.today + timedelta(30)))
    assert desk.booked() == [{"goods": 100, "tax": 10, "deposit": -33}, {"deposit": 33}]


def test_no_deposit_is_paid_that_the_order_does_not_provide_for(desk):
    desk.order()
    assert codes(desk.match("33 EUR", FIRST, kind="prepayment")) == {("total", "invoice_mismatch")}


def test_a_difference_needs_a_reason_and_the_tier_of_the_new_total(open_desk):
    desk = open_desk(award_tiers=[{"above": ["120 EUR"], "signers": ["director"]}])
    director = desk.office.harness.person("director", "director")
    desk.order().delivered("10 piece").send(LATER)
    dearer = [{"line": 1, "quantity": "10 piece", "price": "12 EUR/piece"}]
    case = desk.match("132 EUR", FIRST, lines=dearer).accepted().case_id
    assert codes(desk.boss.sign(case, acknowledge=["R-1"])) == {("comment", "missing")}
    agreed = {"acknowledge": ["R-1"], "comment": "Agreed by phone"}
    assert desk.boss.sign(case, **agreed).accepted().state == "auth-required"
    result = director.sign(case, **agreed).accepted().results["match"]
    assert (result["payable"], result["excess"]) == ("132.00 EUR", "22.00 EUR")
    assert [row["difference"] for row in result["compared"]] == ["20.00 EUR"]
    assert desk.booked() == [{"goods": 100, "expense": 20, "tax": 12}]


def test_rent_is_signed_against_a_cost_centre_and_its_tax_withheld(desk):
    asked = desk.match("1050 EUR", tax="50 EUR", withheld_tax="100 EUR")
    assert codes(asked) == {("order_numbers", "missing")}
    desk.agent.send(asked.case_id, GO | {"cost_centre": "Works"}).accepted()
    manager = desk.office.harness.person("manager", "manager")
    assert manager.sign(asked.case_id).accepted().state == "auth-required"
    assert desk.sign(desk.agent.get(asked.case_id))["instruction"]["amount"] == "950.00 EUR"
    assert desk.booked() == [{"expense": 1000, "tax": 50, "withheld": 100}]


def test_it_asks_when_two_orders_fit(desk):
    for _ in range(2):
        desk.order().delivered("10 piece").send(LATER)
    asked = desk.match("110 EUR")
    assert codes(asked) == {("order_numbers", "missing")}
    named = desk.agent.send(asked.case_id, GO | {"order_numbers": [SECOND]})
    assert desk.sign(named)["order_numbers"] == [SECOND]
    assert desk.sign(desk.match("110 EUR"))["order_numbers"] == [FIRST]


def test_a_credit_on_an_open_order_lowers_its_next_instruction(desk):
    purchase = desk.order().delivered("4 piece")
    purchase.pay()
    assert desk.pay("44 EUR", FIRST) == "0.00 EUR"
    desk.pay("-11 EUR", FIRST, number="CN-1")
    assert purchase.delivered("3 piece").pay() == "22.00 EUR"
    assert purchase.result("s15_payment")["instruction"]["reference"].endswith(" CN-1")
    desk.pay("-5 EUR", FIRST, number="CN-2")
    assert purchase.delivered("3 piece").pay() == "28.00 EUR"
    page = Seen(desk.agent, purchase.id)
    used = [
        page.facts(each).get("Earlier credit, deducted") for each in page.results("s15_payment")
    ]
    assert used == [None, "11.00 EUR | CN-1", "5.00 EUR | CN-2"]
    invoiced = "94.00 EUR | with -16.00 EUR in differences and credits"
    assert page.facts(page.whole)["Invoiced"] == invoiced
    assert sum(each.get("deposit", 0) for each in desk.booked()) == 0


def test_an_invoice_that_is_credited_in_full_can_be_issued_anew(desk):
    desk.order().delivered("10 piece").send(LATER)
    desk.pay("110 EUR", FIRST)
    assert desk.pay("-110 EUR", corrects=["R-1"]) == "-110.00 EUR"
    assert desk.pay("110 EUR", FIRST) == "110.00 EUR"
    assert codes(desk.match("110 EUR", FIRST)) == {("total", "invoice_mismatch")}


def test_a_purchase_whose_goods_are_invoiced_is_closed_short_and_not_given_up(desk):
    purchase = desk.order().delivered("4 piece")
    desk.pay("44 EUR", FIRST)
    [error] = desk.agent.cancel(purchase.id).errors
    assert (error.code, FIRST in error.message) == ("forbidden", True)
    purchase.send(GO)
    assert desk.boss.sign(purchase.id, "reject", comment="Paid already").step == "s15_payment"

    purchase.send(LATER).delivered("0 piece", close=True).send(LATER, GO)
    assert purchase.reply.state == "completed"
    assert not desk.boss.report("received_not_invoiced")["rows"]


def test_another_account_must_be_acknowledged_and_a_blocked_vendor_gets_nothing(desk):
    bank = {"holder": "Alpha", "account": IBAN}
    desk.register(bank=bank)
    desk.order().delivered("10 piece").send(LATER)
    case = desk.match("110 EUR", FIRST, account="GB82WEST12345698765432").accepted().case_id
    assert codes(desk.boss.sign(case)) == {("acknowledge", "missing")}
    desk.register(bank=bank, blocked=True)
    assert codes(desk.boss.sign(case, acknowledge=["R-1"])) == {("", "blocked")}


def test_a_faulty_document_is_refused_and_a_cancelled_one_frees_its_number(desk):
    desk.order()
    assert codes(desk.enter("1 EUR", "PO-9")) == {("order_numbers", "invalid")}
    assert codes(desk.enter("1 EUR", FIRST, vendor="Beta")) == {("vendor", "invoice_mismatch")}
    assert codes(desk.enter(None, FIRST)) == {("total", "missing")}
    assert codes(desk.enter("0 EUR", FIRST)) == {("total", "invalid")}
    first = desk.enter("1 EUR", FIRST, number="X-1").accepted()
    desk.agent.send(first.case_id, {"send_back": "document", "comment": "Mistyped"}).accepted()
    mended = {"number": "X-1", "date": str(desk.today), "total": "2 EUR", "order_number": FIRST}
    desk.agent.send(first.case_id, mended).accepted()
    desk.agent.cancel(first.case_id)
    desk.enter("1 EUR", FIRST, number="X-1").accepted()


def test_an_e_invoice_is_read_and_what_a_pdf_does_not_show_reaches_finance(desk):
    for _ in range(2):
        desk.order(BOLTS | {"price": "2 EUR/piece", "tax_rate": "0"}).delivered("10 piece")
    read = desk.agent.open({"order_numbers": [FIRST]}, files={"a.xml": ubl()}, process=invoice)
    assert desk.sign(desk.agent.send(read.accepted().case_id, GO))["payable"] == "20.00 EUR"
    again = desk.agent.open({}, files={"a.xml": ubl()}, process=invoice)
    assert codes(again) == {("number", "duplicate")}
    typed = {"number": "P-5", "date": str(desk.today), "total": "20 EUR", "order_number": SECOND}
    files = {"b.pdf": pdf("Invoice P-5, 21,00 EUR")}
    case = desk.agent.open(typed, files=files, process=invoice).accepted().case_id
    (warning,) = desk.agent.send(case, GO).accepted().open[0]["warnings"]
    assert "b.pdf does not show the total" in warning["text"]


def test_an_orders_page_shows_what_other_cases_approved_and_paid(open_desk):
    desk = open_desk(pay_by="run")
    purchase = desk.order(deposit=30)
    desk.sign(desk.match("33 EUR", FIRST, paid_by="card"))
    purchase.delivered("10 piece").send(LATER)
    desk.pay("77 EUR", FIRST)
    page = Seen(desk.agent, purchase.id)
    facts = page.facts(page.whole)
    shown = [facts[name] for name in ("Invoiced", "Approved for payment", "Paid")]
    assert shown == ["110.00 EUR", "110.00 EUR", "33.00 EUR"]


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_by_any_mix_of_ways_the_goods_are_paid_once(open_office, db):
    desk = Desk(open_office(invoice, db=db, procurement={"direct_limit": "1000 EUR"}))
    dice = random.Random(7)
    for number in (FIRST, SECOND, "PO-000003"):
        purchase, unbilled = desk.order(deposit=20), 0
        desk.pay("22 EUR", number)
        for count in (3, 3, 4):
            purchase.delivered(f"{count} piece")
            unbilled += count
            if part := dice.randrange(unbilled):
                lines = [{"line": 1, "quantity": f"{part} piece"}]
                desk.pay(f"{11 * part} EUR", number, lines=lines)
                unbilled -= part
            purchase.pay() if dice.random() < 0.5 else purchase.send(LATER)
        desk.pay(f"{11 * unbilled} EUR", number)
        assert codes(desk.match("11 EUR", number)) == {("total", "invoice_mismatch")}
    assert sum(entry.amount.amount for entry in entries(desk.office.harness, payables)) == 330
    assert sum(each.get("goods", 0) for each in desk.booked()) == 300
    assert sum(each.get("deposit", 0) for each in desk.booked()) == 0
    assert sum(count for _, count, _ in desk.moved("invoiced")) == 30
