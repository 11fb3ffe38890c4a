"""Paying while orders, vendors and deposits change."""

import pytest

from stepsign.processes.budgets import budgets
from stepsign.processes.invoice import invoice
from stepsign.processes.payment_run import payment_run
from stepsign.processes.vendors import vendors
from tests.processes.procurement.payment.test_invoice_process import (
    BOLTS,
    FIRST,
    IBAN,
    SECOND,
    Desk,
)
from tests.processes.procurement.purchase import GO, codes, quote
from tests.processes.procurement.test_month_end import rows

BANK = {"holder": "Alpha", "account": IBAN}


@pytest.fixture
def desk(open_office):
    settings = {"direct_limit": "100000 EUR", "pay_by": "run", "bank": BANK}
    settings |= {"currency_units": {"TWD": 1}, "rates": {"EUR": {"TWD": "0.03"}}}
    desk = Desk(open_office(invoice, vendors, budgets, payment_run, procurement=settings))
    desk.register(bank=BANK)
    return desk


def run(desk):
    opened = desk.agent.open({"pay_on": str(desk.today)}, process=payment_run)
    return desk.agent.send(opened.case_id, GO).accepted()


def payments(desk):
    found = run(desk).open[0]["proposal"]["payments"]
    return [(each["payee"], each["amount"], each["account"]) for each in found]


def warned(reply):
    return " ".join(warning["text"] for warning in reply.accepted().open[0]["warnings"])


def pay_rent(desk, total, **more):
    proposed = desk.match(total, cost_centre="Works", **more)
    if desk.boss.sign(proposed.case_id).accepted().open:
        desk.office.harness.person(f"second {desk.count}", "manager", "finance").sign(
            proposed.case_id
        )
    return desk.agent.get(proposed.case_id).results["match"]["payable"]


def back_to(step):
    return {"send_back": step, "comment": "Changed"}


def amend(purchase, award=GO, **changed):
    asked = purchase.requisition | changed
    return purchase.send(back_to("s01_requisition"), asked, GO, award).sign().send(GO)


def test_an_invoiced_delivery_is_not_taken_back(desk):
    purchase = desk.order().delivered("6 piece")
    desk.pay("66 EUR", FIRST)
    for step in ("s14_inspection", "s13_receipt", "s01_requisition"):
        assert purchase.refused(back_to(step)) == {("send_back", "invalid")}
    purchase.send(GO)
    by_signer = desk.boss.sign(purchase.id, "send_back", to="s14_inspection", comment="Recount")
    assert "DN-1 is invoiced" in by_signer.errors[0].message
    purchase.sign().send(purchase.receipt("1 piece"), back_to("s13_receipt"))

    amend(purchase, lines=[BOLTS | {"price": "5 EUR/piece"}])
    assert purchase.delivered("4 piece").pay() == "22.00 EUR"
    assert rows(desk.office, "received_not_invoiced", "net") == []
    assert rows(desk.office, "spend_by_vendor", "net") == [("80.00 EUR",)]


def test_an_order_keeps_its_vendor_when_the_record_is_renamed(desk):
    purchase = desk.office.buy().quoted(quote("10 EUR/piece"))
    desk.register(name="Omega", bank=BANK)
    desk.register(code="B", name="Alpha", bank={"holder": "Other", "account": "0012345"})
    purchase.awarded().delivered("2 piece").pay(purchase.invoice("20 EUR", vendor="Omega"))
    purchase.delivered("3 piece").send(GO | {"invoice_later": True})
    assert desk.pay("30 EUR", FIRST) == "30.00 EUR"
    assert payments(desk) == [("Omega", "50.00 EUR", IBAN)]

    again = desk.office.buy(route="reorder", reorder_of=FIRST).send(GO, GO).sign().send(GO)
    assert again.send({"needed": False}, GO).orders[0]["code"] == "A"
    desk.register(name="Omega", bank=BANK, blocked=True)
    assert again.delivered("1 piece").refused(GO) == {("", "blocked")}
    assert codes(desk.match("10 EUR", SECOND)) == {("", "blocked")}
    refused = desk.office.buy(route="reorder", reorder_of=FIRST).reply
    assert codes(refused) == {("reorder_of", "blocked")}


def test_a_number_is_taken_under_the_vendors_code_and_any_later_name(desk):
    pay_rent(desk, "500 EUR", number="RENT-1")
    desk.register(name="Omega", bank=BANK)
    for vendor in ("Omega", "a"):
        assert codes(desk.enter("500 EUR", vendor=vendor, number="RENT-1")) == {
            ("number", "duplicate")
        }


def test_the_signer_is_told_of_a_twin_under_another_number_or_name(desk):
    pay_rent(desk, "500 EUR", number="RENT-1")

    def is_twin(total, **paper):
        proposed = desk.match(total, cost_centre="Works", **paper)
        desk.agent.cancel(proposed.case_id)
        return "same date and total as RENT-1" in warned(proposed)

    assert is_twin("500 EUR", number="No. RENT-1")
    assert is_twin("500 EUR", number="RENT-1", vendor="Alpha Trading")
    assert not is_twin("501 EUR")
    assert not is_twin("500 EUR", vendor="Beta")


@pytest.mark.parametrize("way", ["cancelled", "dropped", "cancelled while amended"])
def test_the_deposit_of_an_order_that_is_gone_is_flagged_and_can_be_credited(desk, way):
    purchase = desk.order(deposit=30)
    desk.pay("33 EUR", FIRST)
    if way == "cancelled while amended":
        purchase.send(back_to("s01_requisition"))
    if way == "dropped":
        amend(purchase, vendor="Beta")
    else:
        desk.agent.cancel(purchase.id).accepted()
    proposed = run(desk)
    assert f"R-1 is a deposit on {FIRST}, which is cancelled" in warned(proposed)
    desk.boss.sign(proposed.case_id).accepted()
    assert codes(desk.match("-34 EUR", FIRST)) == {("total", "invoice_mismatch")}
    assert [desk.pay(total, FIRST) for total in ("-30 EUR", "-3 EUR")] == [
        "-30.00 EUR",
        "-3.00 EUR",
    ]
    assert codes(desk.match("-1 EUR", FIRST)) == {("total", "invoice_mismatch")}
    journal = rows(desk.office, "journal", "ledger_account", "debit", "credit")
    held = {row[1:] for row in journal if row[0] == "assets:deposits paid"}
    assert held == {("33.00 EUR", None), (None, "30.00 EUR"), (None, "3.00 EUR")}


def test_the_rest_of_a_raised_deposit_can_be_billed(desk):
    purchase = desk.order(deposit=30)
    desk.pay("33 EUR", FIRST)
    amend(purchase, GO | {"deposit": 30}, lines=[BOLTS | {"quantity": "15 piece"}])
    assert codes(desk.match("49.50 EUR", FIRST)) == {("total", "invoice_mismatch")}
    assert desk.pay("16.50 EUR", FIRST) == "16.50 EUR"
    assert codes(desk.match("1 EUR", FIRST, kind="prepayment")) == {("total", "invoice_mismatch")}
    assert "cancelled" not in warned(run(desk))
    purchase.delivered("15 piece")
    assert desk.pay("115.50 EUR", FIRST) == "115.50 EUR"


def test_a_credit_note_for_an_unused_deposit_must_be_acknowledged(desk):
    purchase = desk.order(deposit=50)
    desk.pay("55 EUR", FIRST)
    paper = {"number": "CN-1", "date": str(desk.today), "total": "33 EUR"}
    purchase.delivered("2 piece", close=True).send(GO | {"credit_notes": [paper]})
    assert "33.00 EUR of the deposit" in purchase.warnings
    assert purchase.send(back_to("s15_payment")).pay() == "-33.00 EUR"
    credit = desk.match("-22 EUR", FIRST)
    assert "33.00 EUR of the deposit" in warned(credit)
    assert desk.boss.sign(credit.case_id).errors


def test_a_credit_note_takes_withheld_tax_back(desk):
    assert pay_rent(desk, "30000 TWD", withheld_tax="3000 TWD") == "27000.00 TWD"
    assert pay_rent(desk, "-10000 TWD", withheld_tax="1000 TWD") == "-9000.00 TWD"
    assert sorted(each["withheld"] for each in desk.booked()) == [-1000, 3000]
    assert payments(desk) == [("Alpha", "18000.00 TWD", IBAN)]


def test_parts_and_rebates_are_booked_in_whole_dollars(desk):
    sheets = BOLTS | {"price": "100 TWD/piece", "tax_rate": "5"}
    desk.order(sheets, currency="TWD").delivered("10 piece")
    for total in ("NT$500", "550元", "-$50"):
        desk.pay(total, FIRST)
    parts = [{"goods": 524, "tax": 26}, {"goods": 476, "tax": 24}, {"expense": -48, "tax": -2}]
    assert desk.booked() == parts


def test_with_no_order_a_bare_number_takes_the_budgets_currency(desk):
    budget = {
        "cost_centre": "Works",
        "year": desk.today.year,
        "amount": "9000 TWD",
        "owner": "boss",
    }
    desk.boss.sign(desk.agent.open(budget, process=budgets).case_id).accepted()
    paper = {"vendor": "Alpha", "number": "R-1", "date": str(desk.today), "total": "1,050"}
    assert "total" in dict(codes(desk.boss.open(paper | {"cost_centre": "Yard"}, process=invoice)))
    entered = desk.boss.open(paper | {"cost_centre": "works"}, process=invoice).accepted()
    assert entered.results["document"]["total"] == "1050.00 TWD"


def test_the_buyer_is_told_of_an_invoice_that_waits_for_these_goods(desk):
    purchase = desk.order()
    desk.order()
    early = desk.match("220 EUR", "PO-000001 PO-000002")
    assert codes(early) == {("", "awaiting_goods")}
    said = "to be matched or signed: R-1"
    assert said in purchase.delivered("10 piece").send(GO | {"invoice_later": True}).reply.text
    assert said in purchase.send(GO).reply.text
