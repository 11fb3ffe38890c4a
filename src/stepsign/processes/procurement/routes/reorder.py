"""A reorder: more of a tendered order's items, from its vendor and at its terms."""

from datetime import timedelta
from fractions import Fraction

from stepsign import Case
from stepsign.values import Money

from .. import approvals, hints, steps
from ..award.ranking import awarded
from ..listing import first_few
from ..models.forms import Line, Requisition
from ..models.offers import Offer
from ..models.quotes import Quote
from ..models.results import Allowed, Awarded, Order
from ..orders.numbers import order_number
from ..pricing import Pricing, converts, least_order, pricing_of, total, unpacked
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import is_vendor_of, spelling, vendor_of
from .limits import earlier


def standing(review: Review, asked: Requisition, field: str = "reorder_of") -> tuple[Case, Order]:
    """The tendered order that is named, and its case."""
    case, number = review.case, order_number(asked.reorder_of or "")
    if not number:
        review.stop(field, "missing", "Give the number of the order to repeat.")
    source, since = case[earlier].source, case[earlier].ordered_on
    issued = source.get(steps.order) if source else None
    order = (
        next((each for each in issued.orders if each.number == number), None) if issued else None
    )
    if not (source and order and since and source[steps.requisition].route == "tender"):
        review.stop(
            field,
            "route_not_allowed",
            "{number} is no standing order that was won by tender. Name one, or use a tender.",
            number=number,
        )
    if case.today - since > timedelta(days := case.settings(Settings).reorder_days):
        review.stop(
            field,
            "route_not_allowed",
            "{number} is more than {days} days old. Use a tender.",
            number=number,
            days=days,
        )
    return source, order


def allow(review: Review, asked: Requisition) -> tuple[Requisition, Allowed]:
    """The requisition with the order's own items, and the terms that it takes over."""
    case, settings = review.case, review.case.settings(Settings)
    source, order = standing(review, asked)
    old = pricing_of(source)
    for name in dict.fromkeys((order.vendor, vendor_of(case, order))):
        approvals.check_vendor(review, "reorder_of", name)
    if asked.vendor and not is_vendor_of(case, asked.vendor, order):
        _differs(review, "vendor", order, order.vendor)
    if asked.currency != old.currency:
        _differs(review, "currency", order, old.currency)
    found = [
        _repeated(review, f"lines.{n}", line, order, old) for n, line in enumerate(asked.lines)
    ]
    review.finish()
    numbers = dict(enumerate((terms.line for terms in found if terms), 1))
    lines = [
        old.lines[numbers[number]].model_copy(update={"quantity": line.quantity})
        for number, line in enumerate(asked.lines, 1)
    ]
    asked = asked.model_copy(update={"lines": lines, "reorder_of": order.number})
    quotes, offers = _terms(source, order, numbers)
    rates, prices = list(old.rates.values()), {offer.line: offer.price for offer in offers}
    pricing = Pricing(asked, rates, settings.currency_units)
    final = (unpacked(quote, prices.get(quote.line)) for quote in quotes)
    shares = [awarded(pricing, q, least_order(pricing.lines[q.line], q)) for q in final]
    own = pricing.bill_in_full(shares, currency := order.total.currency).total
    others = (
        Money.rounded(old.exchange(e.total, currency), currency) for e in case[earlier].reorders
    )
    together = total(others, currency) + own
    most = Money.rounded(order.total.exact * Fraction(settings.reorder_multiple), currency)
    facts = {"total": own, "number": order.number, "sum": together, "limit": most}
    if together > most:
        review.stop(
            "route",
            "route_not_allowed",
            "With this {total}, reorders of {number} come to {sum}, and the limit is {limit}. Use "
            "a tender.",
            **facts,
        )
    why = case.text(
        "A reorder, at the terms that {number} won by tender. With this {total}, its reorders come "
        "to {sum}, within the limit of {limit}.",
        **facts,
    )
    return asked, Allowed(
        vendor=order.vendor,
        code=order.code,
        total=own,
        why=why,
        quotes=quotes,
        offers=offers,
        rates=rates,
    )


def _repeated(review: Review, at: str, line: Line, order: Order, old: Pricing) -> Awarded | None:
    """The order's line that this one repeats."""
    fitting = [
        terms
        for terms in order.lines
        if spelling(hints.named(line)) == spelling(hints.named(old.lines[terms.line]))
    ] or [t for t in order.lines if not line.spec and spelling(line.item) == spelling(t.item)]
    if not fitting or len({(t.spec, t.price) for t in fitting}) > 1:
        review.refuse(
            f"{at}.item",
            "route_not_allowed",
            "A reorder holds only the items of {number}, with their specifications: {items}.",
            number=order.number,
            items=first_few(review.case, (hints.named(old.lines[t.line]) for t in order.lines)),
        )
        return None
    terms, was = fitting[0], old.lines[fitting[0].line]
    if not converts(line.quantity.unit, was.quantity.unit) or (
        was.each and line.quantity.unit != was.quantity.unit
    ):
        _differs(review, f"{at}.quantity", order, was.quantity.unit)
    for name, stated in (
        ("price", terms.price),
        ("tax_rate", terms.tax_rate or 0),
        ("each", was.each),
    ):
        if getattr(line, name) not in (None, stated):
            _differs(review, f"{at}.{name}", order, stated or "-")
    return terms


def _terms(source: Case, order: Order, numbers: dict[int, int]) -> tuple[list[Quote], list[Offer]]:
    """Under the new lines' numbers. The order's own age takes the place of a quote's validity."""
    quoted = {q.line: q for q in source[steps.quotes].quotes if q.vendor == order.vendor}
    agreed = {o.line: o for o in source[steps.negotiation].offers if o.vendor == order.vendor}
    kept = Quote.model_fields.keys() - {"attachment", "valid_until"}
    quotes = [
        Quote(**quoted[was].model_dump(include=kept) | {"line": now, "source": order.number})
        for now, was in numbers.items()
    ]
    return quotes, [
        Offer(vendor=order.vendor, line=now, price=agreed[was].price)
        for now, was in numbers.items()
        if was in agreed
    ]


def _differs(review: Review, field: str, order: Order, stated: object) -> None:
    review.refuse(
        field,
        "route_not_allowed",
        "A reorder keeps the terms of {number}, which has {stated} here.",
        number=order.number,
        stated=stated,
    )
