"""The values in an invoice's XML, each refused by its place and its name."""

import re
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Self
from unicodedata import normalize
from xml.etree.ElementTree import Element

from stepsign import Refused
from stepsign.values import Money

from ..errors import located, text, unreadable

DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})")
_DAY = re.compile(r"([0-9]{3,4})[-/]?([0-9]{2})[-/]?([0-9]{2})(?:[ T][0-9:.+Z]+)?")


@dataclass(frozen=True)
class Node:
    element: Element
    currency: str
    place: str

    def lines(self, path: str) -> list[Self]:
        return [
            replace(self, element=element, place=text("Invoice line {line}", line=n))
            for n, element in enumerate(self._all(path), 1)
        ]

    def problem(self, path: str, message: str, code: str = "invalid") -> Refused:
        place = text("{place}, {element}", place=self.place, element=path)
        return unreadable(located(place, message), code)

    def words(self, path: str) -> str | None:
        found = set(map(words_of, self._all(path)))
        if len(found) > 1:
            raise self.problem(path, text("This is stated twice. Ask for a new one."))
        return "".join(found) or None

    def required(self, path: str) -> str:
        if not (words := self.words(path)):
            raise self.problem(path, text("This is missing. Ask for a new one."), "missing")
        return words

    def decimal(self, path: str) -> Decimal:
        if not DECIMAL.fullmatch(words := self.required(path)):
            raise self.misspelt(path, words, "1234.50")
        return Decimal(words)

    def money(self, path: str) -> Money:
        """Taiwan's and China's formats allow more decimals than their currency has."""
        return Money.rounded(self.decimal(path), self.currency)

    def money_or_zero(self, path: str) -> Money:
        return self.money(path) if self.words(path) else Money.rounded(0, self.currency)

    def day(self, path: str) -> date:
        if not (day := read_day(words := self.required(path))):
            raise self.misspelt(path, words, "20240115")
        return day

    def misspelt(self, path: str, words: str, example: str) -> Refused:
        message = text(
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


def words_of(element: Element) -> str:
    return normalize("NFC", " ".join((element.text or "").split()))
