"""Vendors whose boxes differ in size."""

import pytest

from stepsign.processes.procurement import packs
from stepsign.values import Conventions, Quantity
from tests.processes.procurement.pages import publish
from tests.processes.procurement.purchase import GO, line, quote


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


def per_sheet(each="140 kg", words="SS400 6mm 4x8 每張140公斤 單價 5,800元/張", **terms):
    source = publish(f"<h1>Alpha</h1><p>{words}</p>")
    return quote("5800 TWD/sheet", each=each, excerpt=words, source=source, **terms)


def steel(office, **more):
    purchase = office.buy(line("3 t"), currency="TWD")
    return purchase.quoted(per_sheet(), quote("43000 TWD/t", "Beta"), **more)


@pytest.mark.parametrize("arrived", ["22 sheet", "3080 kg"])
def test_tonnes_are_bought_in_whole_sheets_and_paid_by_count(office, arrived):
    purchase = steel(office)
    assert purchase.ranking == [("Alpha", "127600.00 TWD"), ("Beta", "129000.00 TWD")]
    assert purchase.awarded().orders[0]["lines"][0]["quantity"] == "3080 kg"
    assert purchase.refused(purchase.receipt("3050 kg")) == {("lines.0.quantity", "unit_mismatch")}
    assert purchase.refused(purchase.receipt("23 sheet")) == {("lines.0.quantity", "over_delivery")}
    purchase.delivered(arrived, "20 sheet", "2 sheet", weighed="3120 kg")
    assert purchase.pay(purchase.invoice("116000 TWD")) == "116000.00 TWD"
    assert purchase.delivered("2 sheet").pay() == "11600.00 TWD"
    assert purchase.reply.step == "s16_report"


def test_an_invoice_may_bill_the_sheets_of_a_line_by_mass(office):
    purchase = steel(office).awarded().delivered("22 sheet")
    billed = {"line": 1, "quantity": "22 sheet", "price": "5800 TWD/sheet"}
    for wrong in ({"quantity": "23 sheet"}, {"price": "5900 TWD/sheet"}, {"price": "0 TWD/sheet"}):
        refused = purchase.refused(purchase.invoice("127600 TWD", lines=[billed | wrong]))
        assert refused == {(f"invoice.lines.0.{name}", "invoice_mismatch") for name in wrong}
    assert purchase.pay(purchase.invoice("127600 TWD", lines=[billed])) == "127600.00 TWD"


def test_sheets_renegotiated_by_mass_are_paid_as_weighed(office):
    purchase = steel(office, offers=[{"vendor": "Alpha", "line": 1, "price": "40 TWD/kg"}])
    assert purchase.awarded().delivered("22 sheet", weighed="3100 kg").pay() == "124000.00 TWD"


@pytest.mark.parametrize(
    ("each", "field", "code"),
    [
        (None, "price", "unit_mismatch"),
        *((mass, "each", "no_evidence") for mass in ("400 kg", "6 kg", "8 kg", "140 t", "5800 kg")),
    ],
)
def test_the_mass_of_a_sheet_needs_evidence(office, each, field, code):
    purchase = office.buy(line("3 t"), currency="TWD").shortlisted()
    assert purchase.refused({"quotes": [per_sheet(each)]}) == {(f"quotes.0.{field}", code)}


@pytest.mark.parametrize(
    ("each", "words"),
    [
        ("140 kg", "0.14 t a sheet"),
        ("140.5 kg", "Gewicht 140,50 kg/Tafel"),
        ("140 kg", "單重(kg): 140"),
        ("140 kg", "重140公斤含稅"),
        ("25 kg", "40x25kg"),
        ("1400 kg", "1.400 kg"),
    ],
)
def test_a_mass_as_vendors_write_it(each, words):
    assert packs.stands_in(Quantity.parse(each), words, Conventions())
