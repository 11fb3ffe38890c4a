"""Steps 10 to 12: the orders, their contract and the notices to deliver."""

from collections import defaultdict

from stepsign import Case, Counter, Problem

from .arithmetic import Pricing, counted
from .forms import Contract, Requisition
from .names import spelling
from .results import Awarded, Decision, Notice, Notices, Order, Orders
from .review import Review

NUMBERS = Counter("order")


def issue(case: Case, pricing: Pricing, decision: Decision, earlier: list[Orders]) -> Orders:
    """One order for each vendor. A vendor keeps the number it had before a send-back."""
    numbers = {spelling(order.vendor): order.number for old in earlier for order in old.orders}
    by_vendor: dict[str, list[Awarded]] = defaultdict(list)
    for award in decision.awards:
        by_vendor[award.vendor].append(award)
    orders = []
    for vendor, awards in by_vendor.items():
        currencies = {award.price.currency for award in awards}
        bill = pricing.bill(
            ((award, counted(pricing.lines[award.line], award.quantity)) for award in awards),
            currencies.pop() if len(currencies) == 1 else pricing.currency,
        )
        orders.append(
            Order(
                number=numbers.get(spelling(vendor)) or f"PO-{case.draw(NUMBERS):06}",
                vendor=vendor,
                net=bill.net,
                tax=bill.tax,
                total=bill.total,
                lines=awards,
            )
        )
    return Orders(orders=orders)


def check_contract(case: Case, contract: Contract) -> list[Problem]:
    review = Review(case)
    if contract.needed and not contract.terms:
        review.fault("terms", "missing", "A contract is needed, so give its terms.")
    if contract.terms and not contract.needed:
        review.fault(
            "terms", "invalid", "Terms need a signature. Set 'needed' to true, or leave them out."
        )
    return review.problems


def notify(case: Case, asked: Requisition, orders: Orders) -> Notices:
    notices = [
        Notice(
            vendor=order.vendor,
            order_number=order.number,
            due=asked.need_by,
            notice=case.text(
                "To {vendor}: please deliver order {number} by {day}, and state its number on "
                "the delivery note and the invoice. Goods: {goods}.",
                vendor=order.vendor,
                number=order.number,
                day=asked.need_by,
                goods="; ".join(f"{line.item}, {line.quantity}" for line in order.lines),
            ),
        )
        for order in orders.orders
    ]
    return Notices(notices=notices)
