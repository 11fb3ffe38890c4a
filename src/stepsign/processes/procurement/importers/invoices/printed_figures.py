"""Whether an invoice's number and total stand in a text, as people print them."""

import re
from unicodedata import normalize

from stepsign.values import Money

_CENTS = re.compile(r"(?<![\d.,])\d[\d.,]*[.,]\d\d(?![.,]?\d)")


class PrintedFigures:
    def __init__(self, text: str) -> None:
        self._text = _plain(text)

    def has_number(self, number: str) -> bool:
        """AB12345678 is also printed as AB-12345678, but is no part of AB123456789."""
        parts = re.findall(r"[^\W_]", _plain(number))
        start = r"(?<!\d)" if parts and parts[0].isdigit() else ""
        return self._has(start + r"[\W_]{0,3}".join(parts) + r"(?!\d)")

    def has_amount(self, money: Money) -> bool:
        """With any sign, and with a point or a comma before the cents."""
        whole, _, cents = f"{abs(money.amount):,f}".partition(".")
        digits = whole.replace(",", r"[.,'’ ]?")
        if cents := cents.rstrip("0"):
            fraction = rf"[.,]{cents}0?" if len(cents) == 1 else rf"[.,]{cents}"
        else:
            fraction = r"(?:[.,]00?)?"
        return self._has(rf"(?<!\d)(?<!\d[.,'’]){digits}{fraction}(?![.,'’]?\d)")

    def has_prices(self) -> bool:
        return bool(_CENTS.search(self._text))

    def _has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._text))


def _plain(text: str) -> str:
    return normalize("NFKC", text).casefold()
