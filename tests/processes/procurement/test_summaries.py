"""What a signer and a reader are told first, from the award to the last payment."""

from datetime import timedelta

from tests.processes.procurement.purchase import GO, line, quote
from tests.processes.procurement.test_documents import charts, get
from tests.processes.summaries import Seen

BIDS = "Bids after negotiation"
TO_BETA = {"awards": [{"line": 1, "vendor": "Beta"}]}


def seen(purchase, language="en"):
    return Seen(purchase.office.boss, purchase.id, language)


def negotiated(office):
    return office.buy(line("100 piece")).quoted(
        quote("10 EUR/piece", freight="50 EUR"),
        quote("12 EUR/piece", "Beta"),
        offers=[{"vendor": "Beta", "line": 1, "price": "10 EUR/piece"}],
    )


def test_the_award_shows_the_bids_after_negotiation_with_their_sources(office):
    purchase = negotiated(office).send(TO_BETA)
    page = seen(purchase)
    (award,) = page.proposals
    assert (str(award.amount), award.party, award.purpose) == ("1000.00 EUR", "Beta", "Parts")
    assert page.rows(award, BIDS) == [
        ["Line 1: Bolt | 100 pieces"],
        [
            "Beta | awarded",
            "10.00 EUR/piece | agent's word | was 12.00 EUR/piece",
            "",
            "1,000.00 EUR",
        ],
        [
            "Alpha",
            "10.00 EUR/piece | checked on the page",
            "50.00 EUR | agent's word",
            "1,050.00 EUR | +5.0%",
        ],
    ]
    assert page.facts(award)["Saved by negotiation, net"] == "200.00 EUR"
    assert award.notes == ("Each line goes to its lowest bid.",)
    german = seen(purchase, "de")
    assert (
        german.rows(german.proposals[0], "Angebote nach Verhandlung")[2][3]
        == "1.050,00 EUR | +5,0 %"
    )


def test_the_chart_follows_the_negotiated_prices(office):
    drawn = charts(get(office.harness, f"/ui/cases/{negotiated(office).id}"))
    bars = drawn["Line 1: Bolt, after negotiation"]
    assert [(name, cost) for name, _, cost in bars] == [
        ("Beta", "1,000.00 EUR"),
        ("Alpha", "1,050.00 EUR"),
    ]


def test_an_expired_bid_comes_last_and_is_no_rival(office):
    last_day = str(office.harness.now.date() + timedelta(1))
    purchase = office.buy().quoted(
        quote("1 EUR/piece", valid_until=last_day), quote("2 EUR/piece", "Beta")
    )
    office.harness.advance(timedelta(3))
    page = seen(purchase.send(TO_BETA))
    (award,) = page.proposals
    assert [row[0] for row in page.rows(award, BIDS)[1:]] == ["Beta | awarded", "Alpha | expired"]
    assert award.notes == ("Each awarded price was found in its source.",)


def test_an_amendment_names_what_each_order_was_and_the_first_award_stays_as_it_stood(office):
    purchase = negotiated(office).awarded(*TO_BETA["awards"])
    purchase.send({"send_back": "s08_negotiation", "comment": "Beta withdrew"}, {"offers": []})
    page = seen(purchase.send({"awards": [{"line": 1, "vendor": "Alpha"}]}))
    (amendment,) = page.proposals
    assert (amendment.purpose, amendment.reference) == ("Amendment: Parts", "PO-000001")
    assert page.rows(amendment, "Orders") == [
        ["Alpha | 1 line", "1,050.00 EUR"],
        ["Beta | PO-000001", "cancelled | was 1,000.00 EUR"],
    ]
    (first,) = page.results("s09_award")
    assert (first.purpose, page.rows(first, BIDS)[1][-1]) == ("Parts", "1,000.00 EUR")
    assert page.facts(page.whole)["Orders being amended"] == "PO-000001"


def test_a_contract_shows_its_terms(office):
    purchase = negotiated(office).send(TO_BETA).sign().send(GO, {"needed": True, "terms": "Net 30"})
    page = seen(purchase)
    (contract,) = page.proposals
    assert (str(contract.amount), contract.party) == ("1000.00 EUR", "Beta")
    assert page.rows(contract, "Terms") == [["Net 30"]]


def test_each_part_payment_has_its_own_delivery_and_the_case_adds_them_up(office):
    purchase = negotiated(office).awarded(*TO_BETA["awards"])
    purchase.delivered("40 piece", "30 piece", "10 piece").pay(purchase.invoice("300 EUR"))
    page = seen(purchase.delivered("20 piece").send(GO))
    (first,), (second,) = page.results("s15_payment"), page.proposals
    assert page.rows(first, "Delivery DN-1") == [
        ["Bolt", "10.00 EUR/piece", "100 pieces", "40 pieces", "10 pieces", "30 pieces"]
    ]
    assert page.rows(first, "Invoices")[0][2:] == [
        "300.00 EUR",
        "300.00 EUR | no file attached",
    ]
    assert "INV-1 matches" in first.notes[0]
    assert (str(second.amount), second.party, second.notes) == ("200.00 EUR", "Beta", ())
    assert page.facts(second)["Paid before"] == "300.00 EUR"
    assert page.facts(second)["Settled with no invoice"] == "200.00 EUR"
    sums = page.facts(page.whole)
    assert [sums["Ordered"], sums["Received and accepted"], sums["Paid"]] == [
        "1,000.00 EUR",
        "500.00 EUR",
        "300.00 EUR",
    ]
    assert page.rows(page.whole, "Lines")[0][2:] == ["60 pieces", "50 pieces", "100 pieces"]


def test_orders_in_two_currencies_add_up_at_the_awards_rates(office):
    rate = {"currency": "USD", "rate": "0.9", "source": "Central bank"}
    purchase = office.buy(line("10 piece"), line("10 piece", item="Nut"))
    purchase.quoted(quote("10 EUR/piece"), quote("10 USD/piece", "Beta", 2), rates=[rate])
    page = seen(purchase.awarded({"line": 1, "vendor": "Alpha"}, {"line": 2, "vendor": "Beta"}))
    assert (page.whole.party, page.facts(page.whole)["Ordered"]) == ("Alpha, Beta", "190.00 EUR")
    assert [row[-1] for row in page.rows(page.whole, "Orders")] == ["100.00 EUR", "100.00 USD"]
    (award,) = page.results("s09_award")
    assert page.facts(award)["1 USD"] == "0.9 EUR | not checked | Central bank"


def test_a_payment_links_its_invoice_and_a_delivered_purchase_is_not_due(office):
    purchase = negotiated(office).awarded(*TO_BETA["awards"])
    assert str(seen(purchase).whole.due) == purchase.requisition["need_by"]
    answer = purchase.delivered("100 piece").invoice("1000 EUR")
    files = {"invoice.txt": b"Invoice INV-1, total 1,000.00 EUR"}
    office.agent.send(purchase.id, answer, files=files).accepted()
    page = seen(purchase)
    (payment,) = page.proposals
    assert page.facts(payment)["File"] == "invoice.txt"
    assert page.rows(payment, "Invoices")[0][-1] == "1,000.00 EUR"
    assert page.whole.due is None
