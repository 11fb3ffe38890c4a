"""Invoices, credit notes and what is paid for them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal
from threading import Barrier

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from tests.processes.procurement.purchase import GO, line, quote


def ordered(office, pieces=10):
    return office.buy(line(f"{pieces} piece")).quoted(quote("20 EUR/piece")).awarded()


def paper(purchase, total, number="INV-1", **more):
    return purchase.invoice(total, number, **more)["invoice"]


def credit(purchase, total, number="CN-1", **more):
    return GO | {"credit_notes": [paper(purchase, total, number, **more)]}


def covered(purchase, step="s15_payment"):
    return {match["number"]: match["delivery_notes"] for match in purchase.result(step)["matches"]}


@pytest.fixture
def stack(db):
    with ExitStack() as opened:
        yield opened


def test_a_payment_yields_an_instruction(office):
    purchase = ordered(office).delivered("10 piece")
    purchase.pay(purchase.invoice("200 EUR", vendor="ALPHA GmbH", order_number="po 000001"))
    assert purchase.result("s15_payment")["instruction"] == {
        "payee": "Alpha",
        "amount": "200.00 EUR",
        "reference": "PO-000001 INV-1",
    }


def test_papers_of_another_vendor_order_currency_or_time_are_refused(office):
    purchase = ordered(office).delivered("10 piece")
    for field, value, code in [
        ("vendor", "Beta", "invoice_mismatch"),
        ("order_number", "PO-000002", "invoice_mismatch"),
        ("total", "200 USD", "invoice_mismatch"),
        ("date", str(purchase.today + timedelta(days=3)), "invalid"),
    ]:
        wrong = paper(purchase, "200 EUR") | {field: value}
        assert purchase.refused(GO | {"invoice": wrong}) == {(f"invoice.{field}", code)}
        as_credit = GO | {"credit_notes": [wrong]}
        assert purchase.refused(as_credit) == {(f"credit_notes.0.{field}", code)}


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_of_racing_proposals_for_one_invoice_one_wins(open_office, db, stack):
    office = open_office(db=db)
    self_billed, *purchases = (ordered(office).delivered("10 piece") for _ in range(4))
    self_billed.pay()
    start = Barrier(len(purchases))
    # An engine for each, as replicas have.
    replicas = [stack.enter_context(Harness(procurement, db=db)) for _ in purchases]
    agents = [replica.agent(f"bot-{n}", "buyer") for n, replica in enumerate(replicas)]

    def propose(agent, purchase, number):
        start.wait()
        return agent.send(purchase.id, purchase.invoice("200 EUR", number))

    with ThreadPoolExecutor(len(purchases)) as pool:
        replies = list(pool.map(propose, agents, purchases, ["INV-7", "inv 7", "Inv/7"]))
    codes = sorted([problem.code for problem in reply.errors] for reply in replies)
    assert codes == [[], ["duplicate"], ["duplicate"]]
    (winner,) = (reply for reply in replies if not reply.errors)
    assert "no invoice on PO-000001" in winner.open[0]["warnings"][-1]["text"]
    number = winner.open[0]["warnings"][-1]["acknowledge"]
    paid = office.boss.sign(winner.case_id, acknowledge=[number])
    assert paid.results["s15_payment"]["payable"] == "200.00 EUR"


@pytest.mark.parametrize("deliveries", [["10 piece"], ["4 piece", "6 piece"]])
def test_an_invoice_like_goods_self_billed_elsewhere_must_be_acknowledged(office, deliveries):
    earlier = ordered(office)
    for quantity in deliveries:
        earlier.delivered(quantity).pay()
    assert earlier.send(GO).reply.state == "completed"
    later = ordered(office).delivered("10 piece")
    later.send(later.invoice("200 EUR"))
    assert office.boss.sign(later.id).errors
    assert office.boss.sign(later.id, acknowledge=["INV-1"]).step == "s16_report"


@pytest.mark.parametrize(
    ("total", "pieces", "notes"),
    [("80 EUR", 4, ["DN-1"]), ("200 EUR", 10, ["DN-1", "DN-2"]), ("120 EUR", 6, ["DN-2"])],
)
def test_self_billed_goods_are_not_paid_again(office, total, pieces, notes):
    purchase = ordered(office)
    assert purchase.delivered("4 piece").pay() == "80.00 EUR"
    lines = [{"line": 1, "quantity": f"{pieces} piece", "amount": total}]
    assert purchase.delivered("6 piece").pay(purchase.invoice(total, lines=lines)) == "120.00 EUR"
    assert covered(purchase) == {"INV-1": notes}


def test_a_late_invoice_comes_beside_the_new_one_and_only_once(office):
    purchase = ordered(office)
    purchase.delivered("2 piece").pay()
    both = purchase.invoice("60 EUR", "B") | {"late_invoices": [paper(purchase, "40 EUR", "A")]}
    assert purchase.delivered("3 piece").pay(both) == "60.00 EUR"
    assert covered(purchase) == {"A": ["DN-1"], "B": ["DN-2"]}
    purchase.delivered("5 piece")
    assert purchase.refused(purchase.invoice("40 EUR", "a")) == {("invoice.number", "duplicate")}
    renumbered = purchase.invoice("140 EUR", "C")
    assert purchase.refused(renumbered) == {("invoice.total", "invoice_mismatch")}
    named = purchase.invoice("100 EUR", "C", delivery_notes=["DN-1"])
    assert purchase.refused(named) == {("invoice.delivery_notes", "invoice_mismatch")}


def test_an_invoice_after_the_last_payment_is_recorded_with_the_report(office):
    purchase, other = (ordered(office).delivered("10 piece") for _ in "12")
    purchase.pay()
    wrong = GO | {"late_invoices": [paper(purchase, "210 EUR")]}
    assert purchase.refused(wrong) == {("late_invoices.0.total", "invoice_mismatch")}
    purchase.send(GO | {"late_invoices": [paper(purchase, "200 EUR")]})
    assert covered(purchase, "s16_report") == {"INV-1": ["DN-1"]}
    assert purchase.result("s16_report")["spent"] == "200.00 EUR"
    assert other.refused(other.invoice("200 EUR")) == {("invoice.number", "duplicate")}


def test_a_setting_makes_the_invoice_compulsory_except_for_rejects(open_office):
    purchase = ordered(open_office(procurement={"invoice_required": True}))
    purchase.delivered("10 piece", "0 piece", "10 piece")
    assert purchase.refused(purchase.invoice("200 EUR")) == {("invoice.total", "invoice_mismatch")}
    assert "nothing is owed" in purchase.send(GO).warnings
    payment = purchase.sign().result("s15_payment")
    assert (payment["payable"], payment["instruction"]) == ("0.00 EUR", None)
    assert purchase.delivered("10 piece").refused(GO) == {("invoice", "missing")}
    assert purchase.pay(purchase.invoice("200 EUR")) == "200.00 EUR"


def test_credit_notes_count_once_and_carry_forward(office):
    purchase = ordered(office).delivered("2 piece")
    twice = GO | {"credit_notes": [paper(purchase, "5 EUR", n) for n in ("CN-1", "cn 1")]}
    assert purchase.refused(twice) == {("credit_notes.1.number", "duplicate")}
    assert purchase.pay(credit(purchase, "-70 EUR")) == "0.00 EUR"
    assert purchase.result("s15_payment")["credit_left"] == "30.00 EUR"
    again = credit(purchase.delivered("5 piece"), "70 EUR", "cn1")
    assert purchase.refused(again) == {("credit_notes.0.number", "duplicate")}
    assert purchase.pay(purchase.invoice("100 EUR")) == "70.00 EUR"
    assert purchase.delivered("3 piece").pay(credit(purchase, "75 EUR", "CN-2")) == "0.00 EUR"
    report = purchase.send(GO).result("s16_report")
    assert report["spent"] == "70.00 EUR"
    assert report["refunds"] == [{"vendor": "Alpha", "amount": "15.00 EUR"}]


def test_a_credit_note_for_billed_rejects_is_not_deducted_twice(office):
    purchase = ordered(office).delivered("10 piece", "5 piece", "5 piece")
    too_small = credit(purchase, "90 EUR") | purchase.invoice("200 EUR")
    assert purchase.refused(too_small) == {("invoice.total", "invoice_mismatch")}
    assert purchase.pay(credit(purchase, "100 EUR") | purchase.invoice("200 EUR")) == "100.00 EUR"
    assert purchase.delivered("5 piece").pay(purchase.invoice("100 EUR", "INV-2")) == "100.00 EUR"


def test_an_unread_file_is_not_taken_for_no_invoice(office):
    purchase = ordered(office).delivered("10 piece")
    scans = {"invoice.png": b"\x89PNG one", "credit.png": b"\x89PNG two"}
    assert purchase.refused(credit(purchase, "5 EUR"), files=scans) == {("invoice", "missing")}


ROUNDS = st.fixed_dictionaries(
    {
        "accepted": st.integers(0, 4),
        "rejected": st.integers(1, 2),
        "billed": st.sampled_from(["this", "this", "all", "previous", "rejects", None]),
        "cents_over": st.sampled_from([1, 1, 0, -1, 2, 500]),
        "credit": st.sampled_from([0, 0, 1, 700]),
    }
)


@pytest.mark.more
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    price=st.decimals("0.0050", "30", places=4),
    tax=st.sampled_from([0, 13, 19]),
    rounds=st.lists(ROUNDS, min_size=3, max_size=6),
)
def test_payments_never_exceed_the_accepted_goods_plus_their_rounding(office, price, tax, rounds):
    cent = Decimal("0.01")

    def worth(pieces):
        net = (pieces * price).quantize(cent, ROUND_HALF_UP)
        return net + (net * tax / 100).quantize(cent, ROUND_HALF_UP)

    purchase = office.buy(line("100 piece"))
    purchase.quoted(quote(f"{price:.5f} EUR/piece", tax_rate=str(tax))).awarded()
    pieces = previous = paid = credited = rounding = forgone = 0
    for index, drawn in enumerate(rounds):
        good, bad, number = drawn["accepted"], drawn["rejected"], f"{purchase.id}-{index}"
        purchase.delivered(f"{good + bad} piece", f"{good} piece", f"{bad} piece")
        pieces += good
        gate = credit(purchase, f"{drawn['credit'] * cent} EUR", number) if drawn["credit"] else GO
        credited += drawn["credit"] * cent
        billed = {"this": good, "all": pieces, "previous": previous, "rejects": good + bad}
        attempt = gate
        if drawn["billed"]:
            asked = worth(billed[drawn["billed"]]) + drawn["cents_over"] * cent
            attempt = gate | purchase.invoice(f"{asked} EUR", number)
        purchase.reply = office.agent.send(purchase.id, attempt)
        if purchase.reply.errors:
            assert {problem.code for problem in purchase.reply.errors} == {"invoice_mismatch"}
            purchase.send(gate)
        # An earlier example may have self-billed the same amount to this vendor.
        asked_for = [w["acknowledge"] for w in purchase.reply.open[0]["warnings"]]
        purchase.sign(acknowledge=list(filter(None, asked_for)))
        payable = Decimal(purchase.result("s15_payment")["payable"].split()[0])
        paid, previous = paid + payable, good
        assert payable >= 0
        matches = purchase.result("s15_payment")["matches"]
        rounding += 2 * cent * len(matches)  # of a line and of the tax
        forgone += sum(Decimal(m["underbilled"].split()[0]) for m in matches if m["underbilled"])
        least = worth(pieces) - credited - forgone - rounding - cent
        assert least <= paid <= worth(pieces) + rounding + cent


def test_rejecting_the_second_payment_leaves_the_order_to_be_paid(office):
    purchase = ordered(office).delivered("6 piece")
    purchase.pay(purchase.invoice("120 EUR"))
    second = purchase.invoice("80 EUR", "INV-2")
    purchase.delivered("4 piece").send(second).sign(decision="reject", comment="Not yet.")
    assert (purchase.reply.state, purchase.reply.step) == ("input-required", "s15_payment")
    assert purchase.pay(second) == "80.00 EUR"
    assert purchase.send(GO).reply.state == "completed"
