"""Finding an excerpt, a price or a vendor's name in a source's text."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

from stepsign.values import Conventions, Money, UnitPrice, ValueProblem, says_free

from ..companies.name_matching import company, plain
from .extract_text import SECTION

# A price is judged in a window round each place, so a long text costs no more for each quote.
_REACH = 60
_MAX_PLACES = 50

_NUMBER = re.compile(r"[0-9]+(?:[.,'][0-9]+)*(?:(?:[億亿萬万千百][0-9][0-9,]*(?<!,))+[萬万千百]?)?")
_SPACED_NUMBER = re.compile(r"[0-9]{1,3}(?: [0-9]{3}){1,5}(?:[.,][0-9]+)?")
_WORD = re.compile(r"[^\s|]+")  # agents copy a table's row with bars between its cells
_ANY_UNIT = re.compile(r"(?:/|\bper) ?unit\b", re.I)  # in a heading, this does not mean a piece
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_FOLDED = re.compile("[^\0-\x7f²³¹¼-¾\u2070-\u209f\u2150-\u215f\u2460-\u24ff]+")  # 10² is not 102
_PLAIN_MARKS = str.maketrans("‘’“”‐–—−İ", "''\"\"----I")


class Passages:
    """An excerpt is found whatever its letter case, character width and spacing."""

    def __init__(self, text: str, conventions: Conventions) -> None:
        self._folded = _fold(text)
        self._text = _spaced(self._folded)
        self._conventions = conventions
        words = _WORD.findall(self._text.lower())
        self._squeezed = "".join(words)
        self._squeezed_starts = array("L", accumulate(map(len, words), initial=0))
        self._starts = array("L", (word.start() for word in _WORD.finditer(self._text)))
        self._named: dict[str, bool] = {}
        self._judged: dict[tuple[UnitPrice, int, int], bool] = {}  # a quote asks several times

    def has(self, excerpt: str) -> bool:
        return _squeeze(excerpt) in self._squeezed

    def states(self, excerpt: str, price: UnitPrice) -> bool:
        """Whether the price stands whole in the text at a place where the excerpt does."""
        return any(self._excerpts(excerpt, price))

    def holds(self, price: UnitPrice) -> bool:
        """Whether the price stands anywhere in the text."""
        return any(self._prices(price))

    def rows(self, excerpt: str, price: UnitPrice) -> Iterator[int]:
        """Which of `lines` state the price: at the excerpt if it is there, else anywhere."""
        amount = digits(f"{price.amount:f}")
        stated = self.states(excerpt, price)
        for start, end in self._excerpts(excerpt, price) if stated else self._prices(price):
            numbers = _NUMBER.finditer(self._text, start, end)
            place = next((n.start() for n in numbers if digits(n[0]) == amount), start)
            yield bisect_right(self._breaks, place)

    @cached_property
    def lines(self) -> list[str]:
        """Those that have words, with their empty cells, and SECTION where one begins."""
        lines, mark = [], ""
        for line in self._folded.split("\n"):
            mark = SECTION if SECTION in line else mark
            if line.strip():
                lines.append(mark + re.sub(r"[^\S\t]+", " ", line))
                mark = ""
        return lines

    def names(self, vendor: str) -> bool:
        if vendor not in self._named:
            # `plain` drops a first e after a word that ends in a vowel.
            self._named[vendor] = company(vendor).lstrip("e") in self._spelling
        return self._named[vendor]

    def _excerpts(self, excerpt: str, price: UnitPrice) -> Iterator[tuple[int, int]]:
        wanted, start = _squeeze(excerpt), -1
        for _ in range(_MAX_PLACES):
            if not wanted or (start := self._squeezed.find(wanted, start + 1)) < 0:
                break
            place = self._place(start), self._place(start + len(wanted) - 1) + 1
            if self._stands(price, *place):
                yield place

    def _prices(self, price: UnitPrice) -> Iterator[tuple[int, int]]:
        places = self._numbers.get(digits(f"{price.amount:f}"), [])
        if not price.amount:
            places = [*self._free, *places]
        return (place for place in places if self._stands(price, *place))

    @cached_property
    def _free(self) -> list[tuple[int, int]]:
        lines = re.finditer(".+", self._text)
        return [line.span() for line in lines if says_free(line[0])][:_MAX_PLACES]

    @cached_property
    def _breaks(self) -> list[int]:
        return [gap.start() for gap in re.finditer("\n", self._text)]

    @cached_property
    def _spelling(self) -> str:
        return plain(self._text)

    @cached_property
    def _numbers(self) -> dict[str, list[tuple[int, int]]]:
        places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for pattern in (_NUMBER, _SPACED_NUMBER):
            for number in pattern.finditer(self._text):
                if len(alike := places[digits(number[0])]) < _MAX_PLACES:
                    alike.append(number.span())
        return places

    @cached_property
    def _headings(self) -> dict[int, str]:
        """Its column's heading, by the place of each table cell that holds a number alone."""
        found: dict[int, str] = {}
        header: list[str] = []
        start = 0
        for row in self._text.split("\n"):
            cells = row.split("\t")
            if not any(map(_NUMBER.fullmatch, cells)):
                header = cells
            elif len(cells) == len(header) > 1:
                places = accumulate((len(cell) + 1 for cell in cells[:-1]), initial=start)
                for place, cell, heading in zip(places, cells, header, strict=True):
                    if _NUMBER.fullmatch(cell):
                        found[place] = heading[-_REACH:]
            start += len(row) + 1
        return found

    def _place(self, squeezed: int) -> int:
        word = bisect_right(self._squeezed_starts, squeezed) - 1
        return self._starts[word] + squeezed - self._squeezed_starts[word]

    def _stands(self, price: UnitPrice, start: int, end: int) -> bool:
        if (stands := self._judged.get((price, start, end))) is None:
            stands = self._judged[price, start, end] = self._judge(price, start, end)
        return stands

    def _judge(self, price: UnitPrice, start: int, end: int) -> bool:
        if not price.amount:  # what is free nearby is another item
            return price.stands_in(self._text[start:end], self._conventions) and (
                says_free(self._text[start:end]) or self._is_zero(start, end)
            )
        left, amount = max(0, start - _REACH), digits(f"{price.amount:f}")
        per = f"{price.per:f}"

        def masked(number: re.Match[str]) -> str:
            # The same amount nearby is another item's, and must not vouch for this place.
            outside = left + number.end() <= start or left + number.start() >= end
            is_count = number[0] == per and number.string[: number.start()].endswith("/")
            if is_count or digits(number[0]) != amount:
                return number[0]
            heading = self._headings.get(left + number.start())
            return "0" if outside or (heading and not self._fits(price, heading)) else number[0]

        window = _NUMBER.sub(masked, self._text[left : end + _REACH])
        return price.stands_in(window, self._conventions)

    def _is_zero(self, start: int, end: int) -> bool:
        """Whether a whole number here is 0, and not the end of 10."""
        numbers = _NUMBER.finditer(self._text, max(0, start - _REACH), end + _REACH)
        return any(start < n.end() and n.start() < end and not digits(n[0]) for n in numbers)

    def _fits(self, price: UnitPrice, heading: str) -> bool:
        """Whether a column's heading names no other currency or unit."""
        return price.stands_in(f"{_ANY_UNIT.sub('', heading)}: {price.amount:f}", self._conventions)


def _fold(text: str) -> str:
    text = _FOLDED.sub(lambda run: unicodedata.normalize("NFKC", run[0]), _INVISIBLE.sub("", text))
    return text.translate(_PLAIN_MARKS)


def _spaced(text: str) -> str:
    """With one line break, tab or space between words."""
    text = text.strip()
    return re.sub(r"\s+", lambda gap: next((c for c in "\n\t" if c in gap[0]), " "), text)


def _squeeze(excerpt: str) -> str:
    return "".join(_WORD.findall(_fold(excerpt).lower()))


def digits(number: str) -> str:
    """The same for every way to write an amount: 5700, 5,700.00 and 0.57万."""
    if not number.isascii():
        with suppress(ValueProblem):  # 2萬500 leaves a zero out
            number = f"{Money.parse(f'{number} TWD').amount:f}"
    return re.sub("[^0-9]", "", number).strip("0")
