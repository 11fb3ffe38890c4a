"""Numbers in digits and in English, German and Chinese words."""

import re
from decimal import Decimal

from stepsign.i18n.text import Text

from ..values.conventions import ValueProblem
from ..values.numbers import COMPOUND, MULTIPLIER, readings, write
from .matches import END, START

_SMALL = """zero null; one ein eins eine einen einem einer; two zwei; three drei; four vier;
five fünf fuenf; six sechs; seven sieben; eight acht; nine neun; ten zehn; eleven elf;
twelve zwölf zwoelf; thirteen dreizehn; fourteen vierzehn; fifteen fünfzehn; sixteen sechzehn;
seventeen siebzehn; eighteen achtzehn; nineteen neunzehn"""
_TENS = """twenty zwanzig; thirty dreißig dreissig; forty vierzig; fifty fünfzig fuenfzig;
sixty sechzig; seventy siebzig; eighty achtzig; ninety neunzig"""
_WORDS = {name: n for n, names in enumerate(_SMALL.split(";")) for name in names.split()}
_WORDS |= {name: n * 10 for n, names in enumerate(_TENS.split(";"), 2) for name in names.split()}
_WORDS |= {"hundred": 100, "hundert": 100, "thousand": 1000, "tausend": 1000}
_WORDS |= dict.fromkeys(("million", "millionen"), 10**6)
_WORD = f"(?:{'|'.join(sorted(_WORDS, key=len, reverse=True))})"

_FIGURES = "零〇0 一壹1 二两兩贰貳2 三叁參3 四肆4 五伍5 六陆陸6 七柒7 八捌8 九玖9"
_FIGURE = {char: n for n, chars in enumerate(_FIGURES.split()) for char in chars}
_RANKS = "十拾 百佰 千仟 万萬"
_RANK: dict[str, int] = {char: 10**n for n, chars in enumerate(_RANKS.split(), 1) for char in chars}
_RANK |= dict.fromkeys("亿億", 10**8)
_HAN = "".join(char for char in [*_FIGURE, *_RANK] if not char.isascii())

_PLAIN = (
    r"[0-9]{1,3}(?:[ '][0-9]{3}){1,4}(?:[.,][0-9]{1,2})?|[0-9]{1,30}(?:[.,][0-9]{1,30}){0,6}"
    r"|(?<![^ $€£¥])\.[0-9]{1,2}"
)
DIGITS = (
    rf"(?<![0-9])(?<![0-9][.,])(?:{COMPOUND}|(?:{_PLAIN})(?![.,]?[0-9])"
    rf"(?:[.,]--?| ?{MULTIPLIER}(?:[0-9](?![0-9])[千百]?)?)?)"
)
CHINESE = rf"(?<![{_HAN}0-9几幾数數])[{_HAN}]{{1,16}}(?:[点點][{_HAN}]{{1,4}})?(?![{_HAN}])"
SPELLED = rf"{START}(?:a (?=hundred|thousand))?{_WORD}(?:(?:[ -]|und| and )?{_WORD}){{0,9}}{END}"
NUMERAL = f"(?:{DIGITS}|{CHINESE}|{SPELLED})"


def in_digits(numeral: str) -> str:
    """A NUMERAL as the grammar of typed values takes it."""
    if re.fullmatch(rf"[0-9.,' -]+(?:{MULTIPLIER})?", numeral):
        return numeral
    try:
        if re.fullmatch(COMPOUND, numeral):
            return write(readings(numeral)["."])
        chinese = any(char in _HAN for char in numeral)
        return write(_chinese(numeral) if chinese else Decimal(_spelled(numeral)))
    except (KeyError, ValueError):
        fix = Text("{text!r} is not one number. Write it in digits.", text=numeral)
        raise ValueProblem("ambiguous", fix) from None


def whole(numeral: str) -> int:
    digits = "1" if numeral.lower() in ("a", "an") else in_digits(numeral)
    if not digits.isdecimal():
        fix = Text("{text!r} is not a whole number. Write one, such as 2.", text=numeral)
        raise ValueProblem("invalid", fix)
    return int(digits)


def _spelled(text: str) -> int:
    total = group = 0
    for word in map(str.lower, re.findall(f"und{_WORD}|{_WORD}", text, re.I)):
        value = _WORDS[word.removeprefix("und")]
        if value >= 1000:
            total, group = total + (group or 1) * value, 0
        elif value == 100:
            group = (group or 1) * 100
        elif group % 100 == 0 or word.startswith("und") or (group % 10 == 0 and value < 10):
            group += value
        else:
            raise ValueError(text)  # "twelve fifty" is 12.50 or 1250.
    return total + group


def _chinese(text: str) -> Decimal:
    if parts := re.fullmatch("(.+)[点點](.+?)([万萬亿億]?)", text):
        decimals = Decimal("0." + "".join(str(_FIGURE[char]) for char in parts[2]))
        return (_chinese(parts[1]) + decimals) * _RANK.get(parts[3], 1)
    total = group = figure = 0
    for token in re.findall("[0-9]+|.", text):
        if token not in _RANK:
            if figure:
                raise ValueError(text)  # 两三百 is two or three hundred.
            figure = int(token) if token.isascii() else _FIGURE[token]
        elif _RANK[token] >= 10_000:
            total, group, figure = total + (group + figure or 1) * _RANK[token], 0, 0
        else:
            group, figure = group + (figure or 1) * _RANK[token], 0
    # 一百五 is 150, and 一百零五 is 105.
    return Decimal(total + group + figure * _RANK.get(text[-2:-1], 10) // 10)
