"""The rows under a table's header, and their cells as values."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypeVar
from unicodedata import normalize

from pydantic import TypeAdapter, ValidationError

from stepsign import Refused
from stepsign.values import Conventions, Day, Money, Number, Quantity, UnitPrice, ValueProblem

from .cells import Cell, Table, row_text
from .errors import Say, unreadable
from .headers import MAX_TITLE_ROWS, NUMERIC, PER, Heading, heading, is_currency

T = TypeVar("T")

_IN_TITLE = ("vendor", "currency", "valid_until", "tax_rate", "tax_included")
_TOTAL = re.compile(
    r"(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt)\W*(?:\(.*\))?"
    r"|(?:[合总總小共] *[计計]|[总總][价價额額])(?:金[额額])?(?:\W.*)?|\W*以下空白\W*",
    re.I,
)
_BARE = re.compile(r"[-+]?[\d.,'’\s]+[万萬]?")
_TWO_WAYS = re.compile(r"(?<![\d.,])([1-9]\d{0,2})([.,])(\d{3})(?![\d.,])")
_DECIMAL_MARK = re.compile(r"\d([.,])(?:\d{1,2}|\d{4,})(?![\d.,])|(?<![\d.,])0([.,])\d")
_BLANK = ("", "-", "--", "–", "—", "/", "n/a", "无", "無")
_YES = ("yes", "y", "true", "1", "included", "是", "含", "含税", "含稅")
_NO = ("no", "n", "false", "0", "excluded", "否", "不含", "不含税", "不含稅", "未税", "未稅")
_DAY, _NUMBER = TypeAdapter[Any](Day), TypeAdapter[Decimal](Number)


@dataclass
class _Layout:
    table: Table
    conventions: Conventions
    text: Say
    header: list[Cell]
    columns: dict[str, tuple[int, Heading]]
    width: int
    titles: dict[str, Cell]  # such as "Vendor: Alpha" above the header
    mark: str | None = None  # the decimal mark


@dataclass
class Record:
    layout: _Layout = field(repr=False)
    number: int
    cells: list[Cell]

    @property
    def text(self) -> Say:
        return self.layout.text

    @property
    def place(self) -> str:
        if name := self.layout.table.name:
            return self.text("Row {row} of {sheet}", row=self.number, sheet=name)
        return self.text("Row {row}", row=self.number)

    @property
    def follows_gap(self) -> bool:
        return self.number - 1 not in self.layout.table.rows

    def problem(self, name: str, message: str, code: str = "invalid") -> Refused:
        if name not in self.layout.columns:
            return unreadable(f"{self.place}: {message}", code)
        index, letters = self.layout.columns[name][0] + 1, ""
        column = " ".join(self.layout.header[index - 1].text.split())
        while index:
            index, letter = divmod(index - 1, 26)
            letters = chr(ord("A") + letter) + letters
        cell = self.text("cell {cell}", cell=f"{letters}{self.number}")
        return unreadable(f"{self.place}, {column} ({cell}): {message}", code)

    def heading(self, name: str) -> Heading:
        return self.layout.columns.get(name, (0, Heading(name)))[1]

    def words(self, name: str) -> str:
        cell = self._cell(name)
        if cell.unknown:
            raise self.problem(
                name,
                self.text(
                    "This is an error or a formula with no saved value. Type the value, or open "
                    "the file in a spreadsheet program and save it."
                ),
            )
        if cell.merged and name in ("quantity", "freight", "amount"):
            raise self.problem(
                name, self.text("This is merged with the row above. Give each row its own.")
            )
        words = " ".join(normalize("NFC", cell.text).split())
        return "" if words.casefold() in _BLANK else words

    def quantity(self, name: str, unit: str = "") -> Quantity | None:
        if not (figure := self._figure(name)):
            return None
        if _BARE.fullmatch(figure):
            if not (unit := self.heading(name).unit or unit):
                raise self.problem(
                    name, self.text("Give the unit here, in the header or in a unit column.")
                )
            figure += f" {unit}"
        return self._parse(name, Quantity.parse, figure)

    def money(self, name: str, currency: str) -> Money | None:
        if not (figure := self._figure(name)):
            return None
        if self._cell(name).numeric and name == "amount":  # a formula's unrounded product
            unit = self._parse(name, Money.parse, self._priced(name, "0", currency))
            return self._parse(name, lambda *_: Money.rounded(Decimal(figure), unit.currency), "")
        return self._parse(name, Money.parse, self._priced(name, figure, currency))

    def price(self) -> UnitPrice:
        figure, *stated = PER.split(self._figure("price"), 1)
        if not figure:  # 每公斤 5.32 元
            return self._parse("price", UnitPrice.parse, self.words("price"))
        unit = self.heading("price").unit or self.words("unit")
        if per := self._figure("per"):
            unit = f"{per} {unit}" if _BARE.fullmatch(per) else per
        if not (unit := "".join(stated) or unit):
            raise self.problem(
                "price", self.text("Give the unit here, in the header or in a unit column.")
            )
        return self._parse("price", UnitPrice.parse, f"{self._priced('price', figure)}/{unit}")

    def decimal(self, name: str) -> Decimal | None:
        figure = self._figure(name).rstrip("%％ ")
        return self._parse(name, _validator(_NUMBER), figure) if figure else None

    def day(self, name: str) -> Any:
        return self._parse(name, _validator(_DAY), words) if (words := self.words(name)) else None

    def yes(self, name: str) -> bool | None:
        words = self.words(name).casefold()
        if words and words not in _YES + _NO:
            raise self.problem(name, self.text("Write yes or no."))
        return words in _YES if words else None

    def _cell(self, name: str) -> Cell:
        index = self.layout.columns[name][0] if name in self.layout.columns else len(self.cells)
        cell = self.cells[index] if index < len(self.cells) else Cell()
        return cell if cell.text else self.layout.titles.get(name, cell)

    def _figure(self, name: str) -> str:
        """The cell's text, with a number such as 1.234 spelt so that it has one reading."""
        words = self.words(name)
        mark = "." if self._cell(name).numeric else self.layout.mark
        if mark:
            return _TWO_WAYS.sub(
                lambda m: f"{m[1]}.{m[3]}0" if m[2] == mark else m[1] + m[3], words
            )
        if two := _TWO_WAYS.fullmatch(words):
            whole, decimal = two[1] + two[3], f"{two[1]}.{two[3]}0"
            raise self.problem(
                name,
                self.text(
                    "'{typed}' may mean {whole} or {decimal}. Write one of these, or set "
                    "decimal_mark.",
                    typed=words,
                    whole=whole,
                    decimal=decimal,
                ),
                "ambiguous",
            )
        return words

    def _priced(self, name: str, figure: str, otherwise: str = "") -> str:
        """The figure with its currency. One that the cell names must not contradict it."""
        titled = self.layout.titles.get("currency")
        own = self.words("currency") if self._cell("currency") is not titled else ""
        currency = (own or self.heading(name).currency or self.words("currency")).rstrip(".")
        if not _BARE.fullmatch(figure):
            return f"{figure.strip()} {currency if name == 'price' else ''}"
        if is_currency(sign := self._cell(name).sign):
            currency = currency or sign
        if not (currency := currency or otherwise):
            raise self.problem(
                name, self.text("Give the currency here, in the header or in its own column.")
            )
        return f"{figure.strip()} {currency}"

    def _parse(self, name: str, parse: Callable[[str, Conventions], T], text: str) -> T:
        try:
            return parse(text, self.layout.conventions)
        except ValueProblem as problem:
            raise self.problem(name, problem.message, problem.code) from None
        except ValidationError as error:
            detail = error.errors()[0]
            raise self.problem(name, detail["msg"], detail["type"]) from None


def records(
    table: Table, key: str, conventions: Conventions, text: Say, notes: list[str]
) -> Iterator[Record]:
    """The rows under a header that has the column `key`. `notes` gets what is passed over."""
    titles: dict[str, Cell] = {}
    rows = list(table.rows.items())
    for position, (_, header) in enumerate(rows[:MAX_TITLE_ROWS]):  # noqa: B007
        if columns := _columns(header, key, text):
            break
        titles |= _titles(header)
    else:
        return
    width = max(index for index, cell in enumerate(header, 1) if cell.text)
    layout = _Layout(table, conventions, text, header, columns, width, titles)
    body = [Record(layout, number, cells) for number, cells in rows[position + 1 :]]
    shown = _decimal_marks(body)
    layout.mark = min(shown) if len(shown) == 1 else conventions.decimal_mark
    if not (layout.mark or shown) and re.search("[\u4e00-\u9fff]", row_text(header)):
        layout.mark = "."
    if unread := [cell.text for cell in header if cell.text and not heading(cell.text)]:
        notes.append(text("These columns are not read: {columns}.", columns=", ".join(unread)))
    for record in body:
        if row_text(record.cells) == row_text(header):  # repeated on each printed page
            continue
        if _is_total(record):
            continue
        if "vendor" in titles and _titles(record.cells).keys() & {"vendor", "currency"}:
            raise unreadable(
                text(
                    "{place} starts another table. Give each its own worksheet.", place=record.place
                )
            )
        if not table.name and any(cell.text for cell in record.cells[width:]):
            raise unreadable(
                text(
                    "{place} has more cells than the header. Put quote marks round a value that "
                    "holds the separator, or give each column a heading.",
                    place=record.place,
                )
            )
        yield record


def _columns(cells: list[Cell], key: str, text: Say) -> dict[str, tuple[int, Heading]]:
    found = [(index, known) for index, cell in enumerate(cells) if (known := heading(cell.text))]
    if len(found) < 2 or key not in {known.field for _, known in found}:
        return {}
    columns: dict[str, tuple[int, Heading]] = {}
    # Of a net and a gross column, the net one is read.
    for index, known in sorted(found, key=lambda column: bool(column[1].gross)):
        other, first = columns.setdefault(known.field, (index, known))
        harmless = known.field in ("counter", "remark") or bool(first.gross) != bool(known.gross)
        if other != index and not harmless:
            raise unreadable(
                text(
                    "The columns '{first}' and '{second}' mean the same. Rename or remove one.",
                    first=cells[other].text,
                    second=cells[index].text,
                ),
                "ambiguous",
            )
    if "description" in columns:
        columns.setdefault("spec" if "item" in columns else "item", columns["description"])
    return columns


def _titles(cells: list[Cell]) -> dict[str, Cell]:
    filled, found = [cell for cell in cells if cell.text], {}
    for cell, after in zip(filled, [*filled[1:], Cell()], strict=True):
        label, colon, value = (part.strip() for part in cell.text.replace("：", ":").partition(":"))
        if (colon or len(filled) == 2) and (known := heading(label)) and known.field in _IN_TITLE:
            found[known.field] = Cell(value) if value else after
    return found


def _decimal_marks(body: list[Record]) -> set[str]:
    """Those that the table's typed numbers show."""
    cells = (record._cell(name) for record in body for name in NUMERIC)
    typed = " ".join(cell.text for cell in cells if not cell.numeric)
    return {"".join(found) for found in _DECIMAL_MARK.findall(typed)}


def _is_total(record: Record) -> bool:
    """A vendor may be called Total, but its row then names what it prices."""
    if not any(len(cell.text) < 80 and _TOTAL.fullmatch(cell.text) for cell in record.cells):
        return False
    names = (record._cell(name).text for name in ("item", "line"))
    return not any(name and not _TOTAL.fullmatch(name[:80]) for name in names)


def _validator(adapter: TypeAdapter[T]) -> Callable[[str, Conventions], T]:
    return lambda text, conventions: adapter.validate_python(text, context=conventions)
