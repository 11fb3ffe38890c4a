"""Which of the order's lines an invoice's line bills."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from stepsign.values import Money, Quantity, UnitPrice, ValueProblem

from ...models.forms import Line
from ...models.results import Awarded, Order
from ...pricing import converts, total
from ..errors import text
from ..sheets.line_names import Catalogue
from .einvoice import EInvoice, EInvoiceLine

Ordered = tuple[Order, Mapping[int, Line]]


def invoice_lines(
    stated: EInvoice, order: Order, lines: Mapping[int, Line], notes: list[str]
) -> list[dict[str, Any]]:
    terms = {terms.line: terms for terms in order.lines}
    catalogue = Catalogue({number: lines[number] for number in terms})
    references = {str(n): n for n in terms} if stated.order_reference == order.number else {}

    def meant(line: EInvoiceLine) -> int | None:
        fits = catalogue.named(line.item or "")
        if cited := references.get(line.order_line or ""):
            return cited if cited in fits or not fits else None
        return min(fits) if len(fits) == 1 else None

    numbers = [meant(line) for line in stated.lines]
    uses, matched, unmatched = Counter(numbers), [], []
    for number, line in zip(numbers, stated.lines, strict=True):
        if number and uses[number] == 1 and line.quantity > 0:
            matched.append(_figures(line, terms[number], lines[number]))
        else:
            unmatched.append(line.id)
    if matched and (discount := overall(stated).get("discount")):
        notes.append(text("It takes {discount} off the whole invoice.", discount=discount))
    if unmatched:
        notes.append(
            text(
                "These lines of invoice {number} match no single order line, and count only in "
                "its total: {lines}.",
                number=stated.number,
                lines=unmatched,
            )
        )
    return matched


def lines_of_orders(
    stated: EInvoice, orders: list[Ordered], notes: list[str]
) -> list[dict[str, Any]]:
    """By their items. Where several orders have one, by the quantity that was ordered."""
    known = []
    for order, lines in orders:
        terms = {each.line: each for each in order.lines}
        known.append((order.number, lines, terms, Catalogue({n: lines[n] for n in terms})))
    matched, unmatched = [], []
    for line in stated.lines:
        fits = [
            (terms[n], _figures(line, terms[n], lines[n]) | {"order_number": number})
            for number, lines, terms, catalogue in known
            for n in catalogue.named(line.item or "")
        ]
        if len(fits) > 1:
            fits = [(t, figures) for t, figures in fits if t.quantity.amount == line.quantity]
        if len(fits) == 1 and line.quantity > 0:
            matched.append(fits[0][1])
        elif line.amount.amount > 0:
            unmatched.append(line.id)
    if not unmatched:
        return matched
    notes.append(
        text(
            "The lines of invoice {number} are not checked, as these match no single order line: "
            "{lines}.",
            number=stated.number,
            lines=unmatched,
        )
    )
    return []


def overall(stated: EInvoice) -> dict[str, Money]:
    """The discount and the charge on the whole invoice. A negative line counts as a discount."""
    changes = [line.amount for line in stated.lines if line.amount.amount < 0]
    changes += filter(None, (stated.charges, stated.allowances and -stated.allowances))
    parts = {
        "discount": [-change for change in changes if change.amount < 0],
        "charge": [change for change in changes if change.amount > 0],
    }
    return {name: total(found, stated.total.currency) for name, found in parts.items() if found}


def _figures(stated: EInvoiceLine, terms: Awarded, line: Line) -> dict[str, Any]:
    amounts = _amounts(stated, line) if stated.gross == terms.tax_included else {}
    return {"line": terms.line, **_quantity(stated, line), **amounts}


def _quantity(stated: EInvoiceLine, line: Line) -> dict[str, str]:
    unit = _unit(stated.unit_code, line)
    return {"quantity": str(Quantity(stated.quantity, unit))} if unit else {}


def _amounts(stated: EInvoiceLine, line: Line) -> dict[str, str]:
    figures = {"amount": str(stated.amount - stated.adjustment)}
    if stated.price > 0 and (unit := _unit(stated.base_unit_code or stated.unit_code, line)):
        per = stated.base_quantity or Decimal(1)
        figures["price"] = str(UnitPrice(stated.price, stated.amount.currency, unit, per))
    charge = stated.charge or Money.rounded(0, stated.amount.currency)
    changes = {"discount": charge - stated.adjustment, "charge": charge}
    if any(change.amount < 0 for change in changes.values()):  # a negative allowance is a charge
        changes = {"discount": -stated.adjustment, "charge": stated.adjustment}
    return figures | {name: str(change) for name, change in changes.items() if change.amount > 0}


def _unit(code: str | None, line: Line) -> str | None:
    with suppress(ValueProblem):
        unit = Quantity.parse(f"1 {code}").unit
        return unit if converts(line.quantity.unit, unit, line.each) else None
    return None
