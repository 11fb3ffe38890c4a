"""Currency names and signs, and the minor units of ISO 4217."""

import iso4217

from stepsign.i18n.joining import either
from stepsign.i18n.text import Text

from .conventions import Conventions, ValueProblem, ambiguous, any_of

# Codes with no minor unit, such as XAU for gold, are not money that an order is paid in.
_MINOR_UNITS: dict[str, int] = {
    currency.code: currency.exponent
    for currency in iso4217.Currency
    if currency.exponent is not None
}

# A sign that stands under several codes can mean each of them.
_NAMES = {
    "CNY": "rmb cn¥ yuan renminbi 人民币 人民幣 ¥ 元 圆 圓 块 塊",
    "TWD": "nt$ ntd nt 新台幣 新臺幣 新台币 台幣 臺幣 台币 $ 元 圆 圓 块 塊",
    "USD": "us$ us-dollar 美元 美金 $ dollar dollars",
    "EUR": "€ euro euros 欧元 歐元",
    "JPY": "jp¥ yen 円 日元 日圓 日圆 日幣 日币 ¥",
    "GBP": "£ 英镑 英鎊",
    "CHF": "sfr franken 瑞士法郎",
    "HKD": "hk$ 港元 港币 港幣 $ 元 dollar dollars",
    "SGD": "s$ 新加坡元 $ 元 dollar dollars",
    "AUD": "a$ au$ 澳元 澳幣 澳币 $ dollar dollars",
    "CAD": "c$ ca$ 加元 加幣 加币 $ dollar dollars",
    "NZD": "nz$ $ dollar dollars",
    "MXN": "mx$ $",
    "BRL": "r$",
    "KRW": "₩ 韩元 韓元 韓圓",
    "INR": "₹",
}

_MEANINGS = {code.casefold(): [code] for code in _MINOR_UNITS}
for _code, _names in _NAMES.items():
    for _name in _names.split():
        _MEANINGS.setdefault(_name, []).append(_code)

# Rarer codes count in running text only in capitals: ALL, TOP and TRY are also words.
_COMMON = any_of(" ".join([*_NAMES, *_NAMES.values()]).split())
CURRENCY_IN_TEXT = f"(?:{_COMMON}|(?-i:{any_of(_MINOR_UNITS)}))"
CURRENCY = any_of(_MEANINGS)

# Where these are at home, a comma is never the decimal mark.
COMMA_GROUPS = frozenset({"CNY", "TWD", "JPY", "HKD", "SGD", "KRW"})


def currency_meanings(name: str) -> list[str]:
    return _MEANINGS.get(name.casefold(), [])


def minor_units(code: str) -> int:
    if code not in _MINOR_UNITS:
        raise _unknown(code)
    return _MINOR_UNITS[code]


def read_currency(names: list[str], conventions: Conventions) -> str:
    """The one currency that all the names fit, as with the ¥ and 元 of ¥5元."""
    codes = currency_meanings(names[0])
    if not codes:
        raise _unknown(names[0])
    for name in names[1:]:
        codes = [code for code in codes if code in currency_meanings(name)]
    if not codes:
        fix = Text("{one} and {other} differ. Name one currency.", one=names[:-1], other=names[-1])
        raise ValueProblem("invalid", fix)
    if len(codes) == 1:
        return codes[0]
    if conventions.currency in codes:
        return str(conventions.currency)
    raise ambiguous(
        names[0], either(codes), Text("Write that code in its place, or set currency to it.")
    )


def _unknown(name: str) -> ValueProblem:
    fix = Text(
        "{name!r} is not a currency. Use an ISO 4217 code, such as CNY, EUR or USD.", name=name
    )
    return ValueProblem("invalid", fix)
