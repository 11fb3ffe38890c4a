"""Mistakes that purchasing systems are known for, and the right values."""

import pytest

from tests.processes.procurement.purchase import GO, line, quote


def rate(currency, value):
    return {"currency": currency, "rate": value, "source": "Central bank"}


@pytest.mark.parametrize(
    ("wanted", "price", "total"),
    [
        (line("10 piece", each="2.5 kg"), "100 EUR/kg", "2500.00 EUR"),
        (line("50 sheet", each="140.023461888 kg"), "5.15 EUR/kg", "36056.04 EUR"),
        (line("1 pack", each="100 piece"), "1.00 EUR/piece", "100.00 EUR"),
        (line("50 piece"), "2.00 EUR/100 piece", "1.00 EUR"),
    ],
)
def test_a_price_is_applied_in_its_own_unit(office, wanted, price, total):
    purchase = office.buy(wanted).quoted(quote(price)).awarded()
    assert purchase.ranking == [("Alpha", total)]
    assert purchase.orders[0]["total"] == total
    assert purchase.delivered(wanted["quantity"]).pay() == total


@pytest.mark.parametrize(
    ("price", "accepted", "rejected", "payable"),
    [
        ("5.15 EUR/kg", "5 piece", None, "566.50 EUR"),
        ("5.15 EUR/kg", "4 piece", "1 piece", "453.20 EUR"),
        ("100 EUR/piece", "5 piece", None, "500.00 EUR"),
    ],
)
def test_a_price_by_mass_is_billed_on_the_weighed_mass(office, price, accepted, rejected, payable):
    purchase = office.buy(line("5 piece", each="21 kg")).quoted(quote(price)).awarded()
    assert purchase.delivered("5 piece", accepted, rejected, weighed="110 kg").pay() == payable


def test_quotes_are_ranked_across_currencies(office):
    purchase = office.buy(line("1 piece"), currency="USD").quoted(
        quote("8000 USD/piece"),
        quote("1000000 JPY/piece", "Beta"),
        rates=[rate("JPY", "0.006277798878")],
    )
    assert purchase.ranking == [("Beta", "6277.80 USD"), ("Alpha", "8000.00 USD")]


def test_a_foreign_order_is_paid_in_its_currency_and_reported_in_ours(office):
    purchase = office.buy(line("7000 piece"), currency="CAD")
    purchase.quoted(quote("1 EUR/piece"), rates=[rate("EUR", "1.5289")]).awarded()
    assert purchase.ranking == [("Alpha", "10702.30 CAD")]
    assert purchase.delivered("7000 piece").pay() == "7000.00 EUR"
    assert purchase.send(GO).result("s16_report")["spent"] == "10702.30 CAD"


def test_a_configured_rate_beats_a_given_one(open_office):
    office = open_office(procurement={"rates": {"EUR": {"USD": "0.9"}}})
    purchase = office.buy().quoted(quote("10 USD/piece"), rates=[rate("USD", "0.1")])
    assert purchase.ranking == [("Alpha", "90.00 EUR")]


def test_tax_is_rounded_once_per_document(office):
    purchase = office.buy(line("1 piece"), line("1 piece")).quoted(
        quote("707.02 EUR/piece", tax_rate="19"), quote("66.39 EUR/piece", line=2, tax_rate="19")
    )
    assert purchase.awarded().orders[0]["total"] == "920.36 EUR"


def test_included_tax_leaves_the_total_as_quoted(office):
    purchase = office.buy(line("1 piece"), currency="JPY")
    purchase.quoted(quote("50000 JPY/piece", tax_rate="10", tax_included=True)).awarded()
    order = purchase.orders[0]
    assert (order["net"], order["tax"], order["total"]) == ("45455 JPY", "4545 JPY", "50000 JPY")
    assert purchase.ranking == [("Alpha", "45455 JPY")]


def test_freight_counts_in_the_ranking_is_taxed_and_is_paid_once(office):
    purchase = office.buy().quoted(
        quote("10 EUR/piece", freight="20 EUR", tax_rate="10"), quote("11 EUR/piece", "Beta")
    )
    assert purchase.ranking == [("Beta", "110.00 EUR"), ("Alpha", "120.00 EUR")]
    purchase.awarded(reason="Faster")
    assert [purchase.delivered("5 piece").pay() for _ in "12"] == ["77.00 EUR", "55.00 EUR"]


def test_a_converted_quantity_is_not_rounded(office):
    purchase = office.buy(line("1 dozen")).quoted(quote("12.00 EUR/dozen")).awarded()
    assert purchase.delivered("7 piece").pay() == "7.00 EUR"
    assert "Bolt, 5 piece" in purchase.reply.text


def test_part_payments_add_up_to_the_order(office):
    purchase = office.buy(line("3 piece")).quoted(quote("0.0050 EUR/piece")).awarded()
    paid = [purchase.delivered("1 piece").pay() for _ in range(3)]
    assert paid == ["0.01 EUR", "0.00 EUR", "0.01 EUR"]
    assert purchase.orders[0]["total"] == "0.02 EUR"


def test_savings_count_only_what_was_paid_for(office):
    offer = {"vendor": "alpha", "line": 1, "price": "20 EUR/piece"}
    purchase = office.buy().quoted(quote("23 EUR/piece"), offers=[offer]).awarded()
    assert purchase.delivered("10 piece", "5 piece", "5 piece", close=True).pay() == "100.00 EUR"
    report = purchase.send(GO).result("s16_report")
    assert (report["spent"], report["saved"]) == ("100.00 EUR", "15.00 EUR")
    assert len(report["durations"]) == 15
    assert purchase.reply.state == "completed"


def test_weighing_more_than_nominal_is_no_over_delivery(office):
    purchase = office.buy(line("5 piece", each="21 kg")).quoted(quote("5.15 EUR/kg")).awarded()
    purchase.delivered("5 piece", weighed="110 kg").pay()
    assert purchase.result("s14_inspection")["lines"][0]["received"] == "5 piece"
    assert purchase.reply.step == "s16_report"


def test_a_manager_cannot_approve_an_order_of_their_own(office):
    office.agent = office.harness.person("opener", "buyer", "manager")
    purchase = office.buy().quoted(quote("20 EUR/piece"))
    colleague = office.harness.agent("colleague", "buyer")
    colleague.send(purchase.id, {"awards": [{"line": 1, "vendor": "Alpha"}]})
    reply = office.agent.sign(purchase.id)
    assert ([problem.code for problem in reply.errors], reply.state) == (
        ["forbidden"],
        "auth-required",
    )


def test_an_order_that_grows_after_approval_is_signed_anew(office):
    purchase = office.buy(line("4 piece")).quoted(quote("1000 EUR/piece")).awarded()
    assert purchase.orders[0]["total"] == "4000.00 EUR"
    purchase.send({"send_back": "s01_requisition", "comment": "Three more"})
    assert "s09_award" not in purchase.reply.results
    purchase.send(purchase.requisition | {"lines": [line("7 piece")]})
    purchase.quoted(quote("1000 EUR/piece")).send({"awards": [{"line": 1, "vendor": "Alpha"}]})
    assert purchase.reply.open[0]["proposal"]["cost"] == "7000.00 EUR"
    assert purchase.sign().send(GO).orders[0]["total"] == "7000.00 EUR"
