"""Finding an excerpt, a price or a vendor's name in a source's text."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import accumulate

from stepsign.values import Conventions, UnitPrice

from .spellings import company, plain

# A price is judged in a window round each place, so a long text costs no more for each quote.
_REACH = 60
_MAX_PLACES = 50

_NUMBER = re.compile(r"[0-9]+(?:[.,'][0-9]+)*")
_SPACED_NUMBER = re.compile(r"[0-9]{1,3}(?: [0-9]{3}){1,5}(?:[.,][0-9]+)?")
_WORD = re.compile(r"[^\s|]+")  # agents copy a table's row with bars between its cells
_ANY_UNIT = re.compile(r"(?:/|\bper) ?unit\b", re.I)  # in a heading, this does not mean a piece
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_FOLDED = re.compile("[^\0-\x7f²³¹¼-¾\u2070-\u209f\u2150-\u215f\u2460-\u24ff]+")  # 10² is not 102
_PLAIN_MARKS = str.maketrans("‘’“”‐–—−İ", "''\"\"----I")


class Passages:
    """An excerpt is found whatever its letter case, character width and spacing."""

    def __init__(self, text: str, conventions: Conventions) -> None:
        self._text = _plain(text)
        self._conventions = conventions
        words = _WORD.findall(self._text.lower())
        self._squeezed = "".join(words)
        self._squeezed_starts = array("L", accumulate(map(len, words), initial=0))
        self._starts = array("L", (word.start() for word in _WORD.finditer(self._text)))
        self._named: dict[str, bool] = {}

    def has(self, excerpt: str) -> bool:
        return _squeeze(excerpt) in self._squeezed

    def states(self, excerpt: str, price: UnitPrice) -> bool:
        """Whether the price stands whole in the text at a place where the excerpt does."""
        wanted, start = _squeeze(excerpt), -1
        for _ in range(_MAX_PLACES):
            if not wanted or (start := self._squeezed.find(wanted, start + 1)) < 0:
                break
            if self._stands(price, self._place(start), self._place(start + len(wanted) - 1) + 1):
                return True
        return False

    def holds(self, price: UnitPrice) -> bool:
        """Whether the price stands anywhere in the text."""
        places = self._numbers.get(_digits(f"{price.amount:f}"), [])
        return any(self._stands(price, *place) for place in places)

    def names(self, vendor: str) -> bool:
        if vendor not in self._named:
            # `plain` drops a first e after a word that ends in a vowel.
            self._named[vendor] = company(vendor).lstrip("e") in self._spelling
        return self._named[vendor]

    @cached_property
    def _spelling(self) -> str:
        return plain(self._text)

    @cached_property
    def _numbers(self) -> dict[str, list[tuple[int, int]]]:
        places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for pattern in (_NUMBER, _SPACED_NUMBER):
            for number in pattern.finditer(self._text):
                if len(alike := places[_digits(number[0])]) < _MAX_PLACES:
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
        left, amount = max(0, start - _REACH), _digits(f"{price.amount:f}")
        per = f"{price.per:f}"

        def masked(number: re.Match[str]) -> str:
            # The same amount nearby is another item's, and must not vouch for this place.
            outside = left + number.end() <= start or left + number.start() >= end
            is_count = number[0] == per and number.string[: number.start()].endswith("/")
            if is_count or _digits(number[0]) != amount:
                return number[0]
            heading = self._headings.get(left + number.start())
            return "0" if outside or (heading and not self._fits(price, heading)) else number[0]

        window = _NUMBER.sub(masked, self._text[left : end + _REACH])
        return price.stands_in(window, self._conventions)

    def _fits(self, price: UnitPrice, heading: str) -> bool:
        """Whether a column's heading names no other currency or unit."""
        return price.stands_in(f"{_ANY_UNIT.sub('', heading)}: {price.amount:f}", self._conventions)


def _plain(text: str) -> str:
    """With one line break, tab or space between words."""
    text = _FOLDED.sub(lambda run: unicodedata.normalize("NFKC", run[0]), _INVISIBLE.sub("", text))
    text = text.translate(_PLAIN_MARKS).strip()
    return re.sub(r"\s+", lambda gap: next((c for c in "\n\t" if c in gap[0]), " "), text)


def _squeeze(excerpt: str) -> str:
    return "".join(_WORD.findall(_plain(excerpt).lower()))


def _digits(number: str) -> str:
    """The same for every way to write an amount: 5700, 5,700.00 and 0.57万."""
    return re.sub("[^0-9]", "", number).strip("0")
