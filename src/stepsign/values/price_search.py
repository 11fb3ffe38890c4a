"""Finding a given price in running text."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from .conventions import Conventions, fold
from .currencies import COMMA_GROUPS, CURRENCY_IN_TEXT, currency_meanings
from .free import says_free
from .grammar import COUNT, PER, count_token
from .numbers import COMPOUND, MULTIPLIER, readings
from .units import PLAIN_UNIT, UNIT, may_mean

# Only this much on each side of a number is looked at, which keeps the search linear.
_REACH = 40
_LONGEST_NUMBER = 80

_SPACES = re.compile(r"[ \t]{2,}|\t")
_TOKEN = re.compile(
    rf"{COMPOUND}|"
    r"(?:(?<![A-Za-z0-9])[1-9][0-9]{0,2}(?: [0-9]{3}(?![0-9]))+|\.?[0-9]+)(?:[.,'][0-9]+)*"
    rf"(?:[.,]--?| ?{MULTIPLIER})?"
)
_CURRENCY = rf"(?:(?<![a-z])|(?![a-z])){CURRENCY_IN_TEXT}"
_PER_UNIT = rf"\s*(?P<count>{COUNT})?\s*(?P<unit>{UNIT})"
# A currency is slow to search for. These two say where that is worth it.
_LAST_WORD = re.compile(r"(?<![^\s:)\]])[^\s:)\]]+[\s:)\]]*$")
_HEADING = rf"{PER}{_PER_UNIT}\.?[ :)\]]*(?:[單单售]?[價价]格?[為为是]?[ :]*|[為为是] ?)?$"
_ENDS_IN_UNIT = re.compile(_HEADING, re.I)
_CURRENCY_BEFORE = re.compile(rf"(?P<currency>{_CURRENCY})[\s:)\]]*$", re.I)
_UNIT_BEFORE = re.compile(rf"(?:(?P<currency>{_CURRENCY}) ?)?{_HEADING}", re.I)
_CURRENCY_AFTER = re.compile(rf" *\(?({CURRENCY_IN_TEXT})(?: ?({CURRENCY_IN_TEXT}))?[)*]?", re.I)
_OTHER_UNIT_AFTER = re.compile(rf"\s*{PER}\s*(?:{COUNT})?\s*(?!{CURRENCY_IN_TEXT})[^\W\d]", re.I)
# Chinese has no spaces: 天津 and 包邮 are not days and packs, but 天内 and 包起 are.
_WORD_ENDS = r"(?!(?![起以内內])[\u4e00-\u9fff])"
# 一次付清 and "a lot of" name no unit.
_ONE = rf"(?:一|an? )(?=\s*(?:{COUNT})?\s*(?:{PLAIN_UNIT}|{UNIT}{_WORD_ENDS}(?! of | ago)))"
_UNIT_AFTER = re.compile(rf"\s*\(?(?:{PER}|{_ONE}){_PER_UNIT}", re.I)
_unit_after = lru_cache(maxsize=256)(_UNIT_AFTER.match)  # a list's rows mostly end alike
_MEASURE_AFTER = re.compile(rf" ?(?!each\b|ea\b)(?P<unit>{PLAIN_UNIT}){_WORD_ENDS}", re.I)
_MEASURE_JOINED = re.compile(rf"(?!each\b|ea\b){PLAIN_UNIT}", re.I)
_UNIT_CELL = re.compile(rf"(?<=[0-9])\t({UNIT})(?![^\t\n])", re.I)
_COUNT_AFTER = re.compile(rf" *{PER} *(?P<count>{COUNT})(?![0-9.,]| ?{CURRENCY_IN_TEXT})", re.I)
# Part of a name, a size, a date, a range, a negative number or a count that a price is for.
_JOINED_BEFORE = re.compile(rf"(?:[a-z#第-]|[0-9] ?[x×*] ?|[0-9][:~]|{PER} ?)\Z", re.I)
_JOINED_AFTER = re.compile(
    rf"[a-z²³年月日天号號折]|[-/:~][0-9]| ?[x×*] ?[0-9]| ?[%°]| [年月日天号號折]{_WORD_ENDS}", re.I
)
_SCALE_AFTER = re.compile(r" ?(?:k|mio|mrd|tsd|bn|thousand|million|billion)(?![a-z])", re.I)


class Wanted(NamedTuple):
    amount: Decimal
    currency: str
    unit: str
    per: Decimal


def holds(text: str, price: Wanted, conventions: Conventions) -> bool:
    if not price.amount and says_free(text):
        return True
    # A tab parts a table's cells. Those of 100 and 250 must not read as the one number 100 250.
    if "\t" in (text := fold(text)):
        text = re.sub(r"(?<=[0-9])\t(?=[0-9])", "\n", _UNIT_CELL.sub(r"/\1", text))
    text = _SPACES.sub(" ", text)
    for match in _TOKEN.finditer(text):
        token, (start, end) = match[0], match.span()
        if token[0] == "." and text[start - 1 : start].isalpha():
            token, start = token[1:], start + 1  # The dot of "ca.5" ends a word.
        if (
            len(token) <= _LONGEST_NUMBER
            and _is_amount(token, price, conventions)
            and _fits(text[max(0, start - _REACH) : start], text[end : end + _REACH], price)
        ):
            return True
    return False


def _is_amount(token: str, price: Wanted, conventions: Conventions) -> bool:
    found = readings(token)
    if len(found) < 2 or found["."] == found[","]:
        return price.amount in found.values()
    if token == f"{price.amount:f}":
        return True
    if price.currency in {*COMMA_GROUPS, "USD", "GBP"} or token[-1].isalpha():
        return price.amount == found["."]
    if token.endswith("00"):
        return price.amount == max(found.values())  # Nobody pads 5.7 to 5.700.
    if conventions.decimal_mark:
        return price.amount == found[conventions.decimal_mark]
    return price.amount in found.values()


def _fits(before: str, after: str, price: Wanted) -> bool:
    """Whether what stands round a number leaves it free to be this price."""
    word = _LAST_WORD.search(before)
    left = word and _CURRENCY_BEFORE.search(before, word.start())
    right = _CURRENCY_AFTER.match(after)
    if (not left and _JOINED_BEFORE.search(before)) or _SCALE_AFTER.match(after):
        return False
    names = [name for name in right.groups() if name] if right else []
    if left:
        before = before[: left.start()]
        if before.endswith("-"):
            return False
        # In "5 USD 38 CNY" and "USD 5 CNY 38" the middle code belongs to one number only.
        if not (right and re.search(r"(?<![a-zA-Z0-9])[0-9.,]+ ?$", before) and left[0][-1] == " "):
            if right and re.match(" ?[0-9]", after[right.end() :]):
                names = []
            names.append(left["currency"])
    if right:
        after = after[right.end() :]
    if any(price.currency not in currency_meanings(name) for name in names):
        return False

    per_unit = _unit_after(after)
    if not per_unit:
        if _OTHER_UNIT_AFTER.match(after):
            return False
        if (count := _COUNT_AFTER.match(after)) and not _is_per(count["count"], price):
            return False
        if not right:
            if _JOINED_AFTER.match(after):
                return False
            per_unit = _MEASURE_AFTER.match(after)
            if not left and (per_unit or _MEASURE_JOINED.match(after)):
                return False
    heading = _ENDS_IN_UNIT.search(before) and _UNIT_BEFORE.search(before)
    # After an earlier number, as in "5 CNY/kg 5700 CNY/t", the unit is that number's.
    if heading and not re.search(r"[0-9] ?$", before[: heading.start()]):
        per_unit = per_unit or heading
        if heading["currency"] and not names:
            if price.currency not in currency_meanings(heading["currency"]):
                return False
            names.append(heading["currency"])

    if not (price.amount or names or per_unit):
        return False  # A bare 0 is as likely the stock or the tax.
    return not per_unit or (
        may_mean(per_unit["unit"], price.unit) and _is_per(per_unit.groupdict().get("count"), price)
    )


def _is_per(count: str | None, price: Wanted) -> bool:
    return price.per in readings(count_token(count)).values()
