"""A sheet's rows as the values of records. What the values mean is for the server to judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stepsign.core.case.records import record_key
from stepsign.core.errors import Refused, StepsignError
from stepsign.core.hashing import Json
from stepsign.processes.procurement.importers.sheets.files import read_tables
from stepsign.processes.procurement.importers.sheets.headers import MAX_TITLE_ROWS
from stepsign.processes.procurement.importers.sheets.tables import (
    MAX_BYTES,
    Cell,
    Table,
    cell_at,
    letters,
)

MAX_ROWS = 20_000

_FIGURES = ("decimal", "money", "quantity", "unit_price")
_THREE_DECIMALS = re.compile(r"\d\.\d{3}(?!\d)")
_SHORTENED = re.compile(r"\d([.,]\d+)?E\+\d\d")  # as Excel writes a long number
_TRUTH = dict.fromkeys(("wahr", "ja", "是"), True) | dict.fromkeys(("falsch", "nein", "否"), False)


@dataclass
class Sheet:
    key: str  # the field
    notes: list[str]
    headers: dict[str, tuple[int, str]] = field(default_factory=dict)  # by field: index, words
    rows: dict[int, Json] = field(default_factory=dict)  # by number
    errors: list[tuple[int, str]] = field(default_factory=list)  # of rows that are left out

    def place(self, row: int, path: str) -> str:
        index, header = self.headers.get(re.sub(r"\.\d+$", "", path), (None, ""))
        if index is not None:
            return f"Row {row}, {header} (cell {letters(index)}{row})"
        return f"Row {row}, {path} (no column)" if path else f"Row {row}"


def read_sheet(
    file: Path,
    encoding: str,
    key: str,
    columns: Sequence[Json],
    ignore: Sequence[str],
    worksheet: str | None,
) -> Sheet:
    names = _names(columns)
    table, top = _table(_tables(file, encoding), names, key, worksheet)
    body = {number: cells for number, cells in table.rows.items() if number > top}
    if not 0 < len(body) <= MAX_ROWS:
        raise StepsignError(f"{file} has {len(body):,} rows. Give from 1 to {MAX_ROWS:,} at once.")
    sheet, left_out = Sheet(key, table.notes), set(map(_spelling, ignore))
    for index in range(max(len(cells) for cells in table.rows.values())):
        header = " ".join(cell_at(table.rows[top], index).text.split())
        if left_out & {_spelling(header), _spelling(letters(index))}:
            continue
        path = names.get(_spelling(header))
        if path in sheet.headers:
            twice = f"{letters(sheet.headers[path][0])} and {letters(index)}"
            raise StepsignError(f"The columns {twice} both hold {path}. Keep one.")
        if path:
            sheet.headers[path] = index, header
        elif header or any(cell_at(cells, index).text for cells in body.values()):
            raise StepsignError(
                f"Row {top}: column {letters(index)}, {header!r}, names no field. Head it with one "
                f"of {', '.join(c['field'] for c in columns)}, or add --ignore {letters(index)}."
            )
    by_field = {column["field"]: column for column in columns}
    for number, cells in body.items():
        _add_row(sheet, number, cells, by_field)
    return sheet


def _tables(file: Path, encoding: str) -> list[Table]:
    try:
        with file.open("rb") as stream:
            return read_tables(stream.read(MAX_BYTES + 1), encoding)
    except OSError as error:
        raise StepsignError(f"Cannot open {file}: {error.strerror}.") from None
    except Refused as refused:
        (problem, *_) = refused.problems
        flag = " Use --encoding." if problem.field == "encoding" else ""
        raise StepsignError(f"{file}: {problem.message}{flag}") from None


def _spelling(header: str) -> str:
    return re.sub(r"[\W_]", "", record_key(header))


def _names(columns: Sequence[Json]) -> dict[str, str]:
    """The field that a header means. A name wins over a label, and a shared label means none."""
    labelled: dict[str, set[str]] = {}
    for column in columns:
        for label in column["labels"]:
            labelled.setdefault(_spelling(label), set()).add(column["field"])
    by_label = {label: min(fields) for label, fields in labelled.items() if len(fields) == 1}
    return by_label | {_spelling(column["field"]): column["field"] for column in columns}


def _table(
    tables: list[Table], names: dict[str, str], key: str, worksheet: str | None
) -> tuple[Table, int]:
    """The one that has a column for the key, and the number of its header row."""
    found = []
    for table in (each for each in tables if worksheet in (None, each.name)):
        top = list(table.rows.items())[:MAX_TITLE_ROWS]
        fields = {n: {names.get(_spelling(c.text)) for c in cells} - {None} for n, cells in top}
        if headers := [number for number in fields if key in fields[number]]:
            found.append((table, max(headers, key=lambda number: len(fields[number]))))
    if len(found) > 1 or (worksheet is not None and not found):
        raise StepsignError(
            f"Choose a --worksheet that has a column {key}: {', '.join(t.name for t in tables)}."
        )
    if not found:
        raise StepsignError(f"No column is headed {key}. Put the fields' names in the first row.")
    return found[0]


def _add_row(sheet: Sheet, number: int, cells: list[Cell], columns: dict[str, Json]) -> None:
    values: Json = {}
    faults, filled = [], False
    for path, (index, _) in sheet.headers.items():
        cell, (*groups, name), place = cell_at(cells, index), path.split("."), values
        filled |= bool(cell.text)
        if fix := _why_unclear(cell, columns[path]["kind"]):
            faults.append((number, f"{sheet.place(number, path)}: {fix}"))
        for group in groups:
            place = place.setdefault(group, {})
        place[name] = _value(cell, columns[path])
    sheet.errors += faults
    if filled and not faults:
        sheet.rows[number] = values


def _why_unclear(cell: Cell, kind: str) -> str | None:
    if cell.struck:
        return "This is struck through. Delete it, or take the line away."
    if cell.kind == "unknown":
        return "This holds an error, or a formula with no saved value. Type the value."
    if cell.kind == "scaled" or (cell.shown and kind == "text"):
        return f"This holds {cell.text}, but shows {cell.shown}. Give it a plain format."
    if cell.kind == "date" and kind == "datetime":
        return "Give the moment as text, with its time zone, such as 2024-01-15T09:30+08:00."
    if kind == "integer" and _THREE_DECIMALS.search(record_key(cell.text)):
        return "Write a whole number in digits alone, with no mark between the thousands."
    cut = _SHORTENED.fullmatch(cell.text) or (cell.number is not None and cell.number >= 10**15)
    if cut and kind in ("text", "integer"):
        return "A spreadsheet has cut this number short. Format the cell as text, and type it anew."
    return None


def _value(cell: Cell, column: Json) -> object:
    text = cell.text.replace("\r\n", "\n")
    if cell.number is not None and column["kind"] in _FIGURES:
        text = _THREE_DECIMALS.sub(r"\g<0>0", text)  # 1.234 has two readings, and 1.2340 one
    if column["list"]:
        return [item.strip() for item in re.split("[;；\n]", text) if item.strip()] or None
    if column["kind"] in ("integer", "boolean"):
        return _TRUTH.get(record_key(text), record_key(text))
    return text
