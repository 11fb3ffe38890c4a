"""The grammar of typed money, quantities and prices."""

import re
from decimal import Decimal

from stepsign.i18n.text import Text

from .conventions import Conventions, clean, unreadable
from .currencies import COMMA_GROUPS, CURRENCY, minor_units, read_currency
from .numbers import MULTIPLIER, NUMBER, read_number
from .units import UNIT, group_mark, read_unit

PER = r"(?:/|每|(?<![a-z])(?:per|pro|je)(?![a-z]))"
PRICE_IS = "(?:[單单售報报]?[價价]格?)?[為为是]?"
COUNT = f"(?:{NUMBER}|{MULTIPLIER})"

_MONEY = (
    rf"(?P<sign>[-+])? ?(?:(?P<first>{CURRENCY}) ?)?(?:(?P<second>{CURRENCY}) ?)?"
    rf"(?(sign)|(?P<late_sign>[-+])?)(?P<number>{NUMBER})"
    rf"(?: ?(?P<third>{CURRENCY}))?(?: ?(?P<fourth>{CURRENCY}))?[整正]?"
)
# These say "per" themselves.
_ADVERB = r"(?:each|ea|\w+ly|\w+lich|mtl|pauschal|psch|lump[ -]sum)\.?$"
_AMOUNT = re.compile(_MONEY, re.I)
_PRICES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_MONEY} ?(?:{PER}|一|(?<= )(?:an? |[ai]m |(?={_ADVERB}))) ?"
        rf"(?P<count>{COUNT})? ?(?P<unit>[^0-9 ].*)",
        rf"(?:{PER}|一) ?(?P<count>{COUNT})? ?(?P<unit>{UNIT})\.??[ :]*{PRICE_IS}[ :]*{_MONEY}",
    )
]
_QUANTITY = re.compile(rf"(?P<sign>[-+])?(?P<number>{NUMBER}) ?(?P<unit>[^0-9 .,'].*)")
_NUMBER = re.compile(rf"(?P<sign>[-+])?(?P<number>{NUMBER})")


def read_money(typed: str, conventions: Conventions) -> tuple[Decimal, str]:
    text = clean(typed, "1234.50 EUR")
    match = _AMOUNT.fullmatch(text)
    if not match or not _currency_names(match):
        raise unreadable(text, Text("an amount and its currency"), "1234.50 EUR")
    currency = read_currency(_currency_names(match), conventions)
    thousandths = minor_units(currency) >= 3
    is_output = thousandths and text.endswith(f"{match['number']} {currency}")
    amount = read_number(
        match["number"],
        conventions,
        beside=text,
        groups="" if thousandths else ",",
        output_places=minor_units(currency) if is_output else None,
    )
    return _signed(amount, match), currency


def read_quantity(typed: str, conventions: Conventions) -> tuple[Decimal, str]:
    text = clean(typed, "50 sheet")
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise unreadable(text, Text("a number and its unit"), "50 sheet")
    unit = read_unit(match["unit"], conventions)
    amount = read_number(
        match["number"],
        conventions,
        beside=text,
        groups=group_mark(match["unit"], unit),
        output_places=0 if text == f"{match['number']} {unit}" else None,
    )
    return _signed(amount, match), unit


def read_price(typed: str, conventions: Conventions) -> tuple[Decimal, str, str, Decimal]:
    text = clean(typed, "5.32 CNY/kg")
    match = _PRICES[0].fullmatch(text) or _PRICES[1].fullmatch(text)
    if not match or not _currency_names(match):
        raise unreadable(text, Text("an amount, its currency and the unit it buys"), "5.32 CNY/kg")
    currency = read_currency(_currency_names(match), conventions)
    unit = read_unit(match["unit"], conventions)
    is_output = text.startswith(f"{match['number']} {currency}/") and match["unit"] == unit
    english_order = match["first"] and currency in ("USD", "GBP")
    amount = read_number(
        match["number"],
        conventions,
        beside=text,
        groups="," if currency in COMMA_GROUPS or english_order else "",
        output_places=minor_units(currency) if is_output else None,
    )
    per = read_number(
        count_token(match["count"]),
        conventions,
        beside=text,
        groups=group_mark(match["unit"], unit),
        output_places=0 if is_output else None,
    )
    return _signed(amount, match), currency, unit, per


def read_plain_number(typed: str, conventions: Conventions) -> Decimal:
    text = clean(typed, "12.5")
    match = _NUMBER.fullmatch(text)
    if not match:
        raise unreadable(text, Text("a number alone"), "12.5")
    return _signed(read_number(match["number"], conventions, output_places=0), match)


def count_token(count: str | None) -> str:
    """A COUNT as a NUMBER: none is 1, and the 千 of 元/千張 is 1千."""
    return count if count and not count[0].isalpha() else f"1{count or ''}"


def _currency_names(match: re.Match[str]) -> list[str]:
    return [name for name in match.group("first", "second", "third", "fourth") if name]


def _signed(amount: Decimal, match: re.Match[str]) -> Decimal:
    negative = "-" in (match["sign"], match.groupdict().get("late_sign"))
    return amount.copy_negate() if negative else amount
