"""A CSV or xlsx file as tables of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from stepsign import File

from ..errors import text, unreadable
from .headers import MAX_TITLE_ROWS, heading
from .tables import MAX_BYTES, MAX_CELLS, Cell, Table, too_large, too_long
from .workbooks import read_workbook

_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_SHEET_TYPES = ("/csv", "/tab-separated-values", ".spreadsheetml.sheet")
_ERROR = re.compile(r"#(?:N/A|NV|(?:DIV/0|NAME|NULL|NUM|REF|VALUE|BEZUG|WERT|ZAHL)[!?]|#{3,})")


def is_sheet(file: File) -> bool:
    return file.name.lower().endswith(_SHEETS) or file.media_type.endswith(_SHEET_TYPES)


def read_tables(content: bytes, encoding: str | None, most_rows: int = MAX_CELLS) -> list[Table]:
    if len(content) > MAX_BYTES:
        raise too_large()
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, most_rows)
    if content.startswith((b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise unreadable(
            text("This is a PDF, an xls file or a locked workbook. Save it as xlsx or CSV.")
        )
    return [_csv(content, encoding or "utf-8", most_rows)]


def _csv(content: bytes, encoding: str, most_rows: int) -> Table:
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

    def fit(delimiter: str) -> tuple[int, int]:
        """How many headings it yields, then how many rows of one width."""
        top = list(islice(split(delimiter, strict=False), MAX_TITLE_ROWS))
        known = (sum(1 for cell in row[:200] if heading(cell)) for row in top if len(row) > 1)
        widths = Counter(len(row) for row in top if len(row) > 1)
        return max(known, default=0), max(widths.values(), default=0)

    rows, number, size = {}, 0, 0
    try:
        for number, row in enumerate(split(max(",;\t|", key=fit), strict=True), 1):
            if (size := size + len(row) + 1) > MAX_CELLS:
                raise too_large()
            if any(cell.strip() for cell in row):
                rows[number] = [_cell(cell.strip()) for cell in row]
            if len(rows) > most_rows:
                raise too_long(most_rows)
    except csv.Error as error:
        raise unreadable(
            text(
                "Row {row} is not CSV: {error}. Check its quote marks.", row=number + 1, error=error
            )
        ) from None
    return Table("", rows)


def _cell(words: str) -> Cell:
    return Cell(words, kind="unknown" if _ERROR.fullmatch(words) else "plain")
