"""Step 9 for its signer: who gets how much, and the bids as they stand after negotiation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stepsign import Case, Cell, Summary, Table
from stepsign.values import Money, Quantity

from .. import steps
from ..delivery import services
from ..models.forms import Rate
from ..models.results import Awarded, CheckedOffer, CheckedQuote, Decision
from ..orders import amendments, delivered, issue
from ..pricing import Pricing, least_order, pricing_of, total, unpacked
from ..sourcing.quoting import CONFIGURED, is_valid
from ..vendors.lookup import identity, is_configured_blocked
from . import sources
from .lists import few


@dataclass(frozen=True)
class _Bid:
    quote: CheckedQuote  # as first given
    offer: CheckedOffer | None
    quantity: Quantity
    cost: Money  # for the whole line, so that a share compares with its rivals
    share: Awarded | None
    barred: str  # why it cannot be awarded


def award(case: Case, decision: Decision) -> Summary:
    asked, pricing, held = case[steps.requisition], pricing_of(case), amendments.issued(case)
    bill = pricing.bill_in_full(decision.awards, pricing.currency)
    lines = {} if asked.allowed else _bids(case, decision)
    vendors = [each.vendor for each in decision.awards]
    facts: list[tuple[str, object]] = [
        (case.label("net"), bill.net),
        (case.label("tax"), bill.tax),
        (case.label("at_earlier_prices"), decision.at_earlier_prices),
        (case.label("total"), Cell(decision.total, strong=True)),
    ]
    if decision.deposit:
        drafts = issue.draft(pricing, decision.awards, decision.deposit)
        percent = case.text("{percent}%", percent=decision.deposit)
        sums = [order.deposit_amount for order in drafts]
        facts.append((case.label("deposit_amount"), Cell(sums, note=percent, tone="care")))
    if held and (signed := case.superseded(steps.award)):
        facts.append((case.text("Awarded before"), signed[-1].total))
    if not decision.at_earlier_prices and (saved := _saved(pricing, lines)):
        facts.append((case.text("Saved by negotiation, net"), saved))
    facts += [
        (f"1 {rate.currency}", _rate(case, rate, asked.currency)) for rate in _rates(pricing, lines)
    ]
    if asked.allowed:
        facts.append(
            (case.label("route"), Cell(case.label(asked.route), note=asked.reorder_of or ""))
        )
    facts += [
        (case.label(name), getattr(asked, name))
        for name in ("department", "cost_centre", "ship_to")
    ]
    if any(each.kind == "service" for each in decision.awards):
        facts.append((case.label("confirmed_by"), services.described(case)))
    facts.append((case.label("reason"), decision.reason))
    tables = [_orders(case, pricing, decision)] if held or len(set(vendors)) > 1 else []
    return Summary(
        amount=decision.total,
        party=few(vendors),
        purpose=case.text("Amendment: {title}", title=asked.title) if held else asked.title,
        reference=few(order.number for order in held.values()) or case[steps.assignment].number,
        due=asked.need_by,
        urgent=asked.urgent,
        facts=[fact for fact in facts if fact[1] is not None],
        notes=list(_in_order(case, lines)) if lines else [],
        tables=[*tables, _compared(case, pricing, lines) if lines else _unrivalled(case, decision)],
    )


def _bids(case: Case, decision: Decision) -> dict[int, list[_Bid]]:
    """By line. The cheapest that can be awarded comes first."""
    pricing, quotes = pricing_of(case), case[steps.quotes].quotes
    offers = {(offer.vendor, offer.line): offer for offer in case[steps.negotiation].offers}
    shares = {(share.vendor, share.line): share for share in decision.awards}
    blocked = {
        name for name in {quote.vendor for quote in quotes} if is_configured_blocked(case, name)
    }
    lines: dict[int, list[_Bid]] = defaultdict(list)
    for quote in quotes:
        key = quote.vendor, quote.line
        offer = offers.get(key)
        final = unpacked(quote, offer.price if offer else None)
        quantity = least_order(pricing.lines[quote.line], final)
        barred = "" if is_valid(case, quote) else case.text("expired")
        if quote.vendor in blocked:
            barred = case.text("blocked")
        cost = pricing.cost(final, quantity)
        lines[quote.line].append(_Bid(quote, offer, quantity, cost, shares.get(key), barred))
    return {
        number: sorted(lines[number], key=lambda bid: (bool(bid.barred), bid.cost.amount))
        for number in sorted(lines)
    }


def _saved(pricing: Pricing, lines: dict[int, list[_Bid]]) -> Money | None:
    savings = (
        pricing.cost(unpacked(bid.quote), bid.share.quantity) - bid.share.cost
        for bids in lines.values()
        for bid in bids
        if bid.share and bid.offer
    )
    saved = total(savings, pricing.currency)
    return saved if saved.amount > 0 else None


def _rates(pricing: Pricing, lines: dict[int, list[_Bid]]) -> list[Rate]:
    """Those that entered a bid's cost."""
    bids = (bid for each in lines.values() for bid in each)
    figures = (f for bid in bids for f in ((bid.offer or bid.quote).price, bid.quote.freight) if f)
    used = {figure.currency for figure in figures}
    return [rate for rate in pricing.rates.values() if rate.currency in used]


def _rate(case: Case, rate: Rate, currency: str) -> Cell:
    worth = case.text("{amount} {currency}", amount=rate.rate, currency=currency)
    if rate.source == CONFIGURED:
        return Cell(worth, source=case.text("from the settings"))
    return Cell(worth, source=case.text("not checked"), tone="care", note=rate.source)


def _in_order(case: Case, lines: dict[int, list[_Bid]]) -> Iterator[str]:
    won = [(bid, bids) for bids in lines.values() for bid in bids if bid.share]
    if all(sources.price_origin(bid.quote, bid.offer) == "source" for bid, _ in won):
        yield case.text("Each awarded price was found in its source.")
    if all(bid.cost == bids[0].cost and bids[1:] and not bids[1].barred for bid, bids in won):
        yield case.text("Each line goes to its lowest bid.")


def _orders(case: Case, pricing: Pricing, decision: Decision) -> Table:
    held, rows = amendments.issued(case), []
    for order in delivered.with_wholes(case, pricing, issue.draft(pricing, decision.awards)):
        old, whole = held.pop(identity(case, order.vendor), None), order.whole or order.total
        before = (old.whole or old.total) if old else whole
        was = case.text("was {amount}", amount=before) if before != whole else ""
        lines = case.plural("{count} line", "{count} lines", len(order.lines))
        vendor = Cell(order.vendor, note=[old.number, lines] if old else lines)
        rows.append([vendor, Cell(whole, note=was)])
    for old in held.values():
        was = case.text("was {amount}", amount=old.whole or old.total)
        rows.append([Cell(old.vendor, note=old.number), Cell(case.text("cancelled"), note=was)])
    return Table(case.label("orders"), [case.label("vendor"), case.label("total")], rows)


def _unrivalled(case: Case, decision: Decision) -> Table:
    """The lines of a short route."""
    asked, by_agent = case[steps.requisition], case.opener.kind == "agent"

    def price(each: Awarded) -> Cell:
        if asked.reorder_of:
            return Cell(each.price, source=asked.reorder_of, tone="good")
        if by_agent:
            return Cell(each.price, source=case.text("agent's word"), tone="care")
        return Cell(each.price, source=case.text("entered by a person"))

    rows = [[Cell(a.item, note=a.spec), a.quantity, price(a), a.cost] for a in decision.awards]
    columns = [*map(case.label, ("item", "quantity", "price")), case.text("Net cost")]
    return Table(case.label("lines"), columns, rows)


def _compared(case: Case, pricing: Pricing, lines: dict[int, list[_Bid]]) -> Table:
    quotes = [bid.quote for bids in lines.values() for bid in bids]
    terms = [
        term
        for term in ("each", "min_quantity", "freight", "tax_rate", "valid_until")
        if any(getattr(quote, term) is not None for quote in quotes)
    ]
    rows: list[list[object]] = []
    for number, bids in lines.items():
        line = pricing.lines[number]
        title = case.text("Line {line}: {item}", line=number, item=line.item)
        rows.append([Cell(title, note=[each for each in (line.spec, line.quantity) if each])])
        rows += [
            [
                _vendor(case, bid),
                _price(case, bid),
                *(sources.of_term(case, getattr(bid.quote, t), bid.quote, t) for t in terms),
                _cost(case, bid, bids[0].cost, line.quantity),
            ]
            for bid in bids
        ]
    columns = [*map(case.label, ("vendor", "price", *terms)), case.text("Net cost")]
    return Table(case.text("Bids after negotiation"), columns, rows)


def _vendor(case: Case, bid: _Bid) -> Cell:
    if bid.barred:
        return Cell(bid.quote.vendor, source=bid.barred, tone="care", strong=bool(bid.share))
    if not bid.share:
        return Cell(bid.quote.vendor)
    part = [bid.share.quantity, bid.share.cost] if bid.share.quantity != bid.quantity else ""
    return Cell(bid.quote.vendor, source=case.text("awarded"), note=part, strong=True)


def _price(case: Case, bid: _Bid) -> Cell:
    quote, offer, notes = bid.quote, bid.offer, []
    if quote.tax_included:
        notes.append(case.label("tax_included"))
    if offer and offer.price != quote.price:
        notes.append(case.text("was {amount}", amount=quote.price))
    return replace(sources.of_price(case, (offer or quote).price, quote, offer), note=notes)


def _cost(case: Case, bid: _Bid, lowest: Money, asked: Quantity) -> Cell:
    notes = []
    if bid.quantity != asked:
        notes.append(case.text("for {quantity}", quantity=bid.quantity))
    if lowest.amount and bid.cost > lowest:
        percent = round(100 * (bid.cost.amount / lowest.amount - 1), 1)
        notes.append(case.text("+{percent}%", percent=percent))
    return Cell(bid.cost, note=notes, strong=bool(bid.share))
