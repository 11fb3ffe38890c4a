"""Reading and writing exact numbers."""

import re
from decimal import Decimal

from stepsign.i18n.joining import either
from stepsign.i18n.text import Text

from .conventions import Conventions, ValueProblem, ambiguous, has_chinese

MAX_WHOLE_DIGITS = 30
MAX_DECIMALS = 30

_POWERS = {"百": 2, "千": 3, "万": 4, "萬": 4, "百万": 6, "百萬": 6, "千万": 7, "千萬": 7}
_POWERS |= {"亿": 8, "億": 8}
# The 千 of 千克 belongs to the unit.
MULTIPLIER = "(?:[百千]?[万萬]|[亿億百]|千(?!克))"
_FIGURES = "[0-9]{1,9}(?:,[0-9]{3}){0,2}(?![0-9])"
# Digits on both sides of a multiplier, as in 2萬5,900 and 1 億 2 千萬.
COMPOUND = (
    rf"{_FIGURES}(?:(?:{MULTIPLIER}零?| {MULTIPLIER} ){_FIGURES}){{1,8}}"
    rf"(?:\.[0-9]{{1,9}})?(?: ?{MULTIPLIER})?"
)
NUMBER = rf"(?:{COMPOUND}|(?:[0-9]+(?:[.,' ][0-9]+)*|\.[0-9]+)(?:[.,]--?| ?{MULTIPLIER})?)"

_PLAIN = re.compile(r"[0-9]+(\.[0-9]{1,2})?")  # most numbers, and quick to read
_TIDY = re.compile(r"[0-9]{1,20}(?:\.([0-9]+))?")
_COMPOUND = re.compile(COMPOUND)
_PARTS = re.compile(rf"(.*?)(?:([.,])--?| ?({MULTIPLIER}))?")
_SPELLINGS = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([{group}' ])[0-9]{{3}}(?:\2[0-9]{{3}})*)(?:[{mark}]([0-9]+))?"
    )
    for mark, group in (".,", ",.")
}


def readings(token: str) -> dict[str, Decimal]:
    """The value of a NUMBER under each decimal mark that fits it."""
    if plain := _PLAIN.fullmatch(token):
        return dict.fromkeys("." if plain[1] else ".,", Decimal(token))
    if _COMPOUND.fullmatch(token):
        value = _compound(re.sub("[ ,]", "", token))
        return {} if value is None else {".": value}
    parts = _PARTS.fullmatch(token)
    assert parts
    digits, dash_mark, multiplier = parts.groups()
    found = {}
    for mark, spelling in _SPELLINGS.items():
        match = spelling.fullmatch(digits)
        if match and not (dash_mark and (match[3] or dash_mark != mark)):
            whole = re.sub("[^0-9]", "", match[1])
            found[mark] = Decimal(f"0{whole}.{match[3] or ''}E{_POWERS.get(multiplier, 0)}")
    return found


def _compound(text: str) -> Decimal | None:
    """Parts it at its largest multiplier. None if the parts are out of order."""
    marks = [char for char in text if char in _POWERS]
    if not marks:
        return Decimal(text.removeprefix("零") or 0)
    mark = max(marks, key=_POWERS.__getitem__)
    head, _, tail = text.partition(mark)
    rank, times, rest = Decimal(10 ** _POWERS[mark]), _compound(head), _compound(tail)
    if not times or rest is None or rest >= rank:
        return None
    if re.fullmatch("[亿億][0-9]+[千百]", mark + tail):
        return None  # People say 1億2千 for 1億2千萬.
    # 2萬5 is 25,000, and 2萬零5 is 20,005.
    return times * rank + (rest * rank / 10 if len(tail) == 1 else rest)


def read_number(
    token: str,
    conventions: Conventions,
    *,
    beside: str = "",
    groups: str = "",
    output_places: int | None = None,
) -> Decimal:
    """Read a NUMBER, where only the shapes 1.234 and 1,234 need the keyword arguments.

    `beside` is the surrounding text, and `groups` the marks that it shows to group thousands.
    `output_places` is given if the surroundings are those of an output form with at least that
    many decimals.
    """
    found = readings(token)
    if len(found) == 1 or (found and found["."] == found[","]):
        return next(iter(found.values()))
    if not found:
        fix = Text("The marks in {text!r} do not fit together. Write it like 1234.5.", text=token)
        raise ValueProblem("invalid", fix)

    mark = "." if "." in token else ","
    decimal, grouped = sorted(found.values())
    setting = conventions.decimal_mark
    if mark == "." and output_places is not None and token == write(decimal, output_places):
        return decimal
    if has_chinese(token + beside):
        if setting != ",":
            return found["."]
    elif setting == "," and mark == "." and output_places is not None:
        pass  # 1.500 kg must not be 1500 kg where 1.501 kg is an output form.
    elif setting:
        return found[setting]
    elif mark in groups:
        return grouped
    plain = write(decimal)
    if len(set(readings(plain).values())) > 1:
        plain += "0"
    clear = either([write(grouped), plain])
    fix = Text("Write {choice}.", choice=clear)
    if not setting:
        fix = Text("Write {choice}, or set decimal_mark.", choice=clear)
    raise ambiguous(token, either([write(grouped), write(decimal)]), fix)


def write(amount: Decimal, places: int = 0) -> str:
    """Plain digits, with trailing zeros only to fill `places` decimals."""
    whole, _, decimals = format(amount if amount else Decimal(0), "f").partition(".")
    decimals = decimals.rstrip("0").ljust(places, "0")
    return f"{whole}.{decimals}" if decimals else whole


def tidy(amount: Decimal | int, places: int = 0) -> Decimal:
    """The same number, within the limits and with the digits of its output form."""
    if isinstance(amount, bool) or not isinstance(amount, (Decimal, int)):
        raise ValueProblem("invalid", "Give the amount as a Decimal or an int.")
    amount = Decimal(amount)
    if (plain := _TIDY.fullmatch(str(amount))) and len(plain[1] or "") == places:
        return amount
    if not amount.is_finite():
        raise ValueProblem("invalid", Text("Give a finite number, such as 12.5."))
    if amount and (
        not -MAX_DECIMALS <= amount.adjusted() < MAX_WHOLE_DIGITS
        or 10**MAX_DECIMALS % amount.as_integer_ratio()[1]
    ):
        fix = Text(
            "Use at most {whole} digits before the decimal mark and {decimals} after it.",
            whole=MAX_WHOLE_DIGITS,
            decimals=MAX_DECIMALS,
        )
        raise ValueProblem("invalid", fix)
    return Decimal(write(amount, places))
