"""What an award changes in the orders that were issued before the case was sent back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepsign import Case
from stepsign.values import Quantity, ValueProblem

from ..models.forms import Quotes
from ..models.results import Awarded, Delivery, Order, Orders
from ..pricing import Pricing, counted
from ..problems import Review
from ..vendors.lookup import identity, spelling
from ..words import worded


@dataclass(frozen=True)
class Past:
    """The results that sending back has superseded, oldest first."""

    quotes: Sequence[Quotes]
    orders: list[Orders]
    receipts: list[Delivery]


def issued(case: Case, earlier: list[Orders]) -> dict[str, Order]:
    """The orders that vendors hold, by the vendor's identity."""
    return {identity(case, order.vendor): order for old in earlier[-1:] for order in old.orders}


def changes(case: Case, old: Order, new: Order) -> list[str]:
    before, after = ({t.line: _terms(case, t) for t in order.lines} for order in (old, new))
    pairs: dict[str, tuple[object, object]] = {
        case.text("Line {line}", line=number): (before.get(number, "-"), after.get(number, "-"))
        for number in sorted(before.keys() | after.keys())
    }
    pairs[case.text("Due date")] = old.due, new.due
    pairs[case.text("Total")] = old.total, new.total
    return [f"{what}: {was} → {now}" for what, (was, now) in pairs.items() if was != now]


def review_amendment(review: Review, pricing: Pricing, drafts: list[Order], past: Past) -> None:
    """Tell the signer what changes, and refuse to go below what has arrived."""
    case, held = review.case, issued(review.case, past.orders)
    wanted = {identity(case, draft.vendor): draft for draft in drafts}
    for key, old in held.items():
        if key not in wanted:
            case.warn(
                case.text(
                    "Order {number} to {vendor} is cancelled.", number=old.number, vendor=old.vendor
                )
            )
            continue
        for change in changes(case, old, wanted[key]):
            case.warn(
                case.text(
                    "Order {number}, revision {revision}. {change}",
                    number=old.number,
                    revision=old.revision + 1,
                    change=change,
                )
            )
    arrived = _arrived(case, past.receipts)
    for key, old in held.items():
        kept = {terms.line: terms for terms in wanted[key].lines} if key in wanted else {}
        for terms in old.lines:
            quantities = arrived.get((key, terms.line))
            if quantities and not _covers(pricing, terms, kept.get(terms.line), quantities):
                review.fault(
                    "awards",
                    "invalid",
                    "{vendor} has delivered {quantity} of {item}. Keep that as line {line}, and "
                    "award them at least as much.",
                    vendor=old.vendor,
                    quantity=" + ".join(map(str, quantities)),
                    item=terms.item,
                    line=terms.line,
                )


def warn_of_dropped_quotes(case: Case, standing: set[tuple[str, int]], past: Past) -> None:
    """Going back to the quotes must not make a rival vanish unseen."""
    vendors = {vendor for vendor, _ in standing}
    vendors |= {quote.vendor for old in past.quotes for quote in old.quotes}
    keys = {vendor: identity(case, vendor) for vendor in vendors}
    kept = {(keys[vendor], line) for vendor, line in standing}
    dropped: dict[str, set[int]] = defaultdict(set)
    for quote in (quote for old in past.quotes for quote in old.quotes):
        if (keys[quote.vendor], quote.line) not in kept:
            dropped[quote.vendor].add(quote.line)
    for vendor, lines in dropped.items():
        case.warn(
            case.text(
                "An earlier quote of {vendor} was taken out. Lines: {lines}.",
                vendor=vendor,
                lines=", ".join(map(str, sorted(lines))),
            )
        )


def _arrived(case: Case, receipts: list[Delivery]) -> dict[tuple[str, int], list[Quantity]]:
    """By vendor and line. A delivery note that was booked again counts as last booked."""
    latest = {(identity(case, r.vendor), spelling(r.delivery_note)): r for r in receipts}
    arrived = defaultdict(list)
    for (vendor, _), receipt in latest.items():
        for entry in receipt.lines:
            if entry.quantity.amount:
                arrived[vendor, entry.line].append(entry.quantity)
    return arrived


def _covers(pricing: Pricing, old: Awarded, new: Awarded | None, arrived: list[Quantity]) -> bool:
    if new is None or spelling(new.item) != spelling(old.item):
        return False
    line = pricing.lines[new.line]
    try:
        received = sum(counted(line, quantity) for quantity in arrived)
        # A tolerated over-delivery does not force the order up.
        return counted(line, new.quantity) >= min(received, counted(line, old.quantity))
    except ValueProblem:
        return False


def _terms(case: Case, terms: Awarded) -> str:
    return ", ".join(map(str, _particulars(case, terms)))


def _particulars(case: Case, terms: Awarded) -> Iterator[object]:
    yield from filter(None, (terms.item, terms.spec))
    yield from (worded(case, terms.quantity), worded(case, terms.price))
    if terms.tax_rate and terms.tax_included:
        yield case.text("including {rate}% tax", rate=f"{terms.tax_rate:f}")
    elif terms.tax_rate:
        yield case.text("plus {rate}% tax", rate=f"{terms.tax_rate:f}")
    if terms.freight:
        yield case.text("freight {freight}", freight=terms.freight)
