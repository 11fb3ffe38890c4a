"""Quotes per box, bag or sheet, for a line that asks for pieces or for a mass.

Such a line is ordered and booked by content: 22 sheets of 140 kg are 3080 kg.
"""

import re
import unicodedata
from contextlib import suppress
from functools import cached_property

from stepsign import Case
from stepsign.values import Conventions, Quantity, UnitPrice, ValueProblem

from .basis import offers_of, quotes_of
from .models.fields import PACKS
from .models.forms import Line
from .models.quotes import Quote
from .pricing import by_content, converts

_CONTAINERS = (
    *PACKS, "bag", "drum", "pallet", "ream", "bottle", "can", "canister", "case", "bucket", "tube",
    "bundle", "coil", "reel", "kit",
)  # fmt: skip
_WEIGHED = ("sheet", "piece", "bar", "m", "m2")

_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
_FIGURE = re.compile(
    rf"(?<![A-Za-z0-9.,×*$€])({_NUMBER})(?![0-9]| ?[x×*] ?[0-9])[ -]?([^\W\d]{{0,12}})"
)


def can_hold(line: Line, priced: str, each: Quantity) -> bool:
    """Whether a quote per `priced` may state this content for the line."""
    unit = line.quantity.unit
    is_pack = priced in _CONTAINERS or (priced in _WEIGHED and converts(unit, "kg"))
    # A line in boxes could be delivered in smaller ones, and would be paid for in full.
    return is_pack and priced != unit and each.amount > 0 and converts(each.unit, unit)


def stands_in(each: Quantity, excerpt: str, conventions: Conventions) -> bool:
    """Whether the excerpt states the content. The 6 of 6 mm or of 4x6 is no mass."""
    text = unicodedata.normalize("NFKC", excerpt)
    english = (f"{each.amount:f}", f"{each.amount:,f}")
    spellings = {*english, *(number.translate(str.maketrans(",.", ".,")) for number in english)}
    if not converts(each.unit, "kg"):
        return not spellings.isdisjoint(re.findall(_NUMBER, text))
    # The x of 20x25kg parts a count from a mass.
    for number, word in _FIGURE.findall(re.sub(r"[x×*](?=[0-9.,]+ ?[^\W\dx])", " ", text)):
        unit = _unit_opening(word, conventions) if word else each.unit  # a heading may name it
        if number in spellings and unit == each.unit:
            return True
        with suppress(ValueProblem):
            if Quantity.parse(f"{number} {unit}", conventions).to("kg") == each.to("kg"):
                return True
    return False


def _unit_opening(word: str, conventions: Conventions) -> str | None:
    """Chinese has no spaces, so the word after a number may go on past its unit."""
    for end in range(len(word), 0, -1):
        if not word[end : end + 1].isascii() or end == len(word):
            with suppress(ValueProblem):
                return Quantity.parse(f"1 {word[:end]}", conventions).unit
    return None


class Packs:
    """One vendor's packs. The quotes are read only for a line that may have one."""

    def __init__(self, case: Case, vendor: str) -> None:
        self._case = case
        self._vendor = vendor

    def content(self, number: int, line: Line, quantity: Quantity) -> Quantity:
        """22 sheet is 3080 kg. A quantity that is not in the vendor's packs stays as it is."""
        if converts(quantity.unit, line.quantity.unit):
            return quantity
        quote = self._quotes.get(number)
        if quote and quote.each and quantity.unit == quote.price.unit:
            return Quantity(quantity.amount * quote.each.amount, quote.each.unit)
        return quantity

    def price(self, number: int, price: UnitPrice) -> UnitPrice:
        """5800 TWD/sheet is 5800 TWD/140 kg."""
        return by_content(quote, price) if (quote := self._quotes.get(number)) else price

    def sold_by_count(self, number: int, line: Line) -> Quote | None:
        """The quote, if the line is ordered by mass and yet its price is per sheet or pack."""
        quote = self._quotes.get(number) if converts(line.quantity.unit, "kg") else None
        return quote if quote and number not in self._renegotiated_by_mass else None

    @cached_property
    def _quotes(self) -> dict[int, Quote]:
        quotes = quotes_of(self._case)
        return {
            quote.line: quote for quote in quotes if quote.each and quote.vendor == self._vendor
        }

    @cached_property
    def _renegotiated_by_mass(self) -> set[int]:
        offers = offers_of(self._case)
        return {o.line for o in offers if o.vendor == self._vendor and converts(o.price.unit, "kg")}
