"""Receiving never waits for paying, and what is not delivered yet can be amended."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest

from stepsign.audit.verify import verify_all
from tests.processes.procurement.purchase import GO, line, quote
from tests.processes.summaries import Seen

NEXT = {"step": "s13_receipt"}


def book(office, amount="net"):
    """The order book's sums, by kind."""
    sums = Counter()
    for row in office.harness.sql("SELECT * FROM order_book WHERE voided_on IS NULL"):
        sums[row["kind"]] += Decimal(row[amount] or 0)
    assert not any(found for _, found in verify_all(office.harness._engine.store))
    return {kind: sums[kind] for kind in ("ordered", "accepted", "closed")}


def committed(office):
    (row,) = office.harness.sql("SELECT net FROM commitments WHERE voided_on IS NULL")
    return Decimal(row["net"])


def passing(accepted, rejected=None, **more):
    outcome = {"line": 1, "accepted": accepted, "rejected": rejected}
    return {"step": "s14_inspection", "lines": [outcome], **more}


def back_to(step):
    return {"send_back": step, "comment": "Amended"}


@pytest.fixture
def sheets(office):
    steel = quote("5800 TWD/sheet", tax_rate="5")
    return office.buy(line("50 sheet"), currency="TWD").quoted(steel).awarded()


@pytest.fixture
def part_paid(office):
    quotes = quote("100 EUR/piece", freight="50 EUR"), quote("200 EUR/piece", "Beta")
    purchase = office.buy(cost_centre="Works").quoted(*quotes).awarded().delivered("6 piece")
    assert purchase.pay() == "650.00 EUR"
    return purchase


def test_two_lorries_within_an_hour_and_the_replacement(office, sheets):
    first, second = sheets.receipt("20 sheet"), sheets.receipt("30 sheet")
    assert sheets.send(first).reply.open[0]["next_round"] == "s13_receipt"
    assert sheets.refused(NEXT | first) == {("delivery_note", "duplicate")}
    excess = NEXT | sheets.receipt("31 sheet")
    assert sheets.refused(excess) == {("lines.0.quantity", "over_delivery")}
    assert "next_round" not in sheets.send(NEXT | second).reply.open[0]
    assert sheets.refused(passing("20 sheet", close=True)) == {("close", "invalid")}
    sheets.send(passing("20 sheet"), passing("28 sheet", "2 sheet"))
    assert sheets.send(GO).reply.state == "auth-required"

    office.harness.advance(timedelta(days=4))
    excess = NEXT | sheets.receipt("3 sheet")
    assert sheets.refused(excess) == {("lines.0.quantity", "over_delivery")}
    sheets.send(NEXT | sheets.receipt("2 sheet"), passing("2 sheet"))
    assert book(office) == {"ordered": 290_000, "accepted": 290_000, "closed": 0}
    assert sheets.sign().result("s15_payment")["payable"] == "121800.00 TWD"
    assert [sheets.pay(), sheets.pay()] == ["170520.00 TWD", "12180.00 TWD"]
    assert sheets.send(GO).result("s16_report")["spent"] == "304500.00 TWD"


def test_a_receipt_has_a_date_and_a_photo(office, sheets):
    receipt, day = sheets.receipt("20 sheet"), timedelta(days=1)
    assert sheets.refused(receipt | {"date": str(sheets.today + day)}) == {("date", "invalid")}
    assert sheets.refused({"lines": receipt["lines"]}) == {("delivery_note", "missing")}
    dated = receipt | {"date": str(sheets.today - day), "photo": "lorry.png"}
    reply = office.agent.send(sheets.id, dated, files={"lorry.png": b"\x89PNG"}).accepted()
    assert reply.results["s13_receipt"]["photo"]["name"] == "lorry.png"
    (row,) = office.harness.sql("SELECT dated FROM order_book WHERE kind = 'received'")
    assert str(row["dated"]) == dated["date"]


def test_what_was_paid_keeps_its_price(office, part_paid):
    offer = {"vendor": "Alpha", "line": 1, "price": "50 EUR/piece"}
    part_paid.send(back_to("s08_negotiation"), {"offers": [offer]})
    part_paid.send({"awards": [{"line": 1, "vendor": "Alpha"}]})
    assert "the order to Alpha comes to 850.00 EUR" in part_paid.warnings
    page = Seen(office.boss, part_paid.id)
    assert page.rows(page.proposals[0], "Orders")[0][-1] == "850.00 EUR | was 1,050.00 EUR"
    part_paid.sign().send(GO, back_to("s10_order"))
    page = Seen(office.boss, part_paid.id)
    assert page.facts(page.whole)["Ordered"] == "850.00 EUR"
    part_paid.send(GO, {"needed": False}, GO).delivered("4 piece")
    page = Seen(office.boss, part_paid.id)
    assert page.rows(page.results("s10_order")[-1], "Orders")[0][1:] == ["550.00 EUR", "850.00 EUR"]
    assert page.facts(page.results("s11_contract")[-1]) == {"PO-000001": "850.00 EUR | Alpha"}
    lines = [{"line": 1, "quantity": "4 piece", "price": "50 EUR/piece"}]
    assert part_paid.pay(part_paid.invoice("200 EUR", lines=lines)) == "200.00 EUR"
    assert part_paid.send(GO).result("s16_report")["spent"] == "850.00 EUR"
    assert book(office) == {"ordered": 850, "accepted": 850, "closed": 0}
    assert committed(office) == 850


def test_what_was_delivered_cannot_be_dropped_or_renumbered(office, part_paid):
    asked = part_paid.send(back_to("s01_requisition")).requisition
    moved = asked | {"lines": [line("1 piece", item="Nut"), line("10 piece")]}
    assert part_paid.refused(moved) == {("lines.0", "invalid")}
    assert part_paid.refused(asked | {"currency": "USD"}) == {("currency", "invalid")}
    quotes = quote("100 EUR/piece", freight="50 EUR"), quote("200 EUR/piece", "Beta")
    part_paid.send(asked | {"lines": [line("6 piece")]}).quoted(*quotes)
    rival = {"awards": [{"line": 1, "vendor": "Beta"}], "reason": "Faster"}
    assert part_paid.refused(rival) == {("awards", "invalid")}
    assert part_paid.awarded().reply.step == "s16_report"
    assert book(office) == {"ordered": 650, "accepted": 650, "closed": 0}


def test_an_unpaid_delivery_is_booked_again_and_counts(office, part_paid):
    receipt = part_paid.receipt("3 piece")
    part_paid.send(receipt, back_to("s09_award"))

    def split(own):
        shares = ("Alpha", own), ("Beta", 10 - own)
        return [{"line": 1, "vendor": v, "quantity": f"{n} piece"} for v, n in shares]

    assert part_paid.refused({"awards": split(8), "reason": "Late"}) == {("awards", "invalid")}
    part_paid.awarded(*split(9), reason="Late")
    part_paid.send(receipt | {"vendor": "Alpha"}, passing("3 piece"))
    assert part_paid.pay() == "300.00 EUR"


@pytest.mark.parametrize(("came", "worth"), [(6, 600), (0, 0)])
def test_what_was_closed_short_can_go_to_a_rival(office, came, worth):
    quotes = quote("100 EUR/piece"), quote("200 EUR/piece", "Beta"), quote("1 EUR/piece", "Beta", 2)
    lines = line("10 piece"), line("5 piece", item="Nut")
    purchase = office.buy(*lines, cost_centre="Works").quoted(*quotes)
    nuts = {"line": 2, "vendor": "Beta"}
    purchase.awarded({"line": 1, "vendor": "Alpha"}, nuts)
    purchase.delivered(f"{came} piece", close=True).pay()
    closed = 1000 - worth
    assert book(office) == {"ordered": 1005, "accepted": worth, "closed": closed}
    shares = (("Alpha", came), ("Beta", 10 - came))
    awards = [{"line": 1, "vendor": v, "quantity": f"{n} piece"} for v, n in shares if n]
    purchase.send(back_to("s09_award")).awarded(*awards, nuts, reason="Alpha gave up")
    sums = book(office)
    assert (sums["closed"], sums["ordered"]) == (closed, committed(office))
    assert sums["ordered"] - sums["accepted"] - closed == (10 - came) * 200 + 5
    assert purchase.delivered("5 piece", line=2).pay() == "5.00 EUR"
