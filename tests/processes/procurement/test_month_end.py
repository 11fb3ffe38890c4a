"""Month end, from whole cases. hledger, which refuses an entry that does not balance, reads it."""

import csv
import os
import shutil
import subprocess
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from pydantic import ValidationError

from stepsign.core.errors import NotFound
from stepsign.processes.invoice import invoice
from stepsign.processes.payment_run import payment_run
from stepsign.processes.procurement.month_end.reports import REPORTS
from stepsign.processes.procurement.settings import Settings
from stepsign.processes.vendors import vendors
from tests.processes.procurement.purchase import GO, line, quote
from tests.processes.procurement.test_documents import get

START = datetime(2027, 1, 4, 9, tzinfo=UTC)
PAYABLE, NOT_INVOICED = "liabilities:payables", "liabilities:received not invoiced"
needs_hledger = pytest.mark.skipif(
    not (shutil.which("hledger") or os.environ.get("CI")), reason="needs hledger"
)


def on(office, month, day):
    office.harness.advance(date(2027, month, day) - office.harness.now.date())


def ordered(office, quantity="10 piece", price="10 EUR/piece", vendor="Alpha", more=(), **asked):
    goods = line(quantity, price=price, tax_rate=5, **dict(more))
    return office.buy(goods, route="direct", vendor=vendor, **asked).send(GO, GO).sign().send(GO)


def rows(office, report, *fields, **days):
    found = office.boss.report(report, **days)["rows"]
    return [tuple(row[field] for field in fields) for row in found]


def totals(office, report, field, as_of=""):
    return [sums[field] for sums in office.boss.report(report, as_of)["totals"]]


def everything(office, as_of):
    return {report.name: office.boss.report(report.name, as_of)["rows"] for report in REPORTS}


def hledger(journal, *words):
    command, env = ["hledger", "-f-", *words, "-Ocsv"], os.environ | {"LC_ALL": "C.UTF-8"}
    printed = subprocess.check_output(command, input=journal, env=env).decode()
    return list(csv.reader(printed.splitlines()))[1:]


def journal(office, as_of=""):
    path = f"/api/reports/procurement/journal?format=hledger&as_of={as_of}"
    return get(office.harness, path).content


def balances(office, *words, as_of=""):
    """They agree with the reports."""
    found = dict(hledger(journal(office, as_of), "balance", "--no-total", *words))
    for account, report, field in (
        (PAYABLE, "payables_by_age", "amount"),
        (NOT_INVOICED, "received_not_invoiced", "net"),
    ):
        owed = [t for t in totals(office, report, field, as_of) if Decimal(t.split()[0])]
        credits = ", ".join(f"-{total}".removeprefix("--") for total in owed)
        assert words or found.get(account, "") == credits
    return found


@pytest.fixture
def office(open_office):
    accounts = {"cost_centres": {"works": 5110}}
    settings = {"direct_limit": "9000 EUR", "pay_by": "run", "accounts": accounts}
    return open_office(start=START, procurement=settings)


@needs_hledger
def test_a_line_from_ordered_to_approved(office):
    purchase = ordered(office, cost_centre="Works")
    on(office, 1, 8)
    purchase.delivered("6 piece", accepted="4 piece", rejected="2 piece")
    on(office, 2, 2)
    purchase.pay(purchase.invoice("42 EUR"))
    assert rows(office, "open_orders", "outstanding", "net") == [("6 piece", "60.00 EUR")]
    assert totals(office, "open_orders", "net", "2027-01-07") == ["100.00 EUR"]
    assert totals(office, "received_not_invoiced", "net", "2027-01-31") == ["40.00 EUR"]
    assert rows(office, "spend_by_month", "month", "total") == [("2027-02", "42.00 EUR")]
    assert rows(office, "spend_by_vendor", "total", since="2027-02-03", as_of="2027-03-01") == []
    stages = ("ordered", "received", "accepted", "invoiced", "approved_net", "paid_net")
    assert rows(office, "order_book", *stages, "ordered_on", "accepted_on", "approved_on") == [
        (
            *("10 piece", "6 piece", "4 piece", "4 piece", "40.00 EUR", "0.00 EUR"),
            *("2027-01-04", "2027-01-08", "2027-02-02"),
        )
    ]
    assert balances(office, as_of="2027-01-31") == {"5110": "40.00 EUR", NOT_INVOICED: "-40.00 EUR"}
    assert balances(office)["assets:input tax"] == "2.00 EUR"


def test_a_payable_ages_from_the_day_after_it_is_due(office):
    ordered(office).delivered("10 piece").pay()
    ages = {0: "not_due", 1: "overdue_30", 30: "overdue_30", 31: "overdue_60", 91: "overdue_longer"}
    for days, age in ages.items():
        found = office.boss.report("payables_by_age", START.date() + timedelta(days))["totals"]
        assert found == [{age: "105.00 EUR", "amount": "105.00 EUR"}]


@needs_hledger
def test_what_is_taken_back_is_reversed_on_its_day(office):
    cancelled, corrected = ordered(office), ordered(office).delivered("10 piece")
    on(office, 2, 1)
    january = everything(office, "2027-01-31")
    office.agent.cancel(cancelled.id).accepted()
    outcome = {"line": 1, "accepted": "7 piece", "rejected": "3 piece"}
    corrected.send({"send_back": "s14_inspection", "comment": "Rust"}, {"lines": [outcome]})
    assert everything(office, "2027-01-31") == january
    assert totals(office, "open_orders", "net") == ["30.00 EUR"]
    february = rows(office, "journal", "entry_id", "credit", since="2027-02-01")
    assert (january["journal"][0]["entry_id"] + "-R", "100.00 EUR") in february
    assert balances(office)["expenses:purchases"] == "70.00 EUR"


def test_units_add_up_and_a_line_that_is_closed_is_not_open(office):
    purchase = ordered(office, "2 box", "12 EUR/box", more={"each": "12 piece"})
    purchase.delivered("5 piece").pay()
    purchase.delivered("1 box").pay()
    assert rows(office, "open_orders", "outstanding", "net") == [("7 piece", "7.00 EUR")]
    purchase.delivered("1 piece", close=True)
    assert rows(office, "open_orders") == []
    assert rows(office, "order_book", "accepted", "closed_short") == [("1.5 box", "0.5 box")]


@needs_hledger
def test_a_foreign_entry_states_its_rate_and_an_instruction_is_paid(open_office):
    office = open_office(start=START, procurement={"rates": {"EUR": {"KWD": "3"}}})
    office.buy().quoted(quote("0.105 KWD/piece")).awarded().delivered("10 piece").pay()
    assert set(rows(office, "journal", "rate", "rate_currency")) == {("3", "EUR")}
    assert rows(office, "order_book", "paid_net", "paid_on") == [("1.050 KWD", "2027-01-04")]
    assert balances(office)["assets:bank clearing"] == "-1.050 KWD"
    assert balances(office, "--cost")["expenses:purchases"] == "3.15 EUR"


def test_a_requisition_in_a_foreign_currency_has_the_rate_of_the_settings(open_office):
    own = {"rates": {"TWD": {"EUR": "35"}}, "direct_limit": "9000 TWD"}
    office = open_office(start=START, procurement=own)
    ordered(office).delivered("10 piece").pay()
    assert set(rows(office, "journal", "rate", "rate_currency")) == {("35", "TWD")}


@needs_hledger
def test_peoples_words_stay_words_in_the_journal(office):
    ordered(office, vendor="* 鋼鐵 (A); B | C", cost_centre="X, date:1").delivered("10 piece")
    printed = hledger(journal(office), "print")
    assert {(row[1], row[3], row[5]) for row in printed} == {
        ("2027-01-04", "", "* 鋼鐵 (A) B C | goods accepted")
    }
    with pytest.raises(ValidationError, match="Start an account with a letter"):
        Settings(accounts={"bank": "(virtual)"})


def signed(office, process, answer, *gates):
    reply = office.agent.open(answer, process=process).accepted()
    for gate in gates:
        reply = office.agent.send(reply.case_id, gate).accepted()
    return office.boss.sign(reply.case_id).accepted().case_id


@needs_hledger
@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_goods_that_go_back_and_a_payment_that_comes_back(open_office, db):
    bank = {"holder": "Works", "account": "0012345678901", "bank_code": "004"}
    settings = {"direct_limit": "900 EUR", "pay_by": "run", "bank": bank}
    office = open_office(vendors, invoice, payment_run, db=db, start=START, procurement=settings)
    signed(office, vendors, {"code": "A", "name": "Alpha", "bank": bank})
    ordered(office).delivered("10 piece").pay()
    note = {"number": "C-1", "date": "2027-01-04", "total": "-10.50 EUR", "order_number": "PO-1"}
    signed(office, invoice, note | {"lines": [{"line": 1, "quantity": "1 piece"}]}, GO)
    run = signed(office, payment_run, {"pay_on": "2027-01-04"}, GO)
    assert rows(office, "order_book", "sent_back", "paid_net") == [("1 piece", "90.00 EUR")]
    assert rows(office, "spend_by_vendor", "vendor", "net") == [("Alpha", "90.00 EUR")]
    on(office, 2, 10)
    january = everything(office, "2027-01-31")
    office.agent.send(run, GO | {"returned": [{"payment": "Alpha", "reason": "Closed"}]})
    office.boss.sign(run).accepted()
    assert totals(office, "payables_by_age", "overdue_60") == ["94.50 EUR"]
    assert rows(office, "order_book", "paid_on") == [(None,)]
    assert balances(office)[PAYABLE] == "-94.50 EUR"
    assert everything(office, "2027-01-31") == january


@needs_hledger
def test_an_invoice_with_no_order_is_spend_and_its_withheld_tax_is_owed(open_office):
    office = open_office(invoice, start=START)
    paper = {"vendor": "Landlord", "number": "L-1", "date": "2027-01-04", "total": "1050 EUR"}
    rent = office.agent.open(paper | {"tax": "50 EUR", "withheld_tax": "100 EUR"}, process=invoice)
    office.agent.send(rent.case_id, GO | {"cost_centre": "Office"}).accepted()
    office.harness.person("manager", "manager").sign(rent.case_id).accepted()
    office.boss.sign(rent.case_id).accepted()
    assert rows(office, "spend_by_cost_centre", "cost_centre", "net") == [("Office", "1000.00 EUR")]
    found = balances(office)
    assert found["liabilities:withheld tax"] == "-100.00 EUR"
    assert found["assets:bank clearing"] == "-950.00 EUR"
    assert "Landlord" in get(office.harness, "/ui/reports/procurement").text


def test_a_warehouse_sees_only_what_is_to_come(office):
    warehouse = office.harness.person("stores", "warehouse")
    listed = get(office.harness, "/api/reports", "stores").json()["reports"]
    assert [report["report"] for report in listed] == ["open_orders"]
    with pytest.raises(NotFound):
        warehouse.report("payables_by_age")
    assert office.harness.person("ann", "auditor").report("journal")["rows"] == []
