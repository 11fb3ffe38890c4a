"""Requisition lines and quotes from a sheet."""

from decimal import Decimal

from pydantic import BaseModel

from stepsign.values import Conventions, Day, Money, Number, Quantity, UnitPrice, ValueProblem

from ..fields import PACKS
from .cells import Table, read_tables, row_text
from .errors import Say, unreadable
from .headers import heading, says_gross
from .records import Record, records

_MAX_EXCERPT = 4_000


class LineRow(BaseModel):
    item: str
    spec: str | None
    quantity: Quantity
    each: Quantity | None
    dimensions: str | None
    density: str | None


class LineSheet(BaseModel):
    lines: list[LineRow]
    warnings: list[str]


class QuoteRow(BaseModel):
    place: str
    vendor: str
    line: int | None
    item: str | None
    spec: str | None
    price: UnitPrice
    each: Quantity | None
    quantity: Quantity | None
    amount: Money | None  # as stated
    tax_rate: Number | None
    tax_included: bool
    freight: Money | None
    min_quantity: Quantity | None
    valid_until: Day | None
    source: str
    excerpt: str


class QuoteSheet(BaseModel):
    quotes: list[QuoteRow]
    warnings: list[str]


def read_lines(
    content: bytes, conventions: Conventions, encoding: str | None = None, text: Say = str.format
) -> LineSheet:
    notes: list[str] = []
    tables = read_tables(content, encoding, text)
    read = (list(records(table, "quantity", conventions, text, notes)) for table in tables)
    found = [rows for rows in read if rows]
    if len(found) > 1:
        raise unreadable(
            text("Several worksheets hold lines. Keep one, or hide the rest."), "ambiguous"
        )
    lines = []
    for row in found[0] if found else ():
        item, quantity = row.words("item"), row.quantity("quantity", row.words("unit"))
        if item and quantity:
            lines.append(_line(row, item, quantity))
        elif quantity or (item and (row.words("unit") or not row.follows_gap)):
            missing = "item" if quantity else "quantity"
            raise row.problem(
                missing, text("Give the item and its quantity, or remove the row."), "missing"
            )
        else:
            notes.append(text("{place} has no quantity and is left out.", place=row.place))
    if not lines:
        raise unreadable(
            text(
                "No lines were found. Put them under a header with Item and Quantity, or 品名 "
                "and 數量."
            )
        )
    return LineSheet(lines=lines, warnings=notes)


def read_quotes(
    name: str,
    content: bytes,
    conventions: Conventions,
    encoding: str | None = None,
    text: Say = str.format,
) -> QuoteSheet:
    notes: list[str] = []
    quotes = []
    for table in read_tables(content, encoding, text):
        untold = False
        for row in records(table, "price", conventions, text, notes):
            if row.words("price"):
                quotes.append(_quote(name, row, notes))
                untold |= row.heading("price").gross is None and not row.words("tax_included")
            else:
                notes.append(text("{place} has no price and is left out.", place=row.place))
        if untold and (remark := _including_tax(table)):
            notes.append(
                text(
                    "The sheet says '{remark}', but its prices are read as net of tax. If they "
                    "include it, add the columns Tax included and Tax rate.",
                    remark=remark[:200],
                )
            )
    if not quotes:
        raise unreadable(
            text(
                "No quotes were found. Put them under a header with Vendor, Item and Price, or "
                "廠商, 品名 and 單價."
            )
        )
    return QuoteSheet(quotes=quotes, warnings=notes)


def which_percent(rate: Decimal, text: Say) -> str:
    return text(
        "{rate} may mean {rate}% or {percent}%. Write it with the % sign.",
        rate=rate,
        percent=f"{rate.scaleb(2):f}",
    )


def _including_tax(table: Table) -> str | None:
    """A title's or a remark's words to that effect."""
    cells = (cell.text for row in table.rows.values() for cell in row)
    return next((words for words in cells if says_gross(words) and not heading(words)), None)


def _line(row: Record, item: str, quantity: Quantity) -> LineRow:
    density = row.words("density") or None
    return LineRow(
        item=item,
        spec=_spec(row),
        quantity=quantity,
        each=row.quantity("each"),
        dimensions=row.words("dimensions") if density else None,
        density=density,
    )


def _spec(row: Record) -> str | None:
    return f"{row.words('spec')} {row.words('dimensions')}".strip() or None


def _quote(source: str, row: Record, notes: list[str]) -> QuoteRow:
    if not (vendor := row.words("vendor")):
        raise row.problem(
            "vendor",
            row.text("Name the vendor in a column, or as 'Vendor: NAME' above it."),
            "missing",
        )
    line, price, unit = row.decimal("line"), row.price(), row.words("unit")
    if line is not None and (line < 1 or line != int(line)):
        raise row.problem("line", row.text("Give the requisition's line, counted from 1."))
    rate = row.decimal("tax_rate")
    if rate and not 0 <= rate <= 100:
        raise row.problem("tax_rate", row.text("Give a percentage from 0 to 100."))
    if rate and rate < 1 and not row.words("tax_rate").endswith(("%", "％")):
        raise row.problem("tax_rate", which_percent(rate, row.text), "ambiguous")
    gross = row.heading("price").gross
    quote = QuoteRow(
        place=row.place,
        vendor=vendor,
        line=int(line) if line else None,
        item=row.words("item") or None,
        spec=_spec(row),
        price=price,
        each=row.quantity("each") if price.unit in PACKS else None,
        quantity=row.quantity("quantity", unit or price.unit),
        amount=row.money("amount", price.currency),
        tax_rate=rate,
        tax_included=bool(row.yes("tax_included") if gross is None else gross),
        freight=row.money("freight", price.currency),
        min_quantity=row.quantity("min_quantity", unit),
        valid_until=row.day("valid_until"),
        source=source,
        excerpt=row_text(row.cells)[:_MAX_EXCERPT],
    )
    if (product := _product(row, quote)) and product != quote.amount:
        notes.append(
            row.text(
                "{place} states {amount}, but quantity times price is {product}.",
                place=row.place,
                amount=quote.amount,
                product=product,
            )
        )
    return quote


def _product(row: Record, quote: QuoteRow) -> Money | None:
    """What the stated amount should be, if the row tells."""
    if not (quote.amount and quote.quantity):
        return None
    try:
        cost = quote.price.cost(quote.quantity, row.quantity("each"))
    except ValueProblem:
        return None
    gross = row.heading("amount").gross
    if gross is not None and gross != quote.tax_included:
        above, below = (1 + (quote.tax_rate or Decimal(0)) / 100).as_integer_ratio()
        cost = cost * above / below if gross else cost * below / above
    return Money.rounded(cost, quote.price.currency)
