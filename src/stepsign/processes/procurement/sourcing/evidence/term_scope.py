"""Which of a source's words belong to which of its prices."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ...importers import term_words
from ...importers.extract_text import SECTION
from ...importers.term_words import FREIGHT, LABEL, NUMBERS, TOTAL, Figures
from ...importers.text_search import digits

_MAX_FIGURES = 20  # of one term in one place, so that a long source costs no more for each quote
_MAX_WORDS = 4_000  # characters of one passage

_PRICE_HEADING = re.compile(r"price|preis|[價价]", re.I)
_FOR_ALL = re.compile(
    r"^\W*(?:remarks?|notes?|terms|hinweis|bemerkung|[備备][註注]|[註注]|說明|说明)"
    r"|\b(?:all (?:prices|orders|items)|alle preise)\b|以上|所有|本報價|本报价",
    re.I,
)
_ABBREVIATIONS = ("zzgl", "in[ck]l", "ex[ck]l", "gesetzl", "ca", "approx", "min")
_SENTENCE = re.compile(
    r"(?<=[。;])|(?<=\. )" + "".join(rf"(?<!\b{word}\. )" for word in _ABBREVIATIONS), re.I
)


@dataclass
class _Passage:
    words: str
    priced: bool  # whether it gives the price of some goods
    cells: list[str] = field(default_factory=list)  # each after its column's heading
    following: Figures = field(default_factory=dict)  # up to the next goods
    section: Figures = field(default_factory=dict)  # for all goods under the same heading

    @cached_property
    def figures(self) -> Figures:
        found = _merged([term_words.read(self.words[:_MAX_WORDS])])
        if not self.priced and TOTAL.search(self.words):
            found.pop("tax_included", None)  # a gross total says nothing of the unit prices
        return found

    @cached_property
    def numbers(self) -> set[str]:
        return set(map(digits, NUMBERS.findall(self.words)))


@dataclass(frozen=True)
class Scope:
    """For each term, what stands nearest to one price."""

    figures: Figures
    shared: set[str]  # the terms that are stated once for several goods
    possible: Figures  # what may be meant for these goods or only for the last ones
    words: str


class Layout:
    def __init__(self, lines: list[str]) -> None:
        self._rows = _passages(lines)
        self._everywhere: Figures = {}
        self._last: Figures = {}
        sections: list[list[_Passage]] = [[]]
        for line, row in zip(lines, self._rows, strict=True):
            if line.startswith(SECTION):
                sections.append([])
            sections[-1] += row
        for section in sections:
            self._assign(section)

    def scope(self, row: int, amount: str) -> Scope:
        passages, wanted = self._rows[row], digits(amount)
        own = next((each for each in passages if wanted in each.numbers), passages[0])
        cells = [cell for cell in own.cells if wanted in map(digits, NUMBERS.findall(cell))]
        near = own.following | own.figures | _merged(map(term_words.read, cells))
        far = self._everywhere | own.section
        around = (each.words for line in self._rows[max(0, row - 2) : row + 3] for each in line[:1])
        words = " ".join(text[:_MAX_WORDS] for text in (own.words, *around))
        return Scope(far | near, far.keys() - near.keys(), self._last, words)

    def _assign(self, section: list[_Passage]) -> None:
        priced = [index for index, passage in enumerate(section) if passage.priced]
        if not priced:
            self._everywhere = _merged([self._everywhere, *(each.figures for each in section)])
            return
        # What follows a list of goods is for them all. What follows one is for that one.
        listed = priced[-1] - 1 in priced or bool(section[priced[-1]].cells)
        common = [passage.figures for passage in section[: priced[0]]]
        for start, end in zip(priced, [*priced[1:], len(section)], strict=True):
            own = []
            for passage in section[start + 1 : end]:
                if end == len(section) and listed:
                    common.append(passage.figures)
                elif end == len(section) and _FOR_ALL.search(passage.words):
                    self._everywhere = _merged([self._everywhere, passage.figures])
                else:
                    own.append(passage.figures)
            section[start].following = self._last = _merged(own)
        shared = _merged(common)
        for passage in section:
            passage.section = shared


def _merged(parts: Iterable[Figures]) -> Figures:
    merged: Figures = {}
    for part in parts:
        for term, figures in part.items():
            merged[term] = list(dict.fromkeys([*merged.get(term, []), *figures]))[:_MAX_FIGURES]
    return merged


def _passages(lines: list[str]) -> list[list[_Passage]]:
    """Each line's passages: one, unless it prices several goods."""
    rows: list[list[_Passage]] = []
    header: list[str] = []
    label = ""
    for line in lines:
        cells = [cell.strip() for cell in line.split("\t")]
        filled = [cell for cell in cells if cell]
        words = " ".join(filled)
        figures = [cell for cell in filled if NUMBERS.search(cell)]
        if _is_header(filled):
            header = cells
            rows.append([_Passage("", False)])
        elif header and figures and any(map(FREIGHT.fullmatch, filled)):
            rows.append([_Passage(f"freight {figures[-1]}", False)])
        elif header and figures and len(filled) > 1 and not _is_remark(filled[0]):
            pairs = zip(header, cells, strict=False)
            named = [f"{name} {cell}" for name, cell in pairs if cell and not TOTAL.search(name)]
            rows.append([_Passage("; ".join(named), True, named)])
        else:
            rows.append(_sentences(f"{label} {words}".strip()))
        label = words if LABEL.fullmatch(words) and not term_words.read(words) else ""
    return rows


def _is_header(cells: list[str]) -> bool:
    if len(cells) < 2 or any(NUMBERS.fullmatch(c) or term_words.prices_goods(c) for c in cells):
        return False
    return not _is_remark(cells[0]) and any(map(_PRICE_HEADING.search, cells))


def _is_remark(first_cell: str) -> bool:
    return bool(LABEL.match(first_cell) or TOTAL.search(first_cell) or _FOR_ALL.match(first_cell))


def _sentences(words: str) -> list[_Passage]:
    groups: list[list[str]] = [[]]
    priced = False
    for sentence in _SENTENCE.split(words):
        if term_words.prices_goods(sentence):
            if priced:
                groups.append([])
            priced = True
        groups[-1].append(sentence)
    return [_Passage("".join(group), priced) for group in groups]
