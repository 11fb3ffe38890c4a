"""A direct purchase: a small one, at prices that the requester gives."""

from collections.abc import Iterable
from fractions import Fraction

from stepsign.values import Money

from .. import approvals
from ..award.ranking import awarded
from ..models.forms import Requisition
from ..models.quotes import Quote
from ..models.results import Allowed
from ..pricing import Pricing, total
from ..problems import Review
from ..settings import Settings
from ..sourcing.quoting import check_price, configured_rates
from ..vendors.lookup import record_of, spelling, vendor_named
from .limits import DIRECT_DAYS, earlier

REQUESTER_MULTIPLE = 3


def allow(review: Review, asked: Requisition) -> Allowed:
    case, settings = review.case, review.case.settings(Settings)
    if (limit := settings.direct_limit) is None:
        review.stop("route", "route_not_allowed", "No direct purchases are allowed. Use a tender.")
    vendor = vendor_named(case, asked.vendor or "")
    if not spelling(vendor):
        review.refuse("vendor", "missing", "Name the vendor of this direct purchase.")
    approvals.check_vendor(review, "vendor", vendor)
    rates = list(configured_rates(case, asked.currency).values())
    pricing = Pricing(asked, rates, settings.currency_units)
    quotes = list(_quotes(review, pricing, vendor))
    review.finish()
    lines = (awarded(pricing, quote, pricing.lines[quote.line].quantity) for quote in quotes)
    own = _in_currency_of(review, limit, pricing.bill_in_full(lines, asked.currency).total)

    def with_own(amounts: Iterable[Money]) -> Money:
        return total((_in_currency_of(review, limit, each) for each in amounts), own.currency) + own

    facts = {"total": own, "vendor": vendor, "days": DIRECT_DAYS, "limit": limit}
    to_vendor = with_own(each.total for each in case[earlier].same_vendor)
    by_requester = with_own(each.total for each in case[earlier].same_requester)
    if to_vendor > limit:
        review.stop(
            "route",
            "route_not_allowed",
            "With this {total}, direct purchases from {vendor} come to {sum} in {days} days, and "
            "the limit is {limit}. Use a tender, or reorder a tendered order.",
            sum=to_vendor,
            **facts,
        )
    if by_requester > (most := limit * REQUESTER_MULTIPLE):
        review.stop(
            "route",
            "route_not_allowed",
            "With this {total}, your direct purchases come to {sum} in {days} days, and the limit "
            "is {limit}. Use a tender, or reorder a tendered order.",
            **facts | {"sum": by_requester, "limit": most},
        )
    why = case.text(
        "A direct purchase, with no rival quote, at the prices that the requisition gives. With "
        "this {total}, direct purchases from {vendor} come to {sum} in {days} days, within the "
        "limit of {limit}.",
        sum=to_vendor,
        **facts,
    )
    code = record.code if (record := record_of(case, vendor)) else None
    return Allowed(vendor=vendor, code=code, total=own, why=why, quotes=quotes, rates=rates)


def _quotes(review: Review, pricing: Pricing, vendor: str) -> Iterable[Quote]:
    case = review.case
    record = record_of(case, vendor)
    usual = (record.tax_rate if record else None, case.settings(Settings).usual_tax_rate)
    for number, line in pricing.lines.items():
        at = f"lines.{number - 1}"
        if line.price is None:
            review.refuse(f"{at}.price", "missing", "A direct purchase needs each line's price.")
        elif not pricing.knows(line.price.currency):
            review.refuse(
                f"{at}.price",
                "no_rate",
                "Give the price in {currency}, or make {foreign} the requisition's currency.",
                currency=pricing.currency,
                foreign=line.price.currency,
            )
        elif not 0 <= (line.tax_rate or 0) <= 100:
            review.refuse(f"{at}.tax_rate", "invalid", "Give a percentage from 0 to 100.")
        else:
            check_price(review, f"{at}.price", pricing, number, line.price)
            tax_rate = next((rate for rate in (line.tax_rate, *usual) if rate is not None), None)
            source = {"source": "s01_requisition", "excerpt": str(line.price)}
            yield Quote(vendor=vendor, line=number, price=line.price, tax_rate=tax_rate, **source)


def _in_currency_of(review: Review, limit: Money, amount: Money) -> Money:
    """Only by a rate in the settings: one that a caller gave could shrink any amount."""
    if amount.currency == limit.currency:
        return amount
    if not (rate := configured_rates(review.case, limit.currency).get(amount.currency)):
        review.stop(
            "route",
            "route_not_allowed",
            "The limit for direct purchases is {limit}, and no rate is set for {foreign}. Use a "
            "tender.",
            limit=limit,
            foreign=amount.currency,
        )
    return Money.rounded(amount.exact * Fraction(rate.rate), limit.currency)
