"""From attached files to the fields of steps 1, 4 and 15."""

import asyncio
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypeVar
from unicodedata import normalize

from stepsign import File, LiveCase, Problem, Refused
from stepsign.values import Money, ValueProblem

from ..forms import Line, Quote, Requisition
from ..names import spelling
from ..results import Order
from . import invoices, sheets
from .cells import is_sheet
from .errors import unreadable
from .matching import Catalogue, invoice_lines

T = TypeVar("T")
Fields = dict[str, Any]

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
    sheet = await _read(
        case, files[0], lambda body: sheets.read_lines(body, conventions, encoding, case.text)
    )
    _warn(case, files[0], sheet.warnings)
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
        sheet = await _read(case, file, read(file.name))
        _warn(case, file, sheet.warnings)
        found += [q.model_dump(mode="json", include=set(Quote.model_fields)) for q in sheet.quotes]
    # A form that was sent back still holds the quotes of the sheet that this one replaces.
    names = [file.name for file in files]
    kept = [q for q in typed if not (isinstance(q, dict) and q.get("source") in names)]
    return given | {"quotes": [*kept, *found]}


async def payment(case: LiveCase, given: Fields, order: Order, lines: Mapping[int, Line]) -> Fields:
    found: dict[str, list[Fields]] = {"invoice": [], "credit_note": []}
    for file in case.files:
        if file.name.lower().endswith(".xml") or file.media_type.endswith("/xml"):
            stated = await _read(case, file, lambda body: invoices.read_invoice(body, case.text))
            kind, fields = _entry(case, file, stated, order, lines)
            found[kind].append(fields)
    if len(found["invoice"]) > 1:
        raise unreadable(case.text("Attach one invoice at a time."), "ambiguous")
    for invoice in found["invoice"]:
        entered = given.get("invoice")
        names_file = any(entered == file.name for file in case.files)
        if entered and not names_file and not _same(case, entered, invoice):
            raise unreadable(
                case.text(
                    "The attached invoice is {number} over {total}, and the typed one is not. "
                    "Leave the typed one out.",
                    number=invoice["number"],
                    total=invoice["total"],
                ),
                "invoice_mismatch",
                "invoice",
            )
        given["invoice"] = invoice
    notes, typed = found["credit_note"], given.get("credit_notes") or []
    if notes and isinstance(typed, list):
        others = [entry for entry in typed if not any(_same(case, entry, n) for n in notes)]
        given["credit_notes"] = others + notes
    return given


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


def _entry(
    case: LiveCase, file: File, stated: invoices.Stated, order: Order, lines: Mapping[int, Line]
) -> tuple[str, Fields]:
    kind, total, notes = stated.kind, stated.total, list(stated.warnings)
    if total.amount < 0:
        if kind == "credit_note" or (stated.prepaid and stated.prepaid.amount):
            negative = case.text("Its amount payable is negative. Ask for a new one.")
            raise unreadable(f"{file.name}: {negative}")
        kind, total = "credit_note", -total  # EN 16931 allows either form
    if stated.order_reference and spelling(stated.order_reference) != spelling(order.number):
        other = case.text(
            "It names the order {stated}, not {number}.",
            stated=stated.order_reference,
            number=order.number,
        )
        case.warn(f"{file.name}: {other}", acknowledge=stated.number)
    unusual = {
        "325": case.text("It is a pro forma invoice."),
        "384": case.text("It is a corrected invoice."),
        "386": case.text("It is a prepayment invoice."),
        "389": case.text("It is a self-billed invoice."),
    }
    if stated.type_code in unusual:
        notes.append(unusual[stated.type_code])
    fields = stated.model_dump(mode="json", include={"number", "date", "vendor"})
    if kind == "invoice":
        fields["lines"] = invoice_lines(stated, order, lines, case.text, notes)
    _warn(case, file, notes)
    return kind, fields | {"total": str(total)}


def _same(case: LiveCase, typed: Any, read: Fields) -> bool:
    try:
        total = str(Money.parse(typed["total"], case.conventions))
        return total == read["total"] and spelling(str(typed["number"])) == spelling(read["number"])
    except (KeyError, TypeError, ValueProblem):
        return False


def _sheets(case: LiveCase, given: Fields, rows: str) -> list[File]:
    """The file that `file` names. With none named and no rows typed, each attached sheet."""
    if named := given.get("file"):
        return [file for file in case.files if named in (file.name, file.sha256)]
    return [] if given.get(rows) else [file for file in case.files if is_sheet(file)]


def _encoding(given: Fields) -> str | None:
    return str(given.get("encoding") or "").strip() or None


async def _read(case: LiveCase, file: File, reader: Callable[[bytes], T]) -> T:
    try:
        return await asyncio.to_thread(reader, await case.read(file))
    except ValueProblem as problem:
        raise unreadable(f"{file.name}: {problem}", problem.code) from None
    except Refused as refused:
        named = (Problem(p.field, p.code, f"{file.name}: {p.message}") for p in refused.problems)
        raise Refused(*named) from None


def _warn(case: LiveCase, file: File, notes: list[str]) -> None:
    for note in notes:
        case.warn(f"{file.name}: {note}")
