"""The register of vendors, and what purchases make of it."""

from datetime import date

import pytest

from stepsign.processes.procurement.vendors.terms import due_date
from stepsign.processes.vendors import vendors
from tests.processes.procurement.purchase import GO, quote, shortlist

ALPHA = {"code": "V1", "name": "Alpha"}
BANK = {"holder": "Alpha", "account": "DE89 3704 0044 0532 0130 00"}


@pytest.fixture
def office(open_office):
    return open_office(vendors, procurement={"direct_limit": "500 EUR"})


def save(office, **fields):
    return office.agent.open(ALPHA | fields, process=vendors)


@pytest.mark.parametrize(
    "change",
    [
        {"bank": BANK},
        {"email": "sales@example.com"},
        {"agent": "https://example.com/quote"},
        {"name": "Alpha Two"},
        {"aliases": ["A"]},
        {"tax_number": "DE136695976"},
        {"terms": "net 30"},
        {"blocked": True},
        {"retired": True},
    ],
)
def test_finance_signs_a_change_that_matters(office, change):
    assert save(office).state == save(office, address="1 Mill Road").state == "completed"
    assert save(office, **change).state == "auth-required"


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"tax_number": "04595252", "country": "tw"}, None),
        ({"tax_number": "04595253", "country": "TW"}, "tax_number"),
        ({"tax_number": "de 136 695 976"}, None),
        ({"tax_number": "DE136695977"}, "tax_number"),
        ({"tax_number": "12-3456789", "country": "US"}, None),
        ({"bank": BANK | {"account": "DE88 3704 0044 0532 0130 00"}}, "bank.account"),
        ({"bank": BANK | {"account": "012-3456-789", "bank_code": "004"}}, None),
        ({"email": "a@example.com, b@example.com"}, "email"),
        ({"terms": "soon"}, "terms"),
    ],
)
def test_numbers_are_checked(office, fields, wrong):
    assert [error.field for error in save(office, **fields).errors] == ([wrong] if wrong else [])


@pytest.mark.parametrize(
    ("terms", "due"),
    [("Net 30", (2, 10)), ("end of month + 60", (4, 1)), ("月結６０天", (4, 1)), (None, (1, 11))],
)
def test_terms_give_the_due_date(terms, due):
    assert due_date(terms, date(2027, 1, 11)) == date(2027, *due)


def test_an_alias_is_the_same_vendor_at_every_step(office):
    save(office, aliases=["阿爾法"])
    assert save(office, code="V2", name="阿尔法").errors[0].code == "duplicate"
    purchase = office.buy().send(GO)
    assert ("vendors.1.name", "duplicate") in purchase.refused(shortlist("Alpha", "阿爾法", "B"))
    purchase.send(shortlist("Alpha", "Beta", "Gamma")).requoted(quote("1 EUR/piece", "阿爾法"))
    award = {"awards": [{"line": 1, "vendor": "阿爾法"}]}
    office.boss.sign(save(office, aliases=["阿爾法"], blocked=True).case_id).accepted()
    assert purchase.refused(award) == {("awards.0.vendor", "blocked")}


def test_the_signer_is_told_of_a_vendor_that_nothing_bears_out(office):
    office.boss.sign(save(office, code="V2", name="Beta", email="b@example.com").case_id)
    save(office, code="V3", name="Gamma")
    purchase = office.buy().quoted(quote("1 EUR/piece"))
    purchase.send({"awards": [{"line": 1, "vendor": "Alpha"}]})
    assert purchase.warnings.count("Nothing bears out") == 1
    assert "Nothing bears out Gamma" in purchase.warnings
    purchase.sign()


def test_a_direct_purchase_takes_a_code_and_the_vendors_tax_rate(office):
    save(office, tax_rate="5")
    line = {"item": "Gloves", "quantity": "2 piece", "price": "50 EUR/piece"}
    purchase = office.buy(line, route="direct", vendor="v1").send(GO, GO).sign().send(GO)
    assert [(order["vendor"], order["total"]) for order in purchase.orders] == [
        ("Alpha", "105.00 EUR")
    ]
