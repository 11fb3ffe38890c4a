"""What the readers of Taiwan's and China's tax invoices share."""

import re
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from unicodedata import normalize
from xml.etree.ElementTree import Element

from stepsign import Refused
from stepsign.values import Money

from ..errors import Say, unreadable
from .stated import StatedLine

DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})")
_DAY = re.compile(r"([0-9]{3,4})[-/]?([0-9]{2})[-/]?([0-9]{2})(?:[ T][0-9:.+Z]+)?")


@dataclass(frozen=True)
class Part:
    """An element, whose children are read by their path and refused by their name."""

    element: Element
    currency: str
    text: Say
    place: str

    def lines(self, path: str) -> list["Part"]:
        return [
            replace(self, element=element, place=self.text("Invoice line {line}", line=n))
            for n, element in enumerate(self._all(path), 1)
        ]

    def problem(self, path: str, message: str, code: str = "invalid") -> Refused:
        return unreadable(f"{self.place}, {path}: {message}", code)

    def words(self, path: str) -> str | None:
        found = {" ".join((element.text or "").split()) for element in self._all(path)}
        if len(found) > 1:
            raise self.problem(path, self.text("This is stated twice. Ask for a new one."))
        return normalize("NFC", "".join(found)) or None

    def required(self, path: str) -> str:
        if not (words := self.words(path)):
            raise self.problem(path, self.text("This is missing. Ask for a new one."), "missing")
        return words

    def decimal(self, path: str) -> Decimal:
        if not DECIMAL.fullmatch(words := self.required(path)):
            raise self.misspelt(path, words, "1234.50")
        return Decimal(words)

    def money(self, path: str) -> Money:
        """Both formats allow more decimals than their currency has."""
        return Money.rounded(self.decimal(path), self.currency)

    def money_or_zero(self, path: str) -> Money:
        return self.money(path) if self.words(path) else Money.rounded(0, self.currency)

    def day(self, path: str) -> date:
        if not (day := read_day(words := self.required(path))):
            raise self.misspelt(path, words, "20240115")
        return day

    def misspelt(self, path: str, words: str, example: str) -> Refused:
        message = self.text(
            "'{typed}' is not written like {example}. Ask for a new one.",
            typed=words[:50],
            example=example,
        )
        return self.problem(path, message)

    def _all(self, path: str) -> list[Element]:
        return self.element.findall("{*}" + path.replace("/", "/{*}"))


def read_day(words: str) -> date | None:
    """A year below 1000 counts from the founding of the Republic of China."""
    if not (match := _DAY.fullmatch(words)):
        return None
    year, month, day = map(int, match.groups())
    try:
        return date(year + 1911 if year < 1000 else year, month, day)
    except ValueError:
        return None


def line(
    number: int,
    item: str | None,
    quantity: Decimal,
    unit: str | None,
    price: Decimal,
    amount: Money,
    step: Fraction,
) -> StatedLine:
    """The issuer may round quantity times price, up or down, to a multiple of `step`."""
    exact = Fraction(quantity) * Fraction(price)
    agrees = abs(exact - amount.exact) < step
    return StatedLine(
        id=str(number),
        item=item,
        order_line=None,
        quantity=quantity,
        unit_code=unit,
        price=price,
        base_quantity=None,
        base_unit_code=None,
        adjustment=amount * 0,
        amount=amount,
        recomputed=None if agrees else Money.rounded(exact, amount.currency),
    )


def discounted(goods: StatedLine, discount: Money) -> StatedLine:
    """Both formats give a discount a line of its own, with the opposite sign."""
    return goods.model_copy(
        update={
            "adjustment": goods.adjustment + discount,
            "amount": goods.amount + discount,
            "recomputed": goods.recomputed and goods.recomputed + discount,
        }
    )


def added(lines: list[StatedLine], currency: str) -> Money:
    return Money.rounded(sum(line.amount.exact for line in lines), currency)


def line_warnings(lines: list[StatedLine], stated: Money, step: Fraction, text: Say) -> list[str]:
    warnings = [
        text(
            "{place} states {amount}, but quantity times price is {product}.",
            place=text("Invoice line {line}", line=line.id),
            amount=line.amount,
            product=line.recomputed,
        )
        for line in lines
        if line.recomputed
    ]
    together = added(lines, stated.currency)
    if lines and abs(together.exact - stated.exact) >= step * len(lines):
        warnings.append(
            text(
                "The lines add up to {added}, not to the stated {stated}.",
                added=together,
                stated=stated,
            )
        )
    return warnings


def total_warnings(sales: Money, tax: Money, total: Money, text: Say) -> list[str]:
    if sales + tax == total:
        return []
    return [
        text(
            "Sales of {sales} and tax of {tax} do not add up to the stated total of {total}.",
            sales=sales,
            tax=tax,
            total=total,
        )
    ]
