"""Reorders and direct purchases, and the limits on both."""

from datetime import timedelta

import pytest

from tests.processes.procurement.purchase import GO, line, quote

GLOVES = {"item": "Gloves", "quantity": "12 piece", "price": "10 EUR/piece", "tax_rate": "5"}


def codes(purchase):
    return {(error.field, error.code) for error in purchase.reply.errors}


def direct(office, vendor="Tools GmbH", **changed):
    return office.buy(GLOVES | changed, route="direct", vendor=vendor)


@pytest.fixture
def office(open_office):
    return open_office(procurement={"direct_limit": "300 EUR"})


@pytest.fixture
def tendered(office):
    offer = {"vendor": "Alpha", "line": 2, "price": "4 EUR/piece"}
    quotes = quote("1 EUR/piece"), quote("5 EUR/piece", line=2, tax_rate="10")
    nuts = line("10 piece", item="Nut", spec="M8")
    return office.buy(line("10 piece"), nuts).quoted(*quotes, offers=[offer]).awarded()


def reorder(office, quantity="5 piece", of="PO-000001", **changed):
    return office.buy(
        {"item": "nut", "quantity": quantity} | changed, route="reorder", reorder_of=of
    )


def test_a_direct_purchase_takes_eight_messages(office):
    purchase = direct(office).send(GO, GO)
    assert "126.00 EUR in 30 days, within the limit of 300.00 EUR" in purchase.warnings
    purchase.sign().send(GO).delivered("12 piece")
    assert purchase.pay() == "126.00 EUR"
    assert purchase.send(GO).reply.state == "completed"
    assert len(purchase.reply.results) == 8


def test_with_no_limit_the_direct_route_is_closed(open_office):
    assert codes(direct(open_office())) == {("route", "route_not_allowed")}


def test_open_purchases_count_against_the_limit_under_any_spelling(office):
    first, _ = direct(office), direct(office, "TOOLS")
    assert codes(direct(office, "Tools G.m.b.H.")) == {("route", "route_not_allowed")}
    office.agent.cancel(first.id)
    assert not codes(direct(office))
    office.harness.advance(timedelta(days=31))
    assert not codes(direct(office, quantity="28 piece"))


@pytest.mark.parametrize(
    "changed", [{"lines": [GLOVES | {"price": "1 EUR/piece"}]}, {"vendor": "Other"}]
)
def test_an_amendment_frees_no_limit_once_goods_have_come(office, changed):
    purchase = direct(office, quantity="25 piece").send(GO, GO).sign().send(GO)
    purchase.delivered("12 piece").pay()
    back = {"send_back": "s01_requisition", "comment": "Less"}
    purchase.send(back, purchase.requisition | changed)
    assert codes(direct(office)) == {("route", "route_not_allowed")}


def test_a_requester_has_three_times_the_limit(office):
    refused = [bool(codes(direct(office, name, quantity="25 piece"))) for name in "ABCD"]
    assert refused == [False, False, False, True]


def test_a_mended_requisition_does_not_count_itself(office):
    purchase = direct(office, quantity="20 piece")
    purchase.send({"send_back": "s01_requisition", "comment": "More"})
    more = purchase.requisition | {"lines": [GLOVES | {"quantity": "29 piece"}]}
    assert purchase.refused(more) == {("route", "route_not_allowed")}
    purchase.send(purchase.requisition)


@pytest.mark.parametrize(
    ("changed", "problem"),
    [
        ({"price": None}, ("lines.0.price", "missing")),
        ({"price": "10 USD/piece"}, ("lines.0.price", "no_rate")),
        ({"price": "10 EUR/kg"}, ("lines.0.price", "unit_mismatch")),
        ({"tax_rate": "-50"}, ("lines.0.tax_rate", "invalid")),
        ({"vendor": None}, ("vendor", "missing")),
    ],
)
def test_a_direct_purchase_states_its_terms(office, changed, problem):
    assert codes(direct(office, **changed)) == {problem}


def test_a_reorder_has_its_orders_terms(office, tendered):
    purchase = reorder(office, of="po 1").send(GO)
    assert purchase.reply.step == "s09_award"
    purchase.send({"awards": [{"line": 1, "vendor": "alpha"}]})
    assert "PO-000001 won by tender" in purchase.warnings
    purchase.sign().send(GO, {"needed": False}, GO).delivered("5 piece")
    (order,) = purchase.orders
    assert (order["vendor"], order["lines"][0]["spec"]) == ("Alpha", "M8")
    assert purchase.pay() == "22.00 EUR"
    assert purchase.send(GO).result("s16_report")["saved"] == "0.00 EUR"
    assert codes(reorder(office, of="PO-000002")) == {("reorder_of", "route_not_allowed")}


@pytest.mark.parametrize(
    "changed", [{"item": "Washer"}, {"spec": "M10"}, {"price": "9 EUR/piece"}, {"quantity": "5 kg"}]
)
def test_a_reorder_holds_nothing_else(office, tendered, changed):
    assert {code for _, code in codes(reorder(office, **changed))} == {"route_not_allowed"}


def test_reorders_stay_within_twice_the_order_and_a_year(office, tendered):
    assert not codes(reorder(office, "20 piece"))  # 88 of 108 EUR
    assert codes(reorder(office, "5 piece")) == {("route", "route_not_allowed")}
    office.harness.advance(timedelta(days=366))
    assert codes(reorder(office, "1 piece")) == {("reorder_of", "route_not_allowed")}


def test_a_cancelled_order_ends_its_reorders_that_are_not_awarded(office, tendered):
    purchase = reorder(office).send(GO)
    office.agent.cancel(tendered.id)
    assert purchase.refused(GO) == {("", "route_not_allowed")}


def test_a_meeting_may_be_not_held(office):
    purchase = office.buy().shortlisted().send({"quotes": [quote("1 EUR/piece")]}, GO, GO)
    assert purchase.refused({"attendees": ["Works"]}) == {("conclusion", "missing")}
    assert purchase.refused({"not_held": "No need", "conclusion": "Fine"})
    purchase.send({"not_held": "A standard part"})
