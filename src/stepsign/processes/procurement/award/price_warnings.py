"""Step 9: what the signer should know of the prices, and of the evidence for them."""

from collections import defaultdict
from decimal import Decimal
from fractions import Fraction
from statistics import median, median_high, median_low

from pydantic import BaseModel

from stepsign import Case, Database, Query
from stepsign.values import UnitPrice

from .. import hints, steps
from ..listing import first_few, joined
from ..models.forms import Awards
from ..models.offers import Negotiation
from ..models.quotes import Quote
from ..models.results import Awarded, CheckedQuote, Decision
from ..pricing import Pricing, by_content, converts, unpacked
from ..settings import Settings
from ..vendors.lookup import spelling

_ONE = Fraction(1)

# CROSS JOIN makes SQLite keep this order, and so begin at the item's index.
# Joined, the order and the case would be read whole by PostgreSQL.
_LATEST_ORDERS = """
    SELECT * FROM (
        SELECT r.item, r.spec, l.price, l.price_currency, l.price_per, l.price_unit,
            l.tax_rate, l.tax_included, ROW_NUMBER() OVER (
                PARTITION BY LOWER(r.item), LOWER(r.spec) ORDER BY (
                    SELECT entered_at FROM procurement_s10_order o
                    WHERE o.case_id = l.case_id AND o.round = l.round
                ) DESC
            ) AS age
        FROM procurement_s01_requisition_lines r
        CROSS JOIN procurement_s10_order_orders_lines l
        WHERE l.case_id = r.case_id AND l.line = r.lines_no
            AND NOT r.superseded AND NOT l.superseded AND r.case_id <> :this
            AND (SELECT state FROM cases c WHERE c.id = l.case_id)
                NOT IN ('canceled', 'rejected', 'failed')
            AND (r.item IN :items OR LOWER(r.item) IN :lowered)
    ) AS past WHERE age <= 5 ORDER BY age
"""


class PastPrice(BaseModel):
    item: str
    spec: str | None
    price: Decimal
    price_currency: str
    price_per: Decimal
    price_unit: str
    tax_rate: Decimal | None
    tax_included: bool

    @property
    def unit_price(self) -> UnitPrice:
        return UnitPrice(self.price, self.price_currency, self.price_unit, self.price_per)


@Query
def past_prices(db: Database, case: Case, answer: Awards) -> list[PastPrice]:
    items = sorted({line.item for line in case[steps.requisition].lines})
    lowered = [item.lower() for item in items]
    return db.select(PastPrice, _LATEST_ORDERS, this=case.id, items=items, lowered=lowered)


def warn(
    case: Case,
    pricing: Pricing,
    quotes: list[CheckedQuote],
    negotiation: Negotiation,
    decision: Decision,
) -> None:
    """Losing quotes are flagged too: a made-up rival makes any winner look cheap."""
    book = {(quote.vendor, quote.line): quote for quote in quotes}
    winners = [book[award.vendor, award.line] for award in decision.awards]
    _of_winners(case, winners)
    _of_sources(case, quotes, winners)
    for quote in quotes:
        # A sheet's row leaves its terms to the header.
        if quote.evidence not in ("document", "vendor"):
            _of_excerpt(case, quote)
    _of_rivals(case, pricing, [unpacked(quote) for quote in quotes])
    of_past(case, pricing, decision.awards)
    for offer in negotiation.offers:
        _of_offer(case, pricing, book[offer.vendor, offer.line], offer.price)


def _of_winners(case: Case, winners: list[CheckedQuote]) -> None:
    for quote in winners:
        if quote.free:  # whether a price of 0 holds is for the signer to judge
            case.warn(
                case.text(
                    "Line {line} is ordered from {vendor} free of charge. The quote says: "
                    "{excerpt}",
                    line=quote.line,
                    vendor=quote.vendor,
                    excerpt=quote.excerpt,
                )
            )
        if quote.evidence == "unverified":
            text = case.text(
                "The quote of {vendor} is unverified. {reason} Check the price yourself.",
                vendor=quote.vendor,
                reason=quote.evidence_reason,
            )
            case.warn(text, acknowledge=quote.vendor)
        elif quote.evidence == "document" and quote.attachment:
            text = case.text(
                "The quote of {vendor} rests on the attachment {file}. Open it.",
                vendor=quote.vendor,
                file=quote.attachment.name,
            )
            case.warn(joined(case, " ", filter(None, (text, quote.evidence_reason))))


def _of_sources(case: Case, quotes: list[CheckedQuote], winners: list[CheckedQuote]) -> None:
    acknowledged = {quote.vendor for quote in winners if quote.evidence == "unverified"}
    for quote in quotes:
        if quote.evidence == "unverified" and quote.vendor not in acknowledged:
            case.warn(case.text("A rival quote, of {vendor}, is unverified.", vendor=quote.vendor))
        if quote.attested_by:
            case.warn(
                case.text(
                    "{name} attests that {vendor} gave its quote by phone. Nothing in writing "
                    "bears it out.",
                    name=quote.attested_by,
                    vendor=quote.vendor,
                )
            )
        if quote.names_vendor is False:
            case.warn(case.text("A source for {vendor} does not name it.", vendor=quote.vendor))
        if quote.price_in_url:
            case.warn(
                case.text(
                    "A source's URL for {vendor} holds the price, so the page may only repeat it.",
                    vendor=quote.vendor,
                )
            )


def _of_excerpt(case: Case, quote: CheckedQuote) -> None:
    price = quote.price
    # If any other currency would do as well, the number may be a year or a size.
    other = UnitPrice(
        price.amount, "CHF" if price.currency == "GBP" else "GBP", price.unit, price.per
    )
    if price.amount and other.stands_in(quote.excerpt, case.conventions):
        case.warn(
            case.text(
                "An excerpt for {vendor} gives a number with no currency. Check that it is the "
                "price.",
                vendor=quote.vendor,
            )
        )


def _of_rivals(case: Case, pricing: Pricing, quotes: list[CheckedQuote]) -> None:
    lines: dict[int, list[CheckedQuote]] = defaultdict(list)
    for quote in quotes:
        if quote.price.amount:  # what is free of charge is far from any price
            lines[quote.line].append(quote)
    outliers: dict[str, list[CheckedQuote]] = defaultdict(list)
    split: list[CheckedQuote] = []
    limit = _widest_ratio(case)
    for number, rivals in lines.items():
        nets = [_net(pricing, number, quote.price, quote) for quote in rivals]
        low, high = median_low(nets), median_high(nets)
        if not _far(limit, low, high):
            usual = median(nets)
            far = [q for q, net in zip(rivals, nets, strict=True) if _far(limit, net, usual)]
        elif len(far := [q for q in rivals if q.evidence == "unverified"]) != 1:
            # With no majority, nothing tells which side is wrong.
            far = []
            split += rivals
        for quote in far:
            outliers[quote.vendor].append(quote)
    for vendor, far in outliers.items():
        case.warn(
            case.text(
                "Line {line}: {vendor} at {price} is far from the other quotes.",
                line=first_few(case, (quote.line for quote in far)),
                vendor=vendor,
                price=first_few(case, (quote.price for quote in far)),
            )
        )
    if split:
        case.warn(
            case.text(
                "Line {line}: the quotes are far apart, at {prices}. Check their units.",
                line=first_few(case, (quote.line for quote in split)),
                prices=first_few(case, (quote.price for quote in split)),
            )
        )


def of_past(case: Case, pricing: Pricing, awards: list[Awarded]) -> None:
    by_goods: dict[str, list[PastPrice]] = defaultdict(list)
    for old in case[past_prices]:
        by_goods[spelling(f"{old.item} {old.spec or ''}")].append(old)
    limit = _widest_ratio(case)
    for award in (award for award in awards if award.price.amount):
        line = pricing.lines[award.line]
        alike = [
            old
            for old in by_goods[spelling(hints.named(line))]
            if old.price
            and pricing.knows(old.price_currency)
            and converts(line.quantity.unit, old.price_unit, line.each)
        ]
        nets = [_net(pricing, award.line, old.unit_price, old) for old in alike]
        if nets and _far(limit, _net(pricing, award.line, award.price, award), median(nets)):
            case.warn(
                case.text(
                    "Line {line}: {vendor} at {price} is far from past orders, at {past}.",
                    line=award.line,
                    vendor=award.vendor,
                    price=award.price,
                    past=list(dict.fromkeys(old.unit_price for old in alike)),
                )
            )


def _of_offer(case: Case, pricing: Pricing, quote: Quote, price: UnitPrice) -> None:
    old, new = (
        _net(pricing, quote.line, by_content(quote, each), quote) for each in (quote.price, price)
    )
    facts = {"line": quote.line, "vendor": quote.vendor, "price": price, "quoted": quote.price}
    if new > old:
        case.warn(
            case.text(
                "Line {line}: the negotiated {price} of {vendor} is above its quote of {quoted}.",
                **facts,
            )
        )
    elif new < old * (1 - Fraction(case.settings(Settings).plausible_discount) / 100):
        case.warn(
            case.text(
                "Line {line}: the negotiated {price} of {vendor} is implausibly far below its "
                "quote of {quoted}.",
                **facts,
            )
        )


def _net(
    pricing: Pricing, number: int, price: UnitPrice, terms: Quote | Awarded | PastPrice
) -> Fraction:
    """For one of the line's units, net of tax, in the requisition's currency."""
    one = pricing.goods(number, price, _ONE, pricing.currency)
    return one / (1 + Fraction(terms.tax_rate or 0) / 100) if terms.tax_included else one


def _widest_ratio(case: Case) -> Fraction:
    return 1 + Fraction(case.settings(Settings).price_spread) / 100


def _far(limit: Fraction, one: Fraction, other: Fraction) -> bool:
    return one > other * limit if one > other else other > one * limit
