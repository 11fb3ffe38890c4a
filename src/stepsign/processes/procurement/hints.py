"""What a step's instructions add about this very case, and what to search for."""

from stepsign import Case, Search

from .models.forms import Line, Requisition, Shortlist
from .models.results import Bid, Delivery, Inspected
from .orders.balance import Account
from .pricing import as_quantity

_SEARCHED_LINES = 5  # a longer query finds nothing


def named(line: Line) -> str:
    return f"{line.item} {line.spec}" if line.spec else line.item


def vendor_search(case: Case, asked: Requisition) -> Search:
    return Search(
        case.text("{goods} supplier manufacturer", goods=_keywords(asked)),
        [case.text("Makers' and dealers' own sites"), case.text("Trade directories and markets")],
    )


def quote_search(case: Case, asked: Requisition, listed: Shortlist) -> Search:
    return Search(
        case.text("{goods} quote unit price", goods=_keywords(asked)),
        [f"{vendor.name} {vendor.source}" for vendor in listed.vendors],
    )


def lines(case: Case, asked: Requisition) -> str:
    rows = []
    for number, line in enumerate(asked.lines, 1):
        each = case.text(" ({each} each)", each=line.each) if line.each else ""
        rows.append(_row(case, number, f"{named(line)}, {line.quantity}{each}"))
    return "\n".join(rows)


def shortlist(case: Case, asked: Requisition, listed: Shortlist) -> str:
    heading = case.text(
        "Shortlist: {vendors}. Quotes are compared in {currency}.",
        vendors="; ".join(vendor.name for vendor in listed.vendors),
        currency=asked.currency,
    )
    return f"{heading}\n{lines(case, asked)}"


def ranking(case: Case, bids: list[Bid]) -> str:
    rows = (_row(case, bid.line, f"{bid.vendor}, {bid.price}, {bid.cost}") for bid in bids)
    return "\n".join([case.text("Valid quotes and their costs, cheapest first:"), *rows])


def outstanding(case: Case, accounts: dict[str, Account]) -> str:
    rows = []
    for vendor, account in accounts.items():
        if account.is_open:
            rows.append(case.text("Still due from {vendor}:", vendor=vendor))
            for number, gap in account.shortfall.items():
                line = account.pricing.lines[number]
                rows.append(_row(case, number, f"{named(line)}, {as_quantity(line, gap)}"))
    return "\n".join(rows)


def received(case: Case, delivery: Delivery) -> str:
    rows = (_row(case, entry.line, entry.quantity) for entry in delivery.lines)
    heading = case.text(
        "Received from {vendor} on note {note}:",
        vendor=delivery.vendor,
        note=delivery.delivery_note,
    )
    return "\n".join([heading, *rows])


def accepted(case: Case, delivery: Inspected) -> str:
    """Leaves the amount out: an invoice's total is to be read from the invoice."""
    rows = (_row(case, entry.line, entry.accepted) for entry in delivery.lines)
    heading = case.text(
        "Accepted from {vendor} on note {note}:",
        vendor=delivery.vendor,
        note=delivery.delivery_note,
    )
    return "\n".join([heading, *rows])


def _row(case: Case, number: int, details: object) -> str:
    return case.text("Line {line}: {details}", line=number, details=details)


def _keywords(asked: Requisition) -> str:
    return " ".join(named(line) for line in asked.lines[:_SEARCHED_LINES])
