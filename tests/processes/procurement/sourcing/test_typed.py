"""Prices, amounts and dates as people type them, entered in a real case."""

from datetime import date

import pytest

from tests.processes.procurement.purchase import line, quote


def first_quote(office, currency, unit, price, **terms):
    purchase = office.buy(line(f"10 {unit}"), currency=currency).shortlisted()
    purchase.send({"quotes": [quote(price, **terms)]})
    return purchase.result("s04_quotes")["quotes"][0]


def test_prices(office):
    for typed in ("RMB 5.32/kg", "5.32 rmb / KG", "5.32元/公斤"):
        assert first_quote(office, "CNY", "kg", typed)["price"] == "5.32 CNY/kg"
    assert first_quote(office, "USD", "piece", "0.125 USD/pc")["price"] == "0.125 USD/piece"


def test_amounts(office):
    for currency, typed, read in [
        ("TWD", "NT$1,234", "1234.00 TWD"),
        ("EUR", "1.234,50 €", "1234.50 EUR"),
        ("CNY", "3.8万元", "38000.00 CNY"),
        ("TWD", "２０ 元", "20.00 TWD"),
    ]:
        taken = first_quote(office, currency, "kg", f"5 {currency}/kg", freight=typed)
        assert taken["freight"] == read


def test_dates(office):
    purchase = office.buy().quoted(quote("1 EUR/piece")).awarded()
    days = ["15. Januar 2024", "Jan 15, 2024", "2024/1/15", "2024年1月15日", "民國113年1月15日"]
    for index, typed in enumerate(days):
        purchase.delivered("1 piece").pay(purchase.invoice("1 EUR", f"R{index}", date=typed))
        assert purchase.result("s15_payment")["invoice"]["date"] == str(date(2024, 1, 15))


@pytest.mark.parametrize(
    ("field", "typed", "readings"),
    [
        ("valid_until", "03/04/2024", ["2024-03-04", "2024-04-03"]),
        ("min_quantity", "3 斤", ["500 g", "600 g"]),
        ("min_quantity", "2 ton", ["short_ton", "long_ton"]),
        ("freight", "¥500", ["CNY", "JPY"]),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_readings(office, field, typed, readings):
    purchase = office.buy(line("10 kg")).shortlisted()
    answer = {"quotes": [quote("5 EUR/kg", **{field: typed})]}
    (problem,) = office.agent.send(purchase.id, answer).errors
    assert (problem.field, problem.code) == (f"quotes.0.{field}", "ambiguous")
    assert all(reading in problem.message for reading in readings)


def test_a_setting_decides_what_is_ambiguous(open_office):
    office = open_office(date_order="DMY", ton="metric")
    taken = first_quote(
        office, "EUR", "kg", "5 EUR/kg", valid_until="03/04/2094", min_quantity="2 ton"
    )
    assert (taken["valid_until"], taken["min_quantity"]) == ("2094-04-03", "2 t")


def test_what_is_no_price_is_invalid(office):
    purchase = office.buy(line("10 kg")).shortlisted()
    for typed in ("NaN", "1e400", "NaN EUR/kg", "1e400 EUR/kg", "-5 EUR/kg", "0 EUR/kg"):
        assert purchase.refused({"quotes": [quote(typed)]}) == {("quotes.0.price", "invalid")}


def test_a_tax_rate_may_have_its_sign_and_a_fraction_needs_it(office):
    for typed, read in [("13%", "13"), ("５ ％", "5"), ("0,5%", "0.5"), ("0.00", "0")]:
        assert first_quote(office, "EUR", "kg", "5 EUR/kg", tax_rate=typed)["tax_rate"] == read
    answer = {"quotes": [quote("5 EUR/piece", tax_rate="0.13")]}
    assert office.buy().shortlisted().refused(answer) == {("quotes.0.tax_rate", "ambiguous")}
