"""The bid comparison as xlsx: the costs side by side, then every bid with its terms."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import groupby
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from stepsign import Case
from stepsign.values import Money

from .. import steps
from ..models.forms import Requisition
from ..models.results import Analysis
from .purchase_order import legible

_BOLD = Font(bold=True)
_CHEAPEST = PatternFill("solid", fgColor="D8F0DF")
_TERMS = (
    *("line", "item", "vendor", "cost", "currency", "quantity", "price", "tax_rate"),
    *("tax_included", "freight", "valid_until", "source", "evidence"),
)


def render(case: Case) -> bytes:
    asked, quotes, analysis = case[steps.requisition], case[steps.quotes], case[steps.analysis]
    book = Workbook(write_only=True)
    _side_by_side(book, case, asked, analysis)
    sheet = _sheet(book, case.label("quotes"), [case.label(name) for name in _TERMS])
    quoted = {(quote.line, quote.vendor): quote for quote in quotes.quotes}
    for bid in analysis.ranking:
        quote = quoted[bid.line, bid.vendor]
        row = [bid.line, asked.lines[bid.line - 1].item, bid.vendor, bid.cost, asked.currency]
        row += [case.written(bid.quantity), case.written(bid.price)]
        row += [quote.tax_rate, quote.tax_included]
        row += [quote.freight and case.written(quote.freight), quote.valid_until, quote.source]
        sheet.append(_cells(sheet, [*row, case.label(quote.evidence)]))
    if quotes.rates:
        names = ("currency", "rate", "source")
        sheet = _sheet(book, case.label("rates"), [case.label(name) for name in names])
        for rate in quotes.rates:
            sheet.append(_cells(sheet, [rate.currency, rate.rate, rate.source]))
    content = BytesIO()
    book.save(content)
    return content.getvalue()


def _side_by_side(book: Workbook, case: Case, asked: Requisition, analysis: Analysis) -> None:
    vendors = list(dict.fromkeys(bid.vendor for bid in analysis.ranking))
    heads = [case.label(name) for name in ("line", "item", "spec", "quantity", "currency")]
    sheet = _sheet(book, case.label("ranking"), heads + vendors)
    for number, bids in groupby(analysis.ranking, lambda bid: bid.line):
        line, costs = asked.lines[number - 1], {bid.vendor: bid.cost for bid in bids}
        row = _cells(
            sheet, [number, line.item, line.spec, case.written(line.quantity), asked.currency]
        )
        lowest = min(costs.values())
        for vendor in vendors:
            row += _cells(sheet, [costs.get(vendor)])
            if costs.get(vendor) == lowest:
                row[-1].fill, row[-1].font = _CHEAPEST, _BOLD
        sheet.append(row)


def _sheet(book: Workbook, title: str, heads: Sequence[str]) -> Any:
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "C2"
    for column in range(2, len(heads) + 1):
        sheet.column_dimensions[get_column_letter(column)].width = 22
    cells = _cells(sheet, heads)
    for cell in cells:
        cell.font = _BOLD
    sheet.append(cells)
    return sheet


def _cells(sheet: Any, values: Iterable[Any]) -> list[Cell]:
    cells = []
    for value in values:
        if isinstance(value, Money):
            cell = WriteOnlyCell(sheet)
            cell.value = value.amount
            cell.number_format = f"#,##{0 * abs(value.amount):f}"
        elif isinstance(value, str):
            cell = WriteOnlyCell(sheet, legible(value))
            # Else "=..." would be a formula: at once, or when someone edits the cell.
            cell.data_type, cell.quotePrefix = "s", True
        else:
            cell = WriteOnlyCell(sheet, value)
        cells.append(cell)
    return cells
