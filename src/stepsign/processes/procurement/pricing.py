"""Quantities and money. All is exact until a line's amount or a document's tax is rounded.

A `count` is a quantity as a fraction, in the unit in which its line was requested.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from math import ceil, floor
from typing import TypeVar

from stepsign import Case
from stepsign.values import Money, Quantity, UnitPrice, ValueProblem

from . import steps
from .models.forms import Line, Rate, Requisition
from .models.quotes import Quote
from .models.results import Awarded
from .settings import Settings

Terms = Quote | Awarded
Q = TypeVar("Q", bound=Quote)

_SHOWN_PLACES = 9
_NONE = Fraction(0)


@lru_cache(maxsize=1024)
def converts(unit: str, to: str, each: Quantity | None = None) -> bool:
    try:
        Quantity(Decimal(1), unit).to(to, each)
    except ValueProblem:
        return False
    return True


def measured(line: Line, quantity: Quantity) -> Fraction:
    """The count of a quantity in the line's unit, or in that of its `each`."""
    if line.each and not converts(quantity.unit, line.quantity.unit):
        return quantity.to(line.each.unit) / Fraction(line.each.amount)
    return quantity.to(line.quantity.unit)


def counted(line: Line, quantity: Quantity) -> Fraction:
    """As `measured`, but a mass does not tell how many things there are."""
    if quantity.unit == line.quantity.unit:
        return _exact(quantity.amount)
    if converts(quantity.unit, "kg"):
        return quantity.to(line.quantity.unit)
    return measured(line, quantity)


def as_quantity(line: Line, count: Fraction) -> Quantity:
    """A count for people to read: 5/12 of a dozen is 5 pieces."""
    unit, scale = line.quantity.unit, 10**_SHOWN_PLACES
    if count.denominator == 1:
        return Quantity(Decimal(count.numerator), unit)
    for other in (unit, "piece"):
        if converts(unit, other, line.each):
            amount = count * _one_in(unit, other, line.each) * scale
            if amount.denominator == 1:
                return Quantity(Decimal(f"{amount}E-{_SHOWN_PLACES}"), other)
    return Quantity(Decimal(f"{int(count * scale)}E-{_SHOWN_PLACES}"), unit)


def nominal_kg(line: Line, count: Fraction) -> Fraction:
    return count * _one_in(line.quantity.unit, "kg", line.each)


def by_content(quote: Quote, price: UnitPrice) -> UnitPrice:
    """12 EUR/box is 12 EUR/100 piece, if the quote's box holds a hundred."""
    if quote.each and price.unit == quote.price.unit:
        per = price.per * quote.each.amount
        return UnitPrice(price.amount, price.currency, quote.each.unit, per)
    return price


def unpacked(quote: Q, offered: UnitPrice | None = None) -> Q:
    """The quote by its packs' content, at its own price or a negotiated one."""
    if not (quote.each or offered):
        return quote
    least = quote.min_quantity
    if least and quote.each and least.unit == quote.price.unit:
        least = Quantity(least.amount * quote.each.amount, quote.each.unit)
    price = by_content(quote, offered or quote.price)
    return quote.model_copy(update={"price": price, "min_quantity": least})


def least_order(line: Line, quote: Quote) -> Quantity:
    """The line's quantity, raised to the vendor's minimum and to whole packs."""
    least = quote.min_quantity
    if pack := quote.each:
        count = max(Fraction(line.quantity.amount), measured(line, least) if least else 0)
        least = Quantity(ceil(count / measured(line, pack)) * pack.amount, pack.unit)
    if least is None or measured(line, least) <= line.quantity.amount:
        return line.quantity
    if converts(least.unit, line.quantity.unit):
        return least
    return Quantity(Decimal(ceil(measured(line, least))), line.quantity.unit)


def total(amounts: Iterable[Money], currency: str) -> Money:
    return sum(amounts, Money.rounded(0, currency))


@cache
def minor_unit(currency: str) -> Fraction:
    return Fraction(10) ** int(Money.rounded(0, currency).amount.as_tuple().exponent)


def _half_up(value: Fraction) -> int:
    return (2 * value.numerator + value.denominator) // (2 * value.denominator)


def in_units(value: Fraction, unit: Fraction) -> Fraction:
    """Rounded half away from zero, so that a credit mirrors its invoice."""
    return _half_up(abs(value) / unit) * (unit if value > 0 else -unit)


@dataclass(frozen=True)
class Bill:
    net: Money
    tax: Money
    total: Money


class Pricing:
    """A requisition's lines and exchange rates: all that is needed to turn terms into money."""

    def __init__(
        self,
        requisition: Requisition,
        rates: list[Rate],
        units: Mapping[str, Decimal] | None = None,
    ) -> None:
        self._units = units or {}
        self.currency = requisition.currency
        self.due = requisition.need_by
        self.ship_to, self.contact = requisition.ship_to, requisition.contact
        self.lines = dict(enumerate(requisition.lines, 1))
        self.rates = {rate.currency: rate for rate in rates}

    def knows(self, currency: str) -> bool:
        return currency == self.currency or currency in self.rates

    def unit(self, currency: str) -> Fraction:
        """To which our own documents round."""
        return Fraction(unit) if (unit := self._units.get(currency)) else minor_unit(currency)

    def part(self, whole: Money, share: Fraction) -> Money:
        unit = self.unit(whole.currency)
        return Money.rounded(in_units(whole.exact * share, unit), whole.currency)

    def exchange(self, money: Money | None, currency: str) -> Fraction:
        return money.exact * self._rate(money.currency, currency) if money else _NONE

    def goods(self, number: int, price: UnitPrice, count: Fraction, currency: str) -> Fraction:
        line = self.lines[number]
        cost = count * _exact(price.amount)
        if price.unit != line.quantity.unit or price.per != 1:
            cost *= _one_in(line.quantity.unit, price.unit, line.each) / Fraction(price.per)
        return cost if price.currency == currency else cost * self._rate(price.currency, currency)

    def cost(self, terms: Terms, quantity: Quantity) -> Money:
        """Net of tax and with freight, in the requisition's currency."""
        count = counted(self.lines[terms.line], quantity)
        goods = self.goods(terms.line, terms.price, count, self.currency)
        if terms.tax_included:
            goods /= 1 + _tax(terms)
        if terms.freight:
            goods += self.exchange(terms.freight, self.currency)
        return Money.rounded(goods, self.currency)

    def bill(self, items: Iterable[tuple[Awarded, Fraction]], currency: str) -> Bill:
        """One document for these counts. A line's freight is due in full once any of it is."""
        unit = self.unit(currency)
        amounts = added = included = _NONE
        for amount, untaxed, tax_rate in self._amounts(items, currency, unit, _half_up):
            amounts += amount
            if tax_rate:
                included += (amount - untaxed) * tax_rate / (1 + tax_rate)
                added += untaxed * tax_rate
        # Tax that a price includes is only shown: rounding it must not move the total.
        whole, tax = (
            Money.rounded(_half_up(exact / unit) * unit, currency)
            for exact in (amounts + added, added + included)
        )
        return Bill(whole - tax, tax, whole)

    def bounds(
        self, items: list[tuple[Awarded, Fraction]], currency: str, unit: Fraction
    ) -> tuple[Fraction, Fraction]:
        """The least and the most that a vendor's document comes to, if it rounds to this unit.

        Each rate's tax goes up or down. So does each line, if the unit is above the minor one.
        """

        def rounded(direction: Callable[[Fraction], int]) -> Fraction:
            lines = _half_up if unit == minor_unit(currency) else direction
            by_rate: dict[Fraction, Fraction] = defaultdict(Fraction)
            for amount, untaxed, tax_rate in self._amounts(items, currency, unit, lines):
                by_rate[tax_rate] += amount + untaxed * tax_rate
            return sum(direction(part / unit) for part in by_rate.values()) * unit

        return rounded(floor), rounded(ceil)

    def bill_in_full(self, awards: Iterable[Awarded], currency: str) -> Bill:
        return self.bill(((a, counted(self.lines[a.line], a.quantity)) for a in awards), currency)

    def _amounts(
        self,
        items: Iterable[tuple[Awarded, Fraction]],
        currency: str,
        unit: Fraction,
        rounding: Callable[[Fraction], int],
    ) -> Iterator[tuple[Fraction, Fraction, Fraction]]:
        """Each line's rounded amount, the part of it that is still to be taxed, and the rate."""
        for terms, count in items:
            if count:
                freight = self.exchange(terms.freight, currency)
                exact = self.goods(terms.line, terms.price, count, currency) + freight
                amount = rounding(exact / unit) * unit
                yield amount, freight if terms.tax_included else amount, _tax(terms)

    def _rate(self, source: str, target: str) -> Fraction:
        if source == target:
            return Fraction(1)
        old, new = (
            Fraction(1 if currency == self.currency else self.rates[currency].rate)
            for currency in (source, target)
        )
        return old / new


def pricing_of(case: Case) -> Pricing:
    return Pricing(case[steps.requisition], rates_of(case), case.settings(Settings).currency_units)


def rates_of(case: Case) -> list[Rate]:
    # The award repeats the rates, so that no delivery has to read every quote again.
    return (case.get(steps.award) or case[steps.requisition].allowed or case[steps.quotes]).rates


@lru_cache(maxsize=1024)
def _one_in(unit: str, to: str, each: Quantity | None) -> Fraction:
    return Quantity(Decimal(1), unit).to(to, each)


def _exact(number: Decimal) -> Fraction:
    return Fraction(*number.as_integer_ratio())  # twice as quick as from the Decimal itself


def _tax(terms: Terms) -> Fraction:
    return _share(terms.tax_rate or 0)


@lru_cache(maxsize=1024)
def _share(percent: Decimal | int) -> Fraction:
    return Fraction(percent) / 100
