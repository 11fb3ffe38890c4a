"""Amounts, quantities and dates as each language writes them.

No digit is rounded away, and no number would read as another if it were typed into a form.
"""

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
        match kind, value.replace("/", " / ").split(" "):
            case "decimal", [amount]:
                return _number(amount, locale)
            case "money", [amount, currency]:
                # The code and not a sign: $ is many currencies.
                return f"{_number(amount, locale)} {currency}"
            case "quantity", [amount, name]:
                shown = unit(name, Decimal(amount))
                return f"{_number(amount, locale, shown != name)} {shown}"
            case "unit_price", [amount, currency, "/", *count, name]:
                shown = unit(name, Decimal(count[0] if count else 1))
                price, *per = (_number(n, locale, shown != name) for n in (amount, *count))
                return f"{price} {currency}/{' '.join([*per, shown])}"
            case "date", _:
                return dates.format_date(date.fromisoformat(value), locale=locale)
            case "datetime", _:
                # It keeps its own offset: a flight leaves at the airport's time.
                moment = datetime.fromisoformat(value)
                clock = f"{moment:%H:%M:%S}".removesuffix(":00")
                day = dates.format_date(moment.date(), locale=locale)
                return f"{day} {clock} {moment.tzname() or ''}".strip()
    return value


def _number(amount: str, locale: Locale, renamed: bool = False) -> str:
    """1.500 and 1,500 each have two readings, unless the whole value is in its wire form."""
    whole, _, decimals = amount.removeprefix("-").partition(".")
    places, grouped = len(decimals), bool(decimals) or len(whole) > 6
    if places == 3 and len(whole) <= 3 and whole != "0":
        places += renamed or numbers.get_decimal_symbol(locale) != "."
    pattern = f"{'#,##' if grouped else ''}0.{'0' * places}".rstrip(".")
    with localcontext(prec=len(amount) + 2):
        return numbers.format_decimal(amount, pattern, locale)


@cache
def _locale(language: str) -> Locale:
    return Locale.parse(language, sep="-")
