"""Amounts of money and currencies in running text."""

import re
from decimal import Decimal

from stepsign.i18n.text import Text

from ..values.amounts import Money
from ..values.conventions import Conventions, ValueProblem
from ..values.currencies import CURRENCY_IN_TEXT, read_currency
from .matches import END, GAP, HAN, LATIN, START, Mention, after, attempt, before, blank, words
from .numerals import DIGITS, NUMERAL, in_digits, whole
from .vocabulary import EXPENSE

_SPOKEN = {
    "$": "bucks?",
    "元": "[块塊][钱錢] 元[钱錢]",
    "GBP": "quid pounds?(?!_of)(?:_sterling)? pfund",
    "USD": r"(?:us|u\.s\.|american)[_-]dollars?",
    "CAD": "(?:canadian|kanadische)_dollars?",
    "AUD": "(?:australian|australische)_dollars?",
    "HKD": "(?:hk|hong_?kong)[_-]dollars?",
    "SGD": "singapore_dollars?",
    "TWD": "(?:nt|(?:new_)?taiwan)[_-]dollars?",
    "CHF": "swiss_francs? schweizer_franken",
    "CNY": "kuai chinese_yuan",
    "JPY": "japanese_yen",
    "EUR": "(?<=[0-9])[欧歐](?![元洲])",
}
_NAME = f"(?:{words(' '.join(_SPOKEN.values()))}|(?<![{LATIN}]){CURRENCY_IN_TEXT}(?!旦))"
_AMOUNT = re.compile(
    rf"(?P<sign>(?<![^ :(])-)?(?:(?![元块塊圆圓])(?P<first>{_NAME}) ?(?P<second>[$¥])?"
    rf"(?P<late_sign>-)?|{START})(?P<number>{NUMERAL})(?P<thousands>k{END})?"
    # The sign in "for 2 $30" belongs to the 30.
    rf"(?:(?! [$€£¥][0-9])[ -]?(?P<third>{_NAME})(?: ?(?P<fourth>{_NAME})(?! ?[0-9]))?)?",
    re.I,
)
_CENTS = (
    rf"(?:and |und )?(?P<cents>{NUMERAL}) cents?{END}"
    rf"|(?:(?<=euro )|(?<=euros )|(?<=dollar )|(?<=dollars )|(?<=franken ))"
    rf"(?P<pair>[0-9]{{2}})(?= ?{GAP}|$|[,.!?](?![0-9])| (?:f[oü]r|on|am) )"
    rf"|(?<=[元块塊])(?P<tenths>[1-9一二两兩三四五六七八九])(?:[毛角]|(?![0-9.十百千])(?![{HAN}])"
    rf"|(?=[的打买買]))(?:(?P<hundredths>[1-9一二三四五六七八九])分?)?"
)
_EACH = rf"{words('each apiece per pro je a_night a_day a_head')}|/ ?[{LATIN}{HAN}]|每|一[晚张張位]"
_AMOUNT_CUE = words(
    "amount total sum costs? paid spent was were is it's came_to reimburse(?:_me)? refund(?:_me)? "
    "claim make_it betrag summe kostete waren war sind ist beträgt insgesamt "
    "金[额額] [花付用]了 花[费費] 共 [合总總共][计計] [报報][销銷] 是"
)
_AMOUNT_ENDS = rf"$|[,.;!?。\n{GAP}]|" + words(
    "for on please total in_total für am bitte gekostet bezahlt ausgegeben"
)
_BETWEEN = words("between zwischen")
_TO_OR = words("to or bis oder 到 至 或者?")
_RANGE_OPENS = (
    rf"{START}[0-9]{{1,9}} ?[-~到至]|(?<![$€£¥]){START}[0-9]{{1,9}} ?{_TO_OR}"
    rf"|{_BETWEEN}(?: {NUMERAL} (?:and|und))?"
)
_RANGE_GOES_ON = rf"{_TO_OR} ?{DIGITS} ?(?:{_AMOUNT_ENDS})"


def _sign(name: str) -> str:
    spoken = (sign for sign, names in _SPOKEN.items() if re.fullmatch(words(names), name, re.I))
    return "EUR" if name in "欧歐" else next(spoken, name)


def find_amounts(text: str, conventions: Conventions) -> list[Mention]:
    mentions, pieces = [], []
    for match in _AMOUNT.finditer(text):
        if not (match["first"] or match["third"]):
            continue
        cents = after(_CENTS, text, match.end())
        end = cents.end() if cents else match.end()
        mention = Mention(match.start(), end, attempt(_amount, match, cents, conventions))
        # 块 also counts things, and 一块 is "together".
        if match["third"] in ("块", "塊") and not cents and after(f"[{HAN}]", text, end):
            pieces += [] if match["number"] == "一" else [mention]
        else:
            mentions.append(mention)
    return mentions or pieces


def _amount(match: re.Match[str], cents: re.Match[str] | None, conventions: Conventions) -> Money:
    text = match.string
    if before(_RANGE_OPENS, text, match.start()) or after(_RANGE_GOES_ON, text, match.end()):
        fix = Text("{text!r} is part of a range. Give the exact amount.", text=match[0])
        raise ValueProblem("ambiguous", fix)
    if after(r"[-~][0-9]|[多几幾](?!谢|謝)", text, match.end()):
        fix = Text("{text!r} is not exact. Give the exact amount.", text=match[0])
        raise ValueProblem("ambiguous", fix)
    times = rf"{words('each je jeweils')}|每[{HAN}]|[0-9] ?[x×*]"
    if after(_EACH, text, match.end()) or before(times, text, match.start()):
        fix = Text("{text!r} may be a rate or the total. Give the total.", text=match[0])
        raise ValueProblem("ambiguous", fix)
    if after(words("thousand million tausend mio"), text, match.end()):
        fix = Text("Write the amount at {text!r} in digits alone.", text=match[0])
        raise ValueProblem("invalid", fix)
    names = [_sign(name) for name in match.group("first", "second", "third", "fourth") if name]
    currency = read_currency(names, conventions)
    number = in_digits(match["number"]) + ("千" if match["thousands"] else "")
    money = Money.parse(f"{number}{names[-1] if names[-1] == '元' else ''} {currency}", conventions)
    if cents:
        hundredths = whole(cents["cents"] or cents["pair"] or cents["hundredths"] or "0")
        money += Money(Decimal(hundredths + 10 * whole(cents["tenths"] or "0")) / 100, currency)
    return -money if match["sign"] or match["late_sign"] else money


def find_other_payments(text: str) -> list[Mention]:
    """The 20 of "I paid 20 for lunch and a $5 tip", which makes the $5 doubtful."""

    def problem(number: str) -> ValueProblem:
        fix = Text(
            "{number} was paid beside another amount. Give the total with its currency.",
            number=number,
        )
        return ValueProblem("ambiguous", fix)

    paid = words("paid spent costs? kostete [花付]了")
    return [
        Mention(*match.span(1), problem(match[1]))
        for match in re.finditer(rf"{paid} ?({DIGITS})", text, re.I)
        if after(_AMOUNT_ENDS, text, match.end())
    ]


def find_bare_amounts(text: str, currency: str, conventions: Conventions) -> list[Mention]:
    """Numbers with no currency that can only be the amount: alone, or after "paid" or "taxi"."""
    opening = rf"(?:^|[,;。\n{GAP}]|{_AMOUNT_CUE}|{EXPENSE}[费費]?):? ?(?:about |ca\. )?"
    return [
        Mention(*match.span(), attempt(_bare, match, currency, conventions))
        for match in re.finditer(rf"(-?){START}({NUMERAL})", text, re.I)
        if before(opening, text, match.start())
        and (after(_AMOUNT_ENDS, text, match.end()) or after(_SPENT_ON, text, match.end()))
        and not before(_NUMBERED, text, match.start())
    ]


_SPENT_ON = rf"(?<=[0-9]){EXPENSE}"
_NUMBERED = (
    words("number no nr id code year time room flight train bus nummer zimmer flug zug [号號]码?")
    + r"\.?(?: is| was| ist| war|是|:)?"
)


def _bare(match: re.Match[str], currency: str, conventions: Conventions) -> Money:
    return Money.parse(f"{match[1]}{in_digits(match[2])} {currency}", conventions)


def find_currencies(text: str, amounts: list[Mention], conventions: Conventions) -> list[Mention]:
    """The currencies of the amounts, and those named alone, as in "quotes in EUR"."""
    return [
        mention._replace(value=mention.value[-3:])
        for mention in amounts
        if isinstance(mention.value, str)
    ] + [
        Mention(*match.span(), attempt(read_currency, [_sign(match[0])], conventions))
        for match in re.finditer(_NAME, blank(text, amounts), re.I)
        if match[0] not in "元块塊圆圓円" and not match[0].lower().startswith(("pound", "pfund"))
    ]
