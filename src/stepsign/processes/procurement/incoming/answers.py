"""From attached files to the fields of steps 1 and 4."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from stepsign import File, LiveCase

from ..forms import Line, Requisition
from ..quote_forms import Quote
from . import sheets
from .attachments import Fields, read_file, warn_of
from .cells import is_sheet
from .errors import unreadable
from .matching import Catalogue

_FRACTION = re.compile(r"0?[.,]0{0,9}[1-9][0-9]{0,9}")


async def requisition(case: LiveCase, given: Fields, text: str) -> Fields:
    if not (files := _sheets(case, given, "lines")):
        return given
    if len(files) > 1:
        raise unreadable(
            case.text("Name in 'file' the one sheet that holds the lines."), "ambiguous"
        )
    if given.get("lines"):
        raise unreadable(case.text("Give the lines or a sheet of them, not both."), "ambiguous")
    conventions, encoding = case.conventions, _encoding(given)
    sheet = await read_file(
        case, files[0], lambda body: sheets.read_lines(body, conventions, encoding, case.text)
    )
    warn_of(case, files[0], sheet.warnings)
    return given | {"lines": sheet.model_dump(mode="json")["lines"], "file": files[0].name}


async def quotes(case: LiveCase, given: Fields, asked: Requisition) -> Fields:
    files, typed = _sheets(case, given, "quotes"), given.get("quotes") or []
    if not isinstance(typed, list):
        return given
    typed = [_with_percent(case, f"quotes.{index}", quote) for index, quote in enumerate(typed)]
    if not files:
        return given | {"quotes": typed} if typed else given
    lines = dict(enumerate(asked.lines, 1))
    catalogue, found = Catalogue(lines), []

    def read(name: str) -> Callable[[bytes], sheets.QuoteSheet]:
        def run(content: bytes) -> sheets.QuoteSheet:
            sheet = sheets.read_quotes(name, content, case.conventions, _encoding(given), case.text)
            for row in sheet.quotes:
                row.line = catalogue.quoted(row, case.text, sheet.warnings)
                if (line := lines.get(row.line)) and _adds_nothing(row, line):
                    row.each = None
            return sheet

        return run

    for file in files:
        sheet = await read_file(case, file, read(file.name))
        warn_of(case, file, sheet.warnings)
        found += [q.model_dump(mode="json", include=set(Quote.model_fields)) for q in sheet.quotes]
    # A form that was sent back still holds the quotes of the sheet that this one replaces.
    names = [file.name for file in files]
    kept = [q for q in typed if not (isinstance(q, dict) and q.get("source") in names)]
    return given | {"quotes": [*kept, *found]}


def _with_percent(case: LiveCase, at: str, quote: Any) -> Any:
    """A tax rate may have its % sign. Below 1 it must, as 0.13 is often meant for 13%."""
    if not isinstance(quote, dict) or not isinstance(rate := quote.get("tax_rate"), str):
        return quote
    if _FRACTION.fullmatch(rate := normalize("NFKC", rate).strip()):
        message = sheets.which_percent(Decimal(rate.replace(",", ".")), case.text)
        raise unreadable(message, "ambiguous", f"{at}.tax_rate")
    return quote | {"tax_rate": rate.removesuffix("%")}


def _adds_nothing(row: sheets.QuoteRow, line: Line) -> bool:
    """Whether the row's pack is the one that was requested, as far as the line tells."""
    return row.price.unit == line.quantity.unit and line.each in (None, row.each)


def _sheets(case: LiveCase, given: Fields, rows: str) -> list[File]:
    """The file that `file` names. With none named and no rows typed, each attached sheet."""
    if named := given.get("file"):
        return [file for file in case.files if named in (file.name, file.sha256)]
    return [] if given.get(rows) else [file for file in case.files if is_sheet(file)]


def _encoding(given: Fields) -> str | None:
    return str(given.get("encoding") or "").strip() or None
