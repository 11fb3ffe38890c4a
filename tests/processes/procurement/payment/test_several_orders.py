"""An invoice among a vendor's many orders: which it bills, and how much of each."""

import pytest

from stepsign.processes.invoice import invoice
from stepsign.processes.procurement.invoice import orders
from tests.processes.procurement.importers.test_invoices import ubl
from tests.processes.procurement.payment.test_invoice_process import (
    BOLTS,
    FIRST,
    SECOND,
    Desk,
)
from tests.processes.procurement.payment.test_postings import LATER
from tests.processes.procurement.purchase import GO, codes, quote
from tests.processes.summaries import Seen

SETTINGS = {"direct_limit": "100000 EUR", "pay_by": "run"}


@pytest.fixture
def desk(open_office):
    """Two orders, each delivered and worth 110 EUR."""
    desk = Desk(open_office(invoice, procurement=SETTINGS))
    for item in ("Bolt", "Nut"):
        desk.order(BOLTS | {"item": item}).delivered("10 piece").send(LATER)
    return desk


def billed(order, count, price=10):
    figures = {"quantity": f"{count} piece", "price": f"{price} EUR/piece"}
    return {"order_number": order, "line": 1} | figures


def shares(result):
    return [(share["order_number"], share["payable"]) for share in result["settled"]]


def test_its_lines_say_how_much_of_each_order_it_bills_and_what_goes_back(desk):
    result = desk.sign(desk.match("110 EUR", lines=[billed("po 1", 3), billed(SECOND, 7)]))
    assert shares(result) == [(FIRST, "33.00 EUR"), (SECOND, "77.00 EUR")]
    result = desk.sign(desk.match("110 EUR", lines=[billed(FIRST, 7), billed(SECOND, 3)]))
    assert shares(result) == [(FIRST, "77.00 EUR"), (SECOND, "33.00 EUR")]
    result = desk.sign(desk.match("-33 EUR", lines=[billed(FIRST, 1), billed(SECOND, 2)]))
    assert shares(result) == [(FIRST, "-11.00 EUR"), (SECOND, "-22.00 EUR")]
    assert sorted(desk.moved("returned")) == [(1, 1, 10), (1, 2, 20)]


def test_freight_and_whole_dollars_fall_to_their_own_orders(open_office):
    desk = Desk(open_office(invoice, procurement={"pay_by": "run"}))
    for freight in (20, 30):
        offer = quote("11 TWD/piece", tax_rate=5, freight=f"{freight} TWD")
        desk.office.buy(currency="TWD").quoted(offer).awarded().delivered("10 piece").send(LATER)
    lines = [billed(order, 10) | {"price": "11 TWD/piece"} for order in (FIRST, SECOND)]
    result = desk.sign(desk.match("284 TWD", lines=lines))
    assert shares(result) == [(FIRST, "137.00 TWD"), (SECOND, "147.00 TWD")]
    assert (result["excess"], desk.moved("invoiced")[0][1]) == (None, 10)


def test_a_higher_price_shows_though_the_total_fits(desk):
    proposed = desk.match("220 EUR", lines=[billed(FIRST, 8), billed(SECOND, 10, price=12)])
    assert codes(desk.boss.sign(proposed.case_id, acknowledge=["R-1"])) == {("comment", "missing")}
    result = desk.sign(proposed, acknowledge=["R-1"], comment="Agreed")
    assert shares(result) == [(FIRST, "88.00 EUR"), (SECOND, "132.00 EUR")]
    assert [(r["order_number"], r["difference"]) for r in result["compared"]] == [
        (SECOND, "20.00 EUR")
    ]


def test_the_signer_is_told_of_lines_that_fit_several_orders(desk):
    proposed = desk.match("220 EUR", FIRST, SECOND, lines=[billed(None, 20)]).accepted()
    assert "Its lines are not checked" in str(proposed.open[0]["warnings"])
    entered = desk.enter("110 EUR", lines=[billed(FIRST, 10)])
    other = desk.agent.send(entered.case_id, GO | {"order_numbers": [SECOND]})
    assert codes(other) == {("lines.0.order_number", "invoice_mismatch")}


def test_an_e_invoices_lines_find_their_orders_by_their_items(desk):
    bolts = ubl("242.00", "100.00", "10.00")
    nuts = ubl("242.00", "120.00", "12.00", "Nut").replace(b"<b:ID>7", b"<b:ID>8")
    both = bolts.replace(b"</Invoice>", nuts[nuts.index(b"<a:InvoiceLine>") :])
    named = {"order_numbers": [FIRST, SECOND]}
    case = desk.agent.open(named, files={"a.xml": both}, process=invoice).accepted().case_id
    result = desk.agent.send(case, GO).accepted().open[0]["proposal"]
    assert shares(result) == [(FIRST, "110.00 EUR"), (SECOND, "132.00 EUR")]
    assert [row["item"] for row in result["compared"]] == ["Nut"]


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_an_old_order_is_found_while_it_waits_or_by_its_invoice(open_office, db, monkeypatch):
    monkeypatch.setattr(orders, "_LATEST", orders._LATEST.replace("LIMIT 30", "LIMIT 1"))
    desk = Desk(open_office(invoice, db=db, procurement=SETTINGS))
    desk.order().delivered("10 piece").send(LATER)
    desk.order(BOLTS | {"quantity": "3 piece"})
    assert desk.sign(desk.match("110 EUR"))["order_numbers"] == [FIRST]
    assert FIRST not in desk.match("5 EUR").errors[0].message
    assert desk.sign(desk.match("-11 EUR", corrects=["r-1"]))["order_numbers"] == [FIRST]


def test_a_persons_bare_numbers_take_the_orders_currency_and_units(desk):
    paper = {"number": "B-1", "date": str(desk.today), "total": "110", "order_numbers": ["2"]}
    paper["lines"] = [{"line": "1", "quantity": "10", "price": "10"}]
    read = desk.boss.open(paper, process=invoice).accepted().results["document"]
    assert (read["total"], read["lines"][0]["price"]) == ("110.00 EUR", "10.00 EUR/piece")
    assert "total" in dict(codes(desk.agent.open(paper, process=invoice)))
    assert "total" in dict(codes(desk.boss.open(paper | {"order_numbers": []}, process=invoice)))


def test_an_orders_page_names_the_invoice_that_came_before_its_goods(desk):
    purchase = desk.order()
    early = desk.match("110 EUR", "PO-000003")
    purchase.delivered("10 piece")

    def waiting():
        page = Seen(desk.agent, purchase.id)
        return page.facts(page.whole).get("Invoices that wait to be matched")

    assert waiting() == "R-1"
    desk.sign(desk.agent.send(early.case_id, GO))
    assert waiting() is None
