"""Payment runs over what purchases approve."""

from datetime import UTC, datetime

import pytest

from stepsign.processes.invoice import invoice
from stepsign.processes.payment_run import payment_run
from stepsign.processes.procurement import procurement
from stepsign.processes.vendors import vendors
from stepsign.testing import Harness
from tests.processes.procurement.conftest import Office
from tests.processes.procurement.payment.test_invoice_process import Desk
from tests.processes.procurement.purchase import GO, codes
from tests.processes.procurement.test_month_end import rows
from tests.processes.summaries import Seen

SETTINGS = {
    "bank": {"holder": "Works", "account": "0012345", "bank_code": "004"},
    "direct_limit": "500000 TWD",
    "currency_units": {"TWD": 1},
    "pay_by": "run",
}
START = datetime(2027, 1, 11, 9, tzinfo=UTC)


def signed(office, reply):
    waits = reply.accepted().state == "auth-required"
    return office.boss.sign(reply.case_id).accepted() if waits else reply


def save_vendor(office, name, account):
    bank = {"holder": name, "account": account, "bank_code": "007"}
    return office.agent.open({"code": name, "name": name, "bank": bank}, process=vendors)


def order(office, vendor, count, price):
    line = {"item": "Goods", "quantity": f"{count} piece", "price": f"{price} TWD/piece"}
    bought = office.buy(line | {"tax_rate": "5"}, currency="TWD", route="direct", vendor=vendor)
    return bought.send(GO, GO).sign().send(GO)


def propose_run(office):
    case = office.agent.open({"pay_on": str(office.harness.now.date())}, process=payment_run)
    return office.agent.send(case.case_id, GO)


def paid(office):
    batch = signed(office, propose_run(office)).results["batch"]
    return [(each["payee"], each["amount"], each["account"]) for each in batch["payments"]]


@pytest.mark.parametrize("ways", [("run", "instruction"), ("instruction", "run")])
def test_nothing_is_paid_both_ways_when_the_setting_changes(db, ways):
    def serve(way):
        settings = SETTINGS | {"pay_by": way}
        return Harness(procurement, vendors, payment_run, db=db, start=START, procurement=settings)

    def pay(purchase, count, total):
        purchase.delivered(f"{count} piece").pay(purchase.invoice(total, f"B-{count}"))
        instruction = purchase.result("s15_payment")["instruction"]
        return instruction and instruction["amount"]

    with serve(ways[0]) as harness:
        office = Office(harness)
        signed(office, save_vendor(office, "Tools B", "0002"))
        purchase = order(office, "Tools B", 10, 100)
        instructed = [pay(purchase, 4, "420 TWD")]
    with serve(ways[1]) as harness:
        office.harness = harness
        office.agent = harness.agent("second bot", "buyer", "warehouse")
        office.boss = harness.person("second boss", "finance")
        instructed.append(pay(purchase, 6, "630 TWD"))
        by_run = [amount for _, amount, _ in paid(office)]
    amounts = dict(zip(ways, ["420.00 TWD", "630.00 TWD"], strict=True))
    assert ([*filter(None, instructed)], by_run) == ([amounts["instruction"]], [amounts["run"]])


def test_a_credit_that_no_instruction_deducts_is_recorded_as_refunded(open_office):
    office = open_office(invoice, payment_run, procurement={"direct_limit": "1000 EUR"})
    desk = Desk(office)
    desk.order().delivered("10 piece").pay()
    credit = desk.match("-22 EUR", "PO-000001", number="CN-1")
    assert "record that in a payment run" in str(credit.open[0]["warnings"])
    desk.sign(credit)
    assert rows(office, "payables_by_age", "amount") == [("-22.00 EUR",)]

    def refund(number):
        run = office.agent.open({"pay_on": str(desk.today)}, process=payment_run)
        return office.agent.send(run.case_id, GO | {"refunded": [number]})

    assert codes(refund("CN-2")) == {("refunded.0", "invalid")}
    proposed = refund("Alpha cn-1").accepted()
    assert codes(refund("CN-1")) == {("refunded.0", "invalid")}
    assert rows(office, "payables_by_age", "amount") == [("-22.00 EUR",)]
    assert office.boss.sign(proposed.case_id).accepted().state == "completed"
    assert rows(office, "payables_by_age", "amount") == []
    assert ("assets:bank clearing", "22.00 EUR") in rows(
        office, "journal", "ledger_account", "debit"
    )


def test_a_run_names_the_credit_that_it_nets_unless_that_was_refunded(open_office):
    office = open_office(invoice, vendors, payment_run, start=START, procurement=SETTINGS)
    desk = Desk(office)
    signed(office, save_vendor(office, "Alpha", "0002"))
    order(office, "Alpha", 10, 100).delivered("10 piece").pay()
    for number in ("CN-1", "CN-2"):
        desk.pay("-105 TWD", "PO-000001", number=number)
    run = office.agent.send(propose_run(office).case_id, GO | {"refunded": ["CN-2"]}).accepted()
    page = Seen(office.boss, run.case_id)
    (payment,) = page.rows(page.proposals[0], "Payments")
    assert (payment[2].split(" | ")[1], payment[3]) == (
        "less 105.00 TWD of credit CN-1",
        "945.00 TWD",
    )


def test_a_credit_that_its_order_has_not_used_joins_the_payables_at_the_report(open_office):
    office = open_office(invoice, payment_run, procurement={"direct_limit": "1000 EUR"})
    desk = Desk(office)
    purchase = desk.order().delivered("9 piece")
    purchase.pay()
    desk.pay("-33 EUR", "PO-000001", number="CN-1")
    assert purchase.delivered("1 piece").pay() == "0.00 EUR"
    assert purchase.send(GO).result("s16_report")["refunds"][0]["amount"] == "22.00 EUR"
    assert rows(office, "payables_by_age", "document_number", "amount") == [("CN-1", "-22.00 EUR")]
    assert sum(each.get("deposit", 0) for each in desk.booked()) == 0
    assert desk.pay("-1 EUR", "PO-000001") == "-1.00 EUR"
