"""Which of our lines a vendor's line means. Where that is not certain, none."""

from collections import defaultdict
from collections.abc import Mapping
from unicodedata import normalize

from ...hints import named
from ...models.forms import Line
from ..errors import text, unreadable
from .reader import QuoteRow


class Catalogue:
    def __init__(self, lines: Mapping[int, Line]) -> None:
        self.lines = lines
        self._numbers: dict[str, set[int]] = defaultdict(set)
        for number, line in lines.items():
            for name in (line.item, line.item + (line.spec or "")):
                self._numbers[_key(name)].add(number)

    def named(self, name: str) -> set[int]:
        return self._numbers.get(_key(name), set())

    def _fitting(self, item: str, spec: str, part: str) -> set[int]:
        by_part = (item + spec + part, part + item, part) if part else ()
        for name in (*by_part, item + spec):
            if fits := self.named(name):
                return fits
        # Where both have a spec, they differ.
        return {number for number in self.named(item) if not (spec and self.lines[number].spec)}

    def quoted(self, row: QuoteRow, notes: list[str]) -> int:
        fits = self._fitting(row.item or "", row.spec or "", row.part or "")
        if row.own_number and (len(fits) == 1 or row.line not in self.lines):
            row = row.model_copy(update={"line": None})
        if row.line and fits and row.line not in fits:
            raise unreadable(
                text(
                    "{place} says line {stated}, but {item} is line {line} of the requisition. "
                    "Correct one of them.",
                    place=row.place,
                    stated=row.line,
                    item=row.item,
                    line=min(fits),
                ),
                "ambiguous",
            )
        if row.line:
            # A vendor numbers its own rows, and may offer something else.
            if not fits and row.item and row.line in self.lines:
                notes.append(
                    text(
                        "{place} names {offered}, but is taken as line {line}, {asked}.",
                        place=row.place,
                        offered=f"{row.item} {row.spec or ''}".strip(),
                        line=row.line,
                        asked=named(self.lines[row.line]),
                    )
                )
            return row.line
        if len(fits := fits if row.item or row.spec else set(self.lines)) != 1:
            raise unreadable(
                text(
                    "{place} does not single out a line of the requisition. Add a Line column "
                    "with its number, or name the column that has it as 'line' in 'columns'.",
                    place=row.place,
                ),
                "ambiguous",
            )
        return min(fits)


def _key(name: str) -> str:
    """Punctuation stays: a 1.5 mm sheet is not a 15 mm one."""
    return "".join(normalize("NFKC", name).casefold().split())
