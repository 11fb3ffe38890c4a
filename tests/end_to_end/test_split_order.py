"""Three lines, two currencies, a split award, a send-back and a reject, over A2A.

The values are worked out here, not by the product. One dollar is 0.90 EUR.

Nord, in EUR with 19% tax
  ordered   60 plates x 12.5 kg x 2.30 = 1725.00; 2000 bolts x 8.50 / 100 = 170.00
            net 1895.00, tax 360.05, total 2255.05
  accepted  57 of 60 plates that weigh 762 kg: 723.9 kg x 2.30 = 1664.97; bolts 170.00
            net 1834.97, tax 348.64, total 2183.61
Lake, in USD with no tax
  ordered   40 plates x 12.5 kg x 2.60 = 1300.00; 15 L x 21.99 = 329.85, freight 25.00
            total 1654.85, which is 1489.37 EUR
Spent 2183.61 + 1489.37 = 3672.98. Saved 723.9 kg x (2.40 - 2.30) = 72.39.
"""

import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.end_to_end.current_client import connect
from tests.scenario import Move, play

TODAY = datetime.now(UTC).date()
GO = {"proceed": True}
PRICES = {
    "Nord": {1: "2.40 EUR/kg", 2: "8.50 EUR/100 piece", 3: "23.00 EUR/L"},
    "Lake": {1: "2.60 USD/kg", 2: "0.11 USD/piece", 3: "21.99 USD/L"},
    "Ridge": {1: "2.55 EUR/kg"},
}


@pytest.fixture
def site(tmp_path):
    for vendor, prices in PRICES.items():
        rows = "".join(f"<p>Our price: {price}</p>" for price in prices.values())
        (tmp_path / f"{vendor}.html").write_text(f"<h1>{vendor}</h1>{rows}")
    pages = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), pages) as serving:
        threading.Thread(target=serving.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}"
        serving.shutdown()


def quotes(site, *vendors):
    found = [
        {"vendor": vendor, "line": line, "price": price, "excerpt": f"Our price: {price}"}
        | {"source": f"{site}/{vendor}.html", "tax_rate": None if vendor == "Lake" else "19"}
        | ({"freight": "25 USD"} if (vendor, line) == ("Lake", 3) else {})
        for vendor in vendors
        for line, price in PRICES[vendor].items()
    ]
    return {"quotes": found, "rates": [{"currency": "USD", "rate": "0.9", "source": "Our bank"}]}


def invoice(number, total):
    return GO | {"invoice": {"number": number, "date": str(TODAY), "total": total}}


def test_a_split_order_in_two_currencies(server, token, sign, site):
    requisition = {
        "title": "Tank repair",
        "department": "Maintenance",
        "currency": "EUR",
        "need_by": str(TODAY + timedelta(days=30)),
        "lines": [
            {"item": "Plate", "quantity": "100 piece", "each": "12.5 kg"},
            {"item": "Bolt", "quantity": "2000 piece"},
            {"item": "Primer", "quantity": "15 L"},
        ],
    }
    vendors = [{"name": vendor, "source": f"{site}/{vendor}.html"} for vendor in PRICES]
    ranking = [
        {"line": line, "vendor": vendor, "cost": f"{cost} EUR"}
        for line, vendor, cost in [
            *((1, "Lake", "2925.00"), (1, "Nord", "3000.00"), (1, "Ridge", "3187.50")),
            *((2, "Nord", "170.00"), (2, "Lake", "198.00")),
            *((3, "Lake", "319.37"), (3, "Nord", "345.00")),
        ]
    ]
    awards = [
        {"line": 1, "vendor": "Nord", "quantity": "60 piece"},
        {"line": 1, "vendor": "Lake", "quantity": "40 piece"},
        {"line": 2, "vendor": "Nord"},
        {"line": 3, "vendor": "Lake"},
    ]
    orders = [
        {"vendor": "Nord", "net": "1895.00 EUR", "tax": "360.05 EUR", "total": "2255.05 EUR"},
        {"vendor": "Lake", "total": "1654.85 USD"},
    ]
    from_nord = [
        {"line": 1, "quantity": "60 piece", "weighed": "762 kg"},
        {"line": 2, "quantity": "2000 piece"},
    ]
    nord_passed = [
        {"line": 1, "accepted": "57 piece", "rejected": "3 piece"},
        {"line": 2, "accepted": "2000 piece"},
    ]
    from_lake = [{"line": 1, "quantity": "40 piece"}, {"line": 3, "quantity": "15 L"}]
    lake_passed = [{"line": entry["line"], "accepted": entry["quantity"]} for entry in from_lake]
    moves = [
        Move(requisition, "s02_assignment"),
        Move(GO, "s03_vendors"),
        Move({"vendors": vendors}, "s04_quotes"),
        Move(quotes(site, "Nord", "Ridge"), "s05_analysis"),
        Move(GO, "s06_chase"),
        Move(GO, "s07_meeting", result={"missing": ["Lake"]}),
        Move({"send_back": "s04_quotes", "comment": "Lake's quote has come"}, "s04_quotes"),
        Move(quotes(site, *PRICES), "s05_analysis"),
        Move(GO, "s06_chase", result={"ranking": ranking}),
        Move(GO, "s07_meeting", result={"missing": []}),
        Move({"attendees": ["Maintenance"], "conclusion": "As requested"}, "s08_negotiation"),
        Move({"offers": [{"vendor": "Nord", "line": 1, "price": "2.30 EUR/kg"}]}, "s09_award"),
        Move({"awards": awards}, refused="missing"),
        Move({"awards": awards, "reason": "A second source"}, "s10_order", signed_by="manager"),
        Move(GO, "s11_contract", result={"orders": orders}),
        Move({"needed": False}, "s12_delivery_notice"),
        Move(GO, "s13_receipt"),
        Move({"delivery_note": "N-1", "lines": from_nord}, "s14_inspection"),
        Move({"lines": nord_passed, "close": True}, "s15_payment"),
        Move(invoice("R-1", "2255.05 EUR"), refused="invoice_mismatch"),
        Move(
            invoice("R-2", "2183.61 EUR"),
            "s13_receipt",
            signed_by="finance",
            result={"instruction": {"payee": "Nord", "amount": "2183.61 EUR"}},
        ),
        Move({"delivery_note": "L-1", "lines": from_lake}, "s14_inspection"),
        Move({"lines": lake_passed}, "s15_payment"),
        Move(GO, "s16_report", signed_by="finance", result={"payable": "1654.85 USD"}),
        Move(GO, result={"spent": "3672.98 EUR", "saved": "72.39 EUR"}),
    ]
    with connect(server, token) as client:
        assert play(moves, client, sign).state == "completed"
