"""A purchase in lists."""

from tests.processes.procurement.purchase import line, quote
from tests.store.test_search import found, listing


def test_a_purchase_is_found_by_its_numbers_and_is_due_until_its_goods_are_in(office):
    purchase = office.buy(line("10 piece")).quoted(quote("10 EUR/piece"))
    purchase.awarded({"line": 1, "vendor": "Alpha"}).delivered("4 piece")
    shown = listing(office.harness, purchase.id)
    assert (shown.amount, shown.party, bool(shown.due)) == ("100.00 EUR", "Alpha", True)
    purchase.pay(purchase.invoice("40 EUR", "INV-77"))
    purchase.delivered("6 piece")
    assert listing(office.harness, purchase.id).due is None
    note = purchase.result("s13_receipt")["delivery_note"]
    for search in (shown.reference, "PR-000001", "inv-77", note, "alpha bolt"):
        assert found(office.boss, search) == [purchase.id], search
