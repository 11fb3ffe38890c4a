from datetime import timedelta

import pytest

from tests.processes.procurement.purchase import GO, line, quote

TWO_QUOTES = (quote("5 EUR/piece"), quote("6 EUR/piece", "Beta"))


def award(vendor="Alpha", quantity=None, line=1):
    return {"line": line, "vendor": vendor, "quantity": quantity}


def test_offers_come_only_from_vendors_who_quoted(office):
    purchase = office.buy().quoted(*TWO_QUOTES)
    purchase.send({"send_back": "s08_negotiation", "comment": "New prices"})
    prices = {"Gamma": "1 EUR/piece", "Delta": "1 EUR/piece", "Alpha": "1 EUR/kg"}
    offers = [{"vendor": vendor, "line": 1, "price": price} for vendor, price in prices.items()]
    assert purchase.refused({"offers": offers}) == {
        ("offers.0.vendor", "invalid"),
        ("offers.1.vendor", "not_shortlisted"),
        ("offers.2.price", "unit_mismatch"),
    }


@pytest.mark.parametrize(
    ("awards", "fault"),
    [
        ([award("Gamma")], ("awards.0.vendor", "invalid")),
        ([award("Beta")], ("reason", "missing")),
        ([award(), award()], ("awards.1.vendor", "duplicate")),
        ([award(), award("Beta")], ("awards.0.quantity", "missing")),
        ([award(quantity="9 piece")], ("awards", "missing")),
        ([award(quantity="11 piece")], ("awards", "invalid")),
        ([award(quantity="10 kg")], ("awards.0.quantity", "unit_mismatch")),
        ([award(line=2)], ("awards", "missing")),
    ],
)
def test_a_faulty_award_is_refused(office, awards, fault):
    assert fault in office.buy().quoted(*TWO_QUOTES).refused({"awards": awards})


def test_the_cheapest_is_judged_after_the_negotiation(office):
    offer = {"vendor": "Beta", "line": 1, "price": "4 EUR/piece"}
    purchase = office.buy().quoted(*TWO_QUOTES, offers=[offer])
    assert purchase.refused({"awards": [award()]}) == {("reason", "missing")}
    purchase.send({"awards": [award()], "reason": "Faster"})
    assert "Alpha at 50.00 EUR is dearer than Beta at 40.00 EUR" in purchase.warnings


def test_a_quote_that_ran_out_cannot_win(office):
    until = str(office.harness.now.date() + timedelta(days=1))
    purchase = office.buy().quoted(quote("5 EUR/piece", valid_until=until), TWO_QUOTES[1])
    office.harness.advance(timedelta(days=3))
    assert purchase.refused({"awards": [award()]}) == {("awards.0.vendor", "invalid")}
    assert purchase.awarded(award("Beta")).orders[0]["total"] == "60.00 EUR"


def test_a_minimum_quantity_is_costed_and_shown_to_the_signer(office):
    purchase = office.buy().quoted(quote("5 EUR/piece", min_quantity="2 dozen"), TWO_QUOTES[1])
    assert purchase.ranking == [("Beta", "60.00 EUR"), ("Alpha", "120.00 EUR")]
    too_few = {"awards": [award(quantity="10 piece")], "reason": "Stock"}
    assert purchase.refused(too_few) == {("awards.0.quantity", "invalid")}
    assert "minimum of 2 dozen" in purchase.send({"awards": [award()], "reason": "Stock"}).warnings


def test_nobody_approves_an_order_that_they_opened(office):
    manager = office.harness.person("opener", "manager")
    purchase = office.buy()
    purchase.id = manager.open(purchase.requisition).case_id
    purchase.quoted(*TWO_QUOTES).send({"awards": [award()]})
    reply = manager.sign(purchase.id)
    assert [problem.code for problem in reply.errors] == ["forbidden"]
    assert reply.state == "auth-required"


def test_a_changed_order_is_signed_anew_and_keeps_its_numbers(office):
    purchase = office.buy(line("4 piece")).quoted(quote("1000 EUR/piece")).awarded()
    purchase.send({"send_back": "s01_requisition", "comment": "Three more"})
    purchase.send(purchase.requisition | {"lines": [line("7 piece")]})
    purchase.quoted(quote("1000 EUR/piece")).send({"awards": [award()]})
    assert purchase.reply.state == "auth-required"
    [order] = purchase.sign().send(GO).orders
    assert (order["number"], order["total"]) == ("PO-000001", "7000.00 EUR")
    assert purchase.result("s02_assignment")["number"] == "PR-000001"


def test_contract_terms_are_always_signed(office):
    purchase = office.buy().quoted(*TWO_QUOTES).send({"awards": [award()]}).sign().send(GO)
    assert purchase.refused({"needed": True}) == {("terms", "missing")}
    assert purchase.refused({"needed": False, "terms": "Net 30"}) == {("terms", "invalid")}
    purchase.send({"needed": True, "terms": "Net 30"}).sign().send(GO)
    [notice] = purchase.result("s12_delivery_notice")["notices"]
    assert notice["due"] == purchase.requisition["need_by"]


def test_a_split_award_gives_each_vendor_an_order_of_its_own(office):
    purchase = office.buy().quoted(*TWO_QUOTES)
    purchase.awarded(award(quantity="6 piece"), award("Beta", "4 piece"), reason="Two sources")
    assert [(order["number"], order["total"]) for order in purchase.orders] == [
        ("PO-000001", "30.00 EUR"),
        ("PO-000002", "24.00 EUR"),
    ]
    assert purchase.refused(purchase.receipt("4 piece")) == {("vendor", "missing")}
    assert purchase.delivered("2 piece", vendor="beta", close=True).pay() == "12.00 EUR"
    assert purchase.delivered("6 piece").pay() == "30.00 EUR"
    assert purchase.send(GO).result("s16_report")["spent"] == "42.00 EUR"


def test_an_offer_whose_cost_is_too_large_to_hold_is_refused(office):
    purchase = office.buy(line("999999999999 t")).quoted(quote("1 EUR/t"))
    purchase.send({"send_back": "s08_negotiation", "comment": "New price"})
    offer = {"vendor": "Alpha", "line": 1, "price": "999999999999999 EUR/g"}
    assert purchase.refused({"offers": [offer]}) == {("", "invalid")}
