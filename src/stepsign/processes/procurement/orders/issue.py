"""Steps 10 to 12: the orders, their contract and the notices to deliver."""

from collections import defaultdict
from datetime import date
from decimal import Decimal
from fractions import Fraction

from stepsign import Case, Counter

from .. import approvals, listing, steps
from ..models.forms import Contract
from ..models.replies import SendGate
from ..models.results import Awarded, Cancelled, Notice, Notices, Order, Orders
from ..pricing import Pricing, pricing_of
from ..problems import Review
from ..vendors.lookup import identity, record_of, registered, vendor_of
from . import amendments, delivered
from .numbers import numbered

NUMBERS = Counter("order")
_OF_THE_VENDOR = ("code", "terms", "invoicing", "address", "country", "vendor_tax_number")


def draft(pricing: Pricing, awards: list[Awarded], deposit: Decimal | None = None) -> list[Order]:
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
                ship_to=pricing.ship_to,
                contact=pricing.contact,
                net=bill.net,
                tax=bill.tax,
                total=bill.total,
                deposit=deposit,
                deposit_amount=pricing.part(bill.total, Fraction(deposit) / 100)
                if deposit
                else None,
                lines=lines,
            )
        )
    return orders


def warn_of_deposits(case: Case, drafts: list[Order]) -> None:
    for order in drafts:
        if order.deposit_amount:
            case.warn(
                case.text(
                    "{vendor} may be paid a deposit of {percent}% before it delivers: {amount}.",
                    vendor=order.vendor,
                    percent=order.deposit,
                    amount=order.deposit_amount,
                )
            )


def issue(case: Case, gate: SendGate) -> Orders:
    """An order that was issued before keeps its number, and a changed one is a new revision."""
    decision, earlier = case[steps.award], case.superseded(steps.order)
    pricing = pricing_of(case)
    orders = delivered.with_wholes(case, pricing, draft(pricing, decision.awards, decision.deposit))
    held = amendments.issued(case)
    for order in orders:
        old = held.pop(identity(case, order.vendor), None)
        order.code = old.code if old else _code_of(case, order.vendor)
        vendor = vendor_of(case, order)
        approvals.refuse_blocked(case, order.vendor, vendor)
        if record := record_of(case, vendor):
            order.code, order.terms, order.invoicing = record.code, record.terms, record.invoicing
            order.address, order.country = record.address, record.country
        if entry := registered(case, vendor):
            order.vendor_tax_number = entry.tax_number
        if old:
            changes = amendments.changes(case, old, order)
            order.number, order.revision = old.number, old.revision + bool(changes)
            order.changes = changes or old.changes
            if not changes:  # the vendor holds this revision already
                for name in _OF_THE_VENDOR:
                    setattr(order, name, getattr(old, name))
        else:
            order.number = numbered(case.draw(NUMBERS))
    cancelled = [
        Cancelled(number=old.number, revision=old.revision, vendor=old.vendor, total=old.total)
        for old in held.values()
    ]
    return Orders(
        orders=orders,
        cancelled=[*(earlier[-1].cancelled if earlier else ()), *cancelled],
        receipts_before=len(case.rounds(steps.receipt)),
    )


def _code_of(case: Case, vendor: str) -> str | None:
    """As it was when the vendor was chosen."""
    if allowed := case[steps.requisition].allowed:
        return allowed.code
    return next((each.code for each in case[steps.vendors].vendors if each.name == vendor), None)


def binds(case: Case, contract: Contract) -> bool:
    """Whether it takes a signature. Giving up a signed contract does too."""
    return any(version.needed for version in (contract, *_earlier_contracts(case)[-1:]))


def _earlier_contracts(case: Case) -> list[Contract]:
    return list(filter(None, case.superseded(steps.contract)))  # a direct purchase skips the step


def take_contract(case: Case, contract: Contract) -> Contract:
    review, earlier = Review(case), _earlier_contracts(case)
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
            notice=_notice(case, order, due),
        )
        for order in case[steps.order].orders
    ]
    return Notices(notices=notices)


def _notice(case: Case, order: Order, due: date) -> str:
    goods = listing.goods(case, ((line.item, line.quantity) for line in order.lines))
    facts = {"vendor": order.vendor, "number": order.number, "day": due, "goods": goods}
    if all(line.kind == "service" for line in order.lines):
        return case.text(
            "To {vendor}: please carry out order {number} by {day}, and state its number on each "
            "invoice. Services: {goods}.",
            **facts,
        )
    return case.text(
        "To {vendor}: please deliver order {number} by {day}, and state its number on "
        "the delivery note and the invoice. Goods: {goods}.",
        **facts,
    )
