"""An xlsx file as the tables that it shows. No formula is run."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time, timedelta
from typing import Any
from zipfile import ZipFile

from stepsign import Refused

from ..errors import library, text, unreadable
from . import tables
from .number_formats import formatted, hides_text
from .tables import EMPTY, Cell, Table, cell_at, letters, too_large, too_long

MAX_PARTS = 2_000

_RECALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_UNSAVED = Cell("=…", kind="unknown")
_LISTED = 20  # places in one warning

Rows = dict[int, list[Cell]]


def read_workbook(content: bytes, most_rows: int) -> list[Table]:
    library("defusedxml")  # with it, openpyxl refuses XML entities
    load = library("openpyxl").load_workbook
    try:
        with ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it drops
            parts = archive.infolist()
            if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > tables.MAX_BYTES:
                raise too_large()
            book = load(io.BytesIO(content), read_only=True, keep_links=False, rich_text=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if len(visible) > 1:  # one may be a long list that the others look things up in
                most_rows = max(most_rows, tables.MAX_QUOTE_ROWS)
            return list(map(_Worksheets(archive, book, most_rows).table, visible))
    except Refused:
        raise
    except Exception as error:  # openpyxl has no error class for a damaged file
        raise unreadable(
            text("This is no xlsx workbook, or a damaged one. Save it as xlsx.")
        ) from error


class _Worksheets:
    """Reads a workbook's sheets within one limit for them all."""

    def __init__(self, archive: ZipFile, book: Any, most_rows: int) -> None:
        self._archive, self._book, self._most_rows = archive, book, most_rows
        self._size = 0
        main = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        self._uncalculated = any(_RECALCULATE.search(archive.read(name)) for name in main)

    def table(self, sheet: Any) -> Table:
        parser = self._parser(sheet, saved=True)
        rows, unseen = self._rows(sheet, parser)
        for span in parser.merged_cells.mergeCell if parser.merged_cells else ():
            self._merge(rows, *span.bounds)
        hidden = [int(n) for n, row in parser.row_dimensions.items() if _is_hidden(row, "ht")]
        unseen += [f"{number}:{number}" for number in hidden if rows.pop(number, None)]
        unseen += self._hide_columns(rows, parser.column_dimensions.values())
        return Table(sheet.title, rows, list(self._notes(sheet.title, parser, unseen)))

    def _parser(self, sheet: Any, saved: bool) -> Any:
        """A read-only worksheet tells nothing of what is hidden or merged, but its parser does."""
        return library("openpyxl.worksheet._reader").WorkSheetParser(
            self._archive.open(sheet._worksheet_path),
            sheet._shared_strings,
            data_only=saved,
            epoch=self._book.epoch,
            date_formats=self._book._date_formats,
            timedelta_formats=self._book._timedelta_formats,
            rich_text=True,
        )

    def _rows(self, sheet: Any, parser: Any) -> tuple[Rows, list[str]]:
        """The rows, and the cells that hold a value and look empty."""
        styled = library("openpyxl.cell.read_only").ReadOnlyCell
        rows: Rows = {}
        unseen, zeros, calculated, last, shown = [], [], False, 0, 0
        formulas = self._parser(sheet, saved=False).parse()
        for (number, values), (_, typed) in zip(parser.parse(), formulas, strict=True):
            width = max((value["column"] for value in values), default=0)
            self._count(width + max(1, number - last))
            cells, last = [EMPTY] * width, number
            for value, source in zip(values, typed, strict=True):
                index, formula = value["column"] - 1, source["data_type"] == "f"
                if value["value"] is None:
                    if formula and value["data_type"] != "str":  # else it gave ""
                        cells[index] = _UNSAVED
                    continue
                cells[index] = cell = _cell(styled(sheet, **value))
                if formula and value["value"] in (0, "0"):
                    zeros.append((number, cells, index))
                elif formula:
                    calculated = True
                if not (cell.text or cell.struck) and str(value["value"] or "").strip():
                    unseen.append(f"{letters(index)}{number}")
            if any(cell.text or cell.struck for cell in cells):
                rows[number] = cells
                shown += not _is_hidden(parser.row_dimensions.get(str(number), {}), "ht")
                if shown > self._most_rows:
                    raise too_long(self._most_rows)
        # Libraries that cannot calculate save 0 for each formula, and most ask to recalculate.
        if self._uncalculated or not calculated:
            for number, cells, index in zeros:
                cells[index], rows[number] = _UNSAVED, cells
        return rows, unseen

    def _merge(self, rows: Rows, left: int, top: int, right: int, bottom: int) -> None:
        """The first cell holds for each row. The others may keep values that nobody sees."""
        self._count((bottom - top + 1) * (right - left + 1))
        first = cell_at(rows.get(top, []), left - 1)
        for number in range(top, bottom + 1):
            if row := rows.get(number):
                self._count(max(0, right - len(row)))
                row += [EMPTY] * (right - len(row))
                row[left - 1 : right] = [EMPTY] * (right - left + 1)
                if number == top or any(cell.text and not cell.merged for cell in row):
                    row[left - 1] = replace(first, merged=number > top)

    def _hide_columns(self, rows: Rows, columns: Any) -> list[str]:
        hidden: set[int] = set()
        for column in columns:
            if _is_hidden(column, "width"):
                span = range(int(column["min"]) - 1, int(column.get("max", column["min"])))
                self._count(len(span))
                hidden.update(span)
        filled = set()
        for row in rows.values() if hidden else ():
            for index, cell in enumerate(row):
                if index in hidden and cell.text:
                    filled.add(index)
                    row[index] = EMPTY
        return [f"{letters(index)}:{letters(index)}" for index in sorted(filled)]

    def _notes(self, name: str, parser: Any, unseen: list[str]) -> Iterator[str]:
        if unseen:
            yield text(
                "These rows, columns or cells of {sheet} are hidden and left out: {places}.",
                sheet=name,
                places=unseen[:_LISTED] + ["…"] * (len(unseen) > _LISTED),
            )
        rules = (rule for area in parser.formatting for rule in area.rules)
        styles = (self._book._differential_styles[r.dxfId] for r in rules if r.dxfId is not None)
        if any(style.numFmt or (style.font and style.font.strike) for style in styles):
            yield text(
                "A conditional format may change what {sheet} shows. Compare it with what is read.",
                sheet=name,
            )
        if self._book.calculation and self._book.calculation.calcMode == "manual":
            yield text("{sheet} is calculated by hand, so its formulas may be stale.", sheet=name)

    def _count(self, cells: int) -> None:
        self._size += cells
        if self._size > tables.MAX_CELLS:
            raise too_large()


def _is_hidden(dimension: dict[str, str], size: str) -> bool:
    return dimension.get("hidden") in ("1", "true") or float(dimension.get(size, 1)) < 0.5


def _cell(saved: Any) -> Cell:
    value, font = saved.value, saved.font
    if isinstance(value, list):  # rich text, whose runs may have fonts of their own
        kept = [str(run) for run in value if not getattr(run, "font", font).strike]
        return Cell("".join(kept).strip(), struck=len(kept) < len(value))
    if font.strike:
        return Cell(struck=True)
    # A table's style colours its header without a fill, so white words may well be seen.
    if not isinstance(value, str) and _is_white(font.color) and not saved.fill.fill_type:
        return EMPTY
    if isinstance(value, date | time | timedelta):
        return Cell(str(value).partition(" ")[0], kind="date")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return formatted(value, saved.number_format)
    if hides_text(saved.number_format):
        return EMPTY
    return Cell(str(value).strip(), kind="unknown" if saved.data_type == "e" else "plain")


def _is_white(colour: Any) -> bool:
    if colour is None or colour.tint:
        return False
    return bool(colour.value == 0 if colour.type == "theme" else str(colour.value)[2:] == "FFFFFF")
