"""Rows of cells, as a person sees them in a CSV or xlsx file."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from stepsign import Refused

from ...models.fields import MAX_LINES, MAX_QUOTES
from ..errors import text, unreadable

MAX_BYTES = 50_000_000  # unpacked
MAX_CELLS = 2_000_000
# Filled rows of one table: the most that a form takes, and room for titles, sums and remarks.
MAX_LINE_ROWS = 5_000
MAX_QUOTE_ROWS = 25_000


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    number: Decimal | None = None  # if stored as one; the text then has a decimal point
    shown: str = ""  # the figure that its format displays, if that is another
    kind: Literal["plain", "date", "scaled", "unknown"] = "plain"  # unknown: error, or not saved
    merged: bool = False  # repeats the cell above
    struck: bool = False  # the text lacks what is struck through


EMPTY = Cell()


@dataclass(frozen=True)
class Table:
    name: str  # of the worksheet; a CSV file has none
    rows: dict[int, list[Cell]]  # by number, without the empty and the hidden ones
    notes: list[str] = field(default_factory=list)  # what is stored and not seen

    def place(self, row: int) -> str:
        if self.name:
            return text("Row {row} of {sheet}", row=row, sheet=self.name)
        return text("Row {row}", row=row)


def row_text(cells: list[Cell]) -> str:
    return " | ".join(" ".join(cell.text.split()) for cell in cells if cell.text)


def cell_at(cells: list[Cell], index: int) -> Cell:
    return cells[index] if index < len(cells) else EMPTY


def letters(index: int) -> str:
    """A column's name, A for 0."""
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def too_long(most: int) -> Refused:
    return unreadable(
        text(
            "This sheet has more than {rows} filled rows. An order takes {lines} lines and "
            "{quotes} quotes. Keep only the rows that it needs.",
            rows=most,
            lines=MAX_LINES,
            quotes=MAX_QUOTES,
        )
    )


def too_large() -> Refused:
    return unreadable(
        text(
            "A sheet may unpack to {size} MB and {cells} cells. Copy the table alone into a new "
            "file.",
            size=MAX_BYTES // 10**6,
            cells=MAX_CELLS,
        )
    )
