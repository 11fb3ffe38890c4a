"""The cells of one row as values."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, TypeVar
from unicodedata import normalize

from pydantic import TypeAdapter, ValidationError

from stepsign import Refused
from stepsign.values import (
    Conventions,
    Day,
    Money,
    Number,
    Quantity,
    UnitPrice,
    ValueProblem,
    says_free,
)

from ..errors import located, message_of, text, unreadable
from .headers import PER, Heading
from .layouts import Layout
from .tables import Cell, cell_at, letters

T = TypeVar("T")

_FIGURE = re.compile(r"[0-9][0-9.]*")
_BARE = re.compile(r"[-+]?[\d.,'’\s]+[万萬]?")
_TWO_WAYS = re.compile(r"(?<![\d.,])([1-9]\d{0,2})([.,])(\d{3})(?![\d.,])")
_BLANK = ("", "-", "--", "–", "—", "/", "n/a", "无", "無")
_YES = ("yes", "y", "true", "1", "included", "ja", "j", "wahr", "是", "含", "含税", "含稅")
_NO = ("no", "n", "false", "0", "excluded", "nein", "falsch")
_NO_IN_CHINESE = ("否", "不含", "不含税", "不含稅", "未税", "未稅")
_DAY, _NUMBER = TypeAdapter[Any](Day), TypeAdapter[Decimal](Number)


@dataclass
class Record:
    layout: Layout = field(repr=False)
    number: int
    cells: list[Cell]

    @property
    def place(self) -> str:
        return self.layout.table.place(self.number)

    @property
    def follows_gap(self) -> bool:
        return self.number - 1 not in self.layout.table.rows

    def where(self, name: str) -> str:
        if name not in self.layout.columns:
            return self.place
        index = self.layout.columns[name][0]
        return text(
            "{place}, {header} (cell {cell})",
            place=self.place,
            header=self.layout.header[index],
            cell=f"{letters(index)}{self.number}",
        )

    def problem(self, name: str, message: str, code: str = "invalid") -> Refused:
        return unreadable(located(self.where(name), message), code)

    def heading(self, name: str) -> Heading:
        return self.layout.columns.get(name, (0, Heading(name)))[1]

    def words(self, name: str) -> str:
        cell = self.cell(name)
        if cell.kind == "unknown":
            raise self.problem(
                name,
                text(
                    "This is an error or a formula with no saved value. Type the value, or open "
                    "the file in a spreadsheet program and save it."
                ),
            )
        if cell.kind == "date" and name != "valid_until":
            raise self.problem(
                name,
                text(
                    "The spreadsheet has turned this into the date {day}. Format the cell as text "
                    "and type it again.",
                    day=cell.text,
                ),
            )
        if cell.kind == "scaled":
            raise self.problem(
                name,
                text(
                    "This holds {stored}, but its format shows {shown}. Give it a plain format.",
                    stored=cell.text,
                    shown=cell.shown,
                ),
                "ambiguous",
            )
        if cell.merged and name in ("quantity", "freight", "amount"):
            raise self.problem(
                name, text("This is merged with the row above. Give each row its own.")
            )
        words = " ".join(normalize("NFC", cell.text).split())
        return "" if words.casefold() in _BLANK else words

    def unit(self) -> str:
        return self.words("unit") or self.heading("quantity").unit or self.layout.options.unit or ""

    def quantity(self, name: str, unit: str = "") -> Quantity | None:
        if not (figure := self._figure(name)):
            return None
        if _BARE.fullmatch(figure):
            if not (unit := self.heading(name).unit or unit):
                raise self._no_unit(name)
            return self._parse(name, Quantity.parse, f"{figure} {unit}")
        found = self._parse(name, Quantity.parse, figure)
        stated = self.heading(name).unit or (self.words("unit") if name == "quantity" else "")
        # A number format is easily copied to a row in another unit.
        if stated and self.cell(name).number is not None:
            other = self._parse(name, Quantity.parse, f"1 {stated}").unit
            if other != found.unit:
                message = text(
                    "This shows {shown}, but the unit is {unit}. Correct one of them.",
                    shown=self.words(name),
                    unit=stated,
                )
                raise self.problem(name, message, "ambiguous")
        return found

    def money(self, name: str, currency: str) -> Money | None:
        if not (figure := self._figure(name)):
            return None
        if name == "freight" and says_free(figure):
            return self._parse(name, Money.parse, f"0 {currency}")
        if (number := self.cell(name).number) is not None and name == "amount":
            # A formula's product is not rounded.
            zero = self._money(name, _FIGURE.sub("0", figure), currency)
            return self._parse(name, lambda *_: Money.rounded(number, zero.currency), "")
        return self._money(name, figure, currency)

    def is_free(self) -> bool:
        """Whether the row says so, and states no price but 0."""
        said = (self.cell(name).text for name in ("price", "amount", "remark", "item", "spec"))
        return not re.search("[1-9]", self.words("price")) and any(map(says_free, said))

    def price(self, currency: str = "") -> UnitPrice:
        """`currency` serves a free row that names none."""
        figure, *stated = ["1"] if self.is_free() else PER.split(self._figure("price"), 1)
        if not figure:  # 每公斤 5.32 元
            return self._parse("price", UnitPrice.parse, self.words("price"))
        unit = self.heading("price").unit or self.unit()
        if per := self._figure("per"):
            unit = f"{per} {unit}" if _BARE.fullmatch(per) else per
        if not (unit := "".join(stated) or unit):
            raise self._no_unit("price")
        priced = self._priced("price", figure, currency if self.is_free() else "")
        price = self._parse("price", UnitPrice.parse, f"{priced}/{unit}")
        # A typed zero is no price, so a free row's currency and unit were read beside a 1.
        return UnitPrice(Decimal(0), price.currency, price.unit) if self.is_free() else price

    def decimal(self, name: str) -> Decimal | None:
        figure = self._figure(name).rstrip("%％ ")
        return self._parse(name, _validator(_NUMBER), figure) if figure else None

    def day(self, name: str) -> Any:
        return self._parse(name, _validator(_DAY), words) if (words := self.words(name)) else None

    def yes(self, name: str) -> bool | None:
        words = self.words(name).casefold()
        if words and words not in _YES + _NO + _NO_IN_CHINESE:
            raise self.problem(name, text("Write yes or no."))
        return words in _YES if words else None

    def cell(self, name: str) -> Cell:
        index = self.layout.columns[name][0] if name in self.layout.columns else len(self.cells)
        cell = cell_at(self.cells, index)
        return cell if cell.text else self.layout.titles.get(name, cell)

    def _no_unit(self, name: str) -> Refused:
        return self.problem(
            name, text("Give the unit here, in the header, in a unit column or in 'unit'.")
        )

    def _money(self, name: str, figure: str, currency: str) -> Money:
        """A sign such as $ means the price's currency, if it can."""
        with suppress(ValueProblem):
            priced = self._priced(name, figure, currency)
            return Money.parse(priced, replace(self.layout.conventions, currency=currency))
        return self._parse(name, Money.parse, self._priced(name, figure, currency))

    def _figure(self, name: str) -> str:
        """The cell's text, with a number such as 1.234 spelt so that it has one reading."""
        words = self.words(name)
        mark = "." if self.cell(name).number is not None else self.layout.mark
        if mark:
            return _TWO_WAYS.sub(
                lambda m: f"{m[1]}.{m[3]}0" if m[2] == mark else m[1] + m[3], words
            )
        if two := _TWO_WAYS.fullmatch(words):
            whole, decimal = two[1] + two[3], f"{two[1]}.{two[3]}0"
            raise self.problem(
                name,
                text(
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
        own = self.words("currency") if self.cell("currency") is not titled else ""
        currency = (own or self.heading(name).currency or self.words("currency")).rstrip(".")
        if not _BARE.fullmatch(figure):
            return f"{figure.strip()} {currency if name == 'price' else ''}"
        if not (currency := currency or otherwise):
            raise self.problem(
                name,
                text("Give the currency here, in the header, in a column or in 'currency'."),
            )
        return f"{figure.strip()} {currency}"

    def _parse(self, name: str, parse: Callable[[str, Conventions], T], words: str) -> T:
        try:
            return parse(words, self.layout.conventions)
        except ValueProblem as problem:
            raise self.problem(name, problem.message, problem.code) from None
        except ValidationError as error:
            raise self.problem(name, message_of(error), error.errors()[0]["type"]) from None


def _validator(adapter: TypeAdapter[T]) -> Callable[[str, Conventions], T]:
    return lambda words, conventions: adapter.validate_python(words, context=conventions)
