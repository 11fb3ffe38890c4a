"""Amounts, quantities and dates as each language writes them. No digit is rounded away."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal, localcontext
from functools import cache

from babel import Locale, dates, numbers


def written(kind: str, value: str, language: str, unit: Callable[[str, Decimal], str]) -> str:
    """A value that is not of its kind, such as one in a draft, stays as it was typed."""
    locale = _locale(language)
    with suppress(ValueError, ArithmeticError):
        match kind, value.split(" "):
            case "decimal", [amount]:
                return _number(amount, locale)
            case "money", [amount, currency]:
                # The code and not a sign: $ is many currencies.
                return f"{_number(amount, locale)} {currency}"
            case "quantity", [amount, name]:
                return f"{_number(amount, locale)} {unit(name, Decimal(amount))}"
            case "unit_price", _:
                money, base = value.split("/")
                per = written("quantity", base, language, unit) if " " in base else None
                return f"{written('money', money, language, unit)}/{per or unit(base, Decimal(1))}"
            case "date", _:
                return dates.format_date(date.fromisoformat(value), locale=locale)
            case "datetime", _:
                # It keeps its own offset: a flight leaves at the airport's time.
                moment = datetime.fromisoformat(value)
                clock = f"{moment:%H:%M:%S}".removesuffix(":00")
                day = dates.format_date(moment.date(), locale=locale)
                return f"{day} {clock} {moment.tzname() or ''}".strip()
    return value


def _number(amount: str, locale: Locale) -> str:
    places = len(amount.partition(".")[2])
    with localcontext(prec=len(amount) + 1):
        return numbers.format_decimal(amount, f"#,##0.{'0' * places}".rstrip("."), locale)


@cache
def _locale(language: str) -> Locale:
    return Locale.parse(language, sep="-")
