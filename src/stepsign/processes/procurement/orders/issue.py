"""Steps 10 to 12: the orders, their contract and the notices to deliver."""

from collections import defaultdict

from stepsign import Case, Counter

from .. import approvals, listing, steps
from ..models.forms import Contract
from ..models.results import Awarded, Cancelled, Notice, Notices, Order, Orders
from ..pricing import Pricing, pricing_of
from ..problems import Review
from ..vendors.lookup import identity
from . import amendments

NUMBERS = Counter("order")


def draft(pricing: Pricing, awards: list[Awarded]) -> list[Order]:
    """One order for each vendor, with no number yet."""
    by_vendor: dict[str, list[Awarded]] = defaultdict(list)
    for award in awards:
        by_vendor[award.vendor].append(award)
    orders = []
    for vendor, lines in by_vendor.items():
        currencies = {line.price.currency for line in lines}
        bill = pricing.bill_in_full(
            lines, currencies.pop() if len(currencies) == 1 else pricing.currency
        )
        orders.append(
            Order(
                number="",
                vendor=vendor,
                due=pricing.due,
                net=bill.net,
                tax=bill.tax,
                total=bill.total,
                lines=lines,
            )
        )
    return orders


def issue(case: Case) -> Orders:
    """An order that was issued before keeps its number, and a changed one is a new revision."""
    orders, earlier = (
        draft(pricing_of(case), case[steps.award].awards),
        case.superseded(steps.order),
    )
    approvals.refuse_blocked(case, *(order.vendor for order in orders))
    held = amendments.issued(case)
    for order in orders:
        if old := held.pop(identity(case, order.vendor), None):
            changes = amendments.changes(case, old, order)
            order.number, order.revision = old.number, old.revision + bool(changes)
            order.changes = changes or old.changes
        else:
            order.number = f"PO-{case.draw(NUMBERS):06}"
    cancelled = [
        Cancelled(number=old.number, revision=old.revision, vendor=old.vendor, total=old.total)
        for old in held.values()
    ]
    return Orders(
        orders=orders, cancelled=[*(earlier[-1].cancelled if earlier else ()), *cancelled]
    )


def binds(case: Case, contract: Contract) -> bool:
    """Whether it takes a signature. Giving up a signed contract does too."""
    return any(version.needed for version in (contract, *case.superseded(steps.contract)[-1:]))


def take_contract(case: Case, contract: Contract) -> Contract:
    review, earlier = Review(case), case.superseded(steps.contract)
    if not contract.needed and (large := approvals.needing_contract(case, case[steps.award])):
        review.refuse(
            "needed",
            "invalid",
            "An award of {total} needs a contract. Set 'needed' to true and give its terms.",
            total=large[0],
        )
    if earlier and earlier[-1].needed and contract != earlier[-1]:
        case.warn(case.text("This replaces the signed terms: {terms}", terms=earlier[-1].terms))
    if contract.needed and not contract.terms:
        review.refuse("terms", "missing", "A contract is needed, so give its terms.")
    if contract.terms and not contract.needed:
        review.refuse(
            "terms", "invalid", "Terms need a signature. Set 'needed' to true, or leave them out."
        )
    review.finish()
    return contract


def notify(case: Case) -> Notices:
    due = case[steps.requisition].need_by
    notices = [
        Notice(
            vendor=order.vendor,
            order_number=order.number,
            due=due,
            notice=case.text(
                "To {vendor}: please deliver order {number} by {day}, and state its number on "
                "the delivery note and the invoice. Goods: {goods}.",
                vendor=order.vendor,
                number=order.number,
                day=due,
                goods=listing.goods(case, ((line.item, line.quantity) for line in order.lines)),
            ),
        )
        for order in case[steps.order].orders
    ]
    return Notices(notices=notices)
