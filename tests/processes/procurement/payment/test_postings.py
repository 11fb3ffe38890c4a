"""What step 15 enters in the books."""

import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

from stepsign.processes.procurement import procurement
from stepsign.processes.procurement.books.order_book import order_book
from stepsign.processes.procurement.books.payables import payables
from stepsign.store.query_reader import QueryReader
from stepsign.testing import Harness
from tests.processes.procurement.purchase import GO, line, quote
from tests.releases.dumps import restore
from tests.releases.test_releases import known

LATER = GO | {"invoice_later": True}


def entries(harness, book, where=""):
    with harness._engine.store.reading() as db:
        return QueryReader(db, procurement).entries(book, where)


def parts(entry):
    """Those that it has. They must add up to its amount."""
    signs = {"goods": 1, "expense": 1, "tax": 1, "deposit": 1, "withheld": -1, "paid_otherwise": -1}
    found = {name: getattr(entry, name).amount for name in signs if getattr(entry, name)}
    assert sum(signs[name] * part for name, part in found.items()) == entry.amount.amount
    return found


def ordered(office, **award):
    return office.buy(line("10 piece")).quoted(quote("10 EUR/piece", tax_rate=10)).awarded(**award)


def test_a_payment_for_a_run_has_no_instruction(open_office):
    office = open_office(procurement={"pay_by": "run"})
    purchase = ordered(office).delivered("4 piece")
    assert purchase.pay(purchase.invoice("44 EUR")) == "44.00 EUR"
    assert purchase.result("s15_payment")["instruction"] is None
    (entry,) = entries(office.harness, payables)
    assert (entry.pay_by, entry.due, entry.document) == ("run", purchase.today, "INV-1")
    assert parts(entry) == {"goods": 40, "tax": 4}
    (goods,) = entries(office.harness, order_book, "kind = 'invoiced'")
    assert (str(goods.quantity), goods.net.amount) == ("4 piece", 40)


def test_goods_whose_invoice_comes_later_are_not_paid_with_the_next(office):
    purchase = ordered(office).delivered("4 piece")
    assert purchase.refused(purchase.invoice("44 EUR") | LATER) == {("invoice_later", "invalid")}
    assert purchase.send(LATER).reply.step == "s13_receipt"
    assert not entries(office.harness, payables)
    assert purchase.delivered("6 piece").pay() == "66.00 EUR"
    late = GO | {"late_invoices": [purchase.invoice("44 EUR", delivery_notes=["DN-1"])["invoice"]]}
    assert purchase.refused(late) == {("late_invoices.0", "invalid")}
    assert purchase.send(GO).result("s16_report")["spent"] == "110.00 EUR"


def test_what_the_release_signed_counts_as_paid(tmp_path):
    notes = restore(db := tmp_path / "old.db")
    kept, made_at = notes["processes"]["procurement"], datetime.fromisoformat(notes["made_at"])
    with Harness(procurement, start=made_at, db=db, procurement={"pay_by": "run"}) as harness:
        signer = known(harness, kept["signer"], "person")
        for case in (case for case in kept["cases"] if case["next"] == "sign"):
            signer.sign(case["id"]).accepted()
        approved = entries(harness, payables)
        goods = entries(harness, order_book, "kind = 'invoiced'")
    with closing(sqlite3.connect(db)) as database:
        signed = database.execute("SELECT payable FROM procurement_s15_payment").fetchall()
    assert signed
    assert sorted(e.amount.amount for e in approved) == sorted(Decimal(p) for (p,) in signed)
    assert {entry.pay_by for entry in approved} == {"instruction"}
    assert sum(parts(entry)["goods"] for entry in approved) == sum(e.net.amount for e in goods)
