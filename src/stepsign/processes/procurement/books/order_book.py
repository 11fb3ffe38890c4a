"""The order book: what became of each line of each order, and on which day."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import Field

from stepsign import Book, Case, Database
from stepsign.values import Money, Number, Quantity, UnitPrice

from .. import steps
from ..models.fields import Name
from ..models.results import Delivery, Inspected, Order, Orders
from ..orders.balance import Account, Closure, accounts_by_number, accounts_of, confirmed
from ..pricing import as_quantity, counted, rates_of
from ..settings import Settings
from ..vendors.lookup import company

# All count upwards. What is `closed` will not come; what is `returned` was accepted and invoiced.
Kind = Literal["ordered", "received", "accepted", "closed", "invoiced", "returned"]


class Movement(Book.Entry):
    kind: Kind
    order_number: Annotated[str, Field(max_length=50)]
    line: int
    vendor: Name
    vendor_key: Name  # the same however the name is spelt
    item: Name
    quantity: Quantity
    net: Money | None = None  # in the order's currency; none for what is not inspected yet
    tax: Money | None = None
    price: UnitPrice | None = None
    rate: Number  # one unit of the order's currency, in the next
    requisition_currency: str  # if the requisition is in the order's, as `rate_in_settings` has it
    cost_centre: Name | None = None
    document: Name | None = None  # a delivery note's or an invoice's number
    dated: date | None = None  # that document's; of an order, when it is due
    # Of the requisition's line. With these, its quantities in any unit can be added up.
    requested: Quantity | None = None
    each: Quantity | None = None


order_book = Book(
    "order_book",
    Movement,
    indexes=[
        ["order_number", "kind"],
        ["vendor_key", "kind"],
        ["posted_on"],
        ["cost_centre", "kind", "posted_on"],
    ],
)


def vendor_key(vendor: str) -> str:
    return company(vendor)[:200]


def rate_in_settings(case: Case, currency: str) -> tuple[Decimal, str]:
    """One unit of a currency that the settings treat as foreign, and in which. Else itself."""
    rates = case.settings(Settings).rates
    homes = (home for home in rates if currency in rates[home] and currency not in rates)
    return next(((rates[home][currency], home) for home in homes), (Decimal(1), currency))


def movement(case: Case, order: Order, kind: Kind, line: int, **more: Any) -> Movement:
    """`case` is the order's own."""
    asked, currency = case[steps.requisition], order.total.currency
    rate, home = rate_in_settings(case, currency)
    if currency != asked.currency:
        awarded = next((each for each in rates_of(case) if each.currency == currency), None)
        rate, home = awarded.rate if awarded else Decimal(1), asked.currency
    return Movement(
        kind=kind,
        order_number=order.number,
        line=line,
        vendor=order.vendor,
        vendor_key=vendor_key(order.vendor),
        item=asked.lines[line - 1].item,
        rate=rate,
        requisition_currency=home,
        cost_centre=asked.cost_centre,
        requested=asked.lines[line - 1].quantity,
        each=asked.lines[line - 1].each,
        **more,
    )


def ordered(case: Case, issued: Orders) -> Iterator[Movement]:
    """What was closed stays on the book, so an amended line is ordered on top of that."""
    for account in accounts_by_number(case).values():
        order = account.order
        for number, bill in account.by_line(account.ordered).items() if account.terms else ():
            terms = account.terms[number]
            stated = {"quantity": terms.quantity, "price": terms.price, "dated": order.due}
            yield movement(case, order, "ordered", number, net=bill.net, tax=bill.tax, **stated)
        for closure in account.reopened:
            stated = {"price": closure.terms.price, "dated": order.due}
            yield _closed(case, account, "ordered", closure, **stated)


def received(case: Case, delivery: Delivery) -> Iterator[Movement]:
    order = next(order for order in case[steps.order].orders if order.vendor == delivery.vendor)
    paper = {"document": delivery.delivery_note, "dated": delivery.date or case.today}
    for entry in (entry for entry in delivery.lines if entry.quantity.amount):
        yield movement(case, order, "received", entry.line, quantity=entry.quantity, **paper)
    if delivery.kind == "service":
        yield from accepted(case, confirmed(delivery))


def accepted(case: Case, inspected: Inspected) -> Iterator[Movement]:
    """Each line is worth what it adds to the order's value, so that roundings never add up."""
    account = accounts_of(case)[inspected.vendor]
    order, lines = account.order, account.pricing.lines
    counts = {outcome.line: account.billable(outcome) for outcome in inspected.lines}
    before = account.by_line({n: count - counts.get(n, 0) for n, count in account.billed.items()})
    after, paper = account.by_line(account.billed), {"document": inspected.delivery_note}
    passed = {
        outcome.line: counted(lines[outcome.line], outcome.accepted) for outcome in inspected.lines
    }
    for number, bill in after.items():
        net, tax = bill.net - before[number].net, bill.tax - before[number].tax
        quantity = as_quantity(lines[number], passed.get(number, Fraction(0)))
        if quantity.amount or net.amount or tax.amount:
            yield movement(
                case, order, "accepted", number, quantity=quantity, net=net, tax=tax, **paper
            )
    for closure in account.closed_by(inspected.delivery_note):
        yield _closed(case, account, "closed", closure)


def _closed(case: Case, account: Account, kind: Kind, closure: Closure, **more: Any) -> Movement:
    number = closure.terms.line
    quantity = as_quantity(account.pricing.lines[number], closure.count)
    amounts = {"quantity": quantity, "net": closure.net, "tax": closure.tax}
    return movement(case, account.order, kind, number, **amounts, **more)


def invoiced_apart(db: Database, case: Case) -> str | None:
    """Giving the purchase up would void goods that the process `invoice` has billed."""
    for number in accounts_by_number(case):
        if db.entries(order_book, "order_number = :number AND kind = 'invoiced'", number=number):
            return case.text(
                "Goods of {order} are invoiced. Finish the purchase, and close it short if no more "
                "will come.",
                order=number,
            )
    return None
