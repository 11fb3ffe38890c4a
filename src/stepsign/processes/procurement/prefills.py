"""What each form starts from and offers, when a person answers it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from stepsign import Case, Input, Option
from stepsign.values import UnitPrice

from . import hints, steps
from .award import ranking
from .delivery import services
from .listing import joined
from .models.fields import Kind
from .models.forms import Line
from .models.results import Bid, Order
from .orders.balance import Account, accounts_of
from .pricing import as_quantity, converts, pricing_of

Fields = dict[str, object]

MOST_CELLS = 4_000  # of a grid; a larger round of quotes comes as a sheet
MOST_INVOICE_LINES = 50  # that each invoice of a form lists; past that, one picks from a menu


def requisition(case: Case) -> Fields:
    asks = {"reorder": ["reorder_of"], "direct": ["vendor", "lines.*.price", "lines.*.tax_rate"]}
    routes = [Option(route, case.label(route), asks=fields) for route, fields in asks.items()]
    note = case.text("A reorder or a small direct purchase needs no quotes.")
    return {
        "route": Input(options=[Option("tender", case.label("tender")), *routes], note=note),
        "vendor": Input(register="vendors"),
        "cost_centre": Input(register="budgets"),
        "lines": dict.fromkeys(("spec", "kind", "price", "tax_rate")),
    } | dict.fromkeys(
        ("encoding", "unit", "ship_to", "contact", "confirmed_by"), Input(folded=True)
    )


def vendors(case: Case) -> Fields:
    return {"vendors": {"name": Input(register="vendors")}}


def quotes(case: Case) -> Fields:
    asked, vendors = case[steps.requisition], case[steps.vendors].vendors
    menu = Input(options=[Option(vendor.name) for vendor in vendors])
    if len(asked.lines) * len(vendors) > MOST_CELLS:
        return {"quotes": {"vendor": menu}, "vendor": menu}
    once = Input(shared=True)
    excerpt = Input(shared=True, note=case.text("The vendor's own words, with each price in them."))
    rows = [
        {
            "line": head,
            "vendor": Option(vendor.name),
            "price": Input(unit=f"{asked.currency}/{asked.lines[n].quantity.unit}"),
            "source": Input(vendor.source, shared=True),
            "excerpt": excerpt,
        }
        | dict.fromkeys(("attachment", "tax_rate", "tax_included", "valid_until"), once)
        for n, head in enumerate(_heads(case).values())
        for vendor in vendors
    ]
    return {"quotes": rows, "vendor": menu}


def negotiation(case: Case) -> Fields:
    heads, quoted = _heads(case), case[steps.quotes].quotes
    if len(quoted) > MOST_CELLS:
        names = dict.fromkeys(quote.vendor for quote in quoted)
        return {"offers": {"vendor": Input(options=[Option(name) for name in names])}}
    rows = [
        {
            "line": heads[quote.line],
            "vendor": Option(quote.vendor),
            "price": Input(
                unit=_per(quote.price), note=case.text("Quoted: {price}", price=quote.price)
            ),
        }
        | dict.fromkeys(("source", "excerpt", "attachment"), Input(shared=True))
        for quote in sorted(quoted, key=lambda quote: quote.line)
    ]
    return {"offers": rows}


def award(case: Case) -> Fields:
    pricing, heads = pricing_of(case), _heads(case)
    bids: dict[int, list[Bid]] = defaultdict(list)
    for bid in ranking.final_ranking(case):
        bids[bid.line].append(bid)
    rows = [
        {
            "line": heads[number],
            "vendor": Input(
                bids[number][0].vendor if bids[number] else None,
                options=[_bid(case, line, bid, bids[number][0]) for bid in bids[number]],
                split="quantity",
            ),
            "quantity": Input(unit=line.quantity.unit),
        }
        for number, line in pricing.lines.items()
    ]
    return {"awards": rows}


def _bid(case: Case, line: Line, bid: Bid, best: Bid) -> Option:
    notes: list[object] = [bid.price]
    if bid.quantity != line.quantity:
        notes.append(case.text("at least {quantity}", quantity=bid.quantity))
    if bid.cost == best.cost:
        notes.append(case.text("cheapest"))
        return Option(bid.vendor, amount=bid.cost, note=joined(case, " · ", notes))
    why = case.text(
        "Why not the cheapest for {item}? It costs {amount} more.",
        item=line.item,
        amount=bid.cost - best.cost,
    )
    note = joined(case, " · ", notes)
    return Option(bid.vendor, amount=bid.cost, note=note, asks=["reason"], why=why)


def contract(case: Case) -> Fields:
    return {"terms": Input(long=True)}


def receipt(case: Case) -> Fields:
    own, accounts = services.own_kinds(case), accounts_of(case).values()
    waiting = [each for each in accounts if any(each.terms[n].kind in own for n in each.due)]
    rows: list[Fields] = []
    senders = []
    for account in waiting:
        due = _due(case, account, own, named=len(waiting) > 1)
        asks = [f"lines.{len(rows) + n}" for n in range(len(due))]
        senders.append(Option(account.order.vendor, note=account.order.number, asks=asks))
        rows += due
    kinds = own & {each.terms[n].kind for each in waiting for n in each.due}
    fields: Fields = {
        "vendor": senders[0] if len(senders) == 1 else Input(options=senders),
        "close": Input(folded="service" not in kinds),
    }
    if kinds == {"service"}:
        return fields | {
            "lines": Input(rows, note=case.text("How much was rendered since the last time.")),
            "date": Input(note=case.text("When it was rendered, if not today.")),
            "delivery_note": Input(folded=True, note=case.text("Such as a timesheet's number.")),
            "photo": Input(folded=True, note=case.text("Of the work, or of the timesheet.")),
        }
    closing = case.text(
        "If no more goods will come, book a quantity of zero and close the order at the inspection."
    )
    return fields | {
        "lines": Input(rows, note=closing),
        "delivery_note": Input(required="service" not in kinds),
    }


def _due(case: Case, account: Account, kinds: set[Kind], named: bool) -> list[Fields]:
    rows = []
    for number, gap in account.due.items():
        line = account.pricing.lines[number]
        if line.kind not in kinds:
            continue
        due = as_quantity(line, gap)
        note = case.text(
            "{due} of {ordered} still due", due=due, ordered=account.terms[number].quantity
        )
        if named:
            note = joined(case, " · ", [account.order.vendor, note])
        row: Fields = {
            "line": Option(number, hints.named(line), note=note),
            "quantity": Input(due, unit=due.unit),
        }
        if line.kind == "service":  # confirming all months at once must not be the easy way
            row["quantity"] = Input(unit=due.unit)
        if converts(line.quantity.unit, "kg", line.each):
            row["weighed"] = Input(unit="kg")
        rows.append(row)
    return rows


def inspection(case: Case) -> Fields:
    lines, delivery = case[steps.requisition].lines, case[steps.receipt]
    rows = [
        {
            "line": Option(
                entry.line,
                hints.named(lines[entry.line - 1]),
                note=case.text("{quantity} arrived", quantity=entry.quantity),
            ),
            "accepted": Input(entry.quantity, unit=entry.quantity.unit),
            "rejected": Input(unit=entry.quantity.unit),
        }
        for entry in delivery.lines
    ]
    note = joined(case, " · ", [delivery.vendor, delivery.delivery_note])
    return {"lines": Input(rows, note=note)}


def payment(case: Case) -> Fields:
    """No figure is filled in: an invoice's are to be read from the invoice."""
    vendor = case[steps.receipt].vendor
    invoice = _invoice(case, [o for o in case[steps.order].orders if o.vendor == vendor])
    return dict.fromkeys(("invoice", "credit_notes", "late_invoices"), invoice)


def report(case: Case) -> Fields:
    return {"late_invoices": _invoice(case, case[steps.order].orders)}


def _invoice(case: Case, orders: Iterable[Order]) -> Fields:
    heads, orders = _heads(case), list(orders)
    terms = {line.line: line for order in orders for line in order.lines}
    currencies = {order.total.currency for order in orders}
    money = Input(unit=currencies.pop() if len(currencies) == 1 else "")
    lines: object = {"line": Input(options=[replace(heads[n], note="") for n in terms])}
    if len(terms) <= MOST_INVOICE_LINES:
        lines = [
            {
                "line": heads[number],
                "quantity": Input(unit=line.quantity.unit),
                "price": Input(unit=_per(line.price) if money.unit else ""),
            }
            for number, line in terms.items()
        ]
    return {"total": money, "lines": lines}


def _heads(case: Case) -> dict[int, Option]:
    lines = enumerate(case[steps.requisition].lines, 1)
    return {n: Option(n, hints.named(line), note=line.quantity) for n, line in lines}


def _per(price: UnitPrice) -> str:
    """EUR/kg, or EUR/100 piece."""
    return str(price).partition(" ")[2]
