"""Papers that resemble earlier ones, refunds, and terms on the whole invoice."""

import pytest

from tests.processes.procurement.importers.test_invoice_files import (
    allowance,
    pdf,
    send,
    tag,
    ubl_with,
)
from tests.processes.procurement.importers.test_invoices import ubl
from tests.processes.procurement.payment.test_invoice_terms import (
    delivered,
    demanded,
    late,
    ordered,
    pay,
)
from tests.processes.procurement.purchase import GO


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("INV-0077", "INV-77", True),
        ("2026/7", "2026/007", True),
        ("2026-0100", "2026-100", True),
        ("INV-10", "INV-100", False),
        ("INV-707", "INV-77", False),
    ],
)
def test_a_number_with_other_leading_zeros_is_acknowledged(office, first, second, alike):
    one, other = delivered(office, 1), delivered(office, 2)
    pay(one, one.invoice("119 EUR", first))
    assert pay(other, other.invoice("238 EUR", second), [second] if alike else []) == "238.00 EUR"


def test_leading_zeros_are_seen_within_one_answer(office):
    purchase = ordered(office).delivered("5 piece")
    purchase.pay()
    both = late(purchase, "595 EUR", "7") | purchase.delivered("5 piece").invoice("595 EUR", "007")
    assert pay(purchase, both, ["7"]) == "595.00 EUR"


def test_the_same_date_and_total_is_only_mentioned(office):
    purchase = ordered(office).delivered("5 piece")
    pay(purchase, purchase.invoice("595 EUR", "A"))
    purchase.delivered("5 piece").send(purchase.invoice("595 EUR", "B"))
    assert "same date and total as A" in purchase.warnings
    assert not demanded(purchase)


@pytest.mark.parametrize(
    ("due", "refunded", "payable"), [("0", "5", "20.00"), ("0", "-5", "20.00"), ("2", "3", "18.00")]
)
def test_what_a_credit_note_has_refunded_is_not_deducted(office, due, refunded, payable):
    note = ubl_with(sums=tag("PrepaidAmount", refunded), total=due, root="CreditNote", number="G")
    purchase = send(delivered(office, 10, "2 EUR"), {"a.xml": ubl(), "b.xml": note})
    assert f"{refunded[-1]}.00 EUR is refunded already" in purchase.warnings
    payment = purchase.sign().result("s15_payment")
    assert (payment["payable"], payment["credit_notes"][0]["number"]) == (f"{payable} EUR", "G")


def test_only_an_unread_file_may_hold_an_invoice(office):
    purchase = delivered(office, 10, "2 EUR")
    files = {"b.xml": ubl("5", root="CreditNote", number="G-1")}
    assert "holds no invoice" not in send(purchase, files).warnings
    typed = GO | {"credit_notes": [purchase.invoice("1 EUR", "G-2")["invoice"]]}
    send(purchase, files | {"c.pdf": pdf()}, typed)
    assert "Check that c.pdf holds no invoice" in purchase.warnings


@pytest.mark.parametrize(
    ("change", "field", "right", "wrong"),
    [
        (allowance(5), "discount", 25, 30),
        (allowance(5, "true"), "charge", 15, 10),
        (allowance(-5), "charge", 15, 10),
    ],
)
def test_lines_are_checked_beside_a_term_on_the_whole_invoice(office, change, field, right, wrong):
    purchase = delivered(office, 10, "2 EUR")
    bad, good = ({"i": ubl_with(change, price=n / 10, amount=n)} for n in (wrong, right))
    assert ("invoice.lines.0.price", "invoice_mismatch") in purchase.refused(GO, files=bad)
    payment = send(purchase, good).sign().result("s15_payment")
    assert (payment["payable"], payment["invoice"][field]) == ("20.00 EUR", "5.00 EUR")
    assert payment["invoice"]["lines"][0]["amount"] == f"{right}.00 EUR"


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ({"a": ubl_with(sums=tag("PrepaidAmount", 5), total=15)}, None, "R-1"),
        ({"a": ubl()}, {"b": ubl("5", root="CreditNote", number="G")}, "R-1"),
        ({"b": ubl("5", root="CreditNote", number="G")}, None, "b"),
    ],
    ids=["invoice", "invoice for a credit note", "credit note"],
)
def test_self_billing_after_a_paper_is_left_out_is_acknowledged(office, first, second, name):
    purchase = send(ordered(office, 20, "2 EUR").delivered("10 piece"), first)
    office.boss.sign(purchase.id, "send_back", to="s15_payment", comment="Check it.").accepted()
    assert demanded(send(purchase, second)) == [name]
    purchase.sign(acknowledge=[name])
    assert pay(purchase.delivered("10 piece")) == "20.00 EUR"
