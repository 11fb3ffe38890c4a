"""What an amendment must leave alone, because it has been delivered."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction

from stepsign import Case
from stepsign.values import Money, Quantity, ValueProblem

from .. import steps
from ..listing import joined
from ..models.forms import Line, Requisition
from ..models.results import Awarded, Order
from ..pricing import Pricing, as_quantity, counted, total
from ..problems import Review
from ..vendors.lookup import identity, spelling
from .balance import Account, accounts_by_number, accounts_of
from .revisions import same_price


def check_requisition(review: Review, asked: Requisition) -> None:
    """The receipts that stand name their lines by number, and count them in their units."""
    case = review.case
    if not case.rounds(steps.receipt):
        return
    before, lines = case.superseded(steps.requisition)[-1], dict(enumerate(asked.lines, 1))
    if asked.currency != before.currency:
        review.refuse(
            "currency",
            "invalid",
            "A part is delivered, so the currency stays {currency}.",
            currency=before.currency,
        )
    for number in sorted({terms.line for _, terms in _standing(case)}):
        was = before.lines[number - 1]
        if number not in lines or _nature(lines[number]) != _nature(was):
            review.refuse(
                f"lines.{number - 1}" if number in lines else "lines",
                "invalid",
                "{item} has had a delivery. Keep it as line {line}, of the same kind, unit and "
                "content. Add a line for anything else.",
                item=was.item,
                line=number,
            )


def check_award(review: Review, pricing: Pricing, held: list[Order], drafts: list[Order]) -> None:
    case = review.case
    wanted = {identity(case, draft.vendor): draft for draft in drafts}
    accounts = accounts_of(case) if case.rounds(steps.receipt) else {}
    arrived = _to_book_again(case, accounts)
    for old in held:
        key, account = identity(case, old.vendor), accounts.get(old.vendor)
        new = wanted.get(key)
        kept = {terms.line: terms for terms in new.lines} if new else {}
        for terms in old.lines:
            quantities = arrived[key, terms.line]
            if account and (count := account.accepted[terms.line]):
                quantities.insert(0, as_quantity(account.pricing.lines[terms.line], count))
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
        is_same = not new or (new.vendor, new.total.currency) == (old.vendor, old.total.currency)
        if account and account.deliveries and not is_same:
            review.refuse(
                "awards",
                "invalid",
                "Order {number} has had a delivery. Keep its vendor's name as {vendor}, and its "
                "prices in {currency}.",
                number=old.number,
                vendor=old.vendor,
                currency=old.total.currency,
            )
    if accounts:
        _check_rates(review, pricing)
    review.finish()
    for draft in drafts:
        if (account := accounts.get(draft.vendor)) and account.deliveries:
            _warn_of_kept_terms(case, pricing, account, draft)


def beyond(case: Case, pricing: Pricing, drafts: list[Order]) -> Fraction:
    """What these orders come to on the book above their own net, in the requisition's currency.

    Accepted goods keep their earlier price, and what was closed has been released already.
    """
    extra, wanted = Fraction(0), {draft.vendor: draft for draft in drafts}
    for account in accounts_by_number(case).values() if case.rounds(steps.receipt) else ():
        draft = wanted.get(account.order.vendor) if account.terms else None
        account.pricing = pricing
        account.revise(draft or account.order.model_copy(update={"lines": []}))
        nets = [closure.net for closure in account.reopened]
        if draft:
            nets += [-draft.net, *(bill.net for bill in account.by_line(account.ordered).values())]
        if pricing.knows(account.currency):
            extra += pricing.exchange(total(nets, account.currency), pricing.currency)
    return extra


def at_earlier_prices(case: Case, pricing: Pricing, drafts: list[Order]) -> Money | None:
    """What accepted goods add to these orders' totals, since they keep their earlier price."""
    extras = (
        order.whole - order.total for order in with_wholes(case, pricing, drafts) if order.whole
    )
    extra = sum((pricing.exchange(each, pricing.currency) for each in extras), Fraction(0))
    return Money.rounded(extra, pricing.currency) if extra else None


def with_wholes(case: Case, pricing: Pricing, drafts: list[Order]) -> list[Order]:
    accounts, found = accounts_of(case) if case.rounds(steps.receipt) else {}, []
    for draft in drafts:
        whole = draft.total
        if (account := accounts.get(draft.vendor)) and account.deliveries:
            account.pricing = pricing
            account.revise(draft)
            whole = account.ordered_value
        found.append(draft if whole == draft.total else draft.model_copy(update={"whole": whole}))
    return found


def _warn_of_kept_terms(case: Case, pricing: Pricing, account: Account, draft: Order) -> None:
    earlier = account.items({delivery.delivery_note for delivery in account.deliveries})
    closed = dict(account.closed)
    account.pricing = pricing
    account.revise(draft)
    whole = account.ordered_value
    for terms, count in earlier:
        if not same_price(terms, account.terms[terms.line]):
            case.warn(
                case.text(
                    "{quantity} of {item} were delivered at {price} and keep those terms. With "
                    "them, the order to {vendor} comes to {total}.",
                    quantity=as_quantity(pricing.lines[terms.line], count),
                    item=terms.item,
                    price=terms.price,
                    vendor=draft.vendor,
                    total=whole,
                )
            )
    for number in sorted(closed.keys() & account.outstanding.keys()):
        case.warn(
            case.text(
                "Line {line} of {vendor} was closed short. This opens it again.",
                line=number,
                vendor=draft.vendor,
            )
        )


def _check_rates(review: Review, pricing: Pricing) -> None:
    """A price in another currency than its order's is worth what the rate makes it."""
    case = review.case
    signed = {rate.currency: rate.rate for rate in case.superseded(steps.award)[-1].rates}
    converted = {
        currency
        for own, terms in _standing(case)
        for figure in (terms.price, terms.freight)
        if figure and figure.currency != own
        for currency in (figure.currency, own)
    }
    for currency in sorted(converted & signed.keys()):
        if currency not in pricing.rates or pricing.rates[currency].rate != signed[currency]:
            review.refuse(
                "awards",
                "no_rate",
                "A delivery was valued at the rate {rate} for {currency}. Keep that rate.",
                rate=signed[currency],
                currency=currency,
            )


def _standing(case: Case) -> list[tuple[str, Awarded]]:
    """The terms on which the standing deliveries rest, each with its order's currency."""
    return [
        (account.currency, terms)
        for account in accounts_by_number(case).values()
        for terms in account.relied_on
    ]


def _nature(line: Line) -> tuple[object, ...]:
    return spelling(line.item), line.kind, line.quantity.unit, line.each


def _to_book_again(
    case: Case, accounts: Mapping[str, Account]
) -> dict[tuple[str, int], list[Quantity]]:
    """By vendor and line. A delivery note that was booked again counts as last booked."""
    receipts = case.superseded(steps.receipt)
    latest = {(identity(case, r.vendor), spelling(r.delivery_note)): r for r in receipts}
    for vendor, account in accounts.items():
        for delivery in account.deliveries:
            latest.pop((identity(case, vendor), spelling(delivery.delivery_note)), None)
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
