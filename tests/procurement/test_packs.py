"""Vendors whose boxes differ in size."""

import pytest

from tests.procurement.pages import publish
from tests.procurement.purchase import GO, line, quote


def boxed(price, each, vendor="Alpha", stated=None, **terms):
    words = f"Box of {stated or each}. Our price: {price}"
    source = publish(f"<h1>{vendor}</h1><p>{words}</p>")
    return quote(price, vendor, each=each, excerpt=words, source=source, **terms)


def test_whole_boxes_are_compared_negotiated_and_paid_by_their_content(office):
    purchase = office.buy(line("250 piece")).quoted(
        boxed("12 EUR/box", "100 piece"),
        boxed("7.50 EUR/box", "50 piece", "Beta"),
        boxed("4 EUR/box", "25 piece", "Gamma", min_quantity="20 box"),
        offers=[{"vendor": "Alpha", "line": 1, "price": "11 EUR/box"}],
    )
    costs = [("Alpha", "36.00 EUR"), ("Beta", "37.50 EUR"), ("Gamma", "80.00 EUR")]
    assert purchase.ranking == costs
    part = {"line": 1, "vendor": "Alpha", "quantity": "250 piece"}
    assert purchase.refused({"awards": [part]}) == {("awards.0.quantity", "invalid")}
    (ordered,) = purchase.awarded().orders[0]["lines"]
    assert (ordered["quantity"], ordered["price"]) == ("300 piece", "11.00 EUR/100 piece")
    assert purchase.delivered("300 piece").pay() == "33.00 EUR"
    assert purchase.send(GO).result("s16_report")["saved"] == "3.00 EUR"


@pytest.mark.parametrize(
    ("requested", "price", "each", "code"),
    [
        ("250 piece", "12 EUR/box", "1000 piece", "no_evidence"),
        ("250 piece", "12 EUR/piece", "100 piece", "unit_mismatch"),
        ("250 piece", "12 EUR/box", "100 kg", "unit_mismatch"),
        ("3 box", "12 EUR/box", "100 piece", "unit_mismatch"),
    ],
)
def test_a_pack_size_cannot_cheapen_a_quote(office, requested, price, each, code):
    answer = {"quotes": [boxed(price, each, stated="100")]}
    assert office.buy(line(requested)).shortlisted().refused(answer) == {("quotes.0.each", code)}


def test_a_sheet_gives_its_pack_sizes(office):
    sheet = b"Vendor,Line,Price,Pack size\nAlpha,1,12 EUR/box,100 pcs\nBeta,1,7.50 EUR/box,50 pcs\n"
    purchase = office.buy(line("250 piece")).shortlisted()
    assert not office.agent.send(purchase.id, {"file": "q.csv"}, files={"q.csv": sheet}).errors
    assert purchase.send(GO).ranking == [("Alpha", "36.00 EUR"), ("Beta", "37.50 EUR")]
