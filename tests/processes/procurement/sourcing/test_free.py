"""Lines that are free of charge."""

import pytest

from tests.processes.procurement.pages import publish
from tests.processes.procurement.purchase import GO, line, quote


def said(words, price="0 EUR/piece", **terms):
    return quote(price, excerpt=words, source=publish(f"<h1>Alpha</h1><p>{words}</p>"), **terms)


@pytest.mark.parametrize(
    ("words", "terms"),
    [
        ("Manual: free of charge", {}),
        ("說明書 贈品", {"price": "贈品"}),
        ("Handbuch 0,00 €", {"free": True}),
    ],
)
def test_a_free_line_is_ordered_received_and_paid_at_nothing(office, words, terms):
    purchase = office.buy(line("10 piece"), line("1 piece", item="Manual"))
    purchase.quoted(
        quote("2 EUR/piece"), said(words, line=2, **terms), quote("5 EUR/piece", "Beta", 2)
    )
    assert purchase.result("s04_quotes")["quotes"][1]["evidence"] == "verified"
    purchase.send({"awards": [{"line": number, "vendor": "Alpha"} for number in (1, 2)]})
    assert "Line 2 is ordered from Alpha free of charge" in purchase.warnings
    purchase.sign().send(GO, {"needed": False}, GO)
    assert purchase.orders[0]["lines"][1]["price"] == "0.00 EUR/piece"
    assert purchase.delivered("1 piece", line=2).pay() == "0.00 EUR"
    assert purchase.delivered("10 piece").pay() == "20.00 EUR"
    assert purchase.send(GO).result("s16_report")["spent"] == "20.00 EUR"


def test_an_order_may_be_all_free_and_the_next_one_not(office):
    purchase = office.buy().quoted(said("Bolt: kostenlos")).awarded()
    assert purchase.delivered("10 piece").pay() == "0.00 EUR"
    assert office.buy().quoted(quote("2 EUR/piece")).awarded().orders[0]["total"] == "20.00 EUR"


@pytest.mark.parametrize(
    ("words", "terms", "field", "code"),
    [
        ("Our price: 0 EUR/piece", {}, "price", "invalid"),
        ("0 EUR/piece, free shipping", {}, "price", "invalid"),
        ("Price on request. Stock: 0", {"free": True}, "excerpt", "no_evidence"),
        ("2 EUR/piece, duty free", {"price": "free of charge"}, "excerpt", "no_evidence"),
        ("2 EUR/piece", {"price": "2 EUR/piece", "free": True}, "free", "invalid"),
    ],
)
def test_a_zero_must_be_said_to_be_free(office, words, terms, field, code):
    answer = {"quotes": [said(words, **terms)]}
    assert office.buy().shortlisted().refused(answer) == {(f"quotes.0.{field}", code)}


@pytest.mark.parametrize("price", ["0.00 EUR/piece", "free of charge"])
def test_nothing_is_negotiated_down_to_zero(office, price):
    purchase = office.buy().shortlisted().send({"quotes": [quote("2 EUR/piece")]}, GO, GO)
    purchase.send({"attendees": ["Works"], "conclusion": "As requested"})
    offers = [{"vendor": "Alpha", "line": 1, "price": price}]
    assert purchase.refused({"offers": offers}) == {("offers.0.price", "invalid")}
