"""Which of the order's lines an invoice's line bills."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from stepsign.values import Quantity, UnitPrice, ValueProblem

from ..arithmetic import converts
from ..forms import Line
from ..results import Order
from .errors import Say
from .matching import Catalogue
from .stated import Stated, StatedLine


def invoice_lines(
    stated: Stated, order: Order, lines: Mapping[int, Line], text: Say, notes: list[str]
) -> list[dict[str, Any]]:
    terms = {terms.line: terms for terms in order.lines}
    catalogue = Catalogue({number: lines[number] for number in terms})
    references = {str(n): n for n in terms} if stated.order_reference == order.number else {}

    def meant(line: StatedLine) -> int | None:
        fits = catalogue.named(line.item or "")
        if cited := references.get(line.order_line or ""):
            return cited if cited in fits or not fits else None
        return min(fits) if len(fits) == 1 else None

    numbers = [meant(line) for line in stated.lines]
    uses, matched, unmatched = Counter(numbers), [], []
    for number, line in zip(numbers, stated.lines, strict=True):
        if number and uses[number] == 1 and line.quantity > 0:
            figures = _figures(line, lines[number], terms[number].tax_included)
            matched.append({"line": number, **figures})
        else:
            unmatched.append(line.id)
    if unmatched:
        notes.append(
            text(
                "These lines of invoice {number} match no single order line, and count only in "
                "its total: {lines}.",
                number=stated.number,
                lines=", ".join(unmatched),
            )
        )
    return matched


def _figures(stated: StatedLine, line: Line, tax_included: bool) -> dict[str, str]:
    """Those that can be set against the order. An e-invoice's prices are always net."""
    figures = {}
    if unit := _unit(stated.unit_code, line):
        figures["quantity"] = str(Quantity(stated.quantity, unit))
    if tax_included:
        return figures
    if stated.price > 0 and (unit := _unit(stated.base_unit_code or stated.unit_code, line)):
        per = stated.base_quantity or Decimal(1)
        figures["price"] = str(UnitPrice(stated.price, stated.amount.currency, unit, per))
    return figures | {"amount": str(stated.amount - stated.adjustment)}


def _unit(code: str | None, line: Line) -> str | None:
    with suppress(ValueProblem):
        unit = Quantity.parse(f"1 {code}").unit
        return unit if converts(line.quantity.unit, unit, line.each) else None
    return None
