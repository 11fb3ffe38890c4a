"""A purchase's row in the list of cases, and the words that find it."""

from tests.processes.procurement.purchase import line, quote
from tests.processes.procurement.test_documents import get


def test_a_row_follows_the_purchase_and_each_of_its_numbers_finds_it(office, caplog):
    def listed(words=""):
        return get(office.harness, f"/ui?q={words}").text

    purchase = office.buy(line("100 piece", item="Flange")).quoted(quote("10 EUR/piece")).awarded()
    purchase.delivered("30 piece").send(purchase.invoice("300 EUR", "INV-77"))
    assert "300.00 EUR" in listed()
    purchase.sign()
    assert "1,000.00 EUR" in listed()
    assert "300.00 EUR" not in listed()
    for words in ("PR-000001", "PO-000001", "DN-1", "INV-77", "gamma", "flange"):
        assert purchase.id in listed(words), words
    assert purchase.id not in listed("INV-78")
    purchase.delivered("70 piece")
    assert "is not listed" not in caplog.text
