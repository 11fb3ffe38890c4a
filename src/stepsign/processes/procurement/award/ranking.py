"""Steps 5, 8 and 9: ranking the quotes, negotiating, and choosing who gets each line."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction

from stepsign import Case, LiveCase, Prepare, Problem, Refused
from stepsign.values import Money, Quantity, ValueProblem

from .. import approvals, hints, steps
from ..basis import offers_of, quotes_of
from ..models.forms import Award, Awards, Quotes
from ..models.offers import Negotiation, Offer
from ..models.quotes import Quote
from ..models.results import (
    Analysis,
    Awarded,
    Bid,
    CheckedNegotiation,
    CheckedQuotes,
    Decision,
    Shortlisted,
)
from ..orders import amendments, delivered, issue
from ..pricing import (
    Pricing,
    by_content,
    counted,
    least_order,
    measured,
    pricing_of,
    total,
    unpacked,
)
from ..problems import Review
from ..sourcing.evidence import offer_check
from ..sourcing.quoting import CONFIGURED, Roster, check_price, check_validity, is_valid
from ..vendors.lookup import is_blocked, is_configured_blocked


def analyse(case: Case) -> Analysis:
    quotes = [unpacked(quote) for quote in case[steps.quotes].quotes]
    return Analysis(ranking=rank(case, pricing_of(case), quotes))


def first_hint(case: Case) -> str:
    return hints.ranking(case, case[steps.analysis].ranking)


def final_hint(case: Case) -> str:
    return hints.ranking(case, final_ranking(case))


def final_ranking(case: Case) -> list[Bid]:
    """To show. It is made outside the step, where a block in the register cannot be read."""
    return rank(case, pricing_of(case), final_quotes(case), is_configured_blocked)


def rank(
    case: Case,
    pricing: Pricing,
    quotes: Sequence[Quote],
    barred: Callable[[Case, str], bool] = is_blocked,
) -> list[Bid]:
    """The quotes that still hold, line by line, cheapest first."""
    blocked = {name for name in {quote.vendor for quote in quotes} if barred(case, name)}
    bids = []
    for quote in quotes:
        if is_valid(case, quote) and quote.vendor not in blocked:
            quantity = least_order(pricing.lines[quote.line], quote)
            bids.append(
                Bid(
                    line=quote.line,
                    vendor=quote.vendor,
                    price=quote.price,
                    quantity=quantity,
                    cost=pricing.cost(quote, quantity),
                )
            )
    return sorted(bids, key=lambda bid: (bid.line, bid.cost.amount))


@Prepare
async def offered(case: LiveCase, answer: Negotiation) -> CheckedNegotiation:
    quotes = await asyncio.to_thread(lambda: case[steps.quotes])
    taken = await asyncio.to_thread(_take_offers, case, quotes, answer)
    return await offer_check.check(
        case, taken, quotes, [*filter(None, case.superseded(steps.negotiation))]
    )


def negotiate(case: Case, answer: Negotiation) -> CheckedNegotiation:
    return case[offered]


def _take_offers(case: Case, quotes: Quotes, answer: Negotiation) -> Negotiation:
    review, pricing = Review(case), pricing_of(case)
    book = _QuoteBook(review, pricing, quotes.quotes)
    offers = []
    for index, offer in enumerate(answer.offers):
        if quote := book.find(f"offers.{index}", offer):
            price = by_content(quote, offer.price)
            check_price(review, f"offers.{index}.price", pricing, offer.line, price)
            offers.append(offer.model_copy(update={"vendor": quote.vendor}))
    review.finish()
    taken = Negotiation(offers=offers, notes=answer.notes)
    # A cost too large to hold must be refused here: the next step's form shows this ranking.
    try:
        rank(
            case,
            pricing,
            [unpacked(book.quotes[o.vendor, o.line], o.price) for o in offers],
            is_configured_blocked,
        )
    except ValueProblem as problem:
        raise Refused(Problem("", problem.code, problem.message)) from None
    return taken


def final_quotes(case: Case) -> list[Quote]:
    """The quotes at their negotiated prices."""
    prices = {(offer.vendor, offer.line): offer.price for offer in offers_of(case)}
    return [unpacked(quote, prices.get((quote.vendor, quote.line))) for quote in quotes_of(case)]


def decide(case: Case, pricing: Pricing, quotes: list[Quote], answer: Awards) -> Decision:
    review = Review(case)
    book = _QuoteBook(review, pricing, quotes)
    entries = Counter(award.line for award in answer.awards)
    shares: dict[int, list[Awarded]] = defaultdict(list)
    for index, award in enumerate(answer.awards):
        at = f"awards.{index}"
        if quote := book.find(at, award):
            check_validity(review, f"{at}.vendor", quote)
            approvals.check_vendor(review, f"{at}.vendor", quote.vendor)
            split = entries[award.line] > 1
            if quantity := _share(review, f"{at}.quantity", pricing, quote, award, split):
                shares[award.line].append(awarded(pricing, quote, quantity))
    for number in pricing.lines:
        if len(shares[number]) == entries[number]:  # else a problem above explains the gap
            _check_covered(review, pricing, book, number, shares[number])
    awards = [share for number in pricing.lines for share in shares[number]]
    if not case[steps.requisition].allowed:
        _compare(review, rank(case, pricing, quotes), awards, answer.reason)
    if not 0 <= (answer.deposit or 0) <= 100:
        review.refuse("deposit", "invalid", "Give a percentage from 0 to 100.")
    review.finish()
    drafts = issue.draft(pricing, awards, answer.deposit or None)
    amendments.review_amendment(review, pricing, drafts)
    review.finish()
    issue.warn_of_deposits(case, drafts)
    amendments.warn_of_dropped_quotes(case, set(book.quotes))
    _warn_of_rates(case, pricing, quotes)
    cost = total((award.cost for award in awards), pricing.currency)
    whole = pricing.bill_in_full(awards, pricing.currency).total
    kept = delivered.at_earlier_prices(case, pricing, drafts)
    return Decision(
        awards=awards,
        cost=cost,
        total=whole + kept if kept else whole,
        at_earlier_prices=kept,
        foreign_totals=_foreign_totals(pricing, awards),
        rates=list(pricing.rates.values()),
        reason=answer.reason,
        deposit=answer.deposit or None,
    )


def with_origins(
    decision: Decision, quotes: CheckedQuotes, negotiation: CheckedNegotiation
) -> Decision:
    """The decision, with where each awarded line's figures came from."""
    origins = {(quote.vendor, quote.line): quote.origins for quote in quotes.quotes}
    for offer in negotiation.offers:
        if known := origins[offer.vendor, offer.line]:
            origins[offer.vendor, offer.line] = known.model_copy(update={"price": offer.origin})
    awards = [a.model_copy(update={"origins": origins[a.vendor, a.line]}) for a in decision.awards]
    return decision.model_copy(update={"awards": awards})


def _foreign_totals(pricing: Pricing, awards: list[Awarded]) -> list[Money]:
    """A made-up rate must not shrink an award into a lower tier."""
    parts: dict[str, list[Awarded]] = defaultdict(list)
    for award in awards:
        for currency in {value.currency for value in (award.price, award.freight) if value}:
            if currency in pricing.rates and pricing.rates[currency].source != CONFIGURED:
                parts[currency].append(award)
    return [pricing.bill_in_full(parts[currency], currency).total for currency in sorted(parts)]


class _QuoteBook:
    """Finds the quote that an offer or an award is about."""

    def __init__(self, review: Review, pricing: Pricing, quotes: list[Quote]) -> None:
        self._review = review
        self._lines = pricing.lines
        allowed = review.case[steps.requisition].allowed
        only = [Shortlisted(name=allowed.vendor, source="")] if allowed else []
        self._roster = Roster(only or review.case[steps.vendors].vendors)
        self.quotes = {(quote.vendor, quote.line): quote for quote in quotes}

    def find(self, at: str, entry: Offer | Award) -> Quote | None:
        review = self._review
        vendor = self._roster.find(review, f"{at}.vendor", entry.vendor)
        if not review.has_line(f"{at}.line", entry.line, self._lines) or not vendor:
            return None
        if (vendor, entry.line) not in self.quotes:
            review.refuse(
                f"{at}.vendor",
                "invalid",
                "{vendor} gave no quote for line {line}. To add one, send the case back to "
                "s04_quotes.",
                vendor=vendor,
                line=entry.line,
            )
            return None
        first = review.once(f"{at}.vendor", (vendor, entry.line))
        return self.quotes[vendor, entry.line] if first else None


def _share(
    review: Review, field: str, pricing: Pricing, quote: Quote, award: Award, split: bool
) -> Quantity | None:
    """What this vendor is to deliver, unless that is refused."""
    line = pricing.lines[quote.line]
    if award.quantity is None:
        if not split:
            return least_order(line, quote)
        review.refuse(
            field,
            "missing",
            "Line {line} is awarded more than once. Keep one award, or give each a quantity.",
            line=quote.line,
        )
    elif (count := review.count(field, line, award.quantity)) == 0:
        review.refuse(field, "invalid", "Give more than zero.")
    elif count and quote.min_quantity and count < measured(line, quote.min_quantity):
        review.refuse(
            field,
            "invalid",
            "{vendor} sells no less than {least}.",
            vendor=quote.vendor,
            least=quote.min_quantity,
        )
    elif count and quote.each and count % measured(line, quote.each):
        review.refuse(
            field,
            "invalid",
            "{vendor} sells whole packs of {each}.",
            vendor=quote.vendor,
            each=quote.each,
        )
    elif count:
        return award.quantity
    return None


def awarded(pricing: Pricing, quote: Quote, quantity: Quantity) -> Awarded:
    return Awarded(
        line=quote.line,
        item=pricing.lines[quote.line].item,
        spec=pricing.lines[quote.line].spec,
        kind=pricing.lines[quote.line].kind,
        vendor=quote.vendor,
        quantity=quantity,
        price=quote.price,
        tax_rate=quote.tax_rate,
        tax_included=quote.tax_included,
        freight=quote.freight,
        cost=pricing.cost(quote, quantity),
    )


def _check_covered(
    review: Review, pricing: Pricing, book: _QuoteBook, number: int, shares: list[Awarded]
) -> None:
    line = pricing.lines[number]
    count = sum(counted(line, share.quantity) for share in shares)
    wanted = Fraction(line.quantity.amount)
    if count == wanted:
        return
    if len(shares) == 1:
        least = least_order(line, book.quotes[shares[0].vendor, number])
        if count == counted(line, least):
            review.case.warn(
                review.case.text(
                    "Line {line}: {quantity} was requested, but the vendor's minimum of {least} "
                    "is ordered.",
                    line=number,
                    quantity=line.quantity,
                    least=least,
                )
            )
            return
    review.refuse(
        "awards",
        "missing" if count < wanted else "invalid",
        "The awards for line {line} must add up to {quantity}.",
        line=number,
        quantity=line.quantity,
    )


def _compare(review: Review, bids: list[Bid], awards: list[Awarded], reason: str | None) -> None:
    """Demand a reason for passing over the cheapest bid, and tell the signer of it."""
    case = review.case
    costs: dict[tuple[str, int], Money] = {(bid.vendor, bid.line): bid.cost for bid in bids}
    cheapest = {bid.line: bid for bid in reversed(bids)}
    rivals = Counter(bid.line for bid in bids)
    for award in awards:
        if (cost := costs.get((award.vendor, award.line))) is None:
            continue
        best = cheapest[award.line]
        if rivals[award.line] == 1:
            case.warn(case.text("Line {line} has only one valid quote.", line=award.line))
        if cost > best.cost:
            dearer = case.text(
                "Line {line}: {vendor} at {cost} is dearer than {rival} at {lowest}.",
                line=award.line,
                vendor=award.vendor,
                cost=cost,
                rival=best.vendor,
                lowest=best.cost,
            )
            case.warn(dearer)
            if not reason:
                review.refuse("reason", "missing", "{fact} Give the reason for it.", fact=dearer)


def _warn_of_rates(case: Case, pricing: Pricing, quotes: list[Quote]) -> None:
    used = {value.currency for quote in quotes for value in (quote.price, quote.freight) if value}
    for rate in pricing.rates.values():
        if rate.currency in used and rate.source != CONFIGURED:
            case.warn(
                case.text(
                    "The rate 1 {foreign} = {rate} {currency} came with the quotes, from {source}.",
                    foreign=rate.currency,
                    rate=rate.rate,
                    currency=pricing.currency,
                    source=rate.source,
                )
            )
