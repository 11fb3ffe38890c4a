"""What a step's instructions add about this very case, and what to search for.

A hint is worked out anew for each reader, so its lines can be joined as strings.
"""

from stepsign import Case, Search

from . import steps
from .delivery import services
from .listing import joined
from .models.forms import Line
from .models.results import Bid
from .orders.balance import accounts_of, passed
from .pricing import as_quantity

_SEARCHED_LINES = 5  # a longer query finds nothing


def named(line: Line) -> str:
    return f"{line.item} {line.spec}" if line.spec else line.item


def vendor_search(case: Case) -> Search:
    return Search(
        case.text("{goods} supplier manufacturer", goods=_keywords(case)),
        [case.text("Makers' and dealers' own sites"), case.text("Trade directories and markets")],
    )


def quote_search(case: Case) -> Search:
    return Search(
        case.text("{goods} quote unit price", goods=_keywords(case)),
        [f"{vendor.name} {vendor.source}" for vendor in case[steps.vendors].vendors],
    )


def lines(case: Case) -> str:
    rows = []
    for number, line in enumerate(case[steps.requisition].lines, 1):
        each = case.text(" ({each} each)", each=line.each) if line.each else ""
        rows.append(_row(case, number, named(line), joined(case, "", [line.quantity, each])))
    return "\n".join(rows)


def shortlist(case: Case) -> str:
    heading = case.text(
        "Shortlist: {vendors}. Quotes are compared in {currency}.",
        vendors="; ".join(vendor.name for vendor in case[steps.vendors].vendors),
        currency=case[steps.requisition].currency,
    )
    return f"{heading}\n{lines(case)}"


def ranking(case: Case, bids: list[Bid]) -> str:
    rows = (_row(case, bid.line, bid.vendor, bid.price, bid.cost) for bid in bids)
    return "\n".join([case.text("Valid quotes and their costs, cheapest first:"), *rows])


def outstanding(case: Case) -> str:
    rows = []
    for vendor, account in accounts_of(case).items():
        if account.due:
            rows.append(case.text("Still due from {vendor}:", vendor=vendor))
            for number, gap in account.due.items():
                line = account.pricing.lines[number]
                rows.append(_row(case, number, named(line), as_quantity(line, gap)))
                if line.kind == "service":
                    rows.append(
                        case.text(
                            "This is a service. It is confirmed by {names}.",
                            names=services.described(case),
                        )
                    )
    return "\n".join(rows)


def received(case: Case) -> str:
    got = case[steps.receipt]
    heading = case.text(
        "Received from {vendor} on note {note}:", vendor=got.vendor, note=got.delivery_note
    )
    return "\n".join([heading, *(_row(case, entry.line, entry.quantity) for entry in got.lines)])


def accepted(case: Case) -> str:
    """Leaves the amount out: an invoice's total is to be read from the invoice."""
    got = passed(case)
    heading = case.text(
        "Accepted from {vendor} on note {note}:", vendor=got.vendor, note=got.delivery_note
    )
    return "\n".join([heading, *(_row(case, entry.line, entry.accepted) for entry in got.lines)])


def _row(case: Case, number: int, *details: object) -> str:
    return case.text("Line {line}: {details}", line=number, details=details)


def _keywords(case: Case) -> str:
    return " ".join(named(line) for line in case[steps.requisition].lines[:_SEARCHED_LINES])
