"""Step 9: where the award rests on the agent's word, or departs from the sources."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from stepsign import Case
from stepsign.values import Money, Quantity

from ..listing import first_few
from ..models.results import Awarded, Bid, CheckedNegotiation, CheckedOffer, CheckedQuote, Stated
from ..pricing import Pricing, least_order, total, unpacked
from ..settings import Settings
from .ranking import awarded, rank

Kind = Literal["word", "left_out", "differs", "expired", "untaxed", "unusual"]
Key = tuple[str, int]  # a vendor and a line

_WHOLE = ("valid_until", "each")  # the whole quote hangs on these
# Extra freight is no term of a quote, and it has no sum.
_TERMS = [term for term in Stated.model_fields if term != "freight_extra"]


@dataclass(frozen=True)
class _Doubt:
    quote: CheckedQuote
    term: str
    kind: Kind
    given: Any
    instead: Any  # what the source states, or what holds if nobody states anything


def warn(
    case: Case,
    pricing: Pricing,
    quotes: list[CheckedQuote],
    negotiation: CheckedNegotiation,
    awards: list[Awarded],
) -> None:
    offers = {(offer.vendor, offer.line): offer for offer in negotiation.offers}
    doubts = {
        (quote.vendor, quote.line): _doubts(case, quote, offers.get((quote.vendor, quote.line)))
        for quote in quotes
    }
    sums = _Sums(pricing, offers, awards)
    doubted = {line for (_, line), found in doubts.items() if found}
    rivals = [quote for quote in quotes if quote.line in doubted]
    decisive = _warn_of_winners(
        case,
        rank(case, pricing, [sums.terms(quote) for quote in rivals]),
        rank(case, pricing, [sums.terms(q, *doubts[q.vendor, q.line]) for q in rivals]),
        set(sums.awarded),
    )
    groups: dict[tuple[str, str, Kind], list[_Doubt]] = defaultdict(list)
    for key, found in doubts.items():
        for doubt in found:
            if doubt.kind != "word" or sums.matters(case, doubt, key in decisive):
                groups[doubt.quote.vendor, doubt.term, doubt.kind].append(doubt)
    for group in groups.values():
        case.warn(_warning(case, group, total(map(sums.of, group), pricing.currency)))
    _warn_of_extra_freight(case, [q for q in quotes if (q.vendor, q.line) in sums.awarded])


def _warn_of_extra_freight(case: Case, won: list[CheckedQuote]) -> None:
    charging = {quote.vendor for quote in won if quote.freight and quote.freight.amount}
    lines = defaultdict(list)
    for quote in won:
        if quote.stated and quote.stated.freight_extra and quote.vendor not in charging:
            lines[quote.vendor].append(quote.line)
    for vendor, numbers in lines.items():
        case.warn(
            case.text(
                "Line {line}: the source says that freight is extra, but the quote of {vendor} "
                "has none. Ask the vendor for it.",
                line=first_few(case, numbers),
                vendor=vendor,
            )
        )


def _doubts(case: Case, quote: CheckedQuote, offer: CheckedOffer | None) -> list[_Doubt]:
    found = []
    if offer and offer.origin == "agent":
        found.append(_Doubt(quote, "price", "word", offer.price, quote.price))
    usual, stated = case.settings(Settings).usual_tax_rate, quote.stated or Stated()
    for term in _TERMS:
        given, says = getattr(quote, term), getattr(stated, term)
        if says is not None and says != given and (says, given) != (0, None):
            kind: Kind = "left_out" if given is None else "differs"
            expired = term == "valid_until" and says < case.today
            found.append(_Doubt(quote, term, "expired" if expired else kind, given, says))
        elif term == "tax_rate" and usual is not None and (given or 0) != usual:
            found.append(_Doubt(quote, term, "unusual", given or Decimal(0), usual))
        elif term == "tax_rate" and given is says is None and stated.tax_included is False:
            found.append(_Doubt(quote, term, "untaxed", None, None))
        elif getattr(quote.origins, term, None) == "agent":
            unsaid = {"tax_included": False, "each": given}.get(term)
            found.append(_Doubt(quote, term, "word", given, unsaid))
    return found


class _Sums:
    """What a doubt is worth, with tax, in the requisition's currency."""

    def __init__(
        self, pricing: Pricing, offers: dict[Key, CheckedOffer], awards: list[Awarded]
    ) -> None:
        self._pricing = pricing
        self._offers = offers
        self.awarded = {(award.vendor, award.line): award.quantity for award in awards}

    def terms(self, quote: CheckedQuote, *undone: _Doubt) -> CheckedQuote:
        """The quote after the negotiation, without what is in doubt."""
        changes = {doubt.term: doubt.instead for doubt in undone}
        offer = self._offers.get((quote.vendor, quote.line))
        price = changes.pop("price", offer.price if offer else None)
        return unpacked(quote.model_copy(update=changes), price)

    def of(self, doubt: _Doubt) -> Money:
        """The difference that it makes, or the whole quote where that cannot be worked out."""
        given, other = self._line(doubt.quote), self._line(doubt.quote, doubt)
        if doubt.term in _WHOLE or doubt.kind == "untaxed":
            return self._total(given)
        change = self._total(given) - self._total(other)
        change = change if change.amount else given.cost - other.cost
        return max(change, -change)

    def matters(self, case: Case, doubt: _Doubt, decisive: bool) -> bool:
        quote = doubt.quote
        if (quote.vendor, quote.line) in self.awarded:
            same = self._total(self._line(quote)) == self._total(self._line(quote, doubt))
            return bool(self.of(doubt).amount) and (decisive or not same or doubt.term in _WHOLE)
        if doubt.term == "valid_until":
            return decisive and doubt.given < case.today
        return decisive and self._line(quote).cost != self._line(quote, doubt).cost

    def _line(self, quote: CheckedQuote, *undone: _Doubt) -> Awarded:
        line, terms = self._pricing.lines[quote.line], self.terms(quote, *undone)
        share: Quantity | None = self.awarded.get((quote.vendor, quote.line))
        if share is None or share == least_order(line, self.terms(quote)):
            share = least_order(line, terms)
        return awarded(self._pricing, terms, share)

    def _total(self, line: Awarded) -> Money:
        return self._pricing.bill_in_full([line], self._pricing.currency).total


def _warn_of_winners(case: Case, given: list[Bid], sourced: list[Bid], won: set[Key]) -> set[Key]:
    """Returns the quotes whose order the doubts change."""
    first = {bid.line: bid for bid in reversed(given)}
    costs = {(bid.vendor, bid.line): bid.cost for bid in sourced}
    decisive: set[Key] = set()
    best: dict[int, Bid] = {}
    for bid in sourced:
        if leader := first.get(bid.line):
            cost = costs.get((leader.vendor, bid.line))
            if cost is None or bid.cost < cost:
                decisive |= {(bid.vendor, bid.line), (leader.vendor, bid.line)}
                best.setdefault(bid.line, bid)
    displaced: dict[tuple[str, str], list[Bid]] = defaultdict(list)
    for number, bid in best.items():
        if (bid.vendor, number) not in won:
            displaced[bid.vendor, first[number].vendor].append(bid)
    for (rival, vendor), bids in displaced.items():
        case.warn(
            case.text(
                "Line {line}: going by the sources alone, {rival} would win at {cost}, not "
                "{vendor}.",
                line=first_few(case, (bid.line for bid in bids)),
                rival=rival,
                cost=total((bid.cost for bid in bids), bids[0].cost.currency),
                vendor=vendor,
            )
        )
    return decisive


def _term_names(case: Case) -> dict[str, str]:
    return {
        "tax_rate": case.text("Tax rate (%)"),
        "freight": case.text("Freight"),
        "min_quantity": case.text("Minimum quantity"),
        "each": case.text("Weight or content of one"),
        "valid_until": case.text("Valid until"),
    }


def _warning(case: Case, group: list[_Doubt], worth: Money) -> str:
    term, kind = group[0].term, group[0].kind
    facts = {
        "line": first_few(case, (doubt.quote.line for doubt in group)),
        "vendor": group[0].quote.vendor,
        "term": _term_names(case).get(term),
        "given": first_few(case, (doubt.given for doubt in group)),
        "stated": first_few(case, (doubt.instead for doubt in group)),
        "sum": worth,
    }
    if term == "price":
        return case.text(
            "Line {line}: the negotiated price {given} of {vendor} is the agent's word. No source "
            "that the server could read states it. At stake: {sum}.",
            **facts,
        )
    if term == "tax_included":
        return case.text(
            "Line {line}: the source does not bear out the quote of {vendor} on whether the price "
            "includes tax. At stake: {sum}.",
            **facts,
        )
    if kind == "word":
        return case.text(
            "Line {line}: '{term}: {given}' for {vendor} is the agent's word. No source that the "
            "server could read states it. At stake: {sum}.",
            **facts,
        )
    if kind == "left_out":
        return case.text(
            "Line {line}: the source states '{term}: {stated}', which the quote of {vendor} leaves "
            "out. At stake: {sum}.",
            **facts,
        )
    if kind == "differs":
        return case.text(
            "Line {line}: the source states '{term}: {stated}', but the quote of {vendor} gives "
            "{given}. At stake: {sum}.",
            **facts,
        )
    if kind == "expired":
        return case.text(
            "Line {line}: the source says that the quote of {vendor} was valid until {stated}, "
            "which has passed. At stake: {sum}.",
            **facts,
        )
    if kind == "untaxed":
        return case.text(
            "Line {line}: the source says that tax is extra, but the quote of {vendor} has no tax "
            "rate. Tax on {sum} is left out.",
            **facts,
        )
    return case.text(
        "Line {line}: the tax rate of {vendor} is {given}%, not the usual {stated}%. At stake: "
        "{sum}.",
        **facts,
    )
