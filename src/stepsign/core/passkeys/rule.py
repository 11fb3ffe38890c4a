"""Which approvals need a passkey. An auditor applies this with no process code."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from stepsign.values.currencies import currency_meanings

Signing = Literal["login", "passkey"]

_MONEY = re.compile(r"-?(\d+(?:\.\d+)?) ([A-Z]{3})")  # as a record has it


@dataclass(frozen=True)
class Rule:
    signing: Signing = "login"
    above: str | None = None  # an amount

    def __post_init__(self) -> None:
        if self.above is not None and not _MONEY.fullmatch(self.above):
            raise ValueError("above is not an amount")

    def covers(self, result: object) -> bool:
        """Only a result whose amounts are all known to be within the limit goes without.

        A field's amounts are added up over the items of a list.
        """
        if self.signing == "login":
            return False
        if self.above is None:
            return True
        limit, currency = self.above.split()
        sums: dict[tuple[str, ...], Fraction] = defaultdict(Fraction)
        for field, amount, its_currency in _amounts(result, ()):
            if its_currency != currency:
                return True
            sums[field] += amount
        return not sums or max(sums.values()) > Fraction(limit)

    def __str__(self) -> str:
        if self.signing == "login":
            return "No approval needs a passkey"
        return f"An approval{f' above {self.above}' if self.above else ''} needs a passkey"


def _amounts(
    value: object, field: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Fraction, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _amounts(each, (*field, name))
    elif isinstance(value, list):
        for each in value:
            yield from _amounts(each, field)
    elif isinstance(value, str) and len(value) < 100:
        money = _MONEY.fullmatch(value)
        if money and money[2] in currency_meanings(money[2]):
            yield field, Fraction(money[1]), money[2]
