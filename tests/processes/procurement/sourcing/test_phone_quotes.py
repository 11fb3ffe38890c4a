"""A person may attest a quote given by phone."""

import pytest

from tests.processes.procurement.purchase import GO

CALL = {"vendor": "Alpha", "line": 1, "price": "5 EUR/piece", "excerpt": "5 EUR a piece, he said"}


@pytest.mark.parametrize("source", ["Phone call with their sales desk", "telefonisch", "業務來電"])
def test_a_person_attests_it_and_the_signer_sees_who(office, source):
    purchase, quotes = office.buy().shortlisted(), {"quotes": [CALL | {"source": source}]}
    assert purchase.refused(quotes) == {("quotes.0.source", "no_evidence")}
    purchase.reply = office.harness.person("lin", "buyer").send(purchase.id, quotes).accepted()

    purchase.send({"send_back": "s04_quotes", "comment": "A late quote"})
    taxed = {"quotes": [quotes["quotes"][0] | {"tax_rate": "20"}]}
    assert purchase.refused(taxed) == {("quotes.0.source", "no_evidence")}
    purchase.send(quotes, GO, GO, {"not_held": "A standard part"}, {"offers": []})
    purchase.send({"awards": [{"line": 1, "vendor": "Alpha"}]})
    assert "lin attests that Alpha gave its quote by phone" in purchase.warnings
