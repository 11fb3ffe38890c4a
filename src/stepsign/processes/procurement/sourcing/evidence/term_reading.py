"""Step 4: what a source states for each term of a quote."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from pydantic import TypeAdapter

from stepsign import Case
from stepsign.values import Day, Money, Quantity

from ...importers.term_words import NUMBERS, Figure
from ...importers.text_search import Passages, digits
from ...models.quotes import Quote
from ...models.results import Stated, shared
from ...pricing import Pricing, converts
from .term_scope import Layout, Scope

_MAX_ROWS = 10  # at which one quote's price and excerpt stand
_DAY = TypeAdapter[date](Day)
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:[.,'][0-9]{3})+")
# A source that names its country's tax need not give the rate.
_STATUTORY = (("税|增值", {13, 9, 6}), ("稅", {5}), (r"(?i)\b(?:mwst|ust)\b", {19, 7}))


@dataclass
class Reading:
    values: dict[str, Any]  # by term: the quote's value if the source has it, else the source's
    shared_freight: bool = False  # stated once for several goods
    statutory_rate: bool = False
    freight_extra: bool = False  # said to be due, with no sum

    @property
    def stated(self) -> Stated:
        terms = {term: value for term, value in self.values.items() if term != "price"}
        stated: Stated = shared(Stated, freight_extra=self.freight_extra or None, **terms)
        return stated


class TermReader:
    def __init__(self, case: Case, pricing: Pricing) -> None:
        self._case = case
        self._pricing = pricing
        self._layouts: dict[Passages, Layout] = {}

    def read(self, quote: Quote, source: Passages | None) -> Reading:
        """Where the price stands more than once, the place that fits the quote best counts."""
        if source is None:
            return Reading({})
        if source not in self._layouts:
            self._layouts[source] = Layout(source.lines)
        layout, amount = self._layouts[source], f"{quote.price.amount:f}"
        rows = islice(source.rows(quote.excerpt, quote.price), _MAX_ROWS)
        best = min(
            (self._reading(quote, layout.scope(row, amount)) for row in rows),
            key=lambda reading: sum(
                1 if value != getattr(quote, term) else -1 for term, value in reading.values.items()
            ),
            default=Reading({}),
        )
        if best.freight_extra and not (quote.freight and quote.freight.amount):
            self._case.warn(
                self._case.text(
                    "Line {line}: the source says that freight is extra, but the quote of {vendor} "
                    "has none. Ask the vendor for it.",
                    line=quote.line,
                    vendor=quote.vendor,
                )
            )
        return best

    def _reading(self, quote: Quote, scope: Scope) -> Reading:
        values: dict[str, Any] = {"price": quote.price}
        for term in ("tax_rate", "tax_included", "freight", "min_quantity", "valid_until"):
            given = getattr(quote, term)
            stated = self._values(quote, term, scope.figures.get(term, []))
            possible = stated or self._values(quote, term, scope.possible.get(term, []))
            if any(self._same(quote, given, value) for value in possible):
                exempt = term == "tax_rate" and given is None
                values[term] = Decimal(0) if exempt else given
            elif stated:
                values[term] = stated[0]
        periods = (timedelta(int(days.number)) for days in scope.figures.get("valid_days", []))
        if (last := quote.valid_until) and any(last <= self._case.today + p for p in periods):
            values.setdefault("valid_until", last)
        if quote.each and digits(f"{quote.each.amount:f}") in map(
            digits, NUMBERS.findall(scope.words)
        ):
            values["each"] = quote.each
        rates = next((rates for name, rates in _STATUTORY if re.search(name, scope.words)), set())
        extra = "freight_extra" in scope.figures and "freight" not in scope.figures
        return Reading(values, "freight" in scope.shared, quote.tax_rate in rates, extra)

    def _same(self, quote: Quote, given: object, stated: object) -> bool:
        if given is None:  # no freight, no tax and a minimum of one need no entry
            one = isinstance(stated, Quantity) and stated.amount == 1
            return one or getattr(stated, "amount", stated) == 0
        if isinstance(given, Quantity) and isinstance(stated, Quantity):
            each = quote.each or self._pricing.lines[quote.line].each
            fits = converts(given.unit, stated.unit, each)
            return fits and given.to(stated.unit, each) == stated.amount
        return given == stated

    def _values(self, quote: Quote, term: str, figures: list[Figure]) -> list[Any]:
        values: list[Any] = []
        for figure in figures:
            with suppress(ValueError):  # words that only looked like a term
                if term == "tax_included":
                    values.append(figure.number == "yes")
                elif term == "tax_rate":
                    values.append(Decimal(figure.number.replace(",", ".")))
                elif term == "valid_until":
                    values += self._days(figure.number)
                elif term == "freight":
                    values += self._freight(quote, figure)
                else:
                    values += self._minimum(quote, figure)
        return values

    def _days(self, words: str) -> list[date]:
        """Both readings of 03/04/2026, unless the settings give the order."""
        conventions = self._case.conventions
        both = [replace(conventions, date_order="DMY"), replace(conventions, date_order="MDY")]
        certain = conventions.date_order or "." in words
        return [
            _DAY.validate_python(words, context=c) for c in ([conventions] if certain else both)
        ]

    def _freight(self, quote: Quote, figure: Figure) -> Iterator[Money]:
        currency = quote.price.currency
        conventions = replace(self._case.conventions, currency=currency)
        money = Money.parse(f"{_plain(figure.number)} {figure.currency or currency}", conventions)
        line = self._pricing.lines[quote.line]
        if not self._pricing.knows(money.currency):
            return
        unit = self._unit(figure.unit)
        if unit and converts(line.quantity.unit, unit, line.each):
            count: Fraction = line.quantity.to(unit, line.each)
            money = Money.rounded(money.exact * count, money.currency)
        yield money

    def _minimum(self, quote: Quote, figure: Figure) -> Iterator[Quantity]:
        line, named = self._pricing.lines[quote.line], self._unit(figure.unit)
        for unit in [named] if named else [quote.price.unit, line.quantity.unit]:
            if converts(line.quantity.unit, unit, line.each) or unit == quote.price.unit:
                yield Quantity.parse(f"{_plain(figure.number)} {unit}", self._case.conventions)

    def _unit(self, word: str) -> str | None:
        """Chinese runs on after a unit, with no space."""
        for name in (word,) if word.isascii() else (word, word[:2], word[:1]):
            with suppress(ValueError):
                return Quantity.parse(f"1 {name}", self._case.conventions).unit
        return None


def _plain(number: str) -> str:
    """Freight and minimums are not given in thousandths, so 8,000 and 8.000 are 8000."""
    return re.sub("[.,']", "", number) if _GROUPED.fullmatch(number) else number
