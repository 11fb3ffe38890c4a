"""A deposit on the award, and what an order takes from the register."""

from tests.processes.procurement.purchase import GO, quote

AWARDS = {"awards": [{"line": 1, "vendor": "Alpha"}]}


def test_the_signer_sees_a_deposit_and_the_order_keeps_it(office):
    purchase = office.buy().quoted(quote("100 EUR/piece", tax_rate="5"))
    assert purchase.refused(AWARDS | {"deposit": "130"}) == {("deposit", "invalid")}
    purchase.send(AWARDS | {"deposit": "30 %"})
    assert "deposit of 30% before it delivers: 315.00 EUR" in purchase.warnings
    (order,) = purchase.sign().send(GO).orders
    assert (order["deposit"], order["deposit_amount"]) == ("30", "315.00 EUR")


def test_an_amendment_cannot_slip_a_deposit_in(office):
    purchase = office.buy().quoted(quote("100 EUR/piece")).awarded()
    purchase.send({"send_back": "s09_award", "comment": "Deposit"}, AWARDS | {"deposit": 50})
    assert "revision 2. Deposit (%): - → 50" in purchase.warnings
    assert purchase.sign().send(GO).orders[0]["revision"] == 2
