"""Discounts, rounding, prepayments, payees and repeated numbers, from invoice to payment."""

import sqlite3
from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from stepsign.processes.procurement import procurement
from stepsign.processes.procurement.settings import Settings
from stepsign.testing import Harness
from tests.processes.procurement.purchase import GO, line, quote

MISMATCH = {("invoice.total", "invoice_mismatch")}
DUPLICATE = {("invoice.number", "duplicate")}


def ordered(office, pieces=10, price="119 EUR", **terms):
    purchase = office.buy(line(f"{pieces} piece"), currency=price[-3:])
    return purchase.quoted(quote(f"{price}/piece", **terms)).awarded()


def delivered(office, pieces=10, price="119 EUR", **terms):
    return ordered(office, pieces, price, **terms).delivered(f"{pieces} piece")


def demanded(purchase):
    return sorted({w["acknowledge"] for w in purchase.reply.open[0]["warnings"]} - {None})


def pay(purchase, gate=GO, acknowledge=()):
    assert demanded(purchase.send(gate)) == list(acknowledge)
    return purchase.sign(acknowledge=list(acknowledge)).result("s15_payment")["payable"]


def late(purchase, total, number="INV-1", **more):
    return GO | {"late_invoices": [purchase.invoice(total, number, **more)["invoice"]]}


def test_discounts_and_charges_explain_a_list_price(office):
    listed = {"line": 1, "quantity": "4 piece", "price": "75 EUR/piece", "amount": "300 EUR"}
    cheap = listed | {"price": "70 EUR/piece", "amount": "280 EUR", "charge": "5 EUR"}
    for index, terms in enumerate(
        [
            {"lines": [listed | {"discount": "15 EUR"}]},
            {"lines": [listed], "discount": "-15 EUR"},
            {"lines": [cheap]},
        ]
    ):
        purchase = delivered(office, 4, "71.25 EUR")
        too_little = purchase.invoice("285 EUR", "X", lines=[listed | {"discount": "5 EUR"}])
        assert ("invoice.lines.0.price", "invoice_mismatch") in purchase.refused(too_little)
        assert pay(purchase, purchase.invoice("285 EUR", f"R{index}", **terms)) == "285.00 EUR"


@pytest.mark.parametrize(("total", "rounding"), [("123.00", "-0.38"), ("123.40", "0.02")])
def test_a_stated_rounding_is_paid_but_is_no_way_to_overpay(office, total, rounding):
    purchase = delivered(office, 1, "123.38 SEK")
    for asked, added in [("130", "6.62"), ("124.37", "0.99"), ("100", "-23.38")]:
        wrong = purchase.invoice(f"{asked} SEK", rounding=f"{added} SEK")
        assert purchase.refused(wrong) == {("invoice.rounding", "invoice_mismatch")}
    right = purchase.invoice(f"{total} SEK", rounding=f"{rounding} SEK")
    assert pay(purchase, right) == f"{total} SEK"


@pytest.mark.parametrize(("total", "prepaid"), [("833.00", "357"), ("0.00", "1190")])
def test_a_prepayment_is_deducted_and_acknowledged(office, total, prepaid):
    purchase = ordered(office, 12).delivered("10 piece")
    foreign = purchase.invoice("833 EUR", prepaid="357 USD")
    assert purchase.refused(foreign) == {("invoice.prepaid", "invoice_mismatch")}
    invoice = purchase.invoice(f"{total} EUR", prepaid=f"{prepaid} EUR")
    assert pay(purchase, invoice, ["INV-1"]) == f"{total} EUR"
    assert pay(purchase.delivered("2 piece")) == "238.00 EUR"
    assert purchase.send(GO).result("s16_report")["spent"] == "1428.00 EUR"


@pytest.mark.parametrize(
    ("pieces", "first"),
    [(3, None), (3, {}), (3, {"kind": "prepayment"}), (5, {"kind": "prepayment"})],
)
def test_what_we_paid_before_is_deducted_once(office, pieces, first):
    purchase = ordered(office).delivered(f"{pieces} piece")
    gate = GO if first is None else purchase.invoice("357 EUR", "A", **first)
    assert pay(purchase, gate, ["A"] if first else []) == "357.00 EUR"
    final = purchase.delivered(f"{10 - pieces} piece").invoice("833 EUR", "B", prepaid="357 EUR")
    assert pay(purchase, final, ["B"]) == "833.00 EUR"


@pytest.mark.parametrize("means", ["direct_debit", "card", "cash", "offset"])
def test_what_the_vendor_collects_is_settled_with_no_instruction(office, means):
    purchase = ordered(office).delivered("3 piece")
    assert pay(purchase, purchase.invoice("357 EUR", paid_by=means)) == "0.00 EUR"
    assert purchase.result("s15_payment")["instruction"] is None
    assert pay(purchase.delivered("7 piece"), GO, ["INV-1"]) == "833.00 EUR"


@pytest.mark.parametrize(
    ("total", "terms", "refund"),
    [
        ("1100", {}, "90.00"),
        ("833", {"prepaid": "357 EUR"}, "357.00"),
        ("1190", {"paid_by": "card"}, "1190.00"),
        ("0", {"prepaid": "1190 EUR"}, None),
    ],
)
def test_a_last_late_invoice_shows_what_was_overpaid(office, total, terms, refund):
    purchase = delivered(office)
    purchase.pay()
    refunds = purchase.send(late(purchase, f"{total} EUR", **terms)).result("s16_report")["refunds"]
    assert [entry["amount"] for entry in refunds] == ([f"{refund} EUR"] if refund else [])


def test_another_payee_or_account_is_acknowledged(open_office):
    office = open_office(procurement={"vendors": [{"name": "Crook", "blocked": True}]})
    purchase = ordered(office).delivered("1 piece")
    blocked = purchase.invoice("119 EUR", payee="Crook Ltd")
    assert purchase.refused(blocked) == {("invoice.payee", "blocked")}
    pay(purchase, purchase.invoice("119 EUR", "A", account="DE02 1203", payee="Alpha GmbH"))
    pay(purchase.delivered("1 piece"), purchase.invoice("119 EUR", "B", account="de021203"))
    pay(purchase.delivered("1 piece"), purchase.invoice("119 EUR", "C", account="LT12"), ["C"])
    assigned = purchase.invoice("119 EUR", "D", payee="Factor AG", payment_reference="RF18 5390")
    pay(purchase.delivered("1 piece"), assigned, ["D"])
    assert purchase.result("s15_payment")["instruction"] == {
        "payee": "Factor AG",
        "amount": "119.00 EUR",
        "reference": "RF18 5390",
    }


def test_an_unusual_invoice_is_acknowledged(office):
    purchase = ordered(office)
    for kind in ("pro_forma", "corrected", "prepayment", "self_billed", "copy"):
        invoice = purchase.delivered("1 piece").invoice("119 EUR", kind, kind=kind)
        assert pay(purchase, invoice, [kind]) == "119.00 EUR"


def test_a_corrected_invoice_replaces_the_first(office):
    purchase = ordered(office).delivered("5 piece")
    pay(purchase, purchase.invoice("595 EUR", "A"))
    corrected = late(purchase, "580 EUR", "A2", kind="corrected", corrects=["A"])
    both = corrected | purchase.delivered("5 piece").invoice("595 EUR", "B")
    assert pay(purchase, both, ["A2"]) == "580.00 EUR"


@pytest.mark.parametrize(
    ("terms", "told"),
    [
        ({"addressee": "STEEL MILL", "delivery_notes": ["dn 1"]}, ""),
        ({"addressee": "鋼鐵廠", "addressee_tax_number": "123456789"}, ""),
        ({"addressee": "Paper Mill"}, "addressed to Paper Mill"),
        ({"addressee": "Steel Mill", "addressee_tax_number": "DE987"}, "DE987"),
        ({"delivery_notes": ["LS-9"]}, "not booked on this order: LS-9"),
    ],
)
def test_the_signer_is_told_of_another_buyer_or_delivery_note(open_office, terms, told):
    ours = {"organisation": "Steel Mill Ltd", "tax_number": "DE 123456789"}
    purchase = delivered(open_office(procurement=ours))
    warnings = purchase.send(purchase.invoice("1190 EUR", **terms)).warnings
    assert told in warnings if told else not warnings
    assert not demanded(purchase)


def test_an_invoice_a_little_below_its_goods_is_paid_and_the_rest_never(office):
    purchase = ordered(office, 12, "75 EUR").delivered("4 piece")
    assert purchase.refused(purchase.invoice("269.99 EUR")) == MISMATCH
    lines = [{"line": 1, "price": "71.25 EUR/piece", "amount": "285 EUR"}]
    assert "15.00 EUR below" in purchase.send(purchase.invoice("285 EUR", lines=lines)).warnings
    assert purchase.sign().result("s15_payment")["payable"] == "285.00 EUR"
    assert purchase.delivered("4 piece").refused(purchase.invoice("315 EUR", "B")) == MISMATCH
    assert pay(purchase, purchase.invoice("300 EUR", "B")) == "300.00 EUR"
    assert pay(purchase.delivered("4 piece")) == "300.00 EUR"


@pytest.mark.parametrize(
    ("price", "tax", "amount", "total", "too_much"),
    [
        ("10.50 EUR", "19", "10.50 EUR", "12.50 EUR", "12.52 EUR"),
        ("10.50 EUR", "19", "10.50 EUR", "12.49 EUR", "12.52 EUR"),
        ("6330 TWD", "5", "6330 TWD", "6647.00 TWD", "6648 TWD"),
        ("6330 TWD", "5", "6330 TWD", "6646.00 TWD", "6646.90 TWD"),
        ("109.50 TWD", "5", "110 TWD", "116.00 TWD", "117 TWD"),
    ],
)
def test_each_invoice_rounds_for_itself(office, price, tax, amount, total, too_much):
    purchase = ordered(office, 6, price, tax_rate=tax)
    for number in "123456":
        assert purchase.delivered("1 piece").refused(purchase.invoice(too_much, number)) == MISMATCH
        invoice = purchase.invoice(total, number, lines=[{"line": 1, "amount": amount}])
        assert "below" not in purchase.send(invoice).warnings
        assert purchase.sign().result("s15_payment")["payable"] == total


def test_our_own_amounts_keep_their_cents(office):
    assert pay(delivered(office, 1, "6330 TWD", tax_rate="5")) == "6646.50 TWD"


@pytest.mark.parametrize("units", [{"TWD": "0.001"}, {"JPY": "0.5"}, {"TWD": 0}, {"XYZ": 1}])
def test_a_currency_unit_must_be_payable(units):
    with pytest.raises(ValidationError, match="currency_units"):
        Settings(currency_units=units)


def test_a_number_may_come_again_after_300_days_for_another_amount(office):
    first, second, third = (delivered(office, pieces) for pieces in (1, 2, 3))

    def invoice(purchase, total, days_ago):
        return purchase.invoice(total, "1", date=str(purchase.today - timedelta(days_ago)))

    pay(first, invoice(first, "119 EUR", 300))
    assert second.refused(invoice(second, "238 EUR", 1)) == DUPLICATE
    assert second.refused(invoice(second, "119 EUR", 0)) == DUPLICATE
    second.send(invoice(second, "238 EUR", 0))
    assert third.refused(invoice(third, "357 EUR", 0)) == DUPLICATE
    assert demanded(second) == ["1"]
    assert second.sign(acknowledge=["1"]).result("s15_payment")["payable"] == "238.00 EUR"
    assert third.refused(invoice(third, "357 EUR", 0)) == DUPLICATE


RENAMED = {"vendors": [{"name": "Alpha Industrial Ltd", "aliases": ["Alpha"]}]}


@pytest.mark.parametrize(("before", "after"), [({}, RENAMED), (RENAMED, {})])
def test_a_change_of_the_register_frees_no_number(open_office, tmp_path, before, after):
    db = str(tmp_path / "cases.db")
    office = open_office(db=db, procurement=before)
    first, second = delivered(office), delivered(office)
    papers = first.invoice("1190 EUR", "INV-77")
    papers["credit_notes"] = [first.invoice("5 EUR", "CN-1")["invoice"]]
    pay(first, papers)
    if after:  # these are the keys that version 0.1.0 stores too
        stored = sqlite3.connect(db)
        assert set(stored.execute("SELECT key FROM claims")) == {
            ("invoice:alpha:inv77",),
            ("credit:alpha:cn1",),
        }
        stored.close()
    with Harness(procurement, db=db, procurement=after) as restarted:
        office.agent = restarted.agent("colleague", "buyer")
        assert second.refused(papers) == DUPLICATE | {("credit_notes.0.number", "duplicate")}


def test_a_tax_number_finds_a_duplicate_under_another_name(office):
    first = delivered(office)
    pay(first, first.invoice("1190 EUR", vendor_tax_number="DE 123456789"))
    second = office.buy().quoted(quote("119 EUR/piece", "Beta"))
    second.awarded({"line": 1, "vendor": "Beta"}).delivered("10 piece")
    assert second.refused(second.invoice("1190 EUR", vendor_tax_number="123456789")) == DUPLICATE
    assert pay(second, second.invoice("1190 EUR", vendor_tax_number="555")) == "1190.00 EUR"


ROUNDS = st.fixed_dictionaries(
    {
        "pieces": st.integers(1, 4),
        "covers": st.sampled_from(["this", "this", "open", None]),
        "percent": st.sampled_from([100, 100, 100, 95, 80, 104]),
        "discount": st.sampled_from([0, 3]),
        "prepaid": st.sampled_from([0, 0, 30, 100]),
        "rounded": st.booleans(),
        "credit": st.sampled_from([0, 0, 7]),
        "paid_by": st.sampled_from([None, None, "direct_debit"]),
        "kind": st.sampled_from([None, None, None, "prepayment"]),
    }
)


@pytest.mark.more
@settings(
    max_examples=12,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(price=st.decimals("5", "90", places=2), rounds=st.lists(ROUNDS, min_size=3, max_size=5))
def test_no_mix_of_terms_pays_more_than_was_accepted(office, price, rounds):
    cent = Decimal("0.01")
    purchase = ordered(office, sum(r["pieces"] for r in rounds), f"{price} EUR", tax_rate="19")
    each, uninvoiced, allowed, paid = price * Decimal("1.19"), 0, 2 * cent, 0
    for index, drawn in enumerate(rounds):
        number, pieces = f"{purchase.id}-{index}", drawn["pieces"]
        purchase.delivered(f"{pieces} piece")
        uninvoiced += pieces
        billed = uninvoiced if drawn["covers"] == "open" else pieces
        gross = (billed * each * drawn["percent"] / 100).quantize(cent)
        prepaid = (gross * drawn["prepaid"] / 100).quantize(cent)
        total = (gross - prepaid).quantize(1 if drawn["rounded"] else cent)
        rounding = total - gross + prepaid
        listed = {"line": 1, "amount": f"{billed * price + drawn['discount']} EUR"}
        invoice = purchase.invoice(
            f"{total} EUR",
            number,
            prepaid=f"{prepaid} EUR",
            rounding=f"{rounding} EUR",
            lines=[listed | {"discount": f"{drawn['discount']} EUR"}],
            paid_by=drawn["paid_by"],
            kind=drawn["kind"],
        )
        note = purchase.invoice(f"{drawn['credit']} EUR", number)["invoice"]
        gate = GO | {"credit_notes": [note] if drawn["credit"] else []}
        purchase.reply = office.agent.send(purchase.id, gate | (invoice if drawn["covers"] else {}))
        if purchase.reply.errors:
            assert {problem.code for problem in purchase.reply.errors} == {"invoice_mismatch"}
            purchase.send(gate)
        payment = purchase.sign(acknowledge=demanded(purchase)).result("s15_payment")
        payable = Decimal(payment["payable"].split()[0])
        allowed += pieces * each - drawn["credit"]
        if payment["invoice"]:
            uninvoiced = 0
            allowed += max(rounding, 0) + cent
            if drawn["paid_by"]:
                allowed -= total
            if payment["matches"][0]["delivery_notes"] == [payment["delivery_note"]]:
                allowed -= prepaid
        paid += payable
        assert payable == 0 or paid <= allowed


def test_a_currency_unit_rounds_our_own_amounts(open_office):
    office = open_office(procurement={"currency_units": {"TWD": 1}})
    purchase = ordered(office, 3, "6330 TWD", tax_rate="5")
    assert (purchase.orders[0]["tax"], purchase.orders[0]["total"]) == (
        "950.00 TWD",
        "19940.00 TWD",
    )
    assert [pay(purchase.delivered("1 piece")) for _ in "12"] == ["6647.00 TWD", "6646.00 TWD"]
    assert pay(purchase.delivered("1 piece"), purchase.invoice("6646.50 TWD")) == "6646.50 TWD"
