"""Steps 4 and 6: the quotes, and the vendors who gave none."""

import asyncio
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from stepsign import Case, LiveCase, Prepare
from stepsign.values import UnitPrice, says_free

from .. import hints, listing, packs, steps
from ..importers.attachments import Fields
from ..importers.sheets import answers
from ..models.forms import Line, Quotes, Rate
from ..models.quotes import FREE_IN_WORDS, Quote
from ..models.replies import SendGate
from ..models.results import Chase, CheckedQuotes, Shortlisted
from ..pricing import Pricing, converts, unpacked
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import identity, spelling
from . import own_quotes
from .evidence import check

CONFIGURED = "settings"  # the source of a rate that the server was given


class Roster:
    """Finds a vendor on the shortlist, however it is spelt."""

    def __init__(self, vendors: Sequence[Shortlisted]) -> None:
        self._vendors = vendors
        self._names = {spelling(vendor.name): vendor.name for vendor in vendors}
        self._companies: dict[str, str] = {}

    def listed(self, case: Case, name: str) -> str | None:
        found = self._names.get(spelling(name))
        if found is None:
            if not self._companies:
                self._companies = {
                    identity(case, n): v.name for v in self._vendors for n in (*v.aliases, v.name)
                }
            found = self._companies.get(identity(case, name))
        return found

    def find(self, review: Review, field: str, name: str) -> str | None:
        if (found := self.listed(review.case, name)) is None:
            review.refuse(
                field,
                "not_shortlisted",
                "{vendor} is not on the shortlist. Use a name from s03_vendors, or send the case "
                "back there to add this vendor.",
                vendor=name,
            )
        return found


async def read_quotes(case: LiveCase, given: Fields, text: str) -> Fields:
    fields = await answers.quotes(case, given, take_quotes)
    if fields.get("quotes") or (text and not given):  # words alone answer nothing
        return fields
    return fields | own_quotes.offered(case)


@Prepare
async def proven(case: LiveCase, answer: Quotes) -> CheckedQuotes:
    taken = await asyncio.to_thread(take_quotes, case, answer)
    pricing = Pricing(case[steps.requisition], taken.rates)
    return await check.check(case, pricing, taken, [*filter(None, case.superseded(steps.quotes))])


def checked(case: Case, answer: Quotes) -> CheckedQuotes:
    return case[proven]


def take_quotes(case: Case, answer: Quotes) -> Quotes:
    """The quotes under their vendors' listed names, with the rates that apply."""
    review, roster, asked = (
        Review(case),
        Roster(case[steps.vendors].vendors),
        case[steps.requisition],
    )
    pricing = Pricing(asked, _rates(review, asked.currency, answer.rates))
    own, taken = own_quotes.standing(case), []
    quotes = own_quotes.merged(review, answer.quotes, partial(roster.listed, case))
    answer = answer.model_copy(update={"quotes": quotes})
    currencies = {spelling(q.vendor): q.price.currency for q in answer.quotes if q.price.amount}
    for index, quote in enumerate(answer.quotes):
        at = f"quotes.{index}"
        if quote.price == FREE_IN_WORDS and quote.line in pricing.lines:
            # In the vendor's own currency, so that its order stays in one.
            currency = currencies.get(spelling(quote.vendor), pricing.currency)
            price = UnitPrice(Decimal(0), currency, pricing.lines[quote.line].quantity.unit)
            quote = quote.model_copy(update={"price": price})
        if vendor := roster.find(review, f"{at}.vendor", quote.vendor):
            review.once(f"{at}.vendor", (vendor, quote.line))
            taken.append(
                quote.model_copy(update={"vendor": vendor, "free": not quote.price.amount})
            )
        if review.has_line(f"{at}.line", quote.line, pricing.lines) and _pack_fits(
            review, f"{at}.each", pricing.lines[quote.line], quote
        ):
            terms = unpacked(quote)
            check_price(review, f"{at}.price", pricing, quote.line, terms.price)
            _check_minimum(review, f"{at}.min_quantity", pricing, terms)
        if (quote.vendor, quote.line) not in own:
            _check_evidence(review, at, quote)
        _check_terms(review, at, pricing, quote)
    for number in sorted(pricing.lines.keys() - {quote.line for quote in answer.quotes}):
        review.refuse(
            "quotes",
            "missing",
            "Line {line} ({item}) has no quote. Every line needs at least one.",
            line=number,
            item=pricing.lines[number].item,
        )
    review.finish()
    return answer.model_copy(update={"quotes": taken, "rates": list(pricing.rates.values())})


def check_price(
    review: Review, field: str, pricing: Pricing, number: int, price: UnitPrice
) -> None:
    line = pricing.lines[number]
    fits = converts(line.quantity.unit, price.unit, line.each)
    if not fits and converts(line.quantity.unit, "kg"):
        review.refuse(
            field,
            "unit_mismatch",
            "A price per {price_unit} does not fit {quantity}. Find a price by mass, or give in "
            "the quote's 'each' what one {price_unit} weighs, as the vendor states it.",
            price_unit=price.unit,
            quantity=line.quantity,
        )
    elif not fits:
        review.refuse(
            field,
            "unit_mismatch",
            "A price per {price_unit} does not fit {quantity}. Find a price per {unit}, or send "
            "the case back to s01_requisition and give in 'each' how many {price_unit} one "
            "{unit} is.",
            price_unit=price.unit,
            quantity=line.quantity,
            unit=line.quantity.unit,
        )
    _check_currency(review, field, pricing, price.currency)


def chase(case: Case, gate: SendGate) -> Chase:
    asked, shortlist = case[steps.requisition], case[steps.vendors]
    quoted = {quote.vendor for quote in case[steps.quotes].quotes}
    missing = [vendor.name for vendor in shortlist.vendors if vendor.name not in quoted]
    goods = listing.goods(case, ((hints.named(line), line.quantity) for line in asked.lines))
    reminders = [
        case.text(
            "To {vendor}: we have no quote from you yet for {goods}. We need delivery by {day}. "
            "Please send your unit prices, with tax and freight.",
            vendor=vendor,
            goods=goods,
            day=asked.need_by,
        )
        for vendor in missing
    ]
    return Chase(missing=missing, reminders=reminders)


def _rates(review: Review, currency: str, given: list[Rate]) -> list[Rate]:
    configured = configured_rates(review.case, currency)
    for index, rate in enumerate(given):
        review.once(f"rates.{index}.currency", rate.currency)
        if rate.rate <= 0:
            review.refuse(f"rates.{index}.rate", "invalid", "Give more than zero.")
        elif rate.currency == currency and rate.rate != 1:
            review.refuse(
                f"rates.{index}.currency",
                "invalid",
                "Name the foreign currency here, and give what one unit of it is in {currency}.",
                currency=currency,
            )
        if rate.source == CONFIGURED and rate.currency not in configured:
            review.refuse(f"rates.{index}.source", "invalid", "Say where this rate is published.")
    rates = {rate.currency: rate for rate in given} | configured
    return [rate for rate in rates.values() if rate.currency != currency]


def configured_rates(case: Case, currency: str) -> dict[str, Rate]:
    rates = case.settings(Settings).rates.get(currency, {})
    return {code: Rate(currency=code, rate=rate, source=CONFIGURED) for code, rate in rates.items()}


def _check_evidence(review: Review, at: str, quote: Quote) -> None:
    if quote.free and quote.price.amount:
        review.refuse(f"{at}.free", "invalid", "A line that is free of charge has the price 0.")
    elif not (quote.price.amount or quote.free or says_free(quote.excerpt)):
        review.refuse(
            f"{at}.price",
            "invalid",
            "Give a price above zero, and leave out a vendor who states none. If the vendor "
            "gives this line free of charge, set 'free' and copy the words that say so.",
        )
    elif not quote.price.stands_in(quote.excerpt, review.case.conventions):
        review.refuse(
            f"{at}.excerpt",
            "no_evidence",
            "The excerpt does not hold the price {price}. Copy the source's words and give the "
            "price as they state it. Leave out a vendor who states no price.",
            price=quote.price,
        )


def _check_terms(review: Review, at: str, pricing: Pricing, quote: Quote) -> None:
    if quote.tax_rate is None and quote.tax_included:
        review.refuse(f"{at}.tax_rate", "missing", "The price includes tax, so give the tax rate.")
    if not 0 <= (quote.tax_rate or 0) <= 100:
        review.refuse(f"{at}.tax_rate", "invalid", "Give a percentage from 0 to 100.")
    if quote.freight:
        _check_currency(review, f"{at}.freight", pricing, quote.freight.currency)
        if quote.freight.amount < 0:
            review.refuse(f"{at}.freight", "invalid", "Freight cannot be negative.")
    check_validity(review, f"{at}.valid_until", quote)


def is_valid(case: Case, quote: Quote) -> bool:
    return quote.valid_until is None or case.today <= quote.valid_until


def check_validity(review: Review, field: str, quote: Quote) -> None:
    if not is_valid(review.case, quote):
        review.refuse(
            field,
            "invalid",
            "The quote of {vendor} ran out on {day}. Get a new one and enter it at s04_quotes.",
            vendor=quote.vendor,
            day=quote.valid_until,
        )


def _pack_fits(review: Review, field: str, line: Line, quote: Quote) -> bool:
    """A pack size divides the price, so it needs evidence as the price does."""
    pack = quote.each
    if pack is None:
        return True
    if not packs.can_hold(line, quote.price.unit, pack):
        review.refuse(
            field,
            "unit_mismatch",
            "'each' takes a price per box, bag or other pack, and its content in the unit of the "
            "line, {unit}. For a line ordered by mass it also takes the mass of one sheet, bar or "
            "piece. To compare packs of different sizes, request the content at s01_requisition.",
            unit=line.quantity.unit,
        )
        return False
    if not packs.stands_in(pack, quote.excerpt, review.case.conventions):
        review.refuse(
            field,
            "no_evidence",
            "The excerpt does not hold the pack size {each}. Copy the words that state it too.",
            each=pack,
        )
    return True


def _check_minimum(review: Review, field: str, pricing: Pricing, quote: Quote) -> None:
    line, least = pricing.lines[quote.line], quote.min_quantity
    if least and not converts(line.quantity.unit, least.unit, line.each):
        review.count(field, line, least)


def _check_currency(review: Review, field: str, pricing: Pricing, currency: str) -> None:
    if not pricing.knows(currency):
        review.refuse(
            field,
            "no_rate",
            "There is no rate for {foreign}. In 'rates' at s04_quotes, give what 1 {foreign} is "
            "in {currency}, with a source.",
            foreign=currency,
            currency=pricing.currency,
        )
