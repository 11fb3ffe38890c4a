"""Which of our lines a vendor's line means. Where that is not certain, none."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from stepsign.values import Quantity, UnitPrice, ValueProblem

from ..arithmetic import converts
from ..forms import Line
from ..hints import named
from ..results import Order
from .errors import Say, unreadable
from .invoices import Stated, StatedLine
from .sheets import QuoteRow


class Catalogue:
    def __init__(self, lines: Mapping[int, Line]) -> None:
        self.lines = lines
        self._numbers: dict[str, set[int]] = defaultdict(set)
        for number, line in lines.items():
            for name in (line.item, line.item + (line.spec or "")):
                self._numbers[_key(name)].add(number)

    def named(self, name: str) -> set[int]:
        return self._numbers.get(_key(name), set())

    def quoted(self, row: QuoteRow, text: Say, notes: list[str]) -> int:
        fits = self.named((row.item or "") + (row.spec or "")) or {
            number
            for number in self.named(row.item or "")
            if not (row.spec and self.lines[number].spec)  # else the specs differ
        }
        if row.line and fits and row.line not in fits:
            raise unreadable(
                text(
                    "{place} says line {stated}, but {item} is line {line} of the requisition. "
                    "Correct one of them.",
                    place=row.place,
                    stated=row.line,
                    item=row.item,
                    line=min(fits),
                ),
                "ambiguous",
            )
        if row.line:
            # A vendor numbers its own rows, and may offer something else.
            if not fits and row.item and row.line in self.lines:
                notes.append(
                    text(
                        "{place} names {offered}, but is taken as line {line}, {asked}.",
                        place=row.place,
                        offered=f"{row.item} {row.spec or ''}".strip(),
                        line=row.line,
                        asked=named(self.lines[row.line]),
                    )
                )
            return row.line
        if len(fits := fits if row.item or row.spec else set(self.lines)) != 1:
            raise unreadable(
                text(
                    "{place} does not single out a line of the requisition. Add a Line column "
                    "with its number.",
                    place=row.place,
                ),
                "ambiguous",
            )
        return min(fits)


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


def _key(name: str) -> str:
    """Punctuation stays: a 1.5 mm sheet is not a 15 mm one."""
    return "".join(normalize("NFKC", name).casefold().split())
