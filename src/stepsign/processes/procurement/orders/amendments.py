"""What an award changes in the orders that were issued before the case was sent back."""

from collections import defaultdict

from stepsign import Case
from stepsign.values import Quantity, ValueProblem

from .. import steps
from ..listing import joined
from ..models.results import Awarded, Order
from ..pricing import Pricing, counted
from ..problems import Review
from ..vendors.lookup import identity, spelling


def issued(case: Case) -> dict[str, Order]:
    """The orders that vendors hold, by the vendor's identity."""
    latest = case.superseded(steps.order)[-1:]
    return {identity(case, order.vendor): order for old in latest for order in old.orders}


def changes(case: Case, old: Order, new: Order) -> list[str]:
    def change(what: str, was: object, now: object) -> str:
        return case.text("{what}: {was} → {now}", what=what, was=was, now=now)

    before, after = ({terms.line: terms for terms in order.lines} for order in (old, new))
    found = []
    for number in sorted(before.keys() | after.keys()):
        was, now = before.get(number), after.get(number)
        if not (was and now) or _compared(was) != _compared(now):
            line = case.text("Line {line}", line=number)
            found.append(change(line, _described(case, was), _described(case, now)))
    if old.due != new.due:
        found.append(change(case.text("Due date"), old.due or "-", new.due))
    if old.total != new.total:
        found.append(change(case.text("Total"), old.total, new.total))
    return found


def review_amendment(review: Review, pricing: Pricing, drafts: list[Order]) -> None:
    """Tell the signer what changes, and refuse to go below what has arrived."""
    case, held = review.case, issued(review.case)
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
    arrived = _arrived(case)
    for key, old in held.items():
        kept = {terms.line: terms for terms in wanted[key].lines} if key in wanted else {}
        for terms in old.lines:
            quantities = arrived.get((key, terms.line))
            if quantities and not _covers(pricing, terms, kept.get(terms.line), quantities):
                review.refuse(
                    "awards",
                    "invalid",
                    "{vendor} has delivered {quantity} of {item}. Keep that as line {line}, and "
                    "award them at least as much.",
                    vendor=old.vendor,
                    quantity=joined(case, " + ", quantities),
                    item=terms.item,
                    line=terms.line,
                )


def warn_of_dropped_quotes(case: Case, standing: set[tuple[str, int]]) -> None:
    """Going back to the quotes must not make a rival vanish unseen."""
    earlier = [quote for old in case.superseded(steps.quotes) for quote in old.quotes]
    vendors = {vendor for vendor, _ in standing} | {quote.vendor for quote in earlier}
    keys = {vendor: identity(case, vendor) for vendor in vendors}
    kept = {(keys[vendor], line) for vendor, line in standing}
    dropped: dict[str, set[int]] = defaultdict(set)
    for quote in earlier:
        if (keys[quote.vendor], quote.line) not in kept:
            dropped[quote.vendor].add(quote.line)
    for vendor, lines in dropped.items():
        case.warn(
            case.text(
                "An earlier quote of {vendor} was taken out. Lines: {lines}.",
                vendor=vendor,
                lines=sorted(lines),
            )
        )


def _arrived(case: Case) -> dict[tuple[str, int], list[Quantity]]:
    """By vendor and line. A delivery note that was booked again counts as last booked."""
    receipts = case.superseded(steps.receipt)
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


def _compared(terms: Awarded) -> tuple[object, ...]:
    tax = (terms.tax_rate, terms.tax_included) if terms.tax_rate else None
    return terms.item, terms.spec or None, terms.quantity, terms.price, tax, terms.freight


def _described(case: Case, terms: Awarded | None) -> list[object]:
    if terms is None:
        return ["-"]
    parts: list[object] = [terms.item, terms.spec, terms.quantity, terms.price]
    if terms.tax_rate and terms.tax_included:
        parts.append(case.text("including {rate}% tax", rate=terms.tax_rate))
    elif terms.tax_rate:
        parts.append(case.text("plus {rate}% tax", rate=terms.tax_rate))
    if terms.freight:
        parts.append(case.text("freight {freight}", freight=terms.freight))
    return [part for part in parts if part]
