"""What an award changes in the orders that were issued before the case was sent back."""

from collections import defaultdict

from stepsign import Case

from .. import steps
from ..models.results import Awarded, Order
from ..pricing import Pricing
from ..problems import Review
from ..vendors.lookup import identity
from . import delivered
from .revisions import same_terms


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
        if not (was and now and same_terms(was, now)):
            line = case.text("Line {line}", line=number)
            found.append(change(line, _described(case, was), _described(case, now)))
    if old.due != new.due:
        found.append(change(case.text("Due date"), old.due or "-", new.due))
    for name in ("deposit", "ship_to", "contact"):
        if (stated := getattr(old, name) or "-") != (wanted := getattr(new, name) or "-"):
            found.append(change(case.label(name), stated, wanted))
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
    delivered.check_award(review, pricing, list(held.values()), drafts)


def warn_of_dropped_quotes(case: Case, standing: set[tuple[str, int]]) -> None:
    """Going back to the quotes must not make a rival vanish unseen."""
    earlier = [quote for old in filter(None, case.superseded(steps.quotes)) for quote in old.quotes]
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


def _described(case: Case, terms: Awarded | None) -> list[object]:
    if terms is None:
        return ["-"]
    parts: list[object] = [terms.item, terms.spec, terms.quantity, terms.price]
    if terms.kind == "service":
        parts.append(case.label("service"))
    if terms.tax_rate and terms.tax_included:
        parts.append(case.text("including {rate}% tax", rate=terms.tax_rate))
    elif terms.tax_rate:
        parts.append(case.text("plus {rate}% tax", rate=terms.tax_rate))
    if terms.freight:
        parts.append(case.text("freight {freight}", freight=terms.freight))
    return [part for part in parts if part]
