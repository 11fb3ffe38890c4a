"""Rows of values as CSV and xlsx, in which people's words stay text."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import IO, Any

from stepsign.core.errors import BadRequest, StepsignError
from stepsign.extras import require
from stepsign.i18n.text import Text

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_XLSX_ROWS = 1_048_576  # Excel's

Rows = Iterable[Sequence[object]]  # the first holds the headings

# A spreadsheet runs a cell that starts like a formula. Some start a cell at a semicolon too.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_csv(file: IO[bytes], rows: Rows) -> None:
    # Without the byte order mark, Excel garbles Chinese.
    csv.writer(codecs.getwriter("utf-8-sig")(file)).writerows(map(_in_csv, row) for row in rows)


def write_xlsx(file: IO[bytes], sheets: Iterable[tuple[str, Rows]]) -> None:
    try:
        openpyxl = require("openpyxl", "documents")
    except StepsignError as error:
        raise BadRequest(str(error), "format") from None
    book, bold = openpyxl.Workbook(write_only=True), openpyxl.styles.Font(bold=True)
    for title, rows in sheets:
        sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]]", " ", title)[:31])
        sheet.freeze_panes = "A2"
        for number, row in enumerate(rows, 1):
            cells = [_filled(openpyxl.cell.WriteOnlyCell(sheet), value) for value in row]
            if number > MAX_XLSX_ROWS:
                raise BadRequest(Text("These are too many rows for xlsx. Take the CSV."), "format")
            for column, cell in enumerate(cells if number == 1 else (), 1):
                cell.font = bold
                sheet.column_dimensions[openpyxl.utils.get_column_letter(column)].width = 18
            sheet.append(cells)
    book.save(file)


def _in_csv(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return f"{value:f}" if isinstance(value, Decimal) else value


def _filled(cell: Any, value: object) -> Any:
    if isinstance(value, str):
        cell.value = _NOT_XML.sub("\ufffd", value)
        # Else "=..." would be a formula: at once, or when someone edits the cell.
        cell.data_type, cell.quotePrefix = "s", True
        return cell
    cell.value = value
    if isinstance(value, Decimal):
        cell.number_format = f"#,##{0 * abs(value):f}"
    elif isinstance(value, date):
        cell.number_format = "yyyy-mm-dd"
    return cell
