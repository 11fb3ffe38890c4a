"""A CSV or xlsx file as rows of cells. Nothing is evaluated."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import Any
from zipfile import ZipFile

from stepsign import File, Refused

from .errors import Say, library, unreadable
from .headers import MAX_TITLE_ROWS, heading

MAX_BYTES = 50_000_000  # unpacked
MAX_PARTS = 2_000
MAX_CELLS = 2_000_000

_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_SHEET_TYPES = ("/csv", "/tab-separated-values", ".spreadsheetml.sheet")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}[0-9]{1,7}:[A-Z]{1,3}[0-9]{1,7})"')
_FORMAT_SIGN = re.compile(r'\[\$([^\]-]+)|"([^"]+)"|(?<![\[_])([$€£¥￥])')


@dataclass(frozen=True)
class Cell:
    text: str = ""
    numeric: bool = False  # stored as a number, so its point is a decimal point
    sign: str = ""  # what the number format shows beside it, such as €
    unknown: bool = False  # an error, or a formula with no saved value
    merged: bool = False  # repeats the cell above


@dataclass(frozen=True)
class Table:
    name: str  # of the worksheet; a CSV file has none
    rows: dict[int, list[Cell]]  # by number, without the empty ones


def is_sheet(file: File) -> bool:
    return file.name.lower().endswith(_SHEETS) or file.media_type.endswith(_SHEET_TYPES)


def read_tables(content: bytes, encoding: str | None, text: Say) -> list[Table]:
    if len(content) > MAX_BYTES:
        raise _too_large(text)
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content, text)
    if content.startswith((b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise unreadable(
            text("This is a PDF, an xls file or a locked workbook. Save it as xlsx or CSV.")
        )
    return [_csv(content, encoding or "utf-8", text)]


def row_text(cells: list[Cell]) -> str:
    return " | ".join(" ".join(cell.text.split()) for cell in cells if cell.text)


def sheet_text(content: bytes, encoding: str | None = None) -> str:
    tables = read_tables(content, encoding, str.format)
    return "\n".join(row_text(row) for table in tables for row in table.rows.values())


def _csv(content: bytes, encoding: str, text: Say) -> Table:
    wrong_encoding = unreadable(
        text(
            "This file is not {encoding} text. Save it as 'CSV UTF-8' or xlsx, or give its "
            "encoding, such as big5, gb18030, cp1252 or utf-16.",
            encoding=encoding,
        ),
        field="encoding",
    )
    try:
        decoded = content.decode(encoding).removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise wrong_encoding from None
    if "\0" in decoded:
        raise wrong_encoding

    def split(delimiter: str, strict: bool) -> Iterator[list[str]]:
        lines = io.StringIO(decoded, newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def headings(delimiter: str) -> int:
        top = islice(split(delimiter, strict=False), MAX_TITLE_ROWS)
        return max((sum(1 for cell in row[:200] if heading(cell)) for row in top), default=0)

    rows, number, size = {}, 0, 0
    try:
        for number, row in enumerate(split(max(",;\t|", key=headings), strict=True), 1):
            if (size := size + len(row) + 1) > MAX_CELLS:
                raise _too_large(text)
            if any(cell.strip() for cell in row):
                rows[number] = [Cell(cell.strip()) for cell in row]
    except csv.Error as error:
        raise unreadable(
            text(
                "Row {row} is not CSV: {error}. Check its quote marks.", row=number + 1, error=error
            )
        ) from None
    return Table("", rows)


def _workbook(content: bytes, text: Say) -> list[Table]:
    library("defusedxml")  # with it, openpyxl refuses XML entities
    load = library("openpyxl").load_workbook
    try:
        with ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it drops
            parts = archive.infolist()
            if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > MAX_BYTES:
                raise _too_large(text)
            values, formulas = (
                load(io.BytesIO(content), read_only=True, data_only=saved, keep_links=False)
                for saved in (True, False)
            )
            reader = _Worksheets(archive, text)
            pairs = zip(values.worksheets, formulas.worksheets, strict=True)
            return [reader.table(*pair) for pair in pairs if pair[0].sheet_state == "visible"]
    except Refused:
        raise
    except Exception as error:  # openpyxl has no error class for a damaged file
        raise unreadable(
            text("This is no xlsx workbook, or a damaged one. Save it as xlsx.")
        ) from error


class _Worksheets:
    """Reads a workbook's sheets within one limit for them all."""

    def __init__(self, archive: ZipFile, text: Say) -> None:
        self._text = text
        self._archive = archive
        self._size = 0

    def table(self, values: Any, formulas: Any) -> Table:
        values.reset_dimensions()  # some programs state them wrongly
        formulas.reset_dimensions()
        rows = {}
        for number, (saved, typed) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
            self._count(len(saved) + 1)
            cells = list(map(_cell, saved, typed))
            if any(cell.text for cell in cells):
                rows[number] = cells
        # A read-only worksheet does not tell its merged ranges.
        for span in _MERGED.findall(self._archive.read(values._worksheet_path)):
            left, top, _, bottom = library("openpyxl.utils").range_boundaries(span.decode())
            self._count(abs(bottom - top))
            for cell in rows.get(top, [])[left - 1 : left]:
                for row in filter(None, map(rows.get, range(top + 1, bottom + 1))):
                    self._count(max(0, left - len(row)))
                    row += [_EMPTY] * (left - len(row))
                    row[left - 1] = replace(cell, merged=True)
        return Table(values.title, rows)

    def _count(self, cells: int) -> None:
        self._size += cells
        if self._size > MAX_CELLS:
            raise _too_large(self._text)


_EMPTY = Cell()


def _cell(saved: Any, typed: Any) -> Cell:
    value = saved.value
    if value is None:
        unsaved = typed.data_type == "f" and saved.data_type != "str"  # else it gave ""
        return Cell("=…", unknown=True) if unsaved else _EMPTY
    if isinstance(value, datetime):
        return Cell(value.date().isoformat())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return Cell(str(value).strip(), unknown=saved.data_type == "e")
    # A spreadsheet keeps 15 digits. Any more are the noise of binary arithmetic.
    number = Decimal(f"{value:.15g}")
    sign = "".join(next(iter(_FORMAT_SIGN.findall(saved.number_format)), ())).strip()
    if "%" in saved.number_format and sign != "%" and "\\%" not in saved.number_format:
        return Cell(f"{number.scaleb(2):f}%", numeric=True)
    return Cell(f"{number:f}", numeric=True, sign=sign)


def _too_large(text: Say) -> Refused:
    return unreadable(
        text(
            "A sheet may unpack to {size} MB and {cells} cells. Copy the table alone into a new "
            "file.",
            size=MAX_BYTES // 10**6,
            cells=MAX_CELLS,
        )
    )
