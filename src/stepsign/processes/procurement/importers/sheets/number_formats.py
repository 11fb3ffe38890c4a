"""What a cell's number format (ECMA-376, part 1, 18.8.31) makes of its number."""

import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from .tables import Cell

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*!].|General|G/\w+|[Ee][-+]|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[0-9]+(?:\.[0-9]+)?)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS |= {"=": operator.eq, "<>": operator.ne}
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=600, rounding=ROUND_HALF_UP)


def formatted(value: float, code: str) -> Cell:
    """The whole number with the format's words around it. `shown` tells if it is rounded."""
    # A spreadsheet keeps 15 digits. Any more are the noise of binary arithmetic.
    number = Decimal(f"{value:.15g}")
    tokens = _section(_sections(code), number)
    places = [index for index, token in enumerate(tokens) if _is_place(token)]
    if not places or (not number and all(tokens[index] == "?" for index in places)):
        return Cell(_words([token for token in tokens if token != "?"]).strip())
    before, body = tokens[: places[0]], tokens[places[0] : places[-1] + 1]
    after = tokens[places[-1] + 1 :]
    if before[-1:] == ["."]:
        body.insert(0, before.pop())
    if "%" in tokens:
        number = number.scaleb(2)
    figure, shown, pattern = f"{number:f}", number, "".join(body)
    thousands = len(re.findall(",", re.split("[^,]", "".join(after))[0]))
    if re.fullmatch(r"[0#?,]*(\.[0#?]*)?", pattern):
        whole, _, decimals = pattern.partition(".")
        shown = _ROUNDING.quantize(number.scaleb(-3 * thousands), Decimal(10) ** -len(decimals))
        if "," not in whole and figure.isdigit():
            figure = figure.zfill(whole.count("0"))
    elif figure.isdigit() and "/" not in body and not re.search("[Ee][-+]", pattern):
        figure = _filled(body, figure)
    if thousands:
        return Cell(f"{number:f}", number, f"{shown:f}", "scaled")
    words = f"{_words(before)}{figure}{_words(after)}".strip()
    if number < 0:  # the figure has its sign, which the format may repeat
        words = f"{_words(before).strip('-( ')}{figure}{_words(after).strip(') ')}"
    return Cell(words, number, "" if shown == number else f"{shown:f}")


def hides_text(code: str) -> bool:
    sections = _sections(code)
    return len(sections) > 3 and not sections[3]


@lru_cache(256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:255] or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _section(sections: list[list[str]], number: Decimal) -> list[str]:
    if any(map(_CONDITION.fullmatch, sections[0])):
        for section in sections:
            conditions = filter(None, map(_CONDITION.fullmatch, section))
            if all(_TESTS[found[1]](number, Decimal(found[2])) for found in conditions):
                return section
    index = 0 if number > 0 else 1 if number < 0 else 2
    return sections[index if index < len(sections) else 0]


def _is_place(token: str) -> bool:
    return token in (*_DIGITS, "@") or token.lower().startswith(("general", "g/"))


def _words(tokens: list[str]) -> str:
    return "".join(map(_literal, tokens))


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency's sign, then a locale
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*,.":  # a colour, a condition or padding
        return ""
    return token[1:] if token[0] in "\\!" else token.strip('"')


def _filled(body: list[str], digits: str) -> str:
    """A code such as 000-0000, filled from the right."""
    if not any(token in _DIGITS for token in body):
        return digits
    left, filled = list(digits), []
    for token in reversed(body):
        if token in _DIGITS:
            filled.append(left.pop() if left else token.strip("#?"))
        else:
            filled.append(_literal(token))
    return "".join([*left, *reversed(filled)])
